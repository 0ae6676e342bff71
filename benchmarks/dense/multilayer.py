"""Two-layer AMP as a plain NumPy script: y = F·max(W u, 0) for a Gaussian u, with both matrices in full."""

import numpy as np
from scipy.special import expit, log_ndtr

from benchmarks.dense.matrices import gaussian
from benchmarks.dense.script import Array, Instance, Keys, Steps, Stopwatch, follow, mean_square, shape


def relu_layer(R: Array, sigma: float, omega: Array, V: float) -> tuple[Array, float, Array, float]:
    """For z ~ N(ω, V) and R ~ N(max(z, 0), Σ): g, the mean of its derivative, and the output's moments."""
    centre, spread = (omega * sigma + R * V) / (V + sigma), V * sigma / (V + sigma)
    up, down = centre / np.sqrt(spread), -omega / np.sqrt(V)
    log_up, log_down = log_ndtr(up), log_ndtr(down)
    positive = expit(
        log_up - log_down + (R * R / sigma - (R - omega) ** 2 / (V + sigma) - np.log1p(V / sigma)) / 2
    )
    pull_up, pull_down = (
        np.exp(-t * t / 2 - p) / np.sqrt(2 * np.pi) for t, p in ((up, log_up), (down, log_down))
    )
    high, high_variance = centre + np.sqrt(spread) * pull_up, spread * (1 - pull_up * (pull_up + up))
    low, low_variance = omega - np.sqrt(V) * pull_down, V * (1 - pull_down * (pull_down + down))
    z = low + positive * (high - low)
    z_variance = positive * high_variance + (1 - positive) * (low_variance + positive * (high - low) ** 2)
    x_variance = positive * (high_variance + (1 - positive) * high * high)
    return (z - omega) / V, (z_variance.mean() / V - 1) / V, positive * high, x_variance.mean()


def prepare(keys: Keys, rng: np.random.Generator, watch: Stopwatch) -> Instance:
    (m, n), k = shape(keys), round(keys["N"] / keys["layer1_ratio"])
    F, W = gaussian(rng, m, n), gaussian(rng, n, k)
    x = np.maximum(W @ rng.standard_normal(k), 0)
    y = F @ x

    def steps() -> Steps:
        a, V, g, onsager = np.full(n, (2 * np.pi) ** -0.5), 0.5 - 0.5 / np.pi, np.zeros(m), 0.0
        u, U, omega = np.zeros(k), 1.0, np.zeros(n)
        while True:
            g = (y - F @ a + onsager * g) / V
            curvature, power = m / n / V, g @ g / n
            R, sigma = a + g @ F / curvature, power / curvature**2

            h, slope, _, _ = relu_layer(R, sigma, omega, U)
            inner_curvature, inner_power = -n / k * slope, h @ h / k
            noise = inner_power / inner_curvature**2
            u, U = (u + h @ W / inner_curvature) / (1 + noise), noise / (1 + noise)
            omega = W @ u - U * inner_curvature / inner_power * h

            _, _, a, V = relu_layer(R, sigma, omega, U)
            onsager = V * curvature / power
            yield a, V

    return Instance(lambda: follow(steps(), lambda a: mean_square(a - x), keys), 2 * (F.nbytes + W.nbytes))
