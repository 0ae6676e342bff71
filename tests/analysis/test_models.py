"""The analysis on real models, through the public interface."""

from dataclasses import replace

import numpy as np
import pytest

import ampsweep
from ampsweep.analysis.expectation import expected
from ampsweep.core.protocol import Model
from ampsweep.models.glm.theory.mismatched import Mismatched
from ampsweep.schema.resolve import resolve

SMALL = {"N": [200, 800], "precision": 0.025}


@pytest.mark.parametrize(
    "keys",
    [
        {"rho": 0.1, "alpha": "auto", "noise": 1e-4},
        {"rho": 0.1, "alpha": "auto", "max_iterations": 25},
        {"rho": "auto", "alpha": 0.3, "control": "rho"},
    ],
    ids=["jump under noise", "finite budget", "along rho"],
)
def test_the_search_finds_the_predicted_threshold(keys):
    table = ampsweep.fit_thresholds(ampsweep.simulate(**SMALL, **keys))
    assert table.verdict == "agrees" and "requested precision" in table.reason.item()


@pytest.fixture
def move_prediction(monkeypatch):
    def move(name, factor):
        model = Model.named(name, "model")
        true = model.transition
        monkeypatch.setattr(
            model, "transition", lambda self: replace(true(self), theory=factor * true(self).theory)
        )
        expected.cache_clear()

    yield move
    expected.cache_clear()


@pytest.mark.parametrize(
    "keys",
    [
        {"model": "glm", "rho": 0.15, "alpha": "auto", "N": [200, 800], "precision": 0.025},
        {
            "model": "glm",
            "channel": "abs",
            "prior": "gaussian",
            "alpha": "auto",
            "N": [64, 200, 640],
            "precision": 0.08,
        },
        {"model": "ising", "h": 0.8, "beta": "auto", "N": [1024, 4096], "precision": 0.08},
    ],
    ids=["spinodal", "slow", "stability"],
)
def test_moving_the_prediction_leaves_the_estimate_where_it_is(keys, move_prediction):
    runs = ampsweep.simulate(**keys)
    honest = ampsweep.fit_thresholds(runs)
    move_prediction(keys["model"], 1.5)
    moved = ampsweep.fit_thresholds(runs)
    assert (honest.verdict, moved.verdict) == ("agrees", "disagrees")
    for name in ("threshold", "threshold_low", "threshold_high", "kind"):
        assert moved[name] == honest[name]


def test_a_search_that_starts_at_a_wrong_prediction_finds_the_true_threshold(move_prediction):
    truth = ampsweep.predict(rho=0.15).alpha_amp.item()
    move_prediction("glm", 1.5)
    table = ampsweep.fit_thresholds(ampsweep.simulate(rho=0.15, alpha="auto", **SMALL))
    # 2.81 standard errors are the level of `agrees`.
    error = (table.threshold_high - table.threshold_low) / (2 * 1.96)
    assert table.verdict == "disagrees" and abs(table.threshold - truth) < 2.81 * error


def test_noise_is_a_control_too():
    keys = {"prior": "rademacher", "alpha": 0.53, "noise": "auto", "control": "noise", "N": [300, 1200]}
    table = ampsweep.fit_thresholds(ampsweep.simulate(**keys, precision=0.005))
    assert table.verdict == "agrees"


def test_a_search_along_beta_finds_where_runs_stop_converging():
    keys = {"model": "ising", "h": 1, "N": 128, "target_step": 1e-10, "criterion": "converged"}
    table = ampsweep.fit_thresholds(ampsweep.simulate(**keys, beta="auto", precision=0.06))
    assert table.rising == 0 and table.midpoint_high - table.midpoint_low <= 0.12
    fresh = ampsweep.simulate(**keys, beta=table.midpoint.item(), seeds=150, root_seed=1)
    # The share's own error, and that of the midpoint in widths times the curve's slope.
    error = np.hypot(0.5 / np.sqrt(150), 0.4 * 0.03 / table.width.item())
    assert abs(fresh.success.mean() - 0.5) < 3.3 * error


def test_a_search_by_growth_only_probes_and_cannot_answer_another_criterion():
    runs = ampsweep.simulate(model="ising", h=0.8, beta="auto", N=1024, precision=0.08)
    assert set(runs.status.values.flat) <= {"probed", "not_run"}
    assert ampsweep.fit_thresholds(runs).kind == "stability"
    for criterion in ("converged", {"observable": "rate", "below": 0.9}):
        table = ampsweep.fit_thresholds(runs, criterion=criterion)
        assert np.isnan(table.midpoint) and "only probed" in table.reason.item()


def test_a_store_without_growth_is_judged_by_its_own_success():
    keys = {"model": "ising", "h": 1, "N": 64, "beta": [1.1, 1.4, 1.7, 2, 2.4], "target_step": 1e-10}
    runs = ampsweep.simulate(**keys, seeds=12)
    older = runs.drop_vars("growth").assign(success=1.0 * (runs.status == "converged"))
    table, by_status = ampsweep.fit_thresholds(older), ampsweep.fit_thresholds(runs, criterion="converged")
    assert table.kind == by_status.kind == "slow" and table.midpoint == by_status.midpoint
    assert table.threshold_theory == by_status.threshold_theory == ampsweep.predict(**keys).beta_at


