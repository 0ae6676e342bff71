"""Estimates of a run's time and memory, for planning a sweep. No result of a run depends on them.

The counts of iterations have the shape that state evolution gives them near a threshold. Their coefficients,
and the seconds, were fitted to timed runs on one slow core. `benchmarks.speed` prints estimate over truth.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from ampsweep.core.protocol import Cost
from ampsweep.message_passing.damping import slowness
from ampsweep.models.glm.theory import gamp_theory, lasso_theory, minimax_level

if TYPE_CHECKING:
    from ampsweep.models.glm.model import Glm

TYPICAL_ITERATIONS = 130
# Seconds for a run, for an iteration, and for each entry of x and z in an iteration; bytes for each entry.
_AMP_RUN, _AMP_ITERATION, _AMP_ENTRY, _AMP_BYTES = 2e-4, 1.5e-5, 4e-9, 64
_VAMP_RUN, _VAMP_ITERATION, _VAMP_ENTRY, _VAMP_BYTES = 3e-4, 3.5e-5, 1e-8, 150
# The relative distance from the threshold at which state evolution's count of iterations is taken.
_REFERENCE_GAP = 0.05
# The time to pass a spinodal stops growing within a distance of this many times N^(−2/3).
_GAMP_WINDOW, _VAMP_WINDOW = 4.5, 2.0
# The share of runs at the threshold that never settle, and so go on for the stop rule's `patience`.
_GAMP_UNSETTLED, _VAMP_UNSETTLED = 0.2, 0.3


def amp_cost(model: "Glm", iterations: float) -> Cost:
    """Of a run with two products an iteration, and elementwise work between them."""
    iterations, length = min(iterations, model.budget), model.N + model.M
    channel = model.beliefs[1]
    scores = 0 if model.matrix_spec.isotropic else channel.row_seconds * model.M
    once = _AMP_RUN + _AMP_RUN * len(channel.labels)  # The generalisation error averages over each label.
    own = Cost(once + iterations * (_AMP_ITERATION + _AMP_ENTRY * length + scores), _AMP_BYTES * length)
    return own + model.ensemble.cost(model.matrix_spec, 2 * iterations)


def vamp_cost(model: "Glm", iterations: float) -> Cost:
    iterations = min(iterations, model.budget)
    length = model.N + (0 if model.matrix_spec.isotropic else 3 * model.M)
    own = Cost(_VAMP_RUN + iterations * (_VAMP_ITERATION + _VAMP_ENTRY * length), _VAMP_BYTES * length)
    return own + model.ensemble.factored_cost(model.matrix_spec, 2 * iterations)


def varied_iterations(model: "Glm", plain: Callable[["Glm"], float]) -> float:
    """The count of `plain`, which is for the default values of `start`, `damping` and `learn`, for any."""
    if model.probe:
        return model.growth_steps
    start, damping, learn = model.algorithm.variant
    if start == "uninformed" and not (damping or learn):
        return plain(model)
    count = plain(replace(model, algorithm=type(model.algorithm)()))
    if start == "informed":
        found = gamp_theory(*model.truth, *model.truth, model.stop).boundaries()
        gap = _gap(model, found["alpha_spinodal"], math.inf)
        # The start's noise must shrink a hundredfold, or else grow by ten decades.
        count = 20 + (5 if gap > 0 else 25) / math.hypot(gap, model.N**-0.5)
        count = count if model.channel.exact_share else min(count, 2 * model.rule.patience)
    return count * slowness(damping) * (2 if learn else 1)


def gamp_iterations(model: "Glm") -> float:
    """At a relative distance `gap` from a spinodal, a run takes 1/√gap iterations to pass or to stall."""
    threshold, reference = _gamp_reference(_any_point(model.as_matched))
    gap = _gap(model, threshold, math.inf)
    window = _GAMP_WINDOW * model.N ** (-2 / 3)
    passing = reference * (0.7 if math.isinf(gap) else math.sqrt(_REFERENCE_GAP / (abs(gap) + window)))
    # Outcomes are mixed within about N^(−1/2) of the threshold. Below it, wrong models often never settle.
    unsettled = _GAMP_UNSETTLED * math.exp(
        -gap * gap * model.N / (10 if model.prior.continuous_weight else 3)
    )
    if gap < 0 and (not model.matched or model.channel.even):
        unsettled = 0.3
    return math.hypot(min(12, reference / 4), passing, math.sqrt(unsettled) * model.rule.patience)


def vamp_iterations(model: "Glm") -> float:
    # The threshold of a fixed matrix takes many decompositions to find, and its runs cost little.
    gap = abs(_gap(model, math.nan if model.ensemble.columns else model.as_matched.transition().theory, 0.3))
    passing = 8 * (gap + _VAMP_WINDOW * model.N ** (-2 / 3)) ** (-2 / 3)
    unsettled = _VAMP_UNSETTLED * math.exp(-gap * gap * model.N / 20)
    prior, channel = model.beliefs
    leaving_zero = 100 if prior.symmetric and channel.even else 0
    return math.hypot(passing, unsettled * model.rule.patience) + leaving_zero


def lasso_iterations(model: "Glm") -> float:
    """Above the line the error falls by a factor of about α_c/α an iteration. Below it, runs never settle."""
    gap = _gap(model, _lasso_threshold(_any_point(model)), math.inf)
    slowness = 1 / math.hypot(gap, model.N**-0.5)
    return 10 + 17 * slowness if gap > 0 else model.rule.patience + 8 * slowness


def _gap(model: "Glm", threshold: float, otherwise: float) -> float:
    return math.log(model.alpha / threshold) if threshold > 0 else otherwise


def _any_point(model: "Glm") -> "Glm":
    """One model for all α, N and budgets, under which the theory's answers are cached."""
    return replace(model, alpha=1.0, N=1, max_iterations=None, traces=True)


@lru_cache(maxsize=1024)
def _gamp_reference(model: "Glm") -> tuple[float, int]:
    """The threshold, and the iterations that state evolution needs a little above it, or at a typical α."""
    theory = gamp_theory(*model.truth, *model.beliefs, model.stop)
    threshold = theory.transition().theory
    trace = theory.predict(threshold * (1 + _REFERENCE_GAP) if threshold > 0 else 1.5).get("mse_trace", ())
    return threshold, len(trace) or TYPICAL_ITERATIONS


@lru_cache(maxsize=1024)
def _lasso_threshold(model: "Glm") -> float:
    return (
        lasso_theory(*model.truth, minimax_level(model.beliefs[0].sparsity), model.stop).transition().theory
    )
