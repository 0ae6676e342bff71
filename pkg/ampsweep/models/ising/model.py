"""Ising spins in a uniform field, with random couplings."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar, Literal

import numpy as np

from ampsweep.core.errors import StudyError
from ampsweep.core.key import choice, key
from ampsweep.core.protocol import (
    ITERATION,
    Axis,
    Cost,
    Outcome,
    Status,
    Streams,
    Transition,
    Variable,
)
from ampsweep.message_passing.growth import growth, perturbation
from ampsweep.message_passing.stopping import StopRule
from ampsweep.models.evolution import iterates
from ampsweep.models.ising import memory, theory
from ampsweep.models.ising.iteration import Adaptive, Fixed, Iteration, Naive
from ampsweep.models.ising.spins import respond
from ampsweep.models.ising.trajectory import follow
from ampsweep.models.iterative import Iterative
from ampsweep.models.theory import STABLE
from ampsweep.models.variables import GROWTH
from ampsweep.numerics.jit import Array
from ampsweep.symmetric_ensembles.base import SymmetricEnsemble, SymmetricSpec

LAG = Axis("lag", "time lag t − s", start=2, switch="memory")
_ITERATIONS: dict[str, type[Iteration]] = {"adaptive": Adaptive, "fixed": Fixed, "naive": Naive}
# The power of the predicted rate at which each converges, roughly. Two have a slower collective mode.
_SLOWER = {"adaptive": 1, "fixed": 0.6, "naive": 0.3}
_SHARED = {
    "chi": Variable("susceptibility χ"),
    "rate": Variable("convergence rate"),
    **GROWTH,
    "step_trace": Variable("mean squared step", (ITERATION,), log=True, decay="rate"),
}
# The length of the theory's trace, where it neither reaches the target nor has a budget.
_LONGEST_TRACE = 500
# Single precision leaves a residual of about 1e-7, which a step of this size does too. It pays from this N.
_SINGLE_STEP, _SINGLE_SIZE = 1e-12, 500


@dataclass(frozen=True)
class Ising(Iterative, name="ising"):
    """The TAP equations of an Ising model with rotation-invariant couplings."""

    ensemble: SymmetricEnsemble = choice("the law of the couplings J", "sk")
    beta: float = key("the inverse temperature, which multiplies J but not h", ge=0, le=1e3, typical=1.0)
    h: float = key("the field on every spin; not zero", ge=-50, le=50, typical=1.0)
    algorithm: Literal["adaptive", "fixed", "naive"] = key(
        "`adaptive` takes χ from the sample, `fixed` is the paper's, `naive` is a control with memory",
        "adaptive",
        role="solver",
    )
    target_step: float = key(
        "a run has converged when its mean squared step is below it", 1e-30, role="solver", gt=0, le=1e-8
    )
    memory: bool = key("store the memory terms, at O(N³) time and O(N²) memory", False, role="record")

    version = 3
    control = "beta"
    measured: ClassVar[Mapping[str, Variable]] = _SHARED | {
        "tap_residual": Variable("residual of the TAP equations", log=True),
        "iterations": Variable("iterations"),
        "memory_term": Variable("memory ε_N", (LAG,), log=True),
    }
    predicted: ClassVar[Mapping[str, Variable]] = _SHARED | {"beta_at": Variable("de Almeida-Thouless line")}

    def __post_init__(self) -> None:
        if self.h == 0:
            raise StudyError("`h` cannot be 0: the iteration would start at m = 0 and stay there; try 0.01")

    @cached_property
    def solution(self) -> theory.Solution:
        return theory.solution(self.ensemble.limit(self.beta), self.h)

    @cached_property
    def matrix_spec(self) -> SymmetricSpec:
        single = (self.probe or self.target_step >= _SINGLE_STEP) and self.N >= _SINGLE_SIZE
        return SymmetricSpec(self.N, self.beta, self.sampler == "dense", 2 * self._usual_iterations, single)

    @property
    def has_growth(self) -> bool:
        """The other iterations lose stability to a collective mode, which white noise all but misses."""
        return self.algorithm == "adaptive"

    @property
    def _usual_iterations(self) -> float:
        """A guess that sizes the work. Stray eigenvalues slow small systems; near the line, runs vary."""
        if self.probe:
            return 1 + 2 * self.growth_steps
        rate = self.solution.rate ** _SLOWER[self.algorithm] * (1 + 2 / math.sqrt(self.N))
        return 280 if rate > 0.75 else 3 + math.log(self.target_step) / math.log(max(rate, 1e-9))

    def run(self, streams: Streams) -> Outcome:
        couplings = self.ensemble.draw(streams("matrix"), self.matrix_spec)
        iteration = _ITERATIONS[self.algorithm](couplings, self.h)
        rng = streams("start")
        start = iteration.start(rng)
        if self.probe:
            return Outcome(
                Status.PROBED, {"growth": self._growth(iteration, [iteration.step(start).gamma], rng)}
            )
        rule = StopRule(
            self.N, max_iterations=self.max_iterations, early=self.early_stop, floor=self.target_step
        )
        run = follow(iteration, start, rule, memory.STEPS if self.memory else 2)
        values: dict[str, Any] = {
            "chi": respond(run.gamma, self.h)[2],
            "rate": run.rate,
            "tap_residual": iteration.residual(run.gamma),
            "iterations": run.steps.size,
        }
        if self.traces:
            values["step_trace"] = run.steps
        if self.has_growth and run.opening:
            values["growth"] = self._growth(iteration, [step.gamma for step in run.opening], rng)
        if self.memory and (run.status is Status.CONVERGED or run.steps.size >= memory.STEPS):
            values["memory_term"] = memory.memory_terms(couplings, run.opening)
        unmeasured = math.isnan(values["rate"]) and run.status is not Status.DIVERGED
        return Outcome(run.status, values, "too few steps for a rate" if unmeasured else "")

    def _growth(self, iteration: Iteration, known: list[Array], rng: np.random.Generator) -> float:
        """Of a perturbation of γ(1), the first iterate that the matrix has made. `known` starts with it.

        Later iterates give the same as N → ∞, but lean toward the top eigenvectors of a finite matrix.
        """

        def step(gamma: Array) -> Array:
            return iteration.step(gamma).gamma

        start: Array = known[0] + perturbation(rng, (self.N,))
        course = chain(known, iterates(step, known[-1]))
        return growth(step, start, lambda gamma: gamma, self.growth_steps, course)

    def predict(self) -> Mapping[str, Any]:
        if self.algorithm == "naive":
            return {"chi": self.solution.chi}
        values: dict[str, Any] = {"chi": self.solution.chi, "rate": self.solution.rate}
        if self.has_growth:
            values["growth"] = self.solution.rate
        if self.traces:
            steps = np.exp(theory.steps(self.solution, self.h, self.max_iterations or _LONGEST_TRACE))
            values["step_trace"] = steps[: np.count_nonzero(steps > self.target_step) + 1]
        return values

    def boundaries(self) -> Mapping[str, float]:
        return {"beta_at": theory.almeida_thouless(self.ensemble.limit, self.h)}

    def transition(self) -> Transition:
        if self.algorithm != "adaptive":
            # These lose convergence sooner, to a collective mode that the theory and its law leave out.
            return Transition("continuous", math.nan, Status.CONVERGED, "tap_residual", rising=False)
        if self.max_iterations:
            limit = theory.budget_limit(self.ensemble.limit, self.h, self.max_iterations, self.target_step)
            return Transition("slow", limit, Status.CONVERGED, "tap_residual", rising=False)
        line = self.boundaries()["beta_at"]
        return Transition("stability", line, Status.CONVERGED, "tap_residual", rising=False, criterion=STABLE)

    def cost(self) -> Cost:
        iterations = min(self._usual_iterations, self.max_iterations or math.inf)
        matrix = self.ensemble.cost(replace(self.matrix_spec, products=2 * iterations + 2))
        vectors = Cost(6e-4 + 2e-7 * self.N + iterations * (2e-5 + 2e-8 * self.N), 160 * self.N)
        return (
            matrix + vectors + (memory.memory_cost(self.N) if self.memory and not self.probe else Cost(0, 0))
        )

    def check(self) -> None:
        super().check()
        self.ensemble.check(self.N)
