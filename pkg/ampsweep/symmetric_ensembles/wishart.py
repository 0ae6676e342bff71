"""The Hopfield model with Gaussian patterns."""

from dataclasses import dataclass

import numpy as np

from ampsweep.core.errors import StudyError
from ampsweep.core.key import key
from ampsweep.core.protocol import Cost
from ampsweep.numerics.jit import Array
from ampsweep.spectra.base import Empirical, Spectrum
from ampsweep.spectra.limits import MarchenkoPastur
from ampsweep.spectra.tridiagonal import wishart
from ampsweep.symmetric_ensembles.base import FromEntries, SymmetricSpec


@dataclass(frozen=True)
class Wishart(FromEntries, name="wishart"):
    """β X Xᵀ less its mean eigenvalue, for Gaussian X of size N × `load` N and variance 1/N."""

    load: float = key("the number of patterns per spin", gt=0, le=1e6)

    def patterns(self, size: int) -> int:
        return round(self.load * size)

    def limit(self, scale: float) -> Spectrum:
        return MarchenkoPastur(self.load, scale, -scale * self.load)

    def sample(self, rng: np.random.Generator, spec: SymmetricSpec) -> Empirical:
        product = wishart(spec.size, self.patterns(spec.size), rng)
        return product.affine(spec.scale, -spec.scale * product.diagonal.mean())

    def entries(self, rng: np.random.Generator, size: int) -> Array:
        patterns = rng.standard_normal((size, self.patterns(size)))
        product = patterns @ patterns.T / size
        return product - product.diagonal().mean() * np.eye(size)

    def cost(self, spec: SymmetricSpec) -> Cost:
        entries = spec.size * self.patterns(spec.size) if spec.dense else 0
        return super().cost(spec) + Cost(entries * (1e-8 + 3e-11 * spec.size), 8 * entries)

    def check(self, size: int) -> None:
        if not self.patterns(size):
            raise StudyError(f"`load` = {self.load} gives no pattern at N = {size}; raise `load` or `N`")
