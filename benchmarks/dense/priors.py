"""Each prior draws a signal, and gives the posterior's means and mean variance for R = x + √Σ u."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_ndtr

from benchmarks.dense.script import Array, Keys


class Prior(NamedTuple):
    mean: float
    power: float
    sample: Callable[[np.random.Generator, int], Array]
    denoise: Callable[[Array, float], tuple[Array, float]]


def gaussian() -> Prior:
    return Prior(
        0, 1, lambda rng, n: rng.standard_normal(n), lambda R, sigma: (R / (1 + sigma), sigma / (1 + sigma))
    )


def rademacher() -> Prior:
    def denoise(R: Array, sigma: float) -> tuple[Array, float]:
        mean = np.tanh(R / sigma)
        return mean, 1 - mean @ mean / len(R)

    return Prior(0, 1, lambda rng, n: rng.choice([-1.0, 1.0], n), denoise)


def gauss_bernoulli(rho: float) -> Prior:
    def denoise(R: Array, sigma: float) -> tuple[Array, float]:
        shrink = 1 / (1 + sigma)
        active = expit(np.log(rho / (1 - rho) * np.sqrt(sigma * shrink)) + R * R * (shrink / sigma / 2))
        mean = active * R * shrink
        return mean, (active.sum() * sigma * shrink + mean @ (R * shrink - mean)) / len(R)

    return Prior(0, rho, lambda rng, n: (rng.random(n) < rho) * rng.standard_normal(n), denoise)


def bernoulli(rho: float) -> Prior:
    def denoise(R: Array, sigma: float) -> tuple[Array, float]:
        mean = expit(np.log(rho / (1 - rho)) + (R - 0.5) / sigma)
        return mean, mean @ (1 - mean) / len(R)

    return Prior(rho, rho, lambda rng, n: 1.0 * (rng.random(n) < rho), denoise)


def sparse_rademacher(rho: float) -> Prior:
    def denoise(R: Array, sigma: float) -> tuple[Array, float]:
        field = R / sigma
        active = expit(np.log(rho / (1 - rho) / 2) + np.logaddexp(field, -field) - 0.5 / sigma)
        mean = active * np.tanh(field)
        return mean, (active.sum() - mean @ mean) / len(R)

    return Prior(0, rho, lambda rng, n: (rng.random(n) < rho) * rng.choice([-1.0, 1.0], n), denoise)


def sparse_exponential(rho: float) -> Prior:
    def denoise(R: Array, sigma: float) -> tuple[Array, float]:
        t = (R - sigma) / np.sqrt(sigma)
        log_mills = log_ndtr(t) + t * t / 2 + np.log(2 * np.pi) / 2
        active, slab = expit(np.log(rho / (1 - rho) * np.sqrt(sigma)) + log_mills), t + np.exp(-log_mills)
        mean = np.sqrt(sigma) * active * slab
        return mean, (sigma * (active @ (1 + t * slab)) - mean @ mean) / len(R)

    return Prior(rho, 2 * rho, lambda rng, n: (rng.random(n) < rho) * rng.exponential(size=n), denoise)


_PRIORS: dict[str, Callable[..., Prior]] = {
    law.__name__: law
    for law in (gaussian, rademacher, gauss_bernoulli, bernoulli, sparse_rademacher, sparse_exponential)
}


def prior_of(keys: Keys) -> Prior:
    law = _PRIORS[keys["prior"]]
    return law(keys["rho"]) if "rho" in keys else law()
