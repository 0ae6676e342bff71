"""The user's matrix with columns of equal length, held in the form that its size calls for."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from ampsweep.core.errors import StudyError
from ampsweep.numerics.jit import Array
from ampsweep.own_data.inputs import Matrix, as_numbers, check_size

# A sparse matrix or an operator with more entries than this is used through its products alone.
MOST_ENTRIES = 5_000_000
# So is an array whose shorter side is longer than this.
LONGEST_SIDE = 4000
_PROBES = 64
# A column that varies by less than this share of its size is constant. An operator may round more.
_CONSTANT, _CONSTANT_OF_OPERATOR = 1e-13, 1e-7


@dataclass(frozen=True)
class Design:
    """F[:, used] = matrix · diag(lengths), plus `means` if `centred`. The other columns say nothing."""

    matrix: Array | LinearOperator
    used: NDArray[np.intp]
    # The length of a column about its mean, which is what tells it from the others.
    lengths: Array
    # Of all columns, used or not.
    means: Array
    centred: bool
    # F itself, if it is sparse and too large to be made dense.
    stored: sparse.csr_array | None = None

    @classmethod
    def of(cls, F: Matrix, centred: bool) -> Self:
        rows, columns = F.shape
        small = min(F.shape) <= LONGEST_SIDE and (isinstance(F, np.ndarray) or rows * columns <= MOST_ENTRIES)
        least = _CONSTANT_OF_OPERATOR if isinstance(F, LinearOperator) else _CONSTANT
        F = _dense(F) if small else F
        if not isinstance(F, LinearOperator):
            check_size("F", F if isinstance(F, np.ndarray) else F.data)
        means, lengths = _column_moments(F)
        constant = lengths <= least * abs(means) * rows**0.5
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
    """F x. An operator shows what it holds only in its products, so they are checked."""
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
    # One vector at a time: many a `matvec` mistakes a matrix of one column.
    columns = np.array([product("F", tall, unit) for unit in np.eye(tall.shape[1])])
    return np.ascontiguousarray(columns.T) if tall is F else columns


def _transposed(F: LinearOperator) -> LinearOperator:
    rng = np.random.default_rng(0)
    u, v = (rng.standard_normal(size) for size in F.shape)
    forward, back = product("F", F, v), product("F", F.T, u)
    if abs(u @ forward - v @ back) > 1e-3 * (np.linalg.norm(forward) + np.linalg.norm(back)):
        raise StudyError("`F`: its `rmatvec` is not the transpose of its `matvec`")
    return F.T


def _column_moments(F: Any) -> tuple[Array, Array]:
    """Each column's mean, and its length about that. An operator's lengths are estimates, good to 9%."""
    rows, columns = F.shape
    if isinstance(F, np.ndarray):
        # The rounding of its mean would give a constant column a length.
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
    # Differences that may be the estimate's own error would only spoil a fast transform's flat spectrum.
    typical = np.median(lengths)
    lengths[(lengths > typical / 1.5) & (lengths < 1.5 * typical)] = typical
    return product("F", transposed, np.full(rows, 1 / rows)), lengths


def _scaled(F: LinearOperator, used: NDArray[np.intp], lengths: Array, shift: Array) -> LinearOperator:
    def forward(w: Array) -> Array:
        x = np.zeros(F.shape[1])
        x[used] = w / lengths
        return F.matvec(x) - shift @ x[used]

    def adjoint(z: Array) -> Array:
        return (F.rmatvec(z)[used] - shift * z.sum()) / lengths

    return LinearOperator((F.shape[0], used.size), forward, adjoint, dtype=float)
