"""Channels that report which interval z falls in."""

import math
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ampsweep.channels.discrete import DiscreteChannel
from ampsweep.numerics.jit import Array, kernel
from ampsweep.numerics.norms import mean_square
from ampsweep.numerics.quadrature import bump, column

# Relative to the size of z: well above the rounding of a single-precision product with the matrix, and
# below the spacing 1/√N of the values that z takes when weights and matrix are both ±1.
_ROUNDING, _SPACING = 1e-5, 5e-4


@dataclass(frozen=True)
class IntervalChannel(DiscreteChannel):
    @property
    @abstractmethod
    def cuts(self) -> Array:
        """The ends of the intervals, in order."""

    @property
    def _interval_labels(self) -> tuple[float, ...]:
        return self.labels

    @property
    def noiseless(self) -> bool:
        return not (self.noise or getattr(self, "flip", 0))

    @property
    def divergence(self) -> float:
        return 0.0 if self.noise else 0.5

    @property
    def typical_power(self) -> float:
        return 0.0 if self.scale_invariant else 2 * mean_square(self.cuts)

    def _respond(self, rng: np.random.Generator, u: Array) -> Array:
        cuts, flat = self.cuts, u.ravel()
        interval, distance = np.empty(u.size, np.intp), np.empty(u.size)
        _locate(cuts, flat, interval, distance)
        size = math.sqrt(flat @ flat / max(u.size, 1))
        # A z on a cut falls to either side at random, whatever rounding has made of it. Where z is
        # continuous, one that close is no tie, and gives itself away by having others nearby.
        close = np.flatnonzero(distance <= _SPACING * size)
        tied = distance[close] <= _ROUNDING * size
        if tied.any():
            nearest = np.searchsorted((cuts[1:] + cuts[:-1]) / 2, flat[close])
            tied &= ~np.isin(nearest, nearest[~tied])
            interval[close[tied]] = nearest[tied] + rng.integers(2, size=np.count_nonzero(tied))
        return np.array(self._interval_labels)[interval].reshape(u.shape)

    def _label_edges(self, S: Array) -> Array:
        return self._edges(S)[..., None, :]

    def _edges(self, S: Array) -> Array:
        return bump(self.cuts, column(np.sqrt(S))).reshape(*np.shape(S), -1)


@kernel
def _locate(cuts: Array, u: Array, interval: NDArray[np.intp], distance: Array) -> None:
    """How many cuts lie below each u, and how far the nearest is. It has no branch to mispredict."""
    top = len(cuts) - 1
    interval[:] = 0
    count = len(cuts) + 1
    while count > 1:
        half = count // 2
        for i in range(len(u)):
            interval[i] += half * (cuts[np.uint64(interval[i] + half - 1)] < u[i])
        count -= half
    for i in range(len(u)):
        below, above = cuts[np.uint64(max(interval[i] - 1, 0))], cuts[np.uint64(min(interval[i], top))]
        distance[i] = min(abs(u[i] - below), abs(u[i] - above))
