"""The limit of many hidden units.

At α = α̃ K the sum of the units is known exactly, and the vote Σ sign(z_k)/√K is Gaussian. The committee is
then a perceptron whose overlap is the explained share of the vote: 2/π from the linear part of sign, and
(2/π)(arcsin q − q) from the rest, where q is each unit's own overlap (Aubin et al. 2018).
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.integrate import quad
from scipy.special import log_ndtr

from ampsweep.channels import averages
from ampsweep.channels.base import Channel
from ampsweep.channels.sign import Sign
from ampsweep.models.branches import FixedPoints, branches
from ampsweep.numerics.jit import Array
from ampsweep.priors.base import Prior

# The share of the variance of sign(z) that is linear in a standard normal z.
_LINEAR = 2 / math.pi


@dataclass(frozen=True)
class WideLimit:
    """The thresholds as K → ∞, each divided by the power of K with which it grows."""

    # The limit of alpha_it/K.
    alpha_it: float
    # The least α/K with a stable specialised fixed point.
    alpha_spinodal: float
    # The limit of alpha_specialisation/K².
    alpha_amp: float


def wide_limit(prior: Prior) -> WideLimit:
    """The thresholds of a committee with very many hidden units.

    Parameters
    ----------
    prior
        The law of the weights: `Gaussian()` or `Rademacher()`.

    Returns
    -------
    The limits of `alpha_it`/K, `alpha_spinodal`/K and `alpha_amp`/K².
    """
    found = branches(_Curve(prior, Sign()))
    return WideLimit(found.threshold_it, found.threshold_spinodal, _instability())


def _instability() -> float:
    """The α/K² at which the unspecialised fixed point loses its stability.

    That happens where α E Σ_y (∂₁²P − ∂₁∂₂P)²/P = 1, with derivatives in the fields of two units. Given the
    sum of the units, let x be the vote's mean over its standard deviation. Then P = Φ(x), and the difference
    of derivatives tends to −x φ(x)/K.
    """
    variance = _LINEAR / (1 - _LINEAR)

    def integrand(x: float) -> float:
        return x * x * math.exp(-x * x * (1 + 0.5 / variance) - log_ndtr(x) - log_ndtr(-x))

    return (2 * math.pi) ** 1.5 * math.sqrt(variance) / quad(integrand, -12, 12)[0]


@dataclass(frozen=True)
class _Curve(FixedPoints):
    """α̃ along t = ln q̂. It diverges as q → 0, since the unspecialised fixed point is stable at every α̃."""

    prior: Prior
    sign: Channel

    @property
    def symmetric(self) -> bool:
        return True

    @property
    def limit(self) -> float:
        return math.inf if self.prior.continuous_weight else 0.0

    def grid(self) -> Array:
        return np.arange(-3, 4, 0.25)

    def control(self, t: Array) -> Array:
        q, variance = self.prior.overlap_and_mmse(np.exp(t))
        slope = _LINEAR * (1 / np.sqrt(variance * (1 + q)) - 1)
        return np.exp(t) / (slope * averages.fisher(self.sign, *_vote(q)))

    def error(self, t: float) -> float:
        return float(self.prior.mmse(np.exp(t)))

    def free_entropy(self, t: float, alpha: float) -> float:
        """Per hidden unit."""
        if t == math.inf:
            return -self.prior.entropy
        precision = np.exp(t)
        q, variance = self.prior.overlap_and_mmse(precision)
        prior_side = precision * variance / 2 - self.prior.information(precision)
        return float(prior_side + alpha * averages.free_entropy(self.sign, *_vote(q)))


def _vote(q: Array) -> tuple[Array, Array]:
    """The explained and the unexplained variance of the vote."""
    explained = _LINEAR * (1 + np.arcsin(q) - q)
    return explained, 1 - explained
