"""VAMP's linear step for a matrix that is known as F = U C Vᵀ, where a ridge regression costs O(N).

With the messages x = N(r, a) and z = N(p, b), the ridge is t = b/a and the regression solves
(FFᵀ + t) w = p − F r. The formulas are arranged to stay finite at t = 0, so no artificial noise is needed.
"""

from collections.abc import Callable

from ampsweep.message_passing.protocols import Message
from ampsweep.numerics.jit import Array
from ampsweep.numerics.norms import combine
from ampsweep.operators.factored import Factored, Ridge
from ampsweep.operators.running import RunningProduct

# The least variance or ridge: the rounding error of double precision, squared, for signals of order one.
LEAST_VARIANCE = 1e-30


class SpectralStep:
    """The linear step of `vamp`, with `matrix.left` = Uᵀ, `matrix.core` = C and `matrix.right` = Vᵀ.

    No message that it sends has less than `least_variance`.
    """

    def __init__(self, matrix: Factored, least_variance: float = LEAST_VARIANCE) -> None:
        self.matrix, self.least = matrix, least_variance
        right = RunningProduct(matrix.right)
        # Each message is used twice, and multiplied once: C Vᵀ r and Uᵀ p.
        self._input = _Remembered(lambda r: matrix.core.forward(right(r)))
        self._output = _Remembered(matrix.left.forward)

    def to_input(self, x: Message, z: Message) -> Message:
        """R = r + Fᵀw/δ and Σ = a (1 − δ)/δ, where Nδ is the regression's number of degrees of freedom."""
        (rank, columns), ridge = self.matrix.right.shape, z.variance / x.variance
        w, freedom, inverse = self._regress(x, z, ridge)
        correction = self.matrix.right.adjoint(self.matrix.core.adjoint(w))
        undetermined = columns - rank + ridge * inverse  # N (1 − δ)
        Sigma = max(x.variance * undetermined / freedom, self.least)
        return Message(combine(1.0, x.mean, columns / freedom, correction), Sigma)

    def to_output(self, x: Message, z: Message | None) -> Message:
        """ω = p − t w/(1 − δ/α) and V = b δ/(α − δ). Without z they are F r and a."""
        if z is None:
            return Message(self.matrix.left.adjoint(self._input(x.mean)).astype(float), x.variance)
        (rank, rows), ridge = self.matrix.left.shape, max(z.variance / x.variance, LEAST_VARIANCE)
        w, freedom, inverse = self._regress(x, z, ridge)
        spare = rows - rank + ridge * inverse  # M (1 − δ/α)
        # Outside the range of F the estimate of z is zero, and ω is only the Onsager term: −outside · p.
        outside = freedom / spare if rows > rank else 0.0
        inside = combine(1 + outside, self._output(z.mean), -rows * ridge / spare, w)
        omega = combine(1.0, self.matrix.left.adjoint(inside), -outside, z.mean)
        return Message(omega, max(x.variance * ridge * freedom / spare, self.least))

    def _regress(self, x: Message, z: Message, ridge: float) -> Ridge:
        """Uᵀw, the degrees of freedom Nδ = Σ λ/(λ + t), and the trace Σ 1/(λ + t)."""
        return self.matrix.core.solve(ridge, self._output(z.mean) - self._input(x.mean))


class _Remembered:
    """A product that is not repeated when it is asked for the same array again."""

    def __init__(self, product: Callable[[Array], Array]) -> None:
        self._product = product
        self._vector: Array | None = None

    def __call__(self, vector: Array) -> Array:
        if vector is not self._vector:
            self._vector, self._image = vector, self._product(vector)
        return self._image
