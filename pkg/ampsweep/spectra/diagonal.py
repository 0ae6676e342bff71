"""The spectrum of a matrix whose eigenvalues are known."""

import math

import numpy as np

from ampsweep.numerics.jit import Array, kernel
from ampsweep.spectra.base import Empirical, Ratio


class Diagonal(Empirical):
    """The diagonal matrix of `values`."""

    def __init__(self, values: Array) -> None:
        self.values = np.ascontiguousarray(values, dtype=np.float64)
        self.bounds = float(self.values.min()), float(self.values.max())

    def apply(self, ratio: Ratio, x: Array) -> Array:
        out = np.empty_like(x)
        _apply(self.values, *ratio, x, out)
        return out

    def moments(self, ratio: Ratio) -> tuple[float, float]:
        low, high = self.bounds
        if not (ratio.c + ratio.d * low) * (ratio.c + ratio.d * high) > 0:
            return math.nan, math.nan
        return _moments(self.values, *ratio)


@kernel
def _apply(values: Array, a: float, b: float, c: float, d: float, x: Array, out: Array) -> None:
    for i in range(x.size):
        out[i] = x[i] * (a + b * values[i]) / (c + d * values[i])


@kernel
def _moments(values: Array, a: float, b: float, c: float, d: float) -> tuple[float, float]:
    first = second = 0.0
    for i in range(values.size):
        term = (a + b * values[i]) / (c + d * values[i])
        first += term
        second += term * term
    return first / values.size, second / values.size
