"""State evolution of multi-layer AMP (Manoel et al., arXiv:1701.06981), one pass at a time."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ampsweep.channels.base import LayerAverages
from ampsweep.models.evolution import iterates
from ampsweep.models.multilayer.stack import SILENT, Stack
from ampsweep.numerics.jit import Array
from ampsweep.numerics.quadrature import TINY

# The overlap, as a share of Q, that moves the input of an even layer off its symmetric fixed point.
_NUDGE = 1e-10
# The smallest variance, as a share of Q, that a layer's quadrature resolves.
SHARPEST = 1e-16


class Beliefs(NamedTuple):
    """Each level's m and V under given messages, and what follows from them."""

    overlap: Array
    error: Array
    # The m̂ that each layer sends to its input.
    replies: Array
    # Each layer's E ln Z.
    log_partition: Array


def layer_averages(stack: Stack, k: int, m: float, V: float, m_hat: float) -> LayerAverages:
    """Of layer k, given m and V for its input and m̂ for its output."""
    level, output = stack.levels[k], stack.levels[k - 1].power
    channel, sigma, floor = level.channel, 1 / min(max(m_hat, 1 / SILENT), 1 / TINY), SHARPEST * level.power
    if level.centred and channel.even:
        m += _NUDGE * level.power
    if channel.exact_share:
        # Exact equations are free of scale, so variances that are too small can be magnified.
        zoom = max(1.0, 10 * floor / (V + sigma))
        resolved, sigma = zoom * V + SHARPEST * min(zoom * sigma, level.power), zoom * sigma
    else:
        zoom, resolved, sigma = 1.0, V + floor, max(sigma, 1e-24 * output)
    log_z, fisher, overlap, error = map(float, channel.layer_averages(m, resolved, sigma))
    if channel.noiseless:
        # The error vanishes with V: in proportion to it, or as its root where the output jumps.
        error *= (V / resolved) ** channel.divergence
    overlap, error = (overlap, output - overlap) if overlap < error else (output - error, error)
    return LayerAverages(*np.array([log_z, fisher * zoom, overlap, error]))


def beliefs(stack: Stack, m_hat: Array) -> Beliefs:
    """The pass from the prior to the signal, given the precision m̂ of the message to each level."""
    depth = len(stack.layers)
    found = Beliefs(np.empty(depth + 1), np.empty(depth + 1), np.empty(depth), np.empty(depth))
    overlap, error = found.overlap, found.error
    overlap[-1], error[-1] = stack.prior.overlap_and_mmse(m_hat[-1])
    for k in range(depth, 0, -1):
        averages = layer_averages(stack, k, overlap[k], error[k], m_hat[k - 1])
        found.log_partition[k - 1], fisher, overlap[k - 1], error[k - 1] = averages
        found.replies[k - 1] = stack.layers[k - 1].ratio * fisher
    return found


def messages(stack: Stack, known: Beliefs, first: float) -> Array:
    """The pass from the signal to the prior: each level's m̂, starting from the signal's."""
    m_hat = [first]
    for k, layer in enumerate(stack.layers, 1):
        fisher = layer_averages(stack, k, known.overlap[k], known.error[k], m_hat[-1]).fisher
        m_hat.append(layer.ratio * float(fisher))
    return np.array(m_hat)


def uninformed(stack: Stack) -> Beliefs:
    return beliefs(stack, np.zeros(len(stack.levels)))


def evolve(stack: Stack, alpha: float) -> Iterator[Array]:
    """Each level's error after each iteration."""

    def update(known: Beliefs) -> Beliefs:
        fisher = float(stack.levels[0].channel.fisher(known.overlap[0], known.error[0]))
        return beliefs(stack, messages(stack, known, alpha * fisher))

    return (known.error for known in iterates(update, uninformed(stack)))


def information(stack: Stack, m_hat: Array, known: Beliefs) -> float:
    """I(x; R) per entry of the signal at a fixed point, where R is x seen with the precision m̂[0].

    Each layer is a generalised linear model that measures its output in noise. Its free entropy is −h(R).
    """
    total = float(stack.prior.information(m_hat[-1]))
    for k in range(len(stack.layers), 0, -1):
        own = -known.log_partition[k - 1] - 0.5 * math.log(math.tau * math.e / m_hat[k - 1])
        total = own + (total - m_hat[k] * known.error[k] / 2) / stack.layers[k - 1].ratio
    return total
