"""An algorithm for the generalised linear model, with its own theory."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from ampsweep.channels.base import Channel
from ampsweep.core.component import Component
from ampsweep.core.protocol import Cost, Transition
from ampsweep.ensembles.base import Ensemble, MatrixSpec
from ampsweep.models.loop import State
from ampsweep.numerics.jit import Array
from ampsweep.numerics.norms import mean_square
from ampsweep.operators.base import Operator
from ampsweep.priors.base import Prior

if TYPE_CHECKING:
    from ampsweep.models.glm.model import Glm

S = TypeVar("S", bound=State)

# From new rows to their likeliest labels and their mean outputs.
Predictor = Callable[[Array], tuple[Array, Array]]


@dataclass(frozen=True)
class Problem:
    """All that an algorithm sees: the data, and the student's beliefs about them."""

    matrix: Operator
    y: Array
    prior: Prior
    channel: Channel
    # Whether the beliefs are those that made the data.
    matched: bool
    # Whether the matrix has independent entries of mean zero.
    iid: bool = False

    @cached_property
    def symmetric(self) -> bool:
        """Whether the student cannot tell x from −x, so that zero is a fixed point."""
        return self.prior.symmetric and self.channel.even

    def first_guess(self, rng: np.random.Generator) -> Array:
        """The prior's mean, nudged at random if that is a fixed point.

        The nudge is so small that the first iterations are linear: a power method, which finds the spectral
        estimate before the guess has grown.
        """
        size = self.matrix.shape[1]
        return (
            self._nudge * rng.standard_normal(size)
            if self.symmetric
            else np.full(size, float(self.prior.mean))
        )

    def departure(self, mean: Array) -> float:
        """For `State.departure`. Once the nudge has died out, zero is where the run rests."""
        if self.symmetric and (distance := mean_square(mean)) > 1e-4 * self._nudge**2:
            return distance
        return math.inf

    @cached_property
    def _nudge(self) -> float:
        return math.sqrt(self.prior.variance) / max(self.matrix.shape[1], 1000)


@dataclass(frozen=True)
class Algorithm(Component, ABC, Generic[S], package="ampsweep.models.glm.algorithms"):
    def draw(self, ensemble: Ensemble, rng: np.random.Generator, spec: MatrixSpec) -> Operator:
        """The matrix, in the form that this algorithm needs."""
        return ensemble.draw(rng, spec)

    @abstractmethod
    def init(self, problem: Problem, rng: np.random.Generator) -> S: ...

    @abstractmethod
    def step(self, problem: Problem, state: S) -> S: ...

    @abstractmethod
    def cost(self, model: "Glm") -> Cost: ...

    def predictor(self, problem: Problem, state: S) -> Predictor | None:
        """None if a new row is predicted through the student's channel, from z ~ N(row·mean, variance)."""
        return None

    def check(self, model: "Glm") -> None:
        """Raise `StudyError` if this algorithm cannot run on the model."""

    @abstractmethod
    def predict(self, model: "Glm") -> Mapping[str, Any]:
        """As the model's method of this name, the optimum included. So are the next two."""

    @abstractmethod
    def boundaries(self, model: "Glm") -> Mapping[str, float]: ...

    @abstractmethod
    def transition(self, model: "Glm") -> Transition: ...
