"""Quadrature for a user's function, whose features have to be found."""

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
POINTS = -np.cos(np.pi * np.arange(_DEGREE + 1) / _DEGREE) * (1 - 1e-10)
SERIES = np.linalg.inv(chebyshev.chebvander(POINTS, _DEGREE)).T
_WEIGHTS = SERIES @ [0 if k % 2 else 1 / (1 - k * k) for k in range(_DEGREE + 1)]
# Two more nodes, of weight zero, show whether the function rises from an end to a hidden peak.
_SCOUTS = [1, _DEGREE]
_NODES = np.insert((POINTS + 1) / 2, _SCOUTS, [1e-4, 1 - 1e-4])
_COUNT = _NODES.size
# The weights of the integral, and of the last two Chebyshev coefficients, which estimate its error.
_RULE = np.insert([_WEIGHTS, *SERIES.T[-2:]], _SCOUTS, 0, axis=1)
_ROUNDS, _BLIND_ROUNDS = 36, 4


class Integrals(NamedTuple):
    """Rules for many integrals at once. A row holds the nodes of one panel, of the integral `owner`."""

    log_total: Array
    owner: Index
    x: Array
    dx: Array
    # The integrand times dx, over the total.
    weight: Array
    # What else the integrand returned, on the axes (result, panel, node).
    values: Array

    def sum(self, terms: Array) -> Array:
        return np.bincount(self.owner, terms.sum(-1), self.log_total.size).astype(float)

    def moments(self, weight: Array) -> tuple[Array, Array]:
        """The mean and variance of x under `weight`."""
        mean, variance = _moments(self.owner, self.x, weight, self.log_total.size)
        return mean, variance


def integrate(
    integrand: Callable[[Index, Array], Any], edges: Array, tolerance: float, negligible: float = -np.inf
) -> Integrals:
    """Integrate over each row of `edges`, splitting panels until their errors are within `tolerance`.

    `integrand(owner, x)` returns a sequence: the function's logarithm, then anything to keep beside it.
    An error whose logarithm is below `negligible` is always accepted.
    SciPy's adaptive rules share their panels between integrals, or do not work in logarithms.
    """
    edges = np.sort(edges)
    owner, place = np.nonzero(np.diff(edges) > 0)
    # A row per panel: its owner, start and width, then what `_judge` says of it.
    panels = np.empty((0, 6))
    fresh = np.column_stack([owner, edges[owner, place], np.diff(edges)[owner, place]])
    results, alive = [], np.empty(0, dtype=bool)
    with np.errstate(all="ignore"):
        for level in range(_ROUNDS):
            logs, *others = integrand(fresh[:, :1].astype(np.intp), fresh[:, 1:2] + fresh[:, 2:] * _NODES)
            results.append(np.array([logs, *others], dtype=float))
            panels = np.vstack([panels, np.hstack([fresh, _judge(results[-1][0], fresh[:, 2].copy())])])
            alive = np.append(alive, np.ones(len(fresh), dtype=bool))
            split = _unresolved(panels, alive, len(edges), tolerance, negligible, level < _BLIND_ROUNDS)
            if not split.any() or level == _ROUNDS - 1:
                break
            alive &= ~split
            fresh = np.repeat(panels[split, :3], 3, axis=0) / (1, 1, 3)
            fresh[:, 1] += fresh[:, 2] * (np.arange(len(fresh)) % 3)
        values = np.concatenate(results, axis=1).compress(alive, axis=1)
        log_total, x, dx, weight = _assemble(panels[alive], values[0], len(edges))
    return Integrals(log_total, panels[alive, 0].astype(np.intp), x, dx, weight, values[1:])


