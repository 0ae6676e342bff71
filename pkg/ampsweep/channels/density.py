"""A continuous channel that is given by the density of its output and a way to draw from it."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ampsweep.channels.averages import nodes
from ampsweep.channels.base import Channel
from ampsweep.channels.likelihood import SURVEY_POINTS, LikelihoodChannel
from ampsweep.numerics.adaptive import Index, Integrals, integrate
from ampsweep.numerics.broadcast import in_blocks
from ampsweep.numerics.jit import Array
from ampsweep.numerics.quadrature import bump, column, join, normal_rule
from ampsweep.numerics.survey import checked

# This many draws of y show where its density lies.
_DRAWS = 256
# In standard deviations of ω.
_FIRST_OMEGA_EDGES = np.array([-6, -2.5, 0, 2.5, 6])


@dataclass(frozen=True)
class DensityChannel(LikelihoodChannel):
    """Define `log_likelihood` and `draw`. Given z, y must have a density: no atoms."""

    _tolerance = 1e-5
    _table_order = 10

    @abstractmethod
    def draw(self, rng: np.random.Generator, z: Array) -> Array:
        """Draw measurements from the law that `log_likelihood` describes.

        Parameters
        ----------
        rng
            The only source of random numbers that may be used.
        z
            An array of any shape. `noise` has already been added to it.

        Returns
        -------
        One y for each z.
        """

    def bound(self, Q: float, teacher: Channel | None = None) -> Self:
        likely = np.square(SURVEY_POINTS) < 25 * (Q + self.noise)
        z = SURVEY_POINTS[likely]
        checked(self, "log_likelihood", y=self._respond(np.random.default_rng(0), z), z=z)
        total, _, _ = _moments_given_z(self)[:, likely]
        if not abs(total - 1).max(initial=0) < 1e-3:
            self._refuse_unnormalised(total[np.nan_to_num(abs(total - 1), nan=np.inf).argmax()])
        return self

    def _respond(self, rng: np.random.Generator, u: Array) -> Array:
        return checked(self, "draw", rng=rng, z=u)

    def _feature_points(self, y: Array) -> Array:
        return column(y)

    def _possible(self, y: Array) -> NDArray[np.bool_]:
        return self.evaluate(y, 0.0, 100.0).log_likelihood > -np.inf

    @property
    def _range_text(self) -> str:
        return "its likelihood is zero there, whatever z is"

    def _moments(self, omega: Array, S: Array) -> tuple[Array, Array]:
        def average(omega: Array, S: Array) -> tuple[Array, Array]:
            offset, weight = normal_rule(S, -column(omega))
            means, variances = (
                np.interp(column(omega) + offset, SURVEY_POINTS, row) for row in _moments_given_z(self)[1:]
            )
            mean = np.vecdot(weight, means)
            return mean, np.vecdot(weight, variances + (means - column(mean)) ** 2)

        mean, variance = in_blocks(average, 1024, omega, S)
        return mean, variance

    def _edges(self, S: Array) -> Array:
        return bump(0, np.sqrt(S))

    def _output_edges(self, omega: Array, S: Array, sigma: Array | float) -> Array:
        """Edges from the quantiles of a few draws. They are rough, and the integral over y refines them."""
        rng = np.random.default_rng(0)
        y = self._respond(rng, column(omega) + column(np.sqrt(S)) * rng.standard_normal(_DRAWS))
        low, middle, high = np.quantile(y, [0.02, 0.5, 0.98], axis=-1, keepdims=True)
        return middle + join((low - middle) * (1e5, 10, 3, 1), (high - middle) * (0, 1, 3, 10, 1e5))

    def _over_y(self, omega: Array, S: float) -> Integrals:
        """A rule for the average over y at each ω. Its `values` are ln P and g at each node."""

        def integrand(owner: Index, y: Array) -> Array:
            return self._quick_score(y, omega[owner], S)[[0, 0, 1]]

        return integrate(integrand, self._output_edges(omega, np.asarray(S), 0.0), 3e-4)

    def _over_omega(self, q: float, S: float, slope: float, half: bool = False) -> Integrals:
        """A rule for the average over ω, with nodes in units of √q.

        Its `values` are the averages over y of g² and of ln P. With `half` it covers only ω > 0.
        """

        def integrand(_: Index, u: Array) -> Array:
            inner = self._over_y(slope * np.sqrt(q) * u.ravel(), S)
            log_p, g = np.where(inner.weight > 0, inner.values, 0)
            fisher, entropy = (inner.sum(inner.weight * terms).reshape(u.shape) for terms in (g * g, log_p))
            return np.array([np.log(fisher + 1e-6) - 0.5 * u * u, fisher, entropy])

        found = integrate(integrand, _FIRST_OMEGA_EDGES[None, 2 * half :], 3e-3)
        weight = found.dx * np.exp(-0.5 * found.x**2)
        return found._replace(weight=weight / weight.sum())

    def _fisher_and_entropy(self, m: float, S: float) -> Array:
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
    # The rules differ in length, so the shorter ones are padded with nodes of weight zero.
    longest = max(rule.shape[1] for rule in rules)
    padded = np.stack([np.pad(rule, ((0, 0), (0, longest - rule.shape[1])), "edge") for rule in rules], 1)
    for weight, rule in zip(padded[2], rules, strict=True):
        weight[rule.shape[1] :] = 0
    omega, y, weight = padded.reshape(3, *points.shape, longest)
    return omega, y, weight


@lru_cache(maxsize=256)
def _moments_given_z(channel: DensityChannel) -> Array:
    """The total probability, the mean and the variance of y, at each surveyed z."""
    with np.errstate(all="ignore"):
        edges = channel._output_edges(SURVEY_POINTS, np.zeros(1), 0.0)
        found = integrate(lambda owner, y: [channel._log_p(y, SURVEY_POINTS[owner])], edges, 1e-7)
        return np.array([np.exp(found.log_total), *found.moments(found.weight)])
