"""The fixed points of Bayes-optimal state evolution (Barbier et al., arXiv:1708.03395)."""

import math
from dataclasses import dataclass

import numpy as np

from ampsweep.channels import averages
from ampsweep.channels.averages import FieldLaw
from ampsweep.channels.base import Channel
from ampsweep.channels.generalisation import gen_error, gen_mse
from ampsweep.models.branches import FixedPoints
from ampsweep.numerics.jit import Array
from ampsweep.priors.base import Prior

# Values of ln m̂ for non-zeros of unit size. They are closest in the middle, where the curve has its turns.
_GRID = np.r_[np.arange(-16, -4, 1.5), np.arange(-4, 1, 0.4), np.arange(1.2, 6, 0.2), np.arange(6, 33, 0.8)]


@dataclass(frozen=True)
class BayesCurve(FixedPoints):
    """α = m̂ / G(mmse(m̂)), with t = ln m̂. The channel is bound to the prior's second moment."""

    prior: Prior
    channel: Channel

    # α is this large only if the outputs change far out in the tail of z, where the quadrature ends.
    ceiling = 1e12

    @property
    def symmetric(self) -> bool:
        return self.channel.even and self.prior.mean**2 <= 1e-24 * self.prior.second_moment

    @property
    def limit(self) -> float:
        return recovery_limit(self.prior.continuous_weight, self.channel)

    def grid(self) -> Array:
        prior = self.prior
        t = _GRID - math.log(prior.second_moment / prior.sparsity)
        if prior.continuous_weight > 0:
            return t
        t = t[t < t[0] + 28]
        return t[prior.mmse(np.exp(t)) > 1e-20 * prior.second_moment]

    def control(self, t: Array) -> Array:
        m_hat = np.exp(t)
        return m_hat / averages.fisher(self.channel, *self.prior.overlap_and_mmse(m_hat))

    def error(self, t: float) -> float:
        return float(self.prior.mmse(math.exp(t)))

    def free_entropy(self, t: float, alpha: float) -> float:
        if t < math.inf:
            return float(self.potential(np.exp(t), alpha))
        if alpha <= self.limit:
            # With as many equations as unknowns the divergences of the two terms cancel.
            return float(self.potential(np.exp(self.grid()[-1]), alpha))
        if self.channel.exact_share > 0:
            return math.inf
        return (
            alpha * float(averages.free_entropy(self.channel, self.prior.second_moment, 0.0))
            - self.prior.entropy
        )

    def potential(self, m_hat: Array, alpha: float) -> Array:
        """f = Φ_X + αΦ_out − m m̂/2 at m = 2Φ_X'(m̂). It is computed from I = Q m̂/2 − Φ_X, for accuracy."""
        overlap, error = self.prior.overlap_and_mmse(m_hat)
        signal = m_hat * error / 2 - self.prior.information(m_hat)
        return signal + alpha * averages.free_entropy(self.channel, overlap, error)

    def state(self, t: float) -> tuple[float, float]:
        """The overlap m and the error V."""
        overlap, error = self.prior.overlap_and_mmse(math.exp(t))
        return float(overlap), float(error)


def recovery_limit(freedom: float, channel: Channel) -> float:
    """The α above which exact recovery is stable, which is the limit of m̂/G as m̂ → ∞.

    There m̂·mmse tends to `freedom`, the share of continuous unknowns, and V·G to the share of exact outputs.
    """
    if freedom > 0:
        return freedom / channel.exact_share if channel.exact_share else math.inf
    # The error of a discrete signal falls exponentially, which beats any divergence of G.
    return 0.0 if channel.divergence > 0 else math.inf


def matched_errors(channel: Channel, overlap: float, error: float) -> dict[str, float]:
    """The stored errors of a student who knows the teacher's prior and channel."""
    return {
        "mse": float(error),
        "variance": float(error),
        "gen_error": float(gen_error(channel, FieldLaw(overlap, error))),
        "gen_mse": float(gen_mse(channel, FieldLaw(overlap, error))),
        # On the Nishimori line the replicon is the slope of state evolution, below 1 where it stops.
        "stable": 1.0,
    }
