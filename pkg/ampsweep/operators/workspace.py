"""Aligned memory for the rows that a matrix-free sampler stores, one for each product so far."""

import math

import numpy as np
from numpy.typing import DTypeLike

from ampsweep.core.scratch import allocate
from ampsweep.numerics.jit import Array


def workspace(rows: int, kinds: list[tuple[int, DTypeLike]]) -> list[Array]:
    """Uninitialised arrays with `rows` rows, one for each row length and type in `kinds`. Rows are padded."""
    # Rows start on a cache line and fill whole registers. An odd multiple of 32 entries spreads them over
    # the sets of the cache.
    widths = [32 * (math.ceil(length / 32) | 1) * np.dtype(dtype).itemsize for length, dtype in kinds]
    memory, arrays = allocate(rows * sum(widths) + 64), []
    start = -memory.__array_interface__["data"][0] % 64
    for width, (_, dtype) in zip(widths, kinds, strict=True):
        arrays.append(memory[start : start + rows * width].reshape(rows, width).view(dtype))
        start += rows * width
    return arrays
