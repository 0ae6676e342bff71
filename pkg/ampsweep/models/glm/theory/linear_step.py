"""VAMP's linear step at a Bayes-optimal fixed point, for one rotation-invariant matrix.

Kabashima, arXiv:0708.3900; Maillard, Loureiro, Krzakala and Zdeborová, arXiv:2006.05228. The matrix's input x
is seen with the precision m̂ and has the error mmse, so its denoiser has δ = m̂·mmse degrees of freedom an
entry, and sends the matrix a message of variance a = mmse/(1 − δ). The linear step is a ridge regression, and
at a fixed point it has δ degrees of freedom too. That fixes its ridge, and so the variance V of its message
on z = Fx. The channel closes the loop with α V G(V) = δ. For independent entries V = mmse, as in GAMP.
"""

import math
from typing import NamedTuple

import numpy as np

from ampsweep.channels import averages
from ampsweep.channels.base import Channel
from ampsweep.ensembles.base import Ensemble
from ampsweep.models.glm.theory.curve import BayesCurve
from ampsweep.numerics.roots import rising_root, root
from ampsweep.spectra.gram import Gram

# Stands in for a ridge of zero, at which the terms of the free entropy diverge one by one.
_NO_RIDGE = 1e-60


class Input(NamedTuple):
    """The message on x from its denoiser. Both parts of each sum are kept, since either can be tiny."""

    # δ and 1 − δ.
    freedom: float
    rest: float
    # Q − a and a.
    overlap: float
    variance: float

    @classmethod
    def of(cls, m_hat: float, overlap: float, error: float, prior_variance: float) -> "Input":
        """From the precision m̂ that the denoiser was given, and the `overlap` and `error` of its estimate.

        `prior_variance` is the variance of x without that message, or any bound above it.
        """
        power, freedom = overlap + error, m_hat * error if m_hat * error > 1e-40 else 0.0
        # No prior is harder than a Gaussian one, so a ≤ Var x. The bound also keeps the digits of 1 − δ.
        rest = max(1 - freedom, 1 / (1 + m_hat * prior_variance))
        variance = min(error / rest, prior_variance)
        known = (overlap - power * freedom) / rest if freedom < 0.5 else power - variance
        return cls(freedom, rest, max(known, 0.0), variance)


class Output(NamedTuple):
    """The overlap and the variance of the message on z, and the matrix's part of the free entropy."""

    overlap: float
    variance: float
    # B in f = αΦ_out − I − B/2, which is Σ ln(1 + λ/ridge) + ln(1 − δ) + α ln(1 − δ/α) with the sum taken
    # per column. For the Marchenko-Pastur law B = −δ.
    log_volume: float


def spectrum(ensemble: Ensemble, alpha: float) -> Gram:
    """The spectrum of an ensemble that is known to have one."""
    gram = ensemble.spectrum(alpha)
    assert gram is not None
    return gram


def output(gram: Gram, x: Input) -> Output:
    """What a matrix with the spectrum `gram` makes of the message `x`."""
    if not x.freedom:
        return Output(x.overlap, x.variance, 0.0)
    alpha, freedom = gram.alpha, x.freedom
    if gram.rank < alpha or freedom < (1 + 1e-9) * alpha:
        ridge, overlap, variance = _regression(gram, x)
        return Output(overlap, variance, math.log(x.rest) + gram.log_volume(ridge))
    # No fixed point has more degrees of freedom than rows, but the free entropy is defined there too. The
    # ridge is then negative, and stays at the edge of the spectrum once it gets that far.
    edge = -(1 - 1e-12) * float(gram.values.min())
    ridge = edge * root(lambda share: gram.sums(share * edge)[0] - freedom, 0, 1, 1e-15)
    inverse = (alpha - freedom) / ridge
    volume = float(gram.weights @ np.log(gram.values + ridge)) + alpha * math.log(inverse / alpha)
    variance = x.variance * min(freedom / inverse, 1)
    return Output(x.overlap + (x.variance - variance), variance, math.log(x.rest) + volume)


def alpha_at_rest(ensemble: Ensemble, channel: Channel, x: Input) -> float:
    """The α at which `x`, which must have some degrees of freedom, belongs to a fixed point."""

    def excess(log_ratio: float) -> float:
        alpha = x.freedom * math.exp(log_ratio)
        gram = spectrum(ensemble, alpha)
        _, overlap, variance = _regression(gram, x)
        share = variance * float(averages.fisher(channel, overlap, variance))
        # Linearly dependent rows fix no more degrees of freedom than their rank, even without noise.
        ceiling = gram.rank * (1 + 1e-12) if gram.rank < min(alpha, 1) else math.inf
        return min(alpha * share, ceiling) / x.freedom - 1

    if excess(0.0) > -1e-14:  # Noiseless linear measurements: α = δ, whatever the spectrum.
        return x.freedom
    # The search starts from α ≥ 1, since an even channel can have more solutions far below it.
    start = max(-math.log(x.freedom), 0.0)
    log_ratio = rising_root(excess, start, 0.5, reach=200, tolerance=1e-12)
    # Outputs that say next to nothing about z need more rows than the search reaches.
    return BayesCurve.ceiling if math.isnan(log_ratio) else x.freedom * math.exp(log_ratio)


def limit_with_rank(ensemble: Ensemble, counted: float, unknowns: float) -> float:
    """The α of exact recovery: the `counted` one, unless the rank of F is then below the `unknowns`."""
    if not 0 < counted < math.inf or spectrum(ensemble, counted).rank >= unknowns:
        return counted
    return rising_root(
        lambda alpha: spectrum(ensemble, alpha).rank - (1 - 1e-9) * unknowns, counted, 0.1, 1e6
    )


def lacks_density(gram: Gram, channel: Channel) -> bool:
    """Whether y holds exact outputs of dependent rows, which make the free entropy infinite."""
    return channel.exact_share == 1 and gram.rank < min(gram.alpha, 1)


def channel_variance(channel: Channel, fisher: float, V: float, sigma: float = 0.0) -> float:
    """The variance 1/G − V of a channel's message on z. A hidden layer's output is seen in noise `sigma`."""
    return channel.noise + sigma if channel.gaussian else max(1 / fisher - V, 0.0)


def _regression(gram: Gram, x: Input) -> tuple[float, float, float]:
    """The ridge, and the overlap and the variance of the message on z."""
    ridge = max(gram.ridge(x.freedom, x.rest), _NO_RIDGE)
    kept, removed = gram.to_channel(ridge)
    return ridge, x.overlap + x.variance * removed, x.variance * kept
