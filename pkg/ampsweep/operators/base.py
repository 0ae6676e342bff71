"""What an algorithm may ask of a matrix."""

from abc import ABC, abstractmethod

import numpy as np

from ampsweep.numerics.increments import begin, finish
from ampsweep.numerics.jit import Array

# x, last and sums for `increments.begin`, then gain, weight, other and out for `increments.finish`.
Increment = tuple[Array, Array, Array, float, float, Array, Array]


class Operator(ABC):
    """An M × N matrix F. Products take a vector and return a new one of `dtype`.

    A matrix-free sampler draws F as it is asked, and its answers are those of one fixed matrix.
    """

    shape: tuple[int, int]
    dtype: np.dtype

    @abstractmethod
    def forward(self, x: Array) -> Array:
        """F x."""

    @abstractmethod
    def adjoint(self, y: Array) -> Array:
        """Fᵀ y."""

    def advance(self, transposed: int, increment: Increment) -> None:
        """One step of a `RunningProduct`. A matrix with its own kernel can do it in one call."""
        x, last, sums, gain, weight, other, out = increment
        change = np.empty(len(x), self.dtype)
        begin(x, last, sums, change)
        answer = self.adjoint(change) if transposed else self.forward(change)
        if answer.shape != out.shape:
            raise ValueError(f"a matrix of shape {self.shape} gave a product of shape {answer.shape}")
        finish(sums, answer, gain, weight, other, out)

    def toarray(self) -> Array:
        return self.adjoint_block(np.eye(self.shape[0]))

    def operand(self, x: Array, transposed: int) -> Array:
        """x as a kernel takes it. Kernels check no bounds, so its length is checked here."""
        x = np.ascontiguousarray(x, self.dtype)
        if x.shape != (self.shape[1 - transposed],):
            raise ValueError(f"a vector of shape {x.shape} does not fit a matrix of shape {self.shape}")
        return x

    def forward_block(self, xs: Array) -> Array:
        """F applied to each row of the K × N array `xs`, as a K × M array."""
        return np.stack([self.forward(x) for x in xs])

    def adjoint_block(self, ys: Array) -> Array:
        """Fᵀ applied to each row of the K × M array `ys`, as a K × N array."""
        return np.stack([self.adjoint(y) for y in ys])
