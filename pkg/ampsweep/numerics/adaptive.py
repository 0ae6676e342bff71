"""Adaptive quadrature for a user's function, whose sharp features are not known in advance.

SciPy's adaptive rules either share their panels between integrals or do not work with logarithms.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from ampsweep.numerics.elementary import exp, log
from ampsweep.numerics.jit import Array, kernel

Index = NDArray[np.intp]

# Clenshaw-Curtis nodes include a panel's ends, so no jump can hide there. The ends are moved just inside,
# so that a jump on an edge does not count.
_DEGREE = 12
CHEBYSHEV_NODES = -np.cos(np.pi * np.arange(_DEGREE + 1) / _DEGREE) * (1 - 1e-10)
# It turns the values at those nodes into the coefficients of a Chebyshev series.
TO_CHEBYSHEV = np.linalg.inv(chebyshev.chebvander(CHEBYSHEV_NODES, _DEGREE)).T
_WEIGHTS = TO_CHEBYSHEV @ [0 if k % 2 else 1 / (1 - k * k) for k in range(_DEGREE + 1)]
# Two probes of weight zero lie close to the ends. They show a peak between an end and the next node.
_PROBE_PLACES = [1, _DEGREE]
_NODES = np.insert((CHEBYSHEV_NODES + 1) / 2, _PROBE_PLACES, [1e-4, 1 - 1e-4])
_NODE_COUNT = _NODES.size
# The weights of the integral, and of the last two Chebyshev coefficients, which estimate its error.
_RULE = np.insert([_WEIGHTS, *TO_CHEBYSHEV.T[-2:]], _PROBE_PLACES, 0, axis=1)
# The most rounds of splitting; and the most for an integrand that is zero at every node so far.
_ROUNDS, _ROUNDS_WHILE_ZERO = 36, 4


class Integrals(NamedTuple):
    """Many integrals and their rules. A row of `x`, `dx` or `weight` holds the nodes of one panel."""

    # The logarithm of each integral, and the number of the integral to which each panel belongs.
    log_total: Array
    owner: Index
    # The nodes, and their weights for ∫dx.
    x: Array
    dx: Array
    # The integrand times dx, divided by the integral, so that each integral's weights add up to one.
    weight: Array
    # What else the integrand returned, on the axes (result, panel, node).
    values: Array

    def sum(self, terms: Array) -> Array:
        """Add up one term for each node, separately for each integral."""
        return np.bincount(self.owner, terms.sum(-1), self.log_total.size).astype(float)

    def moments(self, weight: Array) -> tuple[Array, Array]:
        """The mean and variance of x under `weight`, for each integral."""
        mean, variance = _moments(self.owner, self.x, weight, self.log_total.size)
        return mean, variance


def integrate(
    integrand: Callable[[Index, Array], Any], edges: Array, tolerance: float, negligible: float = -np.inf
) -> Integrals:
    """Integrate many positive functions, cutting each panel into three until its error is small.

    Parameters
    ----------
    integrand
        `integrand(owner, x)` gets a row of nodes x for each panel, and the number of its integral. It returns
        a sequence: the function's logarithm, then any further arrays to keep in `values`.
    edges
        The first panel edges, one row for each integral.
    tolerance
        The error allowed in a panel, relative to the largest panel of its integral.
    negligible
        An error whose logarithm is below this is always accepted.

    Returns
    -------
    The integrals, and the nodes and weights that gave them.
    """
    edges = np.sort(edges)
    owner, place = np.nonzero(np.diff(edges) > 0)
    # One row for each panel. Columns 0 to 2 are its owner, start and width, and 3 to 5 come from `_estimate`.
    panels = np.empty((0, 6))
    new = np.column_stack([owner, edges[owner, place], np.diff(edges)[owner, place]])
    results, active = [], np.empty(0, dtype=bool)
    with np.errstate(all="ignore"):
        for level in range(_ROUNDS):
            logs, *others = integrand(new[:, :1].astype(np.intp), new[:, 1:2] + new[:, 2:] * _NODES)
            results.append(np.array([logs, *others], dtype=float))
            panels = np.vstack([panels, np.hstack([new, _estimate(results[-1][0], new[:, 2].copy())])])
            active = np.append(active, np.ones(len(new), dtype=bool))
            if_zero = level < _ROUNDS_WHILE_ZERO
            split = _needs_split(panels, active, len(edges), tolerance, negligible, if_zero)
            if not split.any() or level == _ROUNDS - 1:
                break
            active &= ~split
            new = np.repeat(panels[split, :3], 3, axis=0) / (1, 1, 3)
            new[:, 1] += new[:, 2] * (np.arange(len(new)) % 3)
        values = np.concatenate(results, axis=1).compress(active, axis=1)
        log_total, x, dx, weight = _assemble(panels[active], values[0], len(edges))
    return Integrals(log_total, panels[active, 0].astype(np.intp), x, dx, weight, values[1:])


@kernel
def _estimate(logs: Array, width: Array) -> Array:
    """The logarithms of each panel's largest value, integral and error.

    It overwrites `logs` with the values themselves, divided by the largest in their panel.
    """
    estimates = np.empty((len(logs), 3))
    for i in range(len(logs)):
        row, peak, top = logs[i], 0, -np.inf
        for k in range(_NODE_COUNT):
            if row[k] > top:
                peak, top = k, row[k]
        # Between two nodes, a narrow peak can rise about as far above the highest as that is above the next.
        drop = top - min(row[peak - 1], row[peak + 1]) if 0 < peak < _NODE_COUNT - 1 else 0.0
        mass = last = before = 0.0
        for k in range(_NODE_COUNT):
            # NaN counts as zero: it comes from overflow, far out.
            row[k] = exp(row[k] - top) if row[k] > -np.inf else 0.0
            mass += row[k] * _RULE[0, k]
            last += row[k] * _RULE[1, k]
            before += row[k] * _RULE[2, k]
        scale = top + log(width[i])
        error = drop if drop > 5.0 else log(abs(last) + abs(before))
        estimates[i, 0], estimates[i, 1], estimates[i, 2] = top, scale + log(mass), scale + error
    return estimates


@kernel
def _needs_split(
    panels: Array, active: NDArray[np.bool_], count: int, tolerance: float, negligible: float, if_zero: bool
) -> NDArray[np.bool_]:
    """Which panels are too inexact. Old ones are tested again, as the integral's estimate may have fallen.

    With `if_zero`, an integral that is zero so far has all its panels split.
    """
    largest = np.full(count, -np.inf)
    for i in range(len(panels)):
        if active[i]:
            largest[int(panels[i, 0])] = max(largest[int(panels[i, 0])], panels[i, 4])
    split = np.zeros(len(panels), dtype=np.bool_)
    for i in range(len(panels)):
        level = largest[int(panels[i, 0])]
        if level == -np.inf:
            split[i] = active[i] and if_zero
        elif active[i] and panels[i, 2] > 1e-14 * abs(panels[i, 1]):
            # A huge logarithm is known only to its rounding error.
            split[i] = panels[i, 5] > max(level + log(tolerance + 1e-14 * abs(level)), negligible)
    return split


@kernel
def _assemble(panels: Array, values: Array, count: int) -> tuple[Array, Array, Array, Array]:
    """The fields `log_total`, `x`, `dx` and `weight` of `Integrals`."""
    top, total = np.full(count, -np.inf), np.zeros(count)
    x, dx, weight = np.empty(values.shape), np.empty(values.shape), np.empty(values.shape)
    for i in range(len(panels)):
        top[int(panels[i, 0])] = max(top[int(panels[i, 0])], panels[i, 3])
    for i in range(len(panels)):
        owner = int(panels[i, 0])
        scale = exp(panels[i, 3] - top[owner]) if panels[i, 3] > -np.inf else 0.0
        for k in range(_NODE_COUNT):
            x[i, k], dx[i, k] = panels[i, 1] + panels[i, 2] * _NODES[k], panels[i, 2] * _RULE[0, k]
            # The probes get a tiny weight, in case the function is zero at every other node.
            weight[i, k] = scale * values[i, k] * (dx[i, k] + 1e-30 * panels[i, 2])
            total[owner] += weight[i, k]
    for i in range(len(panels)):
        scale = total[int(panels[i, 0])]
        for k in range(_NODE_COUNT):
            weight[i, k] *= 1.0 / scale if scale > 0.0 else 0.0
    for owner in range(count):
        top[owner] += log(total[owner])
    return top, x, dx, weight


@kernel
def _moments(owner: Index, x: Array, weight: Array, count: int) -> Array:
    total, moments = np.zeros(count), np.zeros((2, count))
    for i in range(len(x)):
        mass = first = 0.0
        for k in range(_NODE_COUNT):
            mass, first = mass + weight[i, k], first + weight[i, k] * x[i, k]
        total[owner[i]] += mass
        moments[0, owner[i]] += first
    for i in range(len(x)):
        mean, second = moments[0, owner[i]] / total[owner[i]], 0.0
        for k in range(_NODE_COUNT):
            second += weight[i, k] * (x[i, k] - mean) ** 2
        moments[1, owner[i]] += second
    for j in range(count):
        moments[0, j], moments[1, j] = moments[0, j] / total[j], moments[1, j] / total[j]
    return moments
