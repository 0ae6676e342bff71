"""Part of a uniformly random orthogonal matrix."""

from dataclasses import dataclass

import numpy as np

from ampsweep.core.protocol import Cost
from ampsweep.ensembles.base import MatrixSpec
from ampsweep.ensembles.factored import OrthogonalEnsemble
from ampsweep.operators.base import Operator
from ampsweep.operators.factored import Leading
from ampsweep.operators.haar import haar, haar_cost


@dataclass(frozen=True)
class Haar(OrthogonalEnsemble, name="haar"):
    """Rows of a uniformly random orthogonal matrix, or its columns if α > 1."""

    def rows(self, rng: np.random.Generator, count: int, n: int, spec: MatrixSpec) -> Operator:
        return Leading(count, n, haar(n, rng, spec.dtype, spec.dense))

    def factored_cost(self, spec: MatrixSpec, products: float) -> Cost:
        m, n = spec.shape
        if m > n and spec.isotropic:
            return Cost(0, 0)
        return haar_cost(max(m, n), spec.dtype, spec.dense, products)
