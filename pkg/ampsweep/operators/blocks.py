"""Products of the matrix-free Gaussian sampler with K vectors at once. `directions` has the notation.

The K vectors share each pass over the stored rows. They are often almost in the span of the earlier ones,
so they are always projected twice. The second projection is only measured: the stored rows B are nearly
orthonormal, and a small triangular matrix T turns them into the basis V = T B.
"""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from ampsweep.numerics.jit import Array, kernel
from ampsweep.operators.directions import SIZE, Side, norm, rescale, settle
from ampsweep.operators.multiply import (
    TILE,
    add_combinations,
    add_combinations_to_tile,
    add_inner_products_of_tile,
    inner_products,
)

# T amplifies rounding errors, so new rows are projected again until they pass two tests. As unit vectors,
# they have at most this overlap with each earlier direction,
_MOST_OVERLAP = 0.01
# and the entries of T that make them orthogonal to each other are at most this large.
_MOST_GAIN = 4.0


class Basis:
    """One side of the sampler, for as long as products come K at a time."""

    def __init__(self, side: Side) -> None:
        settle(side)
        self.side, self._first = side, int(side.counts[SIZE])
        self.transform: Array = np.eye(self._first)
        # The inner products of V with the other side's next rows of normals, and the first of those rows.
        self._ahead: tuple[Array, int] = np.empty((0, 0)), -1

    @property
    def size(self) -> int:
        return len(self.transform)

    @property
    def rows(self) -> Array:
        return self.side.basis[: self.size]

    def store_orthonormal(self) -> None:
        """Replace B by V, which the kernels for one vector expect."""
        self.rows[self._first :] = self.transform[self._first :].astype(self.rows.dtype) @ self.rows

    def overlaps(self, other: Side, first: int, count: int) -> Array:
        """The inner products with V of the other side's `count` rows of normals from `first` on."""
        known, first_known = self._ahead
        if first == first_known and count <= len(known):
            return known[:count]
        normals = other.normals[first : first + count].astype(self.rows.dtype)
        return inner_products(normals, self.rows) @ self.transform.T

    def extend(self, count: int, other: "Basis") -> Array:
        """Add what is new in the `count` unit vectors that follow B. Returns their coordinates in V."""
        k, probes = self.size, other.side.normals[other.size : other.size + count].astype(self.rows.dtype)
        # Throughout, the vectors equal `old` @ V + `new` @ `queries`.
        old, queries = np.zeros((count, k)), self.side.basis[k : k + count]
        new: Array = np.eye(count)
        while True:
            queries, new = _orthogonalise(queries, new)
            if not len(queries):
                return old
            along = inner_products(queries, self.rows) @ self.transform.T
            old += new @ along
            all_rows = self.side.basis[: k + len(queries)]
            inner, ahead = _project(-along @ self.transform, all_rows, probes)
            left, gram = inner[:, :k] @ self.transform.T, inner[:, k:]
            factor, failed = dpotrf(gram - left @ left.T, lower=True)
            if not failed:
                inverse, lengths = dtrtri(factor, lower=True)[0], np.sqrt(gram.diagonal())
                overlap = abs(inverse @ left).max(initial=0)
                if overlap <= _MOST_OVERLAP and abs(inverse * lengths).max() <= _MOST_GAIN:
                    break
        transform = np.zeros((len(all_rows), len(all_rows)))
        transform[:k, :k], transform[k:, k:] = self.transform, inverse
        transform[k:, :k] = -inverse @ left @ self.transform
        self.transform, self._ahead = transform, (ahead @ transform.T, other.size)
        self.side.counts[SIZE] = len(transform)
        return np.hstack([old + new @ left, new @ factor])


def block_product(source: Basis, target: Basis, unit: float, xs: Array, length: int) -> Array:
    """The answers, of `length` entries, to the rows of `xs`. Both sides need room and normals for them.

    For F, `source` is the side of V and `target` that of U. `unit` scales the normals.
    """
    k, j = source.size, target.size
    queries = source.side.basis[k : k + len(xs)]
    norms = [_normalise(x, query) for x, query in zip(xs, queries, strict=True)]
    weights = unit * inner_products(queries, target.side.normals[:j])
    coordinates = source.extend(len(xs), target)
    correction = source.side.correction[:j, : source.size]
    if source.size > k:
        correction[:, k:] = -unit * target.overlaps(source.side, k, source.size - k).T
        target.side.correction[k : source.size, :j] = correction[:, k:].T
    weights += coordinates @ correction.T

    answers = np.zeros((len(xs), target.side.basis.shape[1]), xs.dtype)
    add_combinations(weights @ target.transform, target.rows, answers)
    add_combinations(unit * coordinates, source.side.normals[: source.size], answers)
    return _scaled(answers, np.array(norms), length)


def _orthogonalise(vectors: Array, weights: Array) -> tuple[Array, Array]:
    """Gram-Schmidt in place, with the weights that keep `weights` @ `vectors` as it is.

    A vector is dropped if its part in every row of that product is only rounding.
    """
    squares: list[float] = []
    for i in range(len(vectors)):
        kept, vector = len(squares), vectors[i : i + 1]
        if kept:
            along = inner_products(vector, vectors[:kept]) / squares
            add_combinations(-along, vectors[:kept], vector)
            weights[:, :kept] += weights[:, i : i + 1] * along
        square = inner_products(vector, vector).item()
        if abs(weights[:, i]).max() * square**0.5 > 4 * np.finfo(vectors.dtype).eps:
            squares.append(square)
            if kept < i:
                vectors[kept], weights[:, kept] = vector, weights[:, i]
    return vectors[: len(squares)], weights[:, : len(squares)]


@kernel
def _project(weights: Array, rows: Array, probes: Array) -> tuple[Array, Array]:
    """Add `weights` @ the earlier rows to the last ones. Returns those and `probes`, times `rows`ᵀ.

    Each tile of the rows is read from memory once, and a second time from the cache.
    """
    earlier, queries = rows[: -len(weights)], rows[-len(weights) :]
    inner, ahead = np.zeros((len(queries), len(rows))), np.zeros((len(probes), len(rows)))
    for start in range(0, rows.shape[1], TILE):
        add_combinations_to_tile(weights, earlier, start, queries)
        add_inner_products_of_tile(queries, rows, start, inner)
        add_inner_products_of_tile(probes, rows, start, ahead)
    return inner, ahead


@kernel
def _normalise(x: Array, out: Array) -> float:
    """Write x over its norm, padded with zeros, and return the norm. If that is impossible, write zeros."""
    length = norm(x)
    if 0 < length < np.inf:
        rescale(x, 1 / length, out)
        out[len(x) :] = 0
    else:
        out[:] = 0
    return length


@kernel
def _scaled(rows: Array, factors: Array, length: int) -> Array:
    out = np.empty((len(rows), length), rows.dtype)
    for k in range(len(rows)):
        rescale(rows[k, :length], factors[k], out[k])
    return out
