"""VAMP as a plain NumPy script: draw the matrix, factor it, iterate."""

import numpy as np

from benchmarks.dense.channels import channel_of
from benchmarks.dense.matrices import factors
from benchmarks.dense.priors import prior_of
from benchmarks.dense.script import Array, Instance, Keys, Steps, Stopwatch, follow, mean_square, shape

# The least variance of a message.
_TINY = 1e-14


def prepare(keys: Keys, rng: np.random.Generator, watch: Stopwatch) -> Instance:
    (m, n), (U, s, Vt), prior = shape(keys), factors(keys, rng, watch), prior_of(keys)
    channel, linear = channel_of(keys, prior.power), keys["channel"] == "linear"
    x = prior.sample(rng, n)

    def left(z: Array) -> Array:
        return z if U is None else U @ z

    def left_inverse(z: Array) -> Array:
        return z if U is None else z @ U

    y = channel.measure(rng, left(s * (Vt @ x)))

    def steps() -> Steps:
        """The prior's message is N(r, a), the channel's N(p, b), and the one to the channel N(ω, V)."""
        r, a = np.full(n, float(prior.mean)), prior.power - prior.mean**2
        r_seen = s * (Vt @ r)
        if linear:
            p_seen, b = left_inverse(y), keys.get("noise", 0.0)
        else:
            omega, V = left(r_seen), a
        while True:
            if not linear:
                g, dg = channel.score(y, omega, V)
                gain = -1 / np.mean(dg)
                p, b = omega + gain * g, max(gain - V, _TINY)
                p_seen = left_inverse(p)
            trust = s * s / (s * s + b / a)
            share = trust.sum() / n
            field, sigma = r + (trust * (p_seen - r_seen) / (s * share)) @ Vt, a * (1 - share) / share
            mean, variance = prior.denoise(field, sigma)
            yield mean, variance
            slope = min(variance / sigma, 0.99)
            r, a = (mean - slope * field) / (1 - slope), max(sigma * slope / (1 - slope), _TINY)
            r_seen = s * (Vt @ r)
            if not linear:
                trust = s * s / (s * s + b / a)
                share = trust.sum() / m
                omega = (left(r_seen + trust * (p_seen - r_seen)) - share * p) / (1 - share)
                V = b * share / (1 - share)

    traffic = 2 * (Vt.nbytes + (0 if linear or U is None else U.nbytes))
    return Instance(lambda: follow(steps(), lambda mean: mean_square(mean - x), keys), traffic)
