"""The perceptron, and 1-bit compressed sensing."""

import math
from dataclasses import dataclass

import numpy as np

from ampsweep.channels.intervals import IntervalChannel
from ampsweep.channels.threshold import ThresholdChannel
from ampsweep.numerics.elementary import at, log_of, normal_tail, store
from ampsweep.numerics.jit import Array, kernel


@dataclass(frozen=True)
class Sign(ThresholdChannel, IntervalChannel, name="sign"):
    """y = sign(z), with ties broken at random."""

    scale_invariant = True
    _noise_mixture = np.ones(1), np.zeros(1)

    @property
    def cuts(self) -> Array:
        return np.zeros(1)

    @property
    def typical_power(self) -> float:
        return 10 * self.noise

    def _unflipped(self, y: Array, omega: Array, S: Array | float, out: Array) -> float:
        return _evaluate(y, omega, S, out)


@kernel
def _evaluate(y: Array, omega: Array, S: Array | float, out: Array) -> float:
    total = 0.0
    for i in range(y.size):
        scale = 1.0 / math.sqrt(at(S, i))
        p, mean, excess, _ = normal_tail(-y[i] * omega[i] * scale)
        total += store(out, i, log_of(p), y[i] * mean * scale, -mean * excess * scale * scale)
    return total
