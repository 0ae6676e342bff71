"""Mean squares and combinations of vectors in one pass, without temporary arrays."""

import math

import numpy as np

from ampsweep.numerics.jit import Array, kernel


@kernel
def mean_square(x: Array) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i] ** 2
    return total / len(x)


@kernel
def mean_square_distance(x: Array, y: Array) -> float:
    total = 0.0
    for i in range(len(x)):
        total += (x[i] - y[i]) ** 2
    return total / len(x)


@kernel
def compare_steps(new: Array, old: Array, older: Array) -> tuple[float, float]:
    """The mean square of the last step, and its cosine with the one before."""
    last = before = inner = 0.0
    for i in range(len(new)):
        step, other = new[i] - old[i], old[i] - older[i]
        last, before, inner = last + step * step, before + other * other, inner + step * other
    return last / len(new), inner / math.sqrt(last * before) if last * before > 0 else 0.0


def combine(a: float, x: Array, b: float, y: Array) -> Array:
    """a x + b y, in double precision."""
    out = np.empty(len(x))
    _combine(a, x, b, y, out)
    return out


@kernel
def _combine(a: float, x: Array, b: float, y: Array, out: Array) -> None:
    for i in range(len(out)):
        out[i] = a * x[i] + b * y[i]
