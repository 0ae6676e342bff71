"""The curve of fixed points of a mismatched student. The gain and Σ/σ do not depend on α, which follows."""

import math
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ampsweep.models.branches import FixedPoints
from ampsweep.models.glm.theory.recursion import Field, Recursion
from ampsweep.numerics.continuation import Path
from ampsweep.numerics.jit import Array

# Beyond this α no transition is sought.
FAR = 1e3
# Near exact recovery the gain matters on a scale of √σ, so slopes need a fine difference. Many a student's
# curve leads nowhere, and is soon given up.
_EFFORT: Any = {"difference": 1e-5, "shortest": 0.005, "most_steps": 200}


class Cycle(NamedTuple):
    """One step of the recursion. At a fixed point the field's ratios are those that it began with."""

    field: Field
    alpha: float
    error: float


class MismatchedCurve(FixedPoints):
    """A path in −ln σ, ln gain and ln Σ/σ. Since σ can turn back, t is the length of the path.

    It ends at a negligible error, at a huge α, or where no step succeeds.
    """

    def __init__(self, recursion: Recursion) -> None:
        self.recursion, self._scale = recursion, recursion.teacher.prior.second_moment
        self._cycle = lru_cache(maxsize=4096)(self._evaluate)
        self._path = self._follow()

    @property
    def limit(self) -> float:
        """Finite if the error becomes negligible while α stays bounded."""
        *earlier, last = (self._cycle(*point) for point in self._path.points)
        bounded = last.alpha < 1.005 * max(point.alpha for point in earlier)
        return last.alpha if bounded and last.error < 1e-7 * earlier[0].error else math.inf

    @property
    def symmetric(self) -> bool:
        """A student at zero overlap may still have an estimate, so that fixed point is not at t = −∞."""
        return False

    def grid(self) -> Array:
        return self._path.t

    def control(self, t: Array) -> Array:
        return np.array([self._cycle(*self._path(one)).alpha for one in t])

    def error(self, t: float) -> float:
        return 0.0 if t == math.inf else self._cycle(*self._path(t)).error

    def _follow(self) -> Path:
        """From the least informed fixed point that is found. A symmetric model's begin at a finite σ."""
        unit = self._scale / self.recursion.teacher.prior.sparsity
        for strength in np.arange(-2 if self.recursion.symmetric else -5, 2, 0.6):
            guess = np.array([strength - math.log(unit), 0, 0])
            with suppress(FloatingPointError):
                for _ in range(10):
                    guess[1:] += (self._cycle(*guess).field.ratios - guess[1:]) / 4
                return Path(self._residual, guess, self._stride, self._done, **_EFFORT)
        raise FloatingPointError("no fixed point was found")

    def _evaluate(self, strength: float, log_gain: float, log_ratio: float) -> Cycle:
        if not max(abs(strength) / 2, abs(log_gain), abs(log_ratio)) < 40:
            raise FloatingPointError("the fixed point is out of reach")
        at = self.recursion.denoise(math.exp(log_gain), math.exp(-strength), math.exp(log_ratio - strength))
        field = self.recursion.observe(at)
        return Cycle(field, field.true * math.exp(strength), at.error)

    def _residual(self, point: Array) -> Array:
        field = self._cycle(*point).field
        if field.gain < 0:
            raise FloatingPointError("the student is drawn away from the signal")
        return field.ratios - point[1:]

    def _stride(self, point: Array) -> float:
        return 0.3 if self._cycle(*point).error > 1e-3 * self._scale else 0.9

    def _done(self, point: Array) -> bool:
        _, alpha, error = self._cycle(*point)
        return error <= 1e-10 * self._scale or alpha >= FAR
