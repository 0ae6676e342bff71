"""Matrices of signs and zeros."""

import math

import numpy as np
from scipy.sparse import csr_array

from ampsweep.numerics.jit import Array
from ampsweep.operators.base import Operator
from ampsweep.operators.bits import SignMatrix, random_bits


class ScatteredSigns(Operator, takes="rows"):
    """Entries that are ±`scale` with probability `density` and otherwise zero, stored as a sparse matrix."""

    def __init__(
        self, rng: np.random.Generator, shape: tuple[int, int], density: float, scale: float
    ) -> None:
        self.shape, self.dtype = shape, np.dtype(float)
        # Along the flattened matrix, the gaps between non-zeros are geometric.
        entries, places = shape[0] * shape[1], np.array([-1])
        while places[-1] < entries:
            gaps = rng.geometric(density, math.ceil(1.01 * density * (entries - places[-1])))
            places = np.append(places, places[-1] + np.cumsum(np.minimum(gaps, entries + 1)))
        places = places[1 : np.searchsorted(places, entries)]
        starts = np.searchsorted(places, np.arange(shape[0] + 1) * shape[1])
        values = np.where(rng.integers(2, size=len(places), dtype=bool), scale, -scale)
        self._matrix = csr_array((values, places % shape[1], starts), shape)
        self._transpose = self._matrix.T

    def forward(self, x: Array) -> Array:
        return np.ascontiguousarray((self._matrix @ np.asarray(x, float).T).T)

    def adjoint(self, y: Array) -> Array:
        return np.ascontiguousarray((self._transpose @ np.asarray(y, float).T).T)


class PackedSigns(Operator):
    """The law of `ScatteredSigns` in two bits an entry, which is quicker unless the density is low.

    It is the mean of two sign matrices that agree on the non-zero entries and cancel on the others.
    """

    def __init__(
        self, rng: np.random.Generator, shape: tuple[int, int], density: float, scale: float, dtype: np.dtype
    ) -> None:
        self.shape, self.dtype = shape, np.dtype(dtype)
        signs = random_bits(rng, shape)
        # Compare a uniform number with 1 − density, digit by digit from the last, for all entries at once.
        zeros, digits = np.zeros_like(signs), round((1 - density) * 2**32)
        for place in range(32):
            if digits >> place & 1:
                zeros |= random_bits(rng, shape)
            elif digits % (1 << place):
                zeros &= random_bits(rng, shape)
        self._halves = [SignMatrix(bits, shape, dtype, scale / 2) for bits in (signs, signs ^ zeros)]

    def forward(self, x: Array) -> Array:
        return self._halves[0].forward(x) + self._halves[1].forward(x)

    def adjoint(self, y: Array) -> Array:
        return self._halves[0].adjoint(y) + self._halves[1].adjoint(y)
