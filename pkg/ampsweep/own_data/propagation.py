"""VAMP for a user's data: the shared step, with beliefs that are learned and an adaptive damping."""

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
from ampsweep.own_data.learning import Beliefs, Posterior
from ampsweep.own_data.messages import Learned, Learner
from ampsweep.own_data.regression import Regression

# The least share of a new message that is taken.
_SLOWEST = 0.1
# A run has stalled once this many regressions in a row have missed their tolerance.
_MOST_MISSES = 5


@dataclass(frozen=True)
class FitState:
    messages: VampState
    # The last change of the mean, and the undamped size of that step as a share of the posterior variance.
    step: Array
    motion: float = math.inf
    # The iterations since the regression was last changed.
    age: int = 0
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
    """From the prior. Where zero is a fixed point, ω is nudged off it."""
    prior, widths, rows = beliefs.signal.prior, beliefs.signal.widths, matrix.shape[0]
    mean, variance = prior.mean * widths, prior.variance * widths**2
    guess = (
        0.03 * np.sqrt(variance) * np.random.default_rng(0).standard_normal(mean.size)
        if beliefs.symmetric
        else mean
    )
    omega = Message(matrix @ guess, float(variance.sum()) / rows)
    learned = Learned(beliefs, Posterior(mean, variance, np.full(mean.size, prior.sparsity), 0.0), variance)
    messages = VampState(mean, variance, math.inf, learned, None, Message(mean, variance), omega, 0.0)
    return FitState(messages, np.zeros(mean.size))


@dataclass(frozen=True)
class Propagation:
    regression: Regression
    y: Array
    # A run is at rest once its undamped squared step is below this share of the posterior variance.
    tolerance: float

    def run(self, state: FitState, budget: int) -> Run[FitState]:
        """Go on from `state`, which may come from a run with another kind of regression."""
        signal = state.beliefs.signal
        ceiling = BLOWN_UP * max(signal.prior.second_moment * mean_square(signal.widths), state.beliefs.power)

        def stop(state: FitState) -> Status | None:
            if not (state.messages.change < ceiling and per_entry(state.messages.variance) < ceiling):
                return Status.DIVERGED
            if state.misses:
                return Status.STALLED if state.misses == _MOST_MISSES else None
            return Status.CONVERGED if state.motion < self.tolerance else None

        return iterate(
            self._step, FitState(self._adopted(state.messages), np.zeros_like(state.step)), stop, budget
        )

    @np.errstate(all="ignore")  # After a divergence it may be NaN, which is no evidence.
    def offset_evidence(self, state: FitState) -> float:
        """The score test for a constant added to z, in standard deviations."""
        messages = self._adopted(state.messages)
        x, z = messages.x, vamp.from_channel(self._setup(state.beliefs), messages)
        assert z is not None

        def pull(guess: Array, output: Array) -> tuple[Array, float]:
            omega = self.regression.answers(Message(guess, x.variance), Message(output, z.variance))[1]
            precision = np.broadcast_to(1 / (omega.variance + z.variance), output.shape)
            return (output - omega.mean) * precision, precision.sum()

        (g, expected), (unit, _) = pull(x.mean, z.mean), pull(np.zeros(x.mean.size), np.ones(z.mean.size))
        # Residuals that are larger than claimed in every direction are no sign of an offset.
        variance = unit.sum() * max(g @ g / expected, 1.0)
        return abs(g.sum()) / math.sqrt(variance) if variance > 0 else 0.0

    def _setup(self, beliefs: Beliefs) -> vamp.Setup:
        learner, output = Learner(self.y, self.regression.resolved), vamp_output(beliefs.channel, self.y)
        if isinstance(output, Message) and beliefs.offset:
            output = output._replace(mean=self.y - beliefs.offset)
        return vamp.Setup(learner, self.regression, output, learner, predicts=True)

    def _adopted(self, messages: VampState) -> VampState:
        """With the prior's message in the form that this regression takes, and no damping."""
        learned, field, resolved = messages.carry, messages.field, self.regression.resolved
        mean, variance = learned.posterior[:2]
        if field is None:
            return replace(messages, x=Message(mean, variance if resolved else per_entry(variance)))
        field = field if resolved else Message(field.mean, per_entry(field.variance))
        learned = Learner(self.y, resolved).answer(learned.beliefs, learned.posterior, field.variance, None)
        return replace(
            messages, carry=learned, x=vamp.extrinsic(mean, field, learned.message_variance), damping=0.0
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

        # Where the scale is a convention, its drift is no motion.
        growth = _growth(before, posterior) if beliefs.given.scale_free else 1.0
        step = posterior.mean - math.sqrt(growth) * before.mean
        variance, earlier = (per_entry(p.variance) + 1e-3 * beliefs.floor for p in (posterior, before))
        scale = (
            min(variance, mean_square(posterior.mean) + 1e-12 * variance) if beliefs.symmetric else variance
        )
        motion = (mean_square(step) / scale + np.log(variance / earlier / growth) ** 2) / (
            1 - old.damping
        ) ** 2
        motion = math.inf if old.field is None else motion
        misses = 0 if self.regression.accurate else state.misses + 1
        if motion < self.tolerance and not misses and self.regression.resolved:
            posterior = _with_joint_mean(posterior, beliefs, old.x, self.regression.last[0])
        new.carry, new.damping = (
            new.carry._replace(beliefs=beliefs, posterior=posterior),
            _next_damping(state, step),
        )
        return FitState(new, step, motion, state.age + 1, misses)


def _with_joint_mean(posterior: Posterior, beliefs: Beliefs, x: Message, field: Message) -> Posterior:
    """At rest the prior's and the regression's means agree to within the tolerance.

    Where the data fix only a combination of unknowns, as for equal columns, the regression's keeps it exact.
    """
    joint = x.mean + (field.mean - x.mean) * x.variance / (x.variance + field.variance)
    loose = field.variance > 0.1 * beliefs.signal.slab * beliefs.signal.widths**2
    return posterior._replace(mean=np.where(loose, joint, posterior.mean))


def _growth(old: Posterior, new: Posterior) -> float:
    before, after = (mean_square(p.mean) + p.variance.mean() for p in (old, new))
    return after / before


def _next_damping(state: FitState, step: Array) -> float:
    """Slow down where steps reverse, and little by little anyway, which calms modes that rotate."""
    cosine = step @ state.step / (np.linalg.norm(step) * np.linalg.norm(state.step) + 1e-300)
    share = (1 - state.messages.damping) * (0.7 if cosine < -0.2 else 1.15 if cosine > 0.3 else 1.0)
    ceiling = (0.7 if state.beliefs.symmetric else 1.0) / (1 + state.age / 100)
    return 1 - max(min(share, ceiling), _SLOWEST)
