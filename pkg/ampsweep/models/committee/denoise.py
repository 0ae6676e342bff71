"""The posterior of one input's K weights given R and Σ: P(x) exp(b·x − xᵀAx/2), with A = Σ⁻¹ and b = A R."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from scipy.linalg.lapack import dgesv, dsyev

from ampsweep.message_passing.protocols import Estimate
from ampsweep.numerics.elementary import exp
from ampsweep.numerics.jit import Array, kernel, leaf
from ampsweep.operators.multiply import inner_products

# Binary weights are enumerated, for about this many pairs of an input and a configuration at a time.
_CHUNK = 2**12
MOST_BINARY_UNITS = 16


class GaussianWeights:
    def denoise(self, R: Array, Sigma: Array, carry: Any) -> Estimate:
        precision = _inverse(Sigma)
        field = precision @ R
        # The vote is not log-concave, so A can collapse just as b surges, and the weights would overshoot. In
        # state evolution E b bᵀ = A + A², so A is held above 0.7 of what b implies, which moves no
        # fixed point.
        least = 0.7 * map_eigenvalues(
            field @ field.T / R.shape[1], lambda power: np.sqrt(0.25 + abs(power)) - 0.5
        )
        precision = least + map_eigenvalues(precision - least, lambda excess: np.maximum(excess, 0))
        covariance = _inverse(_identity(len(R)) + precision)
        return covariance @ field, covariance, None


class BinaryWeights:
    def denoise(self, R: Array, Sigma: Array, carry: Any) -> Estimate:
        precision = _inverse(Sigma)
        return *binary_posterior(precision @ R, precision), None


def binary_posterior(field: Array, precision: Array) -> tuple[Array, Array]:
    """The means, for a K × N field b, and the covariance averaged over the inputs."""
    mean = np.empty(field.shape)
    return mean, _enumerate(_corners(len(field)), field, precision, mean)


def map_eigenvalues(matrix: Array, function: Callable[[Array], Array]) -> Array:
    """The symmetric matrix with the same eigenvectors, and `function` of the eigenvalues."""
    values, vectors = dsyev(matrix)[:2]  # NumPy's `eigh` takes ten times as long for so small a matrix.
    return vectors * function(values) @ vectors.T


def _inverse(matrix: Array) -> Array:
    """Quicker than NumPy's, and it lets NaN through."""
    return dgesv(matrix, _identity(len(matrix)))[2].T


_identity = cache(np.eye)


@kernel
def _enumerate(corners: Array, field: Array, precision: Array, mean: Array) -> Array:
    count, (K, N) = len(corners), field.shape
    energy = ((corners @ precision) * corners).sum(1) / 2
    share, width = np.zeros(count), max(_CHUNK // count, 16)
    for start in range(0, N, width):
        fields = np.empty((K, min(width, N - start)))
        for k in range(K):
            _copy(field[k, start:], fields[k], fields.shape[1])
        weights = corners @ fields
        top, total = np.full(weights.shape[1], -np.inf), np.zeros(weights.shape[1])
        for corner in range(count):
            row, own = weights[corner], energy[corner]
            for i in range(len(row)):
                top[i] = row[i] - own if row[i] - own > top[i] else top[i]
        for corner in range(count):
            row, own = weights[corner], energy[corner]
            for i in range(len(row)):
                row[i] = exp(row[i] - own - top[i])
                total[i] += row[i]
        for i in range(len(total)):
            total[i] = 1 / total[i]
        for corner in range(count):
            row, mass = weights[corner], 0.0
            for i in range(len(row)):
                row[i] *= total[i]
                mass += row[i]
            share[corner] += mass
        part = corners.T @ weights
        for k in range(K):
            _copy(part[k], mean[k, start:], part.shape[1])
    return ((corners.T * share) @ corners - inner_products(mean, mean)) / N


@leaf
def _copy(source: Array, target: Array, count: int) -> None:
    """A plain loop vectorises, and Numba's assignment to a slice does not."""
    for i in range(count):
        target[i] = source[i]


@cache
def _corners(K: int) -> Array:
    return 2.0 * (np.arange(2**K)[:, None] >> np.arange(K) & 1) - 1
