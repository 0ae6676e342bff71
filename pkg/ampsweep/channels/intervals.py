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

# Both are relative to the size of z. The first is well above the rounding error of a single-precision
# product with the matrix. The second is below 1/√N, the spacing of z when weights and matrix are both ±1.
_TIE_DISTANCE, _GAP_AROUND_TIE = 1e-5, 5e-4


@dataclass(frozen=True)
class IntervalChannel(DiscreteChannel):
    """A subclass defines the `cuts` between the intervals, and the likelihood."""

    @property
    @abstractmethod
    def cuts(self) -> Array:
        """The values of z that separate the intervals, in rising order."""

    @property
    def _interval_labels(self) -> tuple[float, ...]:
        """The label of each interval, from left to right."""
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
        # A z that lies on a cut, up to rounding, is a tie and falls to either side at random. But if other
        # values lie near that cut too, z is continuous and has no ties.
        close = np.flatnonzero(distance <= _GAP_AROUND_TIE * size)
        tied = distance[close] <= _TIE_DISTANCE * size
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
    """Write how many cuts lie below each u, and its distance from the nearest. A branch-free bisection."""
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
