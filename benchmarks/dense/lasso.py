"""AMP with soft thresholding as a plain NumPy script, for noiseless linear sensing."""

from functools import cache

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.stats import norm

from benchmarks.dense.matrices import iid
from benchmarks.dense.priors import prior_of
from benchmarks.dense.script import Instance, Keys, Steps, Stopwatch, follow, mean_square, shape


@cache
def minimax_level(rho: float) -> float:
    def risk(t: float) -> float:
        return rho * (1 + t * t) + 2 * (1 - rho) * ((1 + t * t) * norm.sf(t) - t * norm.pdf(t))

    return minimize_scalar(risk, bounds=(0, 5)).x


def prepare(keys: Keys, rng: np.random.Generator, watch: Stopwatch) -> Instance:
    (m, n), F, level = shape(keys), iid(keys, rng), minimax_level(keys["rho"])
    x = prior_of(keys).sample(rng, n)
    y = F @ x

    def steps() -> Steps:
        a, residual = np.zeros(n), np.zeros(m)
        while True:
            residual = y - F @ a + np.count_nonzero(a) / m * residual
            field, sigma = a + residual @ F * (n / m), mean_square(residual) * n / m
            a = np.sign(field) * np.maximum(abs(field) - level * np.sqrt(sigma), 0)
            yield a, sigma

    return Instance(lambda: follow(steps(), lambda a: mean_square(a - x), keys), 2 * F.nbytes)
