"""Share a round's computing time among the sizes, so that the interval narrows most."""

from dataclasses import dataclass

import numpy as np

from ampsweep.analysis.estimate import Estimate
from ampsweep.analysis.extrapolation import variance

# Fisher's information on the midpoint from one run near it, times the squared width: 2/π at best.
_INFORMATION = 0.6
_PORTIONS = 12


@dataclass(frozen=True)
class Allocation:
    """Runs to add at each size, and the variance of the threshold that they are expected to leave."""

    runs: dict[int, int]
    variance: float


def allocate(result: Estimate, seconds: dict[int, float], time: float, entry: int = 0) -> Allocation:
    """Spend `time` a portion at a time, each where it lowers the variance most.

    `seconds` is the cost of a run by size. A last size that has no fit yet first gets `entry` runs.
    """
    fit, limit = result.fit, result.limit
    assert fit is not None
    size, cost = np.array(list(seconds)), np.array(list(seconds.values()))
    if limit is None:
        return Allocation({int(size[0]): round(time / cost[0])}, 0.0)
    width, information, runs = fit.width, fit.error**-2, np.zeros(len(size))
    if entry:
        width, information = np.append(width, result.guess(size[-1])[1]), np.append(information, 0)
        runs[-1] = entry
    portion = (time - runs @ cost) / _PORTIONS / cost
    for _ in range(_PORTIONS):
        trials = runs + np.diag(portion)
        left = variance(size, width, information + trials * _INFORMATION / width**2, limit, result.law)
        runs = trials[left.argmin()]
    return Allocation({int(n): round(count) for n, count in zip(size, runs, strict=True)}, float(left.min()))
