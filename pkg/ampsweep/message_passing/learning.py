"""Expectation-maximisation (EM) of the prior's `rho` and the channel's `noise`, inside GAMP or VAMP.

Each update takes the algorithm's latest messages as the data (Vila and Schniter, arXiv:1207.3107). The rules
here serve the runs, their state evolution and `solve`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from ampsweep.channels.base import Channel
from ampsweep.message_passing.protocols import Estimate
from ampsweep.message_passing.ridge import LEAST_VARIANCE
from ampsweep.message_passing.scalar import PriorDenoiser
from ampsweep.message_passing.variances import Variance
from ampsweep.numerics.jit import Array
from ampsweep.priors.base import Prior


def has_rho(prior: Prior) -> bool:
    """Whether the prior has a key `rho` that is its share of non-zeros."""
    return math.isclose(getattr(prior, "rho", math.nan), prior.sparsity)


def inclusion(prior: Prior, R: Array, Sigma: Variance, log_partition: Array) -> Array:
    """The posterior probability that each entry is not zero, from `prior.posterior`'s `log_partition`."""
    zero = np.exp(-0.5 * (R * R / Sigma + np.log(math.tau * Sigma)) - log_partition)
    return np.clip(1 - np.nan_to_num(prior.atoms.get(0.0, 0.0) * zero), 0, 1)


def with_learned_rho(prior: Prior, non_zeros: float, entries: float) -> Prior:
    """From the expected number of non-zeros. Half a count on either side keeps `rho` inside (0, 1)."""
    return replace(prior, rho=(non_zeros + 0.5) / (entries + 1))  # type: ignore[call-arg]


def with_learned_noise(channel: Channel, power: float, curvature: float, floor: float) -> Channel:
    """From the sums, or the means, of g² and of −∂g/∂ω.

    The plain EM step adds noise² · mean(g² + ∂g/∂ω), which all but stops while the noise is far below V.
    MacKay's form of it, a ratio, has the same fixed points and is quicker.
    """
    if not power + abs(curvature) > 0:
        return channel
    ratio = power / curvature if curvature > 0 else 2.0
    most = 10.0 if channel.gaussian else 2.0
    return replace(channel, noise=max(channel.noise * min(max(ratio, 0.01), most), floor))


class Student(NamedTuple):
    """The denoiser's carry: what the student believes after the last update."""

    prior: Prior
    channel: Channel

    @property
    def values(self) -> dict[str, float]:
        """The stored variables."""
        rho = {"learned_rho": self.prior.sparsity} if has_rho(self.prior) else {}
        return rho | {"learned_noise": self.channel.noise}


@dataclass(frozen=True)
class LearningDenoiser:
    """The posterior under the prior in the carry, and one update of its `rho` from that posterior."""

    first: PriorDenoiser
    channel: Channel

    def start(self, rng: np.random.Generator) -> Estimate:
        return *self.first.start(rng)[:2], Student(self.first.prior, self.channel)

    def denoise(self, R: Array, Sigma: float, carry: Student) -> Estimate:
        prior = carry.prior
        log_partition, mean, variances = prior.posterior(R, Sigma)
        if has_rho(prior):
            prior = with_learned_rho(prior, float(inclusion(prior, R, Sigma, log_partition).sum()), len(R))
        return mean, float(variances.mean()), carry._replace(prior=prior)


def step(
    algorithm: ModuleType, output: Callable[[Channel, Array], Any], y: Array, setup: Any, state: Any
) -> Any:
    """One iteration under the beliefs in the carry, and one update of the noise from the new ω.

    `algorithm` is the module `gamp` or `vamp`, `output` makes its output from a channel and `y`, and `setup`
    has a `LearningDenoiser`.
    """
    channel = state.carry.channel
    new = algorithm.step(replace(setup, output=output(channel, y)), state)
    if channel.noise:
        g, slope = channel.score(y, *algorithm.predict_output(setup, new))
        learned = with_learned_noise(channel, float(g @ g) / len(g), -slope, LEAST_VARIANCE)
        new.carry = new.carry._replace(channel=learned)
    return new
