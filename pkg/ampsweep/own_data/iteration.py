"""The iteration of `solve`: VAMP's step, then an update of the channel's parameters and of the damping."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ampsweep.core.protocol import Status
from ampsweep.message_passing import vamp
from ampsweep.message_passing.loop import Run, iterate
from ampsweep.message_passing.protocols import Message
from ampsweep.message_passing.scalar import vamp_output
from ampsweep.message_passing.stopping import BLOWN_UP
from ampsweep.message_passing.vamp import VampState
from ampsweep.message_passing.variances import per_entry
from ampsweep.numerics.jit import Array
from ampsweep.numerics.norms import mean_square
from ampsweep.own_data.denoiser import AdaptiveDenoiser, Carry
from ampsweep.own_data.learning import Beliefs, Posterior
from ampsweep.own_data.regression import Regression

# However strong the damping gets, a new message has at least this weight.
_LEAST_WEIGHT = 0.1
# A run has stalled once this many linear steps in a row have missed their own tolerance.
_MOST_MISSES = 5
# The size of a random first estimate, in standard deviations of the prior. It only has to leave zero.
_NUDGE = 0.03


@dataclass(frozen=True)
class FitState:
    """VAMP's state, and what the damping and the stop test need besides."""

    messages: VampState
    # The last change of the posterior mean.
    step: Array
    # The squared size that the last step would have had without damping, relative to the posterior variance.
    motion: float = math.inf
    # The iterations of this stage so far, and how many of the latest had an inaccurate linear step.
    iterations: int = 0
    misses: int = 0

    @property
    def beliefs(self) -> Beliefs:
        return self.messages.carry.beliefs

    @property
    def posterior(self) -> Posterior:
        return self.messages.carry.posterior

    @property
    def omega(self) -> Message:
        assert self.messages.prediction is not None
        return self.messages.prediction


def start(beliefs: Beliefs, matrix: Array) -> FitState:
    """The state before the first iteration: the prior, with a random nudge if x = 0 is a fixed point."""
    prior, widths, rows = beliefs.signal.prior, beliefs.signal.widths, matrix.shape[0]
    mean, variance = prior.mean * widths, prior.variance * widths**2
    nudge = _NUDGE * np.sqrt(variance) * np.random.default_rng(0).standard_normal(mean.size)
    guess = nudge if beliefs.symmetric else mean
    omega = Message(matrix @ guess, float(variance.sum()) / rows)
    carry = Carry(beliefs, Posterior(mean, variance, np.full(mean.size, prior.sparsity), 0.0), variance)
    messages = VampState(mean, variance, math.inf, carry, None, Message(mean, variance), omega, 0.0)
    return FitState(messages, np.zeros(mean.size))


