"""A Gauss rule for averages over K independent, exchangeable units.

One unit is singled out. The others enter through how many of them vote +1, so their order is irrelevant:
n nodes a unit give C(n + K − 2, K − 1) terms for them, in place of n^(K − 1).
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh_tridiagonal
from scipy.special import erf, erfinv

from ampsweep.numerics.jit import Array

Index = NDArray[np.intp]


# A field that varies less than this is averaged to first order, which two nodes do exactly for any K.
NARROW = 1e-6
# The largest K whose specialised fixed points are computed. The time grows about twofold with each unit.
MOST_UNITS = 9


class Rule(NamedTuple):
    """A quadrature rule."""

    nodes: Array
    weights: Array


def orders(K: int, variance: float, extra: int = 0) -> tuple[int, int]:
    """How many nodes the singled-out unit and each other unit get, for fields of this `variance`."""
    if variance < NARROW:
        return 2, 2
    if K > 5:
        # The number of terms grows as order^(K − 1), so a narrow law gets only the nodes that it needs.
        return 12 + 4 * extra, (5 if variance < 0.02 else 6 if variance < 0.2 else 8) + extra
    return (40 if K < 3 else 20) + 4 * extra, {2: 32, 3: 18, 4: 12}.get(K, 10) + extra


def normal_law(mean: float, variance: float) -> Rule:
    """N(mean, variance), sampled finely, and most finely near zero, where a unit's vote changes."""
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
    x, mass = erf(law.nodes / scale), law.weights
    basis = np.zeros((order, len(x)))
    diagonal, beside = np.zeros(order), np.zeros(order)
    vector = np.sqrt(mass / mass.sum())
    for j in range(order):  # Lanczos, then Golub and Welsch.
        basis[j] = vector
        vector = x * vector
        diagonal[j] = vector @ basis[j]
        for _ in range(2):
            vector -= (basis @ vector) @ basis
        beside[j] = np.linalg.norm(vector)
        vector /= beside[j]
    nodes, vectors = eigh_tridiagonal(diagonal, beside[:-1])
    return Rule(scale * erfinv(np.clip(nodes, -1 + 1e-15, 1 - 1e-15)), vectors[0] ** 2)


def tally(minus: NDArray[Any], plus: NDArray[Any], weight: Array, units: int) -> tuple[NDArray[Any], Array]:
    """For each multiset of `units` nodes: the chance of 0, 1, ... votes for +1, and its weight.

    `minus` and `plus` give each node's chance of either vote along their first axis. Other axes come last
    in the result, after the count and the multiset.
    """
    chances, total = np.ones((1, 1, *plus.shape[1:]), plus.dtype), np.ones(1)
    for parent, node, orderings in _multisets(len(weight), units):
        known = chances[:, parent]
        chances = np.zeros((len(known) + 1, *known.shape[1:]), plus.dtype)
        np.multiply(known, minus[node], out=chances[:-1])
        known *= plus[node]
        chances[1:] += known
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
