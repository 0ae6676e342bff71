"""The prior side of the state evolution: one input's K weights, seen through a Gaussian channel."""

import math

import numpy as np
from scipy.special import expit, xlogy

from ampsweep.models.committee.theory.modes import Modes, OrderParameters
from ampsweep.models.committee.theory.rule import Rule, orders, sampled_normal, unit_rule, vote_counts
from ampsweep.priors.base import Prior

# The width over which a binary weight's posterior mean, tanh of its field, saturates. `unit_rule` takes it.
_SCALE = 3.0


def denoised(prior: Prior, K: int, precision: Modes, refinement: int = 0) -> tuple[OrderParameters, float]:
    """q and V after the denoiser has seen a message of the `precision` q̂, and its information in nats."""
    if K > 1 and not prior.continuous_weight:
        return _binary(prior, K, precision, refinement)
    # Gaussian weights are rotation invariant, so each mode is a scalar problem.
    overlap, variance = prior.overlap_and_mmse(np.array(precision))
    information = Modes(*prior.information(np.array(precision)).tolist())
    return OrderParameters(Modes(*overlap.tolist()), Modes(*variance.tolist())), information.trace(K)


def _binary(prior: Prior, K: int, precision: Modes, refinement: int) -> tuple[OrderParameters, float]:
    """`denoised` for ±1 weights.

    The message is equivalent to seeing each weight with the precision h = q̂_specific, and also their sum S,
    as gain·S plus a standard normal. The gain carries the excess of q̂_common over h.
    """
    h = max(precision.specific, 1e-100)
    gain = math.sqrt(max(precision.common - h, 0) / K)
    # A weight's field is N(h, h) or N(−h, h), as the teacher's weight is +1 or −1.
    field, mass = sampled_normal(h, h)
    law = Rule(field, mass + mass[::-1])
    first, other = (unit_rule(law, order, _SCALE) for order in orders(K, h, refinement))
    votes, others = vote_counts(expit(-2 * other.nodes), expit(2 * other.nodes), other.weights, K - 1)

    # The integrands are even in the noisy sum and vary over 1/gain, which sets the midpoint rule's step.
    step = 0.7 / max(gain, 1.2) / (1 + refinement)
    seen = np.arange(step / 2, gain * K + 7, step)
    sums = np.arange(-K, K + 1, 2.0)[:, None]
    likelihood = np.exp(-((seen - gain * sums) ** 2) / 2) / math.sqrt(2 * math.pi)
    # S is measured from its likeliest value, so that a tiny variance keeps its digits.
    likeliest = sums[likelihood.argmax(0), 0]
    moments = np.stack([likelihood * (sums - likeliest) ** power for power in range(3)])
    # Averages over the other weights, given that the first is −1 or +1. The axes are (power, multiset, seen).
    if_minus, if_plus = votes.T @ moments[:, :-1], votes.T @ moments[:, 1:]

    totals = np.zeros(5)
    for node, weight in zip(*first, strict=True):
        minus, plus = expit(-2 * node) * if_minus, expit(2 * node) * if_plus
        density, offset, square = minus + plus
        inverse = 1 / np.maximum(density, 1e-300)
        mean = offset + likeliest * density
        # In turn: E[S]², (E[x₁] − E[S]/K)², Var S and Var x₁ under the posterior, and the entropy of `seen`.
        terms = (
            mean * mean * inverse,
            (plus[0] - minus[0] - mean / K) ** 2 * inverse,
            square - offset * offset * inverse,
            4 * plus[0] * minus[0] * inverse,
            xlogy(density, inverse),
        )
        totals += [2 * step * weight * (others @ term).sum() for term in terms]
    sum_overlap, spread, sum_variance, own_variance, entropy = totals.tolist()
    overlap = Modes(sum_overlap / K, spread * K / (K - 1))
    variance = Modes(sum_variance / K, (K * own_variance - sum_variance / K) / (K - 1))
    information = K * float(prior.information(np.array(h))) + entropy - math.log(2 * math.pi * math.e) / 2
    return OrderParameters(overlap, variance), information
