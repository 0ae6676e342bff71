"""What the models share in which a teacher's N unknowns are measured by M rows of a random matrix."""

from dataclasses import dataclass, replace
from typing import Any, Self

from ampsweep.core.component import Keys
from ampsweep.core.errors import StudyError
from ampsweep.core.key import choice, key
from ampsweep.ensembles.base import Ensemble
from ampsweep.models.iterative import Iterative


@dataclass(frozen=True)
class Measured(Iterative):
    ensemble: Ensemble = choice("the law of the matrix F", "gaussian")
    alpha: float = key("measurements per unknown, M/N", ge=1e-12, le=1e6, typical=1.0)
    target_mse: float = key("a run that gets below it has recovered the signal", 1e-8, role="solver", gt=0)

    control = "alpha"

    @classmethod
    def from_keys(cls, keys: Keys) -> Self:
        return cls.with_parts(keys, keys.read(cls, "ensemble"))

    @classmethod
    def with_parts(cls, keys: Keys, ensemble: Ensemble, **parts: Any) -> Self:
        """The model with these fields, and the rest from `keys`. A matrix file gives `N` its default."""
        if ensemble.columns:
            parts["N"] = keys.read(cls, "N", default=ensemble.columns)
        model, largest = keys.build(cls, ensemble=ensemble, **parts), ensemble.largest_alpha
        # The stand-in for an `alpha` that the sweep has yet to choose must be one that the matrix can give.
        return replace(model, alpha=largest) if model.alpha > largest and not keys.has("alpha") else model

    @property
    def M(self) -> int:
        return round(self.alpha * self.N)

    def check(self) -> None:
        super().check()
        if self.M < 1:
            raise StudyError(f"`alpha` = {self.alpha} gives no rows at N = {self.N}: raise `alpha` or `N`")
        self.ensemble.check((self.M, self.N))

    def realised(self, name: str, value: float) -> float:
        return round(value * self.N) / self.N if name == "alpha" else value
