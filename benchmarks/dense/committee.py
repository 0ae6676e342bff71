"""The K = 2 committee with binary weights, by the same AMP, on a full float64 matrix."""

import itertools

import numpy as np
from scipy.special import ndtr, owens_t

from benchmarks.dense.matrices import iid
from benchmarks.dense.script import Array, Instance, Keys, Steps, Stopwatch, follow, mean_square, shape

CORNERS = np.array([[1.0, 1], [1, -1], [-1, 1], [-1, -1]])


def score(y: Array, omega: Array, covariance: Array) -> tuple[Array, Array]:
    """g = ∇ ln P(y | ω) and the sum of −∂g/∂ω, from the bivariate normal distribution function."""
    deviation = np.sqrt(np.diag(covariance))[:, None]
    rho = np.clip(covariance[0, 1] / deviation.prod(), -0.9999, 0)
    h = omega / deviation + 1e-100
    slant = (h[::-1] - rho * h) / np.sqrt(1 - rho**2)
    marginal, density = ndtr(h).sum(0), np.exp(-h * h / 2) / np.sqrt(2 * np.pi)
    both = marginal / 2 - owens_t(h, slant / h).sum(0) - (h[0] * h[1] < 0) / 2
    # P(+1) = both, P(−1) = both + 1 − marginal, and P(0) is the rest.
    of_both, of_marginal = np.where(y == 0, -2, 1), (y == 0) - 1.0 * (y < 0)
    chance = np.maximum(of_both * both + of_marginal * marginal + (y < 0), 0) + 1e-7
    g = density * (of_both * ndtr(slant) + of_marginal) / chance
    mixed = np.sum(of_both * density[0] * np.exp(-(slant[0] ** 2) / 2) / chance) / np.sqrt(
        2 * np.pi * (1 - rho**2)
    )
    curvature = mixed * np.array([[-rho, 1], [1, -rho]]) - np.diag((h * g).sum(1))
    return g / deviation, (g @ g.T - curvature) / deviation / deviation.T


def prepare(keys: Keys, rng: np.random.Generator, watch: Stopwatch) -> Instance:
    (m, n), F = shape(keys), iid(keys, rng)
    x = rng.choice([-1.0, 1.0], (2, n))
    y = np.sign(np.sign(x @ F.T).sum(0))

    def steps() -> Steps:
        mean, covariance, reaction = np.zeros((2, n)), np.eye(2), np.zeros((2, m))
        for iteration in itertools.count(1):
            g, slope = score(y, mean @ F.T - reaction, covariance)
            field = g @ F + slope @ mean / n
            if iteration == 6:
                field += rng.standard_normal((2, n)) * np.sqrt(1e-3 / n)
            logits = CORNERS @ field - slope[0, 1] / n * CORNERS.prod(1, keepdims=True)
            weight = np.exp(logits - logits.max(0))
            weight /= weight.sum(0)
            new = CORNERS.T @ weight
            spread = (CORNERS.T * weight.mean(1)) @ CORNERS - new @ new.T / n + 1e-12 * np.eye(2)
            distance = mean_square(new - mean)
            final = np.trace(spread) < 1e-6 and distance < 0.05 * np.trace(covariance)
            share = min(0.7, 0.2 / np.sqrt(distance)) if iteration > 6 and not final else 1
            mean = mean + share * (new - mean)
            covariance += share * (spread - covariance)
            reaction += share * (spread @ g - reaction)
            # While the units are still alike, small steps are no sign of rest.
            yield mean, min(covariance[0, 0], mean_square(mean[0] - mean[1]))

    def error(mean: Array) -> float:
        return min(mean_square(mean - x), mean_square(mean[::-1] - x))

    return Instance(lambda: follow(steps(), error, keys), 2 * F.nbytes)
