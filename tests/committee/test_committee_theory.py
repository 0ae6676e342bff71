import math
from itertools import islice

import numpy as np
import pytest
from scipy.optimize import brentq, minimize_scalar
from scipy.special import erf, ndtr, xlogy

import ampsweep
from ampsweep.models.branches import branches
from ampsweep.models.committee.denoise import binary_posterior
from ampsweep.models.committee.theory.curve import ONSET, CommitteeCurve
from ampsweep.models.committee.theory.labels import averages, gen_error
from ampsweep.models.committee.theory.modes import Modes
from ampsweep.models.committee.theory.weights import denoised
from ampsweep.models.committee.theory.wide import wide_limit
from ampsweep.models.committee.vote import Vote
from ampsweep.priors.gaussian import Gaussian
from ampsweep.priors.rademacher import Rademacher

PRIORS = [Gaussian(), Rademacher()]


def predict(**keys):
    return ampsweep.predict(model="committee", **keys)


def matrix(modes, K, power=1.0):
    return modes.specific**power * (np.eye(K) - 1 / K) + modes.common**power / K


def assert_mean(samples, expected):
    assert abs(np.mean(samples) - expected) < 4 * np.std(samples) / math.sqrt(len(samples))


@pytest.mark.parametrize("prior", ["gaussian", "rademacher"])
@pytest.mark.parametrize("options", [{}, {"max_iterations": 12, "traces": True}])
def test_one_unit_is_the_perceptron(prior, options):
    keys = {"prior": prior, "alpha": [0.01, 0.5, 1.4, 1.6, 30], **options}
    ours, perceptron = predict(K=1, **keys), ampsweep.predict(channel="sign", **keys)
    shared = set(ours.data_vars) & set(perceptron.data_vars) - {"phase", "mse_trace"}
    assert {"mse", "mmse", "gen_error", "free_entropy", "alpha_it", "alpha_amp"} <= shared
    for name in shared:
        np.testing.assert_allclose(ours[name], perceptron[name], rtol=1e-5, atol=1e-8, err_msg=name)
    assert (ours.phase == perceptron.phase).all()
    if options:
        np.testing.assert_allclose(ours.mse_trace, perceptron.mse_trace, rtol=1e-4, atol=1e-8)


def test_two_gaussian_units_specialise_where_a_direct_integral_says():
    # With s, d = (z₁ ± z₂)/√2, the label is +1 if |d| < s. Before specialisation only s is known.
    nodes, weights = np.polynomial.legendre.leggauss(200)
    s, u = 5 * (nodes + 1), np.linspace(-7, 7, 141)
    inside, bend = erf(s / math.sqrt(2)), -2 * s * np.exp(-s * s / 2) / math.sqrt(2 * math.pi)

    def fisher(q):
        gap = s - math.sqrt(q) * u[:, None]
        density = 5 * weights * np.exp(-gap * gap / (2 * (1 - q))) / math.sqrt(2 * math.pi * (1 - q))
        high = np.array([density @ inside, (density * gap) @ inside / (1 - q), density @ bend])
        low = high[:, ::-1] * [[1], [-1], [1]]
        tie = [[1], [0], [0]] - high - low
        return (
            sum(y[1:] ** 2 / y[0] for y in (high, low, tie)) @ np.exp(-u * u / 2) / np.exp(-u * u / 2).sum()
        )

    exact = 1 / fisher(brentq(lambda q: q / (1 - q) - np.divide(*fisher(q)), 0.1, 0.9))[1]
    assert exact == pytest.approx(2.0524, abs=5e-5)
    theory = predict(K=2, alpha=[2.05, 2.06])
    for name in ("alpha_specialisation", "alpha_it", "alpha_amp"):
        np.testing.assert_allclose(theory[name], exact, rtol=1e-6)
    assert theory.specialisation[0] == 0 < theory.specialisation[1] < 0.01


def test_two_binary_units_lie_in_the_published_brackets():
    theory = predict(K=2, prior="rademacher", alpha=[1.5, 1.57, 1.9, 2.0])
    assert 1.55 < theory.alpha_specialisation < 1.60
    assert 1.95 < theory.alpha_amp < 2.00
    assert theory.phase.values.tolist() == ["impossible", "hard", "hard", "easy"]
    assert (theory.specialisation > 0).values.tolist() == [False, False, True, True]
    assert (theory.mmse == 0).values.tolist() == [False, True, True, True]
    # A label carries at most 3/2 bits, and an input has two weights.
    assert theory.alpha_it > 4 / 3


