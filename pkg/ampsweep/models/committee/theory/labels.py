"""The output side of the state evolution: averages over the labels at a given overlap.

In units of √V_specific, the student's fields ω_k are a_k + c ξ, with independent a_k and one shared standard
normal ξ. `orthant` writes the probability of a label as an integral over t of a function of a_k + i c t.
Shifting that contour absorbs ξ, and leaves the factor exp(−i t ξ). So the votes are counted once for each t,
and one Fourier transform gives the probabilities at every ξ.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ampsweep.models.committee.orthant import Complex, coupling, factor_rule, halves
from ampsweep.models.committee.theory.modes import Modes, OrderParameters
from ampsweep.models.committee.theory.rule import NARROW, Rule, orders, sampled_normal, unit_rule, vote_counts
from ampsweep.numerics.jit import Array
from ampsweep.numerics.quadrature import panels

# The width over which a unit's vote saturates, for `unit_rule`.
_SCALE = 3.2
# The largest ξ, and the step in t. A sum over t repeats in ξ with the period 2π/step, over twice that reach.
_REACH, _STEP = 6.5, 0.43
# The absolute error of a density, and the smallest density by which we divide.
_NOISE, _FLOOR = 1e-13, 1e-10


class Averages(NamedTuple):
    """Averages over the labels y and the student's fields ω."""

    # G = E g gᵀ, with g = ∇ ln P(y | ω).
    fisher: Modes
    # Φ_out = E ln P(y | ω).
    free_entropy: float
    gen_mse: float


def averages(K: int, student: OrderParameters, refinement: int = 0) -> Averages:
    """The averages over the labels for a student with this overlap and posterior covariance."""
    variance, ratio = _field_variances(student)
    law = sampled_normal(0, variance)
    first, other = (unit_rule(law, order, _SCALE) for order in orders(K, variance, refinement))
    # The step in ξ follows the width over which a label changes. That width comes from the spread of the
    # a_k, and from the posterior variance of the units' sum.
    step = 0.1 if variance < NARROW else min(max(1.3 * math.sqrt(variance + ratio), 0.22), 0.5)
    step /= 1 + refinement
    shift = np.arange(step / 2, _REACH, step)
    labels = _Labels(K, ratio, first, other, Rule(shift, np.full_like(shift, step)))
    density = labels.densities()
    common = specific = entropy = 0.0
    # G = E Σ_y ∇P ∇Pᵀ/P. The mean of ∇P over the units gives G_common, and the rest gives G_specific.
    for chance, own, shared in zip(density, labels.own_slopes(), labels.mean_slopes(), strict=True):
        entropy += labels.mean(chance * np.log(np.maximum(chance, _NOISE) / labels.normal))
        chance = np.maximum(chance, _FLOOR)
        if K == 1:
            common = specific = common + labels.mean(own**2 / chance)
        else:
            common += K * labels.mean(shared**2 / chance)
            specific += K / (K - 1) * labels.mean((own - shared) ** 2 / chance)
    # The error of the best prediction of y is E y² − E ŷ², where y = ±1 or 0 and ŷ = P(+1) − P(−1).
    low, high = density[0], density[-1]
    gen_mse = labels.mean(low + high - (high - low) ** 2 / labels.normal)
    return Averages(
        Modes(common / student.variance.specific, specific / student.variance.specific), entropy, gen_mse
    )


