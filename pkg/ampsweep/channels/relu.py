"""Rectified measurements: a zero tells only that z is negative."""

import math
from dataclasses import dataclass

import numpy as np

from ampsweep.channels.averages import Quantity
from ampsweep.channels.rectifier import Rectifier
from ampsweep.numerics.broadcast import elementwise
from ampsweep.numerics.elementary import at, log_normal, log_of, normal_tail, store
from ampsweep.numerics.jit import Array, kernel
from ampsweep.numerics.quadrature import bump, column, join, normal_rule

# Panel edges, in deviations of the output noise, where the likelier cause of y turns from z < 0 to z > 0.
_SWITCH_EDGES = np.array([2.25, 3.75, 5.25, 6, 7.25])


@dataclass(frozen=True)
class Relu(Rectifier, name="relu"):
    """y = max(z, 0)."""

    _negative_slope = 0.0

    @property
    def _atoms(self) -> tuple[float, ...]:
        return () if self.output_noise else (0.0,)

    def _clean(self, y: Array, omega: Array, S: Array | float, out: Array) -> float:
        return _evaluate(y, omega, S, out)

    def _clean_average(self, m: Array, S: Array, quantity: Quantity) -> Array:
        # Only the outputs y = 0 need an integral. The other half are those of a linear channel.
        omega, weight = normal_rule(m, self._edges(S))
        log_p, _, dg = elementwise(_evaluate, 3, 0.0, omega, column(S))
        entropy, curvature = np.vecdot(weight * np.exp(log_p), [log_p, dg])
        return 0.5 / S - curvature if quantity == "fisher" else entropy - 0.25 * np.log(math.tau * math.e * S)

    def _output_edges(self, omega: Array, S: Array, sigma: Array | float) -> Array:
        noise = sigma + self.output_noise
        deviation = np.sqrt(noise)
        edges = join(bump(omega, np.sqrt(S + noise)), bump(0, deviation), column(deviation) * _SWITCH_EDGES)
        return np.maximum(edges, -9 * column(deviation))


@kernel
def _evaluate(y: Array, omega: Array, S: Array | float, out: Array) -> float:
    total = 0.0
    for i in range(y.size):
        scale, residual = 1.0 / math.sqrt(at(S, i)), y[i] - omega[i]
        zero, mean, excess, _ = normal_tail(omega[i] * scale)
        positive = y[i] > 0.0
        log_p = log_normal(residual, at(S, i)) if positive else log_of(zero)
        log_p = -math.inf if y[i] < 0.0 else log_p
        g = (residual * scale if positive else -mean) * scale
        dg = -(1.0 if positive else mean * excess) * scale * scale
        total += store(out, i, log_p, g, dg)
    return total
