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
_LARGEST_VARIANCE = _MIXTURE[-1][1]
_ROOT_2PI = math.sqrt(2 * math.pi)
# Panel edges, in standard deviations of z plus the logistic noise. They reach far, as its tails are long.
_EDGES = np.array([-18, -12, -8, -5, -3, -1.5, 0, 1.5, 3, 5, 8, 12, 18])
# The step of the table of scores, in the same unit. g and the mean of dg are then good to a few times 1e-8.
_TABLE_STEP = 0.01
_SHORTEST_FOR_TABLE = 1000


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
    def _noise_mixture(self) -> tuple[Array, Array]:
        weights, variances = np.transpose(_MIXTURE)
        return weights / weights.sum(), variances / self.gain**2

    def _respond(self, rng: np.random.Generator, u: Array) -> Array:
        return np.copysign(1.0, np.tanh(0.5 * self.gain * u) - rng.uniform(-1, 1, u.shape))

    def _unflipped(self, y: Array, omega: Array, S: Array | float, out: Array) -> float:
        gain = float(self.gain)
        if isinstance(S, float) and y.size > _SHORTEST_FOR_TABLE and 0 < S < math.inf:
            # With one S, the score is a smooth function of y·ω, so a long vector interpolates it in a table.
            step, margin = _TABLE_STEP * math.hypot(math.sqrt(S), 1 / gain), y * omega
            if (half_count := np.maximum(margin.max(), -margin.min()) / step + 2) < y.size / 4:
                grid = step * np.arange(-int(half_count), int(half_count) + 1)
                table = np.empty((3, grid.size))
                _evaluate(np.ones(grid.size), grid, S, gain, table)
                return _interpolate(y, margin, table, step, out)
        return _evaluate(y, omega, S, gain, out)

    def _label_edges(self, S: Array) -> Array:
        return column(np.sqrt(S + 2 / self.gain**2))[..., None] * _EDGES


@inline
def _reflect(margin: float, spread: float) -> tuple[float, float]:
    """The margin μ = gain·y·ω moved to μ ≥ −s/2, and an exponent that keeps P from underflowing there.

    Here s = gain²·S. The mixture has a small relative error only for μ ≥ −s/2. Other margins are reflected
    with P(μ) = exp(μ + s/2)·P(−μ − s), which follows from σ(x) = exp(x)·σ(−x).
    """
    moved = max(margin, -margin - spread)
    return moved, (0.5 * moved * moved / (spread + _LARGEST_VARIANCE) if moved < 0.0 else 0.0)


@kernel
def _evaluate(y: Array, omega: Array, S: Array | float, gain: float, out: Array) -> float:
    # P and its two derivatives in the margin, times exp(log_scale) so that they do not underflow.
    margin, log_scale = np.empty(y.size), np.empty(y.size)
    mass, first, second = np.zeros(y.size), np.zeros(y.size), np.zeros(y.size)
    for i in range(y.size):
        margin[i], log_scale[i] = _reflect(gain * y[i] * omega[i], gain * gain * at(S, i))
    for weight, variance in _MIXTURE:
        for i in range(y.size):
            scale = 1.0 / math.sqrt(gain * gain * at(S, i) + variance)
            t = margin[i] * scale
            density = weight / _ROOT_2PI * exp(log_scale[i] - 0.5 * t * t)
            tail = density * mills_ratio(abs(t))
            mass[i] += tail if t < 0.0 else weight - tail
            first[i] += density * scale
            second[i] -= density * scale * scale * t
    total = 0.0
    for i in range(y.size):
        raw, spread = gain * y[i] * omega[i], gain * gain * at(S, i)
        reflected = raw < -0.5 * spread
        slope = first[i] / mass[i]
        log_p = log(mass[i]) - log_scale[i] + (raw + 0.5 * spread if reflected else 0.0)
        g = gain * y[i] * (1.0 - slope if reflected else slope)
        total += store(out, i, log_p, g, gain * gain * (second[i] / mass[i] - slope * slope))
    return total


@inline
def _cubic(t: float, left: float, right: float, left_slope: float, right_slope: float) -> tuple[float, float]:
    """The cubic with these values and slopes at t = 0 and t = 1, and its slope."""
    third = left_slope + right_slope - 2 * (right - left)
    second = right - left - left_slope - third
    return left + t * (left_slope + t * (second + t * third)), left_slope + t * (2 * second + 3 * t * third)


@kernel
def _interpolate(y: Array, margin: Array, table: Array, step: float, out: Array) -> float:
    """`_evaluate` from `table`, which holds the `Score` of y = 1 on a grid of margins centred on zero."""
    total, middle, log_p, g, dg = 0.0, table.shape[1] // 2, table[0], table[1], table[2]
    for i in range(y.size):
        place = margin[i] / step + middle
        j = np.uint32(place)
        k, t = j + np.uint32(1), place - j
        value = _cubic(t, log_p[j], log_p[k], step * g[j], step * g[k])[0]
        first, second = _cubic(t, g[j], g[k], step * dg[j], step * dg[k])
        total += store(out, i, value, y[i] * first, second / step)
    return total
