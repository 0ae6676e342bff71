"""What algorithms and theory ask of a channel: the law of y, given that z ~ N(ω, V).

Every channel first adds Gaussian noise to z, which only adds `noise` to V. So public methods take V, and
the private ones that a channel defines take S = V + noise.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ampsweep.core.component import Component
from ampsweep.core.errors import StudyError
from ampsweep.core.key import key
from ampsweep.numerics.broadcast import elementwise
from ampsweep.numerics.jit import Array
from ampsweep.numerics.quadrature import TINY


class Score(NamedTuple):
    """ln P(y | ω, V) and its two derivatives in ω. E[z | y] = ω + V·g, and Var[z | y] = V + V²·dg."""

    log_likelihood: Array
    g: Array
    dg: Array


@dataclass(frozen=True)
class Channel(Component, ABC, package="ampsweep.channels"):
    """The law of a measurement y given z. Arguments broadcast, except in `score`.

    Theory takes both m = E ω² and V, which add up to Q, so that neither loses digits when it is small.
    """

    noise: float = key("the variance of Gaussian noise added to z before the channel's function", 0.0, ge=0)

    # For the cost model: what `score` takes for one measurement.
    row_seconds: ClassVar[float] = 7e-9
    # Whether more `noise` gives nearly the same y as a smaller z does. If so, `solve` does not learn it.
    noise_is_redundant: ClassVar[bool] = False
    # How many points of theory to work on at once.
    _block_size: ClassVar[int] = 16
    # Below this S/Q, rounding blurs the nodes around a jump, and the leading asymptote is the more accurate.
    _variance_floor: ClassVar[float] = 1e-16

    @property
    def even(self) -> bool:
        """Whether z and −z give the same law of y."""
        return False

    @property
    def labels(self) -> tuple[float, ...]:
        """The values of a discrete y, in order."""
        return ()

    @property
    def discrete(self) -> bool:
        return bool(self.labels)

    @property
    def gaussian(self) -> bool:
        """Whether y = z + N(0, `noise`), so that the likelihood is Gaussian in z."""
        return False

    @property
    def noiseless(self) -> bool:
        """Whether y is a function of z."""
        return False

    @property
    def scale_invariant(self) -> bool:
        """Whether y says nothing about the size of z, as when `bound` scales the channel's cuts to fit it."""
        return self.bound(1.0) != self

    @property
    def typical_power(self) -> float:
        """A variance of z that suits the channel's labels, as a first guess. Zero if any variance does."""
        return 1.0

    @property
    def exact_share(self) -> float:
        """The share of measurements that are exact equations: the limit of V·G as V → 0."""
        return 0.0

    @property
    def divergence(self) -> float:
        """The p in G ~ V^(−p) as V → 0: one with exact equations, a half if P(y | z) jumps, else zero."""
        return 1.0 if self.exact_share else 0.0

    @abstractmethod
    def _respond(self, rng: np.random.Generator, u: Array) -> Array:
        """Draw y, given z with its noise."""

    @abstractmethod
    def _evaluate(self, y: Array, omega: Array, S: Array | float, out: Array) -> float:
        """Write each element's `Score` with `elementary.store`, and return the sum of dg."""

    @abstractmethod
    def _moments(self, omega: Array, S: Array) -> tuple[Array, Array]:
        """The mean and the variance of y."""

    @abstractmethod
    def _edges(self, S: Array) -> Array:
        """Panel edges for the features in ω of averages over y."""

    @abstractmethod
    def _output_edges(self, omega: Array, S: Array, sigma: Array | float) -> Array:
        """Panel edges that span and resolve the law of y + √Σ·u."""

    def _layer(self, R: Array, sigma: Array, omega: Array, S: Array, out: Array) -> None:
        """Write each element's `LayerPosterior` to the rows of `out`."""
        raise StudyError(f"`{self.name}` is given by a density, so it cannot be a hidden layer")

    def bound(self, Q: float, teacher: "Channel | None" = None) -> Self:
        """This channel, with what depends on Q = E z² filled in. A student takes that from its `teacher`."""
        return self

    def sample(self, rng: np.random.Generator, z: Array) -> Array:
        u = np.array(z, dtype=float)
        if self.noise:
            u += math.sqrt(self.noise) * rng.standard_normal(u.shape)
        return self._respond(rng, u)

    def evaluate(self, y: ArrayLike, omega: ArrayLike, V: ArrayLike) -> Score:
        return Score(*elementwise(self._evaluate, 3, y, omega, self._add_noise(V)))

    def score(self, y: Array, omega: Array, V: float) -> tuple[Array, float]:
        """g for a vector, and the average of dg."""
        g = np.empty(y.size)
        return g, self._evaluate(y, omega, V + self.noise + TINY, g) / y.size

    def predict(self, omega: ArrayLike, V: ArrayLike) -> Array:
        """The mean of y."""
        return self._moments(*np.broadcast_arrays(np.asarray(omega, dtype=float), self._add_noise(V)))[0]

    def classify(self, omega: ArrayLike, V: ArrayLike) -> Array:
        """The likeliest label."""
        raise StudyError(f"the `{self.name}` channel has no labels to choose from: its output is continuous")

    def output_moments(self, Q: float) -> tuple[float, float]:
        """E y and E y², for z ~ N(0, Q)."""
        mean, variance = (moment.item() for moment in self._moments(np.zeros(1), self._add_noise([Q])))
        return mean, variance + mean**2

    def check_labels(self, y: ArrayLike) -> None:
        """Raise `StudyError` unless the channel can produce all of `y`."""
        values = np.asarray(y, dtype=float).ravel()
        possible = np.isfinite(values)
        possible[possible] = self._possible(values[possible])
        if not possible.all():
            raise StudyError(
                f"the `{self.name}` channel cannot produce y = {values[~possible][0]:g} "
                f"({np.count_nonzero(~possible)} of {values.size} values are impossible): {self._range}"
            )

    def check_teacher(self, teacher: "Channel", Q: float) -> None:
        """Raise `StudyError` unless this student can explain whatever `teacher` produces."""
        outputs = teacher.sample(np.random.default_rng(0), math.sqrt(Q) * np.linspace(-8, 8, 1000))
        if not self._possible(np.append(outputs, teacher.labels)).all():
            raise StudyError(
                f"`student_channel`: `{self.name}` cannot explain the outputs of the teacher's "
                f"`{teacher.name}`: {self._range}"
            )

    @property
    def _range(self) -> str:
        return "its outputs are finite numbers"

    def _possible(self, y: Array) -> NDArray[np.bool_]:
        return np.ones(y.shape, dtype=bool)

    def _add_noise(self, V: ArrayLike) -> Array:
        return np.asarray(V, dtype=float) + (self.noise + TINY)

    @cached_property
    def _without_noise(self) -> Self:
        """Its asymptotes also hold for this channel, where the noise is too small for the quadrature."""
        return replace(self, noise=0.0)
