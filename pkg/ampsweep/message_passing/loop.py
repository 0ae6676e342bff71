"""The one loop, which steps any algorithm until a stop test gives the run a status."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from ampsweep.core.protocol import Status

S = TypeVar("S")


@dataclass(frozen=True)
class Run(Generic[S]):
    status: Status
    # For a run that diverged, the last state before it did.
    state: S
    iterations: int
    # The true error after each iteration; empty without a teacher.
    errors: list[float]


def iterate(
    step: Callable[[S], S],
    state: S,
    stop: Callable[[S], Status | None],
    budget: int,
    error: Callable[[S], float] | None = None,
    target: float = 0.0,
) -> Run[S]:
    """Run an algorithm to its end.

    Parameters
    ----------
    step
        One iteration. It returns a new state, and leaves the estimate in the old one as it is.
    state
        Where to start.
    stop
        Sees each new state, and returns the status with which the run ends, or None to go on.
    budget
        The most iterations to make.
    error, target
        `error` compares a state with the teacher. It is recorded, and the run has `recovered` the signal once
        it is below `target`. `step` never sees the teacher.

    Returns
    -------
    The status, the last state and the errors on the way.
    """
    errors: list[float] = []
    with np.errstate(all="ignore"):  # Overflow is reported, as a status.
        for iteration in range(1, budget + 1):
            last, state = state, step(state)
            status = stop(state)
            if status is Status.DIVERGED:
                state = last
            if error:
                errors.append(error(state))
                if errors[-1] < target:
                    status = Status.RECOVERED
            if status:
                return Run(status, state, iteration, errors)
    return Run(Status.MAX_ITERATIONS, state, budget, errors)
