"""A continuous channel that is given by the density of its output and a way to draw from it."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ampsweep.channels.averages import nodes
from ampsweep.channels.base import Channel
from ampsweep.channels.likelihood import SURVEYED, LikelihoodChannel
from ampsweep.numerics.adaptive import Index, Integrals, integrate
from ampsweep.numerics.broadcast import in_blocks
from ampsweep.numerics.jit import Array
from ampsweep.numerics.quadrature import bump, column, join, normal_rule
from ampsweep.numerics.survey import checked

_DRAWS = 256
_OMEGA = np.array([-6, -2.5, 0, 2.5, 6])


@dataclass(frozen=True)
class DensityChannel(LikelihoodChannel):
    """Define `log_likelihood` and `draw`. Given z, y must have a density: no atoms."""

    _tolerance: ClassVar[float] = 1e-5
    _table_order: ClassVar[int] = 10

    @abstractmethod
    def draw(self, rng: np.random.Generator, z: Array) -> Array:
        """One y for each z. `noise` has already been added to z."""

    def bound(self, Q: float, teacher: Channel | None = None) -> Self:
        likely = np.square(SURVEYED) < 25 * (Q + self.noise)
        z = SURVEYED[likely]
        checked(self, "log_likelihood", y=self._respond(np.random.default_rng(0), z), z=z)
        total, _, _ = _conditional(self)[:, likely]
        if not abs(total - 1).max(initial=0) < 1e-3:
            self._refuse(total[np.nan_to_num(abs(total - 1), nan=np.inf).argmax()])
        return self

    def _respond(self, rng: np.random.Generator, u: Array) -> Array:
        return checked(self, "draw", rng=rng, z=u)

    def _landmarks(self, y: Array) -> Array:
        return column(y)

    def _possible(self, y: Array) -> NDArray[np.bool_]:
        return self.evaluate(y, 0.0, 100.0).log_likelihood > -np.inf

    @property
    def _range(self) -> str:
        return "its likelihood is zero there, whatever z is"

    def _moments(self, omega: Array, S: Array) -> tuple[Array, Array]:
        def average(omega: Array, S: Array) -> tuple[Array, Array]:
            offset, weight = normal_rule(S, -column(omega))
            means, variances = (
                np.interp(column(omega) + offset, SURVEYED, row) for row in _conditional(self)[1:]
            )
            mean = np.vecdot(weight, means)
            return mean, np.vecdot(weight, variances + (means - column(mean)) ** 2)

        mean, variance = in_blocks(average, 1024, omega, S)
        return mean, variance

    def _edges(self, S: Array) -> Array:
        return bump(0, np.sqrt(S))

    def _output_edges(self, omega: Array, S: Array, sigma: Array | float) -> Array:
        """From draws, which only say where to start: the integral over y refines them."""
        rng = np.random.default_rng(0)
        y = self._respond(rng, column(omega) + column(np.sqrt(S)) * rng.standard_normal(_DRAWS))
        low, middle, high = np.quantile(y, [0.02, 0.5, 0.98], axis=-1, keepdims=True)
        return middle + join((low - middle) * (1e5, 10, 3, 1), (high - middle) * (0, 1, 3, 10, 1e5))

    def _over_y(self, omega: Array, S: float) -> Integrals:
        """With ln P and g at each node."""

        def integrand(owner: Index, y: Array) -> Array:
            return self._likely(y, omega[owner], S)[[0, 0, 1]]

        return integrate(integrand, self._output_edges(omega, np.asarray(S), 0.0), 3e-4)

    def _over_omega(self, q: float, S: float, slope: float, half: bool = False) -> Integrals:
        """Nodes in units of √q, with the averages over y of g² and of ln P at each."""

        def integrand(_: Index, u: Array) -> Array:
            inner = self._over_y(slope * np.sqrt(q) * u.ravel(), S)
            log_p, g = np.where(inner.weight > 0, inner.values, 0)
            fisher, entropy = (inner.sum(inner.weight * terms).reshape(u.shape) for terms in (g * g, log_p))
            return np.array([np.log(fisher + 1e-6) - 0.5 * u * u, fisher, entropy])

        found = integrate(integrand, _OMEGA[None, 2 * half :], 3e-3)
        weight = found.dx * np.exp(-0.5 * found.x**2)
        return found._replace(weight=weight / weight.sum())

    def _averages(self, m: float, S: float) -> Array:
        found = self._over_omega(m, S, 1.0, half=self.even)
        return (found.weight * found.values).sum((1, 2))


@nodes.register
def _nodes(
    channel: DensityChannel, q: ArrayLike, S: Array, slope: Array, student: Channel | None, student_S: Array
) -> tuple[Array, Array, Array]:
    points = np.broadcast(q, S, slope)
    rules = []
    for power, spread, factor in points:
        outer = channel._over_omega(power, spread, factor)
        omega = np.sqrt(power) * outer.x.ravel()
        inner = channel._over_y(factor * omega, spread)
        columns = omega[inner.owner, None], inner.x, outer.weight.ravel()[inner.owner, None] * inner.dx
        rules.append(np.array(np.broadcast_arrays(*columns))[:, inner.weight * columns[2] > 0])
    longest = max(rule.shape[1] for rule in rules)
    padded = np.stack([np.pad(rule, ((0, 0), (0, longest - rule.shape[1])), "edge") for rule in rules], 1)
    for weight, rule in zip(padded[2], rules, strict=True):
        weight[rule.shape[1] :] = 0
    omega, y, weight = padded.reshape(3, *points.shape, longest)
    return omega, y, weight


@lru_cache(maxsize=256)
def _conditional(channel: DensityChannel) -> Array:
    """The total probability, the mean and the variance of y, at each surveyed z."""
    with np.errstate(all="ignore"):
        edges = channel._output_edges(SURVEYED, np.zeros(1), 0.0)
        found = integrate(lambda owner, y: [channel._log_p(y, SURVEYED[owner])], edges, 1e-7)
        return np.array([np.exp(found.log_total), *found.moments(found.weight)])
