"""State evolution in time: the trace, and the threshold under a budget of iterations."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ampsweep.numerics.jit import Array
from ampsweep.numerics.roots import rising_root

# The error after each iteration, without end, at a given α.
Errors = Callable[[float], Iterable[float]]

# Without a budget a trace is cut here, which happens only within about 1e-6 of a spinodal.
LONGEST = 10_000


@dataclass(frozen=True)
class Stop:
    """How a study ends and records its runs. `max_iterations` is None unless the study sets it."""

    target_mse: float = 1e-8
    max_iterations: int | None = None
    traces: bool = False


def trace(errors: Iterable[float], stop: Stop) -> Array:
    """The errors up to the one that meets the target, repeats, overflows or spends the budget."""
    kept: list[float] = []
    for error in islice(errors, stop.max_iterations or LONGEST):
        kept.append(error)
        # Three values, because two can agree where the error turns round.
        settled = len(kept) > 2 and max(kept[-3:]) - min(kept[-3:]) <= 1e-10 * error
        if settled or not stop.target_mse <= error < math.inf:
            break
    return np.array(kept)


def budget_threshold(errors: Errors, stop: Stop, unlimited: float) -> float:
    """The α above which the target is met within the budget; NaN if there is none near `unlimited`."""

    def margin(log_alpha: float) -> float:
        path = trace(errors(math.exp(log_alpha)), stop)
        gap = math.log(stop.target_mse / min(max(path[-1], 1e-300), 1e300))
        # Spare iterations keep the margin rising where the target is met early.
        return gap if gap <= 0 else min(gap, 1.0) + (stop.max_iterations or LONGEST) - len(path)

    return math.exp(rising_root(margin, math.log(unlimited) + 0.01, 0.02, reach=25, tolerance=1e-9))