def test_an_algorithm_outside_its_theory_still_gets_its_threshold_measured():
    runs = ampsweep.simulate(
        rho=0.1, alpha="auto", ensemble="dct", algorithm="gamp", N=[256, 1024], max_runs=400
    )
    table = ampsweep.fit_thresholds(runs)
    assert table.verdict == "no_theory" and 0.1 < table.threshold < 1


def test_an_error_curve_is_judged_point_by_point():
    table = ampsweep.fit_thresholds(
        ampsweep.simulate(rho=0.2, noise=0.01, alpha=[0.2, 0.5, 1], N=1000, seeds=60)
    )
    assert table.verdict == "agrees" and np.isnan(table.threshold)


def test_a_control_that_a_curve_does_not_take():
    keys = {"ensemble": ["gaussian", "conditioned"], "kappa": [1, 10], "control": "kappa"}
    table = ampsweep.fit_thresholds(ampsweep.simulate(rho=0.1, alpha=0.23, N=200, seeds=3, **keys))
    assert "repeat along it" in table.reason.sel(ensemble="gaussian").item()


def test_a_budget_under_noise_has_one_cut_for_runs_and_theory():
    keys = {"rho": 0.3, "noise": 1e-6, "max_iterations": 20, "alpha": "auto", "N": [200, 800]}
    table = ampsweep.fit_thresholds(ampsweep.simulate(**keys, precision=0.03))
    assert table.verdict == "agrees"


def test_a_jump_too_small_to_show_keeps_the_search_near_it():
    runs = ampsweep.simulate(rho=0.1, noise=5e-4, alpha="auto", N=[128, 256], max_runs=800)
    assert runs.alpha.max() < 1 and "two clusters" in ampsweep.fit_thresholds(runs).reason.item()


def test_a_criterion_does_not_bring_back_a_withheld_prediction():
    keys = {"model": "ising", "h": 1, "beta": [1.1, 1.8], "criterion": {"observable": "rate", "below": 0.6}}
    adaptive, fixed = resolve(keys | {"N": 100, "algorithm": ["adaptive", "fixed"]}).curves
    assert np.isfinite(expected(adaptive).theory) and np.isnan(expected(fixed).theory)


def test_theory_is_not_searched_for_an_observable_that_it_never_predicts(monkeypatch):
    keys = {
        "model": "ising",
        "h": 1,
        "beta": "auto",
        "criterion": {"observable": "tap_residual", "below": 1e-6},
    }
    (curve,) = resolve(keys).curves
    monkeypatch.setattr(type(curve.model()), "predict", lambda self: pytest.fail("theory was solved"))
    assert expected(curve).kind == "unknown"


def test_a_cut_on_another_error_may_be_out_of_reach_too():
    runs = ampsweep.simulate(rho=0.3, alpha=[0.4, 0.7], N=200, seeds=4)
    table = ampsweep.fit_thresholds(runs, criterion={"observable": "gen_mse", "below": 1e-10})
    assert "`target_mse`" in table.reason.item()


@pytest.mark.parametrize(
    "keys",
    [
        {"channel": "abs", "noise": 0.3},
        {"channel": "abs", "noise": 0.3, "student_noise": 0.4},
        {"channel": "abs", "noise": 0.3, "algorithm": "vamp"},
        {"model": "committee", "K": 2},
        {"model": "multilayer", "layer1_ratio": 2, "layer1_channel": "abs"},
    ],
)
def test_a_budget_from_a_symmetric_start_has_no_predicted_error(keys):
    (curve,) = resolve(keys | {"prior": "gaussian", "alpha": 3, "N": 100, "max_iterations": 8}).curves
    values = curve.model(3).predict()
    assert "mmse" in values and not {"mse", "variance", "gen_mse"} & set(values)


def test_the_sign_is_factored_out_for_a_symmetric_student():
    keys = {"prior": "bernoulli", "rho": 0.3, "student_prior": "gauss_bernoulli", "channel": "abs"}
    runs = ampsweep.simulate(**keys, alpha=2, N=400, seeds=8)
    # With the wrong sign the error is 4ρ.
    assert (runs.mse < 0.6).all() and (runs.status == "recovered").any()


def test_a_mismatched_student_costs_no_theory_of_its_own(monkeypatch):
    monkeypatch.setattr(Mismatched, "transition", lambda self: pytest.fail("the slow curve was traced"))
    for curve in resolve(
        {"rho": 0.3, "student_rho": 0.21, "alpha": 0.6, "algorithm": ["gamp", "vamp"], "N": 100}
    ).curves:
        assert curve.model(0.6, 100).cost().seconds > 0
