"""The spectra of large random matrices, in closed form."""

import math
from dataclasses import dataclass

from ampsweep.spectra.base import Spectrum


@dataclass(frozen=True)
class Semicircle(Spectrum):
    """Wigner's law with standard deviation `scale`."""

    scale: float = 1.0

    def r_transform(self, w: float) -> float:
        return self.scale**2 * w

    def r_slope(self, w: float) -> float:
        return self.scale**2

    @property
    def green_at_edge(self) -> float:
        return 1 / self.scale if self.scale else math.inf


@dataclass(frozen=True)
class Signs(Spectrum):
    """The eigenvalues ±`scale` in equal shares, as in the random orthogonal model."""

    scale: float = 1.0

    def r_transform(self, w: float) -> float:
        return 2 * self.scale**2 * w / (1 + math.hypot(1, 2 * self.scale * w))

    def r_slope(self, w: float) -> float:
        root = math.hypot(1, 2 * self.scale * w)
        return 2 * self.scale**2 / (root * (1 + root))


@dataclass(frozen=True)
class MarchenkoPastur(Spectrum):
    """`scale` X Xᵀ + `shift`, for X of size N × `ratio` N with entries of variance 1/N."""

    ratio: float
    scale: float = 1.0
    shift: float = 0.0

    def r_transform(self, w: float) -> float:
        return self.shift + self.scale * self.ratio / (1 - self.scale * w)

    def r_slope(self, w: float) -> float:
        return self.ratio * (self.scale / (1 - self.scale * w)) ** 2

    @property
    def green_at_edge(self) -> float:
        return 1 / (self.scale * (1 + math.sqrt(self.ratio))) if self.scale else math.inf
