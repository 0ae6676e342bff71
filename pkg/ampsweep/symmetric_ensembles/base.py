"""The law of a symmetric matrix J = Oᵀ T O, where O is orthogonal and the independent T sets the spectrum."""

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
class SymmetricSpec:
    """What a run asks of a symmetric ensemble."""

    size: int
    # The factor on the ensemble's standard matrix, such as an inverse temperature or a noise level.
    scale: float = 1.0
    # `sampler: dense`: draw the whole matrix, the same one whatever is asked of it.
    dense: bool = False
    # How many products with O to expect. It chooses the cheapest sampler, and does not change the law.
    products: float = 0
    # Whether products with O may be taken in single precision.
    single: bool = False

    @property
    def dtype(self) -> type:
        return np.float32 if self.single and not self.dense else float


@dataclass(frozen=True)
class Rotated:
    """One matrix J = Oᵀ T O. Products with J and with its resolvents cost one product with O and with Oᵀ."""

    rotation: Operator
    spectrum: Empirical

    @classmethod
    def of(cls, matrix: Array) -> "Rotated":
        """Diagonalise a symmetric array."""
        values, vectors = np.linalg.eigh(matrix)
        return cls(Dense(vectors.T), Diagonal(values))

    def apply(self, ratio: Ratio, x: Array) -> Array:
        """ratio(J) x for one real vector. `Ratio(b=1)` gives J x, and `Ratio(a=1, c=z, d=-1)` (z − J)⁻¹ x."""
        return self.rotation.adjoint(self.spectrum.apply(ratio, self.rotation.forward(x)))


@dataclass(frozen=True)
class SymmetricEnsemble(Component, ABC, package="ampsweep.symmetric_ensembles"):
    """A subclass gives its spectrum, in the limit and at size N. O is Haar unless it overrides `draw`."""

    @abstractmethod
    def limit(self, scale: float) -> Spectrum:
        """The eigenvalues of J as N → ∞. They are proportional to `scale`."""

    @abstractmethod
    def sample(self, rng: np.random.Generator, spec: SymmetricSpec) -> Empirical:
        """Draw T: a diagonal or tridiagonal matrix with the eigenvalues of J."""

    def draw(self, rng: np.random.Generator, spec: SymmetricSpec) -> Rotated:
        spectrum = self.sample(rng, spec)
        rotation = haar(spec.size, rng, spec.dtype, spec.dense, spec.products)
        return Rotated(rotation if spec.dtype is float else Running(rotation), spectrum)

    def cost(self, spec: SymmetricSpec) -> Cost:
        return haar_cost(spec.size, spec.dtype, spec.dense, spec.products)

    def check(self, size: int) -> None:
        """Raise `StudyError` if there is no matrix of this size."""


@dataclass(frozen=True)
class FromEntries(SymmetricEnsemble):
    """An ensemble that is defined by its entries. `sampler: dense` draws those and diagonalises."""

    @abstractmethod
    def entries(self, rng: np.random.Generator, size: int) -> Array:
        """Draw J at a scale of one."""

    def draw(self, rng: np.random.Generator, spec: SymmetricSpec) -> Rotated:
        if spec.dense:
            return Rotated.of(spec.scale * self.entries(rng, spec.size))
        return super().draw(rng, spec)

    def cost(self, spec: SymmetricSpec) -> Cost:
        return super().cost(spec) + Cost(0, 16 * spec.size**2 if spec.dense else 0)
