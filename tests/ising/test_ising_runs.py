import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import ks_2samp

import ampsweep
from ampsweep.core.component import Keys
from ampsweep.core.errors import StudyError
from ampsweep.core.identity import streams
from ampsweep.core.study import Root
from ampsweep.message_passing.stopping import StopRule
from ampsweep.models.ising.iteration import Adaptive, Fixed
from ampsweep.models.ising.memory import STEPS, memory_terms
from ampsweep.models.ising.trajectory import follow
from ampsweep.symmetric_ensembles.base import Rotated
from support.spins import exact_magnetisation, sk_matrix

FIGURE_1 = {"ensemble": "sk", "beta": 1, "h": 1}
FIGURE_2 = {"ensemble": "signed_dct", "beta": 2, "h": 2}
ROM = {"ensemble": "rom", "beta": 2, "h": 2}
WISHART = {"ensemble": "wishart", "load": 0.5, "beta": 0.8, "h": 1}


def ising(**keys):
    return Keys({"model": "ising", **keys}).build(Root).model


def runs(count, **keys):
    model = ising(**keys)
    outcomes = [model.run(stream) for stream in streams(model, 0, range(count))]
    values = {name: [outcome.values[name] for outcome in outcomes] for name in outcomes[0].values}
    return values | {"status": [outcome.status for outcome in outcomes]}


def assert_mean(samples, expected, bias):
    """Within four standard errors, beside a finite-size `bias`."""
    assert abs(np.mean(samples) - expected) < 4 * np.std(samples, ddof=1) / math.sqrt(len(samples)) + bias


@pytest.mark.parametrize("algorithm", ["adaptive", "fixed"])
@pytest.mark.parametrize("point", [FIGURE_1, FIGURE_2, ROM, WISHART])
def test_steps_fall_to_rounding_at_the_predicted_rate(point, algorithm):
    n = 4000
    found, theory = runs(8, **point, N=n, algorithm=algorithm, traces=True), ising(**point, N=n).predict()
    assert set(found["status"]) == {"converged"}
    assert max(found["tap_residual"]) < 1e-13
    assert np.median([trace[-1] for trace in found["step_trace"]]) < 1e-29
    assert_mean(found["chi"], theory["chi"], 1 / n)
    if algorithm == "adaptive" or point is not WISHART:
        assert_mean(found["rate"], theory["rate"], 10 / n)


def test_steps_follow_the_theory_from_the_first():
    keys = {"beta": 1.6, "h": 1, "N": 30_000, "traces": True, "max_iterations": 10}
    found = runs(6, **keys)
    assert set(found["status"]) == {"max_iterations"}
    for logs, expected in zip(
        np.log(found["step_trace"]).T, ising(**keys).predict()["step_trace"], strict=True
    ):
        assert_mean(logs, math.log(expected), 0.01)


def test_the_printed_iteration_fails_inside_the_stable_phase_and_claims_no_theory():
    keys = {"beta": 1.55, "h": 1, "N": 4000, "target_step": 1e-10}
    assert set(runs(5, **keys)["status"]) == {"converged"}
    assert set(runs(5, **keys, algorithm="fixed")["status"]) <= {"stalled", "diverged"}
    assert ising(**keys).transition().theory == pytest.approx(1.911307)
    assert math.isnan(ising(**keys, algorithm="fixed").transition().theory)
    assert ising(**keys, algorithm="fixed").transition().kind != ising(**keys).transition().kind


@pytest.mark.parametrize(("beta", "h"), [(0.9, 0.3), (1.2, 0.5)])
def test_the_collective_mode_is_tamed_at_weak_fields(beta, h):
    """Undamped, the norm of γ decays at 0.32 a step at the first point and hardly at all at the second."""
    keys = {"beta": beta, "h": h, "N": 20_000, "target_step": 1e-10}
    found = runs(6, **keys)
    assert set(found["status"]) == {"converged"}
    assert_mean(found["rate"], ising(**keys).predict()["rate"], 0.01)


def test_convergence_is_lost_across_the_line():
    assert set(runs(10, beta=1.3, h=1, N=1000)["status"]) == {"converged"}
    assert set(runs(10, beta=3.0, h=1, N=1000)["status"]) == {"stalled"}


def test_neither_stop_nor_extrapolation_changes_many_verdicts():
    keys = {"beta": 1.7, "h": 1, "N": 128}
    default, loose = runs(60, **keys), runs(60, **keys, target_step=1e-10)
    plain = runs(60, **keys, early_stop=False, max_iterations=1500, target_step=1e-10)
    converged = np.array(default["status"]) == "converged"
    assert 15 < converged.sum() < 45
    assert np.array(default["tap_residual"])[converged].max() < 1e-12
    assert loose["status"] == default["status"]
    # About 1 run in 100 converges after it would have been given up.
    assert np.sum(converged != (np.array(plain["status"]) == "converged")) <= 3
    np.testing.assert_allclose(
        np.array(default["chi"])[converged], np.array(plain["chi"])[converged], atol=1e-3
    )


def test_a_budget_moves_the_predicted_threshold_as_it_moves_the_runs():
    keys = {"h": 1, "N": 10_000, "max_iterations": 30}
    limit = ising(**keys, beta=1).transition().theory
    assert set(runs(3, **keys, beta=limit - 0.1)["status"]) == {"converged"}
    assert set(runs(3, **keys, beta=limit + 0.1)["status"]) == {"max_iterations"}


