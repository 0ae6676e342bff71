"""Finite-size scaling: how the success curve approaches its limit, for each kind of transition.

At size N the chance of success is a smooth step in the control, with

    midpoint(N) = threshold + b N^−ν    and    width(N) ∝ N^−ω.

The threshold and b are fitted. A `Law` gives ν and ω, and says how well ν is known. Each exponent follows
from an argument about the kind of transition; none is fitted to a predicted threshold.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

# The prior standard deviation of ln ν where the runs have to determine ν. It allows a factor of 2 either way.
LEARNED = 0.35
# ν/ω is 1 where one window sets both the shift and the width, and this much at a spinodal.
_SPINODAL_RATIO = 4 / 3


def decay(size: ArrayLike, exponent: ArrayLike) -> np.ndarray:
    """N^−exponent."""
    return 1 / np.asarray(size, float) ** exponent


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
        The prior standard deviation of ln ν.
    slow
        Whether the limit may be far off at practical sizes. ν then follows from the measured widths, and the
        terms that the law neglects may well be large. A threshold needs three sizes, over which success is
        seen to get easier.
    """

    shift_exponent: float
    width_exponent: float
    log_exponent_sd: float
    slow: bool = False

    @property
    def least_sizes(self) -> int:
        """How many sizes a threshold needs."""
        return 3 if self.slow else 2

    def width_at(self, size: ArrayLike) -> np.ndarray:
        """The width of the step, up to a constant factor."""
        return decay(size, self.width_exponent)

    def given_widths(self, size: np.ndarray, width: np.ndarray, log_error: np.ndarray) -> "Law":
        """A slow law with ν between the measured ω and 4ω/3. `log_error` is that of each ln(width)."""
        if not self.slow or len(size) < 2:
            return self
        log_size = np.log(size) - np.log(size).mean()
        slope = log_size / (log_size @ log_size)
        omega = float(np.clip(-slope @ np.log(width), 0.2, 1))
        spread = math.hypot(math.log(_SPINODAL_RATIO) / 2, float(np.linalg.norm(slope * log_error)) / omega)
        return replace(self, shift_exponent=omega * math.sqrt(_SPINODAL_RATIO), log_exponent_sd=spread)


# By `Transition.kind`. docs/methods/thresholds.md gives the argument behind each law.
LAWS = {
    # The fixed point jumps. Amraoui, Montanari, Richardson and Urbanke, arXiv:cs/0406050.
    "spinodal": Law(shift_exponent=2 / 3, width_exponent=1 / 2, log_exponent_sd=0.125),
    # One eigenvalue decides whether a run leaves a fixed point, within a window of order N^−1/3, and a
    # spinodal may follow. Until widths are measured, each exponent is the geometric mean of those two laws'.
    "slow": Law(
        shift_exponent=(2 / 9) ** 0.5, width_exponent=(1 / 6) ** 0.5, log_exponent_sd=LEARNED, slow=True
    ),
    # The growth of a perturbation passes 1. It is self-averaging, so its bias is of order 1/N.
    "stability": Law(shift_exponent=1, width_exponent=1 / 2, log_exponent_sd=LEARNED),
    # The error falls without a jump. ν lies between 1/2, that of the width, and 1, that of a regular bias.
    "continuous": Law(shift_exponent=0.6, width_exponent=1 / 2, log_exponent_sd=LEARNED),
    # A self-averaging observable passes a cut: fluctuations of order N^−1/2 and a bias of order 1/N.
    "crossing": Law(shift_exponent=1, width_exponent=1 / 2, log_exponent_sd=0.25),
    # Without theory, the prior on ν spans the other laws.
    "unknown": Law(shift_exponent=0.6, width_exponent=1 / 2, log_exponent_sd=LEARNED),
}
