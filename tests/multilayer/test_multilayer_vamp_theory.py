"""The theory for rotation-invariant matrices against exact posteriors, one layer, and the i.i.d. theory."""

import math
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pytest

from ampsweep.ensembles.gaussian import Gaussian
from ampsweep.spectra.gram import Gram
from support.layers import model

SPARSE = {"prior": "gauss_bernoulli", "rho": 0.3}
HAAR, CONDITIONED = {"ensemble": "haar"}, {"ensemble": "conditioned", "kappa": 20.0}


@dataclass(frozen=True)
class Disguised(Gaussian):
    """Gaussian entries, which the theory may know only by their spectrum."""

    iid = False

    def spectrum(self, alpha):
        return Gram.marchenko_pastur(alpha)


def theory(point):
    return {**point.predict(), **point.boundaries()}


def iterated(point, steps):
    return next(islice(point.evolution.steps(point.alpha), steps, None))


def assert_same(found, expected, rtol):
    assert found["phase"] == expected["phase"]
    # Multi-layer VAMP has no theory for the last three.
    for name in expected.keys() - {"phase", "alpha_naive", "alpha_spinodal", "growth"}:
        # Traces may settle a step apart.
        ours, theirs = np.ravel(found[name])[:10], np.ravel(expected[name])[:10]
        np.testing.assert_allclose(ours, theirs, rtol, 1e-12, err_msg=name)


@pytest.mark.parametrize(
    ("layers", "keys"),
    [
        ([("relu", 4)], {"alpha": 0.2}),
        ([("relu", 0.8)], SPARSE | {"alpha": 0.45}),
        ([("linear", 2)], {"channel": "abs", "alpha": 0.3}),
        ([("linear", 2), ("linear", 0.7, {"noise": 0.1})], {"channel": "sign", "alpha": 1.5}),
    ],
)
def test_the_marchenko_pastur_spectrum_gives_the_theory_of_independent_entries(layers, keys):
    point = model(*layers, **keys, algorithm="vamp")
    hidden = tuple(replace(layer, ensemble=Disguised()) for layer in point.layers)
    assert_same(theory(replace(point, layers=hidden, ensemble=Disguised())), theory(point), 2e-5)


@pytest.mark.parametrize(
    "keys",
    [
        SPARSE | CONDITIONED | {"alpha": 0.45, "noise": 1e-4},
        SPARSE | HAAR | {"alpha": 0.4},
        HAAR | {"prior": "rademacher", "channel": "sign", "alpha": 1.2},
        HAAR | {"channel": "abs", "alpha": 1.55},
    ],
)
def test_a_square_orthogonal_linear_layer_leaves_the_theory_of_one_layer(keys):
    glm = model(**keys, algorithm="vamp", traces=True)
    assert_same(theory(model(("linear", 1, HAAR), **keys, traces=True)), theory(glm), 1e-5)


def test_an_orthogonal_linear_gaussian_stack_has_the_closed_form():
    # W Wᵀ = 1 makes x white, of variance Q, and Fᵀ F = α sees every entry of it in noise/α.
    ratio, alpha, own, noise = 0.5, 2.0, 0.3, 0.2
    found = theory(model(("linear", ratio, HAAR | {"noise": own}), **HAAR, alpha=alpha, noise=noise))
    Q = 1 + own
    expected = [1 / (1 / Q + alpha / noise), 1 - ratio / (Q + noise / alpha)]
    np.testing.assert_allclose(found["layer_mse"], expected, rtol=1e-7)
    evidence = -(alpha * math.log(math.tau * math.e * noise) + math.log1p(alpha * Q / noise)) / 2
    assert found["free_entropy"] == pytest.approx(evidence, abs=1e-7)


@pytest.mark.parametrize(
    ("outer", "first", "second", "alpha"),
    [(CONDITIONED, HAAR, CONDITIONED, 0.6), (HAAR, CONDITIONED, {}, 1.4), ({}, {}, HAAR, 0.6)],
)
def test_a_linear_gaussian_stack_has_the_errors_and_evidence_of_the_exact_posterior(
    outer, first, second, alpha
):
    layers = ("linear", 1.5, first | {"noise": 0.1}), ("linear", 0.8, second)
    point, rng = (
        model(*layers, **outer, noise=0.05, alpha=alpha, N=300, sampler="dense"),
        np.random.default_rng(0),
    )
    samples = []
    for _ in range(6):
        F, W1, W2 = (
            ensemble.draw(rng, replace(spec, isotropic=False)).toarray() for ensemble, spec in point.matrices
        )
        covariances = [W1 @ W2 @ W2.T @ W1.T + 0.1 * np.eye(300), W2 @ W2.T, np.eye(250)]
        data = F @ covariances[0] @ F.T + 0.05 * np.eye(len(F))
        errors = [
            (np.trace(C) - np.sum(A @ C * np.linalg.solve(data, A @ C))) / len(C)
            for C, A in zip(covariances, [F, F @ W1, F @ W1 @ W2], strict=True)
        ]
        samples.append([*errors, -np.linalg.slogdet(math.tau * math.e * data)[1] / 600])
    found = theory(point)
    # Spectral averages have a bias and a spread of order one over the smallest width.
    np.testing.assert_allclose(
        np.mean(samples, 0), [*found["layer_mse"], found["free_entropy"]], atol=1 / 180
    )
    np.testing.assert_allclose(iterated(point, 30), found["layer_mse"], rtol=1e-6)


@pytest.mark.parametrize(
    ("layers", "keys"),
    [
        ([("relu", 4, CONDITIONED)], HAAR | {"noise": 0.01, "alpha": 0.4}),
        ([("abs", 3, HAAR)], CONDITIONED | {"noise": 0.01, "alpha": 0.9}),
        ([("linear", 2), ("relu", 1, HAAR)], HAAR | {"channel": "sign", "alpha": 1.5}),
    ],
)
def test_iteration_ends_on_the_curve_and_the_free_entropy_obeys_the_i_mmse_relation(layers, keys):
    point = model(*layers, **keys)
    np.testing.assert_allclose(iterated(point, 60), theory(point)["layer_mse"], rtol=1e-4)
    # With orthogonal columns, y shows x with the precision α/noise, and dI/d(precision) = mmse/2.
    information, errors = [], []
    for precision in (19.9, 20.1):
        found = theory(model(*layers, **HAAR, alpha=2.0, noise=2 / precision))
        information.append(-found["free_entropy"] - math.log(math.tau * math.e * 2 / precision))
        errors.append(found["mmse"])
    assert np.diff(information)[0] / 0.2 == pytest.approx(np.mean(errors) / 2, rel=1e-3)


def test_an_exact_signal_leaves_the_negative_half_of_an_orthogonal_relu_layer_unknown():
    # Square noiseless measurements reveal the signal in one step. A half-normal has the variance 1 − 2/π.
    point = model(("relu", 1, HAAR), **HAAR, alpha=1.0)
    for errors in (iterated(point, 0), theory(point)["layer_mse"]):
        np.testing.assert_allclose(errors, [0, (1 - 2 / math.pi) / 2], atol=1e-6)


def test_iteration_jumps_at_the_threshold():
    point = model(("sign", 3, HAAR), **CONDITIONED)
    threshold = theory(point)["alpha_amp"]
    below, above = (iterated(replace(point, alpha=threshold * f), 80)[0] for f in (0.995, 1.005))
    assert below > 0.05 > 1e-12 > above
