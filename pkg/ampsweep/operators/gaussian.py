"""A Gaussian matrix that is drawn only along the directions asked of it (Lu, arXiv:2101.07464)."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ampsweep.core.protocol import Cost
from ampsweep.core.scratch import RESERVED_BYTES
from ampsweep.numerics.jit import Array, kernel
from ampsweep.numerics.random import BATCH, FIXED_UNIT, fill_fixed_normal, normal
from ampsweep.operators.base import Operator, RunningStep
from ampsweep.operators.blocks import Basis, block_product
from ampsweep.operators.dense import Dense, dense_cost, is_small
from ampsweep.operators.directions import SIZE, WIDTH, Side, product, running_step, settle
from ampsweep.operators.workspace import workspace

# From this K (M + N) on, K vectors share their passes over the directions. Below it they go one by one.
_LEAST_FOR_BLOCKS = 30_000


def most_directions(shape: tuple[int, int], dtype: np.dtype) -> int:
    """The number of directions past which the whole matrix is cheaper. It is always below min(M, N)."""
    most = shape[0] * shape[1] // sum(shape)
    return most if most > 32 and not is_small(shape, dtype) else 0


class LazyGaussian(Operator, takes="rows"):
    """A matrix of independent N(0, 1/N) entries that is never drawn in full, unless that is cheaper.

    A product F x reveals the matrix only along x. So each answer is drawn from its law given the earlier
    ones, and only the vectors that were asked about (the queries) and their normals are stored. T products
    take memory T (M + N) and have exactly the law of a dense matrix's, even if each query depends on the
    answers so far. `directions` has the formulas.
    """

    # Whether Fᵀ may be asked only about combinations of the answers of F.
    _closed = False

    def __init__(self, rng: np.random.Generator, shape: tuple[int, int], dtype: np.dtype) -> None:
        self.shape, self.dtype, self._rng = shape, np.dtype(dtype), rng
        # In single precision the normals are held in 16 bits, which halves their share of the traffic.
        self._stored: type = np.int16 if self.dtype == np.float32 else np.float64
        self._step = FIXED_UNIT if self._stored is np.int16 else 1.0
        self._unit = self._step / math.sqrt(shape[1])
        self._most = most_directions(shape, self.dtype)
        # For F and for Fᵀ, the number of rows of normals that have been drawn.
        self._drawn = [0, 0]
        # For F and for Fᵀ, the number of products that can be taken before `_prepare` must run again.
        self._ready = [0, 0]
        # The two sides as `blocks` holds them, if the last product was with several vectors.
        self._bases: list[Basis] = []
        self._dense = None if self._most else Dense(self._fresh_matrix())
        if self._most:
            # How many directions fit the reserved memory, at 4 bytes for an entry and 2 for its normal. The
            # first allocation is for a typical run, and `_grow` enlarges it when a run needs more.
            self._fit_in_memory = RESERVED_BYTES // (sum(shape) * 6)
            self._allocate(min(self._most + 1, max(64, min(128 + shape[1] // 32, 512, self._fit_in_memory))))

    def forward(self, x: Array) -> Array:
        return self._product(np.ascontiguousarray(x, self.dtype), 0)

    def adjoint(self, y: Array) -> Array:
        return self._product(np.ascontiguousarray(y, self.dtype), 1)

    def prefers_single_vectors(self, count: int) -> bool:
        return count == 1 or self._closed or count * sum(self.shape) < _LEAST_FOR_BLOCKS

    def running_step(self, transposed: int) -> RunningStep:
        def step(*arguments: Any) -> None:
            if 0 in self._ready and (dense := self._prepare()):
                return dense.running_step(transposed)(*arguments)
            self._ready[transposed] -= 1
            running_step(*self._arguments[transposed] + arguments)

        return self._dense.running_step(transposed) if self._dense else step

    def _product(self, x: Array, side: int) -> Array:
        if x.ndim == 2:
            return self._products(x, side)
        if 0 in self._ready and (dense := self._prepare()):
            return dense.adjoint(x) if side else dense.forward(x)
        self._ready[side] -= 1
        answer = np.empty(self.shape[side], self.dtype)
        product(*self._arguments[side] + (x, answer))
        return answer

    def _products(self, xs: Array, side: int) -> Array:
        if not self._dense and self.prefers_single_vectors(len(xs)):
            return np.array([self._product(x, side) for x in xs])
        if dense := self._prepare(len(xs)):
            return dense.adjoint(xs) if side else dense.forward(xs)
        self._bases, self._ready = self._bases or [Basis(side) for side in self._sides], [0, 0]
        return block_product(self._bases[side], self._bases[1 - side], self._unit, xs, self.shape[side])

    def _answers(self, capacity: int) -> tuple[int, type]:
        """How many entries of an answer of F are stored, and the type of its normals."""
        return self.shape[0], self._stored

    def _fill(self, side: int, first: int, rows: NDArray[Any]) -> None:
        """Draw the normals of the directions from `first` on."""
        if rows.dtype == np.int16:
            fill_fixed_normal(self._rng, rows.reshape(-1))
        else:
            self._rng.standard_normal(out=rows)
        rows[:, self.shape[side] :] = 0

    def _allocate(self, capacity: int) -> None:
        """Make empty sides with room for `capacity` directions, and the kernels' arguments for F and Fᵀ."""
        (left, stored), right, dtype = self._answers(capacity), self.shape[1], self.dtype
        v, z, u, xi = workspace(
            capacity, [(right, dtype), (left, stored), (left, dtype), (right, self._stored)]
        )
        self._sides = first, second = [_empty_side(v, z), _empty_side(u, xi)]
        self._arguments: list[Any] = [
            (*first, *second, self._unit, False),
            (*second, *first, self._unit, self._closed),
        ]

    def _grow(self, capacity: int) -> None:
        """Move both sides to larger arrays."""
        sides, used = self._sides, max(self._drawn) + 3
        self._allocate(capacity)
        for side, larger in zip(sides, self._sides, strict=True):
            larger.counts[:] = side.counts
            for array, new in zip(side[:-1], larger[:-1], strict=True):
                old = array[:used]
                new[: len(old), : old.shape[1]], new[: len(old), old.shape[1] :] = old, 0
        for basis, larger in zip(self._bases, self._sides, strict=False):
            basis.side = larger

    def _prepare(self, count: int = 1) -> Dense | None:
        """Make room and draw normals for `count` vectors, or return the whole matrix once that is cheaper."""
        if self._dense:
            return self._dense
        sizes = [int(side.counts[SIZE]) for side in self._sides]
        needed, capacity = max(sizes) + count, len(self._sides[0].basis)
        while self._bases and (count == 1 or needed > self._most):
            self._bases.pop().store_orthonormal()
        if needed > self._most:
            self._dense, self._ready = Dense(self._complete()), [0, 0]
            del self._sides, self._arguments
            return self._dense
        # Growing copies everything, so the first product with K vectors reserves room for many like it.
        wanted = min(128 * count, self._most, 8 * self._fit_in_memory) if count > 1 else 0
        if max(needed, wanted) > capacity:
            self._grow(max(needed, wanted, 2 * capacity))
        for index, (side, size) in enumerate(zip(self._sides, sizes, strict=True)):
            drawn, batch = self._drawn[index], BATCH // side.normals.shape[1] + count
            if drawn < size + count:
                self._fill(index, drawn, side.normals[drawn : drawn + batch])
                self._drawn[index] = min(drawn + batch, len(side.normals))
            self._ready[index] = min(self._most, self._drawn[index]) - size
        return None

    def _fresh_matrix(self) -> Array:
        matrix = normal(self._rng, self.shape[0] * self.shape[1], self.dtype).reshape(self.shape)
        matrix *= self.shape[1] ** -0.5
        return matrix

    def _complete(self) -> Array:
        """The whole matrix: what is known of it, and new normals on the directions never asked about."""
        (rows, columns), (right, left), unit = self.shape, self._sides, self.dtype.type(self._unit)
        settle(right)
        settle(left)
        k, j = right.counts[SIZE], left.counts[SIZE]
        v, z = right.basis[:k, :columns], right.normals[:k, :rows] * unit
        u, xi = left.basis[:j, :rows], left.normals[:j, :columns] * unit
        matrix, kept = self._fresh_matrix(), u.shape[1]
        matrix[:kept] += u.T @ (xi - u @ matrix[:kept])
        images = -(matrix @ v.T)
        images[:kept] += z.T + u.T @ (right.correction[:j, :k] + xi @ v.T)
        matrix += images @ v
        return matrix


