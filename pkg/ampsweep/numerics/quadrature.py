"""Gauss-Legendre rules whose panels follow the sharp features of an integrand.

A rule is a set of nodes and weights. A panel is an interval with a few nodes of its own, and its ends are
called edges. `bump` and `step` give the edges that resolve a feature, `join` and `within` combine them, and
`panels` and `normal_rule` turn them into a rule. Edges and nodes lie along the last axis. The other axes
broadcast, so one call makes the rules for a whole grid of parameters.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from ampsweep.numerics.elementary import exp, log
from ampsweep.numerics.jit import Array, inline, kernel

# It is added to variances that may be zero, and is large enough that (x/TINY)² does not overflow.
TINY = 1e-100

# With 8 nodes a panel, these edges integrate a normal density and a logistic step to about 1e-11.
_ORDER = 8
_BUMP = np.array([-9, -6.5, -4.5, -3, -1.5, 0, 1.5, 3, 4.5, 6.5, 9])
_STEP = np.array([-50.0, -34, -22, -13, -7, -3, 0, 3, 7, 13, 22, 34, 50])


def column(values: ArrayLike) -> Array:
    """`values` with a last axis of length one, to broadcast against nodes."""
    return np.asarray(values, dtype=float)[..., None]


def bump(centre: ArrayLike, deviation: ArrayLike) -> Array:
    """Edges that resolve a normal density, or a jump that has been convolved with one."""
    return column(centre) + column(deviation) * _BUMP


def step(centre: ArrayLike, width: ArrayLike) -> Array:
    """Edges that resolve the logistic function of (x − centre)/width."""
    return column(centre) + column(width) * _STEP


def join(*edges: Array) -> Array:
    """Concatenate the edges of several features along the last axis, broadcasting the others."""
    shape = np.broadcast_shapes(*(part.shape[:-1] for part in edges))
    joined = np.empty((*shape, sum(part.shape[-1] for part in edges)))
    start = 0
    for part in edges:
        joined[..., start : start + part.shape[-1]] = part
        start += part.shape[-1]
    return joined


def within(support: Array, *edges: Array) -> Array:
    """Join the edges of `support` and of other features, clip them to the range of `support`, and sort."""
    low, high = support.min(-1, keepdims=True), support.max(-1, keepdims=True)
    return np.sort(np.minimum(np.maximum(join(support, *edges), low), high))


def panels(edges: Array, order: int = _ORDER) -> tuple[Array, Array]:
    """A rule for ∫dx from the first edge to the last.

    Parameters
    ----------
    edges
        Sorted along the last axis. A panel that is empty in every row is left out.
    order
        The number of nodes in a panel.

    Returns
    -------
    The nodes and the weights, along the last axis.
    """
    widths = edges[..., 1:] - edges[..., :-1]
    used = (widths > 0).reshape(-1, widths.shape[-1]).any(0)
    starts, widths = edges[..., :-1][..., used, None], widths[..., used, None]
    nodes, weights = legendre(order)
    shape = (*edges.shape[:-1], order * widths.shape[-2])
    return (starts + widths * nodes).reshape(shape), (widths * weights).reshape(shape)


def normal_rule(variance: ArrayLike, *edges: Array) -> tuple[Array, Array]:
    """A rule for the average of a function over N(0, variance).

    Parameters
    ----------
    variance
        A number or an array.
    edges
        The edges of each sharp feature of the function.

    Returns
    -------
    The nodes and the weights, along a new last axis. The weights include the normal density.
    """
    deviation = column(np.sqrt(np.add(variance, TINY)))
    nodes, weights = panels(within(_BUMP, *(part / deviation for part in edges)))
    return deviation * nodes, weights * np.exp(-0.5 * nodes * nodes) / np.sqrt(2 * np.pi)


def graded(
    low: ArrayLike, high: ArrayLike, narrow: ArrayLike, wide: ArrayLike, step_size: float
) -> tuple[Array, Array]:
    """A trapezoid rule for a smooth function that vanishes at both ends and is sharp only near zero.

    It needs a quarter of the nodes that panels do, which matters in two dimensions.

    Parameters
    ----------
    low, high
        The ends of the integral.
    narrow, wide
        The scales on which the function varies near zero and far from it.
    step_size
        The distance between nodes, as a share of that scale. It grows geometrically in between.

    Returns
    -------
    The nodes and the weights, along a new last axis.
    """
    low, high, narrow, wide = np.broadcast_arrays(low, high, np.minimum(narrow, wide), wide)
    rule = _graded((low / wide).ravel(), (high / wide).ravel(), (narrow / wide).ravel(), step_size)
    nodes, weights = rule.reshape(2, *low.shape, -1) * column(wide)
    return nodes, weights


@inline
def _stretch(t: float, ratio: float) -> tuple[float, float]:
    """The map asinh(ratio·sinh t) from even steps to graded ones, and its slope. 1/ratio inverts it."""
    inner = 200.0 if abs(t) > 200.0 else abs(t)
    rise = exp(inner)
    z = 0.5 * ratio * (rise - 1.0 / rise)
    root = math.sqrt(z * z + 1.0)
    size = z * (1.0 - z * z / 6) if z < 1e-3 else log(z + root) + (abs(t) - 200.0 if abs(t) > 200.0 else 0.0)
    return math.copysign(size, t), 0.5 * ratio * (rise + 1.0 / rise) / root


@kernel
def _graded(low: Array, high: Array, ratio: Array, step_size: float) -> Array:
    start, length, longest = np.empty(low.size), np.empty(low.size), step_size
    for i in range(low.size):
        start[i] = _stretch(low[i], 1.0 / ratio[i])[0]
        length[i] = _stretch(high[i], 1.0 / ratio[i])[0] - start[i]
        longest = length[i] if length[i] > longest else longest
    count = 4 * math.ceil(longest / step_size / 4)
    rule = np.empty((2, low.size, count))
    for i in range(low.size):
        first, spacing, own = start[i], length[i] / count, ratio[i]
        nodes, weights = rule[0, i], rule[1, i]
        for k in range(count):
            node, slope = _stretch(first + (np.int32(k) + 0.5) * spacing, own)
            nodes[k], weights[k] = node, slope * spacing
    return rule


def lanczos_rule(
    product: Callable[[Array], Array], start: Array, order: int, reorthogonalise: bool = False
) -> tuple[Array, Array]:
    """The Gauss rule for vᵀ f(A) v, by Lanczos' recurrence and the method of Golub and Welsch.

    Parameters
    ----------
    product
        It multiplies a vector by the symmetric matrix A.
    start
        The vector v, which is scaled to length one.
    order
        The number of nodes. There are fewer if v lies along fewer eigenvectors than that.
    reorthogonalise
        Whether to keep all Lanczos vectors and hold them orthogonal, so that no node is found twice.

    Returns
    -------
    The nodes, and weights that add up to one.
    """
    vector, previous = start / np.linalg.norm(start), np.zeros(start.size)
    diagonal, beside, basis = [], [0.0], np.zeros((order if reorthogonalise else 0, start.size))
    for j in range(order):
        image = product(vector) - beside[-1] * previous
        diagonal.append(vector @ image)
        image -= diagonal[-1] * vector
        if reorthogonalise:
            basis[j] = vector
            image -= (basis @ image) @ basis
        beside.append(float(np.linalg.norm(image)))
        if beside[-1] <= 1e-10 * max(diagonal):
            break
        vector, previous = image / beside[-1], vector
    nodes, vectors = np.linalg.eigh(np.diag(diagonal) + np.diag(beside[1:-1], -1))
    return nodes, vectors[0] ** 2


@cache
def legendre(order: int) -> tuple[Array, Array]:
    """The nodes and weights of the Gauss-Legendre rule on [0, 1]."""
    nodes, weights = np.polynomial.legendre.leggauss(order)
    return (nodes + 1) / 2, weights / 2
