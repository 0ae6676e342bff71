"""What the models share in which a teacher's N unknowns are measured by M rows of a random matrix."""

from dataclasses import dataclass

from ampsweep.core.errors import StudyError
from ampsweep.core.key import choice, key
from ampsweep.ensembles.base import Ensemble
from ampsweep.models.iterative import Iterative


@dataclass(frozen=True)
class Measured(Iterative):
    ensemble: Ensemble = choice("the law of the matrix F", "gaussian")
    alpha: float = key("measurements per unknown, M/N", gt=0, le=1e6, typical=1.0)
    target_mse: float = key("a run that gets below it has recovered the signal", 1e-8, role="solver", gt=0)

    control = "alpha"

    @property
    def M(self) -> int:
        return round(self.alpha * self.N)

    def check(self) -> None:
        if self.M < 1:
            raise StudyError(f"`alpha` = {self.alpha} gives no rows at N = {self.N}: raise `alpha` or `N`")
        self.ensemble.check((self.M, self.N))

    def realised(self, name: str, value: float) -> float:
        return round(value * self.N) / self.N if name == "alpha" else value
