"""A Gauss rule for averages over K independent, exchangeable units.

The first unit is treated separately, since derivatives are taken in its field. The other K − 1 matter only
through how many of them vote +1, so their order is irrelevant. With n nodes for each unit, that leaves the
C(n + K − 2, K − 1) multisets of nodes to sum over, in place of n^(K − 1) tuples.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import erf, erfinv

from ampsweep.numerics.jit import Array
from ampsweep.numerics.quadrature import lanczos_rule

Index = NDArray[np.intp]

# Below this variance of a field, first order in the variance is enough, and two nodes give that for any K.
NARROW = 1e-6
# The largest K whose specialised fixed points are computed. The time grows about twofold with each unit.
MOST_UNITS = 9


class Rule(NamedTuple):
    """A quadrature rule."""

    nodes: Array
    weights: Array


def orders(K: int, variance: float, refinement: int = 0) -> tuple[int, int]:
    """How many nodes the first unit and each other unit get, for fields of this `variance`.

    The counts are empirical. The manual's page on the committee lists the errors that they leave.
    """
    if variance < NARROW:
        return 2, 2
    if K > 5:
        # The number of terms grows as order^(K − 1), so a narrow law gets only the nodes that it needs.
        return 12 + 4 * refinement, (5 if variance < 0.02 else 6 if variance < 0.2 else 8) + refinement
    return (40 if K < 3 else 20) + 4 * refinement, {2: 32, 3: 18, 4: 12}.get(K, 10) + refinement


def sampled_normal(mean: float, variance: float) -> Rule:
    """N(mean, variance) on 400 points within nine deviations. They crowd near zero, where a vote changes."""
    deviation = math.sqrt(variance)
    core = 2 * min(deviation, 1.0)
    u = np.arcsinh((abs(mean) + 9 * deviation) / core) * np.linspace(-1, 1, 400)
    field = core * np.sinh(u)
    mass = np.cosh(u) * np.exp(-((field - mean) ** 2) / (2 * variance))
    return Rule(field, mass / mass.sum())


def unit_rule(law: Rule, order: int, scale: float) -> Rule:
    """The Gauss rule of a finely sampled law, exact for polynomials in erf(field/scale).

    A unit's vote saturates as erf does, so this rule stays accurate for a law too wide for Gauss-Hermite.
    """
    x = erf(law.nodes / scale)
    nodes, weights = lanczos_rule(lambda v: x * v, np.sqrt(law.weights), order, reorthogonalise=True)
    return Rule(scale * erfinv(np.clip(nodes, -1 + 1e-15, 1 - 1e-15)), weights)


def vote_counts(
    minus: NDArray[Any], plus: NDArray[Any], weight: Array, units: int
) -> tuple[NDArray[Any], Array]:
    """The law of the number of votes for +1 among `units` independent units.

    Parameters
    ----------
    minus, plus
        The chance of either vote, for a unit at each node. Any further axes are carried along.
    weight
        The quadrature weight of each node.
    units
        The number of units.

    Returns
    -------
    The chances on the axes (number of votes, multiset of nodes, ...), and the weight of each multiset.
    """
    chances, total = np.ones((1, 1, *plus.shape[1:]), plus.dtype), np.ones(1)
    for parent, node, orderings in _multisets(len(weight), units):
        fewer = chances[:, parent]
        chances = np.zeros((len(fewer) + 1, *fewer.shape[1:]), plus.dtype)
        np.multiply(fewer, minus[node], out=chances[:-1])
        fewer *= plus[node]
        chances[1:] += fewer
        total = total[parent] * weight[node] * orderings
    return chances, total


@cache
def _multisets(order: int, units: int) -> list[tuple[Index, Index, Array]]:
    """How to build all multisets of `units` nodes, by adding one node at a time.

    For each size and each multiset of that size, it lists the smaller multiset that is extended, the node
    that is added, and the factor by which the number of orderings grows.
    """
    levels: list[tuple[Index, Index, Array]] = []
    last, repeats = np.zeros(1, np.intp), np.zeros(1, np.intp)
    for size in range(1, units + 1):
        parent, node = np.nonzero(last[:, None] <= np.arange(order))
        last, repeats = node, np.where(node == last[parent], repeats[parent] + 1, 1)
        levels.append((parent, node, size / repeats))
    return levels
