"""Products of many long rows with a few vectors, which read each row from memory once.

BLAS first copies its operands into blocks, which costs more than the product when the vectors are so few.
These kernels take four rows and two vectors at a time. The rows may be integers.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ampsweep.numerics.jit import Array, kernel, leaf

# Columns are taken in tiles that stay in the cache while the vectors take turns. Sums are added up tile by
# tile in double precision, which keeps single precision accurate.
TILE = 4096


@kernel
def inner_products(vectors: Array, rows: NDArray[Any]) -> Array:
    """vectors @ rows.T, in double precision."""
    out = np.zeros((len(vectors), len(rows)))
    for start in range(0, vectors.shape[1], TILE):
        add_inner_products_of_tile(vectors, rows, start, out)
    return out


@kernel
def add_combinations(weights: Array, rows: NDArray[Any], vectors: Array) -> None:
    """vectors += weights @ rows."""
    for start in range(0, vectors.shape[1], TILE):
        add_combinations_to_tile(weights, rows, start, vectors)


@leaf
def add_inner_products_of_tile(vectors: Array, rows: NDArray[Any], start: int, out: Array) -> None:
    """Add to `out` the part of `inner_products` that comes from the `TILE` columns from `start` on."""
    cast, top = vectors.dtype.type, len(rows) - 1
    for row in range(0, len(rows), 4):
        # Past the end, the last row or vector is repeated, and its sums are left out.
        a, b = rows[row, start:], rows[min(row + 1, top), start:]
        c, d = rows[min(row + 2, top), start:], rows[min(row + 3, top), start:]
        for first in range(0, len(vectors), 2):
            second = min(first + 1, len(vectors) - 1)
            x, y = vectors[first, start : start + TILE], vectors[second, start:]
            ax = ay = bx = by = cx = cy = dx = dy = cast(0)
            for i in range(len(x)):
                p, q, r, s = cast(a[i]), cast(b[i]), cast(c[i]), cast(d[i])
                ax, bx, cx, dx = ax + p * x[i], bx + q * x[i], cx + r * x[i], dx + s * x[i]
                ay, by, cy, dy = ay + p * y[i], by + q * y[i], cy + r * y[i], dy + s * y[i]
            for i in range(min(4, len(rows) - row)):
                out[first, row + i] += (ax, bx, cx, dx)[i]
                if second > first:
                    out[second, row + i] += (ay, by, cy, dy)[i]


@leaf
def add_combinations_to_tile(weights: Array, rows: NDArray[Any], start: int, vectors: Array) -> None:
    """`add_combinations` for the `TILE` columns from `start` on."""
    cast, top = vectors.dtype.type, len(rows) - 1
    for row in range(0, len(rows), 4):
        a, b = rows[row, start:], rows[min(row + 1, top), start:]
        c, d = rows[min(row + 2, top), start:], rows[min(row + 3, top), start:]
        for first in range(0, len(vectors), 2):
            x = vectors[first, start : start + TILE]
            ax, bx, cx, dx = four(weights[first], row, 1.0, x)
            if first + 1 == len(vectors):
                for i in range(len(x)):
                    x[i] += ax * cast(a[i]) + bx * cast(b[i]) + cx * cast(c[i]) + dx * cast(d[i])
                break
            y = vectors[first + 1, start:]
            ay, by, cy, dy = four(weights[first + 1], row, 1.0, y)
            for i in range(len(x)):
                p, q, r, s = cast(a[i]), cast(b[i]), cast(c[i]), cast(d[i])
                x[i] += ax * p + bx * q + cx * r + dx * s
                y[i] += ay * p + by * q + cy * r + dy * s


@leaf
def four(values: Array, first: int, factor: float, like: Array) -> tuple[Any, Any, Any, Any]:
    """factor · values[first : first + 4], padded with zeros, in the precision of `like`."""
    cast, left = like.dtype.type, len(values) - first
    return (
        cast(factor * values[first]),
        cast(factor * values[first + 1] if left > 1 else 0.0),
        cast(factor * values[first + 2] if left > 2 else 0.0),
        cast(factor * values[first + 3] if left > 3 else 0.0),
    )
