"""An algorithm for the generalised linear model. It needs `init` and `step`, and the rest is optional."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ampsweep.channels.base import Channel
from ampsweep.core.component import Component
from ampsweep.core.protocol import Cost
from ampsweep.ensembles.base import Ensemble, MatrixSpec
from ampsweep.message_passing.protocols import State
from ampsweep.message_passing.scalar import PriorDenoiser, nudge_size
from ampsweep.models.glm.costs import TYPICAL_ITERATIONS, amp_cost
from ampsweep.models.glm.theory.combined import iid_theory
from ampsweep.models.theory import NoTheory, Theory
from ampsweep.numerics.jit import Array
from ampsweep.operators.base import Operator
from ampsweep.priors.base import Prior

if TYPE_CHECKING:
    from ampsweep.models.glm.model import Glm

# From new rows to their likeliest labels and their mean outputs.
Predictor = Callable[[Array], tuple[Array, Array]]


@dataclass(frozen=True)
class Problem:
    """All that an algorithm sees: the data, and the student's beliefs about them, which may be wrong."""

    matrix: Operator
    y: Array
    prior: Prior
    channel: Channel
    # The mean number of non-zeros in a row, if the entries are independent and of mean zero; else None.
    row_entries: float | None = None

    @cached_property
    def symmetric(self) -> bool:
        """Whether the student cannot tell x from −x, so that zero is a fixed point."""
        return self.prior.symmetric and self.channel.even

    @cached_property
    def denoiser(self) -> PriorDenoiser:
        """The student's posterior mean. It starts at the prior's mean, or at random if x is symmetric."""
        size = self.matrix.shape[1]
        return PriorDenoiser(
            self.prior, (size,), nudge_size(self.prior.variance, size) if self.symmetric else 0.0
        )


@dataclass(frozen=True)
class Algorithm(Component, ABC, package="ampsweep.models.glm.algorithms"):
    @abstractmethod
    def init(self, setup: Any, rng: np.random.Generator) -> State:
        """The state before the first iteration. By default `setup` is the `Problem`."""

    @abstractmethod
    def step(self, setup: Any, state: Any) -> State:
        """One iteration. It returns a new state, and leaves the `mean` of the old one as it is."""

    def setup(self, problem: Problem) -> Any:
        """What `init` and `step` are given. It is made once for a run."""
        return problem

    def draw(self, ensemble: Ensemble, rng: np.random.Generator, spec: MatrixSpec) -> Operator:
        """The matrix, in the form that this algorithm needs."""
        return ensemble.draw(rng, spec)

    def predictor(self, problem: Problem, state: Any) -> Predictor | None:
        """None if a new row is predicted through the student's channel, from z ~ N(row·mean, variance)."""
        return None

    def theory(self, model: "Glm") -> Theory:
        """By default only the Bayes-optimal values are predicted."""
        return iid_theory(model, NoTheory())

    def cost(self, model: "Glm") -> Cost:
        """By default that of a typical run of AMP."""
        return amp_cost(model, TYPICAL_ITERATIONS)

    def check(self, model: "Glm") -> None:
        """Raise `StudyError` if this algorithm cannot run on the model."""
