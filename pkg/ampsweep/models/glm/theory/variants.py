"""The theory of GAMP and VAMP under the keys `start`, `learn` and `damping`, from their plain theory."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ampsweep.message_passing.informed import InformedStart
from ampsweep.models.evolution import Stop
from ampsweep.models.glm.theory.damped import Damped
from ampsweep.models.glm.theory.informed import Informed
from ampsweep.models.glm.theory.learning import Learning, can_learn
from ampsweep.models.theory import NoTheory, Theory

if TYPE_CHECKING:
    from ampsweep.models.glm.model import Glm


def varied(model: "Glm", plain: Callable[..., Theory]) -> Theory:
    """The theory of `model`. `plain(student_prior, student_channel, stop=, start=)` is its algorithm's."""
    variant = model.algorithm.variant

    def build(stop: Stop, start: InformedStart | None) -> Theory:
        theory: Any = plain(*model.beliefs, stop=stop, start=start)
        if isinstance(theory, NoTheory):
            return theory
        # Learning and damping are described against the end of a plain run, which has no budget.
        endless = Stop(stop.target_mse)
        if variant.learn:
            reachable = can_learn(*model.beliefs, *model.truth)
            known = (
                plain(*model.truth, stop=endless, start=start) if reachable else replace(theory, traced=False)
            )
            theory = Learning(known, stop, replace(theory.recursion, learn=True))
        if variant.damping:
            theory = Damped(replace(theory, stop=endless), stop, variant.damping)
        return theory

    uninformed = build(model.stop, None)
    if not (start := model.informed_start) or isinstance(uninformed, NoTheory):
        return uninformed
    return Informed(build(replace(model.stop, target_mse=start.goal), start), uninformed, start.target)
