"""Ternary weights."""

from dataclasses import dataclass

from ampsweep.core.key import key
from ampsweep.priors.mixture import MixturePrior, Part


@dataclass(frozen=True)
class SparseRademacher(MixturePrior, name="sparse_rademacher"):
    """±1 with probability `rho`, else zero."""

    rho: float = key("the share of non-zeros", ge=1e-10, le=1, typical=0.5)

    def parts(self) -> list[Part]:
        return [(self.rho / 2, -1, 0), (1 - self.rho, 0, 0), (self.rho / 2, 1, 0)]
