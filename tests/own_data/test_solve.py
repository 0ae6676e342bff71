import itertools
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal, special, stats

import ampsweep
from ampsweep.channels.base import Channel
from ampsweep.core.component import Keys
from ampsweep.own_data.solver import ConvergenceWarning
from ampsweep.priors.base import Prior
from support.own_components import OwnLogistic, SparseLaplace
from support.own_data import relative_error, sparse_signal

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def conditioned(G):
    u, _, vt = np.linalg.svd(G, full_matrices=False)
    return u * np.geomspace(1, 1e-3, len(vt)) @ vt


DESIGNS = {
    "gaussian": lambda G: G,
    "tiny": lambda G: 1e-20 * G,
    "huge": lambda G: 1e20 * G,
    "zero_one": lambda G: G > 0,
    "large_mean": lambda G: G + 100,
    "unequal": lambda G: G * np.geomspace(0.1, 10, G.shape[1]),
    "correlated": lambda G: signal.lfilter([1], [1, -0.9], G),
    "conditioned": conditioned,
}


@pytest.mark.parametrize("rows", [60, 150, 400])
@pytest.mark.parametrize("design", DESIGNS)
def test_noiseless_data_are_recovered(design, rows):
    rng = np.random.default_rng(0)
    F, x = DESIGNS[design](rng.standard_normal((rows, 200))), sparse_signal(rng, 200, min(rows // 10, 20))
    fit = ampsweep.solve(F, F @ x)
    assert fit.status == "converged"
    assert relative_error(fit.mean, x) < 1e-10
    assert fit.intercept == 0


@pytest.mark.parametrize("design", DESIGNS)
def test_noisy_fit_learns_its_parameters_and_knows_its_error(design):
    rng, rows, count = np.random.default_rng(1), 200, 24
    F, x = DESIGNS[design](rng.standard_normal((rows, 300))), 5 * sparse_signal(rng, 300, count)
    noise = 1e-3 * np.var(F @ x)
    fit = ampsweep.solve(F, F @ x + noise**0.5 * rng.standard_normal(rows))
    assert fit.converged
    # Four standard deviations of a variance from n values, and of a count.
    assert abs(np.log(fit.noise / noise)) < 4 * (2 / (rows - count)) ** 0.5
    assert abs(np.log(fit.scale**2 / 25)) < 4 * (2 / count) ** 0.5
    assert abs(fit.rho * 300 - count) < 4 * count**0.5
    # By Chebyshev's inequality, which needs no normal posterior.
    assert np.mean((fit.mean - x) ** 2 > 25 * fit.variance) <= 1 / 25
    assert 1 / 4 < np.sum((fit.mean - x) ** 2) / fit.variance.sum() < 4


@pytest.mark.parametrize("shape", [(1, 1), (1, 6), (30, 8), (100, 160), (160, 100)])
def test_a_gaussian_prior_gives_ridge_regression(shape):
    rng = np.random.default_rng(2)
    F, y = (
        DESIGNS["correlated"](DESIGNS["unequal"](rng.standard_normal(shape))),
        rng.standard_normal(shape[0]),
    )
    fit = ampsweep.solve(F, y, "gaussian", noise=0.5, scale=2, intercept=False)
    covariance = np.linalg.inv(F.T @ F / 0.5 + np.eye(shape[1]) / 4)
    np.testing.assert_allclose(fit.mean, covariance @ F.T @ y / 0.5, atol=1e-7)
    np.testing.assert_allclose(fit.variance, covariance.diagonal(), rtol=1e-7)
    assert (fit.noise, fit.scale, fit.converged) == (0.5, 2, True)


def test_a_small_posterior_agrees_with_the_sum_over_supports():
    rng = np.random.default_rng(3)
    F = rng.standard_normal((30, 8))
    y = F @ sparse_signal(rng, 8, 3) + rng.standard_normal(30)
    supports = np.array(list(itertools.product((0, 1), repeat=8)))
    covariances = (F * supports[:, None]) @ F.T + np.eye(30)
    logs = [stats.multivariate_normal.logpdf(y, cov=C) for C in covariances]
    weights = special.softmax(logs + supports.sum(1) * special.logit(0.3))
    mean = weights @ (supports * (np.linalg.solve(covariances, y) @ F))
    fit = ampsweep.solve(F, y, rho=0.3, noise=1, scale=1, intercept=False)
    assert np.all(abs(fit.mean - mean) < 0.2 * fit.variance**0.5)
    np.testing.assert_allclose(fit.inclusion, weights @ supports, atol=0.05)


@pytest.mark.parametrize(
    "name", ["bernoulli", "gauss_bernoulli", "rademacher", "sparse_exponential", "sparse_rademacher"]
)
def test_each_prior_is_found_at_an_unknown_scale(name):
    rng = np.random.default_rng(4)
    F, x = (
        rng.standard_normal((150, 200)),
        7 * Prior.named(name, "").from_keys(Keys({"rho": 0.2})).sample(rng, 200),
    )
    fit = ampsweep.solve(F, F @ x, name)
    assert fit.converged
    assert relative_error(fit.mean, x) < 1e-10


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("sign", {}),
        ("logistic", {"gain": 20}),
        ("quantizer", {"bits": 3}),
        ("door", {}),
        ("abs", {}),
        ("relu", {}),
    ],
)
def test_each_channel_predicts_new_rows(name, keys):
    rng = np.random.default_rng(5)
    F, x = rng.standard_normal((1000, 100)) / 10, sparse_signal(rng, 100, 20)
    y = Channel.named(name, "").from_keys(Keys(keys)).bound(x @ x / 100).sample(rng, F @ x)
    fit = ampsweep.solve(1e3 * F[:500], y[:500], channel=name, **keys)
    assert fit.converged
    assert abs(fit.mean @ x) > 0.95 * np.linalg.norm(fit.mean) * np.linalg.norm(x)
    assert np.mean(np.isclose(fit.predict(1e3 * F[500:]), y[500:], atol=1e-5)) > 0.8
    if fit.channel.labels == (-1, 1):  # The labels scatter about their means as much as the fit expects.
        expected = fit.expect(1e3 * F[500:])
        surprise = (y[500:] - expected) ** 2 - (1 - expected**2)
        assert abs(surprise.mean()) < 4 * surprise.std() / 500**0.5


