"""Runs on the fast samplers have the law of runs on a matrix drawn in full."""

import numpy as np
import pytest

from ampsweep import simulate
from support.runs import assert_same_chance, assert_same_law

PERCEPTRON = {"prior": "rademacher", "channel": "sign"}


def both(seeds, **keys):
    """Independent runs: with one `root_seed` the two samplers would share their teachers."""
    return (
        simulate(sampler=name, root_seed=root, seeds=seeds, **keys)
        for root, name in enumerate(("auto", "dense"))
    )


@pytest.mark.parametrize(
    "keys",
    [
        {"rho": 0.3, "alpha": 0.52, "N": 200},
        {"rho": 0.3, "alpha": 0.52, "N": 200, "ensemble": "rademacher"},
        {"rho": 0.3, "alpha": 0.52, "N": 150, "ensemble": "sparse", "density": 0.4},
        {**PERCEPTRON, "alpha": 1.5, "N": 100},
        {**PERCEPTRON, "alpha": 1.5, "N": 100, "ensemble": "rademacher"},
    ],
    ids=lambda keys: "-".join(map(str, keys.values())),
)
def test_near_the_threshold(keys, matrix_free):
    fast, dense = both(250, **keys)
    assert 0.2 < dense.success.mean() < 0.8
    assert_same_chance(fast.status == "recovered", dense.status == "recovered")
    assert_same_law(np.maximum(fast.mse, 1e-8), np.maximum(dense.mse, 1e-8))
    assert_same_law(fast.iterations, dense.iterations)


def test_a_small_matrix_drawn_at_once():
    fast, dense = both(250, rho=0.3, alpha=0.52, N=200)
    assert_same_law(np.maximum(fast.mse, 1e-8), np.maximum(dense.mse, 1e-8))


@pytest.mark.parametrize("ensemble", ["gaussian", "rademacher"])
@pytest.mark.parametrize("noise", [0, 0.01])
def test_when_iterations_outnumber_dimensions(ensemble, noise, matrix_free):
    keys = {"algorithm": "lasso_amp", "early_stop": False, "max_iterations": 130, "traces": True}
    fast, dense = both(100, ensemble=ensemble, noise=noise, rho=0.3, alpha=0.6, N=100, **keys)
    assert dense.iterations.median() > 100
    for iteration in (1, 20, 130):
        assert_same_law(*(runs.mse_trace.sel(iteration=iteration) for runs in (fast, dense)))


@pytest.mark.parametrize("ensemble", ["gaussian", "rademacher"])
@pytest.mark.parametrize("target", [1e-10, 1e-13, 1e-26])
def test_precision_follows_the_target(ensemble, target):
    runs = simulate(ensemble=ensemble, rho=0.3, alpha=0.58, N=2000, seeds=3, target_mse=target)
    assert (runs.status == "recovered").all()
    assert (runs.mse < target).all()


def test_algorithms_share_the_teacher_and_a_dense_matrix():
    """A student of almost the right `rho` retraces the matched run only if all three are the same."""
    keys = {"rho": 0.3, "alpha": 0.5, "N": 100, "seeds": 5, "sampler": "dense", "max_iterations": 3}
    runs = simulate(student_rho=[0.29, 0.290001], **keys)
    np.testing.assert_allclose(*runs.mse.transpose("student_rho", ...), rtol=1e-3)
    assert (
        simulate(algorithm="lasso_amp", **keys).excess_sparsity.values == runs.excess_sparsity.values
    ).all()