@pytest.mark.parametrize("point", [FIGURE_1 | {"beta": 1.3}, ROM, WISHART])
@pytest.mark.parametrize(("n", "budget", "whole"), [(10, 12, False), (10, 12, True), (60, 6, False)])
def test_samplers_agree_in_law(point, n, budget, whole, monkeypatch):
    monkeypatch.setattr("ampsweep.operators.haar._all_at_once", lambda *_: whole)
    keys = point | {"N": n, "max_iterations": budget}
    lazy, dense = runs(200, **keys), runs(200, **keys, sampler="dense")
    for name in ("chi", "tap_residual", "rate"):
        assert ks_2samp(lazy[name], dense[name]).pvalue > 0.01 / 27


@pytest.mark.parametrize("point", [FIGURE_1, FIGURE_2])
def test_memory_vanishes_as_one_over_n_unless_the_traces_stay(point):
    def term(n, **keys):
        return np.median(runs(5, **point, N=n, memory=True, max_iterations=6, **keys)["memory_term"], axis=0)

    small, large = term(100), term(600)
    assert np.all(large < small / 2)
    assert np.all(large < 3 / 600)
    assert np.all(term(300, algorithm="naive") > 0.05)


def test_memory_is_the_diagonal_of_the_true_response():
    n, rng = 20, np.random.default_rng(0)
    iteration = Fixed(Rotated.of(0.8 * sk_matrix(n, rng)), 1.0)
    opening = follow(iteration, iteration.start(rng), StopRule(n), STEPS).opening

    def outputs(gamma):
        for step in opening[2:]:
            gamma = iteration.step(gamma).gamma
            yield (np.tanh(1 + gamma) - iteration.chi * gamma) / step.slope.mean()

    first = opening[0].gamma
    diagonal = [
        (np.array(list(outputs(first + nudge))) - list(outputs(first - nudge))) @ nudge / 2e-12
        for nudge in 1e-6 * np.eye(n)
    ]
    expected = np.mean(np.square(diagonal), axis=0)
    np.testing.assert_allclose(memory_terms(iteration.couplings, opening), expected, rtol=1e-4)


def test_recording_changes_no_result():
    plain, recorded = runs(2, **FIGURE_1, N=300), runs(2, **FIGURE_1, N=300, memory=True, traces=True)
    assert plain == {name: recorded[name] for name in plain}


@pytest.mark.parametrize("kind", [Adaptive, Fixed])
def test_magnetisations_match_exact_enumeration(kind):
    n, h, rng = 16, 0.6, np.random.default_rng(0)
    couplings = 0.3 * sk_matrix(n, rng, diagonal=False)
    iteration = kind(Rotated.of(couplings), h)
    gamma = follow(iteration, iteration.start(rng), StopRule(n, floor=1e-30)).gamma
    exact = exact_magnetisation(couplings, np.full(n, h))
    # The spread of Σ_j J_ij² (1 − m_j²) between spins, β² √(2/N), is what one Onsager term leaves out.
    assert np.sqrt(np.mean((np.tanh(h + gamma) - exact) ** 2)) < 0.5 * 0.3**2 * math.sqrt(2 / n)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    st.sampled_from([FIGURE_1, FIGURE_2, ROM, WISHART | {"load": 1.0}]),
    st.sampled_from(["adaptive", "fixed", "naive"]),
    st.sampled_from([0, 1e-9, 0.5, 2, 1000]),
    st.sampled_from([1e-12, -0.1, 3, 50]),
    st.sampled_from([1, 2, 3, 17]),
)
def test_every_run_has_a_status_and_finite_values(point, algorithm, beta, h, n):
    keys = point | {"beta": beta, "h": h, "N": n, "algorithm": algorithm}
    found = runs(1, **keys)
    assert np.isfinite([found["chi"], found["tap_residual"]]).all()
    assert found["status"] != ["converged"] or found["tap_residual"][0] < 1e-9
    assert all(np.isfinite(value) for value in ising(**keys).predict().values())


def test_a_listed_spectrum_is_resampled_to_each_size(tmp_path):
    path = tmp_path / "eigenvalues.txt"
    np.savetxt(path, np.random.default_rng(0).exponential(size=37))
    keys = {"model": "ising", "ensemble": "spectrum", "eigenvalues": str(path), "beta": 0.3, "h": 1}
    found, theory = ampsweep.simulate(**keys, N=5000, seeds=8), ampsweep.predict(**keys)
    assert (found.success == 1).all()
    assert_mean(found.chi.values, theory.chi.item(), 1e-3)
    assert_mean(found.rate.values, theory.rate.item(), 5e-3)


def test_the_store_numbers_lags_from_two():
    found = ampsweep.simulate(model="ising", **FIGURE_1, N=50, seeds=1, memory=True)
    assert found.memory_term.lag.values.tolist() == [2, 3, 4, 5]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"beta": 1}, "`h` is missing"),
        ({"beta": 1, "h": 0}, "`h` cannot be 0"),
        ({"beta": -1, "h": 1}, "`beta` cannot be"),
        (WISHART | {"load": 1e-3}, "no pattern"),
    ],
)
def test_bad_keys_are_named(keys, cause):
    with pytest.raises(StudyError, match=cause):
        ampsweep.simulate(model="ising", N=20, seeds=1, **keys)


def test_single_precision_follows_the_same_path():
    point = {"model": "ising", "h": 1, "beta": 1.3, "N": 2000, "seeds": 3, "traces": True}
    single, double = (ampsweep.simulate(**point, target_step=step) for step in (1e-12, 1e-13))
    steps = slice(1, int(single.iterations.min()))
    np.testing.assert_allclose(
        single.step_trace.sel(iteration=steps), double.step_trace.sel(iteration=steps), 1e-3
    )
    assert (single.status == "converged").all() and (single.tap_residual < 1e-5).all()
