"""Logistic regression."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ampsweep.channels.threshold import ThresholdChannel
from ampsweep.core.errors import StudyError
from ampsweep.core.key import key
from ampsweep.numerics.elementary import at, exp, log, mills_ratio, store
from ampsweep.numerics.jit import Array, inline, kernel
from ampsweep.numerics.quadrature import column

# The logistic law is a scale mixture of normal laws (Andrews and Mallows, 1974), which makes its average
# over z a sum of error functions. These weights and variances are a least-squares fit: its distribution
# function and density are off by less than 7e-9·exp(−|x|/2).
_MIXTURE = (
    (0.0014000104518733496, 0.48844174152097153),
    (0.024863662530570634, 0.7736071866173349),
    (0.11015111816404026, 1.1856860693936138),
    (0.22079027840182022, 1.7947096784822956),
    (0.26126046634078365, 2.6928399373567395),
    (0.20859776608517955, 3.9987997429805335),
    (0.11703278122466787, 5.8571540832633735),
    (0.044350108719223263, 8.445539112954915),
    (0.010262478000623574, 12.002198458931936),
    (0.0012327349873365253, 16.88173817860448),
    (5.803519310044673e-05, 23.702440943916084),
    (5.599007807025374e-07, 33.93823863302799),
)
_WIDEST = _MIXTURE[-1][1]
_ROOT_2PI = math.sqrt(2 * math.pi)
# In units of the deviation of z plus the logistic noise, whose tails are only exponential.
_EDGES = np.array([-18, -12, -8, -5, -3, -1.5, 0, 1.5, 3, 5, 8, 12, 18])
# The step of the table, in deviations too. It leaves g and the mean of dg good to a few times 1e-8.
_PITCH = 0.01
_LEAST_TABLED = 1000


@dataclass(frozen=True)
class Logistic(ThresholdChannel, name="logistic"):
    """y = ±1, with P(y = 1) = 1/(1 + exp(−`gain`·z))."""

    gain: float = key("P(y = 1) = 1/(1 + exp(−`gain`·z))", 1.0, gt=0)

    row_seconds = 1e-8
    noise_is_redundant = True

    def __post_init__(self) -> None:
        if not 1e-50 <= self.gain <= 1e12:
            raise StudyError(f"`gain` is {self.gain:g}: the range is 1e-50 to 1e12")

    @property
    def typical_power(self) -> float:
        return 4 / self.gain**2

    @cached_property
    def _noises(self) -> tuple[Array, Array]:
        weights, variances = np.transpose(_MIXTURE)
        return weights / weights.sum(), variances / self.gain**2

    def _respond(self, rng: np.random.Generator, u: Array) -> Array:
        return np.copysign(1.0, np.tanh(0.5 * self.gain * u) - rng.uniform(-1, 1, u.shape))

    def _unflipped(self, y: Array, omega: Array, S: Array | float, out: Array) -> float:
        gain = float(self.gain)
        if isinstance(S, float) and y.size > _LEAST_TABLED and 0 < S < math.inf:
            # With one S, all is a smooth function of y·ω, so a long vector can look it up.
            pitch, margin = _PITCH * math.hypot(math.sqrt(S), 1 / gain), y * omega
            if (reach := np.maximum(margin.max(), -margin.min()) / pitch + 2) < y.size / 4:
                grid = pitch * np.arange(-int(reach), int(reach) + 1)
                table = np.empty((3, grid.size))
                _evaluate(np.ones(grid.size), grid, S, gain, table)
                return _interpolate(y, margin, table, pitch, out)
        return _evaluate(y, omega, S, gain, out)

    def _label_edges(self, S: Array) -> Array:
        return column(np.sqrt(S + 2 / self.gain**2))[..., None] * _EDGES


@inline
def _reflect(margin: float, spread: float) -> tuple[float, float]:
    """Move a margin μ to μ ≥ −s/2, where the mixture is accurate relative to P; and the scale of P there.

    σ(x) = exp(x)·σ(−x) gives P(μ) = exp(μ + s/2)·P(−μ − s).
    """
    moved = max(margin, -margin - spread)
    return moved, (0.5 * moved * moved / (spread + _WIDEST) if moved < 0.0 else 0.0)


@kernel
def _evaluate(y: Array, omega: Array, S: Array | float, gain: float, out: Array) -> float:
    # P and its two derivatives in the margin, times exp(lift) so that they do not underflow.
    margin, lift = np.empty(y.size), np.empty(y.size)
    mass, first, second = np.zeros(y.size), np.zeros(y.size), np.zeros(y.size)
    for i in range(y.size):
        margin[i], lift[i] = _reflect(gain * y[i] * omega[i], gain * gain * at(S, i))
    for weight, variance in _MIXTURE:
        for i in range(y.size):
            scale = 1.0 / math.sqrt(gain * gain * at(S, i) + variance)
            t = margin[i] * scale
            density = weight / _ROOT_2PI * exp(lift[i] - 0.5 * t * t)
            tail = density * mills_ratio(abs(t))
            mass[i] += tail if t < 0.0 else weight - tail
            first[i] += density * scale
            second[i] -= density * scale * scale * t
    total = 0.0
    for i in range(y.size):
        raw, spread = gain * y[i] * omega[i], gain * gain * at(S, i)
        reflected = raw < -0.5 * spread
        slope = first[i] / mass[i]
        log_p = log(mass[i]) - lift[i] + (raw + 0.5 * spread if reflected else 0.0)
        g = gain * y[i] * (1.0 - slope if reflected else slope)
        total += store(out, i, log_p, g, gain * gain * (second[i] / mass[i] - slope * slope))
    return total


@inline
def _cubic(t: float, left: float, right: float, left_slope: float, right_slope: float) -> tuple[float, float]:
    """Hermite's interpolant between 0 and 1, and its slope."""
    third = left_slope + right_slope - 2 * (right - left)
    second = right - left - left_slope - third
    return left + t * (left_slope + t * (second + t * third)), left_slope + t * (2 * second + 3 * t * third)


@kernel
def _interpolate(y: Array, margin: Array, table: Array, pitch: float, out: Array) -> float:
    """`table` is the `Score` of y = 1 on a grid whose middle is zero."""
    total, middle, log_p, g, dg = 0.0, table.shape[1] // 2, table[0], table[1], table[2]
    for i in range(y.size):
        place = margin[i] / pitch + middle
        j = np.uint32(place)
        k, t = j + np.uint32(1), place - j
        value = _cubic(t, log_p[j], log_p[k], pitch * g[j], pitch * g[k])[0]
        first, second = _cubic(t, g[j], g[k], pitch * dg[j], pitch * dg[k])
        total += store(out, i, value, y[i] * first, second / pitch)
    return total
