"""Independent entries that are zero or ±1/√(density · N)."""

from dataclasses import dataclass

import numpy as np

from ampsweep.core.key import key
from ampsweep.core.protocol import Cost
from ampsweep.ensembles.base import IidEnsemble, MatrixSpec
from ampsweep.numerics.jit import Array
from ampsweep.operators.base import Operator
from ampsweep.operators.bits import sign_matrix_cost
from ampsweep.operators.dense import is_small
from ampsweep.operators.sparse import PackedSigns, ScatteredSigns

# From this density on, two bits an entry are quicker than a list of the non-zeros.
_PACKED = 0.03


@dataclass(frozen=True)
class Sparse(IidEnsemble, name="sparse"):
    """Independent entries that are zero or ±1/√(`density`·N)."""

    density: float = key("the chance that an entry of the matrix is not zero", gt=0, le=1)

    def row_entries(self, columns: int) -> float:
        return self.density * columns

    def entries(self, rng: np.random.Generator, shape: tuple[int, int]) -> Array:
        uniform = rng.random(shape)
        return np.copysign((uniform < self.density) * self.density**-0.5, uniform - self.density / 2)

    def draw(self, rng: np.random.Generator, spec: MatrixSpec) -> Operator:
        if spec.dense or is_small(spec.shape, np.dtype(float)):
            return super().draw(rng, spec)
        scale = (self.density * spec.shape[1]) ** -0.5
        if self.density < _PACKED:
            return ScatteredSigns(rng, spec.shape, self.density, scale)
        return PackedSigns(rng, spec.shape, self.density, scale, spec.dtype)

    def cost(self, spec: MatrixSpec, products: float) -> Cost:
        entries = spec.shape[0] * spec.shape[1]
        if spec.dense or is_small(spec.shape, np.dtype(float)):
            return super().cost(spec, products) + Cost(0, 16 * entries)
        if self.density < _PACKED:
            listed = self.density * entries
            return Cost(5e-8 * listed + products * (6e-6 + 1e-9 * listed), 40 * listed)
        half = sign_matrix_cost(spec.shape, spec.dtype, products)
        return half + half + Cost(1.2e-9 * entries, entries / 4)
