"""The random orthogonal model on a fixed basis: Opper and Çakmak's equation 34."""

from dataclasses import dataclass

import numpy as np

from ampsweep.core.protocol import Cost
from ampsweep.couplings.base import CouplingOrder, Rotated
from ampsweep.couplings.rom import RandomOrthogonal
from ampsweep.operators.transforms import signed_dct, transform_cost


@dataclass(frozen=True)
class SignedCosines(RandomOrthogonal, name="signed_dct"):
    """Eigenvalues ±β in random order, and the eigenvectors of a randomly signed cosine transform."""

    def draw(self, rng: np.random.Generator, order: CouplingOrder) -> Rotated:
        return Rotated(signed_dct(order.size, rng), self.sample(rng, order))

    def cost(self, order: CouplingOrder) -> Cost:
        return transform_cost(order.size, order.products)
