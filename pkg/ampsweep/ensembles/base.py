"""The law of the measurement matrix F, scaled so that E tr(FᵀF) = M."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ampsweep.core.component import Component
from ampsweep.core.protocol import Cost
from ampsweep.numerics.jit import Array
from ampsweep.operators.base import Operator
from ampsweep.operators.dense import Dense, dense_cost
from ampsweep.operators.factored import Factored, factor, factor_cost
from ampsweep.spectra.gram import Gram


@dataclass(frozen=True)
class MatrixSpec:
    """What a run asks of an ensemble: the shape of the matrix, and what a sampler may take advantage of."""

    shape: tuple[int, int]
    # The least precision that products need.
    dtype: np.dtype
    # `sampler: dense`: draw the whole matrix, the same one whatever is asked of it.
    dense: bool = False
    # Only FᵀF matters, as for the linear channel, so `factored` may leave out a Haar factor on the left.
    isotropic: bool = False
    # Fᵀ is applied only to combinations of earlier products F x, as for the linear channel without noise.
    closed: bool = False


@dataclass(frozen=True)
class Ensemble(Component, ABC, package="ampsweep.ensembles"):
    """A law of random matrices. A subclass writes `draw` and `cost`, and `spectrum` for VAMP's theory."""

    # Independent entries of mean zero: the matrices for which GAMP's state evolution holds.
    iid: ClassVar[bool] = False
    # Whether a new row has the covariance I/N. If not, the generalisation errors need `unseen_rows`.
    isotropic_rows: ClassVar[bool] = True

    @abstractmethod
    def draw(self, rng: np.random.Generator, spec: MatrixSpec) -> Operator:
        """One matrix of the shape `spec.shape`. All its randomness must come from `rng`."""

    @abstractmethod
    def cost(self, spec: MatrixSpec, products: float) -> Cost:
        """The cost of drawing the matrix and of `products` products, half of them with its transpose."""

    def check(self, shape: tuple[int, int]) -> None:
        """Raise `StudyError` if there is no matrix of this shape."""

    def unseen_rows(self, shape: tuple[int, int]) -> Array:
        """Rows that a student who is trained on a matrix of this shape has not seen, on the same scale.

        The generalisation errors are measured on them where `isotropic_rows` is false. There may be none.
        """
        return np.empty((0, shape[1]))

    @property
    def columns(self) -> int | None:
        """N, if the ensemble fixes it."""
        return None

    @property
    def largest_alpha(self) -> float:
        return math.inf

    def row_entries(self, columns: int) -> float | None:
        """The mean number of non-zeros in a row of an i.i.d. matrix. None for any other."""
        return columns if self.iid else None

    def spectrum(self, alpha: float) -> Gram | None:
        """The eigenvalues of FᵀF as N → ∞. They give VAMP its theory, for generic singular vectors."""
        return Gram.marchenko_pastur(alpha) if self.iid else None

    def factored(self, rng: np.random.Generator, spec: MatrixSpec) -> Factored:
        """The matrix in the form that VAMP needs. By default it is drawn in full and decomposed."""
        matrix = self.draw(rng, replace(spec, dtype=np.dtype(float), dense=True))
        entries = matrix.toarray()
        return factor(np.asarray(entries, np.result_type(entries, float)))

    def factored_cost(self, spec: MatrixSpec, products: float) -> Cost:
        """The cost of `factored`, and of `products` products with each of its factors."""
        return self.cost(replace(spec, dense=True), 1) + factor_cost(spec.shape, products)


@dataclass(frozen=True)
class IidEnsemble(Ensemble):
    """A subclass needs only `entries`. It overrides `draw` and `cost` if it has a faster sampler."""

    iid = True

    @abstractmethod
    def entries(self, rng: np.random.Generator, shape: tuple[int, int]) -> Array:
        """Independent entries of mean 0 and variance 1."""

    def draw(self, rng: np.random.Generator, spec: MatrixSpec) -> Operator:
        # Always in double precision, so that the reference sampler shares no rounding with the fast ones.
        matrix = np.require(self.entries(rng, spec.shape), float, ["C", "W"])
        matrix *= spec.shape[1] ** -0.5
        return Dense(matrix)

    def cost(self, spec: MatrixSpec, products: float) -> Cost:
        drawing = Cost(1e-8 * spec.shape[0] * spec.shape[1], 0)
        return drawing + dense_cost(spec.shape, np.dtype(float), products)
