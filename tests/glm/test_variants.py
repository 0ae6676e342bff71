"""The keys `start`, `damping` and `learn`, each against its state evolution."""

import numpy as np
import pytest
from scipy.stats import binomtest

from ampsweep import fit_thresholds, predict, simulate
from ampsweep.core.errors import StudyError
from support.runs import LEVEL, assert_mean, assert_same_chance

VAMP = {"ensemble": "conditioned", "kappa": 10}
ALGORITHMS = pytest.mark.parametrize("algorithm", [{}, {"ensemble": "dct"}], ids=["gamp", "vamp"])
INFORMED = {"start": "informed"}
LEARNER = {"learn": True, "student_rho": 0.5, "student_noise": 0.1}


@pytest.mark.parametrize("algorithm", [{}, VAMP], ids=["gamp", "vamp"])
@pytest.mark.parametrize(
    "keys",
    [
        INFORMED | {"alpha": 0.3, "noise": 1e-4},
        INFORMED | {"alpha": 0.15},
        INFORMED | {"alpha": 0.08, "student_rho": 0.4, "damping": 0.3},
        INFORMED | {"alpha": 2, "channel": "sign"},
        {"alpha": 0.5, "noise": 1e-3, "damping": 0.5},
        LEARNER | {"alpha": 0.6, "noise": 0.01},
        LEARNER | {"alpha": 1.5, "noise": 0.01, "channel": "sign"},
    ],
    ids=str,
)
def test_step_by_step(keys, algorithm):
    keys = keys | algorithm | {"rho": 0.2, "traces": True, "max_iterations": 8}
    runs, theory = simulate(N=12_000, seeds=12, **keys), predict(**keys)
    traces = np.log(runs.mse_trace.transpose("seed", "iteration").values)
    expected = np.log(theory.mse_trace.values)
    assert traces.shape[1] == len(expected) == 8
    assert_mean(traces, expected)
    # The comparison is sharp enough to notice a lag of one step.
    with pytest.raises(AssertionError):
        assert_mean(traces[:, 1:], expected[:-1])
    for name in ("variance", "gen_mse", *["learned_rho", "learned_noise"] * ("learn" in keys)):
        assert_mean(np.log(runs[name]), np.log(theory[name].item()))


def test_a_symmetric_model_has_a_trace_from_an_informed_start():
    keys = INFORMED | {
        "prior": "gaussian",
        "channel": "abs",
        "alpha": 0.8,
        "traces": True,
        "max_iterations": 8,
    }
    traces = simulate(N=8000, seeds=8, **keys).mse_trace.transpose("seed", "iteration")
    assert_mean(np.log(traces), np.log(predict(**keys).mse_trace.values))


@ALGORITHMS
def test_the_two_starts_end_on_the_two_branches(algorithm):
    keys = algorithm | {"rho": 0.4, "noise": 1e-5, "alpha": 0.55, "start": ["uninformed", "informed"]}
    runs, theory = simulate(N=4000, seeds=8, **keys), predict(**keys)
    assert (theory.alpha_spinodal < theory.alpha_it).all()
    assert (theory.alpha_spinodal < 0.55).all()
    assert theory.mse.sel(start="informed") < 1e-3 * theory.mse.sel(start="uninformed")
    assert_mean(np.log(runs.mse.transpose("seed", "start")), np.log(theory.mse.values))
    # Both starts meet the same teacher.
    assert (runs.excess_sparsity.diff("start") == 0).all()


@pytest.mark.parametrize(
    ("keys", "spinodal"),
    [
        ({"rho": 0.3}, 0.3),
        ({"rho": 0.3, "channel": "relu"}, 0.6),
        ({"prior": "gaussian", "channel": "abs"}, 1),
        ({"prior": "rademacher", "channel": "sign"}, 0),
    ],
    ids=str,
)
def test_without_noise_the_good_branch_starts_where_equations_outnumber_unknowns(keys, spinodal):
    assert predict(**keys).alpha_spinodal.item() == pytest.approx(spinodal)


def test_the_spinodal_is_where_informed_iteration_leaves_the_good_branch():
    keys = {"rho": 0.2, "noise": 1e-4}
    spinodal = predict(**keys).alpha_spinodal.item()
    # With a budget the errors come from plain iteration, and not from the curve of fixed points.
    around = {"alpha": [0.999 * spinodal, 1.001 * spinodal], "max_iterations": 5000}
    below, above = predict(**keys, **INFORMED, **around).mse.values
    assert above < 0.002 < 0.05 < below


