"""What the models share whose runs are iterations."""

from dataclasses import dataclass, replace
from typing import Self

from ampsweep.core.errors import StudyError
from ampsweep.core.key import key
from ampsweep.core.protocol import Model


@dataclass(frozen=True)
class Iterative(Model):
    early_stop: bool = key("give up runs that are stuck", True, role="solver")
    probe: bool = key(
        "make only the few steps that measure `growth`, as an `auto` search by `growth` always does",
        False,
        role="solver",
    )

    @property
    def has_growth(self) -> bool:
        """Whether runs measure `growth`. They do where it passes 1 at a loss of stability."""
        return False

    @property
    def growth_steps(self) -> int:
        """A whole run can spare one step. A second shows that growth compounds, and more would add bias."""
        return 2 if self.probe else 1

    def as_probe(self) -> Self:
        return replace(self, probe=self.has_growth)

    def check(self) -> None:
        if self.probe and not self.has_growth:
            raise StudyError(
                "`probe`: these runs have no `growth` to measure. It exists for Ising's `adaptive`, for a "
                "committee on an i.i.d. matrix, and for a `glm` whose matched student starts at zero overlap"
            )
