"""GAMP with the student's prior and channel. The iteration is in `message_passing.gamp`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ampsweep.core.protocol import Cost
from ampsweep.message_passing import gamp
from ampsweep.message_passing.safeguards import GampSafeguards
from ampsweep.message_passing.scalar import ChannelOutput
from ampsweep.models.glm import costs
from ampsweep.models.glm.algorithms.base import Algorithm, Problem
from ampsweep.models.glm.theory import gamp_theory
from ampsweep.models.glm.theory.combined import iid_theory
from ampsweep.models.theory import Theory

if TYPE_CHECKING:
    from ampsweep.models.glm.model import Glm


@dataclass(frozen=True)
class Gamp(Algorithm, name="gamp"):
    """Generalised approximate message passing."""

    version = 2
    step = staticmethod(gamp.step)

    def setup(self, problem: Problem) -> gamp.Setup:
        return gamp.Setup(
            denoiser=problem.denoiser,
            linear=gamp.LinearStep(problem.matrix),
            output=ChannelOutput(problem.channel, problem.y),
            safeguards=GampSafeguards(
                problem.matrix.shape[1],
                problem.prior.second_moment,
                problem.channel.even,
                problem.symmetric,
                problem.row_entries,
            ),
        )

    def init(self, setup: Any, rng: np.random.Generator) -> gamp.GampState:
        return gamp.init(setup, setup.denoiser.start(rng))

    def theory(self, model: "Glm") -> Theory:
        return iid_theory(model, gamp_theory(*model.truth, *model.beliefs, model.stop))

    def cost(self, model: "Glm") -> Cost:
        return costs.amp_cost(model, costs.gamp_iterations(model))
