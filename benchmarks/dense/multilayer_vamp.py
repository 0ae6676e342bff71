"""Two-layer VAMP as a plain NumPy script: y = F·max(W u, 0) for a Gaussian u, with both matrices factored."""

import numpy as np

from benchmarks.dense.matrices import factors
from benchmarks.dense.multilayer import relu_layer
from benchmarks.dense.script import Instance, Keys, Steps, Stopwatch, follow, mean_square, shape

# The least variance of a message.
_TINY = 1e-14


def prepare(keys: Keys, rng: np.random.Generator, watch: Stopwatch) -> Instance:
    (_, n), k = shape(keys), round(keys["N"] / keys["layer1_ratio"])
    _, s, Vt = factors(keys, rng, watch)
    # W is tall, so it is drawn as its transpose. Rotations of the Gaussian u and of y change nothing, so
    # only W's left and F's right singular vectors are used.
    layer = {"ensemble": keys.get("layer1_ensemble", "gaussian"), "kappa": keys.get("layer1_kappa")}
    _, w, Ut = factors(layer | {"N": n, "alpha": k / n}, rng, watch)
    w = w * np.sqrt(n / k)
    x, noise = np.maximum((w * rng.standard_normal(k)) @ Ut, 0), keys.get("noise", 0.0)
    y = s * (Vt @ x) + np.sqrt(noise) * rng.standard_normal(len(s))

    def steps() -> Steps:
        """The layer's messages are N(r, a) on x and N(p, b) on z = W u. It receives N(R, Σ) and N(ω, V)."""
        r, a = np.full(n, (2 * np.pi) ** -0.5), 0.5 - 0.5 / np.pi
        omega, V = np.zeros(n), 1.0
        while True:
            trust = s * s / (s * s + noise / a)
            share = trust.sum() / n
            R = r + (trust * (y / s - Vt @ r) / share) @ Vt
            sigma = max(a * (1 - share) / share, _TINY)

            g, slope, _, _ = relu_layer(R, sigma, omega, V)
            p, b = omega - g / slope, max(-1 / slope - V, _TINY)
            # A Gaussian prior's message is the prior itself, so the inner linear step is a fixed ridge.
            trust = w * w / (w * w + b)
            share = trust.sum() / n
            omega, V = ((trust * (Ut @ p)) @ Ut - share * p) / (1 - share), b * share / (1 - share)

            _, _, mean, variance = relu_layer(R, sigma, omega, V)
            yield mean, variance
            onsager = min(variance / sigma, 0.99)
            r, a = (mean - onsager * R) / (1 - onsager), max(sigma * onsager / (1 - onsager), _TINY)

    traffic = 2 * (Vt.nbytes + Ut.nbytes)
    return Instance(lambda: follow(steps(), lambda mean: mean_square(mean - x), keys), traffic)
