"""Generalised approximate message passing (Rangan, arXiv:1010.5141). One iteration is

    ω = F x̂ − V g_previous          V = v                      predict z, less the Onsager term
    g = g_out(y, ω, V)              A = −α mean(∂g/∂ω)         score the prediction
    R = x̂ + Σ Fᵀg                   Σ = 1/A                    a noisy copy of x
    x̂, v = denoise(R, Σ)

With soft thresholding for the denoiser this is the AMP of Donoho, Maleki and Montanari, with K × K variances
it is the committee machine's, and with a `layers.LayerDenoiser` it is multi-layer AMP.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

from ampsweep.message_passing.products import LinearStep
from ampsweep.message_passing.protocols import Denoiser, Estimate, Output, State
from ampsweep.message_passing.variances import Variance, inverse, times
from ampsweep.numerics.jit import Array
from ampsweep.numerics.norms import compare_steps


@dataclass(slots=True)
class Calibration:
    """How a policy turns the score into R and Σ. The textbook's is `Calibration(1/A)`."""

    Sigma: Variance
    # The factor on g and A.
    gain: float = 1.0
    # 0 if Σ is the variance that the algorithm claims, and 1 if it is measured from the residuals.
    measured_share: float = 0.0


@dataclass(slots=True)
class GampState(State):
    # What the denoiser passes on to its next call.
    carry: Any
    iteration: int
    # The estimate of the iteration before, and the cosine of the last two steps.
    previous: Array
    cosine: float
    # The Onsager term of the next ω is `onsager` times `score`. Before the first iteration there is none.
    score: Array | None
    onsager: Variance
    # That of the last iteration.
    calibration: Calibration | None
    # ω and V, once `predict_output` has computed them.
    prediction: tuple[Array, Variance] | None = None


class Safeguards:
    """A policy that keeps finite systems stable. This base class is the textbook, which has none."""

    def calibrate(self, g: Array, A: Variance, state: GampState) -> Calibration | None:
        """Choose Σ. None if every score is zero, so that the estimate is a fixed point."""
        return Calibration(inverse(A)) if g.any() else None

    def settle(self, new: GampState, old: GampState) -> GampState:
        """The state to go on from, such as a damped one. `new` may be changed in place."""
        return new


@dataclass(slots=True)
class Setup:
    """The parts of one problem, which stay the same from one iteration to the next."""

    denoiser: Denoiser
    linear: LinearStep
    output: Output
    safeguards: Safeguards


def init(setup: Setup, start: Estimate) -> GampState:
    """The state before the first iteration, from a first estimate such as the prior's mean and variance."""
    mean, variance, carry = start
    return GampState(
        mean,
        variance,
        math.inf,
        carry,
        0,
        previous=mean,
        cosine=0.0,
        score=None,
        onsager=0.0,
        calibration=None,
    )


def step(setup: Setup, state: GampState) -> GampState:
    """One iteration: two products with the matrix, one score and one denoising."""
    omega, V = predict_output(setup, state)

    g, slope = setup.output.score(omega, V)
    A = setup.linear.input_precision(slope)
    calibration = setup.safeguards.calibrate(g, A, state)
    if calibration is None:
        return replace(state, change=0.0)

    # R = gain · Σ (Fᵀg + A x̂), which is x̂ + Σ Fᵀg in the textbook.
    gain, Sigma = calibration.gain, calibration.Sigma
    R = setup.linear.adjoint(g, scale=gain * Sigma, weight=gain * times(Sigma, A), add=state.mean)

    mean, v, carry = setup.denoiser.denoise(R, Sigma, state.carry)

    change, cosine = compare_steps(mean, state.mean, state.previous)
    onsager = gain * setup.linear.output_variance(v)
    new = GampState(mean, v, change, carry, state.iteration + 1, state.mean, cosine, g, onsager, calibration)
    return setup.safeguards.settle(new, state)


def predict_output(setup: Setup, state: GampState) -> tuple[Array, Variance]:
    """ω = F x̂ − V g and V: the belief about z that leaves out each measurement's own part in it."""
    if state.prediction is None:
        omega = setup.linear.forward(state.mean, scale=1.0, weight=-state.onsager, add=state.score)
        state.prediction = omega, setup.linear.output_variance(state.variance)
    return state.prediction
