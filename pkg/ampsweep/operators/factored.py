"""A matrix in a form whose ridge regressions cost O(N): F = U C Vᵀ."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy import linalg

from ampsweep.core.protocol import Cost
from ampsweep.numerics.jit import Array, kernel
from ampsweep.operators.base import Operator
from ampsweep.operators.dense import Dense, dense_cost
from ampsweep.spectra.base import Ratio
from ampsweep.spectra.tridiagonal import Tridiagonal


class Ridge(NamedTuple):
    """The result of a ridge regression on C. λ runs over the eigenvalues of C Cᵀ."""

    # (C Cᵀ + ridge)⁻¹ times the residual.
    solution: Array
    # Σ λ/(λ + ridge): the degrees of freedom.
    freedom: float
    # Σ 1/(λ + ridge).
    inverse: float


class Core(Operator, takes="any"):
    """The invertible square C, with `main` on its diagonal and, if given, `below` under it."""

    def __init__(self, main: Array, below: Array | None = None) -> None:
        self.shape, self.dtype = (len(main), len(main)), np.dtype(float)
        self.main, self.below = main, below
        if below is not None:
            self._gram = Tridiagonal(main**2 + np.r_[0, below**2], main[:-1] * below)

    def forward(self, x: Array) -> Array:
        y = self.main * x
        if self.below is not None:
            y[..., 1:] += self.below * x[..., :-1]
        return y

    def adjoint(self, y: Array) -> Array:
        x = self.main * y
        if self.below is not None:
            x[..., :-1] += self.below * y[..., 1:]
        return x

    def solve(self, ridge: float, residual: Array) -> Ridge:
        """The ridge regression of one vector on C."""
        if self.below is None:
            solution = np.empty_like(residual)
            return Ridge(solution, *_solve_diagonal(self.main, ridge, residual, solution))
        rank, resolvent = len(self.main), Ratio(1.0, 0.0, ridge, 1.0)
        # freedom + ridge · inverse = rank. The smaller term is computed, since a subtraction would lose it.
        if ridge < 1e-3 * self._gram.bounds[1]:
            inverse = rank * self._gram.moments(resolvent)[0]
            freedom = rank - ridge * inverse
        else:
            freedom = rank * self._gram.moments(Ratio(0.0, 1.0, ridge, 1.0))[0]
            inverse = (rank - freedom) / ridge
        return Ridge(self._gram.apply(resolvent, residual), freedom, inverse)


@kernel
def _solve_diagonal(main: Array, ridge: float, residual: Array, solution: Array) -> tuple[float, float]:
    freedom = inverse = 0.0
    for i in range(len(main)):
        term = 1 / (main[i] ** 2 + ridge)
        solution[i] = term * residual[i]
        freedom, inverse = freedom + term * main[i] ** 2, inverse + term
    return freedom, inverse


class Factored(Operator, takes="rows"):
    """F = U C Vᴴ, the form in which VAMP needs a matrix.

    `left` is Uᴴ and `right` is Vᴴ. Both have orthonormal rows, as many as F has non-zero singular values.
    `whole` is F itself, where it is at hand. Its products are quicker, and an entry of F x that should be
    exactly zero stays so.
    """

    def __init__(self, left: Operator, core: Core, right: Operator, whole: Operator | None = None) -> None:
        self.left, self.core, self.right, self.whole = left, core, right, whole
        self.shape = left.shape[1], right.shape[1]
        self.dtype = np.result_type(left.dtype, right.dtype, float)

    def forward(self, x: Array) -> Array:
        if self.whole:
            return np.asarray(self.whole.forward(x), self.dtype)
        return np.asarray(self.left.adjoint(self.core.forward(self.right.forward(x))), self.dtype)

    def adjoint(self, y: Array) -> Array:
        if self.whole:
            return np.asarray(self.whole.adjoint(y), self.dtype)
        return np.asarray(self.right.adjoint(self.core.adjoint(self.left.forward(y))), self.dtype)


class Leading(Operator, takes="any"):
    """The first `count` rows of the n × n matrix `rotation`, or of the identity."""

    def __init__(self, count: int, n: int, rotation: Operator | None = None) -> None:
        self.shape, self.rotation, self._square = (count, n), rotation, count == n
        self.dtype = rotation.dtype if rotation else np.dtype(float)

    def forward(self, x: Array) -> Array:
        whole = self.rotation.forward(x) if self.rotation else x.astype(np.promote_types(x.dtype, float))
        return whole if self._square else whole[..., : self.shape[0]]

    def adjoint(self, y: Array) -> Array:
        if self._square:
            return self.rotation.adjoint(y) if self.rotation else self.forward(y)
        padded = np.zeros((*y.shape[:-1], self.shape[1]), y.dtype if y.dtype.kind == "c" else self.dtype)
        padded[..., : self.shape[0]] = y
        return self.rotation.adjoint(padded) if self.rotation else padded


def factor(matrix: Array, dtype: DTypeLike = float) -> Factored:
    """The singular value decomposition, without the values that are zero to rounding. V is of `dtype`."""
    try:
        u, values, vt = linalg.svd(matrix, full_matrices=False)
    except linalg.LinAlgError:  # The quick driver fails on rare matrices that the older one handles.
        u, values, vt = linalg.svd(matrix, full_matrices=False, lapack_driver="gesvd")
    rank = len(nonzero(values, matrix.shape))
    if np.iscomplexobj(matrix):
        u, dtype = u.conj(), np.result_type(dtype, np.complex64)
    left, right = Dense(np.ascontiguousarray(u.T[:rank])), Dense(np.ascontiguousarray(vt[:rank], dtype))
    return Factored(left, Core(values[:rank]), right, Dense(matrix))


def nonzero(singular_values: Array, shape: tuple[int, ...]) -> Array:
    """The singular values above rounding error, by the rule of `numpy.linalg.matrix_rank`."""
    return singular_values[singular_values > singular_values.max() * max(shape) * np.finfo(float).eps]


def factor_cost(shape: tuple[int, int], products: float) -> Cost:
    """The cost of `factor` and of that many products with each factor. The coefficients are empirical."""
    rank, size = min(shape), shape[0] * shape[1]
    return Cost(6e-10 * rank * size, 32 * size) + dense_cost((rank, sum(shape)), np.dtype(float), products)
