"""What a model asks of an algorithm's theory, and the rules for traces and budgets that all of them keep."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import islice, tee
from typing import Any, Generic, TypeVar

import numpy as np

from ampsweep.core.options import Criterion
from ampsweep.core.protocol import Status, Transition
from ampsweep.models.branches import Branches
from ampsweep.models.evolution import Stop, budget_threshold, trace

S = TypeVar("S")

_BAYES = {"mse": "mmse"} | {name: f"{name}_bayes" for name in ("gen_error", "gen_mse", "specialisation")}


class Theory(ABC):
    """One algorithm's theory. Whatever its methods leave out has no prediction."""

    @abstractmethod
    def predict(self, alpha: float) -> dict[str, Any]:
        """Where the algorithm ends at `alpha`."""

    @abstractmethod
    def boundaries(self) -> dict[str, float]:
        """The values of α at which its behaviour changes."""

    @abstractmethod
    def transition(self) -> Transition:
        """What a sweep along α finds."""


class NoTheory(Theory):
    def predict(self, alpha: float) -> dict[str, Any]:
        return {}

    def boundaries(self) -> dict[str, float]:
        return {}

    def transition(self) -> Transition:
        return Transition("none", status=None)


class StateEvolution(Theory, Generic[S]):
    """A recursion with steps of type S. Subclasses are frozen dataclasses, for the cache."""

    stop: Stop

    @property
    @abstractmethod
    def has_finite_time_theory(self) -> bool:
        """False for a symmetric start. The time to leave it grows with N, so no trace or budget holds."""

    @abstractmethod
    def steps(self, alpha: float) -> Iterator[S]:
        """The state after each iteration, without end."""

    @abstractmethod
    def error(self, step: S) -> float:
        """The mean squared error."""

    @abstractmethod
    def outcome(self, alpha: float, last: S | None) -> dict[str, Any]:
        """The variables at `last`, where the budget stops a run. Without a budget, at the fixed point."""

    @abstractmethod
    def locate(self) -> Transition:
        """`transition`, before it is cached."""

    def traces(self, path: list[S]) -> dict[str, Any]:
        return {"mse_trace": np.array([self.error(step) for step in path])}

    def predict(self, alpha: float) -> dict[str, Any]:
        stop = self.stop
        if stop.max_iterations and not self.has_finite_time_theory:
            return {}
        if not (self.has_finite_time_theory and (stop.traces or stop.max_iterations)):
            return self.outcome(alpha, None)
        steps, again = tee(self.steps(alpha))
        path = list(islice(again, len(trace(map(self.error, steps), stop))))
        traces = self.traces(path) if stop.traces else {}
        return traces | self.outcome(alpha, path[-1] if stop.max_iterations else None)

    def transition(self) -> Transition:
        return _located(self)

    def alpha_amp(self, found: Branches) -> float:
        """The threshold under the budget, where one can be predicted, and else that of `found`."""
        return (
            self.transition().theory
            if self.stop.max_iterations and self.has_finite_time_theory
            else found.alpha_amp
        )

    def within_budget(self, found: Branches) -> Transition:
        """The transition of `found`, moved to where the budget puts it."""
        stop = self.stop
        transition = found.transition(stop.target_mse)
        if stop.max_iterations is None or transition.kind == "none":
            return transition
        if not self.has_finite_time_theory:
            return replace(transition, theory=math.nan)
        if transition.status is not Status.RECOVERED:
            before, after = found.jump()
            stop = replace(stop, target_mse=max(math.sqrt(before * after), stop.target_mse))
            # The budget ends runs anywhere between the branches, so they are judged by theory's own cut.
            transition = replace(transition, criterion=Criterion(observable="mse", below=stop.target_mse))
        threshold = budget_threshold(
            lambda alpha: map(self.error, self.steps(alpha)), stop, transition.theory
        )
        # A short budget ends runs far from the spinodal, where success is a smooth crossing of the target.
        kind = "continuous" if threshold > 1.02 * transition.theory else transition.kind
        return replace(transition, kind=kind, theory=threshold)


@lru_cache(maxsize=1024)
def _located(theory: StateEvolution[Any]) -> Transition:
    return theory.locate()


def as_optimum(values: Mapping[str, float]) -> dict[str, Any]:
    """The variables of the best fixed point, under the names that the Bayes-optimal ones have."""
    return {_BAYES[name]: value for name, value in values.items() if name in _BAYES}
