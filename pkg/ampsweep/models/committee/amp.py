"""The committee machine's AMP (Aubin et al., arXiv:1806.05451): GAMP with K × K variances.

Arrays have a row for each hidden unit. This file gives GAMP the vote's score and a policy for the symmetry
between the units.
"""

import math
from dataclasses import dataclass

import numpy as np

from ampsweep.message_passing import gamp
from ampsweep.message_passing.gamp import Calibration, GampState
from ampsweep.message_passing.products import VectorStep
from ampsweep.models.committee.denoise import BinaryWeights, GaussianWeights, map_eigenvalues
from ampsweep.models.committee.vote import Vote
from ampsweep.numerics.jit import Array, kernel
from ampsweep.numerics.norms import combine, mean_square_distance
from ampsweep.operators.base import Operator

# Units that start alike stay alike, so a random nudge tells them apart, once. It comes at this iteration,
# when what they share has settled: the first steps would wipe it out.
_NUDGE_AT = 6
# Its variance, times N. Its chance overlap with the teacher grows faster than the rest of it, and a small
# nudge leaves that the time to take over. A large one can end in a confident, wrong estimate.
_NUDGE = 1e-3
# The weight of a new iterate from then on. Undamped, the units can swap places at each step, or blow up.
_STEP_SHARE = 0.7
# The most that the mean moves in one step, per weight. Far above the threshold it would freeze unsorted.
_LONGEST_STEP = 0.2
# Rounding leaves a covariance of settled binary weights at about 1e-15, of either sign.
_LEAST_VARIANCE = 1e-12
# The least eigenvalue of A, as a share of the largest or of 1, so that Σ = A⁻¹ exists and keeps its digits.
_LEAST_PRECISION = 1e-7


def setup(binary: bool, matrix: Operator, y: Array, rng: np.random.Generator) -> gamp.Setup:
    """For binary or Gaussian weights. `rng` draws the nudge."""
    return gamp.Setup(
        denoiser=BinaryWeights() if binary else GaussianWeights(),
        linear=VectorStep(matrix),
        output=VoteOutput(y),
        safeguards=CommitteeSafeguards(rng, normalise=not binary),
    )


def init(setup: gamp.Setup, K: int, N: int) -> GampState:
    """From the prior of the weights, which has mean zero and variance one."""
    return gamp.init(setup, (np.zeros((K, N)), np.eye(K), None))


@dataclass(frozen=True)
class VoteOutput:
    y: Array

    def score(self, omega: Array, V: Array) -> tuple[Array, Array]:
        g, curvature = Vote(V).score(self.y, omega)
        return g, -curvature / len(self.y)


@dataclass(frozen=True)
class CommitteeSafeguards(gamp.Safeguards):
    """Parts the units with one small nudge, and damps the iteration from then on."""

    rng: np.random.Generator
    # Whether each unit is scaled to the norm that every fixed point of Gaussian weights has.
    normalise: bool

    def calibrate(self, g: Array, A: Array, state: GampState) -> Calibration:
        def inverse(values: Array) -> Array:  # The vote is not log-concave, so A can be negative.
            largest = min(max(values[-1], 1.0), 1 / _LEAST_VARIANCE)
            return 1 / np.minimum(np.maximum(values, _LEAST_PRECISION * largest), largest)

        return Calibration(map_eigenvalues(A, inverse))

    def settle(self, new: GampState, old: GampState) -> GampState:
        K, N = new.mean.shape
        mean, covariance, reaction = new.mean, new.variance, new.onsager @ new.score
        if K > 1 and new.iteration <= _NUDGE_AT:
            mean[:] = mean.mean(0)  # Far above the threshold, rounding would part the units too early.
            if new.iteration == _NUDGE_AT:
                mean += covariance @ self.rng.standard_normal((K, N)) * math.sqrt(_NUDGE / N)
        elif K > 1 and old.score is not None:
            share = _step_share(new, old)
            mean = combine(share, mean, 1 - share, old.mean)
            reaction = combine(share, reaction, 1 - share, old.score)
            covariance = share * covariance + (1 - share) * old.variance
        if self.normalise:
            # Labels ignore a unit's norm, so it would take about 1/V steps to settle. Every fixed point
            # has |x̂_k|²/N + V_kk = 1, as the likelihood's scale invariance implies: go there at once.
            scale = (np.vecdot(mean, mean) / N + covariance.diagonal())[:, None] ** -0.5
            mean *= scale
            reaction *= scale
            covariance = scale * covariance * scale.T
        covariance.flat[:: K + 1] += _LEAST_VARIANCE
        new.mean, new.variance, new.score, new.onsager = mean, covariance, reaction, 1.0
        new.change = mean_square_distance(mean, old.mean)
        return new


def awaits_nudge(state: GampState) -> bool:
    """Whether the units are yet to be parted, so that the run is not at rest however small its steps are."""
    return len(state.mean) > 1 and state.iteration < _NUDGE_AT


def departure(state: GampState) -> float:
    """The mean squared spread between the units. It is infinite once the nudge has died out."""
    K, N = state.mean.shape
    spread = _spread(state.mean)
    # Less is then left of the nudge than the share of a single direction.
    return math.inf if K == 1 or (state.iteration > _NUDGE_AT and spread < _NUDGE / N**2) else spread


@kernel
def _spread(mean: Array) -> float:
    """The mean squared distance of the rows from their average, from the distances of all pairs."""
    K, total = len(mean), 0.0
    for k in range(K):
        for other in range(k):
            for i in range(mean.shape[1]):
                total += (mean[k, i] - mean[other, i]) ** 2
    return total / (K * mean.size)


def _step_share(new: GampState, old: GampState) -> float:
    """The weight of a new iterate against the old one."""
    # Binary weights that freeze where they were expected to are final. Damping would drag that out.
    if new.variance.trace() < 1e-6 and new.change < 0.1 * old.variance.trace() / len(old.mean):
        return 1.0
    return min(_STEP_SHARE, _LONGEST_STEP / math.sqrt(new.change)) if new.change else _STEP_SHARE
