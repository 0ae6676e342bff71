"""An algorithm does not know whether its student is right, and is scored on rows like its own."""

from dataclasses import dataclass

import numpy as np
import pytest

from ampsweep import predict, simulate
from ampsweep.channels.linear import Linear
from ampsweep.core.protocol import Streams
from ampsweep.ensembles.gaussian import Gaussian
from ampsweep.message_passing.protocols import State
from ampsweep.models.glm import Glm
from ampsweep.models.glm.algorithms.base import Algorithm
from ampsweep.priors.gaussian import Gaussian as GaussianPrior
from support.runs import assert_mean


@pytest.mark.parametrize(
    "keys",
    [
        {"alpha": 0.56},
        {"alpha": 0.56, "ensemble": "dct"},
        {"alpha": 0.6, "ensemble": "sparse", "density": 0.1},
        {"alpha": 1.0, "channel": "abs"},
        {"alpha": 1.4, "channel": "abs", "ensemble": "haar"},
    ],
    ids=str,
)
def test_a_tiny_mismatch_has_a_tiny_effect(keys):
    keys = keys | {"rho": 0.3, "student_rho": [0.3, 0.3000001], "N": 128, "sampler": "dense"}
    runs = simulate(**keys, seeds=20, traces=True, max_iterations=10)
    right, wrong = runs.mse_trace.transpose("student_rho", ...).values
    np.testing.assert_allclose(wrong, right, rtol=1e-3)


def test_small_systems_do_not_diverge():
    runs = simulate(rho=0.3, student_rho=[0.3, 0.3000001, 0.31], alpha=0.56, N=128, seeds=400)
    assert not (runs.status == "diverged").any()


@pytest.mark.parametrize("algorithm", ["vamp", "gamp"])
def test_a_student_who_expects_no_noise_finds_least_squares(algorithm):
    keys = {"prior": "gaussian", "noise": 0.25, "student_noise": 0, "alpha": 2, "algorithm": algorithm}
    runs = simulate(**keys, N=1000, seeds=10)
    assert (runs.status == "converged").all()
    assert predict(**keys).mse.item() == pytest.approx(0.25)
    assert_mean(runs.mse, 0.25)


def test_a_file_is_tested_on_the_rows_that_were_left_out(tmp_path):
    n, noise, path = 300, 0.1, tmp_path / "correlated.npy"
    lags = abs(np.subtract.outer(np.arange(n), np.arange(n)))
    F = np.random.default_rng(0).standard_normal((n, n)) @ np.linalg.cholesky(0.9**lags).T
    np.save(path, F)
    keys = {"ensemble": "file", "matrix": path, "prior": "gaussian", "noise": noise}
    runs = simulate(**keys, alpha=[0.5, 1.0], seeds=20)

    seen, unseen = np.split(F * np.sqrt(n / 2) / np.linalg.norm(F[: n // 2]), 2)
    posterior = np.linalg.inv(np.eye(n) + seen.T @ seen / noise)
    assert_mean(runs.gen_mse.sel(alpha=0.5), noise + np.mean(np.vecdot(unseen @ posterior, unseen)))
    assert runs.gen_mse.sel(alpha=1.0).isnull().all()
    theory = predict(**keys, alpha=0.5)
    assert np.isfinite(theory.mse) and np.isnan(theory.gen_mse)


def test_an_algorithm_needs_only_init_and_step():
    @dataclass(frozen=True)
    class Landweber(Algorithm):
        def init(self, problem, rng):
            return State(np.zeros(problem.matrix.shape[1]), variance=1.0, change=np.inf)

        def step(self, problem, state):
            step = 0.1 * problem.matrix.adjoint(problem.y - problem.matrix.forward(state.mean))
            return State(state.mean + step, variance=np.mean(step**2) * 100, change=np.mean(step**2))

    parts = {"prior": GaussianPrior(), "channel": Linear(), "ensemble": Gaussian(), "algorithm": Landweber()}
    model = Glm(**parts, alpha=4, N=100)
    assert model.run(Streams(0)).status == "recovered"
    assert model.cost().seconds > 0
    assert model.predict()["mmse"] == 0 and "mse" not in model.predict()
