import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import ks_2samp

from ampsweep.operators.haar import haar


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.integers(1, 23),
    st.sampled_from([np.float32, np.float64]),
    st.lists(st.sampled_from(["forward", "adjoint", "again", "back", "zero"]), max_size=40),
)
def test_answers_are_those_of_one_orthogonal_matrix(n, dtype, questions):
    rng = np.random.default_rng(n)
    lazy, pairs = haar(n, rng, dtype), []
    x = y = rng.standard_normal(n)
    for question in questions:
        if question in ("adjoint", "back"):
            y = rng.standard_normal(n) if question == "adjoint" else y
            x = lazy.adjoint(y)
        else:
            x = {"forward": rng.standard_normal(n), "again": x, "zero": np.zeros(n)}[question]
            y = lazy.forward(x)
        pairs.append((x, y))
    matrix, tolerance = lazy.forward(np.eye(n)).T, 100 * np.finfo(dtype).eps
    assert matrix.dtype == dtype
    np.testing.assert_allclose(matrix @ matrix.T, np.eye(n), atol=tolerance)
    for x, y in pairs:
        np.testing.assert_allclose(matrix @ x, y, atol=tolerance)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_long_vectors_and_nearly_repeated_questions_stay_accurate(dtype):
    n, rng = 100_000, np.random.default_rng(0)
    lazy, x = haar(n, rng, dtype), rng.standard_normal(n)
    first = x, lazy.forward(x)
    for step in range(12):
        lazy.forward(x + 0.1**step * rng.standard_normal(n))
    tolerance = 30 * np.finfo(dtype).eps * np.linalg.norm(x)
    assert np.linalg.norm(lazy.forward(first[0]) - first[1]) < tolerance
    assert np.linalg.norm(lazy.adjoint(first[1]) - first[0]) < tolerance


def test_more_products_than_were_reserved(monkeypatch):
    monkeypatch.setattr("ampsweep.operators.reflectors.RESERVED_BYTES", 0)
    lazy = haar(150, np.random.default_rng(0))
    matrix = np.array([lazy.forward(axis) for axis in np.eye(150)]).T
    np.testing.assert_allclose([lazy.adjoint(axis) for axis in np.eye(150)], matrix, atol=1e-14)


@pytest.mark.parametrize("products", [0, 100])
def test_adaptive_questions_have_the_law_of_the_dense_matrix(products):
    def statistics(matrix):
        x, seen = np.arange(1.0, 6.0), []
        for _ in range(2):
            y = matrix.forward(x)
            x = np.tanh(matrix.adjoint(y * np.abs(y)))
            seen += [y[0], y[-1], x[0], x @ y]
        full = matrix.forward(np.eye(5))
        return [*seen, np.trace(full), full[-1, -1], np.linalg.det(full).round()]

    rng = np.random.default_rng(1)
    lazy = np.array([statistics(haar(5, rng, products=products)) for _ in range(2000)])
    dense = np.array([statistics(haar(5, rng, dense=True)) for _ in range(2000)])
    assert ks_2samp(lazy, dense, method="asymp").pvalue.min() > 0.01 / lazy.shape[1]
