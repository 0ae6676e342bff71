"""Tridiagonal matrices with the eigenvalues of the Gaussian ensembles.

Dumitriu and Edelman, "Matrix models for beta ensembles", J. Math. Phys. 43, 5830 (2002). Conjugated by an
independent Haar matrix, each has exactly the law of the full matrix, and no eigenvalue is ever computed.
"""

import math

import numpy as np

from ampsweep.numerics.jit import Array, kernel
from ampsweep.spectra.base import Empirical, Ratio


class Tridiagonal(Empirical):
    """A symmetric tridiagonal matrix. `beside` holds the entries next to the `diagonal`."""

    def __init__(self, diagonal: Array, beside: Array) -> None:
        self.diagonal, self.beside = diagonal, beside
        # Gershgorin's bound.
        reach = 2 * float(np.abs(beside).max(initial=0))
        self.bounds = float(diagonal.min()) - reach, float(diagonal.max()) + reach

    def apply(self, ratio: Ratio, x: Array) -> Array:
        out = np.empty(x.size)
        _apply(self.diagonal, self.beside, *ratio, x, out)
        return out.astype(x.dtype, copy=False)

    def moments(self, ratio: Ratio) -> tuple[float, float]:
        return _moments(self.diagonal, self.beside, *ratio)

    def affine(self, scale: float, shift: float = 0.0) -> "Tridiagonal":
        """scale · T + shift · I."""
        return Tridiagonal(scale * self.diagonal + shift, scale * self.beside)


def goe(n: int, rng: np.random.Generator) -> Tridiagonal:
    """The Gaussian orthogonal ensemble, with entries of variance 1/n off the diagonal and 2/n on it."""
    diagonal = math.sqrt(2 / n) * rng.standard_normal(n)
    return Tridiagonal(diagonal, np.sqrt(rng.chisquare(np.arange(n - 1, 0, -1)) / n))


def bidiagonal(n: int, m: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """A lower bidiagonal B with the singular values of an n × m matrix of N(0, 1) entries.

    Returns its diagonal and the entries below that.
    """
    main = np.sqrt(rng.chisquare(m - np.arange(min(n, m))))
    return main, np.sqrt(rng.chisquare(n - 1 - np.arange(min(n - 1, m))))


def wishart(n: int, m: int, rng: np.random.Generator) -> Tridiagonal:
    """A matrix with the eigenvalues of X Xᵀ, for an n × m Gaussian X with entries of variance 1/n."""
    main, below = bidiagonal(n, m, rng)
    diagonal, beside = np.zeros(n), np.zeros(n - 1)
    diagonal[: main.size] = main**2
    diagonal[1 : below.size + 1] += below**2
    beside[: below.size] = main[: below.size] * below
    return Tridiagonal(diagonal / n, beside / n)


@kernel
def _apply(
    diagonal: Array, beside: Array, a: float, b: float, c: float, d: float, x: Array, out: Array
) -> None:
    """Solve (c + d T) out = (a + b T) x by Gaussian elimination. A definite matrix needs no pivoting."""
    n = x.size
    carry = np.empty(n)
    for i in range(n):
        out[i] = (a + b * diagonal[i]) * x[i]
    for i in range(n - 1):
        out[i] += b * beside[i] * x[i + 1]
    for i in range(n - 1):
        out[i + 1] += b * beside[i] * x[i]
    inverse = 1 / (c + d * diagonal[0])
    last = out[0] = out[0] * inverse
    for i in range(1, n):
        link = d * beside[i - 1]
        carry[i - 1] = link * inverse
        inverse = 1 / (c + d * diagonal[i] - link * link * inverse)
        last = out[i] = (out[i] - link * last) * inverse
    for i in range(n - 2, -1, -1):
        last = out[i] = out[i] - carry[i] * last


@kernel
def _moments(diagonal: Array, beside: Array, a: float, b: float, c: float, d: float) -> tuple[float, float]:
    """The mean and the mean square of the ratio, without computing eigenvalues.

    They follow from the first two derivatives at s = 0 of ln det(c + d T + s (a + b T)). The determinant is
    the product of the pivots of Gaussian elimination, so their recurrence is differentiated along the way.
    """
    sign = c + d * diagonal[0]
    # 1/p, p'/p and p''/p for the latest pivot p.
    inverse = slope = curvature = 0.0
    first = second = 0.0
    for i in range(diagonal.size):
        weight = beside[i - 1] ** 2 * inverse if i else 0.0
        pivot = c + d * diagonal[i] - d * d * weight
        if not pivot * sign > 0:
            return math.nan, math.nan
        inverse = 1 / pivot
        lean = b - d * slope
        curvature = (d * d * curvature - 2 * lean * lean) * weight * inverse
        slope = (a + b * diagonal[i] - d * (b + lean) * weight) * inverse
        first += slope
        second += slope * slope - curvature
    return first / diagonal.size, second / diagonal.size
