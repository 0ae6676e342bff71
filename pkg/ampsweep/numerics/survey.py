"""Checks what a user's function returns, and finds its kinks and jumps."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from ampsweep.core.errors import StudyError
from ampsweep.numerics.adaptive import POINTS, SERIES
from ampsweep.numerics.jit import Array

# A feature is seen if it is wider than about 1% of its distance from zero.
PROBES = 1e-6 * np.sinh(np.linspace(-28.3, 28.3, 5660))
_MOST_PANELS = 400


def checked(component: object, method: str, *, allow_nan: bool = False, **arguments: Any) -> Array:
    """Call a method of a user's component, which must return one number for each element of its arrays.

    Raises:
        StudyError: If the shape is wrong, or a value is NaN and that is not allowed. It names the method.
    """
    with np.errstate(all="ignore"):
        values = np.asarray(getattr(component, method)(*arguments.values()), dtype=float)
    arrays = {name: array for name, array in arguments.items() if isinstance(array, np.ndarray)}
    shape, what = np.broadcast(*arrays.values()).shape, f"`{type(component).__name__}.{method}`"
    if values.shape != shape:
        raise StudyError(
            f"{what} returned the shape {values.shape}, not {shape}: it must return one number for each "
            f"{' and '.join(arrays)}, which are arrays of any shape"
        )
    if not allow_nan and np.isnan(values).any():
        # The example that is closest to zero is the easiest to check by hand.
        bad = {name: np.broadcast_to(array, shape)[np.isnan(values)] for name, array in arrays.items()}
        at = sum(map(np.abs, bad.values()), np.zeros(1)).argmin()
        raise StudyError(f"{what} is nan at " + ", ".join(f"{name} = {x[at]:.6g}" for name, x in bad.items()))
    return values


def smooth_panels(
    function: Callable[[Array], Array], low: float, high: float, what: str
) -> tuple[Array, Array]:
    """Few panel edges between which `function` is a polynomial, and those of them at a kink or a jump.

    `function` may return rows. Each panel is as wide as it can be, so one ends wherever smoothness does.
    """
    probes = PROBES[(low < PROBES) & (high > PROBES)]
    seen = np.atleast_2d(function(probes))
    tolerance = 1e-8 * abs(seen).max()

    def smooth(start: float, stop: float) -> bool:
        centre, half = (start + stop) / 2, (stop - start) / 2
        # The last node is `stop` itself, so that a panel cannot overshoot a jump.
        series = np.atleast_2d(function(np.append(centre + half * POINTS[:-1], stop))) @ SERIES
        if not abs(series[:, -2:]).max() <= tolerance:
            return False
        inside = slice(*np.searchsorted(probes, [start + 1e-9 * half, stop - 1e-9 * half]))
        fitted = chebyshev.chebval((probes[inside] - centre) / half, series.T)
        return bool(abs(fitted - seen[:, inside]).max(initial=0) <= 10 * tolerance)

    edges = [low]
    while not smooth(edges[-1], high):
        # The least step crosses what is left of a jump.
        good, bad = edges[-1] + 1e-13 * (abs(edges[-1]) + 1e-3), high
        while bad - good > 3e-16 * (abs(good) + 1e-3):
            middle = (good + bad) / 2
            good, bad = (middle, bad) if smooth(edges[-1], middle) else (good, middle)
        edges.append(good)
        if len(edges) > _MOST_PANELS:
            raise StudyError(f"{what} is too rough to integrate near {good:.6g}: is it infinite there?")
    found = np.array([*edges, high])
    reach = np.minimum(np.diff(found)[1:], np.diff(found)[:-1]) / 4
    sharp = [x for x, r in zip(found[1:-1], reach, strict=True) if not smooth(x - r, x + r)]
    return found, np.array(sharp)
