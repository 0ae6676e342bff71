"""The committee's curve of fixed points, with the parameter t = ln q̂_specific.

State evolution is q̂ = α G(q) and q = q(q̂), for K × K matrices (Aubin et al. 2018). Each matrix has two
eigenvalues, so q̂ = α G is two equations. Their ratio fixes q̂_common at each t, and either then gives α.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.interpolate import BSpline, make_interp_spline

from ampsweep.models.branches import FixedPoints
from ampsweep.models.committee.theory.labels import Averages, averages
from ampsweep.models.committee.theory.modes import EXACT, Modes, OrderParameters
from ampsweep.models.committee.theory.weights import denoised
from ampsweep.models.evolution import fixed_point, iterates
from ampsweep.numerics.jit import Array
from ampsweep.priors.base import Prior

# At this t the units differ so little that α(t) is where the unspecialised fixed point loses its stability.
ONSET = -16.0
# Past this t, rounding spoils the averages over the labels. It lies beyond α = 1e6, the largest that a study
# may ask for, but the search for a fixed point can overshoot it.
_LAST = 28.0
# At this q̂_common/K, the sum of K binary weights is known up to a variance below 1e-6.
_SUM_KNOWN = 26.0


class State(NamedTuple):
    """Everything that follows from the precision q̂ of the message to the weights."""

    precision: Modes
    student: OrderParameters
    # The mutual information between one input's weights and that message, in nats.
    information: float
    labels: Averages

    @property
    def alpha(self) -> float:
        """The α at which an iteration leaves q̂_specific unchanged."""
        return self.precision.specific / self.labels.fisher.specific


@dataclass(frozen=True)
class CommitteeCurve(FixedPoints):
    """The fixed points. The unspecialised one, in which all units are alike, lies at t = −∞."""

    prior: Prior
    K: int
    # Above zero it makes every quadrature rule finer, which shows how accurate the default rules are.
    refinement: int = 0

    # Two Gaussian units specialise without a jump, and that is their threshold.
    onset_is_threshold = True

    @property
    def symmetric(self) -> bool:
        return self.K > 1

    @property
    def limit(self) -> float:
        return math.inf if self.prior.continuous_weight else 0.0

    def grid(self) -> Array:
        """Half steps in t where α(t) can turn, and whole steps in its smooth tails."""
        if not self.prior.continuous_weight:
            return np.r_[ONSET, -9:-4, -4:2.6:0.5]
        # With more units, α(t) takes longer to climb back above its value at the onset.
        return np.r_[ONSET, -9:-4, -4:4.1:0.5, 5 : 5 if self.K < 5 else 10]

    def control(self, t: Array) -> Array:
        return np.array([self._alpha(at) for at in t.tolist()])

    def _alpha(self, t: float) -> float:
        if t > _LAST and self.prior.continuous_weight:  # The error 1/q̂ falls as 1/α², so α grows as √q̂.
            return self._alpha(_LAST) * math.exp((t - _LAST) / 2)
        return math.exp(_table(self)(t)[1]) if self.tabulates(t) else _specialised(self, t).alpha

    def tabulates(self, t: float) -> bool:
        """Whether the fixed point at `t` is interpolated from a table instead of solved for."""
        return self.K > 1 and self.grid()[1] <= t <= self.grid()[-1]

    def error(self, t: float) -> float:
        """At t = −∞ this is the error of the unspecialised fixed point where it loses its stability."""
        return (
            0.0
            if t == math.inf
            else _specialised(self, max(t, ONSET)).student.variance.trace(self.K) / self.K
        )

    def free_entropy(self, t: float, alpha: float) -> float:
        """Φ_X + α Φ_out − tr(q q̂)/2, with Φ_X written as tr(q̂)/2 − I."""
        if t == math.inf:
            return -self.K * self.prior.entropy
        precision, student, information, labels = self.fixed_point(t, alpha)
        product = Modes(*np.multiply(precision, student.variance))
        return alpha * labels.free_entropy - information + product.trace(self.K) / 2

    def fixed_point(self, t: float, alpha: float) -> State:
        """The fixed point at `t`. Only the unspecialised one, at t = −∞, needs `alpha` to be specified."""
        if t == math.inf:
            return self._exact()
        return _unspecialised(self, alpha) if t == -math.inf else _specialised(self, t)

    def growth(self, alpha: float) -> float:
        """The factor by which an iteration multiplies a small q̂_specific, at the unspecialised fixed point.

        By the Nishimori identity, a random difference between the units grows by the same factor.
        """
        if not self.prior.continuous_weight:
            # Once the sum is known, a sharper message changes nothing, and only makes the quadrature slow.
            saturated = _sum_known(self)
            if alpha * saturated.labels.fisher.common > saturated.precision.common:
                return alpha / saturated.alpha
        return alpha / self.state(Modes(_unspecialised(self, alpha).precision.common, math.exp(ONSET))).alpha

    def state(self, precision: Modes) -> State:
        """The student and the averages over the labels that follow from q̂ = `precision`."""
        student, information = denoised(self.prior, self.K, precision, self.refinement)
        if student.variance.specific < 1e-100:
            return self._exact()
        return State(precision, student, information, averages(self.K, student, self.refinement))

    def _exact(self) -> State:
        infinite = Modes(math.inf, math.inf)
        return State(infinite, EXACT, self.K * self.prior.entropy, Averages(infinite, 0.0, 0.0))

    def evolution(self, alpha: float, precision: Modes) -> Iterator[State]:
        """The state after each iteration, starting from a message of this `precision`."""
        return iterates(
            lambda state: self.state(Modes(*np.multiply(alpha, state.labels.fisher))), self.state(precision)
        )


@lru_cache(maxsize=4096)
def _unspecialised(curve: CommitteeCurve, alpha: float) -> State:
    return _solve_common(curve, 0.0, math.log(alpha), alpha)


@lru_cache(maxsize=64)
def _sum_known(curve: CommitteeCurve) -> State:
    return curve.state(Modes(_SUM_KNOWN * curve.K, math.exp(ONSET)))


@lru_cache(maxsize=4096)
def _specialised(curve: CommitteeCurve, t: float) -> State:
    if curve.K == 1:
        return curve.state(Modes(math.exp(t), math.exp(t)))
    if curve.tabulates(t):
        return curve.state(Modes(math.exp(_table(curve)(t)[0]), math.exp(t)))
    return _solve_common(curve, math.exp(t), math.log(math.exp(t) + curve.K**2 / 2))


@lru_cache(maxsize=64)
def _table(curve: CommitteeCurve) -> BSpline:
    """ln q̂_common and ln α against t. Both are smooth, and each solve costs several quadratures."""
    grid = curve.grid()[1:]
    common, alpha = [math.log(_specialised(curve, ONSET).precision.common)] * 2, []
    for t in grid.tolist():
        # The guess extends the line through the last two solutions.
        state = _solve_common(curve, math.exp(t), 2 * common[-1] - common[-2])
        common.append(math.log(state.precision.common))
        alpha.append(math.log(state.alpha))
    return make_interp_spline(grid, np.c_[common[2:], alpha], k=7)


def _solve_common(curve: CommitteeCurve, specific: float, guess: float, alpha: float | None = None) -> State:
    """The fixed point with q̂_specific = `specific`, from a `guess` of ln q̂_common.

    Unless `alpha` is given, it is the value at which q̂_specific is unchanged too.
    """
    state = cache(lambda log_common: curve.state(Modes(math.exp(log_common), specific)))

    def update(u: Array) -> Array:
        return np.log([(alpha or state(*u).alpha) * state(*u).labels.fisher.common])

    return state(*fixed_point(update, np.array([guess]), 1e-7))
