"""An algorithm for the generalised linear model. It needs `init` and `step`, and the rest is optional."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ampsweep.channels.base import Channel
from ampsweep.core.component import Component, Keys
from ampsweep.core.errors import StudyError
from ampsweep.core.protocol import Cost
from ampsweep.ensembles.base import Ensemble, MatrixSpec
from ampsweep.message_passing.protocols import Message, State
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

# From a problem, a generator and a number of steps to the `growth` of a small estimate.
GrowthProbe = Callable[["Problem", np.random.Generator, int], float]


@dataclass(frozen=True)
class Problem:
    """All that an algorithm sees: the data, and the student's beliefs about them, which may be wrong."""

    matrix: Operator
    y: Array
    prior: Prior
    channel: Channel
    # The mean number of non-zeros in a row, if the entries are independent and of mean zero; else None.
    row_entries: float | None = None
    # With `start: informed` only: a noisy copy of the signal.
    hint: Message | None = None

    @cached_property
    def symmetric(self) -> bool:
        """Whether the student cannot tell x from −x, so that zero is a fixed point."""
        return self.prior.symmetric and self.channel.even

    @cached_property
    def denoiser(self) -> PriorDenoiser:
        """The student's posterior mean. Without a hint it starts at the prior's mean, or at random."""
        size = self.matrix.shape[1]
        nudge = nudge_size(self.prior.variance, size) if self.symmetric else 0.0
        return PriorDenoiser(self.prior, (size,), nudge, self.hint)


class Variant(NamedTuple):
    """The values of the keys `start`, `damping` and `learn`, which only some algorithms take."""

    start: str = "uninformed"
    damping: float = 0.0
    learn: bool = False


def refuse_variants(keys: Keys, who: str, taken: Container[str] = ()) -> None:
    """Raise `StudyError` if `who` would ignore such a key, and so store its runs under a false label."""
    for name, default in Variant()._asdict().items():
        if keys.given.get(name, default) != default and name not in taken:
            raise StudyError(f"`{name}` works with `gamp` and `vamp` on `model: glm`, and not with {who}")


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

    def stepper(self, problem: Problem, setup: Any) -> Callable[[Any], State]:
        """What a run calls for each iteration."""
        return partial(self.step, setup)

    @property
    def variant(self) -> Variant:
        return Variant()

    def draw(self, ensemble: Ensemble, rng: np.random.Generator, spec: MatrixSpec) -> Operator:
        """The matrix, in the form that this algorithm needs."""
        return ensemble.draw(rng, spec)

    def predictor(self, problem: Problem, state: Any) -> Predictor | None:
        """None if a new row is predicted through the student's channel, from z ~ N(row·mean, variance)."""
        return None

    def theory(self, model: "Glm") -> Theory:
        """By default only the Bayes-optimal values are predicted."""
        return iid_theory(model, NoTheory())

    def growth_probe(self, ensemble: Ensemble) -> GrowthProbe | None:
        """How `growth` is measured at zero overlap. None if it cannot be, on this ensemble."""
        return None

    def cost(self, model: "Glm") -> Cost:
        """By default that of a typical run of AMP."""
        return amp_cost(model, TYPICAL_ITERATIONS)

    def check(self, model: "Glm") -> None:
        """Raise `StudyError` if this algorithm cannot run on the model."""
