"""Policies that keep GAMP and VAMP stable at finite N. They see the data, and never the teacher.

Both algorithms claim a variance for the noise in R, and the residuals show one. For a student whose model is
right the two agree as N → ∞, which is a Nishimori identity. In a few situations the claimed one is unreliable
at finite N. There, these policies take the shown one as long as finite size can explain the gap between them.
A larger gap comes from a wrong model, whose consequences are the subject of the study, so the textbook's
claim then stands. Right model or wrong, the textbook's state evolution holds as N → ∞.
"""

import math
from dataclasses import dataclass
from typing import Any

from ampsweep.message_passing import gamp
from ampsweep.message_passing.damping import blend
from ampsweep.message_passing.gamp import Calibration, GampState
from ampsweep.message_passing.protocols import Message, Output
from ampsweep.message_passing.ridge import LEAST_VARIANCE
from ampsweep.message_passing.vamp import Scored, VampState
from ampsweep.numerics.jit import Array
from ampsweep.numerics.norms import mean_square, mean_square_distance
from ampsweep.priors.base import Prior

# Finite size explains a gap of up to this many standard deviations.
_SIGNIFICANT = 8.0
# It explains a relative gap of order one if only so many entries of x are still uncertain, or if a row of the
# matrix has only so many non-zeros.
_FEW_UNCERTAIN, _FEW_NON_ZEROS = 14.0, 30.0
# A tolerance below this is not worth measuring.
_NEGLIGIBLE = 0.1
# With a wrong model and a symmetric start, V and Σ overcorrect each other. So V ← 0.8 V + 0.2 V_new.
VARIANCE_DAMPING = 0.8
# An estimate is near zero while its mean square is below this share of E x².
_NEAR_ZERO = 0.01
# V has settled once it changes by less than this share in an iteration.
_SETTLED = 1e-3
# From VAMP's symmetric start, a rotating mode of the noise can outgrow the signal unless it is damped.
SYMMETRIC_DAMPING = 0.3
# The variance of the prior's message in VAMP is at most this multiple of E x².
WIDEST = 100.0
# It is also at most this multiple of Σ, because the message multiplies the rounding error of x̂ − R by it.
_LARGEST_RATIO = 1e9


def consistency(shown: float, claimed: float, tolerance: float) -> float:
    """1 if the relative gap of `shown` and `claimed` is well within `tolerance`, falling smoothly to 0."""
    excess = 2 * (shown - claimed) / (shown + abs(claimed)) / tolerance
    return math.exp(-excess * excess * excess * excess)


def _few_uncertain(uncertain: float) -> float:
    """The tolerance if N v/Σ entries are still uncertain. The claim is then blind to a single wrong one."""
    return (_FEW_UNCERTAIN / (uncertain + 1e-9)) ** 2


def _even_channel(rows: int, mean: float, norm_variance: float = 0.0) -> float:
    """The tolerance for an even channel, whose V ∂g/∂ω is of order one in each row and has this mean.

    Near zero overlap that mean is about mean(z²)/V − 1. Its variance is 2/M plus the relative one of |x|².
    """
    return _SIGNIFICANT * math.sqrt(1 / rows + norm_variance / 2) / (abs(mean) + 1e-9)


def sparse_norm_variance(prior: Prior, size: int) -> float:
    """What sparsity adds to the relative variance of |x|², if the non-zeros are about Gaussian."""
    return 3 * (1 / prior.sparsity - 1) / size


def _weak_precision(curvature: float, power: float, weak: float) -> float:
    """Near zero overlap the curvature is lost in its own fluctuations, and the power, of equal limit, is not.

    This is the power while both are below `weak`, and about the curvature above it.
    """
    return power * (max(curvature, 0.0) + weak) / (power + weak)


def average_reversal(new: GampState, old: GampState) -> GampState:
    """The average of two iterates. It removes a mode that alternates, and moves no fixed point."""
    new = blend(new, old, 0.5)
    new.previous = new.mean
    return new


