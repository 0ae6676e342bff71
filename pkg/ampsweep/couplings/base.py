"""The law of the coupling matrix J = Oᵀ T O, with O orthogonal and independent of T."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ampsweep.core.component import Component
from ampsweep.core.protocol import Cost
from ampsweep.numerics.jit import Array
from ampsweep.operators.base import Operator
from ampsweep.operators.dense import Dense
from ampsweep.operators.haar import haar, haar_cost
from ampsweep.operators.running import Running
from ampsweep.spectra.base import Empirical, Ratio, Spectrum
from ampsweep.spectra.diagonal import Diagonal


@dataclass(frozen=True)
class CouplingOrder:
    """The matrix that is wanted."""

    size: int
    beta: float
    dense: bool = False
    # How many products with O to expect. It steers the cost, never the law.
    products: float = 0
    # Whether products with O may be taken in single precision.
    single: bool = False

    @property
    def dtype(self) -> type:
        return np.float32 if self.single and not self.dense else float


@dataclass(frozen=True)
class Rotated:
    """One matrix J = Oᵀ T O."""

    rotation: Operator
    spectrum: Empirical

    @classmethod
    def of(cls, matrix: Array) -> "Rotated":
        values, vectors = np.linalg.eigh(matrix)
        return cls(Dense(vectors.T), Diagonal(values))

    def apply(self, ratio: Ratio, x: Array) -> Array:
        """ratio(J) x."""
        return self.rotation.adjoint(self.spectrum.apply(ratio, self.rotation.forward(x)))


@dataclass(frozen=True)
class Couplings(Component, ABC, package="ampsweep.couplings"):
    """A subclass gives its spectrum, in the limit and at size N. O is Haar unless it overrides `draw`."""

    @abstractmethod
    def limit(self, beta: float) -> Spectrum:
        """The eigenvalues of J as N → ∞. They are proportional to `beta`."""

    @abstractmethod
    def sample(self, rng: np.random.Generator, order: CouplingOrder) -> Empirical:
        """T."""

    def draw(self, rng: np.random.Generator, order: CouplingOrder) -> Rotated:
        spectrum = self.sample(rng, order)
        rotation = haar(order.size, rng, order.dtype, order.dense, order.products)
        return Rotated(rotation if order.dtype is float else Running(rotation), spectrum)

    def cost(self, order: CouplingOrder) -> Cost:
        return haar_cost(order.size, order.dtype, order.dense, order.products)

    def check(self, size: int) -> None:
        """Raise `StudyError` if there is no matrix of this size."""


@dataclass(frozen=True)
class FromEntries(Couplings):
    """An ensemble that is defined by its entries. `sampler: dense` draws those and diagonalises."""

    @abstractmethod
    def entries(self, rng: np.random.Generator, size: int) -> Array:
        """J at β = 1."""

    def draw(self, rng: np.random.Generator, order: CouplingOrder) -> Rotated:
        if order.dense:
            return Rotated.of(order.beta * self.entries(rng, order.size))
        return super().draw(rng, order)

    def cost(self, order: CouplingOrder) -> Cost:
        return super().cost(order) + Cost(0, 16 * order.size**2 if order.dense else 0)
