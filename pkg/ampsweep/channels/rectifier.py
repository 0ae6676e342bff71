"""Channels that pass a positive z unchanged, and then may add noise to the output."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ampsweep.channels.averages import Quantity, average, sum_over_nodes
from ampsweep.channels.base import Channel
from ampsweep.channels.continuous import ContinuousChannel
from ampsweep.channels.hidden_layer import layer_denoise, layer_nodes, layer_score
from ampsweep.core.errors import StudyError
from ampsweep.core.key import key
from ampsweep.numerics.broadcast import elementwise
from ampsweep.numerics.elementary import Weight, at, log_normal, log_of, mix, normal_tail, store
from ampsweep.numerics.jit import Array, inline, kernel
from ampsweep.numerics.quadrature import TINY, bump, column, graded, join

# A `LayerPosterior` of one entry, with its partition function in place of the logarithm.
Posterior = tuple[Weight, float, float, float, float]

# How far the rule in `_layer_nodes` reaches, in standard deviations. With its steps it is good to 1e-7.
_HALF_WIDTH = 7.0


@dataclass(frozen=True)
class Rectifier(ContinuousChannel):
    """y = φ(z), where φ(z) = z for z > 0, and φ(z) = `_negative_slope`·|z| otherwise."""

    output_noise: float = key("the variance of Gaussian noise added after `abs` or `relu`", 0.0, ge=0)

    _negative_slope: ClassVar[float]
    _block_size = 4

    @property
    def noiseless(self) -> bool:
        return not (self.noise or self.output_noise)

    @property
    def exact_share(self) -> float:
        return (1 + self._negative_slope) / 2 * self.noiseless

    def bound(self, Q: float, teacher: Channel | None = None) -> Self:
        if 0 < self.output_noise < 1e-30 * Q:
            raise StudyError(f"`output_noise` is {self.output_noise:g}, below the rounding of y: set it to 0")
        return self

    @cached_property
    def _without_noise(self) -> Self:
        return replace(self, noise=0.0, output_noise=0.0)

    @abstractmethod
    def _clean(self, y: Array, omega: Array, S: Array | float, out: Array) -> float:
        """`_evaluate` without output noise."""

    @abstractmethod
    def _clean_average(self, m: Array, S: Array, quantity: Quantity) -> Array:
        """`average` without output noise, where a single integral is enough."""

    @property
    def _range_text(self) -> str:
        message = "without `output_noise` its outputs are not negative"
        return super()._range_text if self.output_noise else message

    def _possible(self, y: Array) -> NDArray[np.bool_]:
        return (y >= 0) | (self.output_noise > 0)

    def _respond(self, rng: np.random.Generator, u: Array) -> Array:
        y = np.maximum(u, -self._negative_slope * u) + 0.0  # Adding zero turns −0 into 0.
        return y + math.sqrt(self.output_noise) * rng.standard_normal(y.shape) if self.output_noise else y

    def _evaluate(self, y: Array, omega: Array, S: Array | float, out: Array) -> float:
        if self.output_noise:
            return _evaluate(y, omega, S, float(self.output_noise), self._negative_slope, out)
        return self._clean(y, omega, S, out)

    def _moments(self, omega: Array, S: Array) -> tuple[Array, Array]:
        mean, variance = elementwise(lambda *vectors: _moments(self._negative_slope, *vectors), 2, omega, S)
        return mean, variance + self.output_noise

    def _edges(self, S: Array) -> Array:
        sharp = bump(0, np.sqrt(S))
        return join(sharp, bump(0, np.sqrt(S + self.output_noise))) if self.output_noise else sharp

    def _layer(self, R: Array, sigma: Array, omega: Array, S: Array, out: Array) -> None:
        _layer(R, sigma, omega, S, self._negative_slope, float(self.output_noise), out)


@layer_nodes.register
def _layer_nodes(channel: Rectifier, m: Array, S: Array, sigma: Array) -> tuple[Array, Array, Array]:
    """Trapezoid rules in ω and R, whose nodes crowd towards the kink at zero."""
    size, noise = np.sqrt(m + TINY), sigma + channel.output_noise
    # For an even channel and a large y, the likelier sign of z switches within a fraction of √S in ω.
    fine = np.sqrt(S) * (0.25 if channel.even else 1.2)
    omega, outer = graded(-_HALF_WIDTH * size, _HALF_WIDTH * size, fine, 2.2 * size, 0.3)
    outer *= np.exp(-0.5 * (omega / column(size)) ** 2) / (math.sqrt(2 * math.pi) * column(size))
    if channel.even:
        omega, outer = omega[:, omega.shape[1] // 2 :], 2 * outer[:, omega.shape[1] // 2 :]
    centre, sharp, wide = np.maximum(omega, 0), column(np.sqrt(noise)), column(np.sqrt(S + noise))
    low = np.where(centre < _HALF_WIDTH * wide, -_HALF_WIDTH * sharp, centre - _HALF_WIDTH * wide)
    low, high = np.minimum(low, centre - _HALF_WIDTH * sharp), centre + _HALF_WIDTH * wide
    R, inner = graded(low, high, 2 * sharp, 3 * wide, 0.24 if channel.even else 0.16)
    return column(omega), R, column(outer) * inner


@average.register
def _average(channel: Rectifier, m: Array, S: Array, quantity: Quantity) -> Array:
    if not channel.output_noise:
        return channel._clean_average(m, S, quantity)
    omega, y, weight = _layer_nodes(channel, m, S, np.zeros(1))
    score = elementwise(channel._evaluate, 3, y, omega, S[:, None, None])
    return sum_over_nodes(score.reshape(3, m.size, -1), weight.reshape(m.size, -1), quantity)


@layer_score.register
def _layer_score(channel: Rectifier, R: Array, sigma: float, omega: Array, V: float) -> tuple[Array, float]:
    g, noise = np.empty(R.size), sigma + TINY + channel.output_noise
    return g, _evaluate(R, omega, V + channel.noise + TINY, noise, channel._negative_slope, g) / R.size


@layer_denoise.register
def _layer_denoise(channel: Rectifier, R: Array, sigma: float, omega: Array, V: float) -> tuple[Array, float]:
    mean, S, noise = np.empty(R.size), V + channel.noise + TINY, float(channel.output_noise)
    return mean, _denoise(R, sigma + TINY, omega, S, channel._negative_slope, noise, mean) / R.size


@inline
def _positive_half(R: float, sigma: float, omega: float, S: float, slope: float) -> Posterior:
    """The posterior of x = slope·z, counting only z > 0. Given R, z is a normal law cut off at zero."""
    spread = slope * slope * S + sigma
    precision = 1.0 / spread
    pull = slope * (R - slope * omega) * precision
    deviation = math.sqrt(S * sigma * precision)
    mass, hazard, excess, variance = normal_tail(-(omega * sigma + slope * R * S) * precision / deviation)
    rate = deviation / S
    return (
        (log_normal(R - slope * omega, spread) + mass[0], mass[1]),
        pull + hazard * rate,
        -slope * slope * precision - hazard * excess * rate * rate,
        slope * deviation * excess,
        (slope * deviation) ** 2 * variance,
    )


@inline
def _both_halves(R: float, sigma: float, omega: float, S: float, slope: float) -> Posterior:
    """The posterior of x = φ(z), as a mixture of z > 0 and z < 0."""
    right, left = _positive_half(R, sigma, omega, S, 1.0), _positive_half(R, sigma, -omega, S, slope)
    z, g, dg = mix(right[0], right[1], right[2], left[0], -left[1], left[2])
    _, mean, variance = mix(right[0], right[3], right[4], left[0], left[3], left[4])
    return z, g, dg, mean, variance


@kernel
def _evaluate(y: Array, omega: Array, S: Array | float, noise: float, slope: float, out: Array) -> float:
    total = 0.0
    for i in range(y.size):
        p, g, dg, _, _ = _both_halves(y[i], noise, omega[i], at(S, i), slope)
        total += store(out, i, log_of(p), g, dg)
    return total


@inline
def _noisy_output(R: float, sigma: float, omega: float, S: float, slope: float, noise: float) -> Posterior:
    """The posterior of x = φ(z) + N(0, `noise`)."""
    z, g, dg, mean, variance = _both_halves(R, sigma + noise, omega, S, slope)
    kept, lost = sigma / (sigma + noise), noise / (sigma + noise)
    return z, g, dg, kept * mean + lost * R, kept * (noise + kept * variance)


@kernel
def _layer(R: Array, sigma: Array, omega: Array, S: Array, slope: float, noise: float, out: Array) -> None:
    for i in range(R.size):
        z, out[1, i], out[2, i], out[3, i], out[4, i] = _noisy_output(
            R[i], sigma[i], omega[i], S[i], slope, noise
        )
        out[0, i] = log_of(z)


@kernel
def _denoise(
    R: Array, sigma: float, omega: Array, S: float, slope: float, noise: float, mean: Array
) -> float:
    total = 0.0
    for i in range(R.size):
        _, _, _, mean[i], variance = _noisy_output(R[i], sigma, omega[i], S, slope, noise)
        total += variance
    return total


@kernel
def _moments(slope: float, omega: Array, S: Array, out: Array) -> None:
    for i in range(omega.size):
        deviation = math.sqrt(S[i])
        above, _, right, right_var = normal_tail(-omega[i] / deviation)
        below, _, left, left_var = normal_tail(omega[i] / deviation)
        _, mean, variance = mix(above, right, right_var, below, slope * left, slope * slope * left_var)
        out[0, i], out[1, i] = deviation * mean, S[i] * variance
