"""The logic of branches, on curves whose answers are known in closed form."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest
from scipy.integrate import quad

from ampsweep.core.protocol import Status
from ampsweep.models.branches import Branches, FixedPoints
from ampsweep.models.evolution import Stop, budget_threshold, trace
from ampsweep.numerics.roots import rising_root


@dataclass(frozen=True)
class Toy(FixedPoints):
    """With f = ∫(α − α(t)) dt, `alpha_it` follows Maxwell's rule of equal areas."""

    shape: Callable
    symmetric: bool = False
    limit: float = math.inf
    start: float = -3.0
    end: float = 3.0

    def grid(self):
        return np.arange(self.start, self.end, 0.37)

    def control(self, t):
        return self.shape(t)

    def error(self, t):
        return 1 / (1 + math.exp(t))

    def free_entropy(self, t, alpha):
        return t if t == math.inf else quad(lambda s: alpha - self.shape(s), 0, max(t, self.start))[0]


def loop(width):
    """Turns at t = ±width, where α = 40 ± 2·width³."""
    return Toy(lambda t: 40 + t**3 - 3 * width**2 * t, end=3.1)


@pytest.mark.parametrize("width", [1.0, 0.3, 0.08])
def test_a_loop_is_found_even_between_two_samples(width):
    found = Branches(loop(width))
    assert found.threshold_amp - 40 == pytest.approx(2 * width**3, rel=1e-4)
    assert found.threshold_it == pytest.approx(40, abs=1e-6)


def test_a_loop_has_three_phases_and_a_jump_to_a_finite_error():
    found = Branches(loop(1.0))
    assert [found.phase(alpha) for alpha in (30, 39, 41, 43)] == ["impossible", "impossible", "hard", "easy"]
    assert found.reached(41) < -1 < 1 < found.optimal(41)
    assert found.errors_across(found.main) == pytest.approx(
        (1 / (1 + math.exp(-1)), 1 / (1 + math.exp(2))), rel=1e-4
    )
    assert (found.transition(1e-8).kind, found.transition(1e-8).status) == ("spinodal", None)


def test_fixed_points_are_found_beyond_both_ends_of_the_grid():
    found = Branches(Toy(np.exp))
    assert [found.reached(alpha) for alpha in (1e-9, 1e9)] == pytest.approx(np.log([1e-9, 1e9]))
    assert math.isnan(found.threshold_amp)
    assert math.isnan(found.threshold_it)
    assert (found.transition(1e-8).kind, found.phase(1.0)) == ("none", "smooth")


@pytest.mark.parametrize("heights", [(2.0, 3.0), (3.0, 2.0)])
def test_the_first_of_two_spinodals_drops_the_error_most_and_the_second_may_be_passed(heights):
    def shape(t):
        return 1 + (heights[0] - 1) * np.exp(-((t + 4) ** 2)) + (heights[1] - 1) * np.exp(-((t - 4) ** 2))

    found = Branches(Toy(shape, limit=1.0, start=-7, end=7))
    assert [point.strength for point in found.spinodals] == pytest.approx(heights)
    assert (found.threshold_amp, found.threshold_it) == pytest.approx((heights[0], 1))
    assert found.other_thresholds_amp == pytest.approx([3] if heights[0] < 3 else [])
    assert shape(found.reached(2.5)) == pytest.approx(2.5)
    assert (found.reached(2.5) > 0) == (heights[0] < 2.5)
    assert found.reached(3.01) == math.inf


def test_a_curve_that_falls_from_a_symmetric_start_is_an_instability():
    found = Branches(Toy(lambda t: 1 + 1 / (1 + np.exp(t)), symmetric=True, limit=1.0, start=-20, end=20))
    assert found.threshold_amp == found.threshold_instability == pytest.approx(2)
    assert found.reached(1.99) == -math.inf
    assert found.transition(1e-8).kind == "instability"


def test_a_curve_that_rises_to_its_limit_is_continuous():
    found = Branches(Toy(lambda t: 1 / (1 + np.exp(-t)), limit=1.0, start=-5, end=30))
    transition = found.transition(1e-8)
    assert (transition.kind, transition.theory, transition.status) == ("continuous", 1, Status.RECOVERED)
    assert found.transition(0.1).theory == pytest.approx(0.9)


def geometric(alpha):
    return (alpha**-step for step in range(1, 10**6))


def test_a_trace_ends_at_the_target_or_the_budget():
    assert trace(geometric(10), Stop(5e-4)) == pytest.approx([1e-1, 1e-2, 1e-3, 1e-4])
    assert len(trace(geometric(10), Stop(5e-4, max_iterations=2))) == 2


@pytest.mark.parametrize("budget", [1, 8, 500])
def test_the_budget_threshold_of_a_geometric_decay(budget):
    assert budget_threshold(geometric, Stop(1e-8, budget), 1.0) == pytest.approx(1e8 ** (1 / budget))


def test_a_root_out_of_reach_is_nan():
    assert math.isnan(rising_root(lambda x: -math.exp(-x), 0.0, 1.0, reach=50))
