"""The base class of channels. A channel is the law of a measurement y given z, an entry of Fx.

Message passing knows z only as N(ω, V), so it works with P(y | ω, V) = ∫ P(y | z) N(z; ω, V) dz. Every
channel first adds Gaussian noise to z, which is the same as a larger V. So public methods take V, and the
private ones that a subclass defines take S = V + noise.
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
    """A channel draws y, scores ω against y, and describes itself.

    The modules `averages`, `generalisation` and `hidden_layer` hold the functions that are built on this. To
    write a channel, start from `LabelChannel` or `DensityChannel`, or for speed from `DiscreteChannel` or
    `ContinuousChannel`.
    """

    noise: float = key("the variance of Gaussian noise added to z before the channel's function", 0.0, ge=0)

    # Whether y = z + N(0, `noise`), so that the likelihood is Gaussian in z.
    gaussian: ClassVar[bool] = False
    # For the cost model: the time that `score` takes for one measurement.
    row_seconds: ClassVar[float] = 7e-9
    # Whether more `noise` gives nearly the same y as a smaller z does. If so, `solve` does not learn it.
    noise_is_redundant: ClassVar[bool] = False
    # The theory works on this many values of (m, V) at once, which bounds its memory.
    _block_size: ClassVar[int] = 16
    # Below this S/Q, rounding blurs the nodes around a jump, so averages use their asymptote as S → 0.
    _variance_floor: ClassVar[float] = 1e-16

    @property
    def even(self) -> bool:
        """Whether z and −z give the same law of y."""
        return False

    @property
    def labels(self) -> tuple[float, ...]:
        """The values that a discrete y can take, in rising order. It is empty for a continuous y."""
        return ()

    @property
    def discrete(self) -> bool:
        """Whether y is one of a few labels."""
        return bool(self.labels)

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
        """The share of measurements that give z exactly. It is the limit of V·G as V → 0, with G = E g²."""
        return 0.0

    @property
    def divergence(self) -> float:
        """The p in G ~ V^(−p) as V → 0. It is 1 if y can give z exactly, ½ if P(y | z) jumps, else 0."""
        return 1.0 if self.exact_share else 0.0

    @abstractmethod
    def _respond(self, rng: np.random.Generator, u: Array) -> Array:
        """Draw one y for each entry of u, which is z plus its noise."""

    @abstractmethod
    def _evaluate(self, y: Array, omega: Array, S: Array | float, out: Array) -> float:
        """Write each element's `Score` with `elementary.store`, and return the sum of dg."""

    @abstractmethod
    def _moments(self, omega: Array, S: Array) -> tuple[Array, Array]:
        """The mean and the variance of y, for u ~ N(ω, S)."""

    @abstractmethod
    def _edges(self, S: Array) -> Array:
        """Panel edges in ω that resolve where an average over y changes quickly (see `quadrature`)."""

    @abstractmethod
    def _output_edges(self, omega: Array, S: Array, sigma: Array | float) -> Array:
        """Panel edges that cover and resolve the density of y + N(0, Σ), given ω and S."""

    def _layer(self, R: Array, sigma: Array, omega: Array, S: Array, out: Array) -> None:
        """Write each element's `hidden_layer.LayerPosterior` to the rows of `out`."""
        raise StudyError(f"`{self.name}` is given by a density, so it cannot be a hidden layer")

    def bound(self, Q: float, teacher: "Channel | None" = None) -> Self:
        """Fill in what depends on the size of z, such as a quantiser's bins. Call it before any other method.

        Parameters
        ----------
        Q
            The variance of z.
        teacher
            For a student, the teacher's channel. If it is of the same kind, the student copies its bins.

        Returns
        -------
        A channel that is ready for use. Most channels return themselves.
        """
        return self

    def sample(self, rng: np.random.Generator, z: Array) -> Array:
        """Draw measurements.

        Parameters
        ----------
        rng
            The source of all the noise.
        z
            The noiseless values, in an array of any shape.

        Returns
        -------
        One y for each z.
        """
        u = np.array(z, dtype=float)
        if self.noise:
            u += math.sqrt(self.noise) * rng.standard_normal(u.shape)
        return self._respond(rng, u)

    def evaluate(self, y: ArrayLike, omega: ArrayLike, V: ArrayLike) -> Score:
        """The log-likelihood ln P(y | ω, V) and its derivatives g and dg in ω.

        Parameters
        ----------
        y
            The measurements.
        omega, V
            The mean and the variance of z before y is seen.

        Returns
        -------
        A `Score` of arrays, in the shape to which the arguments broadcast.
        """
        return Score(*elementwise(self._evaluate, 3, y, omega, self._add_noise(V)))

    def score(self, y: Array, omega: Array, V: float) -> tuple[Array, float]:
        """The part of `evaluate` that an iteration of message passing needs, in one pass.

        Parameters
        ----------
        y, omega
            Vectors of the same length.
        V
            One variance for all entries.

        Returns
        -------
        The vector g, and the average of dg.
        """
        g = np.empty(y.size)
        return g, self._evaluate(y, omega, V + self.noise + TINY, g) / y.size

    def predict(self, omega: ArrayLike, V: ArrayLike) -> Array:
        """Predict y so as to minimise the squared error.

        Parameters
        ----------
        omega, V
            The mean and the variance of z.

        Returns
        -------
        The mean of y, in the shape to which the arguments broadcast.
        """
        return self._moments(*np.broadcast_arrays(np.asarray(omega, dtype=float), self._add_noise(V)))[0]

    def classify(self, omega: ArrayLike, V: ArrayLike) -> Array:
        """Predict a discrete y so as to be wrong least often. A continuous channel raises `StudyError`.

        Parameters
        ----------
        omega, V
            The mean and the variance of z.

        Returns
        -------
        The likeliest label, in the shape to which the arguments broadcast.
        """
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
                f"({np.count_nonzero(~possible)} of {values.size} values are impossible): {self._range_text}"
            )

    def check_teacher(self, teacher: "Channel", Q: float) -> None:
        """Raise `StudyError` if `teacher`, with z ~ N(0, Q), can give a y that this one cannot."""
        outputs = teacher.sample(np.random.default_rng(0), math.sqrt(Q) * np.linspace(-8, 8, 1000))
        if not self._possible(np.append(outputs, teacher.labels)).all():
            raise StudyError(
                f"`student_channel`: `{self.name}` cannot explain the outputs of the teacher's "
                f"`{teacher.name}`: {self._range_text}"
            )

    @property
    def _range_text(self) -> str:
        """Ends an error message by saying which y are `_possible`."""
        return "its outputs are finite numbers"

    def _possible(self, y: Array) -> NDArray[np.bool_]:
        return np.ones(y.shape, dtype=bool)

    def _add_noise(self, V: ArrayLike) -> Array:
        """S, kept above zero."""
        return np.asarray(V, dtype=float) + (self.noise + TINY)

    @cached_property
    def _without_noise(self) -> Self:
        """The noiseless channel. Its asymptotes are used where the noise is too small for quadrature."""
        return replace(self, noise=0.0)
