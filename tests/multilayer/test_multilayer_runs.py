"""Multi-layer AMP against GAMP, the exact posterior and state evolution, and as a study."""

import numpy as np
import pytest
import xarray as xr

import ampsweep
from ampsweep.core.errors import StudyError
from ampsweep.core.protocol import Streams
from ampsweep.message_passing import gamp, vamp
from ampsweep.message_passing.layers import levels
from ampsweep.message_passing.stopping import StopRule
from ampsweep.models.multilayer.amp import StackAmp
from ampsweep.operators.dense import Dense
from ampsweep.operators.factored import factor
from support.layers import layered, model, unlayered
from support.runs import assert_mean, assert_same_law

HAAR, CONDITIONED = {"ensemble": "haar"}, {"ensemble": "conditioned", "kappa": 10.0}


def test_a_study_without_layers_is_glm_run_for_run():
    keys = {"rho": 0.3, "alpha": [0.4, 0.6], "N": 200, "seeds": 3}
    ours, glm = ampsweep.simulate(model="multilayer", **keys), ampsweep.simulate(**keys)
    for name in ("status", "mse", "iterations"):
        np.testing.assert_array_equal(ours[name], glm[name])


@pytest.mark.parametrize("channel", ["linear", "abs", "sign"])
def test_without_layers_the_iteration_is_gamp(channel):
    glm = model(prior="gauss_bernoulli", rho=0.3, channel=channel, N=300, traces=True)
    ours, theirs = unlayered(glm).run(Streams(0)), glm.run(Streams(0))
    assert ours.status == theirs.status
    np.testing.assert_allclose(ours.values["mse_trace"], theirs.values["mse_trace"], rtol=1e-6)


# On i.i.d. matrices Σ comes from the residuals, which moves the fixed point by a share of order 1/N.
@pytest.mark.parametrize(
    ("algorithm", "iid", "share", "ensembles"),
    [
        (gamp, False, 1e-4, [{}, {}, {}]),
        (gamp, True, 10 / 600, [{}, {}, {}]),
        (vamp, False, 1e-8, [CONDITIONED, HAAR, CONDITIONED]),
        (vamp, False, 1e-8, [HAAR, CONDITIONED, {}]),
    ],
)
def test_a_linear_gaussian_stack_finds_the_exact_posterior_mean(algorithm, iid, share, ensembles):
    n, rng, (outer, first, second) = 600, np.random.default_rng(0), ensembles
    layers = ("linear", 1.5, first | {"noise": 0.1}), ("linear", 2, second)
    point = model(*layers, **outer, noise=0.05, alpha=0.6, N=n, sampler="dense")
    F, W1, W2 = (np.asarray(ensemble.draw(rng, spec).toarray(), float) for ensemble, spec in point.matrices)
    x = W1 @ W2 @ rng.standard_normal(200) + 0.1**0.5 * rng.standard_normal(n)
    y = F @ x + 0.05**0.5 * rng.standard_normal(len(F))
    dense = [factor(matrix) if algorithm is vamp else Dense(matrix) for matrix in (F, W1, W2)]
    run = StackAmp(algorithm, point.stack, dense, [n if iid else None] * 3, y).run(
        rng, StopRule(n, early=False)
    )

    covariance = W1 @ W2 @ W2.T @ W1.T + 0.1 * np.eye(n)
    pull = F.T @ np.linalg.solve(F @ covariance @ F.T + 0.05 * np.eye(len(F)), y)
    exact = [covariance @ pull, W2 @ W2.T @ W1.T @ pull, W2.T @ W1.T @ pull]
    assert run.status == "converged"
    for level, mean in zip(levels(run.state), exact, strict=True):
        assert np.mean((level.mean - mean) ** 2) < share * level.variance


