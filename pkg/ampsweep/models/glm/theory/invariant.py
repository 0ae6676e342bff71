"""The fixed points of Bayes-optimal inference for a rotation-invariant matrix.

Kabashima, arXiv:0708.3900; Maillard, Loureiro, Krzakala and Zdeborová, arXiv:2006.05228. The prior's message
to the matrix has variance a = mmse/(1 − δ), where δ = m̂·mmse. The ridge regression that answers it has δN
degrees of freedom. That fixes its ridge, and so the variance V that reaches the channel. At a fixed point
α V G(V) = δ. For independent entries V = mmse, and this is the equation of GAMP.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ampsweep.channels.base import Channel
from ampsweep.ensembles.base import Ensemble
from ampsweep.models.glm.theory.curve import BayesCurve
from ampsweep.models.glm.theory.optimum import Optimum
from ampsweep.numerics.jit import Array
from ampsweep.numerics.roots import rising_root, root
from ampsweep.priors.base import Prior
from ampsweep.spectra.gram import Gram

# Stands in for a ridge of zero, at which the terms of the free entropy diverge one by one.
_NO_RIDGE = 1e-60


class Source(NamedTuple):
    """The prior's message to the matrix at one m̂. Both parts of each sum are kept, for accuracy."""

    # δ and 1 − δ.
    freedom: float
    rest: float
    # The message's overlap and variance, which add up to E x².
    overlap: float
    variance: float


@dataclass(frozen=True)
class InvariantCurve(BayesCurve):
    ensemble: Ensemble

    @cached_property
    def limit(self) -> float:
        """As for independent entries, unless F then has a lower rank than there are continuous unknowns."""
        counted, needed = super().limit, self.prior.continuous_weight
        if not 0 < counted < math.inf or self.spectrum(counted).rank >= needed:
            return counted
        return rising_root(lambda alpha: self.spectrum(alpha).rank - (1 - 1e-9) * needed, counted, 0.1, 1e6)

    def spectrum(self, alpha: float) -> Gram:
        gram = self.ensemble.spectrum(alpha)
        assert gram is not None
        return gram

    def control(self, t: Array) -> Array:
        places = np.ravel(t)
        alphas = np.array(
            [self._solve(source) if source.freedom else 0.0 for source in self._sources(np.exp(t))]
        )
        # With no degrees of freedom left, the spectrum no longer matters.
        if not alphas.all():
            alphas[alphas == 0] = super().control(places[alphas == 0])
        return alphas.reshape(np.shape(t))

    def potential(self, m_hat: Array, alpha: float) -> Array:
        """f = αΦ_out − I − ½ [Σ ln(1 + λ/ridge) + ln(1 − δ) + α ln(1 − δ/α)], with the sum taken per column.

        For the Marchenko-Pastur law the bracket is −δ.
        """
        gram = self.spectrum(alpha)
        rows = [_terms(gram, source) for source in self._sources(m_hat)]
        overlaps, variances, brackets = np.transpose(rows).reshape(3, *np.shape(m_hat))
        signal = self.prior.information(m_hat) + brackets / 2
        return alpha * self.channel.free_entropy(overlaps, variances) - signal

    def _sources(self, m_hat: Array) -> list[Source]:
        prior, m_hat = self.prior, np.ravel(m_hat)
        overlap, error = prior.overlap_and_mmse(m_hat)
        freedom = np.where(m_hat * error > 1e-40, m_hat * error, 0.0)
        # The Gaussian prior has the largest mmse, which bounds 1 − δ where the subtraction cancels.
        rest = np.maximum(1 - freedom, 1 / (1 + m_hat * prior.variance))
        known = np.maximum((overlap - prior.second_moment * freedom) / rest, prior.mean**2)
        variance = error / rest
        known = np.where(freedom < 0.5, known, np.maximum(prior.second_moment - variance, 0))
        return [Source(*row) for row in np.c_[freedom, rest, known, variance].tolist()]

    def _solve(self, source: Source) -> float:
        def excess(log_ratio: float) -> float:
            alpha = source.freedom * math.exp(log_ratio)
            gram = self.spectrum(alpha)
            _, overlap, variance = _reach(gram, source)
            share = variance * float(self.channel.fisher(overlap, variance))
            # Linearly dependent rows fix no more degrees of freedom than their rank, even without noise.
            ceiling = gram.rank * (1 + 1e-12) if gram.rank < min(alpha, 1) else math.inf
            return min(alpha * share, ceiling) / source.freedom - 1

        if excess(0.0) > -1e-14:  # Noiseless linear measurements: α = δ, whatever the spectrum.
            return source.freedom
        # Started from α = 1 at least, since an even channel can have more solutions far below it.
        start = max(-math.log(source.freedom), 0.0)
        log_ratio = rising_root(excess, start, 0.5, reach=200, tolerance=1e-12)
        # Outputs that say next to nothing about z need more rows than the search reaches.
        return self.ceiling if math.isnan(log_ratio) else source.freedom * math.exp(log_ratio)


def _reach(gram: Gram, source: Source) -> tuple[float, float, float]:
    """The ridge, and the overlap and the variance of the message to the channel."""
    ridge = max(gram.ridge(source.freedom, source.rest), _NO_RIDGE)
    kept, removed = gram.to_channel(ridge)
    return ridge, source.overlap + source.variance * removed, source.variance * kept


def _terms(gram: Gram, source: Source) -> tuple[float, float, float]:
    """The overlap and the variance that reach the channel, and the bracket of the free entropy."""
    if not source.freedom:
        return source.overlap, source.variance, 0.0
    alpha, freedom = gram.alpha, source.freedom
    if gram.rank < alpha or freedom < (1 + 1e-9) * alpha:
        ridge, overlap, variance = _reach(gram, source)
        return overlap, variance, math.log(source.rest) + gram.log_volume(ridge)
    # δ > α is never a fixed point, but the landscape is also drawn there. The ridge is then negative, and
    # is at least minus the smallest eigenvalue.
    edge = -(1 - 1e-12) * float(gram.values.min())
    ridge = edge * root(lambda share: gram.sums(share * edge)[0] - freedom, 0, 1, 1e-15)
    inverse = (alpha - freedom) / ridge
    volume = float(gram.weights @ np.log(gram.values + ridge)) + alpha * math.log(inverse / alpha)
    variance = source.variance * min(freedom / inverse, 1)
    return source.overlap + (source.variance - variance), variance, math.log(source.rest) + volume


class InvariantOptimum(Optimum):
    def __init__(self, prior: Prior, channel: Channel, ensemble: Ensemble) -> None:
        self.curve: InvariantCurve = InvariantCurve(prior, channel, ensemble)

    def predict(self, alpha: float, landscape: bool = False) -> dict[str, Any]:
        values = super().predict(alpha, landscape)
        if self.curve.channel.exact_share == 1 and self.curve.spectrum(alpha).rank < min(alpha, 1):
            # Exact outputs of dependent rows have no density.
            values["free_entropy"] = math.inf
        return values
