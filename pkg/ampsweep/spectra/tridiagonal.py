"""Tridiagonal matrices with the eigenvalues of the Gaussian ensembles.

Dumitriu and Edelman, "Matrix models for beta ensembles", J. Math. Phys. 43, 5830 (2002). Conjugated by an
independent Haar matrix, each has exactly the law of the full matrix, and no eigenvalue is ever computed.
"""

import math

import numpy as np

from ampsweep.numerics.jit import Array, kernel
from ampsweep.spectra.base import Empirical, Ratio

# Minors are rescaled after this many steps.
_STRETCH = 8


class Tridiagonal(Empirical):
    """A symmetric matrix with `diagonal`, and `beside` next to it."""

    def __init__(self, diagonal: Array, beside: Array) -> None:
        self.diagonal, self.beside = diagonal, beside
        reach = 2 * float(np.abs(beside).max(initial=0))
        self.bounds = float(diagonal.min()) - reach, float(diagonal.max()) + reach

    def apply(self, ratio: Ratio, x: Array) -> Array:
        out = np.empty(x.size)
        _apply(self.diagonal, self.beside, *ratio, x, out)
        return out.astype(x.dtype, copy=False)

    def moments(self, ratio: Ratio) -> tuple[float, float]:
        return _moments(self.diagonal, self.beside, *ratio)

    def affine(self, scale: float, shift: float = 0.0) -> "Tridiagonal":
        return Tridiagonal(scale * self.diagonal + shift, scale * self.beside)


def goe(n: int, rng: np.random.Generator) -> Tridiagonal:
    """The Gaussian orthogonal ensemble, with entries of variance 1/n off the diagonal and 2/n on it."""
    diagonal = math.sqrt(2 / n) * rng.standard_normal(n)
    return Tridiagonal(diagonal, np.sqrt(rng.chisquare(np.arange(n - 1, 0, -1)) / n))


def bidiagonal(n: int, m: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The diagonal and the entries below it of B, where U B Vᵀ is an n × m matrix of N(0, 1) entries."""
    main = np.sqrt(rng.chisquare(m - np.arange(min(n, m))))
    return main, np.sqrt(rng.chisquare(n - 1 - np.arange(min(n - 1, m))))


def wishart(n: int, m: int, rng: np.random.Generator) -> Tridiagonal:
    """X Xᵀ for an n × m matrix X with entries of variance 1/n."""
    main, below = bidiagonal(n, m, rng)
    diagonal, beside = np.zeros(n), np.zeros(n - 1)
    diagonal[: main.size] = main**2
    diagonal[1 : below.size + 1] += below**2
    beside[: below.size] = main[: below.size] * below
    return Tridiagonal(diagonal / n, beside / n)


@kernel
def _inverse_pivots(diagonal: Array, beside: Array, c: float, d: float) -> Array:
    """Of c + d T. They are ratios of leading minors, whose recurrence waits for no division."""
    inverse, n = np.empty(diagonal.size), diagonal.size
    last = inverse[0] = 1 / (c + d * diagonal[0])
    for start in range(1, n, _STRETCH):
        # In units of the last pivot, so that no minor overflows.
        unit, before, minor = last, 1.0, 1.0
        for i in range(np.uint64(start), np.uint64(min(start + _STRETCH, n))):
            link = unit * d * beside[i - np.uint64(1)]
            before, minor = minor, unit * (c + d * diagonal[i]) * minor - link * link * before
            last = inverse[i] = unit * before / minor
    return inverse


@kernel
def _apply(
    diagonal: Array, beside: Array, a: float, b: float, c: float, d: float, x: Array, out: Array
) -> None:
    """Elimination needs no pivoting, since c + d T is definite."""
    n, inverse = x.size, _inverse_pivots(diagonal, beside, c, d)
    for i in range(n):
        out[i] = (a + b * diagonal[i]) * x[i]
    for i in range(n - 1):
        out[i] += b * beside[i] * x[i + 1]
    for i in range(n - 1):
        out[i + 1] += b * beside[i] * x[i]
    # The factors are stored, or the compiler would move their multiplications into the chains below.
    carry = np.empty(n)
    for i in range(n - 1):
        carry[i] = d * beside[i] * inverse[i]
    last = out[0]
    for i in range(n - 1):
        last = out[i + 1] = out[i + 1] - carry[i] * last
    last = out[n - 1] = last * inverse[n - 1]
    for i in range(n - 1):
        out[i] *= inverse[i]
    for i in range(n - 2, -1, -1):
        last = out[i] = out[i] - carry[i] * last


@kernel
def _moments(diagonal: Array, beside: Array, a: float, b: float, c: float, d: float) -> tuple[float, float]:
    """Two derivatives at s = 0 of ln det(c + d T + s (a + b T)), carried through its pivots."""
    inverse = _inverse_pivots(diagonal, beside, c, d)
    # Of the last pivot p: p'/p and p''/p.
    slope, curve = (a + b * diagonal[0]) * inverse[0], 0.0
    first, second, definite = slope, slope * slope, np.isfinite(inverse[0])
    for i in range(diagonal.size - 1):
        definite &= 0 < inverse[i + 1] * inverse[0] < math.inf
        weight, lean = beside[i] ** 2 * inverse[i] * inverse[i + 1], b - d * slope
        curve = d * d * weight * curve - 2 * lean * lean * weight
        slope = (a + b * diagonal[i + 1]) * inverse[i + 1] - 2 * b * d * weight + d * d * weight * slope
        first += slope
        second += slope * slope - curve
    return (first / diagonal.size, second / diagonal.size) if definite else (math.nan, math.nan)
