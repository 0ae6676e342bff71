"""What algorithms and theory ask of a prior: the problem of finding x from R = x + √Σ·u, u ~ N(0, 1)."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ampsweep.core.component import Component
from ampsweep.numerics.broadcast import elementwise, in_blocks
from ampsweep.numerics.jit import Array
from ampsweep.numerics.quadrature import TINY, column, panels, within

# Beyond this m̂, rounding blurs the nodes around an atom, and the leading asymptote is the more accurate.
_SHARPEST = 1e20
_BLOCK = 32


class Moments(NamedTuple):
    # The logarithm of R's density: ln ∫ P(x) N(R; x, Σ) dx.
    log_partition: Array
    mean: Array
    variance: Array


class PriorRule(NamedTuple):
    """A quadrature rule for the joint law of x and R: nodes for R, and x's moments given each."""

    weight: Array
    R: Array
    mean: Array
    variance: Array


@dataclass(frozen=True)
class Prior(Component, ABC, package="ampsweep.priors"):
    """The law of one entry of the signal. Arguments broadcast, except in `denoise`."""

    @property
    @abstractmethod
    def mean(self) -> float: ...

    @property
    @abstractmethod
    def second_moment(self) -> float:
        """Q."""

    @property
    @abstractmethod
    def symmetric(self) -> bool:
        """Whether x and −x have the same law."""

    @property
    def atoms(self) -> dict[float, float]:
        """The values that x takes with a probability above zero, and their probabilities."""
        return {}

    @property
    @abstractmethod
    def continuous_weight(self) -> float:
        """What the atoms leave. It is the information dimension, and the limit of m̂·mmse(m̂)."""

    @abstractmethod
    def sample(self, rng: np.random.Generator, size: int) -> Array: ...

    @abstractmethod
    def _posterior(self, R: Array, sigma: Array | float, out: Array) -> float:
        """Write each element's `Moments` with `elementary.store`, and return the sum of the variances."""

    @abstractmethod
    def _edges(self, sigma: Array) -> Array:
        """Panel edges that span R's law, and resolve it and the posterior."""

    @property
    def variance(self) -> float:
        return self.second_moment - self.mean**2

    @property
    def sparsity(self) -> float:
        """The share of non-zeros."""
        return self.continuous_weight + sum(mass for value, mass in self.atoms.items() if value)

    @property
    def entropy(self) -> float:
        """In nats. Infinite unless the prior is discrete."""
        return math.inf if self.continuous_weight else -sum(p * math.log(p) for p in self.atoms.values() if p)

    def posterior(self, R: ArrayLike, sigma: ArrayLike) -> Moments:
        return Moments(*elementwise(self._posterior, 3, R, np.add(sigma, TINY)))

    def denoise(self, R: Array, sigma: float) -> tuple[Array, float]:
        """The posterior means of a vector, and the average of its variances."""
        mean = np.empty(R.size)
        return mean, self._posterior(R, sigma + TINY, mean) / R.size

    def rule(
        self,
        sigma: ArrayLike,
        student: "Prior | None" = None,
        gain: ArrayLike = 1.0,
        claimed: ArrayLike | None = None,
        edges: ArrayLike | None = None,
    ) -> PriorRule:
        """Nodes lie along a new last axis.

        They also resolve `student.posterior(gain·R, claimed)`, and a function of R with kinks at `edges`.
        """
        sigma = np.asarray(sigma, dtype=float) + TINY
        features = [] if edges is None else [np.asarray(edges, dtype=float)]
        if student is not None:
            belief = sigma if claimed is None else np.asarray(claimed, dtype=float) + TINY
            features.append(student._edges(belief) / (column(gain) + TINY))
        R, weight = panels(within(self._edges(sigma), *features))
        log_density, mean, variance = self.posterior(R, column(sigma))
        return PriorRule(weight * np.exp(log_density), R, mean, variance)

    def overlap_and_mmse(self, m_hat: ArrayLike) -> tuple[Array, Array]:
        """m = E a² and V = E v at Σ = 1/m̂. They add up to Q, and each keeps its digits when it is small."""
        overlap, mmse = in_blocks(self._overlap_and_mmse, _BLOCK, m_hat)
        return overlap, mmse

    def mmse(self, m_hat: ArrayLike) -> Array:
        return self.overlap_and_mmse(m_hat)[1]

    def information(self, m_hat: ArrayLike) -> Array:
        """I(x; R) = m̂Q/2 − Φ_X, in nats."""
        return in_blocks(self._potentials, _BLOCK, m_hat)[0]

    def free_entropy(self, m_hat: ArrayLike) -> Array:
        """Φ_X = E ln E_x exp(m̂ x x* + √m̂ x u − m̂x²/2) (Barbier et al., arXiv:1708.03395)."""
        return in_blocks(self._potentials, _BLOCK, m_hat)[1]

    def _overlap_and_mmse(self, m_hat: Array) -> tuple[Array, Array]:
        weight, _, mean, variance = self.rule(1 / np.clip(m_hat, TINY, _SHARPEST))
        mmse = np.vecdot(weight, variance) * (_SHARPEST / np.maximum(m_hat, _SHARPEST))
        overlap = np.where(m_hat > 0, np.vecdot(weight, mean * mean), self.mean**2)
        Q = self.second_moment
        return np.where(overlap < mmse, overlap, Q - mmse), np.where(overlap < mmse, Q - overlap, mmse)

    def _potentials(self, m_hat: Array) -> tuple[Array, Array]:
        sigma = 1 / np.clip(m_hat, TINY, _SHARPEST)
        R, weight = panels(np.sort(self._edges(sigma)))
        log_density = self.posterior(R, column(sigma)).log_partition
        weight *= np.exp(log_density)
        # I = h(R) − h(R | x).
        surprise = -log_density - 0.5 * np.log(math.tau * math.e * column(sigma))
        information = np.vecdot(weight, surprise) / weight.sum(-1)
        if self.continuous_weight:
            information += 0.5 * self.continuous_weight * np.log(np.maximum(m_hat / _SHARPEST, 1))
        else:
            information[m_hat >= _SHARPEST] = self.entropy
        bound = m_hat * self.second_moment / 2
        with np.errstate(invalid="ignore"):
            free_entropy = np.where(np.isinf(m_hat), np.inf, bound - information)
        # Those differences cancel where R says little. There, integrate Φ_X' = m/2 instead.
        weak = m_hat * self.second_moment < 0.1 * self.sparsity
        if weak.any():
            nodes, weights = panels(np.array([0.0, 1.0]))
            overlaps = self.overlap_and_mmse(column(m_hat[weak]) * nodes)[0]
            free_entropy[weak] = m_hat[weak] * (overlaps @ weights) / 2
            information[weak] = bound[weak] - free_entropy[weak]
        return information, free_entropy
