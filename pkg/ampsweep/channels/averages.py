"""Averages over a channel's output, which state evolution and the free entropy need.

They are sums over quadrature nodes. A channel that has a closed form or a better rule registers it, in its
own file, with the functions that are marked `singledispatch`. As in `base`, S = V + noise.
"""

from functools import singledispatch
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ampsweep.channels.base import Channel
from ampsweep.core.errors import StudyError
from ampsweep.numerics.broadcast import elementwise, in_blocks
from ampsweep.numerics.jit import Array
from ampsweep.numerics.quadrature import TINY, column

Quantity = Literal["fisher", "free_entropy"]


class FieldLaw(NamedTuple):
    """The joint law of the student's field ω ~ N(0, q) and the teacher's z ~ N(slope·ω, V). Arrays broadcast.

    The student believes that y comes from the channel `student`, and that z ~ N(ω, `claimed`). By default it
    is right about both: `FieldLaw(m, V)` is a Bayes-optimal student of overlap m.
    """

    q: ArrayLike
    V: ArrayLike
    slope: ArrayLike = 1.0
    student: Channel | None = None
    claimed: ArrayLike | None = None

    def belief(self, teacher: Channel) -> tuple[Channel | None, Array]:
        """The student's channel, or None if it has no belief of its own; and the S that it assumes."""
        student = self.student or teacher
        student_S = student._add_noise(self.V if self.claimed is None else self.claimed)
        return None if self.student is None and self.claimed is None else student, student_S


class ChannelRule(NamedTuple):
    """A quadrature rule for the joint law of ω and y, with the teacher's g at each node."""

    weight: Array
    omega: Array
    y: Array
    g: Array


def rule(channel: Channel, law: FieldLaw) -> ChannelRule:
    """A rule that averages any function of ω and y, such as the student's score.

    Parameters
    ----------
    channel
        The teacher's channel, which draws y.
    law
        The law of ω and z. The nodes also resolve the sharp features of its student's likelihood.

    Returns
    -------
    Weights that add up to one, and the nodes, along a new last axis.
    """
    V, slope = np.asarray(law.V, dtype=float), np.asarray(law.slope, dtype=float)
    omega, y, weight = nodes(channel, law.q, channel._add_noise(V), slope, *law.belief(channel))
    log_likelihood, g, _ = channel.evaluate(y, column(slope) * omega, column(V))
    return ChannelRule(weight * np.exp(log_likelihood), omega, y, g)


@singledispatch
def fisher(channel: Channel, m: ArrayLike, V: ArrayLike) -> Array:
    """The Fisher information G = E g² of one measurement. State evolution sets m̂ = αG.

    Parameters
    ----------
    channel
        The channel of both teacher and student.
    m, V
        The variances of ω and of z − ω. They add up to Q, and both are given so that a small one keeps its
        digits.

    Returns
    -------
    G, in the shape to which m and V broadcast. It stays positive where it would underflow.
    """
    S, widening = _raise_to_floor(channel, m, V, channel._variance_floor)
    value = in_blocks(lambda m, S: average(channel, m, S, "fisher"), channel._block_size, m, S)
    return np.maximum(value, TINY) * widening**channel._without_noise.divergence


@singledispatch
def free_entropy(channel: Channel, m: ArrayLike, V: ArrayLike) -> Array:
    """Φ_out = E ln P(y | ω, V) (Barbier et al., arXiv:1708.03395). The parameters are those of `fisher`."""
    # Without exact equations, a jump adds only a term of order √S, so S may go lower before rounding matters.
    share = channel._without_noise.exact_share
    S, widening = _raise_to_floor(channel, m, V, channel._variance_floor ** (1 if share else 2))
    value = in_blocks(lambda m, S: average(channel, m, S, "free_entropy"), channel._block_size, m, S)
    return value + 0.5 * share * np.log(widening) if share else value


@singledispatch
def nodes(
    channel: Channel, q: ArrayLike, S: Array, slope: Array, student: Channel | None, student_S: Array
) -> tuple[Array, Array, Array]:
    """ω, y and weights for `rule`. The weights lack only the factor P(y | ω)."""
    raise StudyError(f"`{channel.name}` has no theory: subclass `DiscreteChannel` or `ContinuousChannel`")


@singledispatch
def average(channel: Channel, m: Array, S: Array, quantity: Quantity) -> Array:
    """`fisher` or `free_entropy` for vectors, with S above the channel's floor."""
    omega, y, weight = nodes(channel, m, S, np.ones(1), None, S)
    return sum_over_nodes(elementwise(channel._evaluate, 3, y, omega, column(S)), weight, quantity)


def sum_over_nodes(score: Array, weight: Array, quantity: Quantity) -> Array:
    """The average of g² or of ln P, from the `Score` at each node and weights that lack the factor P."""
    weight = weight * np.exp(score[0])
    return np.vecdot(weight, score[1] ** 2 if quantity == "fisher" else np.where(weight > 0, score[0], 0))


def panel_edges(
    channel: Channel, S: Array, slope: Array, student: Channel | None, student_S: Array
) -> list[Array]:
    """The panel edges in ω that the teacher's likelihood needs, and those that the student's needs."""
    teacher_edges = channel._edges(S) / (column(slope) + TINY)
    return [teacher_edges] if student is None else [teacher_edges, student._edges(student_S)]


def _raise_to_floor(channel: Channel, m: ArrayLike, V: ArrayLike, floor: float) -> tuple[Array, Array]:
    """S, raised to at least `floor`·m, and the factor by which that raises the variance of y.

    The caller undoes the factor with the average's leading asymptote as S → 0.
    """
    S, output_noise = np.asarray(V, dtype=float) + channel.noise, getattr(channel, "output_noise", 0.0)
    raised = np.maximum(S, np.multiply(m, floor) + TINY)
    with np.errstate(divide="ignore"):
        return raised, (raised + output_noise) / (S + output_noise)
