"""The random orthogonal model (Parisi and Potters, J. Phys. A 28, 5267, 1995)."""

from dataclasses import dataclass

import numpy as np

from ampsweep.spectra.base import Empirical, Spectrum
from ampsweep.spectra.diagonal import Diagonal
from ampsweep.spectra.limits import Signs
from ampsweep.symmetric_ensembles.base import SymmetricEnsemble, SymmetricSpec


@dataclass(frozen=True)
class RandomOrthogonal(SymmetricEnsemble, name="rom"):
    """The random orthogonal model: eigenvalues ±β in equal shares, and Haar eigenvectors."""

    def limit(self, scale: float) -> Spectrum:
        return Signs(scale)

    def sample(self, rng: np.random.Generator, spec: SymmetricSpec) -> Empirical:
        return Diagonal(np.where(rng.permutation(spec.size) % 2, -spec.scale, spec.scale))
