"""Fast orthogonal transforms with random signs, and random submatrices of them."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import fft

from ampsweep.core.protocol import Cost
from ampsweep.numerics.jit import Array, kernel
from ampsweep.operators.base import Operator
from ampsweep.operators.dense import Dense

# Up to this length a product with the whole matrix is quicker than a call to the transform.
_SHORT = 300


def signed_dct(n: int, rng: np.random.Generator, dtype: DTypeLike = float) -> Operator:
    """An n × n `SignedDct`, or the same matrix in full where that is quicker."""
    transform = SignedDct(n, rng, dtype)
    return transform if n > _SHORT else Dense(_cosines(n, transform.dtype) * transform.signs)


def subsampled(transform: Operator, count: int, rng: np.random.Generator) -> Operator:
    """`count` random rows of a square `transform`, with random signs.

    Without the signs, the mean of a channel's score (ReLU has one) would come back in a single entry.
    """
    rows = _Selection(count, transform.shape[0], rng, transform.dtype)
    if isinstance(transform, Dense):
        return Dense(rows.signs[:, None] * transform.matrix[rows.kept])
    return _Product(rows, transform)


class SignedDct(Operator, takes="rows"):
    """The orthonormal DCT-II of a vector whose entries are given random signs."""

    def __init__(self, n: int, rng: np.random.Generator, dtype: DTypeLike = float) -> None:
        self.shape, self.dtype = (n, n), np.dtype(dtype)
        self.signs = _signs(n, rng, self.dtype)

    def forward(self, x: Array) -> Array:
        return fft.dct(np.multiply(self.signs, x, dtype=self.dtype), norm="ortho", overwrite_x=True)

    def adjoint(self, y: Array) -> Array:
        return self.signs * fft.idct(np.asarray(y, self.dtype), norm="ortho")


class SignedHadamard(Operator):
    """The orthonormal Walsh-Hadamard transform of a vector whose entries are given random signs.

    That exists where n is a power of two. Any other n is cut into blocks by its binary digits, and the blocks
    are transformed twice, with a signed shuffle in between that spreads every entry over all of them.
    """

    def __init__(self, n: int, rng: np.random.Generator, dtype: DTypeLike = float) -> None:
        self.shape, self.dtype = (n, n), np.dtype(dtype)
        self.signs = _signs(n, rng, self.dtype)
        self.shuffle = _Selection(n, n, rng, self.dtype) if n.bit_count() > 1 else None

    def forward(self, x: Array) -> Array:
        y = _walsh_blocks(np.multiply(self.signs, x, dtype=self.dtype))
        return _walsh_blocks(self.shuffle.forward(y)) if self.shuffle else y

    def adjoint(self, y: Array) -> Array:
        x = _walsh_blocks(np.array(y, self.dtype))
        return self.signs * (_walsh_blocks(self.shuffle.adjoint(x)) if self.shuffle else x)


class _Product(Operator, takes="rows"):
    """The matrix product of `left` and `right`."""

    def __init__(self, left: Operator, right: Operator) -> None:
        self.left, self.right = left, right
        self.shape, self.dtype = (left.shape[0], right.shape[1]), np.result_type(left.dtype, right.dtype)

    def forward(self, x: Array) -> Array:
        return self.left.forward(self.right.forward(x))

    def adjoint(self, y: Array) -> Array:
        return self.right.adjoint(self.left.adjoint(y))


def transform_cost(n: int, products: float) -> Cost:
    """The cost of drawing the signs, and of that many n log n transforms. The coefficients are empirical."""
    return Cost(3e-8 * n + products * (8e-6 + 5e-10 * n * math.log2(n + 1)), 80 * n)


class _Selection(Operator):
    """`count` of n entries, in random order and with random signs."""

    def __init__(self, count: int, n: int, rng: np.random.Generator, dtype: np.dtype) -> None:
        self.shape, self.dtype = (count, n), dtype
        self.kept = rng.permutation(n)[:count].astype(np.uint32)
        self.signs = _signs(count, rng, dtype)

    def forward(self, x: Array) -> Array:
        y = np.empty(self.shape[0], self.dtype)
        _gather(np.ascontiguousarray(x, self.dtype), self.kept, self.signs, y)
        return y

    def adjoint(self, y: Array) -> Array:
        x = np.zeros(self.shape[1], self.dtype)
        _scatter(np.ascontiguousarray(y, self.dtype), self.kept, self.signs, x)
        return x


@kernel
def _gather(x: Array, kept: NDArray[np.uint32], signs: Array, y: Array) -> None:
    for i in range(len(kept)):
        y[i] = signs[i] * x[kept[i]]


@kernel
def _scatter(y: Array, kept: NDArray[np.uint32], signs: Array, x: Array) -> None:
    for i in range(len(kept)):
        x[kept[i]] = signs[i] * y[i]


@lru_cache(maxsize=4)
def _cosines(n: int, dtype: np.dtype) -> Array:
    return np.ascontiguousarray(fft.dct(np.eye(n), axis=0, norm="ortho"), dtype)


def _signs(n: int, rng: np.random.Generator, dtype: np.dtype) -> Array:
    return (2 * rng.integers(2, size=n, dtype=np.int8) - 1).astype(dtype)


@kernel
def _walsh_blocks(x: Array) -> Array:
    """Transform x in place and return it. It is cut into one block for each binary digit of its length."""
    start = 0
    for digit in range(62, -1, -1):
        size = x.size & (1 << digit)
        if size:
            _walsh(x[start : start + size])
            start += size
    return x


@kernel
def _walsh(x: Array) -> None:
    """The transform in place. Scaling comes last, so that a sum of ±1 that is zero stays exactly zero."""
    half = 1
    if x.size >= 4:  # The two shortest passes are fused: their inner loops would not vectorise.
        for i in range(0, x.size, 4):
            a, b, c, d = x[i] + x[i + 1], x[i] - x[i + 1], x[i + 2] + x[i + 3], x[i + 2] - x[i + 3]
            x[i], x[i + 1], x[i + 2], x[i + 3] = a + c, b + d, a - c, b - d
        half = 4
    while half < x.size:
        for start in range(0, x.size, 2 * half):
            low, high = np.uint64(start), np.uint64(start + half)  # Unsigned indices need no wrap-around.
            for j in range(np.uint64(half)):
                x[low + j], x[high + j] = x[low + j] + x[high + j], x[low + j] - x[high + j]
        half *= 2
    scale = 1 / math.sqrt(x.size)
    for i in range(x.size):
        x[i] *= scale
