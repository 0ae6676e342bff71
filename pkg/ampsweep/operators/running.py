"""Products with a vector that changes little from one iteration to the next."""

import numpy as np

from ampsweep.numerics.increments import no_sums
from ampsweep.numerics.jit import Array
from ampsweep.operators.base import Operator


class RunningProduct:
    """Multiplies the change in a vector, and adds the results up in double precision.

    A single-precision matrix then loses nothing near convergence. The changes of Bayes-optimal AMP are also
    almost orthogonal, which spares a matrix-free sampler most of its re-orthogonalisation.
    """

    def __init__(self, matrix: Operator, *, adjoint: bool = False) -> None:
        self._rows, columns = matrix.shape[::-1] if adjoint else matrix.shape
        self._advance, self._transposed = matrix.advance, int(adjoint)
        self._last: Array = np.zeros(columns)
        self._sums = no_sums(self._rows)

    def __call__(self, x: Array, gain: float, weight: float, other: Array) -> Array:
        """gain · F x + weight · other, as every AMP field is. x must not be changed afterwards."""
        if len(x) != len(self._last) or len(other) != self._rows:  # Kernels check no bounds.
            raise ValueError(f"vectors of {len(x)} and {len(other)} entries do not fit the matrix")
        out = np.empty(self._rows)
        self._advance(self._transposed, (x, self._last, self._sums, gain, weight, other, out))
        self._last = x
        return out


class Running(Operator):
    """A single-precision matrix, for an iteration whose steps shrink far below its rounding."""

    def __init__(self, matrix: Operator) -> None:
        self.shape, self.dtype, self._matrix = matrix.shape, np.dtype(float), matrix
        self._forward, self._adjoint = RunningProduct(matrix), RunningProduct(matrix, adjoint=True)
        self._zeros = np.zeros(max(self.shape))

    def forward(self, x: Array) -> Array:
        return self._forward(np.array(x, float), 1.0, 0.0, self._zeros[: self.shape[0]])

    def adjoint(self, y: Array) -> Array:
        return self._adjoint(np.array(y, float), 1.0, 0.0, self._zeros[: self.shape[1]])

    def forward_block(self, xs: Array) -> Array:
        return self._matrix.forward_block(xs)
