"""The plain way to sample a Gaussian matrix along the directions asked: Gram-Schmidt in float32 NumPy."""

import numpy as np

from benchmarks.dense.script import Array


class Side:
    def __init__(self, length: int, other: int, room: int) -> None:
        self.directions, self.images = np.empty((room, length), "f4"), np.empty((room, other), "f4")
        self.size, self.asked, self.answered = 0, np.zeros(length), np.zeros(other)


class PlainLazy:
    """Stands in for F in `F @ x` and `y @ F`. It multiplies the change since the last product."""

    __array_ufunc__ = None

    def __init__(self, rng: np.random.Generator, m: int, n: int, room: int = 512) -> None:
        self.rng, self.scale = rng, np.float32(n**-0.5)
        self.right, self.left = Side(n, m, room), Side(m, n, room)

    def __matmul__(self, x: Array) -> Array:
        return self.product(x, self.right, self.left)

    def __rmatmul__(self, y: Array) -> Array:
        return self.product(y, self.left, self.right)

    def product(self, vector: Array, own: Side, other: Side) -> Array:
        k, rest = own.size, (vector - own.asked).astype("f4")
        known, weights, length = own.directions[:k], np.zeros(k + 1, "f4"), np.linalg.norm(rest)
        while length:
            along = known @ rest
            weights[:k] += along
            rest -= along @ known
            before, length = length, np.linalg.norm(rest)
            if length > 0.9 * before:
                break
        if not length:
            return own.answered
        own.directions[k], weights[k] = rest / length, length
        normals = self.scale * self.rng.standard_normal(len(own.answered), "f4")
        fixed, images = other.directions[: other.size], other.images[: other.size]
        own.images[k] = normals + (images @ own.directions[k] - fixed @ normals) @ fixed
        own.size, own.asked, own.answered = k + 1, vector, own.answered + weights @ own.images[: k + 1]
        return own.answered
