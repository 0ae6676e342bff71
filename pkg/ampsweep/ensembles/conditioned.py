"""Haar singular vectors and a chosen condition number (Rangan, Schniter and Fletcher, arXiv:1610.03082)."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ampsweep.core.key import key
from ampsweep.core.protocol import Cost
from ampsweep.ensembles.base import MatrixSpec
from ampsweep.ensembles.factored import FactoredEnsemble, rotated, rotated_cost
from ampsweep.numerics.jit import Array
from ampsweep.numerics.quadrature import panels
from ampsweep.operators.factored import Core, Factored
from ampsweep.spectra.gram import Gram


@dataclass(frozen=True)
class Conditioned(FactoredEnsemble, name="conditioned"):
    """Haar singular vectors, and singular values that are spaced geometrically."""

    kappa: float = key("the largest singular value over the smallest", ge=1, le=1e10, typical=10.0)

    def factored(self, rng: np.random.Generator, spec: MatrixSpec) -> Factored:
        values = self.kappa ** -np.linspace(0, 1, min(spec.shape))
        values *= math.sqrt(spec.shape[0] / (values @ values))
        return rotated(Core(values), self.kappa, rng, spec)

    def factored_cost(self, spec: MatrixSpec, products: float) -> Cost:
        return rotated_cost(self.kappa, spec, products)

    def spectrum(self, alpha: float) -> Gram:
        return Gram.of_shape(alpha, *self._rule) if self.kappa > 1 else Gram.flat(alpha)

    @cached_property
    def _rule(self) -> tuple[Array, Array]:
        """A quadrature rule for the eigenvalues λ, whose logarithm is uniform.

        Panels of width 2 in ln λ are enough, since 1/(λ + ridge) has no pole within π of that axis.
        """
        span = 2 * math.log(self.kappa)
        nodes, weights = panels(np.linspace(-span, 0, math.ceil(span / 2) + 1), 10)
        return np.exp(nodes), weights
