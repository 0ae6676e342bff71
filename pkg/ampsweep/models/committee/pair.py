"""The likelihood of the vote of two units, from the bivariate normal law.

Its distribution function is Φ(h)Φ(k) plus the integral of its density over the correlation (Plackett,
Biometrika 41, 351). In u = artanh(−correlation) the integrand is smooth, however near −1 that gets.
"""

import math

import numpy as np

from ampsweep.numerics.elementary import exp, mills_ratio
from ampsweep.numerics.jit import Array, inline, kernel
from ampsweep.numerics.quadrature import legendre

_TILE = 1024
_ROOT_2PI = math.sqrt(2 * math.pi)


def pair_rule(ratio: float) -> tuple[float, Array, Array]:
    """The correlation, nodes and weights. `ratio` is the sum's variance over the difference's."""
    end = -math.log(ratio) / 2
    nodes, weights = legendre(math.ceil(4 + 6 * end))
    return -math.tanh(end), end * nodes, end * weights


@inline
def _normal(x: float) -> tuple[float, float, float]:
    """φ(x), Φ(x) and Φ(−x)."""
    density = exp(-0.5 * x * x) * (1 / _ROOT_2PI)
    tail = density * mills_ratio(abs(x))
    return density, tail if x < 0 else 1 - tail, 1 - tail if x < 0 else tail


@inline
def _pick(y: float, plus: float, minus: float, total: float) -> float:
    """The value for the label y, from those for ±1 and the sum over all three."""
    return plus if y > 0 else minus if y < 0 else total - plus - minus


@kernel
def pair_likelihood(
    y: Array, omega: Array, floor: float, scale_h: float, scale_k: float,
    rho: float, nodes: Array, weights: Array,
) -> tuple[Array, Array, Array]:  # fmt: skip
    """P(y | ω), g = ∇ ln P, and the sum of −∂g/∂ω over the columns of ω.

    The scales turn ω into the means h and k of two fields of variance one and correlation `rho`.
    """
    chance, score, steep = np.zeros(len(y)), np.empty((2, len(y))), 1 / math.sqrt(1 - rho * rho)
    squares, products = np.empty(min(_TILE, len(y))), np.empty(min(_TILE, len(y)))
    mixed = hh = hk = kk = 0.0
    for start in range(0, len(y), _TILE):
        labels, chances = y[start : start + _TILE], chance[start:]
        first, second = omega[0, start:], omega[1, start:]
        g_first, g_second = score[0, start:], score[1, start:]
        for i in range(len(labels)):
            h, k = scale_h * first[i], scale_k * second[i]
            squares[i], products[i] = h * h + k * k, h * k
        # First the integral, which is what the correlation takes from the chance that the units agree.
        for node in range(len(nodes)):
            cosh = math.cosh(nodes[node])
            square, cross = -0.5 * cosh * cosh, -math.sinh(nodes[node]) * cosh
            weight = weights[node] / (2 * math.pi * cosh)
            for i in range(len(labels)):
                chances[i] += weight * exp(square * squares[i] + cross * products[i])
        for i in range(len(labels)):
            label, h, k, lost = labels[i], scale_h * first[i], scale_k * second[i], chances[i]
            (density_h, up_h, down_h), (density_k, up_k, down_k) = _normal(h), _normal(k)
            # The other unit's vote, given that this one's field is zero.
            density, up_other_h, down_other_h = _normal((k - rho * h) * steep)
            _, up_other_k, down_other_k = _normal((h - rho * k) * steep)
            chances[i] = total = max(_pick(label, up_h * up_k - lost, down_h * down_k - lost, 1.0), 0.0)
            inverse = 1 / (total + floor)
            g_h = density_h * _pick(label, up_other_h, -down_other_h, 0.0) * inverse
            g_k = density_k * _pick(label, up_other_k, -down_other_k, 0.0) * inverse
            g_first[i], g_second[i] = scale_h * g_h, scale_k * g_k
            mixed += _pick(label, 1.0, 1.0, 0.0) * density_h * density * steep * inverse
            hh, hk, kk = hh + g_h * (g_h + h), hk + g_h * g_k, kk + g_k * (g_k + k)
    slope = np.empty((2, 2))
    slope[0, 0], slope[1, 1] = scale_h**2 * (hh + rho * mixed), scale_k**2 * (kk + rho * mixed)
    slope[0, 1] = slope[1, 0] = scale_h * scale_k * (hk - mixed)
    return chance, score, slope
