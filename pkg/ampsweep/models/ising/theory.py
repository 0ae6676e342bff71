"""The replica-symmetric solution, and how the memory-free iteration approaches it as N → ∞.

`iteration` has the notation.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ampsweep.models.ising.spins import slope_moments
from ampsweep.numerics.jit import Array, kernel
from ampsweep.numerics.roots import rising_root, root
from ampsweep.spectra.base import Spectrum

# Below this share of the cavity field's variance, a step is in the linear regime.
_LINEAR = 1e-3


@dataclass(frozen=True)
class Solution:
    """The replica-symmetric fixed point."""

    # The susceptibility, E[1 − m²].
    chi: float
    # The variance of the cavity field γ, (1 − χ) R'(χ).
    variance: float
    # Tr(A²)/χ².
    square: float
    # The factor by which the mean squared step shrinks in an iteration: Tr(A²) Tr(E²), equation 29.
    rate: float


def slope_statistics(h: ArrayLike, variance: float) -> tuple[float, float]:
    """The mean and the variance of Th'(γ), over Gaussian γ and over the entries of `h`."""
    nodes, weights = _normal_rule(float(variance), abs(h) if isinstance(h, float) else float(np.abs(h).max()))
    return slope_moments(np.array(h, float).ravel(), nodes, weights)


def cavity_variance(spectrum: Spectrum, chi: float) -> float:
    """The variance of γ at a fixed point with this χ."""
    return max(1 - chi, 0) * spectrum.r_slope(chi)


def solution(spectrum: Spectrum, h: ArrayLike) -> Solution:
    """The solution of equation 5c with the largest χ, which is the one met on cooling.

    The search goes down from 1, or from the largest value of the Green's function if that is less. There
    R' = 1/χ², which makes γ too wide for that χ, so a solution lies below.
    """

    def excess(log_chi: float) -> float:
        return log_chi - math.log(slope_statistics(h, cavity_variance(spectrum, math.exp(log_chi)))[0])

    log_chi = math.log(min(1, spectrum.green_at_edge))
    first = excess(log_chi)
    if first > 1e-14:
        log_chi = rising_root(excess, log_chi, min(first, 0.25), tolerance=1e-14)
    chi = math.exp(log_chi)
    variance, r_slope = cavity_variance(spectrum, chi), spectrum.r_slope(chi)
    square = r_slope / max(1 - chi**2 * r_slope, 1e-16)
    return Solution(chi, variance, square, square * slope_statistics(h, variance)[1])


def steps(found: Solution, h: float, count: int) -> Array:
    """The logarithms of the first `count` mean squared steps.

    Without memory, successive γ are jointly Gaussian. The next step is Tr A² times the mean squared change of
    Th(γ)/χ − γ, which is an integral over the mean and the half difference of the last two γ.
    """
    logs = np.full(count, -math.inf)
    step = 2 * found.variance
    for t in range(count if step else 0):
        if step < _LINEAR * found.variance:
            logs[t:] = math.log(step or 1e-300) + math.log(found.rate or 1e-300) * np.arange(count - t)
            break
        logs[t] = math.log(step)
        centres, centre_weights = _normal_rule(max(found.variance - step / 4, 0.0), 0.0)
        halves, half_weights = _normal_rule(step / 4, 0.0)
        ends = np.tanh(h + np.add.outer(centres, halves))
        changes = ends - ends[:, ::-1] - 2 * found.chi * halves
        step = found.square * centre_weights @ changes**2 @ half_weights
    return logs


def almeida_thouless(spectrum: Callable[[float], Spectrum], h: float) -> float:
    """The least β at which the rate reaches 1."""
    return _first_loss(spectrum, h, lambda found: 1 - 2 / (1 + found.rate))


def budget_limit(spectrum: Callable[[float], Spectrum], h: float, iterations: int, target: float) -> float:
    """The least β at which the steps do not fall to `target` within `iterations`."""

    def margin(found: Solution) -> float:
        if not found.rate < 1:
            return 1
        return math.tanh((steps(found, h, iterations)[-1] - math.log(target)) / iterations)

    return _first_loss(spectrum, h, margin)


def _first_loss(
    spectrum: Callable[[float], Spectrum], h: float, margin: Callable[[Solution], float]
) -> float:
    """The least β at which `margin` turns positive. NaN if it has not by couplings 100 times the field."""

    def at(beta: float) -> float:
        return margin(solution(spectrum(beta), h))

    deviation = math.sqrt(spectrum(1.0).r_slope(0.0))
    if deviation <= 1e-12 * abs(spectrum(1.0).r_transform(0.0)):
        return math.nan
    last = 0.0
    for beta in np.geomspace(0.02, 100 * (1 + abs(h)), 40) / deviation:
        if at(beta) >= 0:
            return root(at, last, beta, tolerance=1e-11 * beta)
        last = beta
    return math.nan


@kernel
def _normal_rule(variance: float, field: float) -> tuple[Array, Array]:
    """A trapezoid rule for averages of tanh and its slopes over N(0, variance).

    The poles of tanh lie π/2 off the axis. Six nodes within that distance make the rule exact to rounding.
    At a strong `field`, Th'² ~ exp(−4|h + γ|) moves the weight out by up to four standard deviations.
    """
    width = math.sqrt(variance)
    spacing = 1 / max(2, 4 * width)
    reach = math.ceil((9 + min(4 * width, field / max(width, 1e-9))) / spacing)
    nodes = spacing * np.arange(-reach, reach + 1)
    weights = np.exp(-0.5 * nodes * nodes)
    return width * nodes, weights / weights.sum()
