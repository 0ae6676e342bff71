"""Finds the kinks and jumps of a user's function."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from ampsweep.core.errors import StudyError
from ampsweep.numerics.adaptive import POINTS, SERIES
from ampsweep.numerics.jit import Array

# A feature is seen if it is wider than about 1% of its distance from zero.
PROBES = 1e-6 * np.sinh(np.linspace(-28.3, 28.3, 5660))
_MOST_PANELS = 400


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
