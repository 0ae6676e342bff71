"""VAMP with the student's prior and channel. The iteration is in `message_passing.vamp`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from ampsweep.core.protocol import Cost
from ampsweep.ensembles.base import Ensemble, MatrixSpec
from ampsweep.message_passing import vamp
from ampsweep.message_passing.ridge import SpectralStep
from ampsweep.message_passing.safeguards import SYMMETRIC_DAMPING, VampSafeguards
from ampsweep.message_passing.scalar import vamp_output
from ampsweep.models.glm import costs
from ampsweep.models.glm.algorithms.base import Algorithm, Problem
from ampsweep.models.glm.algorithms.gamp import Gamp
from ampsweep.models.glm.theory.combined import invariant_theory
from ampsweep.models.glm.theory.vamp import vamp_theory
from ampsweep.models.theory import Theory
from ampsweep.operators.factored import Factored

if TYPE_CHECKING:
    from ampsweep.models.glm.model import Glm


@dataclass(frozen=True)
class Vamp(Algorithm, name="vamp"):
    """Vector approximate message passing."""

    version = 2
    step = staticmethod(vamp.step)

    def draw(self, ensemble: Ensemble, rng: np.random.Generator, spec: MatrixSpec) -> Factored:
        return ensemble.factored(rng, spec)

    def setup(self, problem: Problem) -> vamp.Setup:
        return vamp.Setup(
            denoiser=problem.denoiser,
            linear=SpectralStep(cast(Factored, problem.matrix)),
            output=vamp_output(problem.channel, problem.y),
            safeguards=VampSafeguards(problem.prior.second_moment, problem.channel.even, problem.symmetric),
            damping=SYMMETRIC_DAMPING if problem.symmetric else 0.0,
        )

    def init(self, setup: Any, rng: np.random.Generator) -> vamp.VampState:
        return vamp.init(setup, setup.denoiser.start(rng))

    def theory(self, model: "Glm") -> Theory:
        if model.ensemble.spectrum(model.alpha) is None:
            return Gamp().theory(model)  # It predicts nothing on such a matrix, but says what success is.
        return invariant_theory(model, vamp_theory(*model.truth, *model.beliefs, model.ensemble, model.stop))

    def cost(self, model: "Glm") -> Cost:
        return costs.vamp_cost(model, costs.vamp_iterations(model))
