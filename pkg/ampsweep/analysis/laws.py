"""Finite-size scaling: how the success curve approaches its limit, for each kind of transition.

At size N the chance of success is a smooth step in the control, with

    midpoint(N) = threshold + b / (N^ν + N₀^ν)    and    width(N) ∝ 1 / (N^ω + N₀^ω).

The threshold and b are fitted. A `Law` gives ν, ω and N₀, and says how well they are known.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


def decay(size: ArrayLike, exponent: ArrayLike, crossover: ArrayLike) -> np.ndarray:
    """1 / (N^exponent + N₀^exponent): a power law in N that levels off below N₀ = `crossover`."""
    return 1 / (np.asarray(size, float) ** exponent + np.power(crossover, exponent))


@dataclass(frozen=True)
class Law:
    """The finite-size law of one kind of transition.

    Attributes
    ----------
    shift_exponent
        ν, the exponent with which the midpoint approaches the threshold.
    width_exponent
        ω, the exponent with which the step narrows.
    log_exponent_sd
        The scale of the prior on ln ν.
    next_order_sd
        The law leaves out a term d · width(N)/√N of the midpoint. This is the prior standard deviation of d.
    crossover
        N₀. The plain power laws hold for N well above it.
    log_crossover_sd
        The scale of the prior on ln N₀. With 0, N₀ is taken as known.
    min_largest_size
        If set, a threshold is given only from three or more sizes, of which the largest is at least this.
    easier_with_size
        Whether success must get easier as N grows. Sizes at which it does not are too small for the law.
    """

    shift_exponent: float
    width_exponent: float
    log_exponent_sd: float
    next_order_sd: float = 2.5
    crossover: float = 0.0
    log_crossover_sd: float = 0.0
    min_largest_size: int = 0
    easier_with_size: bool = False

    def shift_at(self, size: ArrayLike, exponent: ArrayLike) -> np.ndarray:
        """The midpoint's distance from the threshold, up to the factor b, for a fitted `exponent` ν."""
        return decay(size, exponent, self.crossover)

    def width_at(self, size: ArrayLike) -> np.ndarray:
        """The width of the step, up to a constant factor."""
        return decay(size, self.width_exponent, self.crossover)


# By `Transition.kind`. docs/methods/thresholds.md gives the argument and the measurements behind each law.
LAWS = {
    # The fixed point jumps. Amraoui, Montanari, Richardson and Urbanke, arXiv:cs/0406050.
    "spinodal": Law(shift_exponent=2 / 3, width_exponent=1 / 2, log_exponent_sd=0.1),
    # A spinodal not far above the point where the symmetric start becomes unstable. The law is empirical.
    "escape": Law(shift_exponent=1 / 2, width_exponent=0.4, log_exponent_sd=0.25, crossover=50),
    # An eigenvalue leaves the bulk, within a window of order N^−1/3: Baik, Ben Arous and Péché (2005).
    "instability": Law(shift_exponent=1 / 3, width_exponent=1 / 3, log_exponent_sd=0.25),
    # The same window, where success is a cut on the order parameter. The measured midpoints curve away from
    # a power law, and `next_order_sd` is large enough to cover that (docs/methods/committee.md).
    "specialisation": Law(
        shift_exponent=1 / 3,
        width_exponent=1 / 3,
        log_exponent_sd=0.25,
        next_order_sd=30,
        min_largest_size=2000,
    ),
    # The error falls without a jump. ν lies between 1/2, that of the width, and 1, that of a regular bias.
    "continuous": Law(shift_exponent=0.6, width_exponent=1 / 2, log_exponent_sd=0.35),
    # The TAP iteration stops converging. Fitted to SK at h = 1; other couplings and fields have another N₀.
    "convergence": Law(
        shift_exponent=1 / 2,
        width_exponent=1 / 2,
        log_exponent_sd=0.15,
        crossover=900,
        log_crossover_sd=1.5,
        min_largest_size=4000,
        easier_with_size=True,
    ),
    # A self-averaging observable passes a cut: fluctuations of order N^−1/2 and a bias of order 1/N.
    "crossing": Law(shift_exponent=1, width_exponent=1 / 2, log_exponent_sd=0.2),
    # Without theory, the prior on ν spans the other laws.
    "unknown": Law(shift_exponent=0.6, width_exponent=1 / 2, log_exponent_sd=0.35),
}
