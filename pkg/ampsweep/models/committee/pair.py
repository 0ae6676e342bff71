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
    y: Array, a: Array, _derivatives: bool, floor: float, rho: float, nodes: Array, weights: Array
) -> tuple[Array, Array, Array]:
    """As `vote._likelihood`, for fields of variance one and correlation `rho`."""
    chance, score = np.zeros(len(y)), np.empty((2, len(y)))
    h, k, first, second = a[0], a[1], score[0], score[1]
    for start in range(0, len(y), _TILE):
        p, q, lost = h[start : start + _TILE], k[start : start + _TILE], chance[start : start + _TILE]
        for node in range(len(nodes)):
            cosh = math.cosh(nodes[node])
            square, cross = -0.5 * cosh * cosh, -math.sinh(nodes[node]) * cosh
            weight = weights[node] / (2 * math.pi * cosh)
            for i in range(len(p)):
                lost[i] += weight * exp(square * (p[i] * p[i] + q[i] * q[i]) + cross * p[i] * q[i])
    steep = 1 / math.sqrt(1 - rho * rho)
    mixed = along_h = along_k = 0.0
    for i in range(len(y)):
        (density_h, up_h, down_h), (density_k, up_k, down_k) = _normal(h[i]), _normal(k[i])
        # The other unit's vote, given that this one's field is zero.
        density, up_other_h, down_other_h = _normal((k[i] - rho * h[i]) * steep)
        _, up_other_k, down_other_k = _normal((h[i] - rho * k[i]) * steep)
        chance[i] = max(_pick(y[i], up_h * up_k - chance[i], down_h * down_k - chance[i], 1.0), 0.0)
        inverse = 1 / (chance[i] + floor)
        first[i] = density_h * _pick(y[i], up_other_h, -down_other_h, 0.0) * inverse
        second[i] = density_k * _pick(y[i], up_other_k, -down_other_k, 0.0) * inverse
        mixed += _pick(y[i], 1.0, 1.0, 0.0) * density_h * density * steep * inverse
        along_h, along_k = along_h + h[i] * first[i], along_k + k[i] * second[i]
    return chance, score, np.array([[-along_h - rho * mixed, mixed], [mixed, -along_k - rho * mixed]])
