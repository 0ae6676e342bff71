"""Channels whose labels are ±1, and may be flipped."""

import math
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from ampsweep.channels.discrete import DiscreteChannel
from ampsweep.core.key import key
from ampsweep.numerics.elementary import log_of, mix, store
from ampsweep.numerics.jit import Array, kernel


@dataclass(frozen=True)
class BinaryChannel(DiscreteChannel):
    """A subclass defines the channel without flips, and this class adds them."""

    flip: float = key("the chance that a ±1 label is flipped", 0.0, ge=0, lt=0.5)

    labels = (-1.0, 1.0)

    @abstractmethod
    def _unflipped(self, y: Array, omega: Array, S: Array | float, out: Array) -> float:
        """What `_evaluate` gives when `flip` is zero."""

    def sample(self, rng: np.random.Generator, z: Array) -> Array:
        y = super().sample(rng, z)
        return np.where(rng.random(y.shape) < self.flip, -y, y) if self.flip else y

    def _evaluate(self, y: Array, omega: Array, S: Array | float, out: Array) -> float:
        if not self.flip:
            return self._unflipped(y, omega, S, out)
        clean = np.empty((3, y.size))
        self._unflipped(y, omega, S, clean)
        return _flip(clean, math.log(self.flip), math.log1p(-2 * self.flip), out)


@kernel
def _flip(clean: Array, log_flip: float, log_rest: float, out: Array) -> float:
    # P = flip + (1 − 2·flip)·P_clean.
    total = 0.0
    for i in range(clean.shape[1]):
        p, g, dg = mix((log_flip, 1.0), 0.0, 0.0, (log_rest + clean[0, i], 1.0), clean[1, i], clean[2, i])
        total += store(out, i, log_of(p), g, dg)
    return total
