"""The fast samplers of i.i.d. matrices act as one fixed matrix of the right law."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats

from ampsweep.core.scratch import allocate, reusing_memory
from ampsweep.ensembles.base import MatrixSpec
from ampsweep.ensembles.sparse import Sparse
from ampsweep.operators.bits import SignMatrix, random_bits
from ampsweep.operators.dense import Dense
from ampsweep.operators.gaussian import LazyGaussian, TriangularGaussian
from ampsweep.operators.lookup import by_bytes
from ampsweep.operators.running import RunningProduct
from support.runs import LEVEL, assert_mean, assert_same_law

pytestmark = pytest.mark.usefixtures("matrix_free")
SINGLE, DOUBLE = np.dtype(np.float32), np.dtype(float)


def whole(F):
    return F.forward(np.eye(F.shape[1])).T.astype(float)


def assert_one_matrix(F, log):
    """Every answer in `log` is that of the matrix which F turns out to be."""
    matrix = whole(F)
    for transposed, query, answer in log:
        error = np.linalg.norm(answer - (query @ matrix if transposed else matrix @ query))
        assert error <= 50 * np.finfo(F.dtype).eps * np.linalg.norm(query) * np.sqrt(
            max(F.shape) / F.shape[1]
        )
    return matrix


def power_method(F, steps, rng):
    """Its queries become dependent to rounding, the worst case for orthogonalisation."""
    log, x = [], rng.standard_normal(F.shape[1])
    for step in range(steps):
        y = F.forward(x).astype(float)
        back = F.adjoint(y).astype(float)
        log += [(False, x, y), (True, y, back)]
        x = back / np.linalg.norm(back) + 0.1 ** (step % 9) / len(x) * rng.standard_normal(len(x))
    return log


@pytest.mark.parametrize("dtype", [SINGLE, DOUBLE], ids=str)
@pytest.mark.parametrize("sampler", [LazyGaussian, TriangularGaussian])
@pytest.mark.parametrize("shape", [(500, 700), (90, 70)], ids=["growing", "exhausted"])
def test_a_long_run_keeps_to_one_gaussian_matrix(shape, sampler, dtype):
    rng = np.random.default_rng(0)
    F = sampler(rng, shape, dtype)
    matrix = assert_one_matrix(F, power_method(F, 400, rng))
    # The squared norm and the largest singular value do not depend on a rotation of the rows.
    squares = stats.chi2(matrix.size)
    assert squares.ppf(LEVEL) < np.sum(matrix**2) * shape[1] < squares.isf(LEVEL)
    # Gordon's bound on the mean, and Gaussian concentration about it.
    assert np.linalg.norm(matrix, 2) * shape[1] ** 0.5 < np.sqrt(shape).sum() + np.sqrt(-2 * np.log(LEVEL))


def test_long_rows_stay_consistent():
    """Rows of many tiles, too long for the whole matrix to be drawn: u·Fv must equal v·Fᵀu throughout."""
    rng = np.random.default_rng(0)
    log = power_method(LazyGaussian(rng, (30_000, 50_001), SINGLE), 70, rng)
    (v, image), (u, back) = (np.array([entry[1:] for entry in log[side::2]], object).T for side in (0, 1))
    v, image, u, back = map(np.stack, (v, image, u, back))
    scale = np.outer(np.linalg.norm(u, axis=1), np.linalg.norm(v, axis=1))
    assert abs((u @ image.T - back @ v.T) / scale).max() < 50 * np.finfo(SINGLE).eps


@settings(max_examples=40)
@given(
    shape=st.tuples(st.integers(1, 130), st.integers(1, 130)) | st.just((97, 128)),
    queries=st.lists(st.tuples(st.booleans(), st.sampled_from([0, 1e-9, 1e-4, 0.1, 1])), max_size=60),
    scale=st.sampled_from([1e-25, 1, 1e25]),
)
def test_any_order_of_queries(shape, queries, scale):
    """Zero, repeated and nearly repeated vectors, of any size, with either product many times in a row."""
    rng = np.random.default_rng(0)
    F, last, log = LazyGaussian(rng, shape, SINGLE), [np.zeros(shape[1]), np.zeros(shape[0])], []
    for transposed, novelty in queries:
        last[transposed] = query = last[transposed] + scale * novelty * rng.standard_normal(
            shape[not transposed]
        )
        log.append((transposed, query, (F.adjoint if transposed else F.forward)(query).astype(float)))
    assert_one_matrix(F, log)


@pytest.fixture
def blocks(monkeypatch):
    """K vectors share their passes at any size."""
    monkeypatch.setattr("ampsweep.operators.gaussian._LEAST_FOR_BLOCKS", 0)


@pytest.mark.usefixtures("blocks")
@pytest.mark.parametrize("dtype", [SINGLE, DOUBLE], ids=str)
@pytest.mark.parametrize("counts", [(2,), (5,), (3, 1, 1, 2)], ids=str)
def test_a_long_run_on_blocks_keeps_to_one_matrix(counts, dtype):
    """A block power method, whose vectors also become dependent on each other. The workspace has to grow."""
    rng = np.random.default_rng(0)
    F, xs, log = LazyGaussian(rng, (700, 600), dtype), rng.standard_normal((5, 600)), []
    for step in range(170 // counts[0] * len(counts)):
        x = xs[: counts[step % len(counts)]].copy()
        y = F.forward(x).astype(float)
        back = F.adjoint(y).astype(float)
        log += [(False, *pair) for pair in zip(x, y, strict=True)]
        log += [(True, *pair) for pair in zip(y, back, strict=True)]
        back = back / np.linalg.norm(back, axis=1, keepdims=True)
        xs[: len(x)] = (back + back[0]) / 2 + 0.1 ** (step % 9) / 600 * rng.standard_normal(x.shape)
    matrix, squares = assert_one_matrix(F, log), stats.chi2(700 * 600)
    assert squares.ppf(LEVEL) < np.sum(matrix**2) * 600 < squares.isf(LEVEL)


@settings(max_examples=40)
@given(
    queries=st.lists(
        st.tuples(st.booleans(), st.lists(st.sampled_from([0, 1e-9, 3e-7, 1e-4, 1]), min_size=1, max_size=5)),
        max_size=30,
    ),
    scale=st.sampled_from([1e-25, 1, 1e25]),
)
def test_any_order_of_blocks(queries, scale):
    """Zero, repeated and nearly repeated rows, within a block and from one block to the next."""
    rng = np.random.default_rng(0)
    F, last, log = LazyGaussian(rng, (97, 128), SINGLE), [np.zeros(128), np.zeros(97)], []
    for transposed, novelty in queries:
        steps = scale * np.c_[novelty] * rng.standard_normal((len(novelty), len(last[transposed])))
        rows = last[transposed] + np.cumsum(steps, axis=0)
        with mock.patch("ampsweep.operators.gaussian._LEAST_FOR_BLOCKS", 0):
            answers, last[transposed] = (F.adjoint if transposed else F.forward)(rows), rows[-1]
        log += [(transposed, *pair) for pair in zip(rows, answers.astype(float), strict=True)]
    assert_one_matrix(F, log)


def test_blocks_of_long_rows_stay_consistent():
    rng = np.random.default_rng(0)
    F, x, log = LazyGaussian(rng, (30_000, 50_001), SINGLE), rng.standard_normal((3, 50_001)), []
    for _ in range(25):
        y = F.forward(x).astype(float)
        back = F.adjoint(y).astype(float)
        log.append((x, y, back))
        x = x + 0.1 * back
    v, u, back = map(np.concatenate, zip(*log, strict=True))
    scale = np.outer(np.linalg.norm(u, axis=1), np.linalg.norm(v, axis=1))
    assert abs((u @ u.T - back @ v.T) / scale).max() < 50 * np.finfo(SINGLE).eps


@pytest.mark.usefixtures("blocks")
def test_a_bad_row_spoils_only_its_own_answer():
    F, rows = LazyGaussian(np.random.default_rng(0), (90, 80), SINGLE), np.ones((4, 80))
    rows[0, 3], rows[2, 5], rows[3] = np.nan, np.inf, 0
    answers = F.forward(rows)
    assert np.isnan(answers[[0, 2]]).all()
    assert_one_matrix(F, [(False, rows[k], answers[k]) for k in (1, 3)])


@pytest.mark.usefixtures("blocks")
def test_answers_to_adaptive_blocks_have_the_dense_law():
    def statistics(F):
        x, found = np.array([np.ones(80), np.arange(80) / 80]), []
        for step in range(8):
            y = F.forward(x)
            x = np.tanh(F.adjoint(y) - x[::-1] + 0.1)
            found += [y[0] @ y[0], y[0] @ y[1], x[1].sum(), x[0, 0]] if step in (0, 2, 7) else []
        return found

    rng = np.random.default_rng(0)
    lazy = np.array([statistics(LazyGaussian(rng, (60, 80), SINGLE)) for _ in range(600)])
    dense = np.array([statistics(Dense(rng.standard_normal((60, 80)) / 80**0.5)) for _ in range(600)])
    for first, second in zip(lazy.T, dense.T, strict=True):
        assert_same_law(first, second)


@pytest.mark.parametrize("sampler", [LazyGaussian, TriangularGaussian])
def test_answers_to_adaptive_queries_have_the_dense_law(sampler):
    def statistics(F):
        x, found = np.ones(80), []
        for step in range(45):  # The switch to a dense matrix comes at 34.
            y = F.forward(x)
            x = np.tanh(F.adjoint(y) - x + 0.1)
            found += [y @ y, x.sum(), x[0]] if step in (0, 3, 30, 44) else []
        return found

    rng = np.random.default_rng(0)
    lazy = np.array([statistics(sampler(rng, (60, 80), SINGLE)) for _ in range(600)])
    dense = np.array([statistics(Dense(rng.standard_normal((60, 80)) / 80**0.5)) for _ in range(600)])
    for first, second in zip(lazy.T, dense.T, strict=True):
        assert_same_law(first, second)


def test_the_triangular_sampler_refuses_other_queries():
    F = TriangularGaussian(np.random.default_rng(0), (100, 100), SINGLE)
    F.forward(np.ones(100))
    with pytest.raises(ValueError, match="combinations of its own answers"):
        F.adjoint(np.ones(100))


def test_memory_is_reused_only_when_no_view_of_it_is_left():
    with reusing_memory():
        view = allocate(1000)[8:].view(float)
        address = view.ctypes.data - 8
        other = allocate(1000)
        assert not np.shares_memory(view, other)
        del view
        assert allocate(500).ctypes.data == address


@pytest.mark.parametrize("sampler", [LazyGaussian, TriangularGaussian])
def test_reused_memory_leaves_no_trace(sampler):
    @reusing_memory()
    def answers(garbage):
        allocate(4_000_000)[:] = garbage
        rng = np.random.default_rng(0)
        return np.concatenate(
            [entry[2] for entry in power_method(sampler(rng, (401, 403), SINGLE), 170, rng)]
        )

    np.testing.assert_array_equal(answers(0), answers(255))


def signs(shape, dtype):
    packed = random_bits(np.random.default_rng(0), shape)
    bits = np.unpackbits(packed.transpose(0, 2, 1).reshape(-1, packed.shape[1]), axis=1, bitorder="little")
    return SignMatrix(packed, shape, dtype, 0.5), packed, bits[: shape[0], : shape[1]] - 0.5


@settings(max_examples=25)
@given(
    shape=st.tuples(st.integers(1, 70), st.integers(1, 70)) | st.just((1100, 2101)),
    dtype=st.sampled_from([SINGLE, DOUBLE]),
    scale=st.sampled_from([0, 1e-25, 1, 1e25]),
)
def test_packed_signs_equal_the_unpacked_matrix(shape, dtype, scale):
    F, packed, matrix = signs(shape, dtype)
    x, y = (scale * np.random.default_rng(1).standard_normal(size) for size in shape[::-1])
    portable = by_bytes(packed, x, 0.5, shape[0])
    for found, query, exact in (
        (F.forward(x), x, matrix @ x),
        (portable, x, matrix @ x),
        (F.adjoint(y), y, y @ matrix),
    ):
        assert abs(found - exact).max() <= 20 * np.finfo(dtype).eps * np.linalg.norm(query)


def test_packed_signs_keep_ties_and_extremes_exact():
    F, _, matrix = signs((300, 2100), SINGLE)
    for x in (np.random.default_rng(1).choice([-1.0, 1.0], 2100), 2 * matrix[0], -2 * matrix[0]):
        assert (matrix @ x == 0).any()
        np.testing.assert_allclose(F.forward(x), matrix @ x, rtol=1e-6)


@pytest.mark.parametrize(
    "make",
    [lambda: LazyGaussian(np.random.default_rng(0), (90, 80), SINGLE), lambda: signs((90, 80), SINGLE)[0]],
)
def test_bad_vectors_are_not_hidden(make):
    F = make()
    for bad in (np.nan, np.inf):
        assert np.isnan(F.forward(np.r_[np.ones(79), bad])).all()
    with pytest.raises(ValueError, match="does not fit"):
        F.forward(np.ones(90))


@pytest.mark.parametrize("density", [0.01, 0.1, 0.75, 1])
@pytest.mark.parametrize("dense", [False, True])
def test_sparse_entries(density, dense):
    F = Sparse(density=density).draw(np.random.default_rng(0), MatrixSpec((200, 150), DOUBLE, dense))
    entries = whole(F) * np.sqrt(density * 150)
    np.testing.assert_allclose(F.toarray(), whole(F), atol=1e-12)
    np.testing.assert_allclose(entries**3, entries, atol=1e-12)
    assert_mean(np.c_[entries.ravel(), entries.ravel() ** 2], [0, density], bias=1e-12)


def test_running_products_keep_their_relative_precision():
    """Over vectors that settle, shrink to nothing and grow beyond the range of single precision."""
    rng = np.random.default_rng(0)
    matrix = rng.standard_normal((20, 30)).astype(SINGLE)
    product, base = RunningProduct(Dense(matrix)), rng.standard_normal(30)
    for scale in [*0.6 ** np.arange(40), 1e-100, 0, 1, 1e60, 1]:
        x = scale * (base + 0.1 * rng.standard_normal(30))
        with np.errstate(over="ignore"):
            found = product(x, scale=2.0, add=np.ones(20), weight=-scale)
        assert np.linalg.norm(found - (2 * matrix @ x - scale)) <= 1e-4 * np.linalg.norm(matrix @ x)


def test_running_products_take_a_sparse_matrix_and_refuse_a_short_answer():
    matrix, x = Dense(sparse.csr_array(np.eye(3, 4))), np.arange(4.0)
    np.testing.assert_allclose(RunningProduct(matrix)(x), x[:3])
    matrix.forward = lambda x: x[:2]
    with pytest.raises(ValueError, match="gave a product"):
        RunningProduct(matrix)(x)
