"""From fixed points to the stored variables and thresholds."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ampsweep.core.options import Criterion
from ampsweep.core.protocol import Status, Transition
from ampsweep.models.branches import branches
from ampsweep.models.committee.theory.curve import ONSET, CommitteeCurve, State
from ampsweep.models.committee.theory.labels import gen_error
from ampsweep.models.committee.theory.modes import EXACT, Modes
from ampsweep.models.committee.theory.rule import MOST_UNITS
from ampsweep.models.evolution import Stop
from ampsweep.models.theory import UNSTABLE, StateEvolution, as_optimum, it_thresholds

# Within a budget, a run has specialised if its `specialisation` is above 0.1 N^(−1/3). It can grow
# continuously from zero, so a fixed cut would move the threshold. N^(−1/3) is its size near the transition.
SPECIALISED = Criterion(observable="specialisation_scaled", above=0.1)


@dataclass(frozen=True)
class Prediction(StateEvolution[State]):
    """What AMP and the Bayes-optimal student reach. Past `MOST_UNITS`, only up to specialisation."""

    curve: CommitteeCurve
    stop: Stop

    @property
    def alpha_specialisation(self) -> float:
        """Where the unspecialised fixed point loses its stability."""
        return float(self.curve.control(np.array([ONSET]))[0]) if self.curve.symmetric else math.nan

    @property
    def has_finite_time_theory(self) -> bool:
        return not self.curve.symmetric

    def steps(self, alpha: float) -> Iterator[State]:
        return self.curve.evolution(alpha, Modes(0.0, 0.0))

    def error(self, step: State) -> float:
        return step.student.variance.common

    def outcome(self, alpha: float, last: State | None) -> dict[str, Any]:
        curve = self.curve
        return _describe(curve, last or curve.fixed_point(branches(curve).reached(alpha), alpha))

    def predict(self, alpha: float) -> dict[str, Any]:
        curve, stop = self.curve, self.stop
        growth = {"growth": curve.growth(alpha)} if curve.symmetric else {}
        if curve.K > MOST_UNITS:
            reached = alpha <= self.alpha_specialisation and not stop.max_iterations
            return growth | (_describe(curve, curve.fixed_point(-math.inf, alpha)) if reached else {})
        found = branches(curve)
        best = found.optimal(alpha)
        optimum = as_optimum(_describe(curve, curve.fixed_point(best, alpha)))
        optimum |= {"free_entropy": curve.free_entropy(best, alpha), "phase": found.phase(alpha)}
        return growth | optimum | super().predict(alpha)

    def boundaries(self) -> dict[str, Any]:
        curve, onset = self.curve, self.alpha_specialisation
        if curve.K > MOST_UNITS:
            return {"alpha_specialisation": onset, "alpha_amp": onset}
        found = branches(curve)
        return {"alpha_specialisation": onset} | self.amp_thresholds(found) | it_thresholds(found)

    def locate(self) -> Transition:
        """The transition is specialisation, except where binary weights are recovered only later."""
        curve, binary = self.curve, self.curve.limit == 0
        if curve.K == 1 or (curve.K == 2 and binary):
            return self.within_budget(branches(curve))
        # From K = 3 on, AMP jumps to the good branch as soon as the units start to specialise.
        status = Status.RECOVERED if binary else None
        if self.stop.max_iterations:
            return Transition("slow", math.nan, status, criterion=None if binary else SPECIALISED)
        return Transition("stability", self.alpha_specialisation, status, criterion=UNSTABLE)


@lru_cache(maxsize=16)
def _describe(curve: CommitteeCurve, state: State) -> dict[str, float]:
    K, (overlap, variance) = curve.K, state.student
    # Rounding can leave 1e-30 where the units are alike.
    specialisation = overlap.specific if state.precision.specific else 0.0
    return {
        "mse": variance.trace(K) / K,
        "variance": variance.trace(K) / K,
        "overlap": overlap.trace(K) / K,
        "cross_overlap": (overlap.common - specialisation) / K if K > 1 else math.nan,
        "specialisation": specialisation if K > 1 else math.nan,
        "gen_error": 0.0 if state.student == EXACT else gen_error(K, state.student, curve.refinement),
        "gen_mse": state.labels.gen_mse,
        "stable": 1.0,
    }
