"""The theory of mismatched students and of soft thresholding."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from ampsweep.core.identity import streams
from ampsweep.core.protocol import Status
from ampsweep.models.branches import Branches
from ampsweep.models.evolution import Stop
from ampsweep.models.glm.theory import minimax_level
from ampsweep.models.glm.theory.curve import BayesCurve
from ampsweep.models.glm.theory.lasso import worst_risk
from ampsweep.models.glm.theory.mismatched import Mismatched
from ampsweep.models.glm.theory.mismatched_curve import MismatchedCurve
from ampsweep.models.glm.theory.recursion import Recursion
from support.theory import glm, label


@pytest.mark.parametrize(
    "keys",
    [
        {"rho": 0.3, "alpha": 0.4},
        {"prior": "bernoulli", "rho": 0.2, "channel": "sign", "alpha": 0.8},
        {"prior": "rademacher", "channel": "door", "alpha": 1.5},
    ],
    ids=label,
)
def test_two_recursions_become_one_for_a_matched_student(keys):
    model = glm(**keys, traces=True)
    teacher = BayesCurve(*model.truth)
    general, matched = Mismatched(Recursion(teacher, teacher), Stop(traces=True)), model.predict()
    for name, value in general.predict(model.alpha).items():
        ours, theirs = np.atleast_1d(value)[:20], np.atleast_1d(matched[name])[:20]
        np.testing.assert_allclose(ours, theirs, rtol=1e-6, err_msg=name)
    assert general.boundaries()["alpha_amp"] == pytest.approx(model.boundaries()["alpha_amp"], rel=1e-6)
    assert general.transition().kind == model.transition().kind


def test_a_gaussian_student_of_a_sparse_teacher_is_least_squares():
    """Below α = 1 it misses the null space of F, and above it passes the noise through."""
    under = glm(rho=0.3, student_prior="gaussian", alpha=0.6).predict()
    assert (under["mse"], under["variance"], under["stable"]) == pytest.approx((0.3 * 0.4, 0.4, 1))
    over = glm(rho=0.3, student_prior="gaussian", noise=0.01, student_noise=0, alpha=3).predict()
    assert (over["mse"], over["variance"], over["stable"]) == pytest.approx((0.01 / 2, 0, 1), abs=1e-9)


@pytest.mark.parametrize(("channel", "threshold", "tolerance"), [("linear", 1, 1e-8), ("relu", 2, 1e-4)])
def test_a_gaussian_student_needs_an_exact_output_for_each_unknown(channel, threshold, tolerance):
    """Its curve of fixed points ends where Σ/σ is marginal, which is hard on the continuation."""
    model = glm(rho=0.3, student_prior="gaussian", channel=channel)
    curve = MismatchedCurve(Recursion(BayesCurve(*model.truth), BayesCurve(*model.beliefs)))
    transition = Branches(curve).transition(model.target_mse)
    assert (transition.kind, transition.theory) == ("continuous", pytest.approx(threshold, abs=tolerance))


def test_an_overconfident_student_is_unstable_until_it_recovers():
    points = [glm(rho=0.3, student_rho=0.1, alpha=alpha).predict() for alpha in (0.05, 0.4, 0.6)]
    assert [point["stable"] for point in points] == [1, 0, 1]
    assert (points[1]["mmse"], points[2]["mse"]) == (0, 0)


@pytest.mark.parametrize(
    "keys",
    [
        {"rho": 0.3, "student_rho": 0.6},
        {"prior": "rademacher", "channel": "sign", "student_noise": 0.01},
        {"prior": "rademacher", "student_noise": 1e-3},
    ],
    ids=label,
)
def test_the_recursion_jumps_at_the_traced_threshold(keys):
    model = glm(**keys)
    threshold = model.boundaries()["alpha_amp"]
    below, above = (replace(model, alpha=threshold * factor).predict()["mse"] for factor in (0.999, 1.001))
    assert above < below / 100
    assert threshold > replace(model, student_prior=None, student_channel=None).boundaries()["alpha_amp"]
    assert model.transition().status == (None if "channel" in keys else Status.RECOVERED)


def test_a_continuous_transition_is_not_sought_past_the_end_of_its_curve():
    """An almost dense signal needs almost as many rows as columns, whatever the student believes."""
    assert 0.993 <= glm(rho=0.993, student_rho=0.832).transition().theory <= 1.0001


def test_a_student_without_a_posterior_gets_no_prediction():
    model = glm(rho=0.3, channel="abs", student_rho=0.2, alpha=0.9)
    assert "mse" not in model.predict()
    assert math.isnan(model.transition().theory)


@pytest.mark.parametrize(
    "keys",
    [
        {"prior": "bernoulli", "rho": 0.2, "student_rho": 0.4, "alpha": 0.3},
        {"prior": "gaussian", "channel": "sign", "flip": 0.1, "student_channel": "logistic", "alpha": 2},
        {"rho": 0.2, "algorithm": "lasso_amp", "noise": 0.01, "alpha": 0.6},
    ],
    ids=label,
)
def test_runs_follow_the_recursion_for_a_budget(keys):
    model = glm(**keys, N=5000, max_iterations=6)
    theory, runs = model.predict(), [model.run(each).values for each in streams(model, 0, range(24))]
    for name in ("mse", "variance", "gen_error", "gen_mse"):
        if not math.isnan(theory.get(name, math.nan)):
            values = np.array([run[name] for run in runs])
            # Four standard errors, and the bias of order 1/N.
            assert abs(values.mean() - theory[name]) < 4 * values.std(ddof=1) / math.sqrt(24) + 1 / 5000, name


@pytest.mark.parametrize("level", [0.2, 1.0, 3.0])
def test_the_minimax_level_gives_the_donoho_tanner_line(level):
    """The line's parametric form (Donoho, Maleki and Montanari, arXiv:0907.3574)."""
    excess = norm.pdf(level) - level * norm.sf(level)
    alpha = 2 * norm.pdf(level) / (level + 2 * excess)
    rho = alpha * excess / norm.pdf(level)
    assert minimax_level(rho) == pytest.approx(level)
    for prior in ("gauss_bernoulli", "bernoulli"):
        model = glm(prior=prior, rho=rho, algorithm="lasso_amp")
        assert model.boundaries()["alpha_amp"] == pytest.approx(alpha)
        assert model.transition().kind == "continuous"


@pytest.mark.parametrize(("alpha", "noise"), [(0.4, 0), (0.7, 0), (0.7, 0.01)])
def test_soft_thresholding_ends_where_its_trace_does(alpha, noise):
    theory = glm(rho=0.2, algorithm="lasso_amp", alpha=alpha, noise=noise, traces=True).predict()
    assert theory["mse"] == pytest.approx(theory["mse_trace"][-1], abs=1e-8)
    assert (theory["mse"] == 0) == (alpha == 0.7 and not noise)


def test_soft_thresholding_diverges_with_too_few_rows():
    alpha = 0.9 * worst_risk(0, minimax_level(0.2))
    theory = glm(rho=0.2, algorithm="lasso_amp", alpha=alpha, traces=True).predict()
    assert (theory["mse"], theory["mse_trace"][-1], theory["stable"]) == (math.inf, math.inf, 0)
