"""AMP with soft thresholding (Donoho, Maleki and Montanari, arXiv:0907.3574).

It is GAMP whose score is the residual y − ω, whose Σ is measured from that residual, and whose denoiser is
the soft threshold.
"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ampsweep.core.protocol import Cost
from ampsweep.message_passing import gamp
from ampsweep.message_passing.protocols import Estimate
from ampsweep.message_passing.safeguards import MeasuredNoise
from ampsweep.message_passing.scalar import ResidualOutput
from ampsweep.models.glm import costs
from ampsweep.models.glm.algorithms.base import Algorithm, Problem
from ampsweep.models.glm.theory import lasso_theory, minimax_level
from ampsweep.models.glm.theory.combined import iid_theory
from ampsweep.models.theory import Theory
from ampsweep.numerics.jit import Array, kernel

if TYPE_CHECKING:
    from ampsweep.models.glm.model import Glm


@dataclass(slots=True)
class SoftThreshold:
    # The threshold, in standard deviations of the noise in R.
    level: float
    size: int
    # The error of the first estimate, which is zero.
    second_moment: float

    def start(self, rng: np.random.Generator) -> Estimate:
        return np.zeros(self.size), float(self.second_moment), None

    def denoise(self, R: Array, Sigma: float, carry: Any) -> Estimate:
        mean = np.empty(self.size)
        return mean, Sigma * _shrink(R, self.level * math.sqrt(Sigma), mean), None


@dataclass(frozen=True)
class LassoAmp(Algorithm, name="lasso_amp"):
    """Soft thresholding, at the level that is minimax for the student's share of non-zeros."""

    version = 2
    step = staticmethod(gamp.step)

    def setup(self, problem: Problem) -> gamp.Setup:
        prior = problem.prior
        return gamp.Setup(
            denoiser=SoftThreshold(
                minimax_level(prior.sparsity), problem.matrix.shape[1], prior.second_moment
            ),
            linear=gamp.LinearStep(problem.matrix),
            output=ResidualOutput(problem.y),
            safeguards=MeasuredNoise(iid=problem.row_entries is not None),
        )

    def init(self, setup: Any, rng: np.random.Generator) -> gamp.GampState:
        return gamp.init(setup, setup.denoiser.start(rng))

    def theory(self, model: "Glm") -> Theory:
        level = minimax_level(model.beliefs[0].sparsity)
        return iid_theory(model, lasso_theory(*model.truth, level, model.stop))

    def cost(self, model: "Glm") -> Cost:
        return costs.amp_cost(model, costs.lasso_iterations(model))


@kernel
def _shrink(R: Array, cut: float, out: Array) -> float:
    """Writes the soft threshold of R to `out`, and returns the share of non-zeros: the mean of ∂x̂/∂R."""
    kept = 0
    for i in range(len(R)):
        kept += abs(R[i]) > cut
        out[i] = R[i] - min(max(R[i], -cut), cut)
    return kept / len(R)
