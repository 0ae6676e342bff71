"""Gauss-Legendre rules on panels that are fitted to an integrand's features.

A feature is given by the panel edges that resolve it. Edges and nodes lie along the last axis, and the
other axes broadcast, so one call makes the rules for a whole grid of parameters.
"""

import math
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from ampsweep.numerics.elementary import exp, log
from ampsweep.numerics.jit import Array, inline, kernel

# Added to variances that may be zero. The squares of what is divided by it do not overflow.
TINY = 1e-100

# With 8 nodes a panel, each pattern integrates its shape to about 1e-11.
_ORDER = 8
_BUMP = np.array([-9, -6.5, -4.5, -3, -1.5, 0, 1.5, 3, 4.5, 6.5, 9])
_STEP = np.array([-50.0, -34, -22, -13, -7, -3, 0, 3, 7, 13, 22, 34, 50])


def column(values: ArrayLike) -> Array:
    """`values` with a last axis of length one, to broadcast against nodes."""
    return np.asarray(values, dtype=float)[..., None]


def bump(centre: ArrayLike, deviation: ArrayLike) -> Array:
    """Edges for a normal density, or for a jump that one has smoothed."""
    return column(centre) + column(deviation) * _BUMP


def step(centre: ArrayLike, width: ArrayLike) -> Array:
    """Edges for a logistic function of (x − centre)/width."""
    return column(centre) + column(width) * _STEP


def join(*edges: Array) -> Array:
    """The edges of several features, side by side."""
    shape = np.broadcast_shapes(*(part.shape[:-1] for part in edges))
    joined = np.empty((*shape, sum(part.shape[-1] for part in edges)))
    start = 0
    for part in edges:
        joined[..., start : start + part.shape[-1]] = part
        start += part.shape[-1]
    return joined


def within(support: Array, *edges: Array) -> Array:
    """The edges of `support`, and those of other features as far as they lie inside it, in order."""
    low, high = support.min(-1, keepdims=True), support.max(-1, keepdims=True)
    return np.sort(np.minimum(np.maximum(join(support, *edges), low), high))


def panels(edges: Array, order: int = _ORDER) -> tuple[Array, Array]:
    """Nodes and weights for ∫dx from the first to the last of the sorted `edges`."""
    widths = edges[..., 1:] - edges[..., :-1]
    used = (widths > 0).reshape(-1, widths.shape[-1]).any(0)
    starts, widths = edges[..., :-1][..., used, None], widths[..., used, None]
    nodes, weights = legendre(order)
    shape = (*edges.shape[:-1], order * widths.shape[-2])
    return (starts + widths * nodes).reshape(shape), (widths * weights).reshape(shape)


def normal_rule(variance: ArrayLike, *edges: Array) -> tuple[Array, Array]:
    """Nodes and weights for the average over N(0, variance) of a function with the features `edges`."""
    deviation = column(np.sqrt(np.add(variance, TINY)))
    nodes, weights = panels(within(_BUMP, *(part / deviation for part in edges)))
    return deviation * nodes, weights * np.exp(-0.5 * nodes * nodes) / np.sqrt(2 * np.pi)


def graded(
    low: ArrayLike, high: ArrayLike, fine: ArrayLike, coarse: ArrayLike, pitch: float
) -> tuple[Array, Array]:
    """A trapezoid rule for a smooth function that vanishes at both ends and has narrow features only at 0.

    Nodes are `pitch`·`fine` apart at zero, and grow geometrically to `pitch`·`coarse` apart. It needs a
    quarter of the nodes that panels do, which matters in two dimensions.
    """
    low, high, fine, coarse = np.broadcast_arrays(low, high, np.minimum(fine, coarse), coarse)
    rule = _graded((low / coarse).ravel(), (high / coarse).ravel(), (fine / coarse).ravel(), pitch)
    nodes, weights = rule.reshape(2, *low.shape, -1) * column(coarse)
    return nodes, weights


@inline
def _stretch(t: float, ratio: float) -> tuple[float, float]:
    """asinh(ratio·sinh t) and its slope. The ratio's reciprocal gives the inverse map."""
    inner = 200.0 if abs(t) > 200.0 else abs(t)
    rise = exp(inner)
    z = 0.5 * ratio * (rise - 1.0 / rise)
    root = math.sqrt(z * z + 1.0)
    size = z * (1.0 - z * z / 6) if z < 1e-3 else log(z + root) + (abs(t) - 200.0 if abs(t) > 200.0 else 0.0)
    return math.copysign(size, t), 0.5 * ratio * (rise + 1.0 / rise) / root


@kernel
def _graded(low: Array, high: Array, ratio: Array, pitch: float) -> Array:
    start, length, longest = np.empty(low.size), np.empty(low.size), pitch
    for i in range(low.size):
        start[i] = _stretch(low[i], 1.0 / ratio[i])[0]
        length[i] = _stretch(high[i], 1.0 / ratio[i])[0] - start[i]
        longest = length[i] if length[i] > longest else longest
    count = 4 * math.ceil(longest / pitch / 4)
    rule = np.empty((2, low.size, count))
    for i in range(low.size):
        first, spacing, own = start[i], length[i] / count, ratio[i]
        nodes, weights = rule[0, i], rule[1, i]
        for k in range(count):
            node, slope = _stretch(first + (np.int32(k) + 0.5) * spacing, own)
            nodes[k], weights[k] = node, slope * spacing
    return rule


@cache
def legendre(order: int) -> tuple[Array, Array]:
    nodes, weights = np.polynomial.legendre.leggauss(order)
    return (nodes + 1) / 2, weights / 2
