"""Room for the growing set of directions along which a matrix-free sampler has been asked."""

import math
from collections import deque
from typing import ClassVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ampsweep.numerics.jit import Array

# Pages cost nothing until they are written, so a room may reserve this much. One that is no larger is reused.
RESERVED_BYTES = 2**28


class Workspace:
    """Arrays with the same number of rows, given their lengths and types. They are valid while it lives.

    A new page costs more than filling it, so the memory of a small room passes on to the next.
    """

    _spare: ClassVar[deque[NDArray[np.uint8]]] = deque(maxlen=2)

    def __init__(self, rows: int, kinds: list[tuple[int, DTypeLike]]) -> None:
        # Rows start on a cache line and fill whole registers. An odd multiple spreads them over its sets.
        widths = [32 * (math.ceil(length / 32) | 1) * np.dtype(dtype).itemsize for length, dtype in kinds]
        needed = rows * sum(widths) + 64
        try:
            self._memory = self._spare.pop()
        except IndexError:
            self._memory = np.empty(0, np.uint8)
        if len(self._memory) < needed:
            self._memory = np.empty(needed, np.uint8)
        start = -self._memory.__array_interface__["data"][0] % 64
        self.arrays: list[Array] = []
        for width, (_, dtype) in zip(widths, kinds, strict=True):
            self.arrays.append(self._memory[start : start + rows * width].reshape(rows, width).view(dtype))
            start += rows * width

    def __del__(self) -> None:
        if len(self._memory) <= RESERVED_BYTES:
            self._spare.append(self._memory)
