"""Ensembles that are drawn through their singular values and vectors."""

from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from ampsweep.core.protocol import Cost
from ampsweep.ensembles.base import Ensemble, MatrixSpec
from ampsweep.operators.base import Operator
from ampsweep.operators.factored import Core, Factored, Leading
from ampsweep.operators.haar import haar, haar_cost
from ampsweep.spectra.gram import Gram

# The left factor may be in single precision only if VAMP amplifies its rounding errors by at most this much.
_SINGLE_CONDITION = 10


@dataclass(frozen=True)
class FactoredEnsemble(Ensemble):
    """A subclass draws F = U C Vᵀ in factors, which then serve GAMP too."""

    @abstractmethod
    def factored(self, rng: np.random.Generator, spec: MatrixSpec) -> Factored: ...

    @abstractmethod
    def factored_cost(self, spec: MatrixSpec, products: float) -> Cost: ...

    def draw(self, rng: np.random.Generator, spec: MatrixSpec) -> Operator:
        return self.factored(rng, replace(spec, isotropic=False))

    def cost(self, spec: MatrixSpec, products: float) -> Cost:
        return self.factored_cost(replace(spec, isotropic=False), products)


@dataclass(frozen=True)
class OrthogonalEnsemble(FactoredEnsemble):
    """Orthogonal rows, or orthogonal columns if α > 1: part of one square orthogonal matrix."""

    @abstractmethod
    def rows(self, rng: np.random.Generator, count: int, n: int, spec: MatrixSpec) -> Operator:
        """`count` orthonormal rows of length n."""

    def factored(self, rng: np.random.Generator, spec: MatrixSpec) -> Factored:
        m, n = spec.shape
        if m <= n:
            return Factored(Leading(m, m), Core(np.ones(m)), self.rows(rng, m, n, spec))
        left = Leading(n, m) if spec.isotropic else self.rows(rng, n, m, left_spec(spec, 1))
        return Factored(left, Core(np.full(n, (m / n) ** 0.5)), Leading(n, n))

    def spectrum(self, alpha: float) -> Gram:
        return Gram.flat(alpha)


def rotated(core: Core, condition: float, rng: np.random.Generator, spec: MatrixSpec) -> Factored:
    """U C Vᵀ with independent Haar factors. `condition` is that of C, roughly."""
    (m, n), rank = spec.shape, core.shape[0]
    right = haar(n, rng, spec.dtype, spec.dense)
    left = None if spec.isotropic else haar(m, rng, left_spec(spec, condition).dtype, spec.dense)
    return Factored(Leading(rank, m, left), core, Leading(rank, n, right))


def rotated_cost(condition: float, spec: MatrixSpec, products: float) -> Cost:
    """The cost of `rotated`, and of that many products with each of its factors."""
    m, n = spec.shape
    right = haar_cost(n, spec.dtype, spec.dense, products)
    if spec.isotropic:
        return right
    return right + haar_cost(m, left_spec(spec, condition).dtype, spec.dense, products)


def left_spec(spec: MatrixSpec, condition: float) -> MatrixSpec:
    """`spec`, in double precision if VAMP would amplify the rounding errors of the left factor.

    It amplifies them by the condition number, and just above α = 1 by N/(M − N).
    """
    m, n = spec.shape
    amplified = max(condition, n / (m - n) if m > n else 1)
    return spec if amplified <= _SINGLE_CONDITION else replace(spec, dtype=np.dtype(float))
