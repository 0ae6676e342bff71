"""The curve of fixed points of a mismatched student.

Given σ, the equations for the gain and for Σ/σ do not contain α. They are solved first, and α follows from σ.
"""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ampsweep.models.evolution import TracedCurve
from ampsweep.models.glm.theory.recursion import Recursion
from ampsweep.numerics.jit import Array

# Beyond this α no transition is sought.
FAR = 1e3


class Update(NamedTuple):
    """One iteration from a point: the change in ln gain and ln Σ/σ, the α that keeps σ, and the error."""

    residual: Array
    control: float
    error: float


class MismatchedCurve(TracedCurve[Update]):
    """A path through the points (−ln σ, ln gain, ln Σ/σ), from the least informed one that is found.

    It ends at a negligible error, at α = `FAR`, or where it can no longer be followed. It never counts as
    symmetric, because a student at zero overlap may still have a non-zero estimate.
    """

    def __init__(self, recursion: Recursion) -> None:
        self.recursion, self._scale = recursion, recursion.teacher.prior.second_moment
        unit = self._scale / recursion.teacher.prior.sparsity
        # A symmetric model has no fixed point with a very large σ.
        for log_precision in np.arange(-2 if recursion.symmetric else -5, 2, 0.6):
            guess = np.array([log_precision - math.log(unit), 0, 0])
            with suppress(FloatingPointError):
                for _ in range(10):
                    guess[1:] += self._update(guess)[0].residual / 4
                # Near exact recovery the gain matters on a scale of √σ, so slopes need a fine difference.
                # Many students have no curve to follow, so the search gives up early.
                super().__init__(guess, difference=1e-5, shortest=0.005, most_steps=200)
                return
        raise FloatingPointError("no fixed point was found")

    @property
    def limit(self) -> float:
        """Finite if the error becomes negligible while α stays bounded."""
        *earlier, last = map(self.state, self.path.points)
        bounded = last.control < 1.005 * max(point.control for point in earlier)
        return last.control if bounded and last.error < 1e-7 * earlier[0].error else math.inf

    def evaluate(self, point: Array) -> Update:
        update, gain = self._update(point)
        if gain < 0:
            raise FloatingPointError("the field is anticorrelated with the signal")
        return update

    def stride(self, point: Array) -> float:
        return 0.3 if self.state(point).error > 1e-3 * self._scale else 0.9

    def done(self, point: Array) -> bool:
        _, alpha, error = self.state(point)
        return error <= 1e-10 * self._scale or alpha >= FAR

    def _update(self, point: Array) -> tuple[Update, float]:
        """The update from `point`, and the new gain with its sign."""
        if not np.abs(point / (2, 1, 1)).max() < 40:
            raise FloatingPointError("the fixed point is out of reach")
        precision, gain, ratio = np.exp(point).tolist()
        at = self.recursion.denoise(gain, 1 / precision, ratio / precision)
        field = self.recursion.observe(at)
        return Update(field.ratios - point[1:], field.true * precision, at.error), field.gain
