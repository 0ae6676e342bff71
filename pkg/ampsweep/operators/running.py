"""Products with a vector that changes little from one iteration to the next."""

import numpy as np

from ampsweep.numerics.increments import begin, finish, no_sums
from ampsweep.numerics.jit import Array, kernel
from ampsweep.operators.base import Operator

_REAL: np.dtype = np.dtype(float)
_COMPLEX: np.dtype = np.dtype(complex)


class RunningProduct:
    """The product of a matrix with the successive iterates of one variable.

    It computes F xₜ = F xₜ₋₁ + F (xₜ − xₜ₋₁) and keeps the total in double precision, so a single-precision
    matrix loses no accuracy as the iterates converge. The changes of Bayes-optimal AMP are also almost
    orthogonal, which spares a matrix-free sampler most of its re-orthogonalisation. Earlier calls affect
    only the rounding of a result.

    Parameters
    ----------
    matrix
        The matrix F.
    adjoint
        Whether to multiply by the conjugate transpose of F instead.

    Examples
    --------
    GAMP's ω = F a − V g is ``forward(a, add=g, weight=-V)``, where ``forward = RunningProduct(F)``.
    """

    def __init__(self, matrix: Operator, adjoint: bool = False) -> None:
        self._rows, self._columns = matrix.shape[::-1] if adjoint else matrix.shape
        self._matrix, self._step, self._transposed = matrix, matrix.running_step(int(adjoint)), int(adjoint)
        self._least = _COMPLEX if np.dtype(matrix.dtype).kind == "c" else _REAL
        self._restart((self._columns,), self._least)

    def __call__(
        self, x: Array, *, scale: float = 1.0, add: Array | None = None, weight: float = 1.0
    ) -> Array:
        """scale · F x + weight · add, in double precision.

        `x` is one vector, or K vectors as the rows of an array, real or complex. `add` has the shape of
        the result, and `scale` and `weight` are real numbers.
        """
        if add is None:
            add = self._zeros
        fits = add.shape == self._shape and x.dtype == add.dtype == _REAL
        if fits and x.shape == self._vector:
            out = np.empty(self._rows)
            self._step(x, self._last, self._sums, scale, weight, add, out)
            return out
        if fits and x.shape == self._single_rows:
            out = np.empty(add.shape)
            for k in range(len(x)):
                self._step(x[k], self._last[k], self._sums[k], scale, weight, add[k], out[k])
            return out
        return self._of_any_vectors(x, scale, weight, None if add is self._zeros else add)

    def _of_any_vectors(self, x: Array, scale: float, weight: float, add: Array | None) -> Array:
        shape = (*x.shape[:-1], self._rows)
        if x.ndim > 2 or x.shape[-1:] != (self._columns,) or (add is not None and add.shape != shape):
            terms = f"x of shape {x.shape}" + ("" if add is None else f" and add of shape {add.shape}")
            raise ValueError(f"{terms} do not fit a product of {self._columns} entries to {self._rows}")
        is_complex = x.dtype.kind == "c" or (add is not None and add.dtype.kind == "c")
        dtype = _COMPLEX if is_complex else self._least
        if (shape, dtype) != (self._shape, self._dtype):
            self._restart(x.shape, dtype)
        x = np.ascontiguousarray(x, dtype)
        add = np.ascontiguousarray(self._zeros if add is None else add, dtype)
        changes = np.empty(x.shape, np.promote_types(self._matrix.dtype, "F" if is_complex else "f"))
        sums = _real_rows(self._sums)
        out: Array = np.empty(shape, dtype)
        _begin_rows(_real_rows(x), _real_rows(self._last), sums, _real_rows(changes))
        answers = self._matrix.adjoint(changes) if self._transposed else self._matrix.forward(changes)
        if dtype == _COMPLEX:
            answers = np.ascontiguousarray(answers, dtype)
        _finish_rows(sums, _real_rows(answers), scale, weight, _real_rows(add), _real_rows(out))
        return out

    def _restart(self, shape: tuple[int, ...], dtype: np.dtype) -> None:
        """Forget the earlier iterates, and expect arrays of this shape and type."""
        real, self._shape, self._dtype = dtype is _REAL, (*shape[:-1], self._rows), dtype
        self._last: Array = np.zeros(shape, dtype)
        self._sums = no_sums(shape[:-1], self._rows if real else 2 * self._rows)
        self._zeros = np.zeros(self._shape)
        # The shapes of x that go straight to the running step: one real vector, or real rows one by one.
        self._vector = shape if real and len(shape) == 1 else None
        singly = real and len(shape) == 2 and self._matrix.prefers_single_vectors(shape[0])
        self._single_rows = shape if singly else None


@kernel
def _begin_rows(x: Array, last: Array, sums: Array, changes: Array) -> None:
    for k in range(len(x)):
        begin(x[k], last[k], sums[k], changes[k])


@kernel
def _finish_rows(sums: Array, products: Array, scale: float, weight: float, add: Array, out: Array) -> None:
    for k in range(len(out)):
        finish(sums[k], products[k], scale, weight, add[k], out[k])


def _real_rows(x: Array) -> Array:
    """A two-dimensional view, in which a complex entry is two real ones."""
    rows = x if x.ndim == 2 else x[None]
    return rows.view(rows.real.dtype) if rows.dtype.kind == "c" else rows


class Running(Operator, takes="rows"):
    """A single-precision matrix whose two products are `RunningProduct`s.

    It serves an iteration whose steps shrink far below the rounding of single precision.
    """

    def __init__(self, matrix: Operator) -> None:
        self.shape, self.dtype, self._matrix = matrix.shape, np.result_type(matrix.dtype, float), matrix
        self._forward, self._adjoint = RunningProduct(matrix), RunningProduct(matrix, adjoint=True)

    def forward(self, x: Array) -> Array:
        # As many vectors as columns ask for the whole matrix. They are no iterates, and too large to keep.
        return self._matrix.forward(x) if x.size >= self.shape[1] ** 2 > 1 else self._forward(x)

    def adjoint(self, y: Array) -> Array:
        return self._adjoint(y)
