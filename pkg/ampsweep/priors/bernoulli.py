"""A signal of zeros and ones."""

from dataclasses import dataclass

from ampsweep.core.key import key
from ampsweep.priors.mixture import MixturePrior, Part


@dataclass(frozen=True)
class Bernoulli(MixturePrior, name="bernoulli"):
    """One with probability `rho`, else zero."""

    rho: float = key("the share of non-zeros", ge=1e-10, lt=1, typical=0.5)

    def parts(self) -> list[Part]:
        return [(1 - self.rho, 0, 0), (self.rho, 1, 0)]