@ALGORITHMS
@pytest.mark.parametrize(
    "keys",
    [
        {"rho": 0.3, "alpha": 0.24},
        {"rho": 0.3, "alpha": 0.24, "damping": 0.7},
        {"rho": 0.3, "alpha": 0.24, "noise": 1e-14},
        {"rho": 0.3, "alpha": 0.24, "target_mse": 1e-3},
        {"prior": "gaussian", "channel": "sign", "alpha": 2},
        {"prior": "rademacher", "channel": "logistic", "alpha": 1},
    ],
    ids=str,
)
def test_starting_at_an_unstable_answer_recovers_nothing(keys, algorithm):
    runs = simulate(N=1000, seeds=4, **keys, **algorithm, **INFORMED)
    assert not (runs.status == "recovered").any()
    assert_mean(runs.mse, predict(**keys, **algorithm, **INFORMED).mse.item())
    assert not (simulate(N=1000, seeds=2, max_iterations=2, **keys, **INFORMED).status == "recovered").any()


@ALGORITHMS
@pytest.mark.parametrize(
    "keys",
    [
        {"rho": 0.3, "alpha": 0.38},
        {"rho": 0.3, "alpha": 0.38, "noise": 1e-11},
        {"prior": "rademacher", "channel": "sign", "alpha": 0.5},
    ],
    ids=str,
)
def test_a_stable_answer_is_recovered_where_an_uninformed_start_fails(keys, algorithm):
    runs = simulate(N=1000, seeds=3, start=["uninformed", "informed"], **keys, **algorithm)
    np.testing.assert_array_equal((runs.status == "recovered").mean("seed"), [0, 1])


@pytest.mark.parametrize("noise", [0, 2e-4])
def test_the_informed_threshold_is_measured_and_judged(noise):
    keys = INFORMED | {"rho": 0.2, "noise": noise}
    found = fit_thresholds(
        simulate(alpha="auto", N=[100, 300, 900] if not noise else [300, 900, 2700], precision=0.02, **keys)
    )
    theory = predict(**keys)
    assert found.verdict == "agrees"
    assert found.threshold_theory == theory.alpha_spinodal
    assert found.threshold < theory.alpha_amp - 0.02


def test_a_mismatched_student_has_a_spinodal_from_an_informed_start():
    keys = INFORMED | {"rho": 0.2, "noise": 1e-4, "student_rho": 0.3}
    spinodal = predict(**keys).alpha_spinodal.item()
    runs = simulate(alpha=[spinodal - 0.02, spinodal + 0.02], N=10_000, seeds=3, **keys)
    np.testing.assert_array_equal((runs.mse < 0.01).mean("seed"), [0, 1])


@ALGORITHMS
def test_damping_moves_no_fixed_point(algorithm):
    keys = algorithm | {"rho": 0.2, "channel": "sign", "alpha": 1.5, "damping": [0, 0.7]}
    runs = simulate(N=600, seeds=4, sampler="dense", early_stop=False, **keys)
    np.testing.assert_allclose(runs.mse.sel(damping=0.7), runs.mse.sel(damping=0), rtol=0.01)
    assert (runs.iterations.diff("damping") > 0).all()
    theory = predict(**keys)
    assert theory.mse.sel(damping=0.7) == theory.mse.sel(damping=0)


def test_the_damped_recursion_ends_at_the_undamped_fixed_point():
    keys = {"rho": 0.2, "noise": 0.01, "alpha": 0.8}
    for algorithm in ({}, VAMP):
        trace = predict(damping=0.2, traces=True, **keys, **algorithm).mse_trace
        assert trace[-1].item() == pytest.approx(predict(**keys, **algorithm).mse.item(), rel=1e-6)


def test_slow_runs_are_not_given_up_at_the_threshold():
    runs = simulate(rho=0.3, alpha=0.5, N=500, seeds=60, ensemble="dct", damping=[0, 0.9])
    recovered = runs.status == "recovered"
    assert 0.2 < recovered.mean() < 0.9
    assert_same_chance(recovered.sel(damping=0), recovered.sel(damping=0.9))


def test_damping_makes_gamp_converge_on_an_ill_conditioned_matrix():
    runs = simulate(algorithm="gamp", rho=0.1, alpha=0.7, N=300, seeds=4, damping=[0, 0.7], **VAMP)
    np.testing.assert_array_equal((runs.status == "recovered").mean("seed"), [0, 1])


