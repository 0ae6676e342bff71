"""The prior and the channel, with their unknown parameters learned by expectation-maximisation.

Each update takes the linear step's latest message as the data (Vila and Schniter, arXiv:1207.3107).

If the columns of F differ in length, the prior can describe either x itself, or the standardised coefficients
that x has once the columns are scaled to equal length. Both are fitted, and the evidence chooses.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ampsweep.channels.base import Channel, Score
from ampsweep.message_passing.learning import inclusion, with_learned_noise, with_learned_rho
from ampsweep.message_passing.protocols import Message
from ampsweep.numerics.jit import Array
from ampsweep.numerics.norms import mean_square
from ampsweep.priors.base import Prior

# As shares of the variance of z: the first guess of the noise, and the least that rounding lets us resolve.
_FIRST_NOISE, _LEAST_NOISE = 1e-2, 1e-12
# The log-evidence by which the standardised prior has to lead, to be taken up and to be kept.
_TAKE_UP, _KEEP = 4.0, 2.0


class Given(NamedTuple):
    """The model as the user states it. A key that is to be learned holds a first guess."""

    prior: Prior
    channel: Channel
    scale: float | None
    learn_rho: bool
    learn_noise: bool

    @property
    def scale_free(self) -> bool:
        """Whether y would be the same for any multiple of x, so that the scale is a convention."""
        return self.channel.scale_invariant and (self.learn_noise or not self.channel.noise)


class Posterior(NamedTuple):
    """The posterior of each unknown, and the log-likelihood of the message from which it follows."""

    mean: Array
    variance: Array
    # The probability of not being zero.
    inclusion: Array
    log_evidence: float


@dataclass(frozen=True)
class Signal:
    """The prior of the coefficient of a column of length one: `scale` · `lengths` · u, with u ~ `prior`."""

    prior: Prior
    scale: float
    lengths: Array
    # Whether the prior describes the coefficients of standardised columns, and not x itself.
    standardised: bool = False

    @cached_property
    def widths(self) -> Array:
        """The factor on u, for each unknown."""
        return self.scale * self.lengths

    @property
    def slab(self) -> float:
        """E u², given that u is not zero."""
        return self.prior.second_moment / self.prior.sparsity

    def posterior(self, field: Message) -> Posterior:
        R, sigma = field.mean / self.widths, field.variance / self.widths**2
        log_z, mean, variance = self.prior.posterior(R, sigma)
        return Posterior(
            mean * self.widths,
            variance * self.widths**2,
            inclusion(self.prior, R, sigma, log_z),
            float((log_z - np.log(self.widths)).sum()),
        )

    def learned(self, field: Message, rho: bool, scale: bool) -> Self:
        """The prior after one update of `rho` and of `scale`, for each of them that is True."""
        if not (rho or scale):
            return self
        mean, variance, included, _ = self.posterior(field)
        count, second, prior, factor = float(included.sum()), mean**2 + variance, self.prior, 1.0
        if rho:
            prior = with_learned_rho(prior, count, mean.size)
        if scale and prior.continuous_weight:  # Match the second moment of the non-zeros.
            factor = math.sqrt(((second / self.widths**2).sum() / self.slab + 1e-9) / (count + 1e-9))
        elif scale and (weight := (second / field.variance).sum()):  # Atoms move, by regressing R on them.
            factor = np.clip((mean * field.mean / field.variance).sum() / weight, 0.5, 2)
        return replace(self, prior=prior, scale=self.scale * factor)


@dataclass(frozen=True)
class Beliefs:
    """The prior and the channel with the current values of their parameters."""

    given: Given
    signal: Signal
    # The prior that is not in use, standardised or not, if the columns' lengths differ enough to matter.
    rival: Signal | None
    channel: Channel
    # The intercept that is added to z, or None.
    offset: float | None
    # The variance of z at the start, and the least noise.
    power: float
    floor: float

    @classmethod
    def first(cls, given: Given, lengths: Array, y: Array, intercept: bool) -> Self:
        """First guesses, with the scale of x chosen so that z has the variance that y suggests."""
        prior, channel = given.prior, given.channel
        plain = Signal(prior, given.scale or 1.0, lengths)
        even = Signal(prior, 1.0, np.full(lengths.size, np.median(lengths)), standardised=True)

        def power_of(signal: Signal) -> float:
            return prior.variance * float(signal.widths @ signal.widths) / y.size

        power = _power_shown(channel, y) or power_of(plain)
        rival = None
        if given.scale is None or given.scale_free:
            plain, even = (replace(s, scale=s.scale * math.sqrt(power / power_of(s))) for s in (plain, even))
            if given.scale is None and prior.continuous_weight and lengths.max() > 2 * lengths.min():
                # The standardised prior goes first, since it lets every column show what it explains.
                plain, rival = even, plain
        # The least noise also grows with the mean square of a continuous y. If an intercept absorbs the mean
        # of y, only the rounding error of that mean counts.
        share = 0.0 if channel.discrete else 1e-18 if intercept and channel.gaussian else 0.1
        floor = _LEAST_NOISE * max(power, share * mean_square(y))
        noise = _FIRST_NOISE * power if given.learn_noise else channel.noise
        offset = (float(y.mean()) if channel.gaussian else 0.0) if intercept else None
        channel = replace(channel.bound(power), noise=max(noise, floor))
        return cls(given, plain, rival, channel, offset, power, floor)

    @property
    def symmetric(self) -> bool:
        """Whether x and −x are equally likely, whatever y is."""
        return self.signal.prior.symmetric and self.channel.even

    def score(self, y: Array, omega: Message) -> Score:
        return self.channel.evaluate(y, omega.mean + (self.offset or 0.0), omega.variance)

    def with_signal_from(self, field: Message) -> Self:
        """Update the prior from the message (R, Σ), and switch to its rival if the evidence says so."""
        given = self.given
        wanted = given.learn_rho, given.scale is None or given.scale_free
        signal = self.signal.learned(field, *wanted)
        if self.rival is None:
            return replace(self, signal=signal)
        rival = self.rival.learned(field, *wanted)
        lead = rival.posterior(field).log_evidence - signal.posterior(field).log_evidence
        if rival.standardised and lead > _TAKE_UP:
            # This is final, since with correlated columns each prior can make the other look better.
            return replace(self, signal=rival, rival=None)
        if signal.standardised and lead > -_KEEP:
            signal, rival = rival, signal
        return replace(self, signal=signal, rival=rival)

    def with_channel_from(self, y: Array, omega: Message) -> Self:
        """Update the noise and the intercept from the message (ω, V)."""
        if not self.given.learn_noise and self.offset is None:
            return self
        _, g, dg = self.score(y, omega)
        channel, offset, linear = self.channel, self.offset, self.channel.gaussian
        power, curvature = float(g @ g), -float(dg.sum())
        if offset is not None and linear:  # It is the mean of y, and has used up one degree of freedom.
            curvature = max(curvature - 1 / channel.noise, 1e-9 * curvature)
        elif offset is not None:  # Half a Newton step, with a floor under the curvature.
            offset += 0.5 * float(g.sum()) / max(curvature, power, 1 / self.power)
        if self.given.learn_noise:
            channel = with_learned_noise(channel, power, curvature, self.floor)
        return replace(self, channel=channel, offset=offset)


def _power_shown(channel: Channel, y: Array) -> float:
    """A first guess of the variance of z. Zero if neither y nor the channel has a scale."""
    if channel.gaussian:
        # The mean of y may come from the mean of F, and then says little about x.
        return float(y.var()) if y.var() > 1e-28 * mean_square(y) else mean_square(y)
    if not channel.discrete:
        return mean_square(y) / replace(channel, noise=0.0).output_moments(1.0)[1]
    return channel.typical_power
