"""What the theories share that change how a run moves, and leave its fixed points where they are."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from ampsweep.core.protocol import Transition
from ampsweep.models.branches import Branches
from ampsweep.models.evolution import Stop
from ampsweep.models.theory import StateEvolution


def jumps_at(theory: StateEvolution[Any], alpha: float, before: float, after: float) -> bool:
    """Whether the end of the runs of `theory` drops from about the error `before` to `after` at `alpha`."""
    # Beside exact recovery a recursion is slower, so it is tried further away.
    gap, cut = 0.005 if after else 0.02, math.sqrt(before * max(after, 1e-4 * before)) or 1e-7
    with suppress(FloatingPointError):
        below, above = (theory.outcome(alpha * (1 + side), None).get("mse", math.nan) for side in (-gap, gap))
        return above <= cut < below
    return False


@dataclass(frozen=True)
class Variation(StateEvolution[Any]):
    """A variant, such as damping. It has the thresholds of `base`, as far as its `outcome` confirms them."""

    # The theory that has the same fixed points, without a budget of iterations.
    base: Any
    stop: Stop

    @property
    def found(self) -> Branches | None:
        return self.base.found

    @property
    def confirmed(self) -> bool:
        found = self.found
        if not (found and found.jumps):
            return bool(found)
        return jumps_at(self, found.threshold_amp, *found.errors_across(found.main))

    def predict(self, alpha: float) -> dict[str, Any]:
        try:
            return super().predict(alpha)
        except FloatingPointError:
            return {}

    def boundaries(self) -> dict[str, Any]:
        found = self.found
        return self.base.boundaries() | self.amp_thresholds(found) if found and self.confirmed else {}

    def locate(self) -> Transition:
        transition, found = self.base.transition(), self.found
        with suppress(FloatingPointError):
            if found and self.confirmed:
                return self.within_budget(found) if self.stop.max_iterations else transition
        return replace(transition, theory=math.nan)
