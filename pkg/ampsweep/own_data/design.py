"""The design matrix that `solve` works with: the user's F, with its columns scaled to length one."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from ampsweep.core.errors import StudyError
from ampsweep.numerics.jit import Array
from ampsweep.own_data.inputs import Matrix, as_numbers, check_size

# A sparse matrix or an operator with more entries than this is never made dense: only its products are used.
MOST_ENTRIES = 5_000_000
# The same holds for any matrix whose shorter side is longer than this, since it takes too long to factorise.
LONGEST_SIDE = 4000
# An operator's column lengths are estimated from this many random products, which gives them to about 9%.
_PROBES = 64
# A column counts as constant if it varies by less than this share of its mean. An operator gets a wider
# margin, because it may work in single precision.
_CONSTANT, _CONSTANT_OF_OPERATOR = 1e-13, 1e-7


@dataclass(frozen=True)
class Design:
    """F[:, used] = `matrix` · diag(`lengths`), plus the column means if `centred`.

    The other columns are zero, or constant beside an intercept, so y says nothing about their coefficients.
    """

    matrix: Array | LinearOperator
    used: NDArray[np.intp]
    # The length of each used column after its mean is subtracted. A constant column has its full length.
    lengths: Array
    # The mean of every column of F, used or not.
    means: Array
    centred: bool
    # F itself, if it is sparse and too large to be made dense.
    sparse_original: sparse.csr_array | None = None

    @classmethod
    def of(cls, F: Matrix, centred: bool) -> Self:
        """Scale the columns of F. If `centred`, subtract their means too, as an intercept requires."""
        rows, columns = F.shape
        small = min(F.shape) <= LONGEST_SIDE and (isinstance(F, np.ndarray) or rows * columns <= MOST_ENTRIES)
        tolerance = _CONSTANT_OF_OPERATOR if isinstance(F, LinearOperator) else _CONSTANT
        F = _dense(F) if small else F
        if not isinstance(F, LinearOperator):
            check_size("F", F if isinstance(F, np.ndarray) else F.data)
        means, lengths = _column_moments(F)
        constant = lengths <= tolerance * abs(means) * rows**0.5
        lengths[constant] = 0 if centred else abs(means[constant]) * rows**0.5
        used = np.flatnonzero(lengths)
        if not used.size:
            raise StudyError(f"every column of `F` is {'constant' if centred else 'zero'}, so y says nothing")
        lengths, shift = lengths[used], means[used] * centred
        if not small:
            scaled = _scaled(aslinearoperator(F), used, lengths, shift)
            return cls(scaled, used, lengths, means, centred, F if sparse.issparse(F) else None)
        matrix = (F if used.size == columns else F.take(used, axis=1)) - shift
        matrix /= lengths
        return cls(matrix, used, lengths, means, centred)


def product(name: str, F: Any, x: Array) -> Array:
    """F x, checked for errors and NaN, because an operator's entries cannot be checked in advance."""
    try:
        result = F @ x
    except (NotImplementedError, TypeError, ValueError) as error:
        raise StudyError(
            f"`{name}` needs a `matvec` and an `rmatvec` that fit its shape, but a product failed: {error}"
        ) from error
    return as_numbers(f"{name} @ x", result)


def _dense(F: Any) -> Array:
    if not isinstance(F, LinearOperator):
        return F.toarray() if sparse.issparse(F) else F
    tall = F if F.shape[0] >= F.shape[1] else _transposed(F)
    # The vectors go one at a time, since a user's `matvec` often mishandles the columns that `matmat` passes.
    columns = np.array([product("F", tall, unit) for unit in np.eye(tall.shape[1])])
    return np.ascontiguousarray(columns.T) if tall is F else columns


def _transposed(F: LinearOperator) -> LinearOperator:
    """Fᵀ, after a check that u·(F v) = v·(Fᵀ u) for random u and v, loose enough for single precision."""
    rng = np.random.default_rng(0)
    u, v = (rng.standard_normal(size) for size in F.shape)
    forward, back = product("F", F, v), product("F", F.T, u)
    if abs(u @ forward - v @ back) > 1e-3 * (np.linalg.norm(forward) + np.linalg.norm(back)):
        raise StudyError("`F`: its `rmatvec` is not the transpose of its `matvec`")
    return F.T


def _column_moments(F: Any) -> tuple[Array, Array]:
    """Each column's mean, and its length after that mean is subtracted."""
    rows, columns = F.shape
    if isinstance(F, np.ndarray):
        # A constant column gets the length zero exactly, which the rounding of its mean would spoil.
        return F.mean(0), F.std(0) * rows**0.5 * (np.ptp(F, axis=0) > 0)
    if sparse.issparse(F):
        means, zeros = F.mean(0), rows - np.bincount(F.indices, minlength=columns)
        stored = np.bincount(F.indices, (F.data - means[F.indices]) ** 2, columns)
        return means, np.sqrt(stored + zeros * means**2)
    rng, transposed, squares = np.random.default_rng(0), _transposed(F), np.zeros(columns)
    for _ in range(_PROBES):
        probe = rng.standard_normal(rows)
        squares += product("F", transposed, probe - probe.mean()) ** 2
    lengths = np.sqrt(squares / _PROBES)
    # Lengths within a factor 1.5 of the median may differ only by the error of the estimate. They are made
    # equal, so that a fast transform keeps its orthogonal rows.
    typical = np.median(lengths)
    lengths[(lengths > typical / 1.5) & (lengths < 1.5 * typical)] = typical
    return product("F", transposed, np.full(rows, 1 / rows)), lengths


def _scaled(F: LinearOperator, used: NDArray[np.intp], lengths: Array, shift: Array) -> LinearOperator:
    """(F[:, used] − shift)/lengths as an operator, which leaves a sparse F sparse."""

    def forward(w: Array) -> Array:
        x = np.zeros(F.shape[1])
        x[used] = w / lengths
        return F.matvec(x) - shift @ x[used]

    def adjoint(z: Array) -> Array:
        return (F.rmatvec(z)[used] - shift * z.sum()) / lengths

    return LinearOperator((F.shape[0], used.size), forward, adjoint, dtype=float)
