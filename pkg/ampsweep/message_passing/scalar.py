"""A prior as a denoiser and a channel as an output, for entries that are independent of each other."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ampsweep.channels.base import Channel
from ampsweep.message_passing.informed import LEAST_CLAIM
from ampsweep.message_passing.protocols import Estimate, Message
from ampsweep.message_passing.variances import Variance
from ampsweep.numerics.jit import Array
from ampsweep.numerics.norms import mean_square
from ampsweep.priors.base import Prior


def nudge_size(variance: float, size: int) -> float:
    """The standard deviation of a random start, for a model in which zero is a fixed point.

    It is so small that the first iterations are linear. They are then a power method, which finds the
    spectral estimate before the guess has grown.
    """
    return math.sqrt(variance) / max(size, 1000)


def departure(mean: Array, nudge: float) -> float:
    """For `stopping.StopTest`: the mean squared distance from zero, after a random start of size `nudge`.

    It is infinite without such a start, and once the start has died out: zero is then where the run rests.
    """
    if nudge and (distance := mean_square(mean)) > 1e-4 * nudge**2:
        return distance
    return math.inf


@dataclass(slots=True)
class PriorDenoiser:
    """The posterior mean and variance under a prior."""

    prior: Prior
    # That of x: (N,), or (blocks, N/blocks) for a variance in each block.
    shape: tuple[int, ...]
    # The size of the random start. With 0 the run starts at the prior's mean.
    nudge: float = 0.0
    # For an informed start: a noisy copy of the signal, which is denoised instead.
    hint: Message | None = None

    def start(self, rng: np.random.Generator) -> Estimate:
        prior, shape = self.prior, self.shape
        if self.hint:
            mean, v, _ = self.denoise(*self.hint, None)
            return mean, v + LEAST_CLAIM * prior.second_moment, None
        mean = self.nudge * rng.standard_normal(shape) if self.nudge else np.full(shape, float(prior.mean))
        return (
            mean,
            float(prior.variance) if len(shape) == 1 else np.full((shape[0], 1), prior.variance),
            None,
        )

    def denoise(self, R: Array, Sigma: Variance, carry: Any) -> Estimate:
        if R.ndim == 1:
            mean, v = self.prior.denoise(R, Sigma)
            return mean, v, None
        _, mean, variances = self.prior.posterior(R, Sigma)
        return mean, variances.mean(1, keepdims=True), None


@dataclass(slots=True)
class ChannelOutput:
    """The score of a channel for the measurements `y`, which have the shape of z."""

    channel: Channel
    y: Array

    def score(self, omega: Array, V: Variance) -> tuple[Array, Variance]:
        if omega.ndim == 1:
            return self.channel.score(self.y, omega, V)
        _, g, slopes = self.channel.evaluate(self.y, omega, V)
        return g, slopes.mean(1, keepdims=True)


@dataclass(slots=True)
class ResidualOutput:
    """The residual y − ω as the score, for an algorithm that takes y for z and measures the noise."""

    y: Array

    def score(self, omega: Array, V: Variance) -> tuple[Array, Variance]:
        return self.y - omega, -1.0


def vamp_output(channel: Channel, y: Array) -> ChannelOutput | Message:
    """A Gaussian likelihood is its own message, which spares VAMP half of its products."""
    return Message(y, float(channel.noise)) if channel.gaussian else ChannelOutput(channel, y)
