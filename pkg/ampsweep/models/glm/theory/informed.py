"""The threshold of an informed start: the spinodal below which the good branch no longer exists."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from ampsweep.core.options import Criterion
from ampsweep.core.protocol import Status, Transition
from ampsweep.models.glm.theory.variation import jumps_at
from ampsweep.models.theory import Theory


@dataclass(frozen=True)
class Informed(Theory):
    # The state evolution from the informed start. Its `found` are the branches of its fixed points, if known.
    own: Any
    # The same runs from an uninformed start, whose boundaries are reported too.
    uninformed: Theory
    target_mse: float

    def predict(self, alpha: float) -> dict[str, Any]:
        return self.own.predict(alpha)

    def boundaries(self) -> dict[str, Any]:
        return self.uninformed.boundaries() | {"alpha_spinodal": _unlimited(self)[0]}

    def transition(self) -> Transition:
        """A budget stops runs that have yet to leave the good branch, and no threshold is predicted then."""
        transition = _unlimited(self)[1]
        return replace(transition, theory=math.nan) if self.own.stop.max_iterations else transition


@lru_cache(maxsize=1024)
def _unlimited(theory: Informed) -> tuple[float, Transition]:
    """The spinodal, and what a sweep should look for without a budget."""
    found, target = theory.own.found, theory.target_mse
    if not found:
        return math.nan, replace(theory.uninformed.transition(), kind="spinodal", theory=math.nan)
    spinodal = found.threshold_spinodal
    if not spinodal > 0:  # There is no jump, or the good branch exists at every α.
        return spinodal, Transition("none", status=None)
    before, after = (found.curve.error(found.informed(spinodal * (1 + side))) for side in (-1e-9, 1e-9))
    if before <= target < math.inf and before > 1e-7:  # A loose target is met on the bad branch already.
        return spinodal, found.transition(target)
    # Exact recovery loses its stability to a slow growth of the error. Any other branch ends in a fold.
    transition = Transition("spinodal" if after else "continuous", spinodal, Status.RECOVERED)
    if after > target / 10:
        # With several jumps the errors form more than two clusters, so the cut has to be given.
        cut = Criterion(observable="mse", below=math.sqrt(before * after)) if found.jumps[1:] else None
        transition = replace(transition, status=None, criterion=cut)
    if jumps_at(theory.own, spinodal, before, after):
        return spinodal, transition
    return math.nan, replace(transition, theory=math.nan)
