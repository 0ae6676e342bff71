"""The randomly signed and subsampled Walsh-Hadamard transform."""

from dataclasses import dataclass

import numpy as np

from ampsweep.core.protocol import Cost
from ampsweep.ensembles.base import MatrixSpec
from ampsweep.ensembles.factored import OrthogonalEnsemble
from ampsweep.operators.base import Operator
from ampsweep.operators.transforms import SignedHadamard, subsampled, transform_cost


@dataclass(frozen=True)
class Hadamard(OrthogonalEnsemble, name="hadamard"):
    """Random rows of the Walsh-Hadamard transform, or columns if α > 1, with random signs."""

    def rows(self, rng: np.random.Generator, count: int, n: int, spec: MatrixSpec) -> Operator:
        return subsampled(SignedHadamard(n, rng, float if spec.dense else spec.dtype), count, rng)

    def factored_cost(self, spec: MatrixSpec, products: float) -> Cost:
        return transform_cost(max(spec.shape), products)