@pytest.mark.parametrize(
    "keys",
    [
        layered(("relu", 3), channel="abs", noise=0.01, alpha=0.6),
        layered(("sign", 2), prior="bernoulli", rho=0.4, alpha=0.2),
        layered(
            ("relu", 1.5, {"ensemble": "rademacher"}), ("sign", 2, {"noise": 0.1}), channel="sign", alpha=1
        ),
        layered(("relu", 3, HAAR), **CONDITIONED, noise=0.01, alpha=0.5),
        layered(("relu", 3, CONDITIONED), **HAAR, channel="abs", noise=0.01, alpha=0.6),
        layered(
            ("relu", 1.5), ("relu", 0.8, HAAR), prior="rademacher", channel="sign", ensemble="dct", alpha=1.3
        ),
    ],
)
def test_runs_follow_state_evolution_layer_by_layer(keys):
    keys = keys | {"traces": True, "max_iterations": 6}
    runs, theory = ampsweep.simulate(**keys, N=3000, seeds=24), model(**keys).predict()
    assert_mean(runs.layer_mse_trace.transpose("seed", "layer", "iteration"), theory["layer_mse_trace"])
    assert_mean(runs.variance, theory["variance"])
    assert_mean(runs.gen_mse, theory["gen_mse"])
    np.testing.assert_array_equal(runs.layer_mse.sel(layer=0), runs.mse)


def test_no_run_alternates_for_ever_between_ill_conditioned_matrices():
    ill = {"ensemble": "conditioned", "kappa": 1e4}
    keys = layered(("relu", 2, ill), **ill, prior="gauss_bernoulli", rho=0.3, noise=1e-3, alpha=0.5)
    runs = ampsweep.simulate(**keys, N=300, seeds=40)
    # Undamped, about one run in seven alternates, at up to many times the error that it claims.
    assert (runs.status != "converged").sum() <= 1
    assert_mean(runs.mse - runs.variance, 0.0)


@pytest.mark.parametrize("matrix", [{}, HAAR])
def test_deeper_levels_reach_their_fixed_point_after_the_signal_is_exact(matrix):
    keys = layered(("sign", 3, matrix), alpha=2.0)
    runs = ampsweep.simulate(**keys, N=3000, seeds=20)
    assert (runs.status == "recovered").all()
    perceptron = ampsweep.predict(prior="gaussian", channel="sign", alpha=3, **matrix)
    assert_mean(runs.layer_mse.sel(layer=1), perceptron.mse)


@pytest.mark.parametrize("target_mse", [1e-8, 1e-20])
def test_a_signal_that_is_exact_in_one_step_does_not_mislead_its_layer(target_mse):
    keys = layered(("relu", 2, HAAR | {"noise": 0.01}), **HAAR, alpha=1.0, target_mse=target_mse)
    runs = ampsweep.simulate(**keys, N=1000, seeds=12)
    assert (runs.iterations == 1).all()
    assert_mean(runs.layer_mse.sel(layer=1), ampsweep.predict(**keys).layer_mse.sel(layer=1))


@pytest.mark.parametrize(("layer", "channel"), [("abs", "linear"), ("linear", "abs"), ("sign", "abs")])
@pytest.mark.parametrize("matrix", [{}, HAAR])
def test_a_symmetric_level_is_found_up_to_its_sign(layer, channel, matrix):
    keys = layered((layer, 4, matrix), prior="rademacher", channel=channel)
    runs = ampsweep.simulate(**keys, alpha=1.2, N=800, seeds=10)
    assert (runs.status == "recovered").all()
    assert runs.layer_mse.max() < 1e-5


def test_the_matrix_free_sampler_has_the_law_of_the_dense_one(matrix_free):
    keys = layered(("relu", 2), noise=0.05, alpha=0.6, N=200, max_iterations=8)
    runs = ampsweep.simulate(**keys, sampler=["auto", "dense"], seeds=150)
    assert_same_law(*runs.mse.transpose("sampler", "seed"))


def test_the_nudge_of_an_even_layer_outlasts_weak_early_messages():
    runs = ampsweep.simulate(**layered(("door", 6)), channel="abs", alpha=1.5, N=600, seeds=14)
    assert (runs.status == "recovered").all()
    # Half of the runs find the signal with the sign that explains it, and go on to its input.
    assert runs.layer_mse.sel(layer=1).min() < 0.1


