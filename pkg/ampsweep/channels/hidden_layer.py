"""A channel as a hidden layer. Its output x is not observed, but known through a message N(R; x, Σ).

A channel that has a faster formula registers it, in its own file, with the functions that are marked
`singledispatch`. As in `base`, S = V + noise.
"""

from functools import singledispatch
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ampsweep.channels.base import Channel
from ampsweep.numerics.broadcast import elementwise, in_blocks
from ampsweep.numerics.jit import Array
from ampsweep.numerics.quadrature import TINY, column, normal_rule, panels


class LayerPosterior(NamedTuple):
    """ln ∫ P(x | ω, V) N(R; x, Σ) dx, its two derivatives in ω, and the posterior mean and variance of x."""

    log_partition: Array
    g: Array
    dg: Array
    mean: Array
    variance: Array


class LayerAverages(NamedTuple):
    """The averages of a `LayerPosterior`'s log_partition, g², mean² and variance."""

    free_entropy: Array
    fisher: Array
    overlap: Array
    mmse: Array


def layer_posterior(
    channel: Channel, R: ArrayLike, sigma: ArrayLike, omega: ArrayLike, V: ArrayLike
) -> LayerPosterior:
    """Combine what is known about a layer's output x with what is known about its input z.

    Parameters
    ----------
    channel
        The law of x given z.
    R, sigma
        The message from the level above: R = x + N(0, Σ).
    omega, V
        The message from the level below: z ~ N(ω, V).

    Returns
    -------
    The posterior of each element, in the shape to which the arguments broadcast.
    """
    S = channel._add_noise(V)
    return LayerPosterior(*elementwise(channel._layer, 5, R, np.add(sigma, TINY), omega, S))


@singledispatch
def layer_score(channel: Channel, R: Array, sigma: float, omega: Array, V: float) -> tuple[Array, float]:
    """The g of `layer_posterior` for vectors, and the average of its dg."""
    posterior = layer_posterior(channel, R, sigma, omega, V)
    return posterior.g, float(posterior.dg.mean())


@singledispatch
def layer_denoise(channel: Channel, R: Array, sigma: float, omega: Array, V: float) -> tuple[Array, float]:
    """The mean of `layer_posterior` for vectors, and the average of its variance."""
    posterior = layer_posterior(channel, R, sigma, omega, V)
    return posterior.mean, float(posterior.variance.mean())


@singledispatch
def layer_averages(channel: Channel, m: ArrayLike, V: ArrayLike, sigma: ArrayLike) -> LayerAverages:
    """Average `layer_posterior` over ω ~ N(0, m), z ~ N(ω, V), x from the channel, and R ~ N(x, Σ)."""
    arguments = m, channel._add_noise(V), np.add(sigma, TINY)
    return LayerAverages(*in_blocks(lambda *point: integrate_layer(channel, *point), 1, *arguments))


@singledispatch
def layer_nodes(channel: Channel, m: Array, S: Array, sigma: Array) -> tuple[Array, Array, Array]:
    """ω, R and weights that lack only the density of R, on the axes (point, ω, R)."""
    omega, omega_weight = normal_rule(m, channel._edges(S))
    R, R_weight = panels(np.sort(channel._output_edges(omega, column(S), column(sigma))))
    return column(omega), R, column(omega_weight) * R_weight


@singledispatch
def integrate_layer(channel: Channel, m: Array, S: Array, sigma: Array) -> Array:
    """The rows of `layer_averages`, for vectors of length one."""
    omega, R, weight = layer_nodes(channel, m, S, sigma)
    sigma, S = sigma[:, None, None], S[:, None, None]
    log_z, g, _, mean, variance = elementwise(channel._layer, 5, R, sigma, omega, S)
    weight = weight * np.exp(log_z)
    sums = np.array([(weight * value).sum((1, 2)) for value in (log_z, g * g, mean * mean, variance)])
    return sums / weight.sum((1, 2))