@pytest.mark.parametrize("prior", PRIORS)
def test_two_unit_thresholds_do_not_move_with_the_quadrature(prior):
    coarse, fine = branches(CommitteeCurve(prior, 2)), branches(CommitteeCurve(prior, 2, refinement=1))
    for name in ("threshold_instability", "threshold_it", "threshold_amp"):
        assert getattr(coarse, name) == pytest.approx(getattr(fine, name), abs=1e-5, nan_ok=True)


@pytest.mark.parametrize(
    ("K", "precision", "tolerance"),
    [
        (2, (9, 4), 1e-6),
        (3, (30, 3), 2e-5),
        (3, (35, 0.01), 2e-5),
        (4, (60, 20), 2e-5),
        (7, (90, 6), 2e-4),
        (7, (90, 0.19), 2e-4),
        (9, (170, 0.019), 2e-4),
    ],
)
def test_stated_quadrature_error(K, precision, tolerance):
    student = denoised(Gaussian(), K, Modes(*precision))[0]
    coarse, fine = (averages(K, student, refinement) for refinement in (0, 2))
    np.testing.assert_allclose(np.hstack(coarse), np.hstack(fine), rtol=tolerance)
    assert gen_error(K, student) == pytest.approx(gen_error(K, student, 1), abs=5e-4)
    coarse, fine = (
        denoised(Rademacher(), K, Modes(precision[0] / 6, precision[1] / 6), refinement)
        for refinement in (0, 1)
    )
    np.testing.assert_allclose(coarse[0], fine[0], rtol=tolerance)


@pytest.mark.parametrize(("K", "precision"), [(2, (3, 0.5)), (3, (8, 0.01)), (4, (9, 1)), (7, (15, 1))])
def test_both_sides_match_sampling(K, precision):
    rng, samples, precision = np.random.default_rng(K), 30_000, Modes(*precision)
    x = rng.choice([-1.0, 1.0], (K, samples))
    field = matrix(precision, K) @ x + matrix(precision, K, 0.5) @ rng.standard_normal(x.shape)
    mean = binary_posterior(field, matrix(precision, K))[0]
    student = denoised(Rademacher(), K, precision)[0]
    assert_mean((mean - x).sum(0) ** 2 / K, student.variance.common)
    assert_mean(mean.var(0, ddof=1), student.overlap.specific)
    np.testing.assert_allclose(np.add(*student), 1, atol=1e-5)

    omega, noise = (matrix(modes, K, 0.5) @ rng.standard_normal(x.shape) for modes in student)
    y, vote, exact = (
        np.sign(np.sign(omega + noise).sum(0)),
        Vote(matrix(student.variance, K)),
        averages(K, student),
    )
    score = vote.score(y, omega)[0]
    low, tie, high = (vote.chance(np.full(samples, label), omega) for label in (-1.0, 0.0, 1.0))
    assert_mean(score.sum(0) ** 2 / K, exact.fisher.common)
    assert_mean(score.var(0, ddof=1), exact.fisher.specific)
    assert_mean(xlogy(low, low) + xlogy(tie, tie) + xlogy(high, high), exact.free_entropy)
    assert_mean(1 - np.max([low, tie, high], axis=0), gen_error(K, student))
    assert_mean((y - high + low) ** 2, exact.gen_mse)


@pytest.mark.parametrize(
    ("prior", "K", "alpha"), [(Gaussian(), 2, 3), (Rademacher(), 2, 1.8), (Gaussian(), 3, 22)]
)
def test_the_curve_holds_what_iteration_reaches_and_the_free_entropy_is_stationary(prior, K, alpha):
    curve = CommitteeCurve(prior, K)
    found = branches(curve)
    state = curve.fixed_point(found.reached(alpha), alpha)
    iterated = next(islice(curve.evolution(alpha, Modes(3.0, 0.05)), 110, None))
    np.testing.assert_allclose(iterated.student, state.student, rtol=1e-3)
    np.testing.assert_allclose(state.precision, alpha * np.array(state.labels.fisher), rtol=1e-5)
    # Only at a stationary point is df/dα the output term alone.
    low, high = (curve.free_entropy(found.reached(at), at) for at in (alpha - 0.005, alpha + 0.005))
    assert (high - low) / 0.01 == pytest.approx(state.labels.free_entropy, rel=1e-4)


