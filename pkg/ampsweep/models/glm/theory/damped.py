"""State evolution of damped GAMP and VAMP.

A damped iterate mixes all earlier ones, whose errors are correlated, so the state is their covariance between
every two times. For the linear channel, only the denoiser needs an integral, over the noises of two times.
Any other channel would need a third dimension, and gets no trace.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from ampsweep.message_passing.safeguards import WIDEST
from ampsweep.models.glm.theory.recursion import Recursion
from ampsweep.models.glm.theory.vamp_recursion import SHARPEST, VampRecursion
from ampsweep.models.glm.theory.variation import Variation
from ampsweep.numerics.jit import Array

# The work grows with the square of the number of iterations, so no more are followed.
MOST_STEPS = 200
_NODES, _WEIGHTS = hermegauss(16)
_WEIGHTS = _WEIGHTS / _WEIGHTS.sum()


class Errors(NamedTuple):
    error: float
    claimed: float


@dataclass(frozen=True)
class Damped(Variation):
    damping: float

    @property
    def has_finite_time_theory(self) -> bool:
        recursion = self.base.recursion
        linear = all(side.channel.gaussian for side in (recursion.teacher, recursion.student))
        return linear and not recursion.learn and (self.stop.max_iterations or 0) <= MOST_STEPS

    def steps(self, alpha: float) -> Iterator[Errors]:
        """After `MOST_STEPS` the errors are NaN, which ends a trace."""
        recursion = self.base.recursion
        follow = _vamp if isinstance(recursion, VampRecursion) else _gamp
        yield from islice(follow(_Denoisings(recursion), alpha, self.damping), MOST_STEPS)
        yield Errors(math.nan, math.nan)

    def error(self, step: Errors) -> float:
        return step.error

    def outcome(self, alpha: float, last: Errors | None) -> dict[str, Any]:
        if last:
            noise = self.base.recursion.teacher.channel.noise
            return {"mse": last.error, "variance": last.claimed, "gen_mse": last.error + noise}
        # The iterates never settle at an unstable fixed point, so there damping changes their error.
        values = self.base.outcome(alpha, None)
        return values if values.get("stable", 1) else {"stable": 0.0}


class _Denoisings:
    """The denoiser's input R and output x̂ at every time so far. Time 0 is the start."""

    def __init__(self, recursion: Recursion) -> None:
        self.recursion, self.count = recursion, 0
        # The covariances of R − x and of x̂ − x, the variance Σ that R claims, and the v that x̂ claims.
        self.noise, self.error = np.zeros((2, MOST_STEPS + 1, MOST_STEPS + 1))
        self.Sigma, self.v = np.zeros((2, MOST_STEPS + 1))
        # An uninformed start is the estimate from an R that is all noise.
        start = recursion.informed
        variance = start.variance if start else 1e12 * recursion.teacher.prior.second_moment
        self.add(np.array([variance]), variance)

    def add(self, noise: Array, Sigma: float) -> None:
        """Denoise a new R, given the covariances of its noise with those of times 0, 1, ... and itself."""
        t, self.count = self.count, self.count + 1
        self.noise[t, : t + 1] = self.noise[: t + 1, t] = noise
        at = self.recursion.denoise(1.0, noise[t], Sigma)
        self.Sigma[t], self.v[t], self.error[t, t] = Sigma, at.claimed, at.error
        if t:
            covariance = self._correlations(t) * np.sqrt(at.error * self.error.diagonal()[:t])
            self.error[t, :t] = self.error[:t, t] = covariance

    def _correlations(self, t: int) -> Array:
        """Between the error at time `t` and each earlier one.

        Two inputs are one best combination S = x + noise, plus multiples of their difference, which is
        independent of S. The average over x given S is the teacher's posterior.
        """
        teacher, student = self.recursion.teacher.prior, self.recursion.student.prior
        now, then, both = self.noise[t, t], self.noise.diagonal()[:t], self.noise[t, :t]
        apart = np.sqrt(np.maximum(now + then - 2 * both, 1e-14 * now))
        shifts = (now - both) / apart, (both - then) / apart
        best = np.maximum((now * then - both**2) / apart**2, 1e-6 * np.minimum(now, then))
        rule = teacher.rule(best, student, 1.0, np.full(t, self.Sigma[t]))
        first, second = (
            student.posterior(rule.R[..., None] + shift[:, None, None] * _NODES, Sigma).mean
            - rule.mean[..., None]
            for shift, Sigma in zip(shifts, (self.Sigma[t], self.Sigma[:t, None, None]), strict=True)
        )

        def average(one: Array, other: Array) -> Array:
            return np.vecdot(rule.weight, rule.variance + (one * other) @ _WEIGHTS)

        # As a ratio, the quadrature's error vanishes where the two inputs become the same.
        return average(first, second) / np.sqrt(average(first, first) * average(second, second) + 1e-300)


