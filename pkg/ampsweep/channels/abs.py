"""Sign-less compressed sensing, or real phase retrieval."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import k0, k1

from ampsweep.channels.averages import integrate_fisher, integrate_free_entropy
from ampsweep.channels.base import Channel
from ampsweep.channels.rectifier import Rectifier
from ampsweep.numerics.elementary import at, log_normal, log_of, mix, store
from ampsweep.numerics.jit import Array, kernel
from ampsweep.numerics.quadrature import TINY, bump, column, join, step, within

# Without output noise, averages depend on y and ω through t = zω/S, a product of two normal variables.
# Its law is a Bessel function of s = |t|·√(1 + S/m). This is a trapezoid rule in ln s.
_PITCH = 0.25
_NODES = np.exp(np.arange(-32, 4, _PITCH))
_K0, _K1 = _PITCH / np.pi * _NODES * k0(_NODES), 2 * _PITCH / np.pi * _NODES**2 * k1(_NODES)


@dataclass(frozen=True)
class Abs(Rectifier, name="abs"):
    """y = |z|."""

    _fold: ClassVar[float] = 1.0

    @property
    def even(self) -> bool:
        return True

    def _clean(self, y: Array, omega: Array, S: Array | float, out: Array) -> float:
        return _evaluate(y, omega, S, out)

    def _edges(self, S: Array) -> Array:
        return join(super()._edges(S), column(np.sqrt(S)) * (-0.8, -0.3, 0.3, 0.8))

    def _output_edges(self, omega: Array, S: Array, sigma: Array | float) -> Array:
        blur = sigma + self.output_noise
        size, spread = abs(omega), S + blur
        # The sign of z is in doubt while y·ω is below the spread.
        doubt = step(0, spread / (2 * size + TINY))[..., 6:]
        edges = within(bump(size, np.sqrt(spread)), bump(0, np.sqrt(blur)), doubt)
        return np.maximum(edges, -9 * column(np.sqrt(blur)))


@integrate_fisher.register
def _integrate_fisher(channel: Abs, m: Array, S: Array) -> Array:
    if channel.output_noise:
        return integrate_fisher.dispatch(Channel)(channel, m, S)
    # G = 1/S − E[y² sech² t]/S², arranged as a sum of positive terms.
    known, unknown = m / (m + S), np.sqrt(S / (m + S))
    t = column(np.sqrt(known)) * _NODES
    return (known / (1 + unknown) + unknown * ((np.tanh(t) * np.tanh(t / 2)) @ _K1)) / S


@integrate_free_entropy.register
def _integrate_free_entropy(channel: Abs, m: Array, S: Array) -> Array:
    if channel.output_noise:
        return integrate_free_entropy.dispatch(Channel)(channel, m, S)
    # The linear channel's, plus the entropy of the lost sign, E ln(1 + exp(−2t)).
    t = column(np.sqrt(m / (m + S))) * _NODES
    lost = 2 * np.cosh(t) * np.log1p(np.exp(-2 * t)) + 2 * t * np.exp(-t)
    return np.sqrt(S / (m + S)) * (lost @ _K0) - 0.5 * np.log(math.tau * math.e * S)


@kernel
def _evaluate(y: Array, omega: Array, S: Array | float, out: Array) -> float:
    total = 0.0
    for i in range(y.size):
        precision = 1.0 / at(S, i)
        # z is y or −y. Weights are relative to the nearer one's, so that their ratio keeps its digits.
        margin, near = y[i] * omega[i] * precision, log_normal(y[i] - abs(omega[i]), at(S, i))
        both, g, dg = mix(
            (margin - abs(margin), 1.0),
            (y[i] - omega[i]) * precision,
            -precision,
            (-margin - abs(margin), 1.0),
            (-y[i] - omega[i]) * precision,
            -precision,
        )
        log_p = -math.inf if y[i] < 0.0 else near + log_of(both)
        total += store(out, i, log_p, g, dg)
    return total
