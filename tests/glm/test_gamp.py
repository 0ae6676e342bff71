"""GAMP and soft thresholding against their state evolution."""

import numpy as np
import pytest

from ampsweep import fit_thresholds, predict, simulate
from ampsweep.core.identity import streams
from ampsweep.ensembles.gaussian import Gaussian
from ampsweep.message_passing.protocols import State
from ampsweep.message_passing.symmetry import Symmetry
from ampsweep.models.glm import Glm
from ampsweep.models.glm.algorithms.gamp import Gamp
from ampsweep.models.glm.teacher import Teacher
from ampsweep.schema.resolve import resolve
from support.components import channels, priors
from support.runs import assert_mean


def compare(names, seeds, N, **keys):
    runs, theory = simulate(seeds=seeds, N=N, **keys), predict(**keys)
    for name in names:
        assert_mean(runs[name], theory[name].item())
    return runs, theory


@pytest.mark.parametrize(
    ("keys", "steps"),
    [
        ({"rho": 0.3, "alpha": 0.6, "N": 100_000}, 25),
        ({"rho": 0.2, "alpha": 0.5, "N": 100_000, "noise": 0.01}, 10),
        ({"rho": 0.3, "alpha": 0.6, "N": 10_000, "ensemble": "rademacher"}, 10),
        ({"rho": 0.3, "alpha": 0.6, "N": 6000, "ensemble": "sparse", "density": 0.25}, 8),
        ({"rho": 0.3, "alpha": 0.4, "N": 30_000, "student_rho": 0.1}, 10),
        ({"rho": 0.3, "alpha": 0.8, "N": 30_000, "algorithm": "lasso_amp"}, 10),
    ],
    ids=str,
)
def test_step_by_step(keys, steps):
    keys = keys | {"traces": True, "max_iterations": steps}
    traces = np.log(simulate(seeds=16, **keys).mse_trace.transpose("seed", "iteration").values)
    expected = np.log(predict(**keys).mse_trace.values)
    assert traces.shape[1] == len(expected) == steps
    assert_mean(traces, expected)
    # The comparison is sharp enough to notice a lag of one step.
    with pytest.raises(AssertionError):
        assert_mean(traces[:, 1:], expected[:-1])


@pytest.mark.parametrize("channel", channels(), ids=repr)
@pytest.mark.parametrize("prior", priors(), ids=repr)
def test_every_prior_with_every_channel(prior, channel):
    # Far from every threshold. Symmetric models are at zero overlap there; they have their own tests below.
    model = Glm(prior=prior, channel=channel, ensemble=Gaussian(), algorithm=Gamp(), alpha=0.25, N=2000)
    outcomes, theory = [model.run(run) for run in streams(model, 0, range(10))], model.predict()
    assert {outcome.status for outcome in outcomes} <= {"converged", "stalled"}
    for name in ("mse", "variance", "gen_mse", *["gen_error"] * channel.discrete):
        assert_mean(
            [outcome.values[name] for outcome in outcomes], theory[name], bias=5 / model.M * theory[name]
        )


@pytest.mark.parametrize(
    "keys",
    [
        {"prior": "rademacher", "channel": "sign", "alpha": 1.0},
        {"rho": 0.2, "channel": "sign", "flip": 0.05, "alpha": 2},
        {"rho": 0.2, "channel": "relu", "output_noise": 0.01, "alpha": 1},
        {"prior": "gaussian", "channel": "abs", "noise": 0.02, "alpha": 2},
        {"prior": "gaussian", "channel": "door", "door_width": 1, "noise": 0.01, "alpha": 3},
    ],
    ids=str,
)
def test_well_informed_fixed_points(keys):
    compare(("mse", "variance", "gen_mse"), 12, 4000, **keys)


@pytest.mark.parametrize("channel", [channel for channel in channels() if channel.noise], ids=repr)
def test_generalisation_against_fresh_rows(channel):
    """For an estimate that is neither calibrated nor of the right length."""
    rng, channel = np.random.default_rng(0), channel.bound(1.0)
    signal = rng.standard_normal(20)
    state = State(mean=0.6 * signal + 0.5 * rng.standard_normal(20), variance=0.2, change=0.0)
    scores = Teacher(channel, signal, Symmetry(), rng).score(state, channel)
    rows = rng.standard_normal((20_000, 20)) / np.sqrt(20)
    y, omega = channel.sample(rng, rows @ signal), rows @ state.mean
    assert_mean((y - channel.predict(omega, 0.2)) ** 2, scores["gen_mse"])
    if channel.discrete:
        assert_mean(y != channel.classify(omega, 0.2), scores["gen_error"])


