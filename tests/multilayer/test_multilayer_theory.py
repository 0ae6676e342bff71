"""The traced curve against the one-layer theory, plain iteration, counting and random matrices."""

import math
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ampsweep
from ampsweep.channels import averages
from ampsweep.models.multilayer.theory.recursion import evolve
from support.layers import model, unlayered

SPARSE = {"prior": "gauss_bernoulli", "rho": 0.3}


def iterated(point, steps):
    return next(islice(evolve(point.stack, point.alpha), steps, None))


@pytest.mark.parametrize(
    ("keys", "alpha"),
    [
        (SPARSE, 0.4),
        (SPARSE | {"channel": "abs"}, 0.6),
        (SPARSE | {"noise": 1e-4}, 0.46),
        ({"prior": "rademacher", "channel": "sign"}, 1.3),
    ],
)
def test_without_layers_the_curve_is_that_of_glm(keys, alpha):
    glm = model(**keys, alpha=alpha, traces=True)
    ours = unlayered(glm)
    found, expected = ({**one.predict(), **one.boundaries()} for one in (ours, glm))
    assert found.pop("phase") == expected.pop("phase")
    for name in expected.keys() - {"alpha_naive", "alpha_spinodal"}:
        # Traces may settle a step apart.
        np.testing.assert_allclose(np.ravel(found[name])[:10], np.ravel(expected[name])[:10], 2e-6, 1e-12)
    assert ours.transition().kind == glm.transition().kind


def test_a_linear_gaussian_stack_has_the_errors_and_evidence_of_the_exact_posterior():
    n, alpha, noise, rng = 300, 0.6, 0.05, np.random.default_rng(0)
    theory = model(("linear", 1.5, {"noise": 0.1}), ("linear", 2), noise=noise, alpha=alpha).predict()
    samples = []
    for _ in range(6):
        F, W1, W2 = (rng.standard_normal(s) / s[1] ** 0.5 for s in [(180, n), (n, 200), (200, 100)])
        covariances = [W1 @ W2 @ W2.T @ W1.T + 0.1 * np.eye(n), W2 @ W2.T, np.eye(100)]
        data = F @ covariances[0] @ F.T + noise * np.eye(180)
        row = []
        for covariance, A in zip(covariances, [F, F @ W1, F @ W1 @ W2], strict=True):
            cross = A @ covariance
            row.append(
                (np.trace(covariance) - np.sum(cross * np.linalg.solve(data, cross))) / len(covariance)
            )
        samples.append([*row, -np.linalg.slogdet(math.tau * math.e * data)[1] / (2 * n)])
    # Spectral averages have a bias and a spread of order one over the smallest width.
    np.testing.assert_allclose(
        np.mean(samples, 0), [*theory["layer_mse"], theory["free_entropy"]], atol=1 / 100
    )


@pytest.mark.parametrize(
    ("layers", "keys"),
    [
        ([("relu", 4)], {"noise": 0.01, "alpha": 0.4}),
        ([("sign", 3)], {"alpha": 0.2}),
        ([("abs", 3)], {"noise": 0.01, "alpha": 0.9}),
        ([("relu", 2), ("linear", 0.8), ("relu", 2, {"noise": 0.1})], {"channel": "sign", "alpha": 1.5}),
    ],
)
def test_iteration_ends_on_the_curve_and_the_free_entropy_is_stationary_there(layers, keys):
    point = model(*layers, **keys)
    theory = point.predict()
    np.testing.assert_allclose(iterated(point, 110), theory["layer_mse"], rtol=1e-4)
    if theory["mmse"] > 0:
        above, below = (
            replace(point, alpha=point.alpha + d).predict()["free_entropy"] for d in (1e-3, -1e-3)
        )
        top = point.stack.levels[0]
        slope = averages.free_entropy(top.channel, top.power - theory["mmse"], theory["mmse"])
        assert (above - below) / 2e-3 == pytest.approx(slope, abs=2e-4)


