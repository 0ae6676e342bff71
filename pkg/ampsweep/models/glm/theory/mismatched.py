"""What is predicted for a student whose prior or channel is not the teacher's."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from ampsweep.channels.averages import FieldLaw
from ampsweep.channels.base import Channel
from ampsweep.channels.generalisation import gen_error, gen_mse
from ampsweep.core.protocol import Transition
from ampsweep.models.branches import Branches, branches
from ampsweep.models.evolution import Stop
from ampsweep.models.glm.theory.curve import BayesCurve
from ampsweep.models.glm.theory.matched import Matched
from ampsweep.models.glm.theory.mismatched_curve import FAR, MismatchedCurve
from ampsweep.models.glm.theory.recursion import NEGLIGIBLE, Overlaps, Recursion
from ampsweep.models.theory import StateEvolution, Theory
from ampsweep.priors.base import Prior


def gamp_theory(
    prior: Prior, channel: Channel, student_prior: Prior, student_channel: Channel, stop: Stop
) -> Theory:
    """The state evolution of GAMP. Both channels must already be bound to the signal's scale."""
    teacher, student = BayesCurve(prior, channel), BayesCurve(student_prior, student_channel)
    return Matched(teacher, stop) if student == teacher else Mismatched(Recursion(teacher, student), stop)


@dataclass(frozen=True)
class Mismatched(StateEvolution[Overlaps]):
    """The errors come from iterating the recursion, and the thresholds from tracing its fixed points."""

    recursion: Recursion
    stop: Stop
    # False if the fixed points are not those of GAMP. Then only the errors are predicted, and no threshold.
    traced: bool = True

    @property
    def has_finite_time_theory(self) -> bool:
        return not self.recursion.symmetric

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
        recursion, end = self.recursion, _settled(self.recursion, alpha)
        at = last or end
        if at.error == math.inf:
            return {"mse": math.inf, "stable": 0.0}
        exact = at.error <= NEGLIGIBLE * recursion.teacher.prior.second_moment
        if exact:
            at = at._replace(error=0.0, claimed=0.0, slope=1.0, unexplained=0.0)
        channel = recursion.teacher.channel
        new_row = (at.power, at.unexplained, at.slope, recursion.student.channel, at.claimed)
        return {
            "mse": at.error,
            "variance": at.claimed,
            "gen_error": float(gen_error(channel, FieldLaw(*new_row))),
            "gen_mse": float(gen_mse(channel, FieldLaw(*new_row))),
            "stable": float(end.replicon < 1),
        }

    def boundaries(self) -> dict[str, Any]:
        found = self.traced and _branches(self.recursion)
        return self.amp_thresholds(found) if found else {}

    def locate(self) -> Transition:
        """Where no threshold can be predicted, the transition is of the same kind as a matched student's."""
        matched = branches(self.recursion.teacher).transition(self.stop.target_mse)
        predictable = self.traced and (self.has_finite_time_theory or not self.stop.max_iterations)
        with suppress(FloatingPointError):
            if predictable and (found := _branches(self.recursion)):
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
