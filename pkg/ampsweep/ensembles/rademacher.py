"""Independent entries ±1/√N."""

from dataclasses import dataclass

import numpy as np

from ampsweep.core.protocol import Cost
from ampsweep.ensembles.base import IidEnsemble, MatrixSpec
from ampsweep.numerics.jit import Array
from ampsweep.operators.base import Operator
from ampsweep.operators.bits import SignMatrix, random_bits, sign_matrix_cost


@dataclass(frozen=True)
class Rademacher(IidEnsemble, name="rademacher"):
    """Independent entries ±1/√N."""

    def entries(self, rng: np.random.Generator, shape: tuple[int, int]) -> Array:
        return np.where(rng.integers(2, size=shape, dtype=bool), 1.0, -1.0)

    def draw(self, rng: np.random.Generator, spec: MatrixSpec) -> Operator:
        if spec.dense:
            return super().draw(rng, spec)
        return SignMatrix(random_bits(rng, spec.shape), spec.shape, spec.dtype, spec.shape[1] ** -0.5)

    def cost(self, spec: MatrixSpec, products: float) -> Cost:
        if spec.dense:
            return super().cost(spec, products)
        return sign_matrix_cost(spec.shape, spec.dtype, products)
