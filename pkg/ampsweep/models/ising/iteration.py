"""Iterations whose fixed points solve the TAP equations γ = J m − R(χ) m, with m = tanh(h + γ).

Equations 11 to 13 are used as γ ← (A/χ)(m − χ γ), which divides by nothing that a strong field makes small.
"""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ampsweep.models.ising.spins import respond
from ampsweep.models.ising.theory import cavity_variance, slope_statistics, solution
from ampsweep.numerics.jit import Array
from ampsweep.numerics.norms import combine, mean_square
from ampsweep.spectra.base import Ratio, Tracked
from ampsweep.symmetric_ensembles.base import Rotated


class Step(NamedTuple):
    """γ ← gain · ratio(J)(m − offset · γ). Its Jacobian is gain · ratio(J) · diag(slope − offset)."""

    gamma: Array
    ratio: Ratio
    slope: Array
    offset: float
    gain: float = 1.0


class Iteration(ABC):
    """It starts from equation 10, solved for the eigenvalues of this very matrix."""

    def __init__(self, couplings: Rotated, h: float) -> None:
        self.couplings, self.spectrum, self.h = couplings, Tracked(couplings.spectrum), float(h)
        found = solution(self.spectrum, h)
        self.chi, self.variance = found.chi, found.variance
        self.onsager = self.spectrum.r_transform(self.chi)

    def start(self, rng: np.random.Generator) -> Array:
        return math.sqrt(self.variance) * rng.standard_normal(self.couplings.rotation.shape[0])

    @abstractmethod
    def step(self, gamma: Array) -> Step: ...

    def residual(self, gamma: Array) -> float:
        """The root mean square of m − tanh(h + J m − R m), from a product with J itself."""
        magnetisation = respond(gamma, self.h)[0]
        cavity = self.couplings.apply(Ratio(-self.onsager, 1.0), magnetisation)
        return math.sqrt(np.mean((magnetisation - respond(cavity, self.h)[0]) ** 2))


class Fixed(Iteration):
    """As the paper prints it: χ and A never change."""

    def step(self, gamma: Array) -> Step:
        magnetisation, slope, _ = respond(gamma, self.h)
        ratio = Ratio.centred(self.chi, self.onsager)
        return Step(
            self.couplings.apply(ratio, combine(1.0, magnetisation, -self.chi, gamma)), ratio, slope, self.chi
        )


class Adaptive(Iteration):
    """Every step takes χ from the sample, so that both A and E are exactly trace-free.

    One collective mode is left: the norm of γ overshoots, by the factor 1 − (1 + Tr A²)(1 − feedback). So
    that norm alone takes a Newton step. Scaling γ adds no memory, and leaves the fixed points and the
    bulk's rate as they are.
    """

    def __init__(self, couplings: Rotated, h: float) -> None:
        super().__init__(couplings, h)
        # How the variance (1 − χ) R'(χ) answers a change of the variance that χ was computed from.
        nudge = 1e-3 * self.variance + 1e-9
        answer = cavity_variance(self.spectrum, slope_statistics(h, self.variance + nudge)[0])
        self.feedback = min((answer - self.variance) / nudge, 0.9)

    def step(self, gamma: Array) -> Step:
        magnetisation, slope, chi = respond(gamma, self.h)
        self.onsager, square = self.spectrum.centre(chi)
        ratio = Ratio.centred(chi, self.onsager)
        image = self.couplings.apply(ratio, combine(1.0, magnetisation, -chi, gamma))
        before, after = mean_square(gamma), mean_square(image)
        share = 1 / ((1 + chi**2 * square) * (1 - self.feedback))
        gain = (after / before) ** ((share - 1) / 2) if before and after else 1.0
        image *= gain
        return Step(image, ratio, slope, chi, gain)


class Naive(Iteration):
    """The control: the TAP equations iterated as they stand. Neither J − R nor Th' is trace-free."""

    def step(self, gamma: Array) -> Step:
        magnetisation, slope, _ = respond(gamma, self.h)
        ratio = Ratio(-self.onsager, 1.0)
        return Step(self.couplings.apply(ratio, magnetisation), ratio, slope, 0.0)
