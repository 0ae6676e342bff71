"""Compressed sensing and linear regression."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ampsweep.channels.averages import FieldLaw, fisher, free_entropy
from ampsweep.channels.base import Channel
from ampsweep.channels.continuous import ContinuousChannel
from ampsweep.channels.generalisation import gen_mse
from ampsweep.channels.hidden_layer import LayerAverages, layer_averages
from ampsweep.numerics.elementary import at, log_normal, store
from ampsweep.numerics.jit import Array, kernel
from ampsweep.numerics.quadrature import bump


@dataclass(frozen=True)
class Linear(ContinuousChannel, name="linear"):
    """y = z."""

    gaussian = True

    @property
    def noiseless(self) -> bool:
        return not self.noise

    @property
    def exact_share(self) -> float:
        return float(self.noiseless)

    def _respond(self, rng: np.random.Generator, u: Array) -> Array:
        return u

    def _evaluate(self, y: Array, omega: Array, S: Array | float, out: Array) -> float:
        return _evaluate(y, omega, S, out)

    def _moments(self, omega: Array, S: Array) -> tuple[Array, Array]:
        return omega.copy(), S + np.zeros(omega.shape)

    def _edges(self, S: Array) -> Array:
        return np.empty(0)

    def _output_edges(self, omega: Array, S: Array, sigma: Array | float) -> Array:
        return bump(omega, np.sqrt(S + sigma))

    def _layer(self, R: Array, sigma: Array, omega: Array, S: Array, out: Array) -> None:
        _evaluate(R, omega, S + sigma, out[:3])
        out[3:] = omega + S * out[1], S * sigma / (S + sigma)


@fisher.register
def _fisher(channel: Linear, m: ArrayLike, V: ArrayLike) -> Array:
    with np.errstate(divide="ignore"):
        return 1 / (np.add(V, channel.noise) + np.zeros(np.shape(m)))


@free_entropy.register
def _free_entropy(channel: Linear, m: ArrayLike, V: ArrayLike) -> Array:
    return 0.5 * np.log(_fisher(channel, m, V) / (math.tau * math.e))


@gen_mse.register
def _gen_mse(channel: Linear, law: FieldLaw) -> Array:
    if law.student is None or law.student.gaussian:
        return np.add(law.V, channel.noise) + np.subtract(law.slope, 1) ** 2 * law.q
    return gen_mse.dispatch(Channel)(channel, law)


@layer_averages.register
def _layer_averages(channel: Linear, m: ArrayLike, V: ArrayLike, sigma: ArrayLike) -> LayerAverages:
    m, S, sigma = np.broadcast_arrays(m, channel._add_noise(V), sigma)
    spread = S + sigma
    return LayerAverages(
        -0.5 * np.log(math.tau * math.e * spread), 1 / spread, m + S * S / spread, S * sigma / spread
    )


@kernel
def _evaluate(y: Array, omega: Array, S: Array | float, out: Array) -> float:
    total = 0.0
    for i in range(y.size):
        residual, precision = y[i] - omega[i], 1.0 / at(S, i)
        total += store(out, i, log_normal(residual, at(S, i)), residual * precision, -precision)
    return total
