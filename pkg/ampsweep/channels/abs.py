"""Sign-less compressed sensing, or real phase retrieval."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import k0, k1

from ampsweep.channels.averages import Quantity
from ampsweep.channels.rectifier import Rectifier
from ampsweep.numerics.elementary import at, log_normal, log_of, mix, store
from ampsweep.numerics.jit import Array, kernel
from ampsweep.numerics.quadrature import TINY, bump, column, join, step, within

# Without output noise, averages depend on y and ω only through t = zω/S, a product of two normal variables.
# The density of t is a Bessel function of s = |t|·√(1 + S/m). These are the nodes of a trapezoid rule in
# ln s, and its weights for the Bessel functions K₀ and K₁.
_STEP = 0.25
_NODES = np.exp(np.arange(-32, 4, _STEP))
_K0, _K1 = _STEP / np.pi * _NODES * k0(_NODES), 2 * _STEP / np.pi * _NODES**2 * k1(_NODES)


@dataclass(frozen=True)
class Abs(Rectifier, name="abs"):
    """y = |z|."""

    even = True
    _negative_slope = 1.0

    def _clean(self, y: Array, omega: Array, S: Array | float, out: Array) -> float:
        return _evaluate(y, omega, S, out)

    def _clean_average(self, m: Array, S: Array, quantity: Quantity) -> Array:
        known, unknown = m / (m + S), np.sqrt(S / (m + S))
        t = column(np.sqrt(known)) * _NODES
        if quantity == "fisher":
            # G = 1/S − E[y² sech² t]/S², arranged as a sum of positive terms.
            return (known / (1 + unknown) + unknown * ((np.tanh(t) * np.tanh(t / 2)) @ _K1)) / S
        # Φ_out is the linear channel's, plus the entropy of the lost sign, E ln(1 + exp(−2t)).
        lost = 2 * np.cosh(t) * np.log1p(np.exp(-2 * t)) + 2 * t * np.exp(-t)
        return unknown * (lost @ _K0) - 0.5 * np.log(math.tau * math.e * S)

    def _edges(self, S: Array) -> Array:
        return join(super()._edges(S), column(np.sqrt(S)) * (-0.8, -0.3, 0.3, 0.8))

    def _output_edges(self, omega: Array, S: Array, sigma: Array | float) -> Array:
        noise = sigma + self.output_noise
        size, spread = abs(omega), S + noise
        # The sign of z is uncertain where y·ω is below the variance. Only the half with y ≥ 0 needs edges.
        sign_edges = step(0, spread / (2 * size + TINY))[..., 6:]
        edges = within(bump(size, np.sqrt(spread)), bump(0, np.sqrt(noise)), sign_edges)
        return np.maximum(edges, -9 * column(np.sqrt(noise)))


@kernel
def _evaluate(y: Array, omega: Array, S: Array | float, out: Array) -> float:
    total = 0.0
    for i in range(y.size):
        precision = 1.0 / at(S, i)
        # z is y or −y. Both weights are divided by that of the one nearer to ω, to keep their ratio precise.
        margin, log_nearer = y[i] * omega[i] * precision, log_normal(y[i] - abs(omega[i]), at(S, i))
        total_weight, g, dg = mix(
            (margin - abs(margin), 1.0),
            (y[i] - omega[i]) * precision,
            -precision,
            (-margin - abs(margin), 1.0),
            (-y[i] - omega[i]) * precision,
            -precision,
        )
        log_p = -math.inf if y[i] < 0.0 else log_nearer + log_of(total_weight)
        total += store(out, i, log_p, g, dg)
    return total
