"""Channels that report the sign of z plus a normal noise, whose variance may be random.

Two such signs differ with the chance θ/π, where θ is the angle between their fields. So the generalisation
errors need no quadrature.
"""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ampsweep.channels.averages import FieldLaw
from ampsweep.channels.base import Channel
from ampsweep.channels.binary import BinaryChannel
from ampsweep.channels.discrete import DiscreteChannel
from ampsweep.channels.generalisation import gen_error, gen_mse
from ampsweep.numerics.jit import Array
from ampsweep.numerics.quadrature import column


@dataclass(frozen=True)
class ThresholdChannel(BinaryChannel):
    @property
    @abstractmethod
    def _noises(self) -> tuple[Array, Array]:
        """The chances of the noise's variances, and those variances. `noise` adds to them."""

    def _boundaries(self, q: float, S: float) -> Array:
        """For a student of this kind under a teacher of another."""
        return np.zeros(1)

    def _tilts(self, signal: Array, V: ArrayLike) -> Array:
        """The angles between ω and the noisy field, whose part along ω has the deviation `signal`."""
        noise, signal = np.sqrt(column(V) + self.noise + self._noises[1]), column(signal)
        # A field that is zero throughout is a tie, which falls at random.
        return np.arctan2(noise + (signal == 0), signal)


@gen_error.register
def _gen_error(channel: ThresholdChannel, law: FieldLaw) -> Array:
    q, V, slope, student, claimed = law
    if not isinstance(student or channel, ThresholdChannel):
        return gen_error.dispatch(DiscreteChannel)(channel, law)
    # Whatever it claims, the student answers sign(ω).
    V = V if claimed is None else np.add(V, np.zeros(np.shape(claimed)))
    angles = channel._tilts(np.multiply(slope, np.sqrt(q)), V)
    return channel.flip + (1 - 2 * channel.flip) / np.pi * (angles @ channel._noises[0])


@gen_mse.register
def _gen_mse(channel: ThresholdChannel, law: FieldLaw) -> Array:
    q, V, slope, student, claimed = law
    if not isinstance(student := student or channel, ThresholdChannel):
        return gen_mse.dispatch(Channel)(channel, law)
    size, kept, believed = np.sqrt(q), 1 - 2 * channel.flip, 1 - 2 * student.flip
    truth = channel._tilts(np.multiply(slope, size), V)
    belief, chances = student._tilts(size, V if claimed is None else claimed), student._noises[0]
    # The prediction is the mean of the student's own label, so its square is that of two such labels.
    across = _angles(truth, belief) @ chances @ channel._noises[0]
    among = _angles(belief, belief) @ chances @ chances
    flipped = 1 - 2 * kept * believed + believed**2
    return flipped + 2 * believed / np.pi * (2 * kept * across - believed * among)


def _angles(first: Array, second: Array) -> Array:
    """Between each pair of fields with these tilts and independent noises. Small ones keep their digits."""
    a, b = first[..., :, None], second[..., None, :]
    return np.arctan2(np.hypot(np.sin(a), np.cos(a) * np.sin(b)), np.cos(a) * np.cos(b))
