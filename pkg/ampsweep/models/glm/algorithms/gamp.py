"""GAMP with the student's prior and channel. The iteration is in `message_passing.gamp`."""

from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING, ClassVar

from ampsweep.core.protocol import Cost
from ampsweep.ensembles.base import Ensemble
from ampsweep.message_passing import gamp
from ampsweep.message_passing.damping import Damped
from ampsweep.message_passing.safeguards import GampSafeguards, sparse_norm_variance
from ampsweep.message_passing.scalar import ChannelOutput
from ampsweep.models.glm import costs
from ampsweep.models.glm.algorithms.base import GrowthProbe, Problem
from ampsweep.models.glm.algorithms.bayesian import Bayesian
from ampsweep.models.glm.theory import gamp_theory
from ampsweep.models.glm.theory.combined import iid_theory
from ampsweep.models.glm.theory.variants import varied
from ampsweep.models.glm.zero_overlap import gamp_growth
from ampsweep.models.theory import Theory

if TYPE_CHECKING:
    from ampsweep.models.glm.model import Glm


@dataclass(frozen=True)
class Gamp(Bayesian, name="gamp"):
    """Generalised approximate message passing."""

    version = 2
    module: ClassVar[ModuleType] = gamp
    output = ChannelOutput
    step = staticmethod(gamp.step)

    def setup(self, problem: Problem) -> gamp.Setup:
        safeguards = GampSafeguards(
            problem.matrix.shape[1],
            problem.prior.second_moment,
            problem.channel.even,
            problem.symmetric,
            problem.row_entries,
            sparse_norm_variance(problem.prior, problem.matrix.shape[1]),
            problem.denoiser.nudge,
        )
        return gamp.Setup(
            denoiser=self.denoiser(problem),
            linear=gamp.LinearStep(problem.matrix),
            output=ChannelOutput(problem.channel, problem.y),
            safeguards=Damped(safeguards, self.damping) if self.damping else safeguards,
        )

    def theory(self, model: "Glm") -> Theory:
        return iid_theory(model, varied(model, partial(gamp_theory, *model.truth)))

    def growth_probe(self, ensemble: Ensemble) -> GrowthProbe | None:
        return gamp_growth if ensemble.iid else None

    def cost(self, model: "Glm") -> Cost:
        return costs.amp_cost(model, costs.varied_iterations(model, costs.gamp_iterations))
