"""An algorithm's own theory, joined with the Bayes-optimal one and limited to the matrices that it covers."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ampsweep.core.protocol import Transition
from ampsweep.models.glm.theory.invariant import InvariantOptimum
from ampsweep.models.glm.theory.optimum import Optimum
from ampsweep.models.theory import NoTheory, Theory

if TYPE_CHECKING:
    from ampsweep.models.glm.model import Glm


def iid_theory(model: "Glm", own: Theory) -> Theory:
    """For a state evolution `own` that holds on i.i.d. matrices only."""
    return WithOptimum(own, Optimum(*model.truth), model) if model.ensemble.iid else Inapplicable(own)


def invariant_theory(model: "Glm", own: Theory) -> Theory:
    """For a state evolution `own` that follows from the spectrum of the matrix."""
    return WithOptimum(own, InvariantOptimum(*model.truth, model.ensemble), model)


@dataclass(frozen=True)
class WithOptimum(Theory):
    """`own` and the `optimum`, as far as they apply to the measurement matrix of `model`."""

    own: Theory
    optimum: Any
    model: "Glm"

    def predict(self, alpha: float) -> dict[str, Any]:
        model = self.model
        if alpha > model.ensemble.largest_alpha + 0.5 / model.N:
            return {}
        values = self.optimum.predict(alpha, model.landscape) | self.own.predict(alpha)
        # The formulas for the generalisation errors take a new row to have the covariance I/N.
        return {
            name: value
            for name, value in values.items()
            if model.ensemble.isotropic_rows or not name.startswith("gen_")
        }

    def boundaries(self) -> dict[str, Any]:
        return {
            name: self._reachable(alpha)
            for name, alpha in (self.optimum.boundaries() | self.own.boundaries()).items()
        }

    def transition(self) -> Transition:
        transition = self.own.transition()
        return replace(transition, theory=self._reachable(transition.theory))

    def _reachable(self, alpha: Any) -> Any:
        """A fixed matrix has only so many rows."""
        return np.where(alpha <= self.model.ensemble.largest_alpha, alpha, math.nan)[()]


@dataclass(frozen=True)
class Inapplicable(NoTheory):
    """Nothing is predicted. What counts as success still follows from the prior and the channel."""

    own: Theory

    def transition(self) -> Transition:
        return replace(self.own.transition(), theory=math.nan)
