"""K × K matrices with one value on the diagonal and another off it, held as their two eigenvalues."""

from typing import NamedTuple


class Modes(NamedTuple):
    """The eigenvalues of a matrix with d on its diagonal and c elsewhere. For K = 1 both are d."""

    # d + (K − 1) c, along (1, ..., 1). It describes what the units share.
    common: float
    # d − c, on the K − 1 other directions. It describes what tells the units apart: their specialisation.
    specific: float

    def trace(self, K: int) -> float:
        return self.common + (K - 1) * self.specific


class OrderParameters(NamedTuple):
    """The overlap q and the posterior covariance V = 1 − q. Both are kept, since either can be tiny."""

    overlap: Modes
    variance: Modes


# The student who equals the teacher.
EXACT = OrderParameters(Modes(1.0, 1.0), Modes(0.0, 0.0))
