"""Channels that report the sign of z plus a normal noise, whose variance may be random.

The signs of two jointly normal variables differ with probability θ/π, where cos θ is their correlation. So
the generalisation errors are sums of such angles, and need no quadrature.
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
    """The common part of `sign` and `logistic`."""

    @property
    @abstractmethod
    def _noise_mixture(self) -> tuple[Array, Array]:
        """The weights and variances of the normal laws whose mixture is the noise. `noise` adds to each."""

    def _decision_boundaries(self, q: float, S: float) -> Array:
        """The likeliest label is sign(ω), whatever S is."""
        return np.zeros(1)

    def _angles_to_omega(self, signal: Array, V: ArrayLike) -> Array:
        """The angle between ω and z plus each noise. The part of z along ω has the deviation `signal`."""
        noise, signal = np.sqrt(column(V) + self.noise + self._noise_mixture[1]), column(signal)
        # Without signal the angle is π/2. That holds without noise too, since ties fall at random.
        return np.arctan2(noise + (signal == 0), signal)


@gen_error.register
def _gen_error(channel: ThresholdChannel, law: FieldLaw) -> Array:
    q, V, slope, student, claimed = law
    if not isinstance(student or channel, ThresholdChannel):
        return gen_error.dispatch(DiscreteChannel)(channel, law)
    # The student answers sign(ω), so the variance that it claims only sets the shape of the result.
    V = V if claimed is None else np.add(V, np.zeros(np.shape(claimed)))
    angles = channel._angles_to_omega(np.multiply(slope, np.sqrt(q)), V)
    return channel.flip + (1 - 2 * channel.flip) / np.pi * (angles @ channel._noise_mixture[0])


@gen_mse.register
def _gen_mse(channel: ThresholdChannel, law: FieldLaw) -> Array:
    q, V, slope, student, claimed = law
    if not isinstance(student := student or channel, ThresholdChannel):
        return gen_mse.dispatch(Channel)(channel, law)
    size, teacher_gain, student_gain = np.sqrt(q), 1 - 2 * channel.flip, 1 - 2 * student.flip
    truth = channel._angles_to_omega(np.multiply(slope, size), V)
    belief = student._angles_to_omega(size, V if claimed is None else claimed)
    chances = student._noise_mixture[0]
    # The prediction p is the mean of a label that the student draws. So E[y·p] follows from the angle to the
    # teacher's field, and E[p²] from the angle between two such draws. Flips scale each mean by its gain.
    to_teacher = _angles(truth, belief) @ chances @ channel._noise_mixture[0]
    to_student = _angles(belief, belief) @ chances @ chances
    flipped = 1 - 2 * teacher_gain * student_gain + student_gain**2
    return flipped + 2 * student_gain / np.pi * (2 * teacher_gain * to_teacher - student_gain * to_student)


def _angles(first: Array, second: Array) -> Array:
    """The angles between two noisy fields, from their angles to ω. The formula is precise for small ones."""
    a, b = first[..., :, None], second[..., None, :]
    return np.arctan2(np.hypot(np.sin(a), np.cos(a) * np.sin(b)), np.cos(a) * np.cos(b))
