"""The logic of branches, on curves whose answers are known in closed form."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest
from scipy.integrate import quad

import ampsweep
from ampsweep.channels.linear import Linear
from ampsweep.core.protocol import Status
from ampsweep.models.branches import Branches, FixedPoints
from ampsweep.models.evolution import Stop, budget_threshold, iterates, trace
from ampsweep.models.theory import StateEvolution
from ampsweep.numerics.roots import rising_root
from ampsweep.priors.base import Prior
from ampsweep.priors.gauss_bernoulli import GaussBernoulli
from ampsweep.priors.rademacher import Rademacher
from ampsweep.priors.sparse_rademacher import SparseRademacher
from support.theory import iterate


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
    assert found.transition(1e-8).kind == "slow"


def test_a_curve_that_rises_to_its_limit_is_continuous():
    found = Branches(Toy(lambda t: 1 / (1 + np.exp(-t)), limit=1.0, start=-5, end=30))
    transition = found.transition(1e-8)
    assert (transition.kind, transition.theory, transition.status) == ("continuous", 1, Status.RECOVERED)
    assert found.transition(0.1).theory == pytest.approx(0.9)


@dataclass(frozen=True)
class Spiked(FixedPoints):
    """The symmetric spiked matrix along its signal-to-noise ratio: m̂ = snr·m (arXiv:1701.00858)."""

    prior: Prior
    symmetric, limit, onset_is_threshold = True, math.inf, True

    def grid(self):
        return np.arange(-16, 5, 0.25)

    def control(self, t):
        return np.exp(t) / self.prior.overlap_and_mmse(np.exp(t))[0]

    def error(self, t):
        return float(self.prior.mmse(math.exp(t)))

    def free_entropy(self, t, snr):
        return float(self.prior.free_entropy(math.exp(t))) - math.exp(2 * t) / (4 * snr)


@pytest.mark.parametrize(
    ("prior", "expected"),
    [
        (SparseRademacher(rho=0.05), (402.163, 298.9237, 400)),
        (SparseRademacher(rho=0.08), (159.31, 151.7845, 156.25)),
        (Rademacher(), (1, 1, 1)),
    ],
)
def test_a_spiked_matrix_is_traced_along_its_signal_to_noise_ratio(prior, expected):
    """The values come from an independent implementation."""
    found = Branches(Spiked(prior))
    thresholds = found.threshold_amp, found.threshold_it, found.threshold_instability
    assert thresholds == pytest.approx(expected, rel=1e-5)
    assert [found.phase(snr) for snr in (0.99 * expected[1], 1.01 * expected[0])] == ["impossible", "easy"]


@dataclass(frozen=True)
class AlongNoise(FixedPoints):
    """Compressed sensing at a fixed α, where m̂ = α/(noise + mmse). The error rises with this control."""

    prior = GaussBernoulli(rho=0.1)
    alpha = 0.211
    rising, symmetric, limit = False, False, 0.0

    def grid(self):
        return np.arange(-3, 12, 0.2)

    def control(self, t):
        return self.alpha * np.exp(-t) - self.prior.mmse(np.exp(t))

    def error(self, t):
        return float(self.prior.mmse(math.exp(t)))

    def free_entropy(self, t, noise):
        error = self.error(t)
        signal = math.exp(t) * error / 2 - float(self.prior.information(math.exp(t)))
        return signal - self.alpha / 2 * math.log(noise + error)


def test_a_curve_along_the_noise_crosses_the_curves_along_alpha_at_their_thresholds():
    curve = AlongNoise()
    found = Branches(curve)
    assert found.threshold_amp < found.threshold_it < found.threshold_spinodal
    across = ampsweep.predict(rho=0.1, noise=[found.threshold_amp, found.threshold_it])
    assert (across.alpha_amp[0], across.alpha_it[1]) == pytest.approx((curve.alpha, curve.alpha), rel=1e-6)
    noises = found.threshold_amp / 2, (found.threshold_amp + found.threshold_it) / 2, 2 * found.threshold_it
    assert [found.phase(noise) for noise in noises] == ["easy", "hard", "impossible"]
    for noise in noises:
        expected = iterate(curve.prior, Linear(noise=noise), curve.alpha)
        assert curve.error(found.reached(noise)) == pytest.approx(expected, rel=1e-5)
    assert (found.transition(1e-8).theory, found.transition(1e-8).rising) == (found.threshold_amp, False)


def test_an_informed_start_stays_on_the_good_branch_until_its_spinodal():
    found = Branches(loop(1.0))
    assert found.threshold_spinodal == pytest.approx(38)
    assert found.informed(37.99) == found.reached(37.99) < -1
    assert found.optimal(38.01) < -1 < 1 < found.informed(38.01)


@dataclass(frozen=True)
class BudgetAlongNoise(StateEvolution):
    stop: Stop
    has_finite_time_theory, boundaries, outcome = True, None, None

    def steps(self, noise):
        prior = AlongNoise.prior
        return iterates(lambda error: float(prior.mmse(AlongNoise.alpha / (noise + error))), prior.variance)

    def error(self, step):
        return step

    def locate(self):
        return self.within_budget(Branches(AlongNoise()))


def test_a_budget_lowers_the_noise_that_amp_tolerates():
    found = BudgetAlongNoise(Stop(max_iterations=100)).transition()
    assert found.theory < Branches(AlongNoise()).threshold_amp
    error = iterate(AlongNoise.prior, Linear(noise=found.theory), AlongNoise.alpha, steps=100)
    assert error == pytest.approx(found.criterion.below, rel=1e-5)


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
