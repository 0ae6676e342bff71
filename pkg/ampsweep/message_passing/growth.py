"""The stability of an iteration: the factor by which a small perturbation's mean square grows in a step.

Whether a run converges, or leaves a symmetric point, is decided by one stray eigenvalue of the Jacobian. The
growth of white noise over a few steps is an average over all eigenvalues, so it is far nearer to its limit.
"""

from collections.abc import Callable, Iterable
from itertools import repeat
from typing import TypeVar

import numpy as np

from ampsweep.numerics.jit import Array
from ampsweep.numerics.norms import mean_square, mean_square_distance

S = TypeVar("S")

# Relative to the iterate: far inside the linear regime, and far above the rounding of single precision.
_SIZE = 1e-4


def perturbation(rng: np.random.Generator, shape: tuple[int, ...], scale: float = 1.0) -> Array:
    """Small white noise, for an iterate whose entries are of the order of `scale`."""
    return rng.uniform(-_SIZE * scale, _SIZE * scale, shape)


def growth(
    step: Callable[[S], S],
    state: S,
    read: Callable[[S], Array],
    steps: int,
    course: Iterable[Array | None] = repeat(None),
) -> float:
    """Follow a perturbed state, and measure how fast it leaves the unperturbed course.

    Parameters
    ----------
    step
        One iteration, without damping.
    state
        A state to which a `perturbation` has been added.
    read
        The vector of a state in which the perturbation is measured.
    steps
        How many steps to make.
    course
        That vector without the perturbation: at the start, and after each step. By default it is zero.

    Returns
    -------
    The geometric mean, over the steps, of the factor by which the mean squared distance grows.
    """
    distances: list[float] = []
    with np.errstate(all="ignore"):
        for index, unperturbed in zip(range(steps + 1), course, strict=False):
            state = step(state) if index else state
            vector = read(state)
            distances.append(
                mean_square(vector) if unperturbed is None else mean_square_distance(vector, unperturbed)
            )
        return float(np.divide(distances[-1], distances[0]) ** (1 / steps))