@pytest.mark.parametrize("rows", [100, 400])
def test_zero_and_equal_columns(rows):
    rng = np.random.default_rng(6)
    F, x = rng.standard_normal((rows, 200)), sparse_signal(rng, 200, 15)
    F[:, 1], F[:, 2], F[0], x[:2] = F[:, 0], 0, 0, (2, 0)
    fit = ampsweep.solve(F, F @ x)
    assert fit.converged
    np.testing.assert_allclose(fit.mean, [1, 1, 0, *x[3:]], atol=1e-5)
    assert fit.variance[:2].min() > 0.1
    assert fit.variance[2] == pytest.approx(fit.rho * fit.scale**2)


@pytest.mark.parametrize("design", ["gaussian", "zero_one"])
def test_an_intercept_is_noticed(design):
    rng = np.random.default_rng(7)
    F, x = DESIGNS[design](rng.standard_normal((150, 200))), sparse_signal(rng, 200, 15)
    fit = ampsweep.solve(F[:100], F[:100] @ x + 30)
    assert fit.intercept == pytest.approx(30)
    np.testing.assert_allclose(fit.predict(F[100:]), F[100:] @ x + 30, atol=1e-5)


def test_columns_in_different_units_are_standardised():
    rng = np.random.default_rng(8)
    G, x, units = rng.standard_normal((100, 200)), sparse_signal(rng, 200, 15), np.geomspace(1e-6, 1e6, 200)
    fit = ampsweep.solve(G * units, G @ x)
    assert fit.standardised
    assert relative_error(fit.mean * units, x) < 1e-10


def test_measurements_of_zero_give_zero():
    fit = ampsweep.solve(np.random.default_rng(9).standard_normal((20, 30)), np.zeros(20))
    assert fit.converged
    assert not fit.mean.any()


def test_a_result_that_did_not_converge_says_so():
    rng = np.random.default_rng(10)
    F = rng.standard_normal((100, 200))
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        fit = ampsweep.solve(F, F @ sparse_signal(rng, 200, 20), max_iterations=3)
    assert (fit.status, fit.converged, fit.iterations) == ("max_iterations", False, 3)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.integers(1, 7), st.integers(1, 7), st.integers(0, 10**6), st.sampled_from(["linear", "sign", "relu"])
)
def test_any_small_table_gives_finite_numbers_and_is_left_alone(rows, columns, seed, channel):
    rng = np.random.default_rng(seed)
    F, y = rng.integers(-1, 2, (rows, columns)).astype(float), rng.choice((-1.0, 1.0), rows)
    F[0, 0], y = 1, np.maximum(y, 0) if channel == "relu" else y
    before = F.copy(), y.copy()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fit = ampsweep.solve(F, y, channel=channel, max_iterations=30)
    assert np.isfinite([*fit.mean, *fit.variance, *fit.expect(F), fit.noise, fit.scale]).all()
    assert (fit.variance >= 0).all()
    assert all(map(np.array_equal, (F, y), before))


