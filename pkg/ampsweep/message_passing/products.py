"""GAMP's linear step: the products with F, and how variances pass through it. There is one for each form."""

from collections.abc import Callable

from ampsweep.message_passing.variances import Variance, times
from ampsweep.numerics.jit import Array
from ampsweep.operators.base import Operator
from ampsweep.operators.running import RunningProduct

Product = Callable[..., Array]


class LinearStep:
    """Products with an M × N matrix F whose independent entries have the variance 1/N, for scalar variances.

    `forward(x, scale, weight, add)` is scale · F x + weight · add, and `adjoint` is the same with Fᵀ.
    """

    def __init__(self, matrix: Operator) -> None:
        self.alpha = matrix.shape[0] / matrix.shape[1]
        # Bound methods, because calling an object costs a small run a tenth of its time.
        self.forward: Product = RunningProduct(matrix).__call__
        self.adjoint: Product = RunningProduct(matrix, adjoint=True).__call__

    def output_variance(self, v: Variance) -> Variance:
        """V, the variance of z, from the variance v of x."""
        return v

    def input_precision(self, slope: Variance) -> Variance:
        """A, what the measurements tell about x, from the mean of ∂g/∂ω."""
        return -self.alpha * slope


class VectorStep(LinearStep):
    """For K vectors at once: x has the shape (K, N), and variances are K × K."""

    def __init__(self, matrix: Operator) -> None:
        super().__init__(matrix)
        self.forward = _with_any_variance(self.forward, fused=True)
        self.adjoint = _with_any_variance(self.adjoint, fused=True)


class BlockStep(LinearStep):
    """For a matrix of R × C equal blocks. x has the shape (C, N/C), and each block has its own variance.

    `profile` is an R × C array: N times the variance of the entries in each block of the matrix.
    """

    def __init__(self, matrix: Operator, profile: Array) -> None:
        super().__init__(matrix)
        self.profile, forward, adjoint = profile, self.forward, self.adjoint
        self.forward = _with_any_variance(lambda x: forward(x.ravel()).reshape(profile.shape[0], -1))
        self.adjoint = _with_any_variance(lambda g: adjoint(g.ravel()).reshape(profile.shape[1], -1))

    def output_variance(self, v: Variance) -> Variance:
        return self.profile @ v / self.profile.shape[1]

    def input_precision(self, slope: Variance) -> Variance:
        return -self.alpha * self.profile.T @ slope / self.profile.shape[0]


def _with_any_variance(product: Product, fused: bool = False) -> Product:
    """With `fused`, `product` applies factors that are floats by itself, in the same pass."""

    def combined(x: Array, scale: Variance, weight: Variance, add: Array | None) -> Array:
        if isinstance(scale, float) and isinstance(weight, float) and fused:
            return product(x, scale=scale, weight=weight, add=add)
        image = times(scale, product(x))
        if add is not None:
            image += times(weight, add)
        return image

    return combined
