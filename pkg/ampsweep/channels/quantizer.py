"""Measurements that keep only a few bits."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from statistics import NormalDist
from typing import Self

import numpy as np

from ampsweep.channels.base import Channel
from ampsweep.channels.intervals import IntervalChannel
from ampsweep.core.key import key
from ampsweep.numerics.broadcast import elementwise
from ampsweep.numerics.elementary import at, exp, log_of, mills_ratio, normal_interval, store
from ampsweep.numerics.jit import Array, kernel
from ampsweep.numerics.quadrature import bump, column, join

# A finite stand-in for the infinite end of the first and the last bin.
_OPEN_END = 1e30
# The kernel works through a vector in chunks of this length, which stay in the cache.
_CHUNK = 1024
# The width of a panel that resolves a cut, in units of √S.
_PANEL_WIDTH = 1.5


@dataclass(frozen=True)
class Quantizer(IntervalChannel, name="quantizer"):
    """The bin of z, out of 2^`bits` that are equally likely under N(0, Q), labelled ±1, ±3, ..."""

    bits: int = key("the quantiser has 2^`bits` bins", ge=1, le=8)
    Q: float | None = field(default=None, metadata={"derived": True})

    row_seconds = 1.5e-8

    @cached_property
    def labels(self) -> tuple[float, ...]:
        return tuple(map(float, range(1 - 2**self.bits, 2**self.bits, 2)))

    @cached_property
    def cuts(self) -> Array:
        if self.Q is None:
            raise RuntimeError("the quantiser's bins depend on Q: use `channel.bound(Q)`")
        law, bins = NormalDist(0, math.sqrt(self.Q)), 2**self.bits
        return np.array([law.inv_cdf(k / bins) for k in range(1, bins)])

    def bound(self, Q: float, teacher: Channel | None = None) -> Self:
        return replace(self, Q=teacher.Q if isinstance(teacher, Quantizer) and teacher.Q else Q)

    @cached_property
    def _ends(self) -> Array:
        return np.concatenate([[-_OPEN_END], self.cuts, [_OPEN_END]])

    def _evaluate(self, y: Array, omega: Array, S: Array | float, out: Array) -> float:
        return _evaluate(self._ends, y, omega, S, out)

    def _moments(self, omega: Array, S: Array) -> tuple[Array, Array]:
        _, mean, variance = elementwise(partial(_nearby_bins, self.cuts), 3, omega, S)
        return mean, variance

    def _likeliest(self, omega: Array, S: Array) -> Array:
        return elementwise(partial(_nearby_bins, self.cuts), 3, omega, S)[0]

    def _edges(self, S: Array) -> Array:
        """Where √S is so large that the cuts' panels overlap, edges are rounded to one shared grid."""
        edges, width = super()._edges(S), _PANEL_WIDTH * column(np.sqrt(S))
        overlap = 6 * width > np.diff(self._ends).min()
        return np.where(overlap, np.rint(edges / width) * width, edges)

    def _label_edges(self, S: Array) -> Array:
        edges = bump(np.pad(self.cuts, 1, mode="edge"), column(np.sqrt(S)))
        return join(edges[..., :-1, :], edges[..., 1:, :])


@kernel
def _evaluate(ends: Array, y: Array, omega: Array, S: Array | float, out: Array) -> float:
    total, top, low, high = 0.0, len(ends) - 2, np.empty(_CHUNK), np.empty(_CHUNK)
    for start in range(0, y.size, _CHUNK):
        count = min(_CHUNK, y.size - start)
        # The bins are looked up in a loop of their own, so that the next loop can be vectorised.
        for j in range(count):
            own = min(max(int(y[start + j]) + top, 0) >> 1, top)
            low[j], high[j] = ends[own], ends[own + 1]
        for j in range(count):
            i = np.uint64(start + j)
            scale = 1.0 / math.sqrt(at(S, i))
            p, mean, variance = normal_interval((low[j] - omega[i]) * scale, (high[j] - omega[i]) * scale)
            total += store(out, i, log_of(p), mean * scale, (variance - 1.0) * scale * scale)
    return total


@kernel
def _nearby_bins(cuts: Array, omega: Array, S: Array, out: Array) -> None:
    """Write the likeliest label, and the mean and variance of y. Only the bins near ω are visited."""
    # From ω's own bin outward: the chance that z lies beyond each cut, and a last zero.
    beyond = np.empty(len(cuts) + 1)
    for i in range(omega.size):
        own, scale = np.searchsorted(cuts, omega[i]), 1 / math.sqrt(S[i])
        first = second = best = 0.0
        rest, likeliest = 1.0, 0
        for side in (-1, 1):
            ahead = cuts[own:] if side > 0 else cuts[:own][::-1]
            count = min(len(ahead), 1)
            while count < len(ahead) and abs(ahead[count] - ahead[0]) * scale < 9:
                count += 1
            for j in range(count):  # Copied first: a loop over the strided `ahead` does not vectorise.
                beyond[j] = abs(ahead[j] - omega[i]) * scale
            for j in range(count):
                t = beyond[j]
                beyond[j] = exp(-0.5 * t * t) * mills_ratio(t) * (1 / math.sqrt(2 * math.pi))
            beyond[count] = 0
            rest -= beyond[0]
            for j in range(count):
                first, second = first + side * beyond[j], second + (2 * j + 1) * beyond[j]
                if beyond[j] - beyond[j + 1] > best:
                    best, likeliest = beyond[j] - beyond[j + 1], side * (j + 1)
        label = 2 * own - len(cuts)
        out[0, i] = label + (2 * likeliest if best > rest else 0)
        out[1, i], out[2, i] = label + 2 * first, 4 * (second - first * first)
