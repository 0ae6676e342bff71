"""A distribution of eigenvalues, known in closed form or from one matrix."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

from ampsweep.numerics.jit import Array


class Spectrum(ABC):
    """The law of an eigenvalue x. Equations are those of Opper and Çakmak (2020).

    The transforms take w = G(z) = E 1/(z − x) (equation 7) for a real z outside the support. It is positive
    above the support and negative below it.
    """

    @abstractmethod
    def r_transform(self, w: float) -> float:
        """R(w) = G⁻¹(w) − 1/w, equation 6."""

    @abstractmethod
    def r_slope(self, w: float) -> float:
        """R'(w)."""

    @property
    def green_at_edge(self) -> float:
        """The largest value of G, which it takes at the top of the support."""
        return math.inf


class Ratio(NamedTuple):
    """The function (a + b x)/(c + d x). Products, resolvents and linear estimators all have this form."""

    a: float = 0.0
    b: float = 0.0
    c: float = 1.0
    d: float = 0.0

    @classmethod
    def centred(cls, w: float, r: float) -> "Ratio":
        """(x − r)/(1 − w (x − r)), whose mean is zero at r = R(w).

        It is the A/χ of equation 13, written so that nothing cancels as w → 0.
        """
        return cls(-r, 1.0, 1 + w * r, -w)


class Solved(Spectrum):
    """A spectrum without closed forms. One search gives both transforms."""

    @abstractmethod
    def centre(self, w: float) -> tuple[float, float]:
        """R(w), and the mean square of `Ratio.centred` there."""

    def r_transform(self, w: float) -> float:
        return self.centre(w)[0]

    def r_slope(self, w: float) -> float:
        return _r_slope(w, self.centre(w)[1])


class Empirical(Solved):
    """The eigenvalues of one symmetric matrix T, in a form whose ratios cost O(N): equations 9 and 10."""

    # No eigenvalue lies outside them.
    bounds: tuple[float, float]

    @abstractmethod
    def apply(self, ratio: Ratio, x: Array) -> Array:
        """ratio(T) x, for a ratio whose pole is outside the spectrum."""

    @abstractmethod
    def moments(self, ratio: Ratio) -> tuple[float, float]:
        """The mean and the mean square of `ratio` over the eigenvalues. NaN if its pole is among them."""

    def centre(self, w: float, guess: float = math.nan) -> tuple[float, float]:
        """By Newton's method on 1/G within a bracket."""
        low, high = self.bounds
        resolution = 1e-15 * max(abs(low), abs(high))
        # Beyond the spectrum, on the side of w, the pole is surely outside it.
        safe = high if w > 0 else low
        r = guess if low <= guess <= high else safe
        while True:
            mean, square = self.moments(Ratio.centred(w, r))
            # A pole on the far side of all eigenvalues is as wrong as one among them.
            if not 1 + w * mean > 0:
                if high - low <= resolution:
                    return safe, self.moments(Ratio.centred(w, safe))[1]
                low, high = (r, high) if w > 0 else (low, r)
                r = (low + high) / 2
                continue
            step = mean * (1 + w * mean) / (1 + w * (2 * mean + w * square))
            # Newton's method doubles the digits, so this step leaves a rounding error.
            if abs(step) <= max(resolution, 1e-10 * math.sqrt(square / (1 + w * w * square) ** 3)):
                return r + step, square
            safe = r
            low, high = (r, high) if mean > 0 else (low, r)
            if high - low <= resolution:
                return r, square
            r = r + step if low < r + step < high else (low + high) / 2


class Tracked(Solved):
    """The transforms of one matrix at a w that moves in small steps. Each search starts from the last."""

    def __init__(self, spectrum: Empirical) -> None:
        self._spectrum = spectrum
        self._w = self._r = self._square = math.nan

    def centre(self, w: float) -> tuple[float, float]:
        if w != self._w:
            guess = self._r + _r_slope(self._w, self._square) * (w - self._w)
            self._w, (self._r, self._square) = w, self._spectrum.centre(w, guess)
        return self._r, self._square


def _r_slope(w: float, square: float) -> float:
    return square / (1 + w * w * square)
