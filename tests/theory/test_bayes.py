"""Bayes-optimal theory, against closed forms, plain iteration and the identities that it must obey."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad

import ampsweep
from ampsweep.channels import averages
from ampsweep.core.protocol import Status
from ampsweep.models.branches import branches
from ampsweep.models.glm.theory.curve import BayesCurve
from support.theory import CHANNELS, PRIORS, fisher_slope, glm, iterate, label

NOISES = [{"noise": 1e-3}, {"channel": "sign", "flip": 0.05}, {"channel": "door", "noise": 1e-3}]
SLOW_NOISES = [{"channel": "abs", "output_noise": 1e-3}, {"channel": "relu", "output_noise": 1e-3}]
MODELS = [prior | channel for prior in PRIORS for channel in CHANNELS + NOISES]
MODELS += [{"rho": 0.2} | SLOW_NOISES[0], {"prior": "rademacher"} | SLOW_NOISES[1]]


@pytest.mark.parametrize("keys", MODELS, ids=label)
def test_the_curve_agrees_with_plain_iteration(keys):
    model = glm(**keys)
    lines = model.boundaries()
    threshold = lines["alpha_amp"]
    assert math.isnan(threshold) == math.isnan(lines["alpha_it"]) == (model.transition().kind == "none")
    assert not lines["alpha_it"] > threshold
    for alpha in [2.5] if math.isnan(threshold) else [0.8 * threshold, 1.25 * threshold]:
        theory = replace(model, alpha=alpha).predict()
        assert theory["mse"] == pytest.approx(iterate(*model.truth, alpha), rel=1e-4, abs=1e-10)
        assert theory["mmse"] <= theory["mse"]
        assert theory["gen_mse_bayes"] <= theory["gen_mse"]
        assert (theory["phase"] == "hard") == (theory["mmse"] < theory["mse"])
        assert math.isnan(theory["gen_error"]) != model.channel.discrete
        assert not math.isnan(theory["free_entropy"])


@pytest.mark.parametrize(
    "keys",
    [
        {"rho": 1e-6},
        {"rho": 0.3, "noise": 1e-20},
        {"prior": "sparse_rademacher", "rho": 1e-4},
        {"prior": "bernoulli", "rho": 0.1, "channel": "door"},
        {"prior": "sparse_exponential", "rho": 0.3},
    ],
    ids=label,
)
def test_iteration_jumps_within_a_thousandth_of_the_spinodal(keys):
    model = glm(**keys)
    threshold = model.boundaries()["alpha_amp"]
    below, above = (iterate(*model.truth, threshold * factor) for factor in (0.999, 1.001))
    assert above < 1e-6 * below


@pytest.mark.parametrize(("alpha", "noise"), [(0.5, 0.1), (2.0, 1e-10), (1.0, 1e6), (1e-9, 1.0), (1e6, 1.0)])
def test_a_gaussian_signal_is_ridge_regression(alpha, noise):
    """The error solves a quadratic, and the mutual information is a Marchenko-Pastur log-determinant."""
    theory = glm(prior="gaussian", alpha=alpha, noise=noise).predict()
    middle = noise + alpha - 1
    radical = math.sqrt(middle**2 + 4 * noise)
    error = 2 * noise / (middle + radical) if middle > 0 else (radical - middle) / 2
    assert theory["mse"] == theory["mmse"] == pytest.approx(error, rel=1e-8)

    def integrand(angle):
        eigenvalue = 1 + alpha + 2 * math.sqrt(alpha) * math.cos(angle)
        return math.log1p(eigenvalue / noise) * 2 * alpha * math.sin(angle) ** 2 / (math.pi * eigenvalue)

    expected = -quad(integrand, 0, math.pi)[0] / 2 - alpha / 2 * math.log(2 * math.pi * math.e * noise)
    assert theory["free_entropy"] == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize(
    "keys", [{"rho": 0.1, "noise": 1e-4}, {"prior": "rademacher", "channel": "sign", "flip": 0.05}], ids=label
)
def test_the_free_entropy_is_the_integral_of_its_slope_across_the_jump(keys):
    """df/dα = Φ_out, and f is continuous only if `alpha_it` is in its place."""
    model = glm(**keys)
    prior, channel = model.truth
    jump = model.boundaries()["alpha_it"]

    def slope(alpha):
        error = replace(model, alpha=alpha).predict()["mmse"]
        return averages.free_entropy(channel, prior.second_moment - error, error)

    integral = sum(quad(slope, *ends, epsabs=1e-6)[0] for ends in [(0, jump), (jump, 1.3 * jump)])
    assert replace(model, alpha=1.3 * jump).predict()["free_entropy"] == pytest.approx(integral, abs=1e-7)


def test_the_landscape_peaks_at_the_errors_of_amp_and_of_the_optimum():
    theory = glm(rho=0.1, noise=1e-4, alpha=0.2, landscape=True).predict()
    f, error = theory["landscape"], theory["landscape_mse"]
    peaks = np.flatnonzero((f[1:-1] > f[:-2]) & (f[1:-1] > f[2:])) + 1
    assert error[peaks] == pytest.approx([theory["mmse"], theory["mse"]], rel=0.06)
    assert theory["free_entropy"] - 1e-4 < f.max() <= theory["free_entropy"]
    assert "landscape" not in glm(rho=0.1).predict()


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        # One bit a label against the entropy of the prior.
        ({"prior": "rademacher", "channel": "door"}, 1),
        (
            {"prior": "sparse_rademacher", "rho": 0.2, "channel": "door"},
            -0.8 * math.log2(0.8) - 0.2 * math.log2(0.1),
        ),
        ({"prior": "rademacher"}, 0),
        ({"prior": "bernoulli", "rho": 0.3, "channel": "relu"}, 0),
        ({"prior": "sparse_exponential", "rho": 0.3, "channel": "relu"}, 0.6),
        ({"rho": 1}, 1),
    ],
    ids=label,
)
def test_noiseless_limits_are_exact(keys, expected):
    assert glm(**keys).boundaries()["alpha_it"] == pytest.approx(expected, rel=1e-9, abs=0)
    above = glm(**keys, alpha=expected + 1e-6).predict()
    assert above["mmse"] == 0
    assert above["gen_mse_bayes"] == pytest.approx(0, abs=1e-40)
    assert not expected or glm(**keys, alpha=expected - 1e-6).predict()["mmse"] > 0


def test_the_three_phases_of_compressed_sensing():
    points = [glm(rho=0.3, alpha=alpha).predict() for alpha in (0.29, 0.3, 0.31, 0.48, 0.481)]
    assert [point["phase"] for point in points] == ["impossible", "impossible", "hard", "hard", "easy"]
    assert [point["free_entropy"] == math.inf for point in points] == [False, False, True, True, True]


def test_a_square_noiseless_system_is_solved_and_has_a_finite_free_entropy():
    theory = glm(prior="gaussian", alpha=1).predict()
    assert (theory["mse"], theory["phase"]) == (0, "easy")
    # Minus the entropy of y = Fx, with ln det FᵀF = −N.
    assert theory["free_entropy"] == pytest.approx(-math.log(2 * math.pi) / 2, abs=1e-6)


def test_only_a_sign_symmetric_model_has_an_instability():
    model = glm(prior="rademacher", channel="door", noise=0.1, alpha=1, traces=True)
    assert model.boundaries()["alpha_instability"] == pytest.approx(1 / fisher_slope(model.truth[1], 1.0))
    theory = model.predict()
    assert (theory["mse"], theory["gen_error"]) == pytest.approx((1, 0.5), abs=0.03)
    assert "mse_trace" not in theory
    assert math.isnan(glm(prior="bernoulli", rho=0.2, channel="door").boundaries()["alpha_instability"])


def test_the_naive_spinodal_of_relu_is_twice_the_linear_threshold():
    linear, relu = glm(rho=0.2).boundaries(), glm(rho=0.2, channel="relu").boundaries()
    assert relu["alpha_amp"] < relu["alpha_naive"] == 2 * linear["alpha_amp"]
    assert math.isnan(linear["alpha_naive"])


@pytest.mark.parametrize(
    ("keys", "kind", "status"),
    [
        ({"rho": 0.3}, "spinodal", Status.RECOVERED),
        ({"rho": 0.1, "noise": 1e-4}, "spinodal", None),
        ({"rho": 0.1, "noise": 1e-4, "target_mse": 1e-2}, "spinodal", Status.RECOVERED),
        ({"rho": 0.3, "target_mse": 0.2}, "continuous", Status.RECOVERED),
        ({"rho": 0.2, "noise": 0.01}, "none", None),
        ({"rho": 0.2, "channel": "sign"}, "none", None),
        ({"rho": 1}, "continuous", Status.RECOVERED),
        ({"prior": "rademacher", "noise": 0.01}, "spinodal", Status.RECOVERED),
        ({"prior": "rademacher", "noise": 0.05}, "spinodal", None),
        ({"prior": "sparse_rademacher", "rho": 0.01, "channel": "door"}, "slow", Status.RECOVERED),
        ({"prior": "gaussian", "channel": "abs"}, "slow", Status.RECOVERED),
        ({"rho": 0.3, "max_iterations": 10_000}, "continuous", Status.RECOVERED),
        ({"prior": "gaussian", "channel": "door"}, "none", None),
    ],
    ids=label,
)
def test_the_kind_of_transition(keys, kind, status):
    transition = glm(**keys).transition()
    assert (transition.kind, transition.status) == (kind, status)


@pytest.mark.parametrize(
    "keys", [{"rho": 0.3}, {"prior": "bernoulli", "rho": 0.2, "channel": "sign"}, {"rho": 1e-3}], ids=label
)
def test_a_budget_moves_the_threshold_to_where_iteration_just_meets_the_target(keys):
    unlimited = glm(**keys).boundaries()["alpha_amp"]
    short, long = (glm(**keys, max_iterations=budget, traces=True) for budget in (30, 3000))
    threshold = short.boundaries()["alpha_amp"]
    assert unlimited < long.boundaries()["alpha_amp"] < 1.0001 * unlimited < threshold
    assert short.transition().theory == threshold
    below, above = (iterate(*short.truth, threshold * factor, 30) for factor in (1 - 1e-6, 1 + 1e-6))
    assert above < short.target_mse < below
    theory = replace(short, alpha=0.99 * threshold).predict()
    assert (
        theory["mse"] == theory["mse_trace"][29] == pytest.approx(iterate(*short.truth, 0.99 * threshold, 30))
    )


def test_an_exponentially_small_error_that_runs_are_too_few_to_show_is_no_disagreement():
    runs = ampsweep.simulate(prior="rademacher", noise=0.2, alpha=[0.5, 3, 5, 8], N=1000, seeds=20)
    verdicts = ampsweep.fit_thresholds(runs).point_verdict.values
    assert verdicts[0] == "agrees"
    assert "disagrees" not in verdicts


def test_a_budget_from_a_symmetric_start_has_no_threshold_to_compare_with():
    model = glm(prior="rademacher", channel="door", max_iterations=50)
    assert math.isnan(model.transition().theory)
    assert model.boundaries()["alpha_amp"] == replace(model, max_iterations=None).boundaries()["alpha_amp"]


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    prior=st.sampled_from(["gauss_bernoulli", "sparse_rademacher", "bernoulli", "sparse_exponential"]),
    channel=st.sampled_from(["linear", "sign", "door", "logistic"]),
    rho=st.floats(1e-4, 0.999),
    noise=st.just(0) | st.floats(-14, 3).map(lambda power: 10**power),
    alphas=st.lists(st.floats(1e-3, 5), min_size=2, max_size=4),
)
def test_more_data_never_hurts_and_amp_never_beats_the_optimum(prior, channel, rho, noise, alphas):
    curve = BayesCurve(*glm(prior=prior, channel=channel, rho=rho, noise=noise).truth)
    found = branches(curve)
    errors = np.array(
        [[curve.error(found.optimal(a)), curve.error(found.reached(a))] for a in sorted(alphas)]
    )
    assert np.all(errors[:, 0] <= errors[:, 1])
    assert np.all((errors >= 0) & (errors <= curve.prior.variance * (1 + 1e-9)))
    assert np.all(errors[1:] <= errors[:-1] * (1 + 1e-8))
