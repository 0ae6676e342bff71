"""The usual stop test: whether a run has converged, stalled or diverged, by its own steps and claims."""

import math
from dataclasses import dataclass

from ampsweep.core.protocol import Status

# Mean squared steps, as multiples of the error that the algorithm claims. Below the first a run has
# converged. Below the second it is calm: too slow to stumble out of a trap.
_CONVERGED = 1e-7
_CALM = 1e-3
# A run has diverged once its step or its claim is this many times its first claim.
BLOWN_UP = 1e8
# The claimed error makes progress if it leaves its earlier range by this share, or less at very large N.
_PROGRESS = 0.01
# Steps that shrink by this factor an iteration, or faster, are worth following to the fixed point.
_BRISK = 0.85
_SHORTEST_WINDOW = 15


@dataclass(frozen=True)
class StopRule:
    # The number of unknowns.
    size: int
    max_iterations: int | None = None
    # Whether a run may be given up as stalled.
    early: bool = True
    # A mean squared step that counts as none, however small the claimed error has become.
    floor: float = 0.0

    @property
    def budget(self) -> int:
        """By default it grows faster than the time to pass a spinodal's bottleneck, which is N^(1/3)."""
        return self.max_iterations or 1000 + 30 * math.isqrt(self.size)

    @property
    def patience(self) -> float:
        """The least number of iterations for a run that keeps moving, since it may yet leave its trap."""
        return min(20 * self.size ** (1 / 3), 300)


class StopTest:
    """Applies a `StopRule` to one run, whose first claimed error is `variance`."""

    def __init__(self, rule: StopRule, variance: float) -> None:
        self.rule, self.ceiling = rule, BLOWN_UP * variance
        # For each iteration: the mean squared step, and the number by which progress is judged.
        self.changes: list[float] = []
        self.levels: list[float] = []

    def status(self, change: float, variance: float, departure: float = math.inf) -> Status | None:
        """The status after an iteration, or None to go on.

        `change` is the mean squared step, `variance` the claimed error, and `departure` the mean squared
        distance from a symmetric fixed point. Close to one, steps are small even while the run moves away.
        """
        if not (change < self.ceiling and variance < self.ceiling):
            return Status.DIVERGED
        scale = min(variance, departure)
        if change <= _CONVERGED * scale or (change <= self.rule.floor and scale == variance):
            return Status.CONVERGED
        self.changes.append(change)
        # Near a symmetric point the claimed error hardly moves, and it is the departure that shows progress.
        self.levels.append(variance / departure if 0 < departure < math.inf else variance)
        now = len(self.levels)
        due = self.rule.early and now >= 2 * _SHORTEST_WINDOW and now % 4 == 0
        calm = change < _CALM * scale
        return Status.STALLED if due and (calm or now > self.rule.patience) and self._stuck(calm) else None

    def _stuck(self, calm: bool) -> bool:
        """Whether the last third of the run stayed within the range of the third before it."""
        window = max(len(self.levels) // 3, _SHORTEST_WINDOW)
        earlier, recent = self.levels[-2 * window : -window], self.levels[-window:]
        low, high = min(earlier), max(earlier)
        # A run with large steps leaves its earlier range a little by chance.
        chance = 1 if calm or low <= 0 else (high / low) ** 0.25
        slack = chance * (1 + min(_PROGRESS, 0.5 * self.rule.size ** (-1 / 3)))
        brisk = self.changes[-1] < _BRISK**_SHORTEST_WINDOW * self.changes[-1 - _SHORTEST_WINDOW]
        return low / slack <= min(recent) and max(recent) <= high * slack and not brisk