def gen_error(K: int, student: OrderParameters, refinement: int = 0) -> float:
    """The generalisation error: the chance that the likeliest label of a new row is wrong.

    The integrand has a kink where that label changes. Where a single unit decides the vote, the kink lies at
    a_k = 0, so positive and negative a_k get separate rules. The other kinks are resolved by many nodes in ξ.
    """
    variance, ratio = _field_variances(student)
    core = min(math.sqrt(variance), 1.0)
    edges = np.r_[0, np.geomspace(core, 9 * math.sqrt(variance), 25)]
    field, mass = panels(edges, 16)
    law = Rule(field, mass * np.exp(-field * field / (2 * variance)))
    rules = [
        unit_rule(law, order // 2 + (order > 2), _SCALE) for order in orders(K, variance, 2 * refinement)
    ]
    first, other = (Rule(np.r_[-nodes, nodes], np.r_[weights, weights] / 2) for nodes, weights in rules)
    pieces = (200 if variance < NARROW else 24 if K < 4 else 6) * (1 + refinement)
    labels = _Labels(K, ratio, first, other, Rule(*panels(np.linspace(0, _REACH, pieces + 1), 4)))
    density = labels.densities()
    return labels.mean(labels.normal - np.maximum.reduce(density))


def _field_variances(student: OrderParameters) -> tuple[float, float]:
    """The variance of each a_k, and the ratio r = V_common/V_specific.

    Both are kept off the ends of their ranges, where formulas divide by zero. For binary weights r falls as
    exp(−K), and the rule in t would grow as 1/√r; its floor moves the averages by about 1e-9.
    """
    overlap, variance = student
    ratio = min(max(variance.common / variance.specific, 1e-9), 1 - 1e-10)
    return max(overlap.specific / variance.specific, 1e-100), ratio


class _Labels:
    """The joint density of the label and ξ > 0, and its derivatives in the units' fields.

    Arrays have the axes (multiset of the other units' nodes, node of the first unit, node of ξ).
    """

    def __init__(self, K: int, ratio: float, first: Rule, other: Rule, shift: Rule) -> None:
        t, weight = factor_rule(K, ratio, _STEP, _NOISE)
        b = coupling(K, ratio) * t
        votes, self.others = vote_counts(*halves(other.nodes, b)[:2], other.weights, K - 1)
        # For each number of votes that raises the label (two for even K, which has ties): the chance that the
        # other units reach it alone, and the chance that they are one short, so that the first unit decides.
        self.levels = [
            (votes[needed:].sum(0) * np.exp(-b * b / 2), votes[needed - 1].copy())
            for needed in sorted({(K + 1) // 2, K // 2 + 1})
        ]
        _, self.plus, self.slope = halves(first.nodes, b)
        self.normal = np.exp(-(shift.nodes**2) / 2) / math.sqrt(2 * math.pi)
        self.transform = weight[:, None] * np.exp(-1j * np.outer(t, shift.nodes)) / math.sqrt(2 * math.pi)
        # A shift of all the a_k together is a shift of ξ.
        self.derivative = (shift.nodes - 1j * t[:, None]) / (K * coupling(K, ratio))
        # Negative ξ contributes as much as positive ξ, with the labels reversed.
        self.weights = 2 * np.outer(first.weights, shift.weights).ravel()

    def mean(self, values: Array) -> float:
        """The quadrature sum over all three axes."""
        return float(self.others @ (values.reshape(len(values), -1) @ self.weights))

    def densities(self) -> list[Array]:
        """The density for each label, in rising order of the labels."""
        return _differences(self.normal, self._at_least(self.transform))

    def mean_slopes(self) -> list[Array]:
        """The derivatives of `densities` in a unit's field, averaged over the units."""
        return _differences(0.0, self._at_least(self.transform * self.derivative))

    def own_slopes(self) -> list[Array]:
        """The derivatives of `densities` in the first unit's field."""
        return _differences(
            0.0, (_integrate(one_short, self.slope, self.transform) for _, one_short in self.levels)
        )

    def _at_least(self, transform: Complex) -> Iterator[Array]:
        """For each label but the lowest, the density of that label or a higher one."""
        for reached, one_short in self.levels:
            yield _integrate(one_short, self.plus, transform) + (reached @ transform).real[:, None]


def _integrate(others: Complex, first: Complex, transform: Complex) -> Array:
    """The real part of the sum over t, as one real matrix product."""
    right = np.ascontiguousarray((first[:, None] * transform.T).conj()).view(float)
    return (others.view(float) @ right.reshape(-1, right.shape[-1]).T).reshape(len(others), len(first), -1)


def _differences(total: Array | float, at_least: Iterator[Array]) -> list[Array]:
    """The chance of each label, from the chances of that label or a higher one."""
    parts = []
    for tail in at_least:
        parts.append(total - tail)
        total = tail
    return [*parts, tail]
