"""The growth of a small estimate, for a student who cannot tell x from −x and so has zero as a fixed point.

There the message to the prior has no precision at all as N → ∞. The algorithms' safeguards put a random one
in its place, which would bias the growth, so the probe takes the textbook's step at a negligible precision.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np

from ampsweep.message_passing import gamp, vamp
from ampsweep.message_passing.growth import growth, perturbation
from ampsweep.message_passing.products import LinearStep
from ampsweep.message_passing.protocols import Message, Output
from ampsweep.message_passing.ridge import SpectralStep
from ampsweep.message_passing.scalar import ChannelOutput, PriorDenoiser
from ampsweep.models.glm.algorithms.base import Problem
from ampsweep.numerics.jit import Array
from ampsweep.operators.factored import Factored

# The variance of a message that tells nothing, as a multiple of the prior's.
_VAGUE = 1e5


def gamp_growth(problem: Problem, rng: np.random.Generator, steps: int) -> float:
    """Of a perturbation of x̂."""
    setup = gamp.Setup(
        PriorDenoiser(problem.prior, problem.matrix.shape[1:]),
        LinearStep(problem.matrix),
        ChannelOutput(problem.channel, problem.y),
        VagueGamp(problem.prior.variance),
    )
    return estimate_growth(setup, rng, steps)


def estimate_growth(setup: gamp.Setup, rng: np.random.Generator, steps: int) -> float:
    """The same for any `setup`, such as a stack's, that has no random start and only `VagueGamp`."""
    zero, power, carry = cast(PriorDenoiser, setup.denoiser).start(rng)
    start = gamp.init(setup, (perturbation(rng, zero.shape, math.sqrt(power)), power, carry))
    return growth(partial(gamp.step, setup), start, lambda state: state.mean, steps)


def vamp_growth(problem: Problem, rng: np.random.Generator, steps: int) -> float:
    """Of a perturbation of ω. Near zero the denoiser is linear, so its extrinsic message vanishes."""
    power, (rows, size) = float(problem.prior.variance), problem.matrix.shape
    setup = vamp.Setup(
        PriorDenoiser(problem.prior, (size,)),
        SpectralStep(cast(Factored, problem.matrix)),
        ChannelOutput(problem.channel, problem.y),
        _VagueVamp(power),
    )
    x, omega = Message(np.zeros(size), power), Message(perturbation(rng, (rows,), math.sqrt(power)), power)
    start = vamp.VampState(x.mean, power, math.inf, None, None, x, omega, damping=0.0)
    return growth(
        partial(vamp.step, setup), start, lambda state: vamp.predict_output(setup, state).mean, steps
    )


@dataclass(frozen=True)
class VagueGamp(gamp.Safeguards):
    # The variance of the prior.
    power: float

    def calibrate(self, g: Array, A: float, state: gamp.GampState) -> gamp.Calibration:
        return gamp.Calibration(_VAGUE * float(self.power))


@dataclass(frozen=True)
class _VagueVamp:
    power: float

    def score(self, output: Output, state: vamp.VampState) -> vamp.Scored:
        assert state.prediction is not None
        g, slope = output.score(*state.prediction)
        return vamp.Scored(g, -slope, 1 / (_VAGUE * self.power), state.prediction.variance)

    def calibrate(self, field: Message, state: vamp.VampState) -> Message:
        return field

    def extrinsic_variance(self, v: float, Sigma: float, carry: Any) -> float:
        return v / (1 - v / Sigma)
