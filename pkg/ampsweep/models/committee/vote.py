"""The likelihood of a committee's label when its fields are z ~ N(ω, V), and its derivatives in ω."""

import math
from typing import Any

import numpy as np

from ampsweep.models.committee.orthant import coupling, factor_rule, halves
from ampsweep.models.committee.pair import pair_likelihood, pair_rule
from ampsweep.numerics.jit import Array, inline, kernel

# Chances are accurate to about this, absolutely.
_TOLERANCE = 1e-9
# Added to each chance before dividing by it. A row this unlikely is one in ten million.
_FLOOR = 1e-7
# Each unit's factor is tabulated as Taylor series with this many terms, up to where it is constant.
_TERMS, _REACH = 7, 7.5
# Rows and quadrature nodes are processed together, about this many pairs at a time.
_TILE = 256


class Vote:
    """The likelihood of the vote, for fields with the K × K `covariance` V.

    V enters only through each unit's variance and the mean correlation. That is exact for K ≤ 2, and for any
    K when the units are alike, as they are at every fixed point of the theory. The correlation is then
    negative. A positive mean is a fluctuation, and counts as zero.
    """

    def __init__(self, covariance: Array) -> None:
        K = len(covariance)
        inverse = covariance.diagonal() ** -0.5
        total = float(inverse @ covariance @ inverse) / K
        # `ratio` is the r of `orthant`. The number of nodes grows as 1/√r, so r has a floor, which only
        # binary weights with a known sum reach.
        ratio = max(total * (K - 1) / (K - total), 0.01 / K**3) if total < 1 - 1e-12 else 1.0
        self._is_pair = K == 2
        if self._is_pair:  # The closed form is ten times quicker.
            self._rule: tuple[Any, ...] = (*inverse.tolist(), *pair_rule(ratio))
            return
        c = coupling(K, ratio)
        self._scale = inverse[:, None] * math.sqrt(1 - c * c)
        t, weights = factor_rule(K, ratio, 0.95, _TOLERANCE)
        spacing = 1 / max(8, c * t[-1] / 3)
        self._rule = _taylor(np.arange(0, _REACH + spacing, spacing), c * t), spacing, c * t, weights

    def chance(self, y: Array, omega: Array) -> Array:
        """P(y | ω) for each column of the K × M array ω."""
        if self._is_pair:
            return pair_likelihood(y, np.ascontiguousarray(omega, float), _FLOOR, *self._rule)[0]
        return _likelihood(y, omega * self._scale, False, _FLOOR, *self._rule)[0]

    def score(self, y: Array, omega: Array) -> tuple[Array, Array]:
        """g = ∇ ln P for each column, and the K × K sum of −∂g/∂ω over them."""
        if self._is_pair:
            return pair_likelihood(y, np.ascontiguousarray(omega, float), _FLOOR, *self._rule)[1:]
        _, score, curvature = _likelihood(y, omega * self._scale, True, _FLOOR, *self._rule)
        score *= self._scale
        return score, score @ score.T - self._scale * curvature * self._scale.T


def _taylor(a: Array, b: Array) -> Array:
    """The series of a unit's chance of voting −1 about each a ≥ 0, as (a, term, real and imaginary parts).

    One more row holds the sum of both votes' chances.
    """
    minus, _, slope = halves(a, b)
    # The n-th derivative of φ(z) is (−1)ⁿ Heₙ(z) φ(z).
    z, series = a[:, None] + 1j * b, [minus]
    previous, current = 0 * slope, -slope
    for n in range(1, _TERMS):
        series.append(current / math.factorial(n))
        previous, current = current, -z * current - (n - 1) * previous
    series.append(np.broadcast_to(np.exp(-b * b / 2) + 0j, z.shape))
    table = np.stack(series, axis=1)
    return np.stack([table.real, table.imag], axis=2)


