"""What the scripts share: their two stages, the stop rule, and a stopwatch for the cubic work."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
# A study's keys, each with one value.
Keys = Mapping[str, Any]
# Each estimate, with the mean square against which its step counts as small.
Steps = Iterator[tuple[Array, float]]

_TARGET, _SETTLED = 1e-8, 1e-7
# From this iteration on, a script gives up unless its least error falls by this factor in each such stretch.
_PATIENCE, _PROGRESS, _STRETCH = 300, 0.8, 100


class Result(NamedTuple):
    # The mean squared error, or χ for an Ising model.
    value: float
    iterations: int


class Instance(NamedTuple):
    """A problem that is drawn and factored."""

    solve: Callable[[], Result]
    # The bytes of matrix that an iteration reads.
    traffic: int


class Stopwatch:
    """Factoring grows as N³ and drawing as N², so they are timed apart."""

    def __init__(self) -> None:
        self.seconds = 0.0

    @contextmanager
    def factoring(self) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - start


Script = Callable[[Keys, np.random.Generator, Stopwatch], Instance]


def shape(keys: Keys) -> tuple[int, int]:
    return round(keys["alpha"] * keys["N"]), keys["N"]


def mean_square(x: Array) -> float:
    return np.vdot(x, x) / x.size


def follow(steps: Steps, error: Callable[[Array], float], keys: Keys) -> Result:
    """To the target error, a fixed point, an overflow, or `max_iterations` or else its patience."""
    last, settled = np.inf, _SETTLED if keys.get("early_stop", True) else 0.0
    misses = []
    with np.errstate(all="ignore"):
        for iteration, (estimate, scale) in enumerate(islice(steps, keys.get("max_iterations")), 1):
            misses.append(miss := error(estimate))
            if not miss >= _TARGET or mean_square(estimate - last) < settled * scale:
                break
            due = "max_iterations" not in keys and iteration >= _PATIENCE and iteration % _STRETCH == 0
            if due and min(misses) > _PROGRESS * min(misses[:-_STRETCH]):
                break
            last = estimate
    return Result(miss, iteration)
