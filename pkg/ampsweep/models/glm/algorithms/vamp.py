"""VAMP with the student's prior and channel. The iteration is in `message_passing.vamp`."""

from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING, ClassVar, cast

import numpy as np

from ampsweep.core.protocol import Cost
from ampsweep.ensembles.base import Ensemble, MatrixSpec
from ampsweep.message_passing import vamp
from ampsweep.message_passing.ridge import SpectralStep
from ampsweep.message_passing.safeguards import SYMMETRIC_DAMPING, VampSafeguards
from ampsweep.message_passing.scalar import vamp_output
from ampsweep.models.glm import costs
from ampsweep.models.glm.algorithms.base import GrowthProbe, Problem
from ampsweep.models.glm.algorithms.bayesian import Bayesian
from ampsweep.models.glm.algorithms.gamp import Gamp
from ampsweep.models.glm.theory.combined import invariant_theory
from ampsweep.models.glm.theory.vamp import vamp_theory
from ampsweep.models.glm.theory.variants import varied
from ampsweep.models.glm.zero_overlap import vamp_growth
from ampsweep.models.theory import Theory
from ampsweep.operators.factored import Factored

if TYPE_CHECKING:
    from ampsweep.models.glm.model import Glm


@dataclass(frozen=True)
class Vamp(Bayesian, name="vamp"):
    """Vector approximate message passing."""

    version = 2
    module: ClassVar[ModuleType] = vamp
    output = vamp_output
    step = staticmethod(vamp.step)

    def draw(self, ensemble: Ensemble, rng: np.random.Generator, spec: MatrixSpec) -> Factored:
        return ensemble.factored(rng, spec)

    def setup(self, problem: Problem) -> vamp.Setup:
        return vamp.Setup(
            denoiser=self.denoiser(problem),
            linear=SpectralStep(cast(Factored, problem.matrix)),
            output=vamp_output(problem.channel, problem.y),
            safeguards=VampSafeguards(problem.prior.second_moment, problem.channel.even, problem.symmetric),
            damping=max(self.damping, SYMMETRIC_DAMPING) if problem.symmetric else self.damping,
            predicts=self.learn,
        )

    def theory(self, model: "Glm") -> Theory:
        if model.ensemble.spectrum(model.alpha) is None:
            return Gamp().theory(model)  # It predicts nothing on such a matrix, but says what success is.
        return invariant_theory(
            model, varied(model, partial(vamp_theory, *model.truth, ensemble=model.ensemble))
        )

    def growth_probe(self, ensemble: Ensemble) -> GrowthProbe:
        return vamp_growth

    def cost(self, model: "Glm") -> Cost:
        return costs.vamp_cost(model, costs.varied_iterations(model, costs.vamp_iterations))
