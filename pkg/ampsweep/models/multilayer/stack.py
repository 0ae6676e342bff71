"""The law of the signal: a prior, passed through random layers.

Level 0 is the signal, and level k is the input of layer k. So the prior is that of the last level.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from ampsweep.channels.base import Channel
from ampsweep.channels.hidden_layer import layer_posterior
from ampsweep.core.errors import StudyError
from ampsweep.core.key import choice, key
from ampsweep.ensembles.base import Ensemble
from ampsweep.priors.base import Prior

# The variance of a message that says nothing.
SILENT = 1e30


@dataclass(frozen=True)
class Layer:
    """x = φ(W·input), with W scaled as F is."""

    ratio: float = key("a layer's output width over its input width", ge=1e-3, le=1e4, typical=4.0)
    channel: Channel = choice("how a layer's output follows from W·input", "linear")
    ensemble: Ensemble = choice("the law of a layer's matrix W", "gaussian")


class Level(NamedTuple):
    """One vector of the stack."""

    # The channel that this vector feeds through its matrix, bound to the vector's scale.
    channel: Channel
    # Q, the mean square of its entries.
    power: float
    # Whether its mean is zero, even given the matrices.
    centred: bool
    # Whether x and −x have the same law, given the matrices.
    symmetric: bool
    # Whether x and −x give the same law of the measurements.
    even: bool

    @property
    def blind(self) -> bool:
        """Whether knowing nothing of this vector is a fixed point."""
        return self.centred and self.even


@dataclass(frozen=True)
class Stack:
    """The law of the signal, and the channel of the measurements."""

    prior: Prior
    channel: Channel
    layers: tuple[Layer, ...]

    @cached_property
    def levels(self) -> tuple[Level, ...]:
        return _levels(self)


@lru_cache(maxsize=1024)
def _levels(stack: Stack) -> tuple[Level, ...]:
    mean, power = stack.prior.mean, stack.prior.second_moment
    centred, symmetric, laws = True, stack.prior.symmetric, []
    for channel in [*(layer.channel for layer in reversed(stack.layers)), stack.channel]:
        channel, centred = channel.bound(power), centred and mean**2 <= 1e-24 * power
        laws.append((channel, power, centred, symmetric))
        if len(laws) <= len(stack.layers):
            symmetric = symmetric and _is_odd(channel, power)
            mean, power = channel.output_moments(power)
            if power - mean**2 < 1e-12 * power:
                k = len(stack.layers) + 1 - len(laws)
                raise StudyError(
                    f"layer {k} gives the same output for almost every input, so there is no signal to "
                    f"estimate: change `layer{k}_channel` or its keys"
                )
    levels: list[Level] = []
    for channel, power, centred, symmetric in reversed(laws):
        inherited = bool(levels) and levels[-1].even and _is_odd(channel, power)
        levels.append(Level(channel, power, centred, symmetric, channel.even or inherited))
    return tuple(levels)


def _is_odd(channel: Channel, power: float) -> bool:
    """Whether −z gives −x. It is probed, so that a user's channel need not declare it."""
    output = channel.output_moments(power)[1]
    R, omega = np.meshgrid(np.linspace(-2, 2, 7) * output**0.5, np.linspace(-2, 2, 7) * power**0.5)
    log_partition = layer_posterior(channel, R, output / 4, omega, power / 4).log_partition
    return bool(np.allclose(log_partition, np.flip(log_partition), rtol=0, atol=1e-6))
