import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg

from ampsweep.ensembles.base import MatrixSpec
from ampsweep.ensembles.conditioned import Conditioned
from ampsweep.ensembles.dct import Dct
from ampsweep.ensembles.gaussian import Gaussian
from ampsweep.ensembles.haar import Haar
from ampsweep.ensembles.hadamard import Hadamard
from ampsweep.ensembles.rademacher import Rademacher
from ampsweep.operators.factored import Core, factor
from ampsweep.operators.transforms import SignedDct, SignedHadamard
from ampsweep.spectra.gram import Gram

quick = settings(derandomize=True, deadline=None, max_examples=25)
sizes = st.integers(1, 40)
DOUBLE = np.dtype(float)


def full(operator):
    return operator.forward(np.eye(operator.shape[1])).T


def test_the_transforms_are_the_textbook_ones():
    rng, k = np.random.default_rng(0), np.arange(64)
    hadamard, dct = SignedHadamard(64, rng), SignedDct(64, rng)
    np.testing.assert_array_equal(full(hadamard) * hadamard.signs, linalg.hadamard(64) / 8)
    cosines = np.cos(np.pi * np.outer(k, k + 0.5) / 64)
    cosines /= np.linalg.norm(cosines, axis=1, keepdims=True)
    np.testing.assert_allclose(full(dct) * dct.signs, cosines, atol=1e-14)


def test_hadamard_blocks_spread_every_entry_over_all_of_them():
    matrix = full(SignedHadamard(384, np.random.default_rng(0)))
    assert np.abs(matrix).max() < 6 / np.sqrt(384)


@pytest.mark.parametrize("ensemble", [Haar(), Dct(), Hadamard(), Conditioned(kappa=30)], ids=lambda e: e.name)
@quick
@given(m=sizes, n=sizes, dense=st.booleans())
def test_any_shape_has_the_promised_singular_values(ensemble, m, n, dense):
    operator = ensemble.draw(np.random.default_rng(0), MatrixSpec((m, n), DOUBLE, dense))
    matrix = full(operator)
    np.testing.assert_allclose(operator.adjoint(np.eye(m)), matrix, atol=1e-12)
    expected = np.geomspace(getattr(ensemble, "kappa", 1), 1, min(m, n))
    np.testing.assert_allclose(linalg.svdvals(matrix), expected * np.sqrt(m) / linalg.norm(expected))


@pytest.mark.parametrize("ensemble", [Gaussian(), Rademacher(), Conditioned(kappa=5)], ids=lambda e: e.name)
@pytest.mark.parametrize("shape", [(7, 12), (12, 7)])
def test_the_dense_sampler_gives_every_algorithm_the_same_matrix(ensemble, shape):
    order = MatrixSpec(shape, DOUBLE, dense=True)
    drawn, factored = (make(np.random.default_rng(1), order) for make in (ensemble.draw, ensemble.factored))
    product = full(factored.left).T @ full(factored.core) @ full(factored.right)
    np.testing.assert_allclose(product, full(drawn), atol=1e-12)


@pytest.mark.parametrize("shape", [(2, 3), (3, 2)])
def test_the_bidiagonal_sampler_has_independent_normal_entries(shape):
    rng, count = np.random.default_rng(0), 2000
    entries = np.array(
        [full(Gaussian().factored(rng, MatrixSpec(shape, DOUBLE))).ravel() for _ in range(count)]
    )
    entries *= np.sqrt(shape[1])
    # The standard errors of these moments of N(0, 1) are at most √(2/count) and √(96/count).
    np.testing.assert_allclose(entries.T @ entries / count, np.eye(6), atol=4 * np.sqrt(2 / count))
    np.testing.assert_allclose((entries**4).mean(0), 3, atol=4 * np.sqrt(96 / count))


@quick
@given(rank=sizes, exponent=st.floats(-14, 14), bidiagonal=st.booleans())
def test_a_core_solves_ridge_regressions(rank, exponent, bidiagonal):
    rng, ridge = np.random.default_rng(rank), 10**exponent
    core = Core(rng.uniform(1, 2, rank), rng.uniform(0, 0.8, rank - 1) if bidiagonal else None)
    residual, gram = rng.standard_normal(rank), full(core) @ full(core).T
    np.testing.assert_allclose(core.adjoint(residual), full(core).T @ residual)
    fit, values = core.solve(ridge, residual), linalg.eigvalsh(gram)
    np.testing.assert_allclose((gram + ridge * np.eye(rank)) @ fit.solution, residual, atol=1e-12)
    np.testing.assert_allclose(fit[1:], [np.sum(values / (values + ridge)), np.sum(1 / (values + ridge))])


def test_factoring_drops_repeated_rows():
    rows = np.random.default_rng(0).standard_normal((3, 8))
    assert factor(np.vstack([rows, rows])).core.shape == (3, 3)


@settings(quick, max_examples=60)
@given(alpha=st.sampled_from([1e-3, 0.3, 0.999, 1.0, 1.001, 2.5, 1e3]), exponent=st.floats(-10, 8))
def test_the_marchenko_pastur_rule_solves_its_quadratic_equation(alpha, exponent):
    ridge = 10**exponent
    gram = Gram.marchenko_pastur(alpha)
    freedom, inverse = gram.sums(ridge)
    rest, free = 1 - gram.rank + ridge * inverse, alpha - gram.rank + ridge * inverse
    assert rest * free == pytest.approx(ridge * freedom, rel=1e-8, abs=0)
    assert gram.ridge(freedom, rest) == pytest.approx(ridge, rel=1e-8, abs=1e-14)
