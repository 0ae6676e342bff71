"""The randomly signed and subsampled discrete cosine transform."""

from dataclasses import dataclass

import numpy as np

from ampsweep.core.protocol import Cost
from ampsweep.ensembles.base import MatrixSpec
from ampsweep.ensembles.factored import OrthogonalEnsemble
from ampsweep.operators.base import Operator
from ampsweep.operators.transforms import signed_dct, subsampled, transform_cost


@dataclass(frozen=True)
class Dct(OrthogonalEnsemble, name="dct"):
    """Random rows of the discrete cosine transform, or columns if α > 1, with random signs."""

    def rows(self, rng: np.random.Generator, count: int, n: int, spec: MatrixSpec) -> Operator:
        return subsampled(signed_dct(n, rng, float if spec.dense else spec.dtype), count, rng)

    def factored_cost(self, spec: MatrixSpec, products: float) -> Cost:
        return transform_cost(max(spec.shape), products)