@kernel
def _likelihood(
    y: Array,
    a: Array,
    derivatives: bool,
    floor: float,
    table: Array,
    spacing: float,
    b: Array,
    weights: Array,
) -> tuple[Array, Array, Array]:
    """P, ∇P/P and the sum of ∇∇P/P, by a backward and a forward pass over the count of +1 votes."""
    (K, M), T = a.shape, len(weights)
    rows = max(_TILE // T, 1)
    chance, score, curvature = np.empty(M), np.empty((K, M)), np.zeros((K, K))
    # Complex numbers are held as two planes, along the last axis but one, so that the loops vectorise.
    unit = np.zeros((K, 3, 2, rows * T))
    # ahead[k, j]: the chance of the label, once j of the first k units have voted +1.
    ahead = np.zeros((K + 1, K + 1, 2, rows * T))
    # behind[k, j + 1]: the chance of that count, over P. `varied` is its derivative in one unit's field.
    behind, varied = np.zeros((K, K + 1, 2, rows * T)), np.zeros((K, K + 1, 2, rows * T))
    pivotal, falling = np.empty((2, rows * T)), np.empty((2, rows * T))
    for start in range(0, M, rows):
        count = min(rows, M - start)
        for row in range(count):
            for k in range(K):
                _look_up(a[k, start + row], table, spacing, unit, k, row * T)
            for j in range(K + 1):
                matches = 1.0 if np.sign(2 * j - K) == y[start + row] else 0.0
                for t in range(T):
                    ahead[K, j, 0, np.uint64(row * T + t)] = matches * weights[t]
        for k in range(K - 1, -1, -1):
            for j in range(k + 1):
                _blend(ahead[k, j], unit[k, 0], ahead[k + 1, j], unit[k, 1], ahead[k + 1, j + 1])
        behind[0, 1, 0] = 0
        for row in range(count):
            total = 0.0
            for t in range(T):
                total += ahead[0, 0, 0, np.uint64(row * T + t)]
            chance[start + row] = max(total, 0.0)
            for t in range(T):
                behind[0, 1, 0, np.uint64(row * T + t)] = 1 / (max(total, 0.0) + floor)
        for k in range(K if derivatives else 0):
            _differentiate(pivotal, behind[k], unit[k, 2], ahead[k + 1], k)
            for row in range(count):
                real = imaginary = 0.0
                for t in range(T):
                    real += pivotal[0, np.uint64(row * T + t)]
                    imaginary += pivotal[1, np.uint64(row * T + t)] * b[t]
                score[k, start + row] = real
                # φ′(a + ib) = −(a + ib) φ(a + ib).
                curvature[k, k] += imaginary - a[k, start + row] * real
            if k + 1 == K:
                break
            for part in range(2):
                for i in range(rows * T):
                    falling[part, i] = -unit[k, 2, part, i]
            _advance(behind[k + 1], behind[k], unit[k, 0], unit[k, 1], k)
            _advance(varied[k + 1], behind[k], falling, unit[k, 2], k)
            for other in range(k + 1, K):
                _differentiate(pivotal, varied[other], unit[other, 2], ahead[other + 1], other)
                total = 0.0
                for i in range(rows * T):
                    total += pivotal[0, i]
                curvature[k, other] += total
                curvature[other, k] += total
                if other + 1 < K:
                    _advance(varied[other + 1], varied[other], unit[other, 0], unit[other, 1], other)
    return chance, score, curvature


@inline
def _look_up(a: float, table: Array, spacing: float, unit: Array, k: int, offset: int) -> None:
    """Write unit k's chances of −1 and +1, and the latter's slope. Negating a swaps and conjugates them."""
    size = abs(a) if abs(a) < _REACH else _REACH
    node = int(size / spacing + 0.5)
    d = size - node * spacing
    rare = 1 if a < 0 else 0
    for part in range(2):
        sign = -1.0 if part and rare else 1.0
        for t in range(table.shape[3]):
            value, slope = table[node, _TERMS - 1, part, t], 0.0
            for n in range(_TERMS - 2, -1, -1):
                slope = slope * d + value
                value = value * d + table[node, n, part, t]
            i = np.uint64(offset + t)
            unit[k, rare, part, i] = sign * value
            unit[k, 1 - rare, part, i] = sign * (table[node, _TERMS, part, t] - value)
            unit[k, 2, part, i] = -sign * slope


@kernel
def _blend(out: Array, p: Array, x: Array, q: Array, y: Array) -> None:
    """out = p x + q y."""
    for i in range(out.shape[1]):
        real = p[0, i] * x[0, i] - p[1, i] * x[1, i] + q[0, i] * y[0, i] - q[1, i] * y[1, i]
        out[1, i] = p[0, i] * x[1, i] + p[1, i] * x[0, i] + q[0, i] * y[1, i] + q[1, i] * y[0, i]
        out[0, i] = real


@kernel
def _advance(out: Array, counts: Array, minus: Array, plus: Array, most: int) -> None:
    """Add one unit's vote to the counts from 0 to `most`, which lie between rows of zeros."""
    for j in range(most + 2):
        _blend(out[j + 1], minus, counts[j + 1], plus, counts[j])


@kernel
def _differentiate(out: Array, counts: Array, slope: Array, ahead: Array, most: int) -> None:
    """The derivative in the next unit's field: its slope, times what its vote changes."""
    out[:] = 0
    for j in range(most + 1):
        for i in range(out.shape[1]):
            real, imaginary = ahead[j + 1, 0, i] - ahead[j, 0, i], ahead[j + 1, 1, i] - ahead[j, 1, i]
            out[0, i] += counts[j + 1, 0, i] * real - counts[j + 1, 1, i] * imaginary
            out[1, i] += counts[j + 1, 0, i] * imaginary + counts[j + 1, 1, i] * real
    for i in range(out.shape[1]):
        real, imaginary = out[0, i], out[1, i]
        out[0, i] = slope[0, i] * real - slope[1, i] * imaginary
        out[1, i] = slope[0, i] * imaginary + slope[1, i] * real
