"""The common part of `LabelChannel` and `DensityChannel`: scores, by quadrature over z."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import ClassVar, NoReturn

import numpy as np
from numpy.polynomial import chebyshev

from ampsweep.channels.averages import Quantity, average
from ampsweep.channels.base import Channel
from ampsweep.core.errors import StudyError
from ampsweep.numerics.adaptive import Index, integrate
from ampsweep.numerics.broadcast import in_blocks
from ampsweep.numerics.elementary import store
from ampsweep.numerics.jit import Array
from ampsweep.numerics.quadrature import TINY, column, join
from ampsweep.numerics.survey import PROBES, checked

# The first panels in z, in units of √S around ω. The outermost are split only if the posterior lies there.
_FIRST_EDGES = np.array([-1e7, -12, -7, -3, 0, 3, 7, 12, 1e7])
# The likelihood is scanned for kinks and checked for |z| up to this limit.
SURVEY_LIMIT = 100.0
SURVEY_POINTS = PROBES[(abs(PROBES) < SURVEY_LIMIT) & (abs(PROBES) > 1e-3)]
# G and Φ_out need costly nested integrals, so they are interpolated in ln(S/m). That axis is cut into
# spans, and each span is fitted when it is first needed.
_LOWEST_LOG_RATIO, _SPAN_WIDTH, _SPAN_COUNT = -24.0, 4.0, 9


@dataclass(frozen=True)
class LikelihoodChannel(Channel):
    """A channel that is given only by ln P(y | z)."""

    # dg is a small difference of variances, which rounding spoils below this S.
    _variance_floor = 1e-10
    # The relative error of the integral over z, and the number of Chebyshev nodes in a span.
    _tolerance: ClassVar[float]
    _table_order: ClassVar[int]

    @abstractmethod
    def log_likelihood(self, y: Array, z: Array) -> Array:
        """The logarithm of the probability, or of the density, of y given z.

        Parameters
        ----------
        y
            The measurements.
        z
            The channel's input. `noise` has already been added to it.

        Returns
        -------
        ln P(y | z), in the shape to which y and z broadcast. It is −inf where y is impossible.
        """

    @abstractmethod
    def _feature_points(self, y: Array) -> Array:
        """Values of z at which the likelihood of each y may have a kink or a peak."""

    @abstractmethod
    def _fisher_and_entropy(self, m: float, S: float) -> Array:
        """G and Φ_out, by direct integration."""

    @cached_property
    def even(self) -> bool:
        z = SURVEY_POINTS[abs(SURVEY_POINTS) < 10]
        y = column(self.labels) if self.labels else self._respond(np.random.default_rng(0), z)
        return np.allclose(self._log_p(y, z), self._log_p(y, -z), rtol=1e-9, atol=1e-12)

    def _log_p(self, y: Array, z: Array) -> Array:
        """`log_likelihood` with its shape checked. NaN, from overflow in the tails, counts as P = 0."""
        return checked(self, "log_likelihood", allow_nan=True, y=y, z=z)

    def _evaluate(self, y: Array, omega: Array, S: Array | float, out: Array) -> float:
        S = np.maximum(S, self._variance_floor)
        return float(store(out, slice(None), *in_blocks(self._integrate, 128, y, omega, S)).sum())

    def _integrate(
        self, y: Array, omega: Array, S: Array, negligible: float = -np.inf
    ) -> tuple[Array, Array, Array]:
        """The `Score` of each element, from the posterior of u = (z − ω)/√S."""
        deviation = np.sqrt(S)

        def integrand(owner: Index, u: Array) -> list[Array]:
            return [self._log_p(y[owner], omega[owner] + deviation[owner] * u) - 0.5 * u * u]

        edges = join(_FIRST_EDGES, (self._feature_points(y) - column(omega)) / column(deviation))
        found = integrate(integrand, edges, self._tolerance, negligible)
        with np.errstate(invalid="ignore"):
            # The moments of N(0, 1) on the same nodes are subtracted, so that the rule's error cancels.
            prior = found.moments(found.dx * np.exp(-0.5 * found.x**2))
            shift, change = np.subtract(found.moments(found.weight), prior)
        # An output that no z explains says nothing about z.
        possible = found.log_total > -np.inf
        log_p = found.log_total - 0.5 * np.log(2 * np.pi)
        return log_p, np.where(possible, shift / deviation, 0), np.where(possible, change / S, 0)

    def _quick_score(self, y: Array, omega: Array, S: Array | float) -> Array:
        """ln P and g for use in an average. They are only rough where P is too small to matter."""
        quick = partial(self._integrate, negligible=-25)
        return in_blocks(quick, 128, y, omega, np.maximum(S, self._variance_floor**2))[:2]

    def _refuse_unnormalised(self, total: float) -> NoReturn:
        owner = type(self).__name__
        raise StudyError(
            f"the likelihood in `{owner}.log_likelihood` adds up to {total:.7g} over y, not to one"
        )


@average.register
def _average(channel: LikelihoodChannel, m: Array, S: Array, quantity: Quantity) -> Array:
    # The whole part of a place is the number of its span, and the rest is its position within that span.
    places = np.clip((np.log(S / (m + TINY)) - _LOWEST_LOG_RATIO) / _SPAN_WIDTH, 0, _SPAN_COUNT - 1e-9)
    values = [
        chebyshev.chebval(2 * (place % 1) - 1, _fit_span(channel, float(f"{total:.8g}"), int(place)))
        for total, place in zip(m + S, places, strict=True)
    ]
    log_fisher, entropy = np.reshape(values, (-1, 2)).T
    return np.exp(log_fisher) * (m / (m + S) if channel.even else 1) if quantity == "fisher" else entropy


@lru_cache(maxsize=1024)
def _fit_span(channel: LikelihoodChannel, total: float, index: int) -> Array:
    """Chebyshev series of ln G and Φ_out on one span, for m + S = `total`.

    An even channel's G vanishes in proportion to m, so it is first divided by m/`total`.
    """
    points = chebyshev.chebpts1(channel._table_order)
    values = []
    for ratio in np.exp(_LOWEST_LOG_RATIO + _SPAN_WIDTH * (index + (points + 1) / 2)):
        fisher, free_entropy = channel._fisher_and_entropy(total / (1 + ratio), total * ratio / (1 + ratio))
        values.append((np.log(fisher * (1 + ratio * channel.even) + TINY), free_entropy))
    return chebyshev.chebfit(points, values, points.size - 1)
