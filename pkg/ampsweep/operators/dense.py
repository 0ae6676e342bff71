"""A matrix that is held in full."""

from functools import partial

import numpy as np
from scipy import sparse

from ampsweep.core.protocol import Cost
from ampsweep.numerics.increments import begin, finish
from ampsweep.numerics.jit import Array, kernel
from ampsweep.operators.base import Operator, RunningStep
from ampsweep.operators.multiply import add_combinations, inner_products

# A matrix of up to this many bytes stays in the cache, where no other form of it is quicker.
_SMALL_BYTES = 350_000
# Up to this many vectors, the kernels of `multiply` are quicker than BLAS.
_FEW = 10


class Dense(Operator, takes="rows"):
    """A real or complex matrix that is stored as a NumPy array or a SciPy sparse matrix.

    Products are taken in the matrix's own precision, or in double precision if it holds integers.
    """

    def __init__(self, matrix: Array) -> None:
        if matrix.dtype.kind not in "fc":
            matrix = matrix.astype(float)
        self.matrix, self.dtype, self._complex = matrix, matrix.dtype, matrix.dtype.kind == "c"
        self.shape = matrix.shape[0], matrix.shape[1]
        # Whether the kernel can take it: it must be a real array in one piece of memory.
        self._plain = type(matrix) is np.ndarray and matrix.flags.forc and matrix.dtype.char in "fd"
        self._few = _FEW if self._plain and matrix.flags.c_contiguous else 0

    def forward(self, x: Array) -> Array:
        x = np.asarray(x, self.dtype)
        if x.ndim == 1:
            return self.matrix @ x
        if len(x) <= self._few:
            return inner_products(np.ascontiguousarray(x), self.matrix).astype(self.dtype, copy=False)
        return x @ self.matrix.T

    def adjoint(self, y: Array) -> Array:
        y = np.asarray(y, self.dtype)
        if self._complex:
            return (y.conj() @ self.matrix).conj()
        if y.ndim == 2 and len(y) <= self._few:
            out = np.zeros((len(y), self.shape[1]), self.dtype)
            add_combinations(np.ascontiguousarray(y, float), self.matrix, out)
            return out
        return y @ self.matrix

    def running_step(self, transposed: int) -> RunningStep:
        if self._plain:
            return partial(_running_step, self.matrix, transposed)
        return super().running_step(transposed)

    def toarray(self) -> Array:
        return sparse.csr_array(self.matrix).toarray() if sparse.issparse(self.matrix) else self.matrix


@kernel
def _running_step(
    matrix: Array, transposed: int,
    x: Array, last: Array, sums: Array, scale: float, weight: float, add: Array, out: Array,
) -> None:  # fmt: skip
    change = np.empty(len(x), matrix.dtype)
    begin(x, last, sums, change)
    finish(sums, change @ matrix if transposed else matrix @ change, scale, weight, add, out)


def is_small(shape: tuple[int, int], dtype: np.dtype) -> bool:
    """Whether the whole matrix fits the cache."""
    return shape[0] * shape[1] * dtype.itemsize <= _SMALL_BYTES


def dense_cost(shape: tuple[int, int], dtype: np.dtype, products: float) -> Cost:
    """The cost of the products alone. A matrix that fits in the cache streams about twice as fast."""
    size = shape[0] * shape[1] * dtype.itemsize
    return Cost(products * (2e-6 + size / (5e10 if size < 2e7 else 2.5e10)), size)
