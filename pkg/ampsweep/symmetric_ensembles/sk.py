"""The Sherrington-Kirkpatrick model."""

import math
from dataclasses import dataclass

import numpy as np

from ampsweep.numerics.jit import Array
from ampsweep.spectra.base import Empirical, Spectrum
from ampsweep.spectra.limits import Semicircle
from ampsweep.spectra.tridiagonal import goe
from ampsweep.symmetric_ensembles.base import FromEntries, SymmetricSpec


@dataclass(frozen=True)
class SherringtonKirkpatrick(FromEntries, name="sk"):
    """Sherrington-Kirkpatrick: β times a GOE matrix, its diagonal included."""

    def limit(self, scale: float) -> Spectrum:
        return Semicircle(scale)

    def sample(self, rng: np.random.Generator, spec: SymmetricSpec) -> Empirical:
        return goe(spec.size, rng).affine(spec.scale)

    def entries(self, rng: np.random.Generator, size: int) -> Array:
        square = rng.standard_normal((size, size))
        return (square + square.T) / math.sqrt(2 * size)
