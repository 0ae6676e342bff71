"""Vector approximate message passing, for any channel.

Rangan, Schniter and Fletcher, arXiv:1610.03082, and for other channels than the linear one arXiv:1612.01186.
The prior and the channel each send a Gaussian message to a ridge regression, which ties z to Fx and answers
both. The linear channel's message is y itself, so it needs no answer.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from ampsweep.channels.linear import Linear
from ampsweep.core.protocol import Cost, Transition
from ampsweep.ensembles.base import Ensemble, MatrixSpec
from ampsweep.models.glm.algorithms.base import Algorithm, Problem
from ampsweep.models.glm.algorithms.gamp import Gamp
from ampsweep.models.glm.theory.invariant import InvariantOptimum
from ampsweep.models.glm.theory.vamp import vamp_theory
from ampsweep.models.glm.theory.vamp_recursion import WIDEST
from ampsweep.models.loop import State
from ampsweep.numerics.jit import Array
from ampsweep.numerics.norms import combine, mean_square, mean_square_distance
from ampsweep.operators.factored import Factored
from ampsweep.operators.running import RunningProduct

if TYPE_CHECKING:
    from ampsweep.models.glm.model import Glm

# The least variance or ridge: the rounding error of double precision, squared.
_FLOOR = 1e-30
# From a symmetric start, a rotating mode of the noise can outgrow the signal. Damping favours the signal.
_SYMMETRIC_DAMPING = 0.3


@dataclass(slots=True)
class Message:
    """The belief N(mean, variance) about x or z, without what its receiver has contributed to it."""

    mean: Array
    variance: float
    # The mean along the left singular vectors: C Vᵀ mean for x, and Uᵀ mean for z.
    seen: Array

    def damped(self, old: Self, damping: float) -> "Message":
        if not damping:
            return self
        return Message(
            self.mean + damping * (old.mean - self.mean),
            self.variance + damping * (old.variance - self.variance),
            self.seen + damping * (old.seen - self.seen),
        )


@dataclass(slots=True, kw_only=True)
class VampState(State):
    from_prior: Message
    # What the next iteration starts from: y for the linear channel, and else the message to the channel.
    output: Message
    # The share of each old message that the new one keeps.
    damping: float
    right: RunningProduct


@dataclass(frozen=True)
class Vamp(Algorithm[VampState], name="vamp"):
    """Vector approximate message passing."""

    def draw(self, ensemble: Ensemble, rng: np.random.Generator, spec: MatrixSpec) -> Factored:
        return ensemble.factored(rng, spec)

    def init(self, problem: Problem, rng: np.random.Generator) -> VampState:
        matrix, mean, variance = (
            cast(Factored, problem.matrix),
            problem.first_guess(rng),
            problem.prior.variance,
        )
        right = RunningProduct(matrix.right)
        seen = _project(matrix, right, mean)
        if isinstance(problem.channel, Linear):
            output = Message(problem.y, problem.channel.noise, matrix.left.forward(problem.y))
        else:
            output = Message(matrix.left.adjoint(seen).astype(float), variance, seen)
        return VampState(
            mean=mean,
            variance=variance,
            from_prior=Message(mean, variance, seen),
            output=output,
            damping=_SYMMETRIC_DAMPING if problem.symmetric else 0.0,
            right=right,
        )

    def step(self, problem: Problem, state: VampState) -> VampState:
        matrix, output = cast(Factored, problem.matrix), state.output
        linear = isinstance(problem.channel, Linear)
        z = output if linear else from_channel(problem, output)
        if z is None:
            return replace(state, change=0.0)
        field, sigma = to_prior(matrix, state.from_prior, z, calibrate=problem.matched)
        mean, variance = problem.prior.denoise(field, sigma)
        # A small sample can have a posterior as wide as the field, which would leave its message no variance.
        rest = max(1 - variance / sigma, 1 / (1 + WIDEST * problem.prior.second_moment / sigma))
        guess = combine(1 / rest, mean, 1 - 1 / rest, field)
        x = Message(guess, max(min(variance, sigma) / rest, _FLOOR), _project(matrix, state.right, guess))
        x = x.damped(state.from_prior, state.damping)
        return VampState(
            damping=state.damping,
            right=state.right,
            mean=mean,
            variance=variance,
            change=mean_square_distance(mean, state.mean),
            departure=problem.departure(mean),
            from_prior=x,
            output=output if linear else to_channel(matrix, x, z).damped(output, state.damping),
        )

    def cost(self, model: "Glm") -> Cost:
        # The threshold of a fixed matrix takes many decompositions to find, and its runs cost little.
        threshold = math.nan if model.ensemble.columns else self.transition(model.as_matched).theory
        distance = abs(math.log(model.alpha / threshold)) if threshold > 0 else 0.3
        # Fitted to runs. As for GAMP, some of those in the critical window never come to rest.
        restless = 0.3 * math.exp(-distance * distance * model.N / 20) * model.rule.patience
        iterations = math.hypot(8 * (distance + 2 * model.N ** (-2 / 3)) ** (-2 / 3), restless)
        prior, channel = model.beliefs
        iterations = min(iterations + (100 if prior.symmetric and channel.even else 0), model.rule.budget)
        length = model.N + (0 if model.matrix_spec.isotropic else 3 * model.M)
        own = Cost(3e-4 + iterations * (3.5e-5 + 1e-8 * length), 150 * length)
        return own + model.ensemble.factored_cost(model.matrix_spec, 2 * iterations)

    def predict(self, model: "Glm") -> Mapping[str, Any]:
        ensemble = model.ensemble
        if ensemble.spectrum(model.alpha) is None or model.alpha > ensemble.largest_alpha + 0.5 / model.N:
            return {}
        optimum = InvariantOptimum(*model.truth, ensemble).predict(model.alpha, model.landscape)
        return {
            **optimum,
            **vamp_theory(*model.truth, *model.beliefs, ensemble, model.stop).predict(model.alpha),
        }

    def boundaries(self, model: "Glm") -> Mapping[str, float]:
        ensemble = model.ensemble
        if ensemble.spectrum(model.alpha) is None:
            return {}
        found = InvariantOptimum(*model.truth, ensemble).boundaries()
        found |= vamp_theory(*model.truth, *model.beliefs, ensemble, model.stop).boundaries()
        return {name: alpha if alpha <= ensemble.largest_alpha else math.nan for name, alpha in found.items()}

    def transition(self, model: "Glm") -> Transition:
        ensemble = model.ensemble
        if ensemble.spectrum(model.alpha) is None:
            return Gamp().transition(model)
        found = vamp_theory(*model.truth, *model.beliefs, ensemble, model.stop).transition()
        return found if found.theory <= ensemble.largest_alpha else replace(found, theory=math.nan)


def from_channel(problem: Problem, omega: Message) -> Message | None:
    """None if no measurement objects to ω."""
    channel, variance = problem.channel, omega.variance
    score, slope = channel.score(problem.y, omega.mean, variance)
    if problem.matched and channel.even:
        # A claim that is too confident feeds on itself here. One step of expectation-maximisation checks it
        # against the data, and changes nothing as N → ∞.
        variance = max(variance + variance**2 * (mean_square(score) + slope), _FLOOR)
        score, slope = channel.score(problem.y, omega.mean, variance)
    power = mean_square(score)
    if power * variance < _FLOOR:
        return None
    precision = -slope
    if precision <= 0 or (problem.matched and problem.symmetric):
        # Near zero overlap the slope is lost in its own fluctuations. For a matched student the power has
        # the same limit, and is not.
        weak = 1 / problem.prior.second_moment
        precision = power * (max(precision, 0.0) + weak) / (power + weak)
    gain = 1 / precision
    mean = combine(gain, score, -gain * slope, omega.mean)
    # Projected afresh. Taking it from `omega.seen` would amplify their rounding gap at every step.
    return Message(mean, max(gain - variance, 0.0), cast(Factored, problem.matrix).left.forward(mean))


def to_prior(matrix: Factored, x: Message, z: Message, calibrate: bool) -> tuple[Array, float]:
    """The field R = x + √Σ u that the prior denoises, and Σ.

    With `calibrate`, Σ is at least as large as the residuals show. For a matched student that changes
    nothing as N → ∞, but it lets a small system notice a mistake of which it has become sure.
    """
    rank, columns = matrix.right.shape
    ridge = z.variance / x.variance
    fit = matrix.core.solve(ridge, z.seen - x.seen)
    correction = matrix.core.adjoint(fit.solution)
    shown = mean_square(correction) * rank / fit.freedom if calibrate else 0.0
    sigma = max(x.variance, shown) * (columns - rank + ridge * fit.inverse) / fit.freedom
    return combine(1.0, x.mean, columns / fit.freedom, matrix.right.adjoint(correction)), max(sigma, _FLOOR)


def to_channel(matrix: Factored, x: Message, z: Message) -> Message:
    """ω and V, as in GAMP."""
    rank, rows = matrix.left.shape
    ridge = max(z.variance / x.variance, _FLOOR)
    fit = matrix.core.solve(ridge, z.seen - x.seen)
    free = rows - rank + ridge * fit.inverse
    seen = combine(1.0, z.seen, -rows * ridge / free, fit.solution)
    # Outside the range of F the estimate of z is zero, and only the Onsager term is left.
    outside = fit.freedom / free if rows > rank else 0.0
    mean = combine(1.0, matrix.left.adjoint(combine(1.0, seen, outside, z.seen)), -outside, z.mean)
    return Message(mean, max(x.variance * ridge * fit.freedom / free, _FLOOR), seen)


def _project(matrix: Factored, right: RunningProduct, x: Array) -> Array:
    """C Vᵀ x."""
    return matrix.core.forward(right(x, 1.0, 0.0, matrix.core.main))
