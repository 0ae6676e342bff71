"""The equations of multi-layer state evolution, one pass through the layers at a time.

For independent entries they are those of Manoel et al. (arXiv:1701.06981). A rotation-invariant matrix
(Gabrié et al., arXiv:1805.09785) changes the variance that reaches its layer and the precision that returns
from it, as `linear_step` describes for a single layer.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ampsweep.channels import averages, hidden_layer
from ampsweep.channels.averages import FieldLaw
from ampsweep.channels.generalisation import gen_mse
from ampsweep.channels.hidden_layer import LayerAverages
from ampsweep.models.evolution import iterates
from ampsweep.models.glm.theory import linear_step
from ampsweep.models.glm.theory.linear_step import Input, Output
from ampsweep.models.multilayer.stack import SILENT, Stack
from ampsweep.numerics.jit import Array
from ampsweep.numerics.quadrature import TINY

# The overlap, as a share of Q, that moves the input of an even layer off its symmetric fixed point.
_NUDGE = 1e-10
# The smallest variance, as a share of Q, that a layer's quadrature resolves.
RESOLUTION = 1e-16


class Estimates(NamedTuple):
    """The state of all levels, given the precision m̂ of the message to each from the side of the data."""

    # For each level, m and V.
    overlap: Array
    error: Array
    # For each layer, the m̂ of its reply, which is the message back to its input, and its E ln Z.
    replies: Array
    log_partition: Array
    # For each layer, its matrix's part of the free entropy.
    log_volume: Array


def layer_averages(stack: Stack, k: int, m: float, V: float, m_hat: float) -> LayerAverages:
    """The averages over layer k, given the overlap m and variance V of W·input, and m̂ for its output.

    The quadrature cannot resolve very small variances. So it is run at `resolved` in place of V, and at
    `blurred` in place of Σ = 1/m̂, and its results are scaled back by their known asymptotic laws.
    """
    level, output = stack.levels[k], stack.levels[k - 1].power
    channel, sigma, floor = level.channel, 1 / min(max(m_hat, 1 / SILENT), 1 / TINY), RESOLUTION * level.power
    if level.centred and channel.even:
        m += _NUDGE * level.power
    if channel.exact_share:
        # Where the output is an exact function of z, only V/Σ matters, so both are scaled up by `zoom`.
        zoom = max(1.0, 10 * floor / (V + sigma))
        resolved, sigma = zoom * V + RESOLUTION * min(zoom * sigma, level.power), zoom * sigma
        blurred = max(sigma, 1e-24 * resolved)
    else:
        zoom, resolved, blurred = 1.0, V + floor, max(sigma, 1e-24 * output)
    log_z, fisher, overlap, error = map(float, hidden_layer.layer_averages(channel, m, resolved, blurred))
    # Under a message too sharp for the quadrature, the error is proportional to Σ.
    error *= sigma / blurred
    if channel.noiseless:
        # The error vanishes with V: in proportion to it, or as its square root where the output jumps.
        error *= (V / resolved) ** channel.divergence
    # The overlap and the error add up to Q, and the smaller of them is the accurate one.
    overlap, error = (overlap, output - overlap) if overlap < error else (output - error, error)
    return LayerAverages(*np.array([log_z, fisher * zoom, overlap, error]))


def from_prior(stack: Stack, m_hat: Array, widening: Array | None = None) -> Estimates:
    """The pass from the prior to the signal.

    Parameters
    ----------
    stack
        The model.
    m_hat
        The precision of the message to each level.
    widening
        For each layer, a factor on its width, which multiplies its reply. `StackCurve` uses it.
    """
    depth = len(stack.layers)
    state = Estimates(*np.empty((2, depth + 1)), *np.empty((3, depth)))
    overlap, error = state.overlap, state.error
    overlap[-1], error[-1] = stack.prior.overlap_and_mmse(m_hat[-1])
    z = None
    for k in range(depth, 0, -1):
        layer, channel = stack.layers[k - 1], stack.levels[k].channel
        factor = 1.0 if widening is None else widening[k - 1]
        if layer.ensemble.iid:
            z = Output(overlap[k], error[k], -m_hat[k] * error[k])
        else:
            gram = linear_step.spectrum(layer.ensemble, layer.ratio)
            x = Input.of(m_hat[k] / factor, overlap[k], error[k], prior_variance(stack, k, z))
            z = linear_step.output(gram, x)
        means = layer_averages(stack, k, z.overlap, z.variance, m_hat[k - 1])
        state.log_partition[k - 1], fisher, overlap[k - 1], error[k - 1] = map(float, means)
        reply = layer.ratio * fisher
        if not layer.ensemble.iid and x.freedom:
            returned = linear_step.channel_variance(channel, fisher, z.variance, 1 / m_hat[k - 1])
            reply = 1 / max(x.variance * gram.to_prior(returned / x.variance), TINY)
        state.replies[k - 1], state.log_volume[k - 1] = factor * reply, z.log_volume
    return state


def prior_variance(stack: Stack, k: int, z: Output | None) -> float:
    """The variance of level k given only the message `z` to the layer that produces it, if there is one."""
    if z is None:
        return stack.prior.variance
    return float(gen_mse(stack.levels[k + 1].channel, FieldLaw(z.overlap, z.variance)))


def from_signal(stack: Stack, state: Estimates, first: float) -> Array:
    """GAMP's pass from the signal to the prior: each level's m̂, starting from the signal's, `first`."""
    m_hat = [first]
    for k, layer in enumerate(stack.layers, 1):
        fisher = layer_averages(stack, k, state.overlap[k], state.error[k], m_hat[-1]).fisher
        m_hat.append(layer.ratio * float(fisher))
    return np.array(m_hat)


def uninformed(stack: Stack) -> Estimates:
    """The state without any measurement."""
    return from_prior(stack, np.zeros(len(stack.levels)))


def evolve(stack: Stack, alpha: float) -> Iterator[Array]:
    """Each level's error after each iteration of multi-layer GAMP, for matrices with independent entries."""

    def update(state: Estimates) -> Estimates:
        fisher = float(averages.fisher(stack.levels[0].channel, state.overlap[0], state.error[0]))
        return from_prior(stack, from_signal(stack, state, alpha * fisher))

    return (state.error for state in iterates(update, uninformed(stack)))


def information(stack: Stack, m_hat: Array, state: Estimates) -> float:
    """I(x; R) per entry of the signal at a fixed point, where R is x seen with the precision m̂[0].

    Each layer is a generalised linear model whose output is measured in noise. Its free entropy is −h(R).
    """
    total = float(stack.prior.information(m_hat[-1]))
    for k in range(len(stack.layers), 0, -1):
        own = -state.log_partition[k - 1] - 0.5 * math.log(math.tau * math.e / m_hat[k - 1])
        total = own + (total + state.log_volume[k - 1] / 2) / stack.layers[k - 1].ratio
    return total
