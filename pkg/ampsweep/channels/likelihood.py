"""What channels that are given only by their likelihood share: the posterior of z, by quadrature."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import ClassVar, NoReturn

import numpy as np
from numpy.polynomial import chebyshev

from ampsweep.channels.averages import integrate_fisher, integrate_free_entropy
from ampsweep.channels.base import Channel
from ampsweep.core.errors import StudyError
from ampsweep.numerics.adaptive import Index, integrate
from ampsweep.numerics.broadcast import in_blocks
from ampsweep.numerics.elementary import store
from ampsweep.numerics.jit import Array
from ampsweep.numerics.quadrature import TINY, column, join
from ampsweep.numerics.survey import PROBES, checked

# In units of √S around ω. The outermost panels are split only if the posterior is out there.
_NEAR = np.array([-1e7, -12, -7, -3, 0, 3, 7, 12, 1e7])
# The likelihood is surveyed for |z| up to this.
REACH = 100.0
SURVEYED = PROBES[(abs(PROBES) < REACH) & (abs(PROBES) > 1e-3)]
# Averages take nested integrals, so they are interpolated in ln(S/m), one span at a time as it is needed.
_LOWEST, _SPAN, _SPANS = -24.0, 4.0, 9


@dataclass(frozen=True)
class LikelihoodChannel(Channel):
    # dg is a small difference of variances, which rounding spoils below this S.
    _variance_floor: ClassVar[float] = 1e-10
    _tolerance: ClassVar[float]
    _table_order: ClassVar[int]

    @abstractmethod
    def log_likelihood(self, y: Array, z: Array) -> Array:
        """ln P(y | z), for arrays that broadcast. `noise` has already been added to z."""

    @abstractmethod
    def _landmarks(self, y: Array) -> Array:
        """Values of z at which the likelihood of each y may have a kink or a peak."""

    @abstractmethod
    def _averages(self, m: float, S: float) -> Array:
        """G and Φ_out."""

    @cached_property
    def even(self) -> bool:
        z = SURVEYED[abs(SURVEYED) < 10]
        y = column(self.labels) if self.labels else self._respond(np.random.default_rng(0), z)
        return np.allclose(self._log_p(y, z), self._log_p(y, -z), rtol=1e-9, atol=1e-12)

    def _log_p(self, y: Array, z: Array) -> Array:
        """`log_likelihood`. The quadrature also asks far out in the tails, and counts a NaN there as zero."""
        return checked(self, "log_likelihood", allow_nan=True, y=y, z=z)

    def _evaluate(self, y: Array, omega: Array, S: Array | float, out: Array) -> float:
        S = np.maximum(S, self._variance_floor)
        return float(store(out, slice(None), *in_blocks(self._integrate, 128, y, omega, S)).sum())

    def _integrate(
        self, y: Array, omega: Array, S: Array, negligible: float = -np.inf
    ) -> tuple[Array, Array, Array]:
        deviation = np.sqrt(S)

        def integrand(owner: Index, u: Array) -> list[Array]:
            return [self._log_p(y[owner], omega[owner] + deviation[owner] * u) - 0.5 * u * u]

        edges = join(_NEAR, (self._landmarks(y) - column(omega)) / column(deviation))
        found = integrate(integrand, edges, self._tolerance, negligible)
        with np.errstate(invalid="ignore"):
            # Less the prior's moments on the same nodes, so that the rule's own error cancels.
            prior = found.moments(found.dx * np.exp(-0.5 * found.x**2))
            shift, change = np.subtract(found.moments(found.weight), prior)
        # An output that no z explains says nothing about z.
        possible = found.log_total > -np.inf
        log_p = found.log_total - 0.5 * np.log(2 * np.pi)
        return log_p, np.where(possible, shift / deviation, 0), np.where(possible, change / S, 0)

    def _likely(self, y: Array, omega: Array, S: Array | float) -> Array:
        """ln P and g, without the work of getting them right where y is too unlikely to add to an average."""
        quick = partial(self._integrate, negligible=-25)
        return in_blocks(quick, 128, y, omega, np.maximum(S, self._variance_floor**2))[:2]

    def _interpolated(self, m: Array, S: Array) -> Array:
        places = np.clip((np.log(S / (m + TINY)) - _LOWEST) / _SPAN, 0, _SPANS - 1e-9)
        values = [
            chebyshev.chebval(2 * (place % 1) - 1, _span(self, float(f"{total:.8g}"), int(place)))
            for total, place in zip(m + S, places, strict=True)
        ]
        return np.reshape(values, (-1, 2)).T

    def _refuse(self, total: float) -> NoReturn:
        owner = type(self).__name__
        raise StudyError(
            f"the likelihood in `{owner}.log_likelihood` adds up to {total:.7g} over y, not to one"
        )


@integrate_fisher.register
def _integrate_fisher(channel: LikelihoodChannel, m: Array, S: Array) -> Array:
    return np.exp(channel._interpolated(m, S)[0]) * (m / (m + S) if channel.even else 1)


@integrate_free_entropy.register
def _integrate_free_entropy(channel: LikelihoodChannel, m: Array, S: Array) -> Array:
    return channel._interpolated(m, S)[1]


@lru_cache(maxsize=1024)
def _span(channel: LikelihoodChannel, total: float, index: int) -> Array:
    """Chebyshev series of ln G and Φ_out where m + S = `total`. An even channel's G is over m/`total`."""
    points = chebyshev.chebpts1(channel._table_order)
    values = []
    for ratio in np.exp(_LOWEST + _SPAN * (index + (points + 1) / 2)):
        fisher, free_entropy = channel._averages(total / (1 + ratio), total * ratio / (1 + ratio))
        values.append((np.log(fisher * (1 + ratio * channel.even) + TINY), free_entropy))
    return chebyshev.chebfit(points, values, points.size - 1)
