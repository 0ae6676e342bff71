"""The perceptron, and 1-bit compressed sensing."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ampsweep.channels.base import Channel
from ampsweep.channels.binary import BinaryChannel
from ampsweep.channels.intervals import IntervalChannel
from ampsweep.numerics.elementary import at, log_of, normal_tail, store
from ampsweep.numerics.jit import Array, kernel


@dataclass(frozen=True)
class Sign(BinaryChannel, IntervalChannel, name="sign"):
    """y = sign(z), with ties broken at random."""

    @property
    def cuts(self) -> Array:
        return np.zeros(1)

    def gen_error(
        self,
        q: ArrayLike,
        V: ArrayLike,
        slope: ArrayLike = 1.0,
        student: Channel | None = None,
        claimed: ArrayLike | None = None,
    ) -> Array:
        if student is None or isinstance(student, Sign):
            angle = np.arctan2(np.sqrt(np.add(V, self.noise)), np.multiply(slope, np.sqrt(q)))
            return self.flip + (1 - 2 * self.flip) * angle / np.pi
        return super().gen_error(q, V, slope, student, claimed)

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
