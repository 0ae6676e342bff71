"""The random orthogonal model on a fixed basis: Opper and Çakmak's equation 34."""

from dataclasses import dataclass

import numpy as np

from ampsweep.core.protocol import Cost
from ampsweep.operators.transforms import signed_dct, transform_cost
from ampsweep.symmetric_ensembles.base import Rotated, SymmetricSpec
from ampsweep.symmetric_ensembles.rom import RandomOrthogonal


@dataclass(frozen=True)
class SignedCosines(RandomOrthogonal, name="signed_dct"):
    """Eigenvalues ±β in random order, and the eigenvectors of a randomly signed cosine transform."""

    def draw(self, rng: np.random.Generator, spec: SymmetricSpec) -> Rotated:
        return Rotated(signed_dct(spec.size, rng), self.sample(rng, spec))

    def cost(self, spec: SymmetricSpec) -> Cost:
        return transform_cost(spec.size, spec.products)
