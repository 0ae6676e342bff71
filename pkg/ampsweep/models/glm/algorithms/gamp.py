"""Generalised approximate message passing (Rangan, arXiv:1010.5141), with scalar variances."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from ampsweep.core.protocol import Cost
from ampsweep.models.glm.algorithms.base import Problem
from ampsweep.models.glm.algorithms.iid import IidAlgorithm, amp_cost, curve_of, distance, halfway
from ampsweep.models.glm.theory import Theory, gamp_theory
from ampsweep.models.glm.theory.recursion import VARIANCE_DAMPING
from ampsweep.models.loop import State
from ampsweep.numerics.jit import Array
from ampsweep.numerics.norms import compare_steps, mean_square
from ampsweep.operators.running import RunningProduct

if TYPE_CHECKING:
    from ampsweep.models.glm.model import Glm

# A matched student's steps are orthogonal as N → ∞. At finite N an outlying singular value can make them
# alternate for ever. Where the cosine of two steps falls below this, averaging once removes that mode.
_REVERSAL = -0.6
# The relative distance from the threshold at which the cost estimate is calibrated.
_FAR = 0.05


@dataclass(slots=True, kw_only=True)
class GampState(State):
    previous: Array
    score: Array
    # The weight of the last score in the next ω.
    onsager: float
    forward: RunningProduct
    adjoint: RunningProduct


def field_law(problem: Problem, curvature: float, power: float) -> tuple[float, float]:
    """The student takes Fᵀg + curvature · a to be signal · x + √noise · u, with u standard normal.

    `curvature` is −α mean(∂g/∂ω), which the textbook takes for both. For a matched student on an i.i.d.
    matrix `power`, α mean(g²), has the same limit, and as the noise it keeps small systems from blowing up.
    """
    if not (problem.matched and problem.iid):
        # A student can find negative curvature, which no variance expresses.
        curvature = curvature if curvature > 0 else min(power, 1 / problem.prior.second_moment)
        return curvature, curvature
    if curvature > 0 and not problem.symmetric:
        return curvature, power
    # Near zero overlap the curvature is lost in its own fluctuations, and the power is not.
    weak = min(1, 10 * problem.matrix.shape[1] ** (-1 / 3)) / problem.prior.second_moment
    return power * (max(curvature, 0.0) + weak) / (power + weak), power


@dataclass(frozen=True)
class Gamp(IidAlgorithm[GampState], name="gamp"):
    """Generalised approximate message passing."""

    def init(self, problem: Problem, rng: np.random.Generator) -> GampState:
        mean = problem.first_guess(rng)
        return GampState(
            mean=mean,
            previous=mean,
            variance=problem.prior.variance,
            score=np.zeros(len(problem.y)),
            onsager=0.0,
            forward=RunningProduct(problem.matrix),
            adjoint=RunningProduct(problem.matrix, adjoint=True),
        )

    def step(self, problem: Problem, state: GampState) -> GampState:
        alpha = len(problem.y) / len(state.mean)
        omega = state.forward(state.mean, 1.0, -state.onsager, state.score)
        score, slope = problem.channel.score(problem.y, omega, state.variance)
        curvature, power = -alpha * slope, alpha * mean_square(score)
        if power == 0:  # No measurement objects to the estimate.
            return replace(state, change=0.0)
        signal, noise = field_law(problem, curvature, power)
        R = state.adjoint(score, 1 / signal, curvature / signal, state.mean)
        mean, variance = problem.prior.denoise(R, noise / signal / signal)
        onsager, previous = variance * signal / noise, state.mean
        change, turn = compare_steps(mean, state.mean, state.previous)
        if turn < _REVERSAL and problem.matched and problem.iid:
            mean, onsager, score = halfway((mean, onsager, score), (state.mean, state.onsager, state.score))
            previous = mean
            variance = (variance + state.variance) / 2
        if problem.symmetric and not problem.matched:
            variance += VARIANCE_DAMPING * (state.variance - variance)
        return GampState(
            mean=mean,
            variance=variance,
            change=change,
            departure=problem.departure(mean),
            previous=previous,
            score=score,
            onsager=onsager,
            forward=state.forward,
            adjoint=state.adjoint,
        )

    def cost(self, model: "Glm") -> Cost:
        # The critical window is about N^(−2/3) wide in the time to pass, and N^(−1/2) in the outcome.
        gap, pace = distance(model.as_matched), _pace(curve_of(model.as_matched))
        direct = pace * (0.7 if math.isinf(gap) else math.sqrt(_FAR / (abs(gap) + 4.5 * model.N ** (-2 / 3))))
        restless = 0.2 * math.exp(-gap * gap * model.N / (10 if model.prior.continuous_weight else 3))
        if gap < 0 and (not model.matched or model.channel.even):
            restless = 0.3
        return amp_cost(
            model, math.hypot(min(12, pace / 4), direct, math.sqrt(restless) * model.rule.patience)
        )

    def theory(self, model: "Glm") -> Theory:
        return gamp_theory(*model.truth, *model.beliefs, model.stop)


@lru_cache(maxsize=1024)
def _pace(model: "Glm") -> int:
    """The iterations that state evolution needs a little above the threshold, or at a typical α."""
    theory = Gamp().theory(replace(model, traces=True))
    threshold = theory.transition().theory
    return len(theory.predict(threshold * (1 + _FAR) if threshold > 0 else 1.5).get("mse_trace", ())) or 130
