"""Every operator takes one vector or K of them, real or complex, and acts as one matrix on all."""

import doctest
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from ampsweep.core.identity import streams
from ampsweep.core.protocol import Cost
from ampsweep.ensembles.base import Ensemble
from ampsweep.operators import base
from ampsweep.operators.base import Operator
from ampsweep.operators.bits import SignMatrix, random_bits
from ampsweep.operators.dense import Dense
from ampsweep.operators.factored import Core, Factored, Leading, factor
from ampsweep.operators.gaussian import LazyGaussian
from ampsweep.operators.haar import haar
from ampsweep.operators.running import Running, RunningProduct
from ampsweep.operators.sparse import PackedSigns, ScatteredSigns
from ampsweep.operators.transforms import SignedDct, SignedHadamard, subsampled
from ampsweep.schema.resolve import resolve

pytestmark = pytest.mark.usefixtures("matrix_free")
SINGLE, DOUBLE, SHAPE = np.dtype(np.float32), np.dtype(float), (90, 110)


def normals(rng, shape, field):
    return rng.standard_normal(shape) + (1j * rng.standard_normal(shape) if field is complex else 0)


class OneRealVector(Operator):
    """As a user writes one."""

    shape = SHAPE

    def __init__(self, rng):
        self.entries = rng.standard_normal(SHAPE)

    def forward(self, x):
        assert x.ndim == 1 and np.isrealobj(x)
        return self.entries @ x

    def adjoint(self, y):
        assert y.ndim == 1 and np.isrealobj(y)
        return y @ self.entries


class Doubled(Dense):
    def forward(self, x):
        return 2 * super().forward(x)

    def adjoint(self, y):
        return 2 * super().adjoint(y)


OPERATORS = {
    "user's": OneRealVector,
    "subclass of Dense": lambda rng: Doubled(rng.standard_normal(SHAPE)),
    "dense": lambda rng: Dense(rng.standard_normal(SHAPE)),
    "integer": lambda rng: Dense(rng.integers(5, size=SHAPE)),
    "complex": lambda rng: Dense(normals(rng, SHAPE, complex)),
    "complex single": lambda rng: Dense(normals(rng, SHAPE, complex).astype(np.complex64)),
    "csr": lambda rng: Dense(sparse.csr_array(normals(rng, SHAPE, complex))),
    "gaussian": lambda rng: LazyGaussian(rng, SHAPE, SINGLE),
    "bits": lambda rng: SignMatrix(random_bits(rng, SHAPE), SHAPE, SINGLE, 0.1),
    "scattered": lambda rng: ScatteredSigns(rng, SHAPE, 0.1, 1.0),
    "packed": lambda rng: PackedSigns(rng, SHAPE, 0.3, 1.0, SINGLE),
    "haar": lambda rng: haar(110, rng),
    "dct": lambda rng: subsampled(SignedDct(110, rng), 90, rng),
    "hadamard": lambda rng: subsampled(SignedHadamard(110, rng), 90, rng),
    "factored": lambda rng: Factored(
        Leading(80, 90), Core(rng.random(80), rng.random(79)), Leading(80, 110, haar(110, rng))
    ),
    "running": lambda rng: Running(haar(110, rng, SINGLE)),
}


@pytest.mark.parametrize("make", OPERATORS.values(), ids=OPERATORS)
def test_all_layouts_give_the_products_of_one_matrix(make):
    rng = np.random.default_rng(0)
    F, log = make(rng), []
    running = RunningProduct(F), RunningProduct(F, adjoint=True)
    for vectors, field in [((), float), ((), complex), ((3,), float), ((2,), complex), ((1,), float)]:
        for adjoint, product in enumerate((F.forward, F.adjoint)):
            x = normals(rng, (*vectors, F.shape[1 - adjoint]), field)
            add = normals(rng, (*vectors, F.shape[adjoint]), field)
            log += [(adjoint, x.copy(), product(x)), (adjoint, x.copy(), running[adjoint](x))]
            x += 0.1 * rng.standard_normal(x.shape)  # In place: a running product keeps its own copy.
            log.append((adjoint, x, (running[adjoint](x, scale=2.0, add=add, weight=-3.0) + 3 * add) / 2))
    matrix = np.column_stack([F.forward(axis) for axis in np.eye(F.shape[1])])
    # Some of these are in single precision.
    tolerance = 50 * np.finfo(SINGLE).eps
    assert np.linalg.norm(F.toarray() - matrix) <= tolerance * np.linalg.norm(matrix)
    for adjoint, x, found in log:
        exact = x @ (matrix.conj() if adjoint else matrix.T)
        assert found.shape == exact.shape
        assert np.linalg.norm(found - exact) <= tolerance * np.linalg.norm(exact)


@pytest.mark.parametrize("make", OPERATORS.values(), ids=OPERATORS)
def test_other_shapes_are_refused(make):
    F = make(np.random.default_rng(0))
    assert F.forward(np.empty((0, 110))).shape == (0, F.shape[0])
    for shape in [(), (1,), (109,), (110, 2), (2, 2, 110)]:
        for product in (F.forward, RunningProduct(F)):
            with pytest.raises(ValueError, match="not fit"):
                product(np.ones(shape))
    with pytest.raises(ValueError, match="not fit"):
        RunningProduct(F)(np.ones(110), add=np.ones(3))


def test_the_factors_of_a_complex_matrix_multiply_to_it():
    matrix = normals(np.random.default_rng(0), (5, 7), complex)
    parts = factor(matrix)
    np.testing.assert_allclose(Factored(parts.left, parts.core, parts.right).toarray(), matrix, atol=1e-13)


class OwnEnsemble(Ensemble):
    def __init__(self, wrap):
        object.__setattr__(self, "wrap", wrap)

    def draw(self, rng, spec):
        matrix = OneRealVector(rng)
        matrix.entries /= 110**0.5
        return self.wrap(matrix)

    def cost(self, spec, products):
        return Cost(0, 0)


@pytest.mark.parametrize(
    "keys", [{"model": "committee", "K": 2}, {"rho": 0.2}, {"rho": 0.2, "algorithm": "vamp"}], ids=str
)
def test_a_users_operator_runs_as_its_dense_matrix_does(keys):
    model = resolve(keys | {"N": 110, "alpha": 90 / 110, "max_iterations": 4}).model({})
    (stream,) = streams(model, 0, range(1))
    own, dense = (
        replace(model, ensemble=OwnEnsemble(wrap)).run(stream).values["mse"]
        for wrap in (lambda matrix: matrix, lambda matrix: Dense(matrix.entries))
    )
    assert own == pytest.approx(dense, rel=1e-9)


def test_the_example_in_the_docstring():
    failed, attempted = doctest.testmod(base)
    assert attempted and not failed
