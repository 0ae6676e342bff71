"""Independent spins in their fields."""

import numpy as np

from ampsweep.numerics.elementary import exp, tanh
from ampsweep.numerics.jit import Array, inline, kernel


def respond(field: Array, shift: float = 0.0) -> tuple[Array, Array, float]:
    """The magnetisations m = tanh(`field` + `shift`), their slopes 1 − m², and the mean slope."""
    magnetisation, slope = np.empty(field.size), np.empty(field.size)
    return magnetisation, slope, _respond(field, shift, magnetisation, slope)


@kernel
def slope_moments(fields: Array, nodes: Array, weights: Array) -> tuple[float, float]:
    """The mean and the variance of 1 − tanh²(field + node), over all `fields` and a quadrature rule."""
    mean = variance = 0.0
    for field in fields:
        for i in range(nodes.size):
            mean += weights[i] * _slope(field + nodes[i]) / fields.size
    for field in fields:
        for i in range(nodes.size):
            variance += weights[i] * (_slope(field + nodes[i]) - mean) ** 2 / fields.size
    return mean, variance


@inline
def _slope(field: float) -> float:
    """1 − tanh²(field), in a form that keeps its digits at strong fields."""
    small = exp(-2 * abs(field))
    return 4 * small / (1 + small) ** 2


@kernel
def _respond(field: Array, shift: float, magnetisation: Array, slope: Array) -> float:
    total = 0.0
    for i in range(field.size):
        magnetisation[i], slope[i] = tanh(field[i] + shift), _slope(field[i] + shift)
        total += slope[i]
    return total / field.size
