"""A uniformly random orthogonal matrix."""

import numpy as np
from numpy.typing import DTypeLike

from ampsweep.core.protocol import Cost
from ampsweep.numerics.jit import Array
from ampsweep.numerics.random import BATCH, normal
from ampsweep.operators.base import Operator
from ampsweep.operators.dense import Dense, dense_cost
from ampsweep.operators.reflectors import Reflectors

# Directions are drawn in single precision, which is several times faster, and then taken as exact.
_DRAWN = np.float32
# From about this many vectors on, LAPACK applies the reflections faster than a loop over the vectors does.
_MANY = 16


def haar(
    n: int, rng: np.random.Generator, dtype: DTypeLike = np.float64, dense: bool = False, products: float = 0
) -> Operator:
    """A uniformly random orthogonal n × n matrix.

    With `dense` it is drawn in full, in double precision. Otherwise `products`, the number of products
    that are expected, chooses the cheaper of two samplers of the same law.
    """
    if dense:
        # Mezzadri, arXiv:math-ph/0609050: QR is uniform once the diagonal of R is made positive.
        q, r = np.linalg.qr(rng.standard_normal((n, n)))
        return Dense(q * np.sign(np.diagonal(r)))
    matrix = LazyHaar(n, rng, dtype)
    if _all_at_once(n, dtype, products):
        matrix.complete()
    return matrix


def haar_cost(n: int, dtype: DTypeLike, dense: bool, products: float) -> Cost:
    """The cost of drawing the matrix and taking that many products."""
    if dense:
        return Cost(1e-8 * n**2 + 1e-10 * n**3, 24 * n**2) + dense_cost((n, n), np.dtype(float), products)
    return _sampler_cost(n, dtype, products, _all_at_once(n, dtype, products))


def _all_at_once(n: int, dtype: DTypeLike, products: float) -> bool:
    """Drawing every reflection first puts them all on one side, which pays for many products or small n."""
    return _sampler_cost(n, dtype, products, True).seconds < _sampler_cost(n, dtype, products, False).seconds


def _sampler_cost(n: int, dtype: DTypeLike, products: float, whole: bool) -> Cost:
    """The cost of `LazyHaar`, drawn `whole` at the start or not. The coefficients are empirical.

    `held` and `read` count the entries that are stored and that the products read. `speed` is in bytes a
    second, and is higher while the reflections fit the cache.
    """
    size, drawn = np.dtype(dtype).itemsize, min(products, n)
    if whole:
        drawing, held, read = 3e-5 + 3e-9 * n * n, float(n * n), products * n * n / 2
    else:
        drawing, held = drawn * (8e-6 + 8e-9 * n), 2 * drawn * n
        read = drawn**2 * (n - drawn / 3) + (products - drawn) * n * n
    speed = 4e10 if held * size < 3e7 else 1.5e10
    return Cost(drawing + 4e-6 * products + read * size / speed, 1.25 * held * size)


class LazyHaar(Operator, takes="rows"):
    """A uniformly random orthogonal matrix O, of which each product draws only one more dimension.

    O = L diag(signs, O') Rᵀ, where L and R are products of reflections and O' has not been drawn yet.
    A product turns what it asks of O' onto one axis, by one more reflection in R. The image of that axis is
    uniformly random, and one more reflection in L turns it back onto the axis. What remains is a smaller Haar
    matrix, independent of all answers so far (Lu, "Householder Dice", arXiv:2101.07464).
    """

    def __init__(self, n: int, rng: np.random.Generator, dtype: DTypeLike) -> None:
        self.shape, self.dtype, self._rng = (n, n), np.dtype(dtype), rng
        self._left, self._right = Reflectors(n, dtype), Reflectors(n, dtype)
        self._signs = np.empty(n, dtype)
        self._known, self._normals = 0, np.empty(0, _DRAWN)

    def forward(self, x: Array) -> Array:
        return self._product(self._right, self._left, x)

    def adjoint(self, y: Array) -> Array:
        return self._product(self._left, self._right, y)

    def complete(self) -> None:
        """Draw all of O'. It needs no more reflections in R (Stewart, SIAM J. Numer. Anal. 17, 403)."""
        n = self.shape[0]
        while rest := n - self._known:
            count = min(rest, 64)
            images = self._left.extend(normal(self._rng, count * rest, _DRAWN).reshape(count, rest))
            self._signs[self._known : self._known + count] = np.copysign(1, images)
            self._known += count

    def _product(self, source: Reflectors, target: Reflectors, x: Array) -> Array:
        rest = self.shape[0] - self._known
        if x.ndim == 2:
            # LAPACK's blocked product pays for many vectors, and needs the whole matrix.
            if len(x) < (rest or _MANY):
                return np.stack([self._product(source, target, row) for row in x])
            self.complete()
            turned = source.many(np.asarray(x, self.dtype), adjoint=True)
            return target.many(turned * self._signs, adjoint=False)
        x = np.array(x, self.dtype)
        if len(self._normals) < rest:
            self._normals = normal(self._rng, max(rest, BATCH), _DRAWN)
        source.exchange(target, self._signs, x, self._normals[:rest])
        if rest:
            self._normals, self._known = self._normals[rest:], self._known + 1
        return x
