"""AMP with soft thresholding (Donoho, Maleki and Montanari, arXiv:0907.3574)."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ampsweep.core.protocol import Cost
from ampsweep.models.glm.algorithms.base import Problem
from ampsweep.models.glm.algorithms.iid import IidAlgorithm, amp_cost, distance, halfway
from ampsweep.models.glm.theory import Theory, lasso_theory, minimax_level
from ampsweep.models.loop import State
from ampsweep.numerics.jit import Array, kernel
from ampsweep.numerics.norms import compare_steps, mean_square
from ampsweep.operators.running import RunningProduct

if TYPE_CHECKING:
    from ampsweep.models.glm.model import Glm

# As in GAMP, steps that alternate are averaged away. Here their cosine is about −½ even as N → ∞.
_REVERSAL = -0.85


@dataclass(slots=True, kw_only=True)
class LassoState(State):
    previous: Array
    residual: Array
    # The weight of the last residual in the next: the number of non-zeros over M.
    onsager: float
    # The threshold, in standard deviations of the effective noise.
    level: float
    forward: RunningProduct
    adjoint: RunningProduct


@dataclass(frozen=True)
class LassoAmp(IidAlgorithm[LassoState], name="lasso_amp"):
    """Soft thresholding, at the level that is minimax for the student's share of non-zeros."""

    def init(self, problem: Problem, rng: np.random.Generator) -> LassoState:
        mean = np.zeros(problem.matrix.shape[1])
        return LassoState(
            mean=mean,
            previous=mean,
            variance=problem.prior.second_moment,
            residual=np.zeros(len(problem.y)),
            onsager=0.0,
            level=minimax_level(problem.prior.sparsity),
            forward=RunningProduct(problem.matrix),
            adjoint=RunningProduct(problem.matrix, adjoint=True),
        )

    def step(self, problem: Problem, state: LassoState) -> LassoState:
        alpha = len(problem.y) / len(state.mean)
        residual = state.forward(state.mean, -1.0, state.onsager, state.residual)
        residual += problem.y
        sigma = mean_square(residual) / alpha
        mean = state.adjoint(residual, 1 / alpha, 1.0, state.mean)
        share = _soft_threshold(mean, state.level * math.sqrt(sigma))
        onsager, previous = share / alpha, state.mean
        change, turn = compare_steps(mean, state.mean, state.previous)
        if turn < _REVERSAL and problem.iid:
            mean, onsager, residual = halfway(
                (mean, onsager, residual), (state.mean, state.onsager, state.residual)
            )
            previous = mean
        return LassoState(
            mean=mean,
            variance=sigma * share,
            change=change,
            previous=previous,
            residual=residual,
            onsager=onsager,
            level=state.level,
            forward=state.forward,
            adjoint=state.adjoint,
        )

    def cost(self, model: "Glm") -> Cost:
        # Above the line the error falls by a factor of about α_c/α an iteration. Below it, runs are restless.
        gap = distance(model)
        slowness = 1 / math.hypot(gap, model.N**-0.5)
        return amp_cost(model, 10 + 17 * slowness if gap > 0 else model.rule.patience + 8 * slowness)

    def theory(self, model: "Glm") -> Theory:
        return lasso_theory(*model.truth, minimax_level(model.beliefs[0].sparsity), model.stop)


@kernel
def _soft_threshold(x: Array, cut: float) -> float:
    """In place. Returns the share of non-zeros."""
    kept = 0
    for i in range(len(x)):
        kept += abs(x[i]) > cut
        x[i] -= min(max(x[i], -cut), cut)
    return kept / len(x)
