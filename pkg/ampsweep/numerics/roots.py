"""Roots and peaks of scalar functions that are costly to evaluate."""

import math
from collections.abc import Callable
from functools import cache

from scipy.optimize import brentq, minimize_scalar

Function = Callable[[float], float]


def root(f: Function, low: float, high: float, tolerance: float = 1e-11, relative: float = 1e-15) -> float:
    """Find the zero of a monotone function in an interval.

    Parameters
    ----------
    f
        The function.
    low, high
        The ends of the interval.
    tolerance, relative
        The absolute and the relative error that are allowed in the zero.

    Returns
    -------
    The zero. If rounding has pushed it out of the interval, the end at which |f| is smaller.
    """
    f = cache(f)
    if f(low) * f(high) > 0:
        return min(low, high, key=lambda x: abs(f(x)))
    return float(brentq(f, low, high, xtol=tolerance, rtol=relative, maxiter=300))


def rising_root(
    f: Function, start: float, step: float, reach: float = 600, tolerance: float = 1e-11
) -> float:
    """Find the zero of a rising function, when no interval is known to hold it.

    Parameters
    ----------
    f
        The function.
    start, step
        Where the search starts, and its first step. Each further step is twice as long.
    reach
        The greatest distance from `start` that is tried.
    tolerance
        The absolute error that is allowed in the zero.

    Returns
    -------
    The zero, or NaN if there is none within `reach`.
    """
    f = cache(f)
    side = -1 if f(start) > 0 else 1
    near = 0.0
    while near < reach:
        far = min(near + step, reach)
        if side * f(start + side * far) >= 0:
            return root(f, start + side * near, start + side * far, tolerance)
        near, step = far, 2 * step
    return math.nan


def peak(f: Function, low: float, high: float) -> tuple[float, float]:
    """Find the maximum of a function that has only one in an interval.

    Parameters
    ----------
    f
        The function.
    low, high
        The ends of the interval.

    Returns
    -------
    Its position, to 1e-5 of the interval, and its value, which has about twice as many digits.
    """
    found = minimize_scalar(
        lambda x: -f(x), bounds=(low, high), method="bounded", options={"xatol": 1e-5 * (high - low)}
    )
    return float(found.x), -float(found.fun)