@kernel
def _judge(logs: Array, width: Array) -> Array:
    """The logarithms of each panel's top value, integral and error. `logs` become values over the top."""
    verdict = np.empty((len(logs), 3))
    for i in range(len(logs)):
        row, peak, top = logs[i], 0, -np.inf
        for k in range(_COUNT):
            if row[k] > top:
                peak, top = k, row[k]
        # Between two nodes, a narrow peak can rise about as far above the highest as that is above the next.
        drop = top - min(row[peak - 1], row[peak + 1]) if 0 < peak < _COUNT - 1 else 0.0
        mass = last = before = 0.0
        for k in range(_COUNT):
            # NaN counts as zero: it comes from overflow, far out.
            row[k] = exp(row[k] - top) if row[k] > -np.inf else 0.0
            mass, last, before = (
                mass + row[k] * _RULE[0, k],
                last + row[k] * _RULE[1, k],
                before + row[k] * _RULE[2, k],
            )
        scale = top + log(width[i])
        error = drop if drop > 5.0 else log(abs(last) + abs(before))
        verdict[i, 0], verdict[i, 1], verdict[i, 2] = top, scale + log(mass), scale + error
    return verdict


@kernel
def _unresolved(
    panels: Array, alive: NDArray[np.bool_], count: int, tolerance: float, negligible: float, blind: bool
) -> NDArray[np.bool_]:
    """Every panel is judged anew, since a rough estimate of its neighbour may have made it seem small."""
    largest = np.full(count, -np.inf)
    for i in range(len(panels)):
        if alive[i]:
            largest[int(panels[i, 0])] = max(largest[int(panels[i, 0])], panels[i, 4])
    split = np.zeros(len(panels), dtype=np.bool_)
    for i in range(len(panels)):
        level = largest[int(panels[i, 0])]
        if level == -np.inf:
            split[i] = alive[i] and blind
        elif alive[i] and panels[i, 2] > 1e-14 * abs(panels[i, 1]):
            # A huge logarithm is known only to its rounding error.
            split[i] = panels[i, 5] > max(level + log(tolerance + 1e-14 * abs(level)), negligible)
    return split


@kernel
def _assemble(panels: Array, values: Array, count: int) -> tuple[Array, Array, Array, Array]:
    top, total = np.full(count, -np.inf), np.zeros(count)
    x, dx, weight = np.empty(values.shape), np.empty(values.shape), np.empty(values.shape)
    for i in range(len(panels)):
        top[int(panels[i, 0])] = max(top[int(panels[i, 0])], panels[i, 3])
    for i in range(len(panels)):
        owner = int(panels[i, 0])
        scale = exp(panels[i, 3] - top[owner]) if panels[i, 3] > -np.inf else 0.0
        for k in range(_COUNT):
            x[i, k], dx[i, k] = panels[i, 1] + panels[i, 2] * _NODES[k], panels[i, 2] * _RULE[0, k]
            # If only a scout has seen the peak, it has to stand for it.
            weight[i, k] = scale * values[i, k] * (dx[i, k] + 1e-30 * panels[i, 2])
            total[owner] += weight[i, k]
    for i in range(len(panels)):
        scale = total[int(panels[i, 0])]
        for k in range(_COUNT):
            weight[i, k] *= 1.0 / scale if scale > 0.0 else 0.0
    for owner in range(count):
        top[owner] += log(total[owner])
    return top, x, dx, weight


@kernel
def _moments(owner: Index, x: Array, weight: Array, count: int) -> Array:
    total, moments = np.zeros(count), np.zeros((2, count))
    for i in range(len(x)):
        mass = first = 0.0
        for k in range(_COUNT):
            mass, first = mass + weight[i, k], first + weight[i, k] * x[i, k]
        total[owner[i]] += mass
        moments[0, owner[i]] += first
    for i in range(len(x)):
        mean, second = moments[0, owner[i]] / total[owner[i]], 0.0
        for k in range(_COUNT):
            second += weight[i, k] * (x[i, k] - mean) ** 2
        moments[1, owner[i]] += second
    for j in range(count):
        moments[0, j], moments[1, j] = moments[0, j] / total[j], moments[1, j] / total[j]
    return moments
