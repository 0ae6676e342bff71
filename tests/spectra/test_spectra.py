import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import eigvalsh_tridiagonal
from scipy.stats import ks_2samp

from ampsweep.spectra.base import Ratio, Tracked
from ampsweep.spectra.diagonal import Diagonal
from ampsweep.spectra.limits import MarchenkoPastur, Semicircle, Signs
from ampsweep.spectra.tridiagonal import goe, wishart

quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def eigenvalues(form):
    return eigvalsh_tridiagonal(form.diagonal, form.beside)


@pytest.mark.parametrize(
    ("limit", "draw"),
    [
        (Semicircle(1.3), lambda n, rng: goe(n, rng).affine(1.3)),
        (Signs(2.0), lambda n, rng: Diagonal(np.resize([2.0, -2.0], n))),
        (MarchenkoPastur(0.5, 0.8, -0.4), lambda n, rng: wishart(n, n // 2, rng).affine(0.8, -0.4)),
        (MarchenkoPastur(2.0, 0.5), lambda n, rng: wishart(n, 2 * n, rng).affine(0.5)),
    ],
)
@pytest.mark.parametrize("w", [-0.5, 1e-12, 0.2, 0.5])
def test_closed_forms_match_a_large_matrix(limit, draw, w):
    n = 100_000
    sample = draw(n, np.random.default_rng(0))
    # Linear statistics of these eigenvalues fluctuate as 1/n.
    assert sample.r_transform(w) == pytest.approx(limit.r_transform(w), abs=30 / n)
    assert sample.r_slope(w) == pytest.approx(limit.r_slope(w), abs=30 / n)


@quick
@given(st.integers(1, 30), st.floats(1e-3, 50), st.sampled_from([-1, 1]), st.floats(-3, 3))
def test_r_transform_solves_equation_10(n, size, sign, guess):
    form, w = goe(n, np.random.default_rng(n)), sign * size
    values = eigenvalues(form)
    for spectrum in (form, Diagonal(values)):
        z = spectrum.centre(w, guess)[0] + 1 / w
        assert np.all(sign * (z - values) > 0)
        assert np.mean(1 / (z - values)) == pytest.approx(w, rel=1e-10)
        assert spectrum.r_slope(w) == pytest.approx(1 / w**2 - 1 / np.mean((z - values) ** -2), abs=1e-6)


@quick
@given(st.integers(1, 12), st.floats(-2, 2), st.floats(-2, 2), st.sampled_from([-7.0, 7.0]))
def test_ratios_match_the_full_matrix(n, a, b, c):
    rng = np.random.default_rng(n)
    form, x, ratio = goe(n, rng), rng.standard_normal(n), Ratio(a, b, c, 1.0)
    full = np.diag(form.diagonal) + np.diag(form.beside, 1) + np.diag(form.beside, -1)
    values, vectors = np.linalg.eigh(full)
    terms = (a + b * values) / (c + values)
    np.testing.assert_allclose(form.apply(ratio, x), vectors @ (terms * (vectors.T @ x)), atol=1e-13)
    np.testing.assert_allclose(Diagonal(values).apply(ratio, x), terms * x, atol=1e-13)
    np.testing.assert_allclose(form.moments(ratio), [terms.mean(), np.mean(terms**2)], atol=1e-13)


@pytest.mark.parametrize("scale", [1e-60, 1.0, 1e60])
def test_a_pole_just_outside_at_any_scale(scale):
    rng = np.random.default_rng(0)
    matrix, x = goe(301, rng), rng.standard_normal(301)
    full = np.diag(matrix.diagonal) + np.diag(matrix.beside, 1) + np.diag(matrix.beside, -1)
    values, vectors = np.linalg.eigh(full)
    pole = values[-1] + 1e-3
    ratio, expected = Ratio(scale, 0.0, scale * pole, -scale), 1 / (pole - values)
    assert matrix.moments(ratio) == pytest.approx((expected.mean(), np.mean(expected**2)), rel=1e-9)
    np.testing.assert_allclose(matrix.apply(ratio, x), vectors @ (expected * (x @ vectors)), atol=1e-7)


def test_tracking_changes_no_transform():
    matrix = goe(200, np.random.default_rng(0))
    tracked = Tracked(matrix)
    for w in (0.9, 0.5, 0.5, 0.501, 30.0, 1e-3, -0.7):
        assert tracked.r_transform(w) == pytest.approx(matrix.r_transform(w), abs=1e-12)
        assert tracked.r_slope(w) == pytest.approx(matrix.r_slope(w), rel=1e-8)


def test_a_pole_inside_the_spectrum_gives_nan():
    form = goe(50, np.random.default_rng(0))
    for spectrum in (form, Diagonal(eigenvalues(form))):
        assert np.isnan(spectrum.moments(Ratio(1.0, 0.0, 0.1, -1.0))).all()


@pytest.mark.parametrize("m", [None, 2, 4, 7])
def test_tridiagonal_forms_have_the_eigenvalues_of_the_full_ensembles(m):
    n, rng = 4, np.random.default_rng(1)
    x = rng.standard_normal((3000, n, m or n))
    full = np.linalg.eigvalsh(x @ x.mT / n if m else (x + x.mT) / np.sqrt(2 * n))
    forms = np.array([eigenvalues(wishart(n, m, rng) if m else goe(n, rng)) for _ in full])
    for rank in range(n):
        assert ks_2samp(full[:, rank].round(9), forms[:, rank].round(9)).pvalue > 1e-3
