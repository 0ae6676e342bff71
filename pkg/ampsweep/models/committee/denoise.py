"""The posterior of one input's K weights, ∝ P(x) exp(b·x − xᵀAx/2)."""

from functools import cache

import numpy as np

from ampsweep.numerics.elementary import exp
from ampsweep.numerics.jit import Array, kernel
from ampsweep.priors.base import Prior

# Binary weights are enumerated, for about this many pairs of an input and a configuration at a time.
_CHUNK = 2**12
MOST_BINARY_UNITS = 16


def denoise(prior: Prior, field: Array, precision: Array) -> tuple[Array, Array]:
    """The means, for a K × N field b, and the covariance averaged over the inputs."""
    K, N = field.shape
    if prior.name == "gaussian":
        covariance = np.linalg.inv(np.eye(K) + precision)
        return covariance @ field, covariance
    mean = np.empty((K, N))
    return mean, _enumerate(_corners(K), field, precision, mean)


@kernel
def _enumerate(corners: Array, field: Array, precision: Array, mean: Array) -> Array:
    count, (K, N) = len(corners), field.shape
    energy = ((corners @ precision) * corners).sum(1) / 2
    share, width = np.zeros(count), max(_CHUNK // count, 16)
    for start in range(0, N, width):
        weights = corners @ np.ascontiguousarray(field[:, start : start + width])
        top, total = np.full(weights.shape[1], -np.inf), np.zeros(weights.shape[1])
        for corner in range(count):
            row, own = weights[corner], energy[corner]
            for i in range(len(row)):
                top[i] = max(top[i], row[i] - own)
        for corner in range(count):
            row, own = weights[corner], energy[corner]
            for i in range(len(row)):
                row[i] = exp(row[i] - own - top[i])
                total[i] += row[i]
        for corner in range(count):
            row, mass = weights[corner], 0.0
            for i in range(len(row)):
                row[i] /= total[i]
                mass += row[i]
            share[corner] += mass
        part = corners.T @ weights
        for k in range(K):
            for i in range(part.shape[1]):
                mean[k, start + i] = part[k, i]
    return ((corners.T * share) @ corners - mean @ mean.T) / N


@cache
def _corners(K: int) -> Array:
    return 2.0 * (np.arange(2**K)[:, None] >> np.arange(K) & 1) - 1
