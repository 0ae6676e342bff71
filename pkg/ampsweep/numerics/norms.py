"""Mean squares and combinations of arrays of any shape, in one pass each. Squares may be complex."""

import math
from typing import Any

import numpy as np

from ampsweep.numerics.jit import Array, inline, kernel


@inline
def _inner(a: Any, b: Any) -> float:
    return (a * b.conjugate()).real


@kernel
def mean_square(array: Array) -> float:
    x, total = array.ravel(), 0.0
    for i in range(len(x)):
        total += _inner(x[i], x[i])
    return total / len(x)


@kernel
def mean_square_distance(first: Array, second: Array) -> float:
    x, y, total = first.ravel(), second.ravel(), 0.0
    for i in range(len(x)):
        total += _inner(x[i] - y[i], x[i] - y[i])
    return total / len(x)


@kernel
def nearer_sign_distance(x: Array, y: Array) -> float:
    """The mean squared distance of the real vector y from the nearer of x and −x."""
    direct = flipped = 0.0
    for i in range(len(x)):
        direct += (y[i] - x[i]) ** 2
        flipped += (y[i] + x[i]) ** 2
    return min(direct, flipped) / len(x)


@kernel
def compare_steps(new: Array, old: Array, older: Array) -> tuple[float, float]:
    """The mean square of the last step, and its cosine with the one before."""
    x, y, z = new.ravel(), old.ravel(), older.ravel()
    last = before = inner = 0.0
    for i in range(len(x)):
        step, other = x[i] - y[i], y[i] - z[i]
        last += _inner(step, step)
        before += _inner(other, other)
        inner += _inner(step, other)
    return last / len(x), inner / math.sqrt(last * before) if last * before > 0 else 0.0


def combine(a: Any, x: Array, b: Any, y: Array) -> Array:
    """a x + b y for real arrays, in double precision. The factors are both floats, or both arrays."""
    if not isinstance(a, float):
        return a * x + b * y
    out = np.empty(x.shape)
    _combine(a, x, b, y, out)
    return out


@kernel
def _combine(a: float, first: Array, b: float, second: Array, result: Array) -> None:
    x, y, out = first.ravel(), second.ravel(), result.ravel()
    for i in range(len(out)):
        out[i] = a * x[i] + b * y[i]