def test_iteration_jumps_at_the_threshold():
    point = model(("sign", 3))
    threshold = point.boundaries()["alpha_amp"]
    below, above = (iterated(replace(point, alpha=threshold * f), 110)[0] for f in (0.997, 1.003))
    assert below > 0.05 > 1e-12 > above


def test_a_budget_moves_the_threshold_to_where_the_trace_meets_the_target():
    point = model(("relu", 4), max_iterations=25)
    threshold = point.boundaries()["alpha_amp"]
    assert iterated(replace(point, alpha=threshold), 24)[0] == pytest.approx(1e-8, rel=1e-4)


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.floats(0.3, 6), st.floats(0.3, 3))
def test_a_noiseless_linear_stack_is_recovered_at_its_narrowest_width(first, second):
    found = model(("linear", first), ("linear", second)).boundaries()
    assert found["alpha_amp"] == found["alpha_it"] == pytest.approx(min(1, 1 / first, 1 / first / second))


@pytest.mark.parametrize("channel", ["linear", "abs"])
def test_a_relu_prior_is_recovered_before_a_sparse_one_with_as_many_degrees_of_freedom(channel):
    generative = model(("relu", 4), channel=channel).boundaries()
    sparse = model(prior="gauss_bernoulli", rho=0.25, channel=channel).boundaries()
    assert generative["alpha_it"] == sparse["alpha_it"] == 0.25
    assert 0.25 < generative["alpha_amp"] < sparse["alpha_amp"]


def test_the_signal_can_be_exact_while_its_input_is_not():
    point = model(("relu", 0.8), **SPARSE)
    inner = ampsweep.predict(channel="relu", alpha=0.8, **SPARSE)
    assert inner.phase == "hard"
    np.testing.assert_allclose(point.predict()["layer_mse"], [0, inner.mse], rtol=1e-4)
    # The optimum knows the input, and needs one equation a non-zero. AMP needs one for each positive output.
    assert point.boundaries()["alpha_it"] == pytest.approx(0.3 / 0.8, rel=1e-14)
    assert point.boundaries()["alpha_amp"] > 0.5
    phases = [replace(point, alpha=alpha).predict()["phase"] for alpha in (0.37, 0.38, 0.52, 0.6)]
    assert phases == ["impossible", "hard", "hard", "easy"]


def test_the_optimum_changes_piece_where_their_free_entropies_cross():
    point = model(("relu", 0.8), **SPARSE, noise=1e-6)
    threshold = point.boundaries()["alpha_it"]
    below, above = (replace(point, alpha=threshold * f).predict() for f in (1 - 1e-5, 1 + 1e-5))
    assert below["mmse"] == below["mse"]
    assert above["mmse"] < 0.9 * above["mse"]
    assert (below["phase"], above["phase"]) == ("impossible", "hard")
    assert above["free_entropy"] == pytest.approx(below["free_entropy"], abs=1e-4)


def test_a_binary_input_behind_a_sign_layer_is_exact_despite_noise():
    theory = model(("sign", 3), prior="rademacher", noise=0.1, alpha=0.7).predict()
    assert theory["layer_mse"].tolist() == [0, 0]
    # The measurements then hold the noise and the input's bits, and nothing else.
    evidence = -0.7 * math.log(math.tau * math.e * 0.1) / 2 - math.log(2) / 3
    assert theory["free_entropy"] == pytest.approx(evidence, abs=1e-6)


def test_an_exact_binary_input_adds_no_false_transition():
    found = model(("sign", 3), prior="rademacher", noise=0.1).boundaries()
    assert "alpha_it_other" not in found


def test_a_linear_layer_lowers_the_instability_of_sign_less_sensing():
    # Near zero overlap m̂ = 2αm, and the layer gives back m = (1 + ratio)·m̂.
    point = model(("linear", 2), channel="abs", traces=True)
    assert point.boundaries()["alpha_instability"] == pytest.approx(1 / 6, rel=1e-5)
    assert "mse_trace" not in point.predict()


def test_no_error_is_predicted_where_amp_may_lock_on_the_wrong_sign():
    point = model(("door", 2), channel="abs")
    assert "mse" not in point.predict()
    assert math.isnan(point.transition().theory)
