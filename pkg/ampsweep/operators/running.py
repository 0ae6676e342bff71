"""Products with a vector that changes little from one iteration to the next."""

from collections.abc import Callable

import numpy as np

from ampsweep.numerics.jit import Array, kernel
from ampsweep.operators.base import Operator


class RunningProduct:
    """Multiplies the change in a vector, and adds the results up in double precision.

    A single-precision matrix then loses nothing near convergence. The changes of Bayes-optimal AMP are also
    almost orthogonal, which spares a matrix-free sampler most of its re-orthogonalisation.
    """

    def __init__(self, matrix: Operator, *, adjoint: bool = False) -> None:
        rows, columns = matrix.shape[::-1] if adjoint else matrix.shape
        self._product: Callable[[Array], Array] = matrix.adjoint if adjoint else matrix.forward
        self._last: Array = np.zeros(columns)
        self._total = np.zeros(rows)
        self._change = np.empty(columns, matrix.dtype)
        # The largest size of x in the running total, and the scale on which changes are multiplied.
        self._peak, self._unit = 0.0, 1.0

    def __call__(self, x: Array, gain: float, weight: float, other: Array) -> Array:
        """gain · F x + weight · other, as every AMP field is. x must not be changed afterwards."""
        size = _subtract(x, self._last, self._unit, self._change)
        if size > self._peak:
            self._peak = size
        if size < 0.01 * self._peak or size > 1e20 * self._unit:
            # The rounding of much larger vectors would swamp this one, or it would overflow: start afresh.
            self._total[:], self._peak, self._unit = 0, size, max(size / len(x), 1e-300)
            self._change[:] = x / self._unit
        self._last, out = x, np.empty(len(other))
        _accumulate(self._total, self._unit, self._product(self._change), gain, weight, other, out)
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


@kernel
def _subtract(new: Array, old: Array, unit: float, out: Array) -> float:
    size = 0.0
    for i in range(len(out)):
        out[i] = (new[i] - old[i]) / unit
        size += abs(new[i])
    return size


@kernel
def _accumulate(
    total: Array, unit: float, part: Array, gain: float, weight: float, other: Array, out: Array
) -> None:
    for i in range(len(total)):
        total[i] += unit * part[i]
        out[i] = gain * total[i] + weight * other[i]
