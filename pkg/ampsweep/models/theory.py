"""What a model asks of an algorithm's theory, and how every state evolution treats traces and budgets."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import islice, tee
from typing import Any, Generic, TypeVar

import numpy as np

from ampsweep.core.options import Criterion
from ampsweep.core.protocol import Axis, Status, Transition, Variable
from ampsweep.models.branches import Branches
from ampsweep.models.evolution import Stop, budget_threshold, trace

S = TypeVar("S")

_BAYES = {"mse": "mmse"} | {name: f"{name}_bayes" for name in ("gen_error", "gen_mse", "specialisation")}

_TRANSITION = Axis("transition", "other transition")
OTHER_THRESHOLDS = {
    "alpha_amp_other": Variable("other algorithmic threshold", (_TRANSITION,), beside="alpha_amp"),
    "alpha_it_other": Variable("other information-theoretic threshold", (_TRANSITION,), beside="alpha_it"),
}


# Success at a loss of stability: a fixed point that is sought holds, or one that is to be left does not.
STABLE, UNSTABLE = Criterion(observable="growth", below=1), Criterion(observable="growth", above=1)


class Theory(ABC):
    """The predictions for one algorithm. A variable that its methods leave out has no prediction."""

    @abstractmethod
    def predict(self, control: float, /) -> dict[str, Any]:
        """The variables at the end of a run, at this value of the model's control (such as α)."""

    @abstractmethod
    def boundaries(self) -> dict[str, Any]:
        """The values of the control at which the algorithm's behaviour changes."""

    @abstractmethod
    def transition(self) -> Transition:
        """What a sweep along the control should look for."""


class NoTheory(Theory):
    def predict(self, control: float, /) -> dict[str, Any]:
        return {}

    def boundaries(self) -> dict[str, Any]:
        return {}

    def transition(self) -> Transition:
        return Transition("none", status=None)


class StateEvolution(Theory, Generic[S]):
    """A recursion whose state has the type S. Subclasses are frozen dataclasses, which can be cached."""

    stop: Stop

    @property
    @abstractmethod
    def has_finite_time_theory(self) -> bool:
        """False for a symmetric start: the time to leave it grows with N, so no trace or budget holds."""

    @abstractmethod
    def steps(self, control: float, /) -> Iterator[S]:
        """The state after each iteration, without end."""

    @abstractmethod
    def error(self, step: S) -> float:
        """The mean squared error."""

    @abstractmethod
    def outcome(self, control: float, last: S | None, /) -> dict[str, Any]:
        """The variables at the state `last`, where a budget stops the run, or else at the fixed point."""

    @abstractmethod
    def locate(self) -> Transition:
        """Compute what `transition` caches and returns."""

    def traces(self, path: list[S]) -> dict[str, Any]:
        return {"mse_trace": np.array([self.error(step) for step in path])}

    def predict(self, control: float, /) -> dict[str, Any]:
        stop = self.stop
        if stop.max_iterations and not self.has_finite_time_theory:
            return {}
        if not (self.has_finite_time_theory and (stop.traces or stop.max_iterations)):
            return self.outcome(control, None)
        steps, again = tee(self.steps(control))
        path = list(islice(again, len(trace(map(self.error, steps), stop))))
        traces = self.traces(path) if stop.traces else {}
        return traces | self.outcome(control, path[-1] if stop.max_iterations else None)

    def transition(self) -> Transition:
        return _located(self)

    def amp_thresholds(self, found: Branches, control: str = "alpha") -> dict[str, Any]:
        """The variables `alpha_amp`, which a budget of iterations moves, and `alpha_amp_other`."""
        budgeted = self.stop.max_iterations and self.has_finite_time_theory
        main = self.transition().theory if budgeted else found.threshold_amp
        return _thresholds(f"{control}_amp", main, found.other_thresholds_amp)

    def within_budget(self, found: Branches) -> Transition:
        """The transition of `found`, moved to where runs just succeed within the budget of iterations."""
        stop, strength = self.stop, found.curve.strength
        transition = found.transition(stop.target_mse)
        if stop.max_iterations is None or transition.kind == "none":
            return transition
        if not self.has_finite_time_theory:
            return replace(transition, theory=math.nan)
        if transition.status is not Status.RECOVERED:
            # The budget ends runs anywhere between the branches, so their errors form no clusters to cut.
            stop = replace(stop, target_mse=found.cut(stop.target_mse))
            transition = replace(transition, criterion=Criterion(observable="mse", below=stop.target_mse))
        unlimited = strength(transition.theory)
        needed = budget_threshold(lambda s: map(self.error, self.steps(strength(s))), stop, unlimited)
        # Within a budget the error is a smooth function of the control, and success is its crossing of a cut.
        return replace(transition, kind="continuous", theory=strength(needed))


@lru_cache(maxsize=1024)
def _located(theory: StateEvolution[Any]) -> Transition:
    return theory.locate()


def it_thresholds(found: Branches, control: str = "alpha") -> dict[str, Any]:
    """The variables `alpha_it` and `alpha_it_other`."""
    return _thresholds(f"{control}_it", found.threshold_it, found.other_thresholds_it)


def _thresholds(name: str, main: float, others: list[float]) -> dict[str, Any]:
    return {name: main} | ({f"{name}_other": np.array(others)} if others else {})


def as_optimum(values: Mapping[str, float]) -> dict[str, Any]:
    """Rename the variables of the best fixed point to their Bayes-optimal names, as `mse` to `mmse`."""
    return {_BAYES[name]: value for name, value in values.items() if name in _BAYES}
