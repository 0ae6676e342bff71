"""A matrix of signs, held at one bit an entry."""

import math

import numpy as np
from numpy.typing import NDArray

from ampsweep.core.protocol import Cost
from ampsweep.numerics.jit import Array, kernel
from ampsweep.numerics.random import words
from ampsweep.operators.base import Operator
from ampsweep.operators.lookup import Bytes, by_bytes, by_shuffles, has_shuffles


def random_bits(rng: np.random.Generator, shape: tuple[int, int]) -> Bytes:
    """Fair bits, packed as `lookup` describes. Both sides are padded to a multiple of 32."""
    blocks, groups = math.ceil(shape[0] / 32), 4 * math.ceil(shape[1] / 32)
    return words(rng, 4 * blocks * groups).view(np.uint8).reshape(blocks, groups, 32)


class SignMatrix(Operator):
    """A matrix with the entries ±`scale`, stored as one bit each in the layout that `lookup` describes.

    The transpose is stored too, so that both products read memory in order.
    """

    def __init__(self, packed: Bytes, shape: tuple[int, int], dtype: np.dtype, scale: float) -> None:
        self.shape, self.dtype, self._scale = shape, np.dtype(dtype), scale
        self._packed = packed, _transposed(packed.view(np.uint64)).view(np.uint8)
        self._sum = by_shuffles if self.dtype == np.float32 and has_shuffles() else by_bytes

    def forward(self, x: Array) -> Array:
        return self._product(0, x)

    def adjoint(self, y: Array) -> Array:
        return self._product(1, y)

    def _product(self, side: int, x: Array) -> Array:
        x = np.ascontiguousarray(x, self.dtype)
        return self._sum(self._packed[side], x, self._scale, self.shape[side])


def sign_matrix_cost(shape: tuple[int, int], dtype: np.dtype, products: float) -> Cost:
    """A product costs a call, tables for the vector, and a look-up for each entry, at empirical rates."""
    entries = shape[0] * shape[1]
    product = 3e-6 + 2e-9 * sum(shape) + entries * (2.4e-11 if dtype == np.float32 else 1e-10)
    return Cost(1e-10 * entries + products * product, entries / 4)


@kernel
def _transposed(packed: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The packed transpose. A word holds 8 × 8 bits, which three swaps transpose (Hacker's Delight, 7-3)."""
    blocks, groups, _ = packed.shape
    out = np.empty((groups // 4, 4 * blocks, 4), np.uint64)
    for block in range(blocks):
        for group in range(groups):
            for part in range(4):
                word = packed[block, group, part]
                for shift, mask in ((7, 0x00AA00AA00AA00AA), (14, 0x0000CCCC0000CCCC), (28, 0xF0F0F0F0)):
                    swap = (word ^ word >> np.uint64(shift)) & np.uint64(mask)
                    word ^= swap ^ swap << np.uint64(shift)
                out[group // 4, 4 * block + part, group % 4] = word
    return out
