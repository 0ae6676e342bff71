"""AMP with K × K covariances (Aubin et al. 2018). Arrays have a row for each hidden unit.

ω = F a − V g_previous        g = ∇ ln P(y | ω, V)        A = −Σ_rows (∂g/∂ω)/N
a, V = the posterior's mean and covariance under the field Fᵀg + A a and the precision A
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dsyev

from ampsweep.models.committee.denoise import denoise
from ampsweep.models.committee.vote import Vote
from ampsweep.models.loop import State
from ampsweep.numerics.jit import Array
from ampsweep.numerics.norms import combine, mean_square, mean_square_distance
from ampsweep.operators.base import Operator
from ampsweep.operators.running import RunningProduct
from ampsweep.priors.base import Prior

# Units that start alike stay alike, so a random field tells them apart, once. It comes at this iteration,
# when what they share has settled: the first steps would wipe it out.
_NUDGE_AT = 6
# Its variance, times N. Its chance overlap with the teacher grows faster than the rest of it, and a small
# nudge leaves that the time to take over. A large one can end in a confident, wrong estimate.
_NUDGE = 1e-3
# The weight of a new iterate from then on. Undamped, the units can swap places at each step, or blow up.
_DAMPING = 0.7
# The most that the mean moves in one step, per weight. Far above the threshold it would freeze unsorted.
_LONGEST_STEP = 0.2
# Rounding leaves a covariance of settled binary weights at about 1e-15, of either sign.
_LEAST_VARIANCE = 1e-12


@dataclass(slots=True, kw_only=True)
class AmpState(State):
    covariance: Array
    # The Onsager term of the next ω: V g, damped as the mean is.
    reaction: Array
    iteration: int = 0


class Amp:
    def __init__(self, prior: Prior, K: int, matrix: Operator, y: Array, rng: np.random.Generator) -> None:
        self.prior, self.y, self.rng = prior, y, rng
        self.K, self.N = K, matrix.shape[1]
        self._forward = [RunningProduct(matrix) for _ in range(K)]
        self._adjoint = [RunningProduct(matrix, adjoint=True) for _ in range(K)]

    def start(self) -> AmpState:
        K = self.K
        return AmpState(
            mean=np.zeros((K, self.N)),
            variance=1.0,
            covariance=np.eye(K),
            reaction=np.zeros((K, len(self.y))),
        )

    def step(self, state: AmpState) -> AmpState:
        K, N, iteration = self.K, self.N, state.iteration + 1
        omega = _products(self._forward, state.mean, -1.0, state.reaction)
        score, slope = Vote(state.covariance).score(self.y, omega)
        field = _products(self._adjoint, score, 1 / N, slope @ state.mean)
        if iteration <= _NUDGE_AT:  # Far above the threshold, rounding would part the units too early.
            field[:] = field.mean(0)
        if iteration == _NUDGE_AT and K > 1:
            field += self.rng.standard_normal((K, N)) * math.sqrt(_NUDGE / N)
        mean, covariance = denoise(self.prior, field, self._precision(slope / N, field))
        reaction: Array = covariance @ score
        if iteration > _NUDGE_AT and K > 1:
            share = _share(state, mean, covariance)
            mean, reaction = _blend(share, mean, state.mean), _blend(share, reaction, state.reaction)
            covariance = _blend(share, covariance, state.covariance)
        if self.prior.name == "gaussian":
            # Labels ignore a unit's norm, so it would take about 1/V steps to settle. Every fixed point
            # has |a_k|²/N + V_kk = 1, as the likelihood's scale invariance implies: go there at once.
            scale = (np.mean(mean * mean, axis=1) + np.diag(covariance))[:, None] ** -0.5
            mean, covariance, reaction = scale * mean, scale * covariance * scale.T, scale * reaction
        covariance.flat[:: K + 1] += _LEAST_VARIANCE
        departure = mean_square((mean - mean.sum(0) / K).ravel())
        # The nudge has died out once less is left of it than a single direction's share.
        settled = K == 1 or (iteration > _NUDGE_AT and departure < _NUDGE / N**2)
        return AmpState(
            mean=mean,
            variance=float(covariance.trace()) / K,
            # A run is not at rest while its nudge is still to come.
            change=_distance(mean, state.mean) + (_NUDGE / N if iteration < _NUDGE_AT and K > 1 else 0),
            departure=math.inf if settled else departure,
            covariance=covariance,
            reaction=reaction,
            iteration=iteration,
        )

    def _precision(self, slope: Array, field: Array) -> Array:
        """A, within bounds that leave the fixed points of state evolution alone.

        The vote is not log-concave, so A can turn negative just as the field surges. Gaussian weights would
        overshoot: for them A is at least a share of what the field's power, A + A², implies.
        """
        least: Array = np.zeros(slope.shape)
        if self.prior.name == "gaussian":
            least = 0.7 * _spectral(field @ field.T / self.N, lambda power: np.sqrt(0.25 + abs(power)) - 0.5)
        return least + _spectral(
            slope - least, lambda excess: np.minimum(np.maximum(excess, 0), 1 / _LEAST_VARIANCE)
        )


def _spectral(matrix: Array, function: Callable[[Array], Array]) -> Array:
    values, vectors = dsyev(matrix)[:2]  # NumPy's `eigh` takes ten times as long for so small a matrix.
    return vectors * function(values) @ vectors.T


def _share(state: AmpState, mean: Array, covariance: Array) -> float:
    """The weight of a new iterate against the old one."""
    distance = _distance(mean, state.mean)
    # Binary weights that freeze where they were expected to are final. Damping would drag that out.
    if covariance.trace() < 1e-6 and distance < 0.1 * state.variance:
        return 1.0
    return min(_DAMPING, _LONGEST_STEP / math.sqrt(distance)) if distance else _DAMPING


def _blend(share: float, new: Array, old: Array) -> Array:
    return combine(share, new.ravel(), 1 - share, old.ravel()).reshape(new.shape)


def _distance(new: Array, old: Array) -> float:
    return mean_square_distance(new.ravel(), old.ravel())


def _products(products: list[RunningProduct], rows: Array, weight: float, onsager: Array) -> Array:
    return np.array(
        [product(row, 1.0, weight, term) for product, row, term in zip(products, rows, onsager, strict=True)]
    )
