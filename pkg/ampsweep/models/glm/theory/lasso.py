"""State evolution of AMP with soft thresholding (Donoho, Maleki and Montanari, arXiv:0907.3574)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from ampsweep.channels.base import Channel
from ampsweep.core.protocol import Transition
from ampsweep.models.branches import FixedPoints, branches
from ampsweep.models.evolution import Stop
from ampsweep.models.theory import NoTheory, StateEvolution, Theory
from ampsweep.numerics.jit import Array
from ampsweep.numerics.roots import root
from ampsweep.priors.base import Prior


def lasso_theory(prior: Prior, channel: Channel, level: float, stop: Stop) -> Theory:
    """For a threshold of `level` standard deviations of the effective noise. Only `linear` has a theory."""
    return Lasso(LassoCurve(prior, channel.noise, level), stop) if channel.gaussian else NoTheory()


@lru_cache(maxsize=1024)
def minimax_level(rho: float) -> float:
    """The level that minimises `worst_risk`, whose minimum is the Donoho-Tanner line."""
    return root(lambda x: rho * x + 2 * (1 - rho) * (x * ndtr(-x) - _density(x)), 0, 10, 1e-14)


def worst_risk(rho: float, level: float) -> float:
    """The squared error of soft thresholding under unit noise, when a share `rho` of the signal is huge."""
    at_zero = 2 * ((1 + level**2) * ndtr(-level) - level * _density(level))
    return float(rho * (1 + level**2) + (1 - rho) * at_zero)


def _density(x: float) -> float:
    return math.exp(-x * x / 2) / math.sqrt(2 * math.pi)


@dataclass(frozen=True)
class LassoCurve(FixedPoints):
    """α = (error + noise) / τ², with t = −ln τ². It rises throughout, so the transition is continuous."""

    prior: Prior
    noise: float
    level: float

    @property
    def symmetric(self) -> bool:
        return False

    @property
    def limit(self) -> float:
        return math.inf if self.noise else worst_risk(self.prior.sparsity, self.level)

    def grid(self) -> Array:
        return np.arange(-12.0, 33.0) - math.log(self.prior.second_moment / self.prior.sparsity)

    def control(self, t: Array) -> Array:
        return (self.averages(np.exp(-t))[0] + self.noise) * np.exp(t)

    def error(self, t: float) -> float:
        return 0.0 if t == math.inf else float(self.averages(np.exp(-t))[0])

    def averages(self, variance: Array) -> tuple[Array, Array]:
        """The error and the share of non-zeros after thresholding under noise of this variance."""
        # Below this variance the error is lost in rounding, and is proportional to the variance.
        resolved = np.maximum(variance, 1e-15 * self.prior.second_moment / self.prior.sparsity)
        cut = self.level * np.sqrt(resolved)[..., None]
        rule = self.prior.rule(resolved, edges=cut * [-1, 1])
        estimate = rule.R - np.clip(rule.R, -cut, cut)
        error = rule.variance + (rule.mean - estimate) ** 2
        return (rule.weight * error).sum(-1) * variance / resolved, (rule.weight * (estimate != 0)).sum(-1)


class Step(NamedTuple):
    # −ln τ², where τ² is the variance of the noise that this step thresholded. It is −∞ after divergence.
    t: float
    error: float


@dataclass(frozen=True)
class Lasso(StateEvolution[Step]):
    curve: LassoCurve
    stop: Stop

    @property
    def has_finite_time_theory(self) -> bool:
        return True

    def outcome(self, alpha: float, last: Step | None) -> dict[str, Any]:
        curve = self.curve
        # Below this α even a signal of zeros gains error at every step.
        bounded = alpha > worst_risk(0, curve.level) or alpha >= curve.limit
        end = branches(curve).reached(alpha) if bounded else -math.inf
        t = last.t if last else end
        if t == -math.inf:
            return {"mse": math.inf, "stable": 0.0}
        error, share = curve.averages(np.exp(-t)) if t < math.inf else (0.0, 0.0)
        return {
            "mse": float(error),
            "variance": float(share) * math.exp(-t),
            "gen_mse": float(error) + curve.noise,
            # The replicon is E η'²/α, and η' is 1 on the non-zeros.
            "stable": float(end == math.inf or (bounded and curve.averages(np.exp(-end))[1] < alpha)),
        }

    def boundaries(self) -> dict[str, Any]:
        return self.amp_thresholds(branches(self.curve))

    def locate(self) -> Transition:
        return self.within_budget(branches(self.curve))

    def error(self, step: Step) -> float:
        return step.error

    def steps(self, alpha: float) -> Iterator[Step]:
        error = self.curve.prior.second_moment
        while error < 1e30 * self.curve.prior.second_moment:
            t = math.log(alpha / (error + self.curve.noise))
            error = self.curve.error(t)
            yield Step(t, error)
        yield Step(-math.inf, math.inf)