def _weights(damping: float) -> Array:
    """Row t has the weights of times 0 to t in a damped sequence, which starts undamped."""
    lag = np.subtract.outer(*2 * [np.arange(MOST_STEPS + 1)])
    weights = np.tril(damping ** abs(lag))
    weights[:, 1:] *= 1 - damping
    return weights


def _gamp(past: _Denoisings, alpha: float, damping: float) -> Iterator[Errors]:
    """The estimate is damped. R's noises have the covariances of the residuals y − ω, over α."""
    noise, believed = past.recursion.teacher.channel.noise, past.recursion.student.channel.noise
    all_weights = _weights(damping)
    while True:
        n = past.count
        weights = all_weights[:n, :n]
        errors, claimed = weights @ (past.error[:n, :n] @ weights[-1]), weights[-1] @ past.v[:n]
        if n > 1:
            yield Errors(errors[-1], claimed)
        past.add(np.r_[0, errors + noise + SHARPEST] / alpha, (claimed + believed + SHARPEST) / alpha)


def _vamp(past: _Denoisings, alpha: float, damping: float) -> Iterator[Errors]:
    """R and Σ are damped. The linear step mixes the errors of the prior's messages with the noise in y."""
    recursion: Any = past.recursion
    noise, believed = recursion.teacher.channel.noise, recursion.student.channel.noise
    gram, all_weights = recursion.teacher.spectrum(alpha), _weights(damping)
    # For each time so far: the regression's filter along each eigenvalue, and R's undamped Σ and covariances.
    filters, Sigmas, fields = [], [], np.zeros((MOST_STEPS, MOST_STEPS))
    while True:
        n = past.count
        # The start's message is the estimate itself. Later ones are (x̂ − δR)/(1 − δ), with δ = v/Σ.
        onsager = np.r_[0, past.v[1:n] / past.Sigma[1:n]]
        rest = 1 - onsager
        if not past.v[n - 1] < rest[-1] * WIDEST * recursion.student.prior.second_moment:
            raise FloatingPointError("the prior's message has no finite variance")
        messages = (past.error[n - 1, :n] - onsager[-1] * onsager * past.noise[n - 1, :n]) / (rest[-1] * rest)
        variance = max(past.v[n - 1] / rest[-1], SHARPEST)

        ridge = believed / variance
        filters.append(1 / (gram.values + ridge) / gram.sums(ridge)[0])
        passed = 1 - gram.values * np.array(filters)
        of_x = 1 - gram.rank + passed @ (gram.weights * passed[-1])
        of_y = np.array(filters) @ (gram.weights * gram.values * filters[-1])
        fields[n - 1, :n] = fields[:n, n - 1] = of_x * messages + of_y * noise + SHARPEST
        Sigmas.append(variance * gram.to_prior(ridge) + SHARPEST)

        weights = all_weights[:n, :n]
        past.add(np.r_[0, weights @ (fields[:n, :n] @ weights[-1])], weights[-1] @ Sigmas)
        yield Errors(past.error[n, n], past.v[n])
