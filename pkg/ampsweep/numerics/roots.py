"""Roots and peaks of scalar functions that are costly to evaluate."""

import math
from collections.abc import Callable
from functools import cache

from scipy.optimize import brentq, minimize_scalar

Function = Callable[[float], float]


def root(f: Function, low: float, high: float, tolerance: float = 1e-11, relative: float = 1e-15) -> float:
    """The zero of a monotone `f`, or the nearer end where rounding has pushed it out of the interval."""
    f = cache(f)
    if f(low) * f(high) > 0:
        return min(low, high, key=lambda x: abs(f(x)))
    return float(brentq(f, low, high, xtol=tolerance, rtol=relative, maxiter=300))


def rising_root(
    f: Function, start: float, step: float, reach: float = 600, tolerance: float = 1e-11
) -> float:
    """The zero of a rising `f`, bracketed by doubling steps. NaN if none is within `reach` of `start`."""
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
    """The place and the value of the one maximum. The value has twice the digits of the place."""
    found = minimize_scalar(
        lambda x: -f(x), bounds=(low, high), method="bounded", options={"xatol": 1e-5 * (high - low)}
    )
    return float(found.x), -float(found.fun)
