import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from ampsweep.channels.sign import Sign
from ampsweep.models.committee.denoise import binary_posterior
from ampsweep.models.committee.vote import Vote


def covariance(K, ratio, scales=1.0):
    return (np.eye(K) - (1 - ratio) / K) * np.outer(*2 * [np.broadcast_to(scales, K)])


def labels(fields):
    return np.sign(np.sign(fields).sum(0))


def test_one_unit_is_the_sign_channel():
    omega, y = np.linspace(-2, 6, 41), np.ones(41)
    exact = Sign().evaluate(y, omega, 0.7)
    score, slope = Vote(np.array([[0.7]])).score(y, omega[None])
    np.testing.assert_allclose(score[0], exact.g, rtol=2e-5, atol=1e-8)
    assert slope.item() == pytest.approx(-exact.dg.sum(), rel=1e-4)


@pytest.mark.parametrize("ratio", [1, 0.3, 0.01])
def test_two_units_give_the_bivariate_normal(ratio):
    V, omega = covariance(2, ratio, [0.4, 1.1]), np.random.default_rng(0).standard_normal((2, 30))
    for label in (1, -1):
        exact = multivariate_normal(cov=V).cdf(label * omega.T)
        np.testing.assert_allclose(Vote(V).chance(np.full(30, float(label)), omega), exact, atol=1e-8)


@pytest.mark.parametrize("K", [3, 4, 7])
def test_chance_and_score_match_sampled_fields(K):
    rng, samples = np.random.default_rng(K), 200_000
    V, omega = covariance(K, 0.05, rng.uniform(0.5, 1, K)), 0.3 * rng.standard_normal((K, 1))
    noise = np.linalg.cholesky(V) @ rng.standard_normal((K, samples))
    seen = labels(omega + noise)
    for label in np.unique(seen):
        y, inside = np.array([label]), noise[:, seen == label]
        assert abs(Vote(V).chance(y, omega) - np.mean(seen == label)) < 4 * 0.5 / np.sqrt(samples)
        # E[z | y] = ω + V g.
        gap = V @ Vote(V).score(y, omega)[0][:, 0] - inside.mean(1)
        assert np.all(abs(gap) < 4.5 * inside.std(1) / np.sqrt(inside.shape[1]))


@settings(max_examples=25)
@given(st.integers(1, 8), st.floats(0.002, 1), st.floats(-6, 0), st.integers(0, 99))
def test_chances_sum_to_one_and_derivatives_are_theirs(K, ratio, log_scale, seed):
    rng, scale = np.random.default_rng(seed), 10**log_scale
    V = covariance(K, ratio if K > 1 else 1, scale * rng.uniform(0.5, 1, K))
    omega = scale * rng.standard_normal((K, 40))
    y, vote = labels(omega + np.linalg.cholesky(V) @ rng.standard_normal((K, 40))), Vote(V)
    total = sum(vote.chance(np.full(40, label), omega) for label in (-1.0, 0.0, 1.0))
    np.testing.assert_allclose(total, 1, atol=1e-7)
    score, slope = vote.score(y, omega)
    for k, step in enumerate(1e-3 * scale * np.eye(K)[:, :, None]):
        rise = np.log(vote.chance(y, omega + step) / vote.chance(y, omega - step))
        np.testing.assert_allclose(rise / 2e-3, scale * score[k], atol=1e-3, rtol=1e-3)
        fall = (vote.score(y, omega - step)[0] - vote.score(y, omega + step)[0]).sum(1)
        np.testing.assert_allclose(scale * fall / 2e-3, scale**2 * slope[k], atol=1e-2, rtol=1e-3)


def test_an_impossible_label_is_ignored():
    omega = np.array([[-40.0, -1e9, -5], [-40, -1e9, -5]])
    score, slope = Vote(covariance(2, 0.2, 0.1)).score(np.ones(3), omega)
    assert abs(score).max() < 1e-6
    assert abs(slope).max() < 1e-3


def test_binary_posterior_is_the_sum_over_configurations():
    rng = np.random.default_rng(1)
    field, root = 3 * rng.standard_normal((3, 9000)), rng.standard_normal((3, 3))
    precision, corners = root @ root.T, np.array(list(itertools.product([-1, 1], repeat=3)))
    weight = np.array([np.exp(x @ field - x @ precision @ x / 2) for x in corners])
    weight /= weight.sum(0)
    mean, spread = binary_posterior(field, precision)
    np.testing.assert_allclose(mean, corners.T @ weight, atol=1e-12)
    centred = corners[:, :, None] - mean
    np.testing.assert_allclose(
        spread, np.einsum("cn,ckn,cln->kl", weight, centred, centred) / 9000, atol=1e-12
    )
