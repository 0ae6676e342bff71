"""What is predicted for a student whose prior or channel is not the teacher's."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice, tee
from typing import Any

from ampsweep.channels.base import Channel
from ampsweep.core.protocol import Transition
from ampsweep.models.branches import Branches, branches
from ampsweep.models.evolution import Stop, budget_transition, trace
from ampsweep.models.glm.theory.base import Theory
from ampsweep.models.glm.theory.mismatched_curve import FAR, MismatchedCurve
from ampsweep.models.glm.theory.curve import BayesCurve
from ampsweep.models.glm.theory.matched import Matched
from ampsweep.models.glm.theory.recursion import EXACT, Estimate, Recursion
from ampsweep.priors.base import Prior


def gamp_theory(
    prior: Prior, channel: Channel, student_prior: Prior, student_channel: Channel, stop: Stop
) -> Theory:
    """Both channels are bound."""
    teacher, student = BayesCurve(prior, channel), BayesCurve(student_prior, student_channel)
    return Matched(teacher, stop) if student == teacher else Mismatched(Recursion(teacher, student), stop)


@dataclass(frozen=True)
class Mismatched(Theory):
    recursion: Recursion
    stop: Stop

    def predict(self, alpha: float) -> dict[str, Any]:
        try:
            return self._predict(alpha)
        except FloatingPointError:
            return {}

    def _predict(self, alpha: float) -> dict[str, Any]:
        recursion, stop = self.recursion, self.stop
        values: dict[str, Any] = {}
        if recursion.symmetric and stop.max_iterations:
            return {}
        if not recursion.symmetric and (stop.traces or stop.max_iterations):
            steps, again = tee(recursion.steps(alpha))
            path = trace((step.error for step in steps), stop)
            values = {"mse_trace": path} if stop.traces else {}
        at = end = _settled(recursion, alpha)
        if stop.max_iterations:
            *_, at = islice(again, len(path))
        if at.error == math.inf:
            return values | {"mse": math.inf, "stable": 0.0}
        exact = at.error <= EXACT * recursion.teacher.prior.second_moment
        if exact:
            at = at._replace(error=0.0, claimed=0.0, slope=1.0, unexplained=0.0)
        channel = recursion.teacher.channel
        new_row = (at.power, at.unexplained, at.slope, recursion.student.channel, at.claimed)
        return values | {
            "mse": at.error,
            "variance": at.claimed,
            "gen_error": float(channel.gen_error(*new_row)),
            "gen_mse": float(channel.gen_mse(*new_row)),
            "stable": float(end.replicon < 1),
        }

    def boundaries(self) -> dict[str, float]:
        found = _branches(self.recursion)
        if found is None:
            return {}
        budgeted = self.stop.max_iterations and not self.recursion.symmetric
        return {"alpha_amp": self.transition().theory if budgeted else found.alpha_amp}

    def transition(self) -> Transition:
        return _transition(self)


@lru_cache(maxsize=4096)
def _settled(recursion: Recursion, alpha: float) -> Estimate:
    """Shared by the points of a study that differ only in size, sampler or budget."""
    return recursion.settle(alpha)


@lru_cache(maxsize=256)
def _transition(theory: Mismatched) -> Transition:
    recursion = theory.recursion
    found = None if recursion.symmetric and theory.stop.max_iterations else _branches(recursion)
    matched = branches(recursion.teacher).transition(theory.stop.target_mse)
    if found is None:
        # Look for the kind of transition that a matched student has, with nothing to compare it to.
        return replace(matched, theory=math.nan, status=None)
    own = budget_transition(found, recursion.errors, theory.stop)
    # Leaving zero overlap slows the finite-size law for any student.
    slowed = own.kind == "spinodal" and matched.kind in ("escape", "instability")
    return replace(own, kind=matched.kind) if slowed else own


@lru_cache(maxsize=256)
def _branches(recursion: Recursion) -> Branches | None:
    """None unless the recursion itself jumps at the curve's spinodal: in two dimensions it need not."""
    try:
        found = Branches(MismatchedCurve(recursion))
        if not found.spinodals:
            return found if found.stable[-1].alpha[-1] >= FAR else None
        before, after = found.jump()
        cut = math.sqrt(before * max(after, 1e-4 * before)) or 1e-7 * recursion.teacher.prior.second_moment
        # Around a continuous transition the recursion is slower.
        gap = 0.005 if before else 0.02
        below, above = (recursion.settle(found.alpha_amp * (1 + side), cut).error for side in (-gap, gap))
    except FloatingPointError:
        return None
    return found if above <= cut < below else None
