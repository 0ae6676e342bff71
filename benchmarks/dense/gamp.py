"""GAMP as a plain NumPy script: a float64 matrix, drawn in full, and two products an iteration."""

import numpy as np

from benchmarks.dense.channels import channel_of
from benchmarks.dense.lazy import PlainLazy
from benchmarks.dense.matrices import iid
from benchmarks.dense.priors import prior_of
from benchmarks.dense.script import Array, Instance, Keys, Steps, Stopwatch, follow, mean_square, shape


def prepare(keys: Keys, rng: np.random.Generator, watch: Stopwatch) -> Instance:
    return on(iid(keys, rng), keys, rng)


def on(F: Array | PlainLazy, keys: Keys, rng: np.random.Generator) -> Instance:
    (m, n), prior = shape(keys), prior_of(keys)
    channel, Q = channel_of(keys, prior.power), prior.power
    x = prior.sample(rng, n)
    y, even = channel.measure(rng, F @ x), channel.even

    def steps() -> Steps:
        a = rng.standard_normal(n) / n if even else np.full(n, float(prior.mean))
        V, reaction, step = Q - prior.mean**2, np.zeros(m), np.zeros(n)
        while True:
            g, dg = channel.score(y, F @ a - reaction, V)
            curvature, power = -m / n * np.mean(dg), g @ g / n
            gain = power * (max(curvature, 0) * Q + 1) / (power * Q + 1) if even else curvature
            new, variance = prior.denoise((g @ F + curvature * a) / gain, power / gain**2)
            last, step = step, new - a
            # Steps that alternate are damped. Otherwise many small or sparse systems would never settle.
            if step @ last < -0.6 * np.sqrt((step @ step) * (last @ last)):
                a, V = a + step / 2, (V + variance) / 2
                reaction, step = (reaction + variance * gain / power * g) / 2, np.zeros(n)
            else:
                a, V, reaction = new, variance, variance * gain / power * g
            yield a, min(V, mean_square(a)) if even else V

    def error(a: Array) -> float:
        return mean_square(a - (np.sign(a @ x) * x if even else x))

    return Instance(lambda: follow(steps(), error, keys), 16 * m * n)
