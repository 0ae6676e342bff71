"""Algorithms whose theory holds for i.i.d. matrices only."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from ampsweep.core.protocol import Cost, Transition
from ampsweep.models.glm.algorithms.base import Algorithm, S
from ampsweep.models.glm.theory import Optimum, Theory
from ampsweep.models.theory import NoTheory
from ampsweep.numerics.jit import Array

if TYPE_CHECKING:
    from ampsweep.models.glm.model import Glm

Iterate = tuple[Array, float, Array]


@dataclass(frozen=True)
class IidAlgorithm(Algorithm[S]):
    """It runs on any ensemble, but on the others nothing is predicted."""

    def theory(self, model: "Glm") -> Theory:
        """The state evolution that would hold if the matrix were i.i.d."""
        return NoTheory()

    def predict(self, model: "Glm") -> Mapping[str, Any]:
        if not model.ensemble.iid:
            return {}
        optimum = Optimum(*model.truth).predict(model.alpha, model.landscape)
        return {**optimum, **self.theory(model).predict(model.alpha)}

    def boundaries(self, model: "Glm") -> Mapping[str, float]:
        if not model.ensemble.iid:
            return {}
        return {**Optimum(*model.truth).boundaries(), **self.theory(model).boundaries()}

    def transition(self, model: "Glm") -> Transition:
        # What counts as success follows from the prior and the channel, whatever the matrix.
        transition = self.theory(model).transition()
        return transition if model.ensemble.iid else replace(transition, theory=math.nan)


def halfway(new: Iterate, old: Iterate) -> Iterate:
    """The average of two iterates, which removes a mode that alternates.

    Each is a mean, an Onsager weight and the vector that it weighs. It is their product that is averaged.
    """
    (mean, onsager, memory), (old_mean, old_onsager, old_memory) = new, old
    return (mean + old_mean) / 2, 1.0, (onsager * memory + old_onsager * old_memory) / 2


def curve_of(model: "Glm") -> "Glm":
    """One model for all α, N and budgets, under which the cost estimates cache what theory tells them."""
    return replace(model, alpha=1.0, N=1, max_iterations=None, traces=False)


def distance(model: "Glm") -> float:
    """ln(α / threshold), or infinity if there is no threshold. It serves the cost estimates only."""
    threshold = _threshold(model.algorithm, curve_of(model))
    return math.log(model.alpha / threshold) if threshold > 0 else math.inf


@lru_cache(maxsize=1024)
def _threshold(algorithm: IidAlgorithm, model: "Glm") -> float:
    return algorithm.theory(model).transition().theory


def amp_cost(model: "Glm", iterations: float) -> Cost:
    """Of a run with two products an iteration, and elementwise work between them."""
    iterations, length = min(iterations, model.rule.budget), model.N + model.M
    channel = model.beliefs[1]
    rows = 0 if model.matrix_spec.isotropic else channel.row_seconds * model.M
    # Scoring averages over each label.
    once = 2e-4 + 2e-4 * len(channel.labels)
    own = Cost(once + iterations * (1.5e-5 + 4e-9 * length + rows), 64 * length)
    return own + model.ensemble.cost(model.matrix_spec, 2 * iterations)