@pytest.mark.parametrize("prior", PRIORS)
def test_three_units_jump_as_soon_as_they_specialise(prior):
    theory = predict(K=3, prior=prior.name, alpha=12.5)
    assert theory.alpha_it < 12.5 < theory.alpha_amp == theory.alpha_specialisation
    assert theory.phase == "hard"
    assert theory.specialisation == 0
    assert theory.specialisation_bayes > 0.8


def test_seven_units_have_a_wider_gap():
    theory = predict(K=[3, 7])
    gap = (theory.alpha_amp / theory.alpha_it).values
    assert 1 < gap[0] < gap[1] / 1.5
    assert theory.alpha_it[0] / 3 < theory.alpha_it[1] / 7 < wide_limit(Gaussian()).alpha_it


def test_wide_limit_against_its_free_entropy_minimised_directly():
    x, weights = np.polynomial.hermite_e.hermegauss(300)

    def output(q):
        explained = 2 / math.pi * (1 + math.asin(q) - q)
        chance = ndtr(x * math.sqrt(explained / (1 - explained)))
        return 2 * weights @ xlogy(chance, chance) / weights.sum()

    def break_even(q):
        return -(q + math.log(1 - q)) / 2 / (output(q) - output(0))

    limit = wide_limit(Gaussian())
    assert limit.alpha_it == pytest.approx(minimize_scalar(break_even, bounds=(0.5, 0.99)).fun, rel=1e-6)
    # The published 7.65 is 0.4% lower than these equations give.
    assert limit.alpha_it == pytest.approx(7.65, rel=0.005)
    assert wide_limit(Rademacher()).alpha_it == pytest.approx(-math.log(2) / output(0))


def test_the_algorithmic_threshold_grows_as_k_squared():
    sizes = np.array([15, 31, 63])
    scaled = [CommitteeCurve(Gaussian(), K).control(np.array([ONSET]))[0] / K**2 for K in sizes.tolist()]
    assert np.polyfit(1 / sizes, scaled, 2)[-1] == pytest.approx(wide_limit(Gaussian()).alpha_amp, rel=1e-3)


def test_many_units_have_the_unspecialised_branch_only():
    theory = predict(K=21, alpha=[200, 5000])
    assert theory.alpha_it.isnull().all()
    assert theory.mse.isnull().values.tolist() == [False, True]
    # The plateau of a student who knows the sum of the units and no more.
    assert theory.gen_error[0] == pytest.approx(math.acos(math.sqrt(2 / math.pi)) / math.pi, abs=0.01)


@pytest.mark.parametrize("K", [32, 64])
def test_many_binary_units_know_their_sum_exactly_and_specialise_like_gaussian_ones(K):
    theory = predict(K=K, prior=["rademacher", "gaussian"], alpha=K * K)
    binary, gaussian = theory.alpha_specialisation.values
    assert theory.mse[0] == pytest.approx(1 - 1 / K, abs=1e-8)
    # Gaussian weights leave a variance of order 1/K² along the sum, which delays specialisation a little.
    assert gaussian * (1 - 5 / K**2) < binary < gaussian


@pytest.mark.parametrize("prior", ["gaussian", "rademacher"])
def test_extreme_alpha(prior):
    theory = predict(K=2, prior=prior, alpha=[1e-6, 100, 1e4, 1e6])
    assert theory.gen_mse[0] == pytest.approx(0.5, abs=1e-6)
    assert theory.free_entropy[0] == pytest.approx(-1.5e-6 * math.log(2), rel=1e-2)
    # Gaussian weights are learned as 1/α, and binary ones exactly.
    scaled = (theory.gen_error * theory.alpha).values[1:]
    np.testing.assert_allclose(scaled, scaled[1], rtol=0.01)


@pytest.mark.parametrize("K", [3, 4])
def test_the_error_falls_as_one_over_alpha_squared_up_to_the_largest_alpha(K):
    theory = predict(K=K, prior="gaussian", alpha=[1e4, 1e5, 1e6])
    scaled = (theory.mse * theory.alpha**2).values
    np.testing.assert_allclose(scaled, scaled[0], rtol=0.01)