@pytest.mark.parametrize(
    "keys", [{"prior": "gaussian", "channel": "abs"}, {"prior": "rademacher", "channel": "door"}], ids=str
)
def test_symmetric_models_recover_just_above_the_threshold(keys):
    threshold = predict(**keys).alpha_amp.item()
    above = simulate(alpha=round(1.05 * threshold, 3), N=16_000, seeds=4, **keys)
    assert (above.status == "recovered").all()
    # The error is taken up to sign.
    assert (above.overlap > 0.9).all()
    assert not (
        simulate(alpha=round(0.9 * threshold, 3), N=2000, seeds=2, **keys).status == "recovered"
    ).any()


def test_the_chance_norm_of_a_sparse_signal_is_not_taken_for_a_wrong_model():
    # A run that makes this mistake falls back to zero and converges there, about one time in seven.
    runs = simulate(rho=0.05, channel="abs", alpha=0.8, N=500, seeds=100)
    assert (runs.status == "converged").sum() <= 2
    assert (runs.status == "recovered").mean() > 0.9


@pytest.mark.parametrize("student_rho", [0.2, 0.5])
def test_the_symmetric_start_outlasts_a_first_variance_that_is_too_large(student_rho):
    keys = {"rho": 0.1, "student_rho": student_rho, "channel": "abs", "noise": 0.003, "alpha": 1.0}
    model = resolve(keys | {"N": 8000}).model({})
    # State evolution gives 0.00065 and 0.00086. A run whose start has died out rests at 0.1.
    assert max(model.run(stream).values["mse"] for stream in streams(model, 0, range(6))) < 0.002


def test_the_symmetric_start_knows_nothing():
    runs = simulate(prior="gaussian", channel="abs", alpha=2, N=4000, seeds=20, max_iterations=1)
    assert (runs.overlap < 1e-4).all()
    below = simulate(prior="gaussian", channel="abs", alpha=0.3, N=4000, seeds=5)
    assert (below.status == "converged").all()
    # At finite N one run in ten finds a shallow minimum beside zero.
    assert below.overlap.median() < 1e-4


def test_a_mismatched_student_claims_the_wrong_error():
    keys = {"rho": 0.2, "student_rho": 0.4, "alpha": 0.5, "noise": 0.01}
    runs, _ = compare(("mse", "variance"), 20, 10_000, **keys)
    assert (runs.status == "converged").all()
    compare(("mse", "variance"), 20, 4000, rho=0.2, alpha=0.5, noise=0.01, student_noise=0.1)
    compare(("mse", "gen_error"), 20, 4000, rho=0.3, alpha=1, channel="sign", student_channel="logistic")
    compare(("mse",), 8, 3000, prior="gaussian", channel="abs", alpha=2, noise=0.01, student_noise=0.05)


def test_an_unstable_fixed_point_gives_the_error_but_never_settles():
    runs, theory = compare(("mse",), 8, 4000, rho=0.3, student_rho=0.1, alpha=0.4)
    assert theory.stable == 0
    assert (runs.status == "stalled").all()


@pytest.mark.parametrize(("rho", "line"), [(0.1, 0.3287935), (0.3, 0.6455723)])
def test_soft_thresholding_has_the_donoho_tanner_line(rho, line):
    # The transition is about 0.7/√N wide, so these lie five widths from it.
    runs = simulate(
        algorithm="lasso_amp", rho=rho, alpha=[round(line + gap, 3) for gap in (-0.05, 0.05)], N=5000, seeds=3
    )
    np.testing.assert_array_equal((runs.status == "recovered").mean("seed"), [0, 1])


def test_a_budget_moves_the_threshold_as_state_evolution_says():
    keys = {"rho": 0.3, "max_iterations": 40}
    threshold = predict(**keys).alpha_amp.item()
    assert threshold > 0.55
    runs = simulate(
        alpha=[round(threshold + gap, 4) for gap in (-0.012, 0, 0.012)], N=30_000, seeds=24, **keys
    )
    low, middle, high = (runs.status == "recovered").sum("seed").values
    assert set(runs.status.values.ravel()) == {"recovered", "max_iterations"}
    # Of 24 fair coins, fewer than 3 or more than 21 fall heads with a chance of 4e-5.
    assert low < 3 <= middle <= 21 < high


def test_oscillations_do_not_hold_up_runs_far_above_the_threshold():
    runs = simulate(ensemble="sparse", density=0.05, rho=0.3, alpha=0.62, N=1000, seeds=20)
    assert (runs.status == "recovered").all()


def test_outside_its_theory_gamp_diverges_and_is_not_judged():
    keys = {"algorithm": "gamp", "ensemble": "conditioned", "kappa": 100, "rho": 0.2, "alpha": 0.6}
    runs, theory = simulate(N=200, seeds=3, **keys), predict(**keys)
    assert (runs.status == "diverged").all()
    assert (runs.success == 0).all()
    assert np.isfinite(runs.mse).all()
    assert np.isnan([theory.mse, theory.alpha_amp]).all()
    sweep = simulate(
        algorithm="gamp", ensemble="dct", rho=0.2, alpha=[0.3, 0.35, 0.4, 0.45], N=[128, 256], seeds=8
    )
    assert fit_thresholds(sweep).verdict == "no_theory"