F3, Y3 = np.arange(6.0).reshape(3, 2), np.ones(3)


@pytest.mark.parametrize(
    ("F", "y", "keys", "message"),
    [
        (F3.T, Y3, {}, "transposed"),
        (Y3, Y3, {}, "must be a matrix"),
        (F3, F3, {}, "one value for each of the 3 rows"),
        (F3[:0], Y3[:0], {}, "no numbers"),
        ([[1, 2], [3]], Y3, {}, "`F`"),
        (F3, [1, np.nan, 1], {}, r"`y`: entry \(2\).*NaN"),
        (F3 + np.inf, Y3, {}, "`F`: entry .*infinite"),
        (np.ma.masked_less(F3, 1), Y3, {}, "masked"),
        (F3 * 1j, Y3, {}, "real numbers"),
        (F3, ["a", "b", "c"], {}, "real numbers"),
        (0 * F3, Y3, {}, "every column"),
        (1e200 * F3, Y3, {}, "`F`.*rescale"),
        (1e-200 * F3, Y3, {}, "`F`.*rescale"),
        (F3, 1e-200 * Y3, {}, "`y`.*rescale"),
        (F3, [0, 1, 1], {"channel": "sign"}, "cannot produce y = 0.*-1, 1"),
        (F3, -Y3, {"channel": "abs"}, "cannot produce"),
        (F3, Y3, {"prior": "gaus_bernoulli"}, "Did you mean `gauss_bernoulli`"),
        (F3, Y3, {"channel": "quantizer"}, "`bits` is missing"),
        (F3, Y3, {"prior": "gaussian", "rho": 0.1}, "`rho` is not a key"),
        (F3, Y3, {"rho": 2}, "`rho` cannot be"),
        (F3, Y3, {"noise": -1}, "`noise` cannot be"),
        (F3, Y3, {"scale": 0}, "`scale` cannot be"),
    ],
)
def test_bad_input_is_named(F, y, keys, message):
    with pytest.raises(ampsweep.StudyError, match=message):
        ampsweep.solve(F, y, **keys)


def test_new_rows_are_checked():
    fit = ampsweep.solve(F3, F3 @ [1, 2])
    assert fit.predict([1, 1]) == pytest.approx([3])
    with pytest.raises(ampsweep.StudyError, match="the 2 columns"):
        fit.predict(F3.T)


def test_a_prior_and_a_channel_of_the_users(monkeypatch):
    monkeypatch.setitem(Prior._members, "own_prior", SparseLaplace)
    monkeypatch.setitem(Channel._members, "own_logistic", OwnLogistic)
    rng = np.random.default_rng(11)
    F, x = rng.standard_normal((200, 10)), np.array([2, -2, 1, *np.zeros(7)])
    fit = ampsweep.solve(F, OwnLogistic().sample(rng, F @ x), "own_prior", "own_logistic", noise=0)
    assert fit.converged
    assert np.all(abs(fit.mean - x) < 4 * fit.variance**0.5)
    assert relative_error(fit.mean, x) < 0.1


@pytest.mark.parametrize(("of_y", "of_column"), [(1e6, 0), (1e9, 0), (0, 1e9)])
def test_large_offsets_go_to_the_intercept(of_y, of_column):
    rng = np.random.default_rng(0)
    F, x = rng.standard_normal((100, 30)), np.r_[1.5, -1, 0.7, np.zeros(27)]
    y = F @ x + 0.01 * rng.standard_normal(100)
    plain = ampsweep.solve(F, y, intercept=True)
    moved = ampsweep.solve(F + of_column * np.eye(30)[0], y + of_y, intercept=True)
    np.testing.assert_allclose(moved.mean, plain.mean, atol=1e-4)
    assert moved.noise == pytest.approx(plain.noise, rel=0.01)
