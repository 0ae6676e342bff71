"""Eigenvalues from the user's file."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from ampsweep.core.component import SUMMARY_SUFFIX
from ampsweep.core.key import key
from ampsweep.numerics.jit import Array
from ampsweep.readers.arrays import read_vector
from ampsweep.readers.layout import Layout
from ampsweep.spectra.base import Empirical, Spectrum
from ampsweep.spectra.diagonal import Diagonal
from ampsweep.symmetric_ensembles.base import SymmetricEnsemble, SymmetricSpec


@dataclass(frozen=True)
class Listed(SymmetricEnsemble, Layout, name="spectrum"):
    """β times the eigenvalues in a file, and Haar eigenvectors. Each size N takes their N even quantiles."""

    eigenvalues: Path = key("a file with one row or one column of eigenvalues")

    @property
    def values(self) -> Array:
        stat = self.eigenvalues.stat()
        return _sorted(self, stat.st_mtime_ns, stat.st_size)

    def limit(self, scale: float) -> Spectrum:
        return Diagonal(scale * self.values)

    def sample(self, rng: np.random.Generator, spec: SymmetricSpec) -> Empirical:
        values = self.values
        return Diagonal(spec.scale * values[(2 * np.arange(spec.size) + 1) * values.size // (2 * spec.size)])

    def check(self, size: int) -> None:
        self.limit(1.0)

    def summary(self, quick: bool) -> dict[str, Array]:
        return {self.label("eigenvalues"): self.values}


@lru_cache(maxsize=16)
def _sorted(ensemble: Listed, *_changes_with: int) -> Array:
    if ensemble.eigenvalues.suffix == SUMMARY_SUFFIX:
        return np.load(ensemble.eigenvalues)[ensemble.label("eigenvalues")]
    return np.sort(read_vector(ensemble.eigenvalues, layout=ensemble))
