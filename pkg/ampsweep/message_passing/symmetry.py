"""What the data cannot tell about x: nothing, its sign, its phase or the order of its rows.

An estimate is aligned with the truth before it is scored.
"""

import numpy as np

from ampsweep.numerics.jit import Array
from ampsweep.numerics.norms import mean_square_distance, nearer_sign_distance


class Symmetry:
    """No symmetry: an estimate is scored as it is."""

    def align(self, estimate: Array, truth: Array) -> Array:
        """Of the estimates that are equivalent to this one, the closest to `truth`."""
        return estimate

    def error(self, estimate: Array, truth: Array) -> float:
        """The mean squared error per entry, after alignment."""
        return mean_square_distance(self.align(estimate, truth), truth)


class PhaseSymmetry(Symmetry):
    """x cannot be told from x times a complex number of modulus one."""

    def align(self, estimate: Array, truth: Array) -> Array:
        overlap = np.vdot(estimate, truth)
        return estimate * (overlap / abs(overlap)) if overlap else estimate


class SignSymmetry(PhaseSymmetry):
    """A real x cannot be told from −x."""

    def error(self, estimate: Array, truth: Array) -> float:
        return nearer_sign_distance(estimate, truth)


class OrderSymmetry(Symmetry):
    """The K rows of x, such as a committee's hidden units, can stand in any order."""

    def align(self, estimate: Array, truth: Array) -> Array:
        from scipy.optimize import linear_sum_assignment

        return estimate[linear_sum_assignment(truth @ estimate.T, maximize=True)[1]]
