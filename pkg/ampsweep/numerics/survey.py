"""Checks what a user's function returns, and finds its kinks and jumps."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from ampsweep.core.errors import StudyError
from ampsweep.numerics.adaptive import CHEBYSHEV_NODES, TO_CHEBYSHEV
from ampsweep.numerics.jit import Array

# The points at which a function is scanned, from −1e6 to 1e6. They find any feature that is wider than
# about 1% of its distance from zero.
PROBES = 1e-6 * np.sinh(np.linspace(-28.3, 28.3, 5660))
_MOST_PANELS = 400


def checked(component: object, method: str, *, allow_nan: bool = False, **arguments: Any) -> Array:
    """Call a method of a user's component, and raise `StudyError` if its result is malformed.

    Parameters
    ----------
    component, method
        The object and the name of its method. An error names both.
    allow_nan
        Whether the result may hold NaN.
    arguments
        They are passed by position. Their names are used in errors.

    Returns
    -------
    One number for each element of the array arguments, after broadcasting.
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
    """Cut an interval into few panels, on each of which a function is close to a polynomial.

    Each panel is made as wide as it can be, so one ends at every kink or jump.

    Parameters
    ----------
    function
        It takes a vector, and returns a vector of values or rows of them.
    low, high
        The ends of the interval.
    what
        How the function is named in the error that is raised if it is too rough.

    Returns
    -------
    The edges of the panels, and those of them that lie at a kink or a jump.
    """
    probes = PROBES[(low < PROBES) & (high > PROBES)]
    scanned = np.atleast_2d(function(probes))
    tolerance = 1e-8 * abs(scanned).max()

    def smooth(start: float, stop: float) -> bool:
        centre, half = (start + stop) / 2, (stop - start) / 2
        # The last node is `stop` itself, so that a panel cannot overshoot a jump.
        series = np.atleast_2d(function(np.append(centre + half * CHEBYSHEV_NODES[:-1], stop))) @ TO_CHEBYSHEV
        if not abs(series[:, -2:]).max() <= tolerance:
            return False
        inside = slice(*np.searchsorted(probes, [start + 1e-9 * half, stop - 1e-9 * half]))
        fitted = chebyshev.chebval((probes[inside] - centre) / half, series.T)
        return bool(abs(fitted - scanned[:, inside]).max(initial=0) <= 10 * tolerance)

    edges = [low]
    while not smooth(edges[-1], high):
        # Bisect for the next edge. The smallest step is long enough to cross a jump at the last edge.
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
