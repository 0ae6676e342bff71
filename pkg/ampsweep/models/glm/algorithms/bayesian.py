"""What GAMP and VAMP share: they use the student's prior and channel, and take the same three keys."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from ampsweep.core.errors import StudyError
from ampsweep.core.key import key
from ampsweep.message_passing import learning
from ampsweep.message_passing.learning import LearningDenoiser, has_rho
from ampsweep.message_passing.protocols import State
from ampsweep.message_passing.scalar import PriorDenoiser
from ampsweep.models.glm.algorithms.base import Algorithm, Problem, Variant

if TYPE_CHECKING:
    from ampsweep.models.glm.model import Glm


@dataclass(frozen=True)
class Bayesian(Algorithm):
    start: Literal["uninformed", "informed"] = key(
        "`informed` starts at the teacher, to follow the good branch", "uninformed", role="solver"
    )
    damping: float = key("the share of the last iterate that is kept", 0.0, role="solver", ge=0, le=0.99)
    learn: bool = key(
        "learn `rho` and `noise` by expectation-maximisation, from the student's", False, role="solver"
    )

    # The module `gamp` or `vamp`, and what makes its output from a channel and y.
    module: ClassVar[ModuleType]
    output: ClassVar[Callable[..., Any]]

    @property
    def variant(self) -> Variant:
        return Variant(self.start, self.damping, self.learn)

    def denoiser(self, problem: Problem) -> PriorDenoiser | LearningDenoiser:
        return LearningDenoiser(problem.denoiser, problem.channel) if self.learn else problem.denoiser

    def init(self, setup: Any, rng: np.random.Generator) -> State:
        return self.module.init(setup, setup.denoiser.start(rng))

    def stepper(self, problem: Problem, setup: Any) -> Callable[[Any], State]:
        if self.learn:
            return partial(learning.step, self.module, type(self).output, problem.y, setup)
        return partial(self.step, setup)

    def check(self, model: "Glm") -> None:
        if not self.learn:
            return
        (prior, channel), (true_prior, true_channel) = model.beliefs, model.truth
        if model.open_sign:
            raise StudyError(
                f"`learn` does not work with the `{channel.name if channel.even else true_channel.name}` "
                "channel and a symmetric prior: there is nothing to learn from at zero overlap"
            )
        if true_channel.noise and not channel.noise:
            raise StudyError("`learn` cannot leave a noise of 0: give `student_noise` a positive value")
        if has_rho(prior) and prior.sparsity == 1 > true_prior.sparsity:
            raise StudyError("`learn` cannot leave a `rho` of 1: give `student_rho` a value below 1")
