"""Channels that report the sign of z plus a normal noise, whose variance may be random.

Two such signs differ with the chance θ/π, where θ is the angle between their fields. So the generalisation
errors need no quadrature.
"""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ampsweep.channels.base import Channel
from ampsweep.channels.binary import BinaryChannel
from ampsweep.numerics.jit import Array
from ampsweep.numerics.quadrature import column


@dataclass(frozen=True)
class ThresholdChannel(BinaryChannel):
    @property
    @abstractmethod
    def _noises(self) -> tuple[Array, Array]:
        """The chances of the noise's variances, and those variances. `noise` adds to them."""

    def gen_error(
        self,
        q: ArrayLike,
        V: ArrayLike,
        slope: ArrayLike = 1.0,
        student: Channel | None = None,
        claimed: ArrayLike | None = None,
    ) -> Array:
        if not isinstance(student or self, ThresholdChannel):
            return super().gen_error(q, V, slope, student, claimed)
        # Whatever it claims, the student answers sign(ω).
        V = V if claimed is None else np.add(V, np.zeros(np.shape(claimed)))
        angles = self._tilts(np.multiply(slope, np.sqrt(q)), V)
        return self.flip + (1 - 2 * self.flip) / np.pi * (angles @ self._noises[0])

    def gen_mse(
        self,
        q: ArrayLike,
        V: ArrayLike,
        slope: ArrayLike = 1.0,
        student: Channel | None = None,
        claimed: ArrayLike | None = None,
    ) -> Array:
        if not isinstance(judge := student or self, ThresholdChannel):
            return super().gen_mse(q, V, slope, student, claimed)
        size, kept, believed = np.sqrt(q), 1 - 2 * self.flip, 1 - 2 * judge.flip
        truth = self._tilts(np.multiply(slope, size), V)
        belief, chances = judge._tilts(size, V if claimed is None else claimed), judge._noises[0]
        # The prediction is the mean of the student's own label, so its square is that of two such labels.
        across = _angles(truth, belief) @ chances @ self._noises[0]
        among = _angles(belief, belief) @ chances @ chances
        flipped = 1 - 2 * kept * believed + believed**2
        return flipped + 2 * believed / np.pi * (2 * kept * across - believed * among)

    def _boundaries(self, q: float, S: float) -> Array:
        """For a student of this kind under a teacher of another."""
        return np.zeros(1)

    def _tilts(self, signal: Array, V: ArrayLike) -> Array:
        """The angles between ω and the noisy field, whose part along ω has the deviation `signal`."""
        noise, signal = np.sqrt(column(V) + self.noise + self._noises[1]), column(signal)
        # A field that is zero throughout is a tie, which falls at random.
        return np.arctan2(noise + (signal == 0), signal)


def _angles(first: Array, second: Array) -> Array:
    """Between each pair of fields with these tilts and independent noises. Small ones keep their digits."""
    a, b = first[..., :, None], second[..., None, :]
    return np.arctan2(np.hypot(np.sin(a), np.cos(a) * np.sin(b)), np.cos(a) * np.cos(b))