def test_a_budget_moves_the_damped_threshold_as_its_state_evolution_says():
    keys = {"rho": 0.3, "damping": 0.2, "max_iterations": 25, "target_mse": 1e-4}
    threshold = predict(**keys).alpha_amp.item()
    assert threshold > predict(**keys | {"damping": 0}).alpha_amp + 0.02
    runs = simulate(alpha=[threshold + gap for gap in (-0.02, 0, 0.02)], N=15_000, seeds=20, **keys)
    low, middle, high = (runs.status == "recovered").sum("seed").values
    assert low < 3 < 17 < high
    assert binomtest(middle, 20).pvalue > LEVEL


@pytest.mark.parametrize(
    "keys",
    [
        {"rho": 0.3, "channel": "relu", "damping": 0.5},
        {"rho": 0.3, "damping": 0.5, "learn": True},
        {"rho": 0.3, "damping": 0.5, "max_iterations": 201},
    ],
    ids=str,
)
def test_what_has_no_theory_is_left_out(keys):
    theory = predict(alpha=0.9, traces=True, **{"max_iterations": 20} | keys)
    assert "mse_trace" not in theory
    assert np.isnan(theory.mse)
    runs = simulate(alpha=[0.5, 0.9], N=100, seeds=2, **{"max_iterations": 20} | keys)
    assert np.isnan(fit_thresholds(runs).threshold_theory)


def test_damping_has_no_theory_at_an_unstable_fixed_point():
    theory = predict(rho=0.3, student_rho=0.1, alpha=0.4, damping=[0, 0.5])
    assert (theory.stable == 0).all()
    np.testing.assert_array_equal(theory.mse.isnull(), [False, True])


@ALGORITHMS
def test_a_learner_finds_the_teacher(algorithm):
    keys = algorithm | {"rho": 0.2, "noise": 0.01, "alpha": 0.8}
    runs, theory = simulate(N=4000, seeds=8, **keys, **LEARNER), predict(**keys, **LEARNER)
    assert (theory.learned_rho, theory.learned_noise, theory.mse) == (0.2, 0.01, theory.mmse)
    for name in ("mse", "variance", "learned_rho", "learned_noise"):
        assert_mean(runs[name], theory[name].item())
    assert predict(**keys, **LEARNER | {"learn": False}).mse > 1.5 * theory.mse


def test_a_learner_of_the_wrong_family_has_its_own_fixed_point():
    keys = LEARNER | {"prior": "sparse_rademacher", "student_prior": "gauss_bernoulli"}
    keys |= {"rho": 0.2, "noise": 0.02, "alpha": 1.0}
    runs, theory = simulate(N=4000, seeds=8, **keys), predict(**keys)
    assert theory.learned_rho > 0.21
    assert np.isnan(theory.alpha_amp)
    for name in ("mse", "learned_rho", "learned_noise"):
        assert_mean(runs[name], theory[name].item())


@ALGORITHMS
def test_a_learner_has_the_threshold_of_a_matched_student(algorithm):
    keys = algorithm | LEARNER | {"rho": 0.3}
    threshold = predict(**keys).alpha_amp.item()
    assert threshold == pytest.approx(predict(rho=0.3).alpha_amp.item())
    runs = simulate(alpha=[threshold - 0.03, threshold + 0.03], N=8000, seeds=3, **keys)
    np.testing.assert_array_equal((runs.status == "recovered").mean("seed"), [0, 1])


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"algorithm": ["gamp", "lasso_amp"], "start": "informed"}, "`start` .* not with `lasso_amp`"),
        ({"algorithm": "lasso_amp", "damping": 0.5}, "`damping` .* not with `lasso_amp`"),
        ({"learn": True, "channel": "abs"}, "`learn` does not work with the `abs` channel"),
        ({"learn": True, "noise": 0.1, "student_noise": 0}, "`student_noise`"),
        ({"learn": True, "student_rho": 1}, "`student_rho`"),
        ({"damping": 1}, "`damping` cannot be 1"),
    ],
    ids=str,
)
def test_unsupported_combinations_are_refused_by_name(keys, cause):
    with pytest.raises(StudyError, match=cause):
        simulate(rho=0.3, alpha=1, N=50, seeds=1, **keys)
