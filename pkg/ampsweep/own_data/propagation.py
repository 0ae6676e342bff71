"""Message passing between the prior, the regression and the channel, while the beliefs are learned."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ampsweep.channels.linear import Linear
from ampsweep.core.protocol import Status
from ampsweep.models.loop import Run, State, StopRule, iterate
from ampsweep.numerics.jit import Array
from ampsweep.numerics.norms import mean_square
from ampsweep.own_data.learning import Beliefs, Posterior
from ampsweep.own_data.regression import Normal, Regression

# A message is at most this many times sharper or wider than the one that it answers.
_RANGE = 1e6
_SLOWEST = 0.1
_MOST_MISSES = 5
# An unknown that is zero with even odds sends a message of at least a quarter of this times its field's
# precision. A wider one would throw its correlated neighbours about.
_DOUBT = 8.0
# The excess follows slowly, or it would oscillate with the doubts that cause it.
_SETTLING = 0.1


@dataclass(slots=True, kw_only=True)
class FitState(State):
    beliefs: Beliefs
    # The regression's answers to the prior and to the channel. The first is None before the first step.
    field: Normal | None
    omega: Normal
    posterior: Posterior
    # The last change of the mean, and the share of its next answers that the regression may add.
    step: Array
    rate: float
    age: int = 0
    # The share of variance that the prior's messages could not express.
    excess: float = 0.0
    # How many regressions in a row have missed their tolerance.
    misses: int = 0


def start(beliefs: Beliefs, matrix: Array) -> FitState:
    """From the prior. Where zero is a fixed point, ω is nudged off it."""
    prior, widths, rows = beliefs.signal.prior, beliefs.signal.widths, matrix.shape[0]
    mean, variance = prior.mean * widths, prior.variance * widths**2
    omega = Normal(matrix @ mean, float(variance.sum()) / rows)
    if beliefs.symmetric:
        omega = omega._replace(mean=matrix @ (0.03 * np.sqrt(variance) * _nudge(mean.size)))
    return FitState(
        mean=mean,
        variance=float(variance.mean()),
        beliefs=beliefs,
        field=None,
        omega=omega,
        posterior=Posterior(mean, variance, np.full(mean.size, prior.sparsity), 0.0),
        step=np.zeros(mean.size),
        rate=1.0,
    )


@dataclass(frozen=True)
class Propagation:
    regression: Regression
    y: Array
    # A run is at rest once its undamped squared step is below this share of the posterior variance.
    tolerance: float

    def run(self, state: FitState, budget: int) -> Run[FitState]:
        # The loop takes a variance far above the first for a blow-up, so it is shown the prior's.
        signal = state.beliefs.signal
        widest = max(signal.prior.second_moment * mean_square(signal.widths), state.beliefs.power)
        first = replace(state, variance=widest, rate=1.0, age=0, misses=0, step=np.zeros(state.mean.size))
        run = iterate(self._step, first, StopRule(state.mean.size, max_iterations=budget, early=False))
        return replace(run, status=Status.STALLED) if run.state.misses == _MOST_MISSES else run

    @np.errstate(all="ignore")  # After a divergence it may be NaN, which is no evidence.
    def offset_evidence(self, state: FitState) -> float:
        """The score test for a constant added to z, in standard deviations."""
        x, z = self._from_prior(state)[0], self._from_channel(state)

        def pull(guess: Array, output: Array) -> tuple[Array, float]:
            omega = self.regression(Normal(guess, x.variance), Normal(output, z.variance))[1]
            precision = np.broadcast_to(1 / (omega.variance + z.variance), output.shape)
            return (output - omega.mean) * precision, precision.sum()

        (g, expected), (unit, _) = pull(x.mean, z.mean), pull(np.zeros(x.mean.size), np.ones(z.mean.size))
        # Residuals that are larger than claimed in every direction are no sign of an offset.
        variance = unit.sum() * max(g @ g / expected, 1.0)
        return abs(g.sum()) / math.sqrt(variance) if variance > 0 else 0.0

    def _step(self, state: FitState) -> FitState:
        x, excess = self._from_prior(state)
        answer, omega = self.regression(x, self._from_channel(state))
        field = answer
        if not np.isfinite(field.mean @ field.mean + np.sum(field.variance) + omega.mean @ omega.mean):
            return replace(state, change=math.nan)
        if state.field is not None:
            field, omega = _between(state.field, field, state.rate), _between(state.omega, omega, state.rate)
        beliefs = state.beliefs
        # Near the symmetric point the answers are mostly the nudge, and there is nothing to learn from them.
        if not beliefs.symmetric or mean_square(state.mean) > 0.3 * state.posterior.variance.mean():
            beliefs = beliefs.with_signal_from(field).with_channel_from(self.y, omega)
        posterior = beliefs.signal.posterior(field)

        # Where the scale is a convention, its drift is no motion.
        growth = _growth(state.posterior, posterior) if beliefs.given.scale_free else 1.0
        step = posterior.mean - math.sqrt(growth) * state.mean
        variance, before = (
            float(p.variance.mean()) + 1e-3 * beliefs.floor for p in (posterior, state.posterior)
        )
        scale = (
            min(variance, mean_square(posterior.mean) + 1e-12 * variance) if beliefs.symmetric else variance
        )
        motion = (mean_square(step) / scale + np.log(variance / before / growth) ** 2) / state.rate**2
        misses = 0 if self.regression.accurate else state.misses + 1
        resting = motion < self.tolerance and state.field is not None and not misses
        if resting and self.regression.resolved:
            # The two means agree to within the tolerance. Where the data fix only a combination of unknowns,
            # as for equal columns, it is the regression's that keeps the combination exact.
            joint = x.mean + (answer.mean - x.mean) * x.variance / (x.variance + answer.variance)
            loose = answer.variance > 0.1 * beliefs.signal.slab * beliefs.signal.widths**2
            posterior = posterior._replace(mean=np.where(loose, joint, posterior.mean))
        return FitState(
            mean=posterior.mean,
            variance=variance,
            # The tolerance here decides, and not the loop's own.
            change=0.0 if resting or misses == _MOST_MISSES else max(mean_square(step), 1e-6 * variance),
            beliefs=beliefs,
            field=field,
            omega=omega,
            posterior=posterior,
            step=step,
            rate=_next_rate(state, step),
            age=state.age + 1,
            excess=excess,
            misses=misses,
        )

    def _from_prior(self, state: FitState) -> tuple[Normal, float]:
        """The message, and the next `FitState.excess`."""
        mean, variance, inclusion, _ = state.posterior
        if state.field is None:
            return Normal(mean, variance if self.regression.resolved else float(variance.mean())), 0.0
        (R, sigma), signal, excess = state.field, state.beliefs.signal, 0.0
        widest = 2 * signal.slab * signal.widths**2
        if self.regression.resolved:
            # A posterior with two peaks can be wider than its field, which no message expresses. Cutting
            # that off makes a fit overconfident, so the excess is shared among all, as VAMP's average does.
            least = np.maximum(_DOUBT * inclusion * (1 - inclusion), sigma / widest)
            room = np.maximum(1 - variance / sigma, least / (1 + least))
            excess = min((variance / sigma - 1 + room).sum() / room.sum(), 0.5)
            excess = (
                state.excess + _SETTLING * (excess - state.excess) if state.age and excess > 1e-9 else excess
            )
            room *= 1 - excess
        else:
            sigma, widest = float(np.mean(sigma)), widest.mean()
            room = max(1 - variance.mean() / sigma, sigma / (sigma + widest))
        spread = np.clip(sigma * (1 - room) / room, np.minimum(sigma, widest) / _RANGE, widest)
        return Normal(mean + spread / sigma * (mean - R), spread), excess

    def _from_channel(self, state: FitState) -> Normal:
        beliefs, omega = state.beliefs, state.omega
        channel = beliefs.channel
        if isinstance(channel, Linear):
            return Normal(self.y - (beliefs.offset or 0.0), channel.noise)
        _, g, dg = beliefs.score(self.y, omega)
        # An even channel's curvature is negative for many a measurement, and has a meaning only on average.
        pooled = channel.even or not self.regression.resolved
        V = np.mean(omega.variance) if pooled else omega.variance
        if channel.even:  # A claim that is too confident feeds on itself, so it is checked as in `Vamp`.
            V = max(V + V**2 * (mean_square(g) + dg.mean()), 0.1 * V)
            _, g, dg = beliefs.score(self.y, Normal(omega.mean, V))
        gain = 1 / np.maximum(abs(dg.mean() if pooled else dg), 1 / (_RANGE * (V + channel.noise)))
        return Normal(omega.mean + gain * g, np.maximum(gain - V, np.maximum(V / _RANGE, beliefs.floor)))


def _growth(old: Posterior, new: Posterior) -> float:
    before, after = (mean_square(p.mean) + p.variance.mean() for p in (old, new))
    return after / before


def _between(old: Normal, new: Normal, rate: float) -> Normal:
    return Normal(
        old.mean + rate * (new.mean - old.mean), old.variance + rate * (new.variance - old.variance)
    )


def _next_rate(state: FitState, step: Array) -> float:
    """Slow down where steps reverse, and little by little anyway, which calms modes that rotate."""
    turn = step @ state.step / (np.linalg.norm(step) * np.linalg.norm(state.step) + 1e-300)
    rate = state.rate * (0.7 if turn < -0.2 else 1.15 if turn > 0.3 else 1.0)
    ceiling = (0.7 if state.beliefs.symmetric else 1.0) / (1 + state.age / 100)
    return max(min(rate, ceiling), _SLOWEST)


def _nudge(size: int) -> Array:
    return np.random.default_rng(0).standard_normal(size)
