"""The base class of priors. A prior is the law of one entry x of the signal.

Message passing reduces the problem to finding x from R = x + N(0, Σ). The theory writes m̂ for 1/Σ, and a and
v for the posterior mean and variance.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ampsweep.core.component import Component
from ampsweep.core.errors import StudyError
from ampsweep.numerics.broadcast import elementwise, in_blocks
from ampsweep.numerics.jit import Array
from ampsweep.numerics.quadrature import TINY, column, panels, within

# The theory works on this many values of m̂ at once.
_BLOCK = 32


class Moments(NamedTuple):
    """The posterior of x given R."""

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
    """A prior draws x, solves the scalar problem, and averages over it.

    To write one, start from `MixturePrior` or `DensityPrior`.
    """

    @property
    @abstractmethod
    def mean(self) -> float:
        """E x."""

    @property
    @abstractmethod
    def second_moment(self) -> float:
        """Q = E x²."""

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
        """The chance that x is not an atom. It is the information dimension, the limit of m̂·mmse(m̂)."""

    @abstractmethod
    def sample(self, rng: np.random.Generator, size: int) -> Array:
        """Draw a signal.

        Parameters
        ----------
        rng
            The source of random numbers.
        size
            The number of entries.

        Returns
        -------
        A vector of independent entries.
        """

    @abstractmethod
    def _posterior(self, R: Array, sigma: Array | float, out: Array) -> float:
        """Write each element's `Moments` with `elementary.store`, and return the sum of the variances."""

    @abstractmethod
    def _edges(self, sigma: Array) -> Array:
        """Panel edges that cover the density of R, and resolve it and the posterior (see `quadrature`)."""

    @cached_property
    def variance(self) -> float:
        """Q − (E x)²."""
        return self.second_moment - self.mean**2

    @cached_property
    def sparsity(self) -> float:
        """The share of non-zeros."""
        return self.continuous_weight + sum(mass for value, mass in self.atoms.items() if value)

    @property
    def entropy(self) -> float:
        """The entropy of x in nats. It is infinite unless the prior is discrete."""
        return math.inf if self.continuous_weight else -sum(p * math.log(p) for p in self.atoms.values() if p)

    def posterior(self, R: ArrayLike, sigma: ArrayLike) -> Moments:
        """Solve the scalar problem for each element.

        Parameters
        ----------
        R
            The noisy observations of x.
        sigma
            The variance Σ of their noise.

        Returns
        -------
        The `Moments` of x, in the shape to which the arguments broadcast.
        """
        return Moments(*elementwise(self._posterior, 3, R, np.add(sigma, TINY)))

    def denoise(self, R: Array, sigma: float) -> tuple[Array, float]:
        """The part of `posterior` that an iteration of message passing needs, in one pass.

        Parameters
        ----------
        R
            A vector of noisy observations of x.
        sigma
            One noise variance for all entries.

        Returns
        -------
        The vector of posterior means, and the average of the posterior variances.
        """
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
        """A rule that averages any function of R, such as a student's estimate.

        Parameters
        ----------
        sigma
            The true variance of R − x.
        student, gain, claimed
            If a student is given, the nodes also resolve `student.posterior(gain·R, claimed)`. By default
            `claimed` is `sigma`.
        edges
            Values of R at which the function has a kink.

        Returns
        -------
        Weights that add up to one, and the nodes, along a new last axis.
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
        """The prior's half of state evolution.

        Parameters
        ----------
        m_hat
            The precision 1/Σ, from 0 to infinity, in an array of any shape.

        Returns
        -------
        The overlap m = E a² and the error V = E v. They add up to Q, and a small one keeps its digits.
        """
        overlap, mmse = in_blocks(self._overlap_and_mmse, _BLOCK, m_hat)
        return overlap, mmse

    def mmse(self, m_hat: ArrayLike) -> Array:
        """The least mean squared error of x at the precision m̂."""
        return self.overlap_and_mmse(m_hat)[1]

    def information(self, m_hat: ArrayLike) -> Array:
        """The mutual information I(x; R) = m̂Q/2 − Φ_X at the precision m̂, in nats."""
        return in_blocks(self._information_and_entropy, _BLOCK, m_hat)[0]

    def free_entropy(self, m_hat: ArrayLike) -> Array:
        """Φ_X = E ln E_x exp(m̂ x x* + √m̂ x u − m̂x²/2) (Barbier et al., arXiv:1708.03395)."""
        return in_blocks(self._information_and_entropy, _BLOCK, m_hat)[1]

    @cached_property
    def _largest_m_hat(self) -> float:
        """Beyond this m̂, rounding blurs the nodes around an atom, so averages use their asymptote."""
        size = self.second_moment / self.sparsity
        if self.variance < 1e-11 * size:
            raise StudyError(
                f"`{self.name}` is too nearly constant for the theory: the variance of x must be at least "
                "1e-11 times the mean square of its non-zeros"
            )
        return 1e20 / size

    def _overlap_and_mmse(self, m_hat: Array) -> tuple[Array, Array]:
        weight, _, mean, variance = self.rule(1 / np.clip(m_hat, TINY, self._largest_m_hat))
        mmse = np.vecdot(weight, variance) * (self._largest_m_hat / np.maximum(m_hat, self._largest_m_hat))
        overlap = np.where(m_hat > 0, np.vecdot(weight, mean * mean), self.mean**2)
        Q = self.second_moment
        return np.where(overlap < mmse, overlap, Q - mmse), np.where(overlap < mmse, Q - overlap, mmse)

    def _information_and_entropy(self, m_hat: Array) -> tuple[Array, Array]:
        sigma = 1 / np.clip(m_hat, TINY, self._largest_m_hat)
        R, weight = panels(np.sort(self._edges(sigma)))
        log_density = self.posterior(R, column(sigma)).log_partition
        weight *= np.exp(log_density)
        # I = h(R) − h(R | x).
        surprise = -log_density - 0.5 * np.log(math.tau * math.e * column(sigma))
        information = np.vecdot(weight, surprise) / weight.sum(-1)
        if self.continuous_weight:
            information += 0.5 * self.continuous_weight * np.log(np.maximum(m_hat / self._largest_m_hat, 1))
        else:
            information[m_hat >= self._largest_m_hat] = self.entropy
        total = m_hat * self.second_moment / 2
        with np.errstate(invalid="ignore"):
            free_entropy = np.where(np.isinf(m_hat), np.inf, total - information)
        # Those differences lose their digits for a small m̂. There, Φ_X' = m/2 is integrated instead.
        weak = m_hat * self.second_moment < 0.1 * self.sparsity
        if weak.any():
            nodes, weights = panels(np.array([0.0, 1.0]))
            overlaps = self.overlap_and_mmse(column(m_hat[weak]) * nodes)[0]
            free_entropy[weak] = m_hat[weak] * (overlaps @ weights) / 2
            information[weak] = total[weak] - free_entropy[weak]
        return information, free_entropy
