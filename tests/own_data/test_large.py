import tracemalloc

import numpy as np
import pytest
from scipy import fft, sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

import ampsweep
from ampsweep.own_data import regression
from ampsweep.own_data.solver import ConvergenceWarning
from support.own_data import relative_error, sparse_signal


def partial_dct(rng, size, gains):
    rows = rng.choice(size, len(gains), replace=False)

    def adjoint(y):
        return fft.idct(np.bincount(rows, gains * y, size), norm="ortho")

    return LinearOperator((len(rows), size), lambda x: gains * fft.dct(x, norm="ortho")[rows], adjoint)


@pytest.mark.parametrize("form", [sparse.coo_matrix, sparse.csc_array, aslinearoperator, np.ndarray.tolist])
def test_every_form_of_a_small_matrix_gives_one_answer(form):
    rng = np.random.default_rng(0)
    F = rng.standard_normal((40, 60)) * (rng.random((40, 60)) < 0.5)
    y = F @ sparse_signal(rng, 60, 5) + 0.1 * rng.standard_normal(40)
    fit, plain = ampsweep.solve(form(F), y), ampsweep.solve(F, y)
    np.testing.assert_allclose(fit.mean, plain.mean, atol=1e-9)
    np.testing.assert_allclose(fit.predict(form(F)), F @ plain.mean, atol=1e-8)


@pytest.mark.parametrize(("rows", "offset"), [(3000, 0), (3000, 5), (9000, 0)])
def test_a_large_sparse_matrix_is_never_made_dense(rows, offset):
    rng = np.random.default_rng(1)
    F, x = sparse.random_array((rows, 6000), density=10 / rows, rng=rng) > 0, sparse_signal(rng, 6000, 300)
    y = F @ x + offset + 0.01 * rng.standard_normal(rows)
    ampsweep.solve([[1.0]], [1.0])  # Loads the compiled code, whose memory is not the fit's.
    tracemalloc.start()
    fit = ampsweep.solve(F, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.1 * 8 * rows * 6000
    assert fit.converged
    assert fit.intercept == pytest.approx(offset, abs=0.01)
    seen = F.sum(0) > 0  # One empty column's prior variance would outweigh all the rest.
    assert np.sum((fit.mean - x)[seen] ** 2) / fit.variance[seen].sum() == pytest.approx(1, abs=0.5)
    assert relative_error(fit.mean, x) < 1e-3


@pytest.mark.parametrize("condition", [1, 30])
def test_a_large_operator_is_used_through_its_products(condition):
    rng = np.random.default_rng(2)
    F, x = partial_dct(rng, 4096, np.geomspace(1, condition, 2048)), sparse_signal(rng, 4096, 200)
    fit = ampsweep.solve(F, F @ x)
    assert fit.converged
    assert relative_error(fit.mean, x) < 1e-10


def test_unfinished_linear_solves_end_the_fit(monkeypatch):
    monkeypatch.setattr(regression, "_CG_STEPS", 2)
    rng = np.random.default_rng(3)
    F = partial_dct(rng, 4096, np.geomspace(1, 30, 2048))
    with pytest.warns(ConvergenceWarning):
        fit = ampsweep.solve(F, F @ sparse_signal(rng, 4096, 200), intercept=False)
    assert (fit.status, fit.iterations) == ("stalled", 5)


@pytest.mark.parametrize("size", [4, 4000])
@pytest.mark.parametrize(
    ("forward", "adjoint", "message"),
    [
        (lambda x: x[1:], None, "needs a `matvec` and an `rmatvec`"),
        (lambda x: x[1:], lambda y: np.append(y, 0), "not the transpose"),
        (lambda x: x[1:] * np.nan, lambda y: np.append(0, y), "NaN"),
        (lambda x: x[1:] * 1j, lambda y: np.append(0, y), "real numbers"),
    ],
)
def test_a_faulty_operator_is_named(size, forward, adjoint, message):
    with pytest.raises(ampsweep.StudyError, match=message):
        ampsweep.solve(LinearOperator((size - 1, size), forward, adjoint), np.ones(size - 1))


def test_labels_of_a_large_sparse_matrix_give_honest_variances():
    rng = np.random.default_rng(4)
    F = sparse.random_array(
        (4000, 1500), density=0.01, rng=rng, data_sampler=lambda size: rng.standard_normal(size)
    )
    x = sparse_signal(rng, 1500, 150)
    fit = ampsweep.solve(F, np.sign(F @ x + 0.1 * rng.standard_normal(4000)), channel="sign")
    assert fit.converged
    assert 1 / 2 < np.sum((fit.mean - x) ** 2) / fit.variance.sum() < 2
