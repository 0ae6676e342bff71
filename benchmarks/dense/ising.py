"""The TAP iterations as a plain NumPy script: draw the matrix, factor it, iterate."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy.optimize import brentq

from benchmarks.dense.matrices import cosines, haar
from benchmarks.dense.script import Array, Instance, Keys, Result, Stopwatch, mean_square

# The mean squared step that dense products reach before rounding, and the cap on iterations.
_TARGET, _LIMIT = 1e-28, 500
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(60)
_load = lru_cache(maxsize=1)(np.load)


def goe(rng: np.random.Generator, n: int) -> Array:
    square = rng.standard_normal((n, n))
    return (square + square.T) / np.sqrt(2 * n)


def factors(keys: Keys, rng: np.random.Generator, watch: Stopwatch) -> tuple[Array, Array]:
    """The eigenvalues of J at β = 1, and its eigenvectors as columns."""
    n = keys["N"]
    match keys["ensemble"]:
        case "sk":
            J = goe(rng, n)
            with watch.factoring():
                return np.linalg.eigh(J)
        case "wishart":
            patterns = rng.standard_normal((n, round(keys["load"] * n)))
            with watch.factoring():
                values, vectors = np.linalg.eigh(patterns @ patterns.T / n)
            return values - values.mean(), vectors
        case "rom":
            return np.resize([1.0, -1.0], n), haar(rng, n, n, watch)
        case "signed_dct":
            return np.resize([1.0, -1.0], n), cosines(rng, n, n).T
        case "spectrum":
            return np.quantile(_load(keys["eigenvalues"]), (np.arange(n) + 0.5) / n), haar(rng, n, n, watch)
    raise ValueError(f"no dense script for the couplings {keys['ensemble']}")


def gains(values: Array, chi: float) -> Array:
    """The eigenvalues of the trace-free A = (λ − J)⁻¹/χ − 1."""
    top = values.max()
    low, high = top + 0.5 / (len(values) * chi), top + 2 / chi
    pole = brentq(lambda pole: 1 / np.mean(1 / (pole - values)) - 1 / chi, low, high, xtol=1e-15)
    return 1 / (chi * (pole - values)) - 1


def susceptibility(h: float, variance: float) -> float:
    return 1 - _WEIGHTS @ np.tanh(h + np.sqrt(variance) * _NODES) ** 2 / _WEIGHTS.sum()


def prepare(keys: Keys, rng: np.random.Generator, watch: Stopwatch) -> Instance:
    if keys["algorithm"] == "naive":
        return naive(keys, rng)
    (values, vectors), h = factors(keys, rng, watch), keys["h"]
    values = keys["beta"] * values

    def answer(variance: float) -> float:
        """(1 − χ) R'(χ), the variance of γ that follows from this one."""
        chi = susceptibility(h, variance)
        square = mean_square(gains(values, chi))
        return (1 - chi) * square / (1 + square) / chi**2

    variance = brentq(lambda v: answer(v) - v, 0, np.ptp(values) ** 2, rtol=1e-6)
    held = susceptibility(h, variance)
    held_gains, feedback = gains(values, held), min((answer(1.01 * variance) / variance - 1) / 0.01, 0.9)

    def fixed(gamma: Array) -> Array:
        return vectors @ (held_gains * ((np.tanh(h + gamma) / held - gamma) @ vectors))

    def adaptive(gamma: Array) -> Array:
        m = np.tanh(h + gamma)
        chi = 1 - mean_square(m)
        A = gains(values, chi)
        image = vectors @ (A * ((m / chi - gamma) @ vectors))
        # Newton's step for the norm of γ, which would overshoot near the line.
        share = 1 / ((1 + mean_square(A)) * (1 - feedback))
        return image * (image @ image / (gamma @ gamma)) ** ((share - 1) / 2)

    step = fixed if keys["algorithm"] == "fixed" else adaptive
    start = rng.normal(0, variance**0.5, keys["N"])
    return Instance(lambda: converge(step, start, h), 2 * vectors.nbytes)


def naive(keys: Keys, rng: np.random.Generator) -> Instance:
    """For `sk`, where R(χ) = β²χ, so that nothing is factored."""
    beta, h = keys["beta"], keys["h"]
    J = beta * goe(rng, keys["N"])
    variance = brentq(lambda v: beta**2 * (1 - susceptibility(h, v)) - v, 0, beta**2)
    onsager, start = beta**2 * susceptibility(h, variance), rng.normal(0, variance**0.5, keys["N"])

    def step(gamma: Array) -> Array:
        m = np.tanh(h + gamma)
        return J @ m - onsager * m

    return Instance(lambda: converge(step, start, h), J.nbytes)


def converge(step: Callable[[Array], Array], gamma: Array, h: float) -> Result:
    for iteration in range(1, _LIMIT + 1):  # noqa: B007
        last, gamma = gamma, step(gamma)
        if not _TARGET < mean_square(gamma - last) < 1e8:
            break
    return Result(1 - mean_square(np.tanh(h + gamma)), iteration)
