"""One run of a TAP iteration: its stop test, and the rate of convergence that it shows."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from ampsweep.core.protocol import Status
from ampsweep.message_passing.loop import iterate
from ampsweep.message_passing.stopping import BLOWN_UP, StopRule
from ampsweep.models.ising.iteration import Iteration, Step
from ampsweep.numerics.jit import Array
from ampsweep.numerics.norms import mean_square_distance

# Mean squared steps below which only rounding error is left, and below which a run has settled. Both are
# shares of the mean square of γ, or of 1 if that is more.
_ROUNDING, _SETTLED = 1e-26, 1e-5
# A run makes progress when its step falls by this factor. Even on the de Almeida-Thouless line the steps fall
# as 1/t, so a converging run does that before t doubles. It gets `_PATIENCE` iterations more than that.
_PROGRESS, _PATIENCE = 0.7, 100
# A run that has settled and is still falling at this age is finished by extrapolation, unless it has been
# given a budget: theory counts plain steps.
_SLOW = 150


@dataclass(frozen=True)
class Trajectory:
    """How a run ended, and the steps that led there."""

    status: Status
    # For a run that diverged, the last iterate before it did.
    gamma: Array
    # ‖γ(t) − γ(t − 1)‖²/N for t = 1, 2, ...
    steps: Array
    # The first few steps in full.
    opening: list[Step]
    # How many steps came before any extrapolation.
    plain: int

    @property
    def rate(self) -> float:
        """The factor by which the steps shrink, from the slope of their logarithm.

        Equation 24 takes N → ∞ before t → ∞. So the window opens when the decay has become linear, and
        closes before a single stray eigenvalue of the finite matrix can take over.
        """
        steps = self.steps[: self.plain][self.steps[: self.plain] > _ROUNDING]
        if steps.size < 2 or self.status is Status.DIVERGED:
            return math.nan
        fallen = np.minimum.accumulate(steps) / steps[0]
        start, stop = int(np.sum(fallen > 1e-2)), int(np.sum(fallen > 1e-8))
        if stop == steps.size and self.status is not Status.CONVERGED:
            start = steps.size // 2
        stop = min(max(stop, start + 4), steps.size)
        logs = np.log(steps[min(start, stop - 2) : stop])
        times = np.arange(logs.size) - (logs.size - 1) / 2
        return math.exp(times @ logs / (times @ times))


def follow(iteration: Iteration, gamma: Array, rule: StopRule, keep: int = 0) -> Trajectory:
    """Iterate from `gamma` until the step falls to `rule.floor`. The first `keep` steps are kept in full."""
    course = _Course(iteration, rule, keep)
    run = iterate(course.step, gamma, course.stop, rule.budget)
    return Trajectory(run.status, run.state, np.array(course.steps), course.opening, course.plain)


class _Course:
    """The step and the stop test of one run, which both go by the sizes of its steps so far."""

    def __init__(self, iteration: Iteration, rule: StopRule, keep: int) -> None:
        self.iteration, self.rule, self.keep, self.scale = iteration, rule, keep, max(1.0, iteration.variance)
        self.steps: list[float] = []
        self.opening: list[Step] = []
        self.anderson: _Anderson | None = None
        self.plain, self.best, self.best_at = 0, math.inf, 0
        # Slower runs lie within N^(−1/2) of the line. They are few, and would cost the most.
        self.longest = math.inf if rule.max_iterations else 300 + 2 * math.sqrt(rule.size)

    def step(self, gamma: Array) -> Array:
        if self.anderson:
            gamma = self.anderson.extrapolate(gamma, gamma - self.source)
        elif len(self.steps) >= _SLOW and not self.rule.max_iterations and self._settled():
            self.anderson = _Anderson(gamma, gamma - self.source)
        step = self.iteration.step(gamma)
        self.source: Array = gamma
        self.steps.append(mean_square_distance(step.gamma, gamma))
        self.plain += not self.anderson
        if len(self.steps) <= self.keep:
            self.opening.append(step)
        return step.gamma

    def stop(self, gamma: Array) -> Status | None:
        steps, scale = self.steps, self.scale
        t, size = len(steps), steps[-1]
        if not size < BLOWN_UP * scale:
            return Status.DIVERGED
        if size <= self.rule.floor * scale or (t > 3 and steps[-4] <= size <= _ROUNDING * scale):
            return Status.CONVERGED
        if size < _PROGRESS * self.best:
            self.best, self.best_at = size, t
        stuck = t > 2 * self.best_at + _PATIENCE or self.plain > self.longest
        return Status.STALLED if self.rule.early and stuck else None

    def _settled(self) -> bool:
        """Steps that are small but no longer fall mark an unstable fixed point, which must not be found."""
        return max(self.steps[-20:]) < min(_SETTLED * self.scale, _PROGRESS * max(self.steps[-60:-40]))


class _Anderson:
    """Anderson's extrapolation (J. ACM 12, 547). It removes the few eigenvalues that make a run slow."""

    def __init__(self, image: Array, change: Array) -> None:
        self.last = image, change
        self.images: deque[Array] = deque(maxlen=8)
        self.changes: deque[Array] = deque(maxlen=8)

    def extrapolate(self, image: Array, change: Array) -> Array:
        difference = change - self.last[1]
        if norm := math.sqrt(difference @ difference):
            self.images.append((image - self.last[0]) / norm)
            self.changes.append(difference / norm)
        self.last = image, change
        changes = np.reshape(self.changes, (-1, image.size))
        weights = np.linalg.solve(changes @ changes.T + 1e-10 * np.eye(len(changes)), changes @ change)
        return image - weights @ np.reshape(self.images, changes.shape)
