"""A sparse signal that is never negative."""

import math
from dataclasses import dataclass

import numpy as np

from ampsweep.core.key import key
from ampsweep.numerics.elementary import at, log, log_normal, log_of, mix, normal_tail, store
from ampsweep.numerics.jit import Array, kernel
from ampsweep.numerics.quadrature import bump, join, step, within
from ampsweep.priors.base import Prior

# Panel edges for the exponential tail.
_TAIL_EDGES = np.array([1.0, 3, 6, 10, 16, 24, 34, 45])


@dataclass(frozen=True)
class SparseExponential(Prior, name="sparse_exponential"):
    """Exponential of mean 1 with probability `rho`, else zero."""

    rho: float = key("the share of non-zeros", ge=1e-10, le=1, typical=0.5)

    symmetric = False

    @property
    def mean(self) -> float:
        return self.rho

    @property
    def second_moment(self) -> float:
        return 2 * self.rho

    @property
    def atoms(self) -> dict[float, float]:
        return {0.0: 1 - self.rho} if self.rho < 1 else {}

    @property
    def continuous_weight(self) -> float:
        return self.rho

    def sample(self, rng: np.random.Generator, size: int) -> Array:
        return np.where(rng.random(size) < self.rho, rng.standard_exponential(size), 0.0)

    def _posterior(self, R: Array, sigma: Array | float, out: Array) -> float:
        return _posterior(R, sigma, float(self.rho), out)

    def _edges(self, sigma: Array) -> Array:
        deviation = np.sqrt(sigma)
        # Where R/√Σ = √Σ + u, a zero and a non-zero are about equally likely.
        odds = (1 - self.rho) / self.rho / np.sqrt(2 * np.pi * sigma)
        u = np.sqrt(2 * np.log(np.maximum(odds, np.e)))
        support = join(bump(0, deviation), bump(1, np.sqrt(1 + sigma)), _TAIL_EDGES)
        return within(support, step(sigma + u * deviation, deviation / u))


@kernel
def _posterior(R: Array, sigma: Array | float, rho: float, out: Array) -> float:
    total = 0.0
    for i in range(R.size):
        variance = at(sigma, i)
        deviation = math.sqrt(variance)
        # A non-zero's posterior is N(R − Σ, Σ), cut off at zero.
        t = (variance - R[i]) / deviation
        mass, _, excess, spread = normal_tail(t)
        # Σ/2 − R plus the exponent of that mass, in a form that does not cancel.
        exponent = -0.5 * R[i] * R[i] / variance if t > 0.0 else 0.5 * variance - R[i]
        zero, slab = (log(1.0 - rho) + log_normal(R[i], variance), 1.0), (log(rho) + exponent, mass[1])
        z, mean, second = mix(zero, 0.0, 0.0, slab, deviation * excess, variance * spread)
        total += store(out, i, log_of(z), mean, second)
    return total
