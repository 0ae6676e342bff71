"""An orthogonal matrix that grows as a product of Householder reflections."""

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import get_lapack_funcs

from ampsweep.core.scratch import RESERVED_BYTES
from ampsweep.numerics.jit import Array, kernel
from ampsweep.operators.workspace import workspace

# Sums are added up tile by tile, which keeps single precision accurate for long rows.
_TILE = 8192
# A row is zero before its own coordinate, so loops may start earlier, on a cache line.
_ALIGNED = 16


class Reflectors:
    """H = H₁ ⋯ H_k, where H_j = 1 − τ_j v_j v_jᵀ leaves the first j − 1 coordinates alone.

    Unlike a Gram-Schmidt basis it is orthogonal to rounding whatever it is given, and a product reads each
    v_j from memory once. The v_j are taken four at a time, and stored as LAPACK stores them.
    """

    def __init__(self, length: int, dtype: DTypeLike) -> None:
        self.size, self._length = 0, length
        fitting = RESERVED_BYTES // ((length + 65) * np.dtype(dtype).itemsize)
        self._allocate(min(max(64, fitting), length + 3) // 4 * 4, dtype)

    def exchange(self, target: "Reflectors", signs: Array, x: Array, normals: Array) -> None:
        """x ← G diag(signs) Hᵀ x, where G is `target`. Both grow, unless there are no `normals`.

        This is one product of `LazyHaar`. H gains the reflection that turns the undrawn part of Hᵀx onto the
        next axis, and G gains the one that does so for `normals`. That axis gets its entry in `signs`.
        """
        if len(normals):
            self.size, target.size = self.size + 1, target.size + 1
            if self.size > self._capacity or target.size > target._capacity:
                self._make_room()
                target._make_room()
        _exchange(
            self._rows,
            self._weights,
            self.size,
            target._rows,
            target._weights,
            target.size,
            signs,
            x,
            normals,
        )

    def extend(self, tails: Array) -> Array:
        """For each row of `tails`, from its diagonal on, add the reflection that turns it onto an axis.

        Returns their values there: plus or minus their norms.
        """
        self.size += len(tails)
        self._make_room()
        return _extend(self._rows, self._weights, self.size - len(tails), tails)

    def many(self, xs: Array, *, adjoint: bool) -> Array:
        """H or Hᵀ applied to each row of `xs`, at the speed of a matrix product."""
        if not self.size:
            return xs
        index = np.arange(self.size)
        tau = self._weights[index, index % 4].astype(xs.dtype)
        ormqr = get_lapack_funcs("ormqr", (xs,))
        work = 64 * (len(xs) + 65)
        return ormqr(
            "L", "T" if adjoint else "N", self._rows[: self.size, : self._length].T, tau, xs.T, work
        )[0].T

    def _make_room(self) -> None:
        while self.size > self._capacity:
            rows, weights = self._rows, self._weights
            self._allocate(2 * len(rows), rows.dtype)
            self._rows[: len(rows)], self._weights[: len(rows)] = rows, weights

    def _allocate(self, capacity: int, dtype: DTypeLike) -> None:
        self._capacity, (self._rows,) = capacity, workspace(capacity, [(self._length, dtype)])
        # For each v_j: τ_j, and its products with the others of its four.
        self._weights: Array = np.empty((capacity, 4))


@kernel
def _exchange(
    rows: Array, weights: Array, count: int, other_rows: Array, other_weights: Array, other_count: int,
    signs: Array, x: Array, normals: Array,
) -> None:  # fmt: skip
    new = len(normals) > 0
    _reflect(rows, weights, count - new, x, True)
    if new:
        k = count - 1
        x[k] = _append(rows, weights, k, x[k:])
        x[k + 1 :] = 0
        signs[k] = np.copysign(1, _append(other_rows, other_weights, k, normals))
    for i in range(max(count, other_count)):
        x[i] *= signs[i]
    _reflect(other_rows, other_weights, other_count, x, False)


@kernel
def _extend(rows: Array, weights: Array, k: int, tails: Array) -> Array:
    images = np.empty(len(tails))
    for j in range(len(tails)):
        images[j] = _append(rows, weights, k + j, tails[j, j:])
    return images


@kernel
def _append(rows: Array, weights: Array, k: int, tail: Array) -> float:
    """Store as row k the reflection that turns `tail` onto its first axis, and return its value there."""
    first, square = k - k % 4, 0.0
    for i in range(len(tail)):
        square += np.float64(tail[i]) ** 2
    # The sign for which nothing cancels.
    image = -np.copysign(np.sqrt(square), tail[0])
    factor = rows.dtype.type(1 / (tail[0] - image) if square else 0.0)
    v = rows[k, k : k + len(tail)]
    rows[k, :k] = 0
    for i in range(len(v)):
        v[i] = factor * tail[i]
    v[0] = 1
    if k == first:
        weights[k : k + 4] = 0
    for j in range(first, k + 1):
        other, product = rows[j, k:], 0.0
        for i in range(len(v)):
            product += np.float64(v[i]) * np.float64(other[i])
        weights[k, j - first] = weights[j, k - first] = 2 / product if j == k else product
    return image


@kernel
def _reflect(rows: Array, weights: Array, count: int, x: Array, rising: bool) -> None:
    """Apply the first `count` reflections to x in place, in rising order (Hᵀ) or falling order (H).

    One loop applies four reflections from the cache, and takes the inner products with the next four.
    """
    cast, blocks, top = x.dtype.type, (count + 3) // 4, count - 1
    dot, w = np.empty(4), np.zeros(4)
    k = 0 if rising else 4 * blocks - 4
    for block in range(blocks + 1 if blocks else 0):
        # The first turn has nothing to apply, and the inner products of the last are not used.
        j, k = k, k + (4 if rising else -4) * (0 < block < blocks)
        dot[:] = 0
        wa, wb, wc, wd = cast(w[0]), cast(w[1]), cast(w[2]), cast(w[3])
        for start in range(min(j, k) // _ALIGNED * _ALIGNED, len(x), _TILE):
            part = x[start : start + _TILE]
            # A last four that is not full repeats a row, with no weight.
            a, b = rows[j, start:], rows[min(j + 1, top), start:]
            c, d = rows[min(j + 2, top), start:], rows[min(j + 3, top), start:]
            e, f = rows[k, start:], rows[min(k + 1, top), start:]
            g, h = rows[min(k + 2, top), start:], rows[min(k + 3, top), start:]
            p = q = r = s = cast(0)
            for i in range(len(part)):
                part[i] = value = part[i] - (wa * a[i] + wb * b[i] + wc * c[i] + wd * d[i])
                p, q, r, s = p + e[i] * value, q + f[i] * value, r + g[i] * value, s + h[i] * value
            for i, total in enumerate((p, q, r, s)):
                dot[i] += total
        # Each reflection sees x as the earlier ones of its four have left it.
        w[:] = 0
        for turn in range(4):
            row = turn if rising else 3 - turn
            seen = dot[row]
            for i in range(4):
                seen -= weights[k + row, i] * w[i]
            w[row] = weights[k + row, row] * seen
