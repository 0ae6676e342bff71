"""Iterations whose fixed points solve the TAP equations γ = J m − R(χ) m, with m = tanh(h + γ).

The notation and the equation numbers are those of Opper and Çakmak (2020). γ is the cavity field, R the
R-transform of J, Th(γ) = tanh(h + γ), and χ the mean of Th'(γ) = 1 − m². The iteration γ ← A (m/χ − γ) has no
memory terms because two matrices are trace-free: A, a function of J, and E = diag(Th'(γ))/χ − I.

Equations 11 to 13 are used as γ ← (A/χ)(m − χ γ), since a strong field makes χ too small to divide by.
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
    """The new γ = gain · ratio(J)(m − offset · γ), with the parts of its Jacobian.

    That Jacobian is gain · ratio(J) · diag(slope − offset), where `slope` is 1 − m².
    """

    gamma: Array
    ratio: Ratio
    slope: Array
    offset: float
    gain: float = 1.0


class Iteration(ABC):
    """An iteration for one matrix. Its first χ solves equation 10 for the eigenvalues of that matrix."""

    def __init__(self, couplings: Rotated, h: float) -> None:
        self.couplings, self.spectrum, self.h = couplings, Tracked(couplings.spectrum), float(h)
        found = solution(self.spectrum, h)
        self.chi, self.variance = found.chi, found.variance
        self.onsager = self.spectrum.r_transform(self.chi)

    def start(self, rng: np.random.Generator) -> Array:
        """A Gaussian γ with the variance that the fixed point has."""
        return math.sqrt(self.variance) * rng.standard_normal(self.couplings.rotation.shape[0])

    @abstractmethod
    def step(self, gamma: Array) -> Step: ...

    def residual(self, gamma: Array) -> float:
        """The root mean square of m − tanh(h + J m − R m), from a product with J itself."""
        magnetisation = respond(gamma, self.h)[0]
        cavity = self.couplings.apply(Ratio(-self.onsager, 1.0), magnetisation)
        return math.sqrt(np.mean((magnetisation - respond(cavity, self.h)[0]) ** 2))


class Fixed(Iteration):
    """The paper's iteration, in which χ and A never change."""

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
        # `feedback` is the derivative of the variance (1 − χ) R'(χ) in the variance from which χ is computed,
        # by a finite difference. It is kept below 1, so that the Newton step stays finite.
        nudge = 1e-3 * self.variance + 1e-9
        moved = cavity_variance(self.spectrum, slope_statistics(h, self.variance + nudge)[0])
        self.feedback = min((moved - self.variance) / nudge, 0.9)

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
    """The TAP equations iterated as they stand, for comparison. Neither J − R nor Th' is trace-free."""

    def step(self, gamma: Array) -> Step:
        magnetisation, slope, _ = respond(gamma, self.h)
        ratio = Ratio(-self.onsager, 1.0)
        return Step(self.couplings.apply(ratio, magnetisation), ratio, slope, 0.0)