class TriangularGaussian(LazyGaussian):
    """A Gaussian matrix F whose rows are rotated, O·F, so that the k-th answer has only k non-zero entries.

    The orthogonal O is chosen as the run goes. This serves where Fᵀ is applied only to combinations of the
    answers of F, as in noiseless linear sensing. The estimates then do not depend on O, and vectors of
    measurements are so short that they cost next to nothing.
    """

    _closed = True

    def _answers(self, capacity: int) -> tuple[int, type]:
        return min(capacity, self.shape[0]), self.dtype.type

    def _fill(self, side: int, first: int, rows: Array) -> None:
        if side:
            return super()._fill(side, first, rows)
        # Bartlett's decomposition: all that lies beyond the earlier answers is turned onto the next axis.
        last = min(first + len(rows), self.shape[0])
        self._sides[1].counts[WIDTH] = 32 * math.ceil(last / 32)
        squares = self._rng.chisquare(self.shape[0] - np.arange(first, last))
        _triangle(normal(self._rng, len(squares) * last, self.dtype), squares, first, 1 / self._step, rows)


def _empty_side(basis: Array, normals: Array) -> Side:
    capacity, width = basis.shape
    correction, inner = np.empty((capacity, capacity), basis.dtype), np.empty((3, capacity + 3))
    return Side(basis, normals, correction, inner, np.array([0, -1, width]))


@kernel
def _triangle(normals: Array, squares: Array, first: int, scale: float, rows: Array) -> None:
    """Row i becomes `first` + i normals, then the root of a square, then zeros; all times `scale`."""
    used = 0
    for i in range(len(squares)):
        for j in range(rows.shape[1]):
            rows[i, j] = scale * normals[used + j] if j < first + i else 0.0
        rows[i, first + i] = scale * math.sqrt(squares[i])
        used += first + i


def lazy_gaussian_cost(shape: tuple[int, int], dtype: np.dtype, products: float, triangular: bool) -> Cost:
    """The cost of `LazyGaussian`: a call, a row of normals and a pass over the stored rows for each step.

    The coefficients are empirical: seconds for a call or an entry, and bytes a second from memory.
    """
    single, most = dtype == np.float32, most_directions(shape, dtype)
    steps, length = min(products / 2, most), shape[1] + (min(shape[0], 512) if triangular else shape[0])
    stored = steps * length * (6 if single else 16)
    per_normal = 2e-9 if single else 8e-9
    cost = Cost(steps * (1e-5 + length * (per_normal + 2e-9) + stored / 2.5e10), stored)
    if products / 2 > most:
        whole = dense_cost(shape, dtype, products - 2 * most)
        cost += whole + Cost(shape[0] * shape[1] * (per_normal + most * 3e-11 * dtype.itemsize), whole.bytes)
    return cost
