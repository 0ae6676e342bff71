"""The kernels of the matrix-free Gaussian sampler.

A query is a vector that is multiplied by F or Fᵀ, and the product is its answer. The orthonormal rows of V
(the directions) span the queries to F, and those of U span the queries to Fᵀ. Each direction has a row of
independent normals, in Z or Ξ. What is known of the matrix is then

    F = Zᵀ V + Uᵀ Ξ + Uᵀ D V.

The small matrix D takes out of each row of normals what earlier answers had already fixed.

Memory traffic bounds a product, so a basis is read only twice an iteration: a scan takes all the inner
products, and a sweep makes all the combinations. A new direction is projected in the sweep after it comes,
and once more in the next (delayed re-orthogonalisation; Bielich et al., arXiv:2104.01253).
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ampsweep.numerics.increments import begin, finish
from ampsweep.numerics.jit import Array, kernel, leaf
from ampsweep.operators.multiply import four

# Columns are taken in tiles: short enough for the vectors to stay in the cache while the rows pass by, and
# long enough for those to stream. Sums are added up tile by tile too, which keeps single precision accurate.
_TILE = 16384
# The length of a query's new part follows from Pythagoras' theorem. That loses digits if the new part has
# less than this share of the squared length, so such a query is projected first and scanned again.
_LEAST_SHARE = 0.005
# The places in `Side.counts`.
SIZE, PENDING, WIDTH = range(3)


class Side(NamedTuple):
    """(V, Z, D) for F, or (U, Ξ, Dᵀ) for Fᵀ. Rows may be padded with zeros."""

    # The row after the last direction holds the current query.
    basis: Array
    normals: NDArray[Any]
    correction: Array
    # The last scan's inner products of the basis with three vectors: the query (row 0), the direction before
    # it (row 1), and the other side's next row of normals (row 2).
    inner: Array
    # Integers that the kernels update in place. At `SIZE`: the number of directions. At `PENDING`: the row of
    # the query that awaits a sweep, or −1. At `WIDTH`: the number of columns beyond which the basis and the
    # other side's normals are all zero.
    counts: NDArray[np.int64]


@kernel
def running_step(
    v: Array, z: NDArray[Any], d: Array, inner_v: Array, counts_v: NDArray[np.int64],
    u: Array, xi: NDArray[Any], d_t: Array, inner_u: Array, counts_u: NDArray[np.int64],
    unit: float, closed: bool,
    x: Array, last: Array, sums: Array, scale: float, weight: float, add: Array, out: Array,
) -> None:  # fmt: skip
    """`product`, as a step of a running product."""
    change, answer = np.empty(len(x), v.dtype), np.empty(len(out), v.dtype)
    begin(x, last, sums, change)
    product(v, z, d, inner_v, counts_v, u, xi, d_t, inner_u, counts_u, unit, closed, change, answer)
    finish(sums, answer, scale, weight, add, out)


@kernel
def product(
    v: Array, z: NDArray[Any], d: Array, inner_v: Array, counts_v: NDArray[np.int64],
    u: Array, xi: NDArray[Any], d_t: Array, inner_u: Array, counts_u: NDArray[np.int64],
    unit: float, closed: bool, x: Array, answer: Array,
) -> None:  # fmt: skip
    """Write the product with x into `answer`. If x is a new direction, the first side gains it.

    The two sides come field by field, which makes the call three times quicker than passing tuples. `unit`
    scales the normals. Entries of x and of the answer beyond the width of their side are zero. If `closed`,
    x may have only as many non-zero entries as there have been answers (see `TriangularGaussian`).
    """
    if closed and not _is_zero(x[counts_u[SIZE] :]):
        raise ValueError("this matrix can be asked only about combinations of its own answers")
    source, target = Side(v, z, d, inner_v, counts_v), Side(u, xi, d_t, inner_u, counts_u)
    k, j, x = source.counts[SIZE], target.counts[SIZE], x[: source.counts[WIDTH]]
    out = np.zeros(target.counts[WIDTH], x.dtype)
    length, answer[len(out) :] = norm(x), 0
    if not 0 < length < np.inf:
        rescale(out[: len(answer)], length, answer)
        return
    probe = np.empty(min(_TILE, max(source.counts[WIDTH], target.counts[WIDTH])), x.dtype)
    settle(source)
    if target.counts[PENDING] < 0:
        target.basis[j] = 0
        _scan(target, source.normals[k], unit, probe)

    query = source.basis[k, : source.counts[WIDTH]]
    rescale(x, 1 / length, query)
    source.basis[k, len(x) :] = 0
    weights, coefficients = np.zeros(j + 1), np.zeros(k + 1)
    _add_dots(target.normals, j, query, unit, weights)
    # Project the query until what remains of it is a new direction, or only rounding error.
    remaining = 1.0
    while remaining > 4 * np.finfo(x.dtype).eps:
        new = _scan(source, target.normals[j], unit, probe)
        for i in range(k + new):
            coefficients[i] += remaining * source.inner[0, i]
        if new:
            for i in range(j):
                source.correction[i, k] = target.correction[k, i] = -target.inner[2, i]
            source.counts[SIZE] = k = k + 1
            break
        settle(source)
        rest = norm(query)
        rescale(query, 1 / rest if rest else 0.0, query)
        remaining *= rest

    # With the coordinates c = V x, the answer is Uᵀ (Ξ x + D c) + Zᵀ c.
    rounded = np.empty(k, x.dtype)
    rescale(coefficients[:k], 1.0, rounded)
    _add_dots(source.correction, j, rounded, 1.0, weights)
    _sweep(target, weights, out)
    _add_rows(source.normals, coefficients[:k], unit, out)
    rescale(out[: len(answer)], length, answer)


@kernel
def settle(side: Side) -> None:
    """Do the sweep that a side still awaits, so that its basis is orthonormal."""
    if side.counts[PENDING] >= 0:
        _sweep(side, np.zeros(side.counts[PENDING] + 1), np.zeros(side.counts[WIDTH], side.basis.dtype))


@leaf
def _scan(side: Side, normals: NDArray[Any], unit: float, probe: Array) -> bool:
    """Fill `inner` as if the sweep were done. True if the query, of length one, is a new direction."""
    basis, inner, k, width = side.basis, side.inner, side.counts[SIZE], side.counts[WIDTH]
    zero, last = basis.dtype.type(0), max(k - 1, 0)
    for row in range(k + 4):
        inner[0, row] = inner[1, row] = inner[2, row] = 0
    for start in range(0, width, _TILE):
        stop = min(start + _TILE, width)
        x, y, part = basis[k, start:stop], basis[last, start:stop], normals[start:stop]
        for i in range(len(x)):
            probe[i] = part[i]
        for row in range(0, k + 1, 4):
            a, b = basis[row, start:stop], basis[min(row + 1, k), start:stop]
            c, d = basis[min(row + 2, k), start:stop], basis[min(row + 3, k), start:stop]
            ax = ay = az = bx = by = bz = cx = cy = cz = dx = dy = dz = zero
            for i in range(len(x)):
                ax, ay, az = ax + a[i] * x[i], ay + a[i] * y[i], az + a[i] * probe[i]
                bx, by, bz = bx + b[i] * x[i], by + b[i] * y[i], bz + b[i] * probe[i]
                cx, cy, cz = cx + c[i] * x[i], cy + c[i] * y[i], cz + c[i] * probe[i]
                dx, dy, dz = dx + d[i] * x[i], dy + d[i] * y[i], dz + d[i] * probe[i]
            for vector, sums in enumerate(((ax, bx, cx, dx), (ay, by, cy, dy), (az, bz, cz, dz))):
                for i in range(4):
                    inner[vector, row + i] += sums[i]
    if k:
        inner[1, last] = norm(basis[last, :width])
        for vector in (0, 2):
            for row in range(last):
                inner[vector, last] -= inner[1, row] * inner[vector, row]
            inner[vector, last] /= inner[1, last]
    share = 1.0
    for row in range(k):
        share -= inner[0, row] ** 2
        inner[2, k] -= inner[0, row] * inner[2, row]
    new = share > _LEAST_SHARE
    inner[0, k] = np.sqrt(share) if new else 1.0
    inner[2, k] /= inner[0, k]
    for row in range(k + 1):
        inner[2, row] *= unit
    side.counts[PENDING] = k
    return new


@leaf
def _sweep(side: Side, weights: Array, out: Array) -> None:
    """Project the scanned query and the direction before it, and add weights @ basis to `out`."""
    basis, inner, k, width = side.basis, side.inner, side.counts[PENDING], side.counts[WIDTH]
    cast, last = basis.dtype.type, max(k - 1, 0)
    # Backwards, to begin with what the scan left in the cache.
    for start in range((width - 1) // _TILE * _TILE, -1, -_TILE):
        stop = min(start + _TILE, width)
        x, y, z = basis[k, start:stop], basis[last, start:stop], out[start:stop]
        for row in range((last - 1) // 4 * 4, -1, -4):
            a, b = basis[row, start:stop], basis[min(row + 1, last - 1), start:stop]
            c, d = basis[min(row + 2, last - 1), start:stop], basis[min(row + 3, last - 1), start:stop]
            ax, bx, cx, dx = four(inner[0, :last], row, -1.0, basis)
            ay, by, cy, dy = four(inner[1, :last], row, -1.0, basis)
            az, bz, cz, dz = four(weights[:last], row, 1.0, basis)
            for i in range(len(x)):
                p, q, r, s = a[i], b[i], c[i], d[i]
                x[i] += ax * p + bx * q + cx * r + dx * s
                y[i] += ay * p + by * q + cy * r + dy * s
                z[i] += az * p + bz * q + cz * r + dz * s
        if k:
            shrink, along, weight = cast(1 / inner[1, last]), cast(inner[0, last]), cast(weights[last])
            for i in range(len(x)):
                p = y[i] * shrink
                y[i], x[i], z[i] = p, x[i] - along * p, z[i] + weight * p
        shrink, weight = cast(1 / inner[0, k]), cast(weights[k])
        for i in range(len(x)):
            p = x[i] * shrink
            x[i], z[i] = p, z[i] + weight * p
    side.counts[PENDING] = -1


@leaf
def _add_dots(rows: NDArray[Any], count: int, x: Array, factor: float, out: Array) -> None:
    """out[:count] += factor · rows[:count, :len(x)] @ x."""
    cast, top = x.dtype.type, count - 1
    for start in range(0, len(x), _TILE):
        part = x[start : start + _TILE]
        for k in range(0, count, 4):
            a, b = rows[k, start:], rows[min(k + 1, top), start:]
            c, d = rows[min(k + 2, top), start:], rows[min(k + 3, top), start:]
            p = q = r = s = cast(0)
            for i in range(len(part)):
                p, q = p + cast(a[i]) * part[i], q + cast(b[i]) * part[i]
                r, s = r + cast(c[i]) * part[i], s + cast(d[i]) * part[i]
            for i in range(min(4, count - k)):
                out[k + i] += factor * (p, q, r, s)[i]


@leaf
def _add_rows(rows: NDArray[Any], weights: Array, factor: float, x: Array) -> None:
    """x += factor · weights @ rows[:len(weights)]."""
    cast, top = x.dtype.type, len(weights) - 1
    for start in range((len(x) - 1) // _TILE * _TILE, -1, -_TILE):
        part = x[start : start + _TILE]
        for k in range(top // 4 * 4, -1, -4):
            a, b = rows[k, start:], rows[min(k + 1, top), start:]
            c, d = rows[min(k + 2, top), start:], rows[min(k + 3, top), start:]
            p, q, r, s = four(weights, k, factor, x)
            for i in range(len(part)):
                part[i] += p * cast(a[i]) + q * cast(b[i]) + r * cast(c[i]) + s * cast(d[i])


@leaf
def _is_zero(x: Array) -> bool:
    """NaN counts as zero here, so that a run that overflows ends as diverged and not with an error."""
    found = 0
    for i in range(len(x)):
        found += abs(x[i]) > 0
    return found == 0


@leaf
def norm(x: Array) -> float:
    """The 2-norm, in double precision, so that no square overflows or vanishes."""
    total = 0.0
    for i in range(len(x)):
        total += np.float64(x[i]) ** 2
    return np.sqrt(total)


@leaf
def rescale(x: Array, factor: float, out: Array) -> None:
    """out[:len(x)] = factor · x."""
    for i in range(len(x)):
        out[i] = factor * x[i]