@dataclass(frozen=True)
class Iteration:
    """One stage of `solve`, which uses one kind of linear step."""

    regression: Regression
    y: Array
    # The stage has converged once `FitState.motion` is below this.
    tolerance: float

    def run(self, state: FitState, budget: int) -> Run[FitState]:
        """Iterate at most `budget` times from `state`, which may come from another stage."""
        signal = state.beliefs.signal
        ceiling = BLOWN_UP * max(signal.prior.second_moment * mean_square(signal.widths), state.beliefs.power)

        def stop(state: FitState) -> Status | None:
            if not (state.messages.change < ceiling and per_entry(state.messages.variance) < ceiling):
                return Status.DIVERGED
            if state.misses:
                return Status.STALLED if state.misses == _MOST_MISSES else None
            return Status.CONVERGED if state.motion < self.tolerance else None

        initial = FitState(self._converted(state.messages), np.zeros_like(state.step))
        return iterate(self._step, initial, stop, budget)

    @np.errstate(all="ignore")  # After a divergence the result may be NaN, which counts as no evidence.
    def intercept_evidence(self, state: FitState) -> float:
        """The score test for a constant added to z, in standard deviations.

        The statistic is the sum of the leave-one-out residuals, each weighted by its precision. Its
        variance is the same sum for the data z = (1, …, 1).
        """
        messages = self._converted(state.messages)
        x, z = messages.x, vamp.from_channel(self._setup(state.beliefs), messages)
        assert z is not None

        def residuals(guess: Array, output: Array) -> tuple[Array, float]:
            omega = self.regression.messages(Message(guess, x.variance), Message(output, z.variance))[1]
            precision = np.broadcast_to(1 / (omega.variance + z.variance), output.shape)
            return (output - omega.mean) * precision, precision.sum()

        g, total_precision = residuals(x.mean, z.mean)
        g_of_ones, _ = residuals(np.zeros(x.mean.size), np.ones(z.mean.size))
        # Residuals that are larger than claimed in every direction are no sign of an intercept.
        variance = g_of_ones.sum() * max(g @ g / total_precision, 1.0)
        return abs(g.sum()) / math.sqrt(variance) if variance > 0 else 0.0

    def _setup(self, beliefs: Beliefs) -> vamp.Setup:
        denoiser = AdaptiveDenoiser(self.y, self.regression.per_element)
        output = vamp_output(beliefs.channel, self.y)
        if isinstance(output, Message) and beliefs.offset:
            output = output._replace(mean=self.y - beliefs.offset)
        return vamp.Setup(denoiser, self.regression, output, denoiser, predicts=True)

    def _converted(self, messages: VampState) -> VampState:
        """`messages` without damping, and with one variance or one for each element, as this stage needs."""
        carry, field, per_element = messages.carry, messages.field, self.regression.per_element
        mean, variance = carry.posterior[:2]
        if field is None:
            return replace(messages, x=Message(mean, variance if per_element else per_entry(variance)))
        field = field if per_element else Message(field.mean, per_entry(field.variance))
        denoiser = AdaptiveDenoiser(self.y, per_element)
        carry = denoiser.with_message(carry.beliefs, carry.posterior, field.variance, None)
        return replace(
            messages, carry=carry, x=vamp.extrinsic(mean, field, carry.message_variance), damping=0.0
        )

    def _step(self, state: FitState) -> FitState:
        old, before = state.messages, state.posterior
        new = vamp.step(self._setup(state.beliefs), old)
        assert new.prediction is not None
        if not np.isfinite(new.change + mean_square(new.prediction.mean)):
            return replace(state, messages=replace(new, change=math.nan))
        beliefs, posterior = new.carry[:2]
        if old.carry.informative:
            beliefs = beliefs.with_channel_from(self.y, new.prediction)

        # Where y cannot show the scale of x, a drift of that scale does not count as a step.
        growth = _second_moment(posterior) / _second_moment(before) if beliefs.given.scale_free else 1.0
        step = posterior.mean - math.sqrt(growth) * before.mean
        variance, earlier = (per_entry(p.variance) + 1e-3 * beliefs.floor for p in (posterior, before))
        unit = variance
        if beliefs.symmetric:  # An estimate that is still leaving zero takes small steps, but is not at rest.
            unit = min(variance, mean_square(posterior.mean) + 1e-12 * variance)
        damped_motion = mean_square(step) / unit + np.log(variance / earlier / growth) ** 2
        motion = math.inf if old.field is None else damped_motion / (1 - old.damping) ** 2
        misses = 0 if self.regression.accurate else state.misses + 1
        if motion < self.tolerance and not misses and self.regression.per_element:
            posterior = _with_joint_mean(posterior, beliefs, old.x, self.regression.last[0])
        new.carry = new.carry._replace(beliefs=beliefs, posterior=posterior)
        new.damping = _next_damping(state, step)
        return FitState(new, step, motion, state.iterations + 1, misses)


def _with_joint_mean(posterior: Posterior, beliefs: Beliefs, x: Message, field: Message) -> Posterior:
    """Take the linear step's posterior mean for each unknown that the data hardly fix by itself.

    At convergence it agrees with the denoiser's mean to within the tolerance. But where the data fix only a
    combination of unknowns, as for equal columns, only the linear step's mean keeps that combination exact.
    """
    joint = x.mean + (field.mean - x.mean) * x.variance / (x.variance + field.variance)
    loose = field.variance > 0.1 * beliefs.signal.slab * beliefs.signal.widths**2
    return posterior._replace(mean=np.where(loose, joint, posterior.mean))


def _second_moment(posterior: Posterior) -> float:
    return mean_square(posterior.mean) + posterior.variance.mean()


def _next_damping(state: FitState, step: Array) -> float:
    """Damp more if the last two steps point against each other, and less if they point the same way.

    The weight of a new message also has a ceiling that halves over the first 100 iterations. That calms an
    estimate that circles round the fixed point, which the angle between two steps does not show.
    """
    cosine = step @ state.step / (np.linalg.norm(step) * np.linalg.norm(state.step) + 1e-300)
    weight = (1 - state.messages.damping) * (0.7 if cosine < -0.2 else 1.15 if cosine > 0.3 else 1.0)
    ceiling = (0.7 if state.beliefs.symmetric else 1.0) / (1 + state.iterations / 100)
    return 1 - max(min(weight, ceiling), _LEAST_WEIGHT)
