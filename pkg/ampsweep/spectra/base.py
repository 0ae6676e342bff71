"""A distribution of eigenvalues, known in closed form or from one matrix."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

from ampsweep.numerics.jit import Array


class Spectrum(ABC):
    """The law of an eigenvalue x. Equation numbers are those of Opper and Çakmak (2020).

    The argument w of the R-transform is a value of the Green's function G(z) = E 1/(z − x) (equation 7), for
    a real z outside the support. So w is positive for z above the support, and negative for z below it.
    """

    @abstractmethod
    def r_transform(self, w: float) -> float:
        """R(w) = G⁻¹(w) − 1/w, equation 6."""

    @abstractmethod
    def r_slope(self, w: float) -> float:
        """The derivative R'(w)."""

    @property
    def green_at_edge(self) -> float:
        """The largest value of G, which it takes at the top of the support."""
        return math.inf


class Ratio(NamedTuple):
    """The function (a + b x)/(c + d x), to be applied to a matrix.

    The matrix itself, its resolvents and the ridge estimator all have this form.
    """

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


class NumericalSpectrum(Spectrum):
    """A spectrum whose R-transform is found by root finding. The same search gives its derivative."""

    @abstractmethod
    def centre(self, w: float) -> tuple[float, float]:
        """The r at which `Ratio.centred(w, r)` has mean zero, which is R(w), and its mean square there."""

    def r_transform(self, w: float) -> float:
        return self.centre(w)[0]

    def r_slope(self, w: float) -> float:
        return _r_slope(w, self.centre(w)[1])


class Empirical(NumericalSpectrum):
    """The spectrum of one symmetric matrix T (equations 9 and 10), for which a `Ratio` costs O(N)."""

    # A lower and an upper bound on the eigenvalues.
    bounds: tuple[float, float]

    @abstractmethod
    def apply(self, ratio: Ratio, x: Array) -> Array:
        """ratio(T) x, for a ratio whose pole is outside the spectrum."""

    @abstractmethod
    def moments(self, ratio: Ratio) -> tuple[float, float]:
        """The mean and the mean square of `ratio` over the eigenvalues. NaN if its pole is among them."""

    def centre(self, w: float, guess: float = math.nan) -> tuple[float, float]:
        """By Newton's method on 1/G(r + 1/w) − 1/w from `guess`, with bisection where a step fails.

        R(w) lies between `low` and `high`. The ratio has its pole at r + 1/w, which must stay outside the
        spectrum, and `safe` is the last r for which it did.
        """
        low, high = self.bounds
        resolution = 1e-15 * max(abs(low), abs(high))
        safe = high if w > 0 else low
        r = guess if low <= guess <= high else safe
        while True:
            mean, square = self.moments(Ratio.centred(w, r))
            # This rejects a pole among the eigenvalues, where the mean is NaN, or on their wrong side.
            if not 1 + w * mean > 0:
                if high - low <= resolution:
                    return safe, self.moments(Ratio.centred(w, safe))[1]
                low, high = (r, high) if w > 0 else (low, r)
                r = (low + high) / 2
                continue
            step = mean * (1 + w * mean) / (1 + w * (2 * mean + w * square))
            # Newton's method doubles the digits, so after a step this small only rounding error is left.
            if abs(step) <= max(resolution, 1e-10 * math.sqrt(square / (1 + w * w * square) ** 3)):
                return r + step, square
            safe = r
            low, high = (r, high) if mean > 0 else (low, r)
            if high - low <= resolution:
                return r, square
            r = r + step if low < r + step < high else (low + high) / 2


class Tracked(NumericalSpectrum):
    """The R-transform of one matrix, for a w that moves in small steps. Each search starts from the last."""

    def __init__(self, spectrum: Empirical) -> None:
        self._spectrum = spectrum
        self._w = self._r = self._square = math.nan

    def centre(self, w: float) -> tuple[float, float]:
        if w != self._w:
            guess = self._r + _r_slope(self._w, self._square) * (w - self._w)
            self._w, (self._r, self._square) = w, self._spectrum.centre(w, guess)
        return self._r, self._square


def _r_slope(w: float, square: float) -> float:
    """R'(w), from the mean square of `Ratio.centred`."""
    return square / (1 + w * w * square)
