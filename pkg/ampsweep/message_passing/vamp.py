"""Vector approximate message passing, for any channel.

Rangan, Schniter and Fletcher, arXiv:1610.03082, and for other channels than the linear one arXiv:1612.01186.
The prior and the channel each send a Gaussian message to the linear step, a ridge regression that ties z to
F x and answers both. Every message is extrinsic: its receiver's own contribution has been divided out.

    g = g_out(y, ω, V), Γ = −mean(∂g/∂ω)      z = N(ω + g/Γ, 1/Γ − V)          from the channel
    R, Σ = linear.to_input(x, z)                                               to the prior
    x̂, v = denoise(R, Σ)                      x = N(x̂ + a (x̂ − R)/Σ, a)        from it; 1/a = 1/v − 1/Σ
    ω, V = linear.to_output(x, z)                                              to the channel

With a `layers.LayerDenoiser` this is multi-layer VAMP, and with a denoiser that learns it is `solve`.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

from ampsweep.message_passing.protocols import Denoiser, Estimate, Message, Output, State
from ampsweep.message_passing.variances import Variance
from ampsweep.numerics.jit import Array
from ampsweep.numerics.norms import combine, mean_square_distance


class LinearStep(Protocol):
    """The ridge regression between a message about x and one about z, such as `ridge.SpectralStep`."""

    def to_input(self, x: Message, z: Message) -> Message:
        """R and Σ, the message to the prior."""

    def to_output(self, x: Message, z: Message | None) -> Message:
        """ω and V, the message to the channel. `z` is None before the channel has sent a message."""


class Scored(NamedTuple):
    """The channel's answer to ω, before it is turned into a message."""

    g: Array
    # −∂g/∂ω, and the precision Γ that is ascribed to g. The textbook takes one for the other.
    curvature: Variance
    precision: Variance
    # The variance at which the score was taken, but at most 1/Γ, so that the message has a variance.
    V: Variance


@dataclass(slots=True)
class VampState(State):
    # What the denoiser passes on to its next call.
    carry: Any
    # The message to the prior, (R, Σ). Before the first iteration there is none.
    field: Message | None
    # The message from the prior, (r, a).
    x: Message
    # The message to the channel, (ω, V), where it is needed.
    prediction: Message | None
    # The share of the last messages to the prior and to the channel that the next ones keep.
    damping: float


class Safeguards(Protocol):
    """A policy that keeps the variances of the messages positive and finite, and finite systems stable."""

    def score(self, output: Output, state: VampState) -> Scored | None:
        """None if every score is zero, so that the estimate is a fixed point."""

    def calibrate(self, field: Message, state: VampState) -> Message:
        """The message to the prior, with the variance that the denoiser is to assume."""

    def extrinsic_variance(self, v: Variance, Sigma: Variance, carry: Any) -> Variance:
        """a = 1/(1/v − 1/Σ), within bounds: a sample's posterior can be as wide as its field, or wider."""


@dataclass(slots=True)
class Setup:
    """The parts of one problem, which stay the same from one iteration to the next."""

    denoiser: Denoiser
    linear: LinearStep
    # A Gaussian likelihood is given as the message N(y, noise), which it would send at every iteration.
    output: Output | Message
    safeguards: Safeguards
    damping: float = 0.0
    # Whether ω and V are computed even where `output` does not need them.
    predicts: bool = False


def init(setup: Setup, start: Estimate) -> VampState:
    """The state before the first iteration, from a first estimate such as the prior's mean and variance."""
    mean, variance, carry = start
    x = Message(mean, variance)
    prediction = setup.linear.to_output(x, None) if _needs_prediction(setup) else None
    return VampState(mean, variance, math.inf, carry, None, x, prediction, setup.damping)


def step(setup: Setup, state: VampState) -> VampState:
    """One iteration: from the channel through the linear step to the prior, and back."""
    z = from_channel(setup, state)
    if z is None:
        return replace(state, change=0.0)

    field = setup.safeguards.calibrate(setup.linear.to_input(state.x, z), state)
    R, Sigma = field = damped(field, state.field, state.damping)

    mean, v, carry = setup.denoiser.denoise(R, Sigma, state.carry)
    x = extrinsic(mean, field, setup.safeguards.extrinsic_variance(v, Sigma, carry))

    prediction = None
    if _needs_prediction(setup):
        prediction = damped(setup.linear.to_output(x, z), state.prediction, state.damping)

    change = mean_square_distance(mean, state.mean)
    return VampState(mean, v, change, carry, field, x, prediction, state.damping)


def from_channel(setup: Setup, state: VampState) -> Message | None:
    """The channel's message about z. None if every score is zero."""
    if isinstance(setup.output, Message):
        return setup.output
    if (scored := setup.safeguards.score(setup.output, state)) is None:
        return None
    g, curvature, precision, V = scored
    # ω + g/Γ, in a form that is still extrinsic if the policy has chosen another Γ than the curvature.
    mean = combine(1 / precision, g, curvature / precision, predict_output(setup, state).mean)
    return Message(mean, 1 / precision - V)


def predict_output(setup: Setup, state: VampState) -> Message:
    """ω and V: the belief about z that leaves out each measurement's own part in it."""
    assert state.prediction is not None
    return state.prediction


def extrinsic(mean: Array, field: Message, variance: Variance) -> Message:
    """The message of this variance which, combined with `field`, has the posterior mean `mean`."""
    ratio = variance / field.variance
    return Message(combine(1 + ratio, mean, -ratio, field.mean), variance)


def damped(new: Message, old: Message | None, damping: float) -> Message:
    """`new`, with the share `damping` of its mean and of its variance taken from `old`."""
    if old is None or not damping:
        return new
    return Message(
        combine(1 - damping, new.mean, damping, old.mean),
        new.variance + damping * (old.variance - new.variance),
    )


def _needs_prediction(setup: Setup) -> bool:
    return setup.predicts or not isinstance(setup.output, Message)
