"""Rectified measurements: a zero tells only that z is negative."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ampsweep.channels.averages import integrate_fisher, integrate_free_entropy
from ampsweep.channels.base import Channel
from ampsweep.channels.rectifier import Rectifier
from ampsweep.numerics.broadcast import elementwise
from ampsweep.numerics.elementary import at, log_normal, log_of, normal_tail, store
from ampsweep.numerics.jit import Array, kernel
from ampsweep.numerics.quadrature import bump, column, join, normal_rule

# In deviations of the output noise: where a zero may stop being the likelier explanation.
_HANDOVER = np.array([2.25, 3.75, 5.25, 6, 7.25])


@dataclass(frozen=True)
class Relu(Rectifier, name="relu"):
    """y = max(z, 0)."""

    _fold: ClassVar[float] = 0.0

    @property
    def _atoms(self) -> tuple[float, ...]:
        return () if self.output_noise else (0.0,)

    def _clean(self, y: Array, omega: Array, S: Array | float, out: Array) -> float:
        return _evaluate(y, omega, S, out)

    def _zeros(self, m: Array, S: Array) -> Array:
        """What the zeros add to the averages of ln P and of dg. The other half is a linear channel."""
        omega, weight = normal_rule(m, self._edges(S))
        log_p, _, dg = elementwise(_evaluate, 3, 0.0, omega, column(S))
        return np.vecdot(weight * np.exp(log_p), [log_p, dg])

    def _output_edges(self, omega: Array, S: Array, sigma: Array | float) -> Array:
        blur = sigma + self.output_noise
        deviation = np.sqrt(blur)
        edges = join(bump(omega, np.sqrt(S + blur)), bump(0, deviation), column(deviation) * _HANDOVER)
        return np.maximum(edges, -9 * column(deviation))


@integrate_fisher.register
def _integrate_fisher(channel: Relu, m: Array, S: Array) -> Array:
    if channel.output_noise:
        return integrate_fisher.dispatch(Channel)(channel, m, S)
    return 0.5 / S - channel._zeros(m, S)[1]


@integrate_free_entropy.register
def _integrate_free_entropy(channel: Relu, m: Array, S: Array) -> Array:
    if channel.output_noise:
        return integrate_free_entropy.dispatch(Channel)(channel, m, S)
    return channel._zeros(m, S)[0] - 0.25 * np.log(math.tau * math.e * S)


@kernel
def _evaluate(y: Array, omega: Array, S: Array | float, out: Array) -> float:
    total = 0.0
    for i in range(y.size):
        scale, residual = 1.0 / math.sqrt(at(S, i)), y[i] - omega[i]
        zero, mean, excess, _ = normal_tail(omega[i] * scale)
        seen = y[i] > 0.0
        log_p = log_normal(residual, at(S, i)) if seen else log_of(zero)
        log_p = -math.inf if y[i] < 0.0 else log_p
        g = (residual * scale if seen else -mean) * scale
        dg = -(1.0 if seen else mean * excess) * scale * scale
        total += store(out, i, log_p, g, dg)
    return total
