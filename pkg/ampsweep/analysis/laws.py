"""How the success curve approaches its limit, for each kind of transition."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


def decay(size: ArrayLike, exponent: ArrayLike, crossover: ArrayLike) -> np.ndarray:
    """N^−exponent, levelling off below the size `crossover`."""
    return 1 / (np.asarray(size, float) ** exponent + np.power(crossover, exponent))


@dataclass(frozen=True)
class Law:
    """midpoint(N) = threshold + b N^−shift and width(N) ∝ N^−width, with what is in doubt about them."""

    shift: float
    width: float
    # The spread of the logarithm of the shift exponent.
    log_exponent_sd: float
    # The spread of a term of the next order, in units of width(N)/√N.
    correction: float = 2.5
    # The powers hold for N well above this.
    crossover: float = 0.0
    # The spread of the logarithm of the shift's crossover.
    crossover_doubt: float = 0.0
    # If set, the law is used only on three or more sizes, of which the largest reaches this.
    onset: int = 0
    # Whether success must get easier with N. Sizes at which it does not are too small for the law.
    easing: bool = False

    def shift_at(self, size: ArrayLike, exponent: ArrayLike) -> np.ndarray:
        return decay(size, exponent, self.crossover)

    def width_at(self, size: ArrayLike) -> np.ndarray:
        return decay(size, self.width, self.crossover)


# docs/methods/thresholds.md gives the argument and the measurements behind each row.
LAWS = {
    # Amraoui, Montanari, Richardson and Urbanke, arXiv:cs/0406050.
    "spinodal": Law(shift=2 / 3, width=1 / 2, log_exponent_sd=0.1),
    # A spinodal not far above the instability of a symmetric start. The law is empirical.
    "escape": Law(shift=1 / 2, width=0.4, log_exponent_sd=0.25, crossover=50),
    # The critical window of an eigenvalue that leaves the bulk: Baik, Ben Arous and Péché (2005).
    "instability": Law(shift=1 / 3, width=1 / 3, log_exponent_sd=0.25),
    # The same window, seen through a cut on the order parameter. The midpoints bend, and the next order
    # is as large as that bend allows (committee.md).
    "specialisation": Law(shift=1 / 3, width=1 / 3, log_exponent_sd=0.25, correction=30, onset=2000),
    "continuous": Law(shift=0.6, width=1 / 2, log_exponent_sd=0.35),
    # Empirical, from SK at h = 1. Other couplings and fields cross over at other sizes.
    "convergence": Law(
        shift=1 / 2,
        width=1 / 2,
        log_exponent_sd=0.15,
        crossover=900,
        crossover_doubt=1.5,
        onset=4000,
        easing=True,
    ),
    # A self-averaging observable passes a cut: fluctuations of order N^−1/2 and a bias of order 1/N.
    "crossing": Law(shift=1, width=1 / 2, log_exponent_sd=0.2),
    "unknown": Law(shift=0.6, width=1 / 2, log_exponent_sd=0.35),
}