@pytest.mark.parametrize("matrix", [{}, HAAR])
def test_a_study_finds_the_threshold(matrix):
    keys = layered(
        ("sign", 3, matrix), **matrix, N=[400, 1600], alpha=np.linspace(0.22, 0.4, 7).round(3).tolist()
    )
    assert ampsweep.fit_thresholds(ampsweep.simulate(**keys, precision=0.1, seeds=10)).verdict == "agrees"


@pytest.mark.parametrize("name", ["ensemble", "layer1_ensemble"])
def test_gamp_on_other_ensembles_runs_without_theory(name):
    keys = layered(("sign", 3), **{name: "dct"}, algorithm="gamp")
    runs = ampsweep.simulate(**keys, alpha=[0.1, 0.9], N=128, seeds=2)
    assert (runs.status.sel(alpha=0.9) == "recovered").all()
    assert ampsweep.fit_thresholds(runs).verdict == "no_theory"
    assert not model(**keys).predict()


def test_the_rows_of_a_file_limit_the_theory(tmp_path):
    np.save(tmp_path / "F.npy", np.random.default_rng(0).standard_normal((60, 200)))
    keys = layered(("linear", 2, HAAR), ensemble="file", matrix=str(tmp_path / "F.npy"), alpha=0.25)
    theory = ampsweep.predict(**keys)
    # Recovery needs α = 0.5, and the file has rows for 0.3. Its new rows need not be isotropic.
    assert theory.mse == pytest.approx(0.5, abs=0.02)
    assert theory[["alpha_amp", "alpha_it", "gen_mse"]].isnull().all().to_array().all()


def test_a_layers_keys_are_swept_like_any_other():
    keys = layered(
        (["linear", "relu"], [2, 3], {"noise": [0, 0.1]}), alpha=0.8, N=100, seeds=2, max_iterations=5
    )
    runs = ampsweep.simulate(**keys)
    assert set(runs.mse.dims) == {"layer1_channel", "layer1_ratio", "layer1_noise", "seed"}
    assert len(np.unique(runs.mse)) == runs.mse.size
    xr.testing.assert_equal(runs.mse, ampsweep.simulate(**keys).mse)
    assert model(("relu", 3), N=100).realised("layer1_ratio", 3) == 100 / 33


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"layer1_ratio": 2, "layer3_ratio": 2}, "`layer2_ratio` is missing"),
        ({"layer2_ratio": 2}, "`layer1_ratio` is missing"),
        ({"layer1_channel": "relu"}, "`layer1_ratio` is missing"),
        ({"layer0_ratio": 2}, "layer0_ratio"),
        ({"layer1_ratio": 0}, "`layer1_ratio` cannot be 0"),
        ({"layer1_ratio": 500}, "`layer1_ratio` = 500"),
        ({"layer1_ratio": 2, "layer1_flip": 0.1}, "layer1_flip"),
        ({"layer1_ratio": 2, "layer2_ratio": 2, "layer2_channel": "quantizer"}, "`layer2_bits` is missing"),
        ({"layer1_ratio": 2, "layer1_channel": "door", "layer1_door_width": 10}, "layer 1 gives the same"),
        ({"layer1_ratio": 2, "student_noise": 0.1}, "student_noise"),
        ({"layer1_ratio": 2, "start": "informed"}, "`start` works with .* not with layers"),
    ],
)
def test_bad_layers_are_refused_by_name(keys, cause):
    with pytest.raises(StudyError, match=cause):
        ampsweep.simulate(**layered(), **keys, alpha=1, N=100, seeds=1)


def test_runs_that_fail_near_the_threshold_do_not_blow_up():
    runs = ampsweep.simulate(**layered(("relu", 4)), alpha=0.29, N=200, seeds=40)
    assert set(runs.status.values) == {"recovered", "stalled"}
