"""The eigenvalues of FᵀF for a large M × N matrix: all that VAMP's theory knows of F."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ampsweep.numerics.jit import Array
from ampsweep.numerics.quadrature import panels
from ampsweep.numerics.roots import root


@dataclass(frozen=True, eq=False)
class Gram:
    """The non-zero eigenvalues λ of FᵀF, as a quadrature rule.

    `weights` counts eigenvalues per column of F, so Σ weight·value = tr(FᵀF)/N = α. Sums over λ below are
    per column too. VAMP's linear step takes a message of variance a on x and one of variance b on z = F x.
    It is a ridge regression, and `ridge` is b/a.
    """

    alpha: float
    values: Array
    weights: Array

    @classmethod
    def of_shape(cls, alpha: float, values: Array, weights: Array) -> "Gram":
        """The spectrum of a matrix of full rank, from values and weights that are not yet normalised."""
        weights = weights * (min(alpha, 1) / weights.sum())
        return cls(alpha, values * (alpha / (weights @ values)), weights)

    @classmethod
    def flat(cls, alpha: float) -> "Gram":
        """The spectrum for orthogonal rows, or orthogonal columns if α > 1."""
        return cls(alpha, np.array([max(alpha, 1.0)]), np.array([min(alpha, 1.0)]))

    @classmethod
    def marchenko_pastur(cls, alpha: float) -> "Gram":
        """The spectrum for independent entries. With λ = λ_min + 4√α sin²θ, θ has the density sin²(2θ)/λ."""
        values = (1 - math.sqrt(alpha)) ** 2 + 4 * math.sqrt(alpha) * np.sin(_ANGLES) ** 2
        return cls.of_shape(alpha, values, _WIDTHS * np.sin(2 * _ANGLES) ** 2 / values)

    @cached_property
    def rank(self) -> float:
        """The rank over N. It is rounded up to full rank, since even a tiny null space prevents recovery."""
        total, full = float(self.weights.sum()), min(self.alpha, 1.0)
        return full if total > (1 - 1e-12) * full else total

    def sums(self, ridge: float) -> tuple[float, float]:
        """The degrees of freedom δ = Σ λ/(λ + ridge), and Σ 1/(λ + ridge)."""
        terms = self.weights / (self.values + ridge)
        return float(terms @ self.values), float(terms.sum())

    def to_prior(self, ridge: float) -> float:
        """Σ/a, where Σ is the variance of the linear step's message to the prior."""
        freedom, inverse = self.sums(ridge)
        return (1 - self.rank + ridge * inverse) / freedom

    def to_channel(self, ridge: float) -> tuple[float, float]:
        """V/a and 1 − V/a, where V is the variance of its message to the channel. Either can be tiny."""
        freedom, inverse = self.sums(ridge)
        rows_left = self.alpha - self.rank + ridge * inverse
        kept = min(ridge * freedom / rows_left, 1.0)
        if ridge < 1:
            return kept, 1 - kept
        # Under a large ridge the difference would cancel.
        removed = self.weights @ (self.values * (self.values - 1) / (self.values + ridge))
        return kept, max(float(removed) / rows_left, 0.0)

    def log_volume(self, ridge: float) -> float:
        """Σ ln(1 + λ/ridge) + α ln(1 − δ/α), the part of the free entropy that depends on the spectrum."""
        rows_left = self.alpha - self.rank + ridge * self.sums(ridge)[1]
        return float(self.weights @ np.log1p(self.values / ridge)) + self.alpha * math.log(
            rows_left / self.alpha
        )

    def ridge(self, freedom: float, rest: float) -> float:
        """The ridge at which δ = `freedom`. `rest` is 1 − δ, which is passed too because it can be tiny."""
        odds = (rest if self.rank == 1 else self.rank - freedom) / freedom
        if odds <= 0:
            return 0.0
        if len(self.values) == 1:
            return odds * float(self.values[0])

        def excess(log_mean: float) -> float:
            kept, inverse = self.sums(odds * math.exp(log_mean))
            return log_mean - math.log(kept / inverse)

        # The ridge is the odds times a weighted mean of the eigenvalues.
        return odds * math.exp(root(excess, math.log(self.values.min()), math.log(self.values.max()), 1e-13))


# The rule in θ for `marchenko_pastur`.
# Its panels shrink toward the lower edge, which comes close to the pole of 1/λ as α → 1.
_ANGLES, _WIDTHS = panels(np.r_[0, math.pi / 2 * 0.4 ** np.arange(20.0, 0, -1), 1.1, math.pi / 2], 10)
