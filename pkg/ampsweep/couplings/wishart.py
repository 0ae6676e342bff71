"""The Hopfield model with Gaussian patterns."""

from dataclasses import dataclass

import numpy as np

from ampsweep.core.errors import StudyError
from ampsweep.core.key import key
from ampsweep.core.protocol import Cost
from ampsweep.couplings.base import CouplingOrder, FromEntries
from ampsweep.numerics.jit import Array
from ampsweep.spectra.base import Empirical, Spectrum
from ampsweep.spectra.limits import MarchenkoPastur
from ampsweep.spectra.tridiagonal import wishart


@dataclass(frozen=True)
class Wishart(FromEntries, name="wishart"):
    """β X Xᵀ less its mean eigenvalue, for Gaussian X of size N × `load` N and variance 1/N."""

    load: float = key("the number of patterns per spin", gt=0, le=1e6)

    def patterns(self, size: int) -> int:
        return round(self.load * size)

    def limit(self, beta: float) -> Spectrum:
        return MarchenkoPastur(self.load, beta, -beta * self.load)

    def sample(self, rng: np.random.Generator, order: CouplingOrder) -> Empirical:
        product = wishart(order.size, self.patterns(order.size), rng)
        return product.affine(order.beta, -order.beta * product.diagonal.mean())

    def entries(self, rng: np.random.Generator, size: int) -> Array:
        patterns = rng.standard_normal((size, self.patterns(size)))
        product = patterns @ patterns.T / size
        return product - product.diagonal().mean() * np.eye(size)

    def cost(self, order: CouplingOrder) -> Cost:
        entries = order.size * self.patterns(order.size) if order.dense else 0
        return super().cost(order) + Cost(entries * (1e-8 + 3e-11 * order.size), 8 * entries)

    def check(self, size: int) -> None:
        if not self.patterns(size):
            raise StudyError(f"`load` = {self.load} gives no pattern at N = {size}; raise `load` or `N`")