@dataclass(slots=True)
class GampSafeguards(gamp.Safeguards):
    """For scalar variances. The claimed precision is the curvature A, and the shown one α mean(g²).

    The claim is unreliable when few entries of x are still uncertain, for an even channel, where it is a
    small difference of large terms, and for a sparse matrix, whose rows do not share one V.
    """

    columns: int
    # E x², by the student's prior.
    second_moment: float
    # Whether z and −z give the same y, and whether knowing nothing is therefore a fixed point.
    even: bool
    symmetric: bool
    # The mean number of non-zeros in a row of an i.i.d. matrix. On any other matrix it is None, and GAMP
    # stays the textbook's, since the identity does not hold.
    row_entries: float | None
    # See `sparse_norm_variance`.
    norm_variance: float = 0.0
    # The size of the random start.
    nudge: float = 0.0
    # Whether this is one level of a stack. The claims of several levels drift apart and can blow up together,
    # and a stack takes no `student_` keys, so it always goes by the shown noise.
    stacked: bool = False

    # Under a right model the steps are orthogonal as N → ∞. At finite N an outlying singular value can make
    # them alternate for ever, so below this cosine the last two iterates are averaged.
    reversal = -0.6

    def calibrate(self, g: Array, A: float, state: GampState) -> Calibration | None:
        alpha, tolerance = len(g) / self.columns, 0.0
        if self.row_entries is not None and self.stacked:
            tolerance = math.inf
        elif self.row_entries is not None:
            if state.calibration:
                tolerance = _few_uncertain(self.columns * state.variance / state.calibration.Sigma)
            if self.even:
                tolerance += _even_channel(len(g), state.variance * A / alpha, self.norm_variance)
            if self.row_entries < self.columns:
                tolerance += _FEW_NON_ZEROS / self.row_entries
        if A > 0 and tolerance < _NEGLIGIBLE and not self.even:
            return Calibration(1 / A)
        power = alpha * mean_square(g)
        if power == 0:
            return None
        # A likelihood that is not log-concave can give a negative curvature, which no variance expresses.
        textbook = A if A > 0 else min(power, 1 / self.second_moment)
        weight = consistency(power, A, tolerance) if tolerance else 0.0
        # Fᵀg + A x̂ is read as signal · x plus Gaussian noise of variance `noise`.
        signal = A
        if self.symmetric or A <= 0:
            signal = _weak_precision(A, power, min(1, 10 * self.columns ** (-1 / 3)) / self.second_moment)
        signal = weight * signal + (1 - weight) * textbook
        noise = weight * power + (1 - weight) * textbook
        return Calibration(noise / signal / signal, signal / noise, weight)

    def settle(self, new: GampState, old: GampState) -> GampState:
        if new.cosine < self.reversal and self.row_entries is not None:
            new = average_reversal(new, old)
        if not (self.symmetric and new.calibration):
            return new
        power = mean_square(new.mean) if self.nudge else math.inf
        # Near zero overlap A changes sign as V passes mean(z²), so an undamped step would throw V far off.
        undamped = 0.0 if power < _NEAR_ZERO * self.second_moment else new.calibration.measured_share
        new.variance += VARIANCE_DAMPING * (1 - undamped) * (old.variance - new.variance)

        # A wrong first V can shrink the random start to nothing, although it would grow at the final V. The
        # iteration is linear there, so it is scaled back up, as in a power method, until V has settled.
        least = (0.1 * self.nudge) ** 2
        if 0 < power < least and abs(new.variance - old.variance) > _SETTLED * old.variance:
            factor = math.sqrt(least / power)
            new.mean = new.previous = factor * new.mean
            new.onsager *= factor
        return new


@dataclass(slots=True)
class MeasuredNoise(gamp.Safeguards):
    """For a denoiser that has no model of the data: Σ is always what the residuals show."""

    iid: bool

    # As in `GampSafeguards`. For soft thresholding the cosine of two steps is about −½ even as N → ∞.
    reversal = -0.85

    def calibrate(self, g: Array, A: float, state: GampState) -> Calibration | None:
        """For the score of `scalar.ResidualOutput`, whose A is α."""
        power = mean_square(g)
        return Calibration(power / A, 1 / power, 1.0) if power else None

    def settle(self, new: GampState, old: GampState) -> GampState:
        return average_reversal(new, old) if new.cosine < self.reversal and self.iid else new


@dataclass(slots=True)
class VampSafeguards:
    """For scalar variances. It bounds them, and measures them where the claim is unreliable."""

    # E x², by the student's prior.
    second_moment: float
    # Whether z and −z give the same y, and whether knowing nothing is therefore a fixed point.
    even: bool
    symmetric: bool

    def score(self, output: Output, state: VampState) -> Scored | None:
        assert state.prediction is not None
        omega, V = state.prediction
        g, slope = output.score(omega, V)
        power, weight = mean_square(g), 0.0
        if self.even and power:
            tolerance = _even_channel(len(g), V * slope) + _few_uncertain(_uncertain_entries(state))
            weight = consistency(power, -slope, tolerance)

            # A V that is too small feeds on itself here. One step of expectation-maximisation corrects it.
            V = max(V + weight * V * V * (power + slope), LEAST_VARIANCE)
            g, slope = output.score(omega, V)
            power = mean_square(g)
        if power * V < LEAST_VARIANCE:
            return None
        precision = -slope
        if precision <= 0 or self.symmetric:
            weak = _weak_precision(precision, power, 1 / self.second_moment)
            precision = weak if precision <= 0 else weight * weak + (1 - weight) * precision
        return Scored(g, -slope, precision, min(V, 1 / precision))

    def calibrate(self, field: Message, state: VampState) -> Message:
        """Σ is at least what the residuals show, so a small system notices a mistake that it is sure of."""
        (R, Sigma), (r, a), tolerance = field, state.x, _few_uncertain(_uncertain_entries(state))
        if tolerance < _NEGLIGIBLE:
            return field
        # Under a right model R and r are x plus independent noises, of the variances Σ and a.
        excess = mean_square_distance(R, r) / (a + Sigma)
        return Message(R, Sigma * excess ** consistency(excess, 1.0, tolerance)) if excess > 1 else field

    def extrinsic_variance(self, v: float, Sigma: float, carry: Any) -> float:
        widest = min(WIDEST * self.second_moment, _LARGEST_RATIO * Sigma)
        return max(min(v, Sigma) / max(1 - v / Sigma, Sigma / (Sigma + widest)), LEAST_VARIANCE)


def _uncertain_entries(state: VampState) -> float:
    """N v/Σ, the denoiser's number of degrees of freedom."""
    return len(state.mean) * (state.variance / state.field.variance if state.field else 1.0)
