"""What is predicted for a student whose prior or channel is not the teacher's."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from ampsweep.channels.base import Channel
from ampsweep.core.protocol import Transition
from ampsweep.message_passing.informed import InformedStart
from ampsweep.models.branches import Branches, branches
from ampsweep.models.evolution import Stop
from ampsweep.models.glm.theory.curve import BayesCurve
from ampsweep.models.glm.theory.matched import Matched
from ampsweep.models.glm.theory.mismatched_curve import FAR, MismatchedCurve
from ampsweep.models.glm.theory.recursion import Overlaps, Recursion
from ampsweep.models.theory import StateEvolution, Theory
from ampsweep.priors.base import Prior


def gamp_theory(
    prior: Prior,
    channel: Channel,
    student_prior: Prior,
    student_channel: Channel,
    stop: Stop,
    start: InformedStart | None = None,
) -> Theory:
    """The state evolution of GAMP. Both channels must already be bound to the signal's scale."""
    teacher, student = BayesCurve(prior, channel), BayesCurve(student_prior, student_channel)
    return (
        Matched(teacher, stop, start)
        if student == teacher
        else Mismatched(Recursion(teacher, student, start), stop)
    )


@dataclass(frozen=True)
class Mismatched(StateEvolution[Overlaps]):
    """The errors come from iterating the recursion, and the thresholds from tracing its fixed points."""

    recursion: Recursion
    stop: Stop
    # False if the fixed points are not those of GAMP. Then only the errors are predicted, and no threshold.
    traced: bool = True

    @property
    def has_finite_time_theory(self) -> bool:
        return bool(self.recursion.informed) or not self.recursion.symmetric

    @property
    def found(self) -> Branches | None:
        """The branches of fixed points, if they can be traced."""
        return _branches(replace(self.recursion, informed=None)) if self.traced else None

    def steps(self, alpha: float) -> Iterator[Overlaps]:
        return self.recursion.steps(alpha)

    def error(self, step: Overlaps) -> float:
        return step.error

    def predict(self, alpha: float) -> dict[str, Any]:
        try:
            return super().predict(alpha)
        except FloatingPointError:
            return {}

    def outcome(self, alpha: float, last: Overlaps | None) -> dict[str, Any]:
        end = _settled(self.recursion, alpha)
        return self.recursion.describe(last or end) | {"stable": float(end.replicon < 1)}

    def boundaries(self) -> dict[str, Any]:
        return self.amp_thresholds(self.found) if self.found else {}

    def locate(self) -> Transition:
        """Where no threshold can be predicted, the transition is of the same kind as a matched student's."""
        matched = branches(self.recursion.teacher).transition(self.stop.target_mse)
        predictable = self.has_finite_time_theory or not self.stop.max_iterations
        with suppress(FloatingPointError):
            if predictable and (found := self.found):
                own = self.within_budget(found)
                # If a matched student is slow to leave zero overlap, so is this one.
                slowed = own.kind == "spinodal" and matched.kind == "slow"
                return replace(own, kind=matched.kind) if slowed else own
        return replace(matched, theory=math.nan, status=None, criterion=None)


@lru_cache(maxsize=4096)
def _settled(recursion: Recursion, alpha: float) -> Overlaps:
    """The fixed point, cached for the points of a study that differ only in size, sampler or budget."""
    return recursion.settle(alpha)


@lru_cache(maxsize=256)
def _branches(recursion: Recursion) -> Branches | None:
    """The branches, or None if iteration does not confirm their jump.

    A recursion in several variables need not follow its curve of fixed points.
    """
    try:
        found = Branches(MismatchedCurve(recursion))
        if not found.jumps:
            return found if found.stable[-1].strength[-1] >= FAR else None
        before, after = found.errors_across(found.main)
        cut = math.sqrt(before * max(after, 1e-4 * before)) or 1e-7 * recursion.teacher.prior.second_moment
        # Around a continuous transition the recursion is slower.
        gap = 0.005 if before else 0.02
        below, above = (recursion.settle(found.threshold_amp * (1 + side), cut).error for side in (-gap, gap))
    except FloatingPointError:
        return None
    return found if above <= cut < below else None
