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
from ampsweep.numerics.broadcast import elementwise, in_blocks
from ampsweep.numerics.jit import Array
from ampsweep.numerics.quadrature import TINY, column, normal_rule, panels


class Score(NamedTuple):
    """ln P(y | ω, V) and its two derivatives in ω. E[z | y] = ω + V·g, and Var[z | y] = V + V²·dg."""

    log_likelihood: Array
    g: Array
    dg: Array


class ChannelRule(NamedTuple):
    """A quadrature rule for the joint law of ω and y, with the teacher's g at each node."""

    weight: Array
    omega: Array
    y: Array
    g: Array


class Layer(NamedTuple):
    """ln ∫ P(x | ω, V) N(R; x, Σ) dx for a hidden output x, its derivatives in ω, and x's moments."""

    log_partition: Array
    g: Array
    dg: Array
    mean: Array
    variance: Array


class LayerAverages(NamedTuple):
    """The averages of a `Layer`'s log_partition, g², mean² and variance."""

    free_entropy: Array
    fisher: Array
    overlap: Array
    mmse: Array


@dataclass(frozen=True)
class Channel(Component, ABC, package="ampsweep.channels"):
    """The law of a measurement y given z. Arguments broadcast, except in `score`.

    Theory takes both m = E ω² and V, which add up to Q, so that neither loses digits when it is small.
    """

    noise: float = key("the variance of Gaussian noise added to z before the channel's function", 0.0, ge=0)

    # For the cost model: what `score` takes for one measurement.
    row_seconds: ClassVar[float] = 7e-9
    # How many points of theory to work on at once.
    _block: ClassVar[int] = 16
    # Below this S/Q, rounding blurs the nodes around a jump, and the leading asymptote is the more accurate.
    _sharpest: ClassVar[float] = 1e-16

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
    def noiseless(self) -> bool:
        """Whether y is a function of z."""
        return False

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

    @abstractmethod
    def _layer(self, R: Array, sigma: Array, omega: Array, S: Array, out: Array) -> None:
        """Write each element's `Layer` to the rows of `out`."""

    def bound(self, Q: float, teacher: "Channel | None" = None) -> Self:
        """This channel, with what depends on Q = E z² filled in. A student takes that from its `teacher`."""
        return self

    def sample(self, rng: np.random.Generator, z: Array) -> Array:
        u = np.array(z, dtype=float)
        if self.noise:
            u += math.sqrt(self.noise) * rng.standard_normal(u.shape)
        return self._respond(rng, u)

    def evaluate(self, y: ArrayLike, omega: ArrayLike, V: ArrayLike) -> Score:
        return Score(*elementwise(self._evaluate, 3, y, omega, self._spread(V)))

    def score(self, y: Array, omega: Array, V: float) -> tuple[Array, float]:
        """g for a vector, and the average of dg."""
        g = np.empty(y.size)
        return g, self._evaluate(y, omega, V + self.noise + TINY, g) / y.size

    def predict(self, omega: ArrayLike, V: ArrayLike) -> Array:
        """The mean of y."""
        return self._moments(*np.broadcast_arrays(np.asarray(omega, dtype=float), self._spread(V)))[0]

    def classify(self, omega: ArrayLike, V: ArrayLike) -> Array:
        """The likeliest label."""
        raise StudyError(f"the `{self.name}` channel has no labels to choose from: its output is continuous")

    def output_moments(self, Q: float) -> tuple[float, float]:
        """E y and E y², for z ~ N(0, Q)."""
        mean, variance = (moment.item() for moment in self._moments(np.zeros(1), self._spread([Q])))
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

    def rule(
        self,
        q: ArrayLike,
        V: ArrayLike,
        slope: ArrayLike = 1.0,
        student: "Channel | None" = None,
        claimed: ArrayLike | None = None,
    ) -> ChannelRule:
        """For ω ~ N(0, q) and z ~ N(slope·ω, V), with nodes along a new last axis.

        They also resolve `student.evaluate(y, ω, claimed)`. A matched student has q = m and slope 1.
        """
        V, slope = np.asarray(V, dtype=float), np.asarray(slope, dtype=float)
        omega, y, weight = self._nodes(q, self._spread(V), slope, *self._belief(V, student, claimed))
        log_likelihood, g, _ = self.evaluate(y, column(slope) * omega, column(V))
        return ChannelRule(weight * np.exp(log_likelihood), omega, y, g)

    def fisher(self, m: ArrayLike, V: ArrayLike) -> Array:
        """G = E g², so that m̂ = αG. It stays positive where the outputs say so little that it underflows."""
        resolved, excess = self._resolved(m, V, self._sharpest)
        fisher = np.maximum(in_blocks(self._fisher, self._block, m, resolved), TINY)
        return fisher * excess**self._without_noise.divergence

    def free_entropy(self, m: ArrayLike, V: ArrayLike) -> Array:
        """Φ_out = E ln P(y | ω, V) (Barbier et al., arXiv:1708.03395)."""
        # Without exact equations a jump adds only √S, so blurred nodes do no harm.
        share = self._without_noise.exact_share
        resolved, excess = self._resolved(m, V, self._sharpest ** (1 if share else 2))
        value = in_blocks(self._free_entropy, self._block, m, resolved)
        return value + 0.5 * share * np.log(excess) if share else value

    def gen_error(
        self,
        q: ArrayLike,
        V: ArrayLike,
        slope: ArrayLike = 1.0,
        student: "Channel | None" = None,
        claimed: ArrayLike | None = None,
    ) -> Array:
        """The probability that `student.classify(ω, claimed)` is wrong. NaN for a continuous output."""
        return np.full(np.broadcast(q, V, slope).shape, np.nan)[()]

    def gen_mse(
        self,
        q: ArrayLike,
        V: ArrayLike,
        slope: ArrayLike = 1.0,
        student: "Channel | None" = None,
        claimed: ArrayLike | None = None,
    ) -> Array:
        """The squared error of `student.predict(ω, claimed)`. The arguments are those of `rule`."""
        judge, believed = self._belief(V, student, claimed)

        def error(q: Array, S: Array, slope: Array, believed: Array) -> Array:
            omega, weight = normal_rule(q, *self._features(S, slope, judge, believed))
            mean, variance = self._moments(column(slope) * omega, column(S))
            if judge is not None:
                variance = variance + (mean - judge._moments(omega, column(believed))[0]) ** 2
            return np.vecdot(weight, variance)

        if judge is None and np.any(np.not_equal(slope, 1)):
            judge = self
        return in_blocks(error, self._block, q, self._spread(V), slope, believed)

    def layer(self, R: ArrayLike, sigma: ArrayLike, omega: ArrayLike, V: ArrayLike) -> Layer:
        """This channel as a hidden layer, whose output x is known through the message N(R; x, Σ)."""
        return Layer(*elementwise(self._layer, 5, R, np.add(sigma, TINY), omega, self._spread(V)))

    def layer_score(self, R: Array, sigma: float, omega: Array, V: float) -> tuple[Array, float]:
        """`score` for a hidden layer."""
        layer = self.layer(R, sigma, omega, V)
        return layer.g, float(layer.dg.mean())

    def layer_denoise(self, R: Array, sigma: float, omega: Array, V: float) -> tuple[Array, float]:
        """The posterior means of a hidden layer's output, and the average of its variances."""
        layer = self.layer(R, sigma, omega, V)
        return layer.mean, float(layer.variance.mean())

    def layer_averages(self, m: ArrayLike, V: ArrayLike, sigma: ArrayLike) -> LayerAverages:
        """Averages of `layer` over ω ~ N(0, m) and the R that follows from it."""
        return LayerAverages(*in_blocks(self._layer_averages, 1, m, self._spread(V), np.add(sigma, TINY)))

    @property
    def _range(self) -> str:
        return "its outputs are finite numbers"

    def _possible(self, y: Array) -> NDArray[np.bool_]:
        return np.ones(y.shape, dtype=bool)

    def _spread(self, V: ArrayLike) -> Array:
        return np.asarray(V, dtype=float) + (self.noise + TINY)

    @cached_property
    def _without_noise(self) -> Self:
        """Its asymptotes also hold for this channel, where the noise is too small for the quadrature."""
        return replace(self, noise=0.0)

    def _resolved(self, m: ArrayLike, V: ArrayLike, floor: float) -> tuple[Array, Array]:
        """S, raised to at least `floor`·m, and the factor by which that widens the law of y."""
        S, after = np.asarray(V, dtype=float) + self.noise, getattr(self, "output_noise", 0.0)
        resolved = np.maximum(S, np.multiply(m, floor) + TINY)
        with np.errstate(divide="ignore"):
            return resolved, (resolved + after) / (S + after)

    def _belief(
        self, V: ArrayLike, student: "Channel | None", claimed: ArrayLike | None
    ) -> tuple["Channel | None", Array]:
        """The student, or None if it is this channel and claims V, and its S."""
        judge = None if student is None and claimed is None else student or self
        return judge, (student or self)._spread(V if claimed is None else claimed)

    def _features(self, S: Array, slope: Array, student: "Channel | None", believed: Array) -> list[Array]:
        own = self._edges(S) / (column(slope) + TINY)
        return [own] if student is None else [own, student._edges(believed)]

    @abstractmethod
    def _nodes(
        self, q: ArrayLike, S: Array, slope: Array, student: "Channel | None", believed: Array
    ) -> tuple[Array, Array, Array]:
        """ω, y and weights that lack only the factor P(y | ω)."""

    def _matched(self, m: Array, S: Array) -> tuple[Array, Score]:
        omega, y, weight = self._nodes(m, S, np.ones(1), None, S)
        score = Score(*elementwise(self._evaluate, 3, y, omega, column(S)))
        return weight * np.exp(score.log_likelihood), score

    def _fisher(self, m: Array, S: Array) -> Array:
        weight, score = self._matched(m, S)
        return np.vecdot(weight, score.g**2)

    def _free_entropy(self, m: Array, S: Array) -> Array:
        weight, score = self._matched(m, S)
        return np.vecdot(weight, np.where(weight > 0, score.log_likelihood, 0))

    def _layer_nodes(self, m: Array, S: Array, sigma: Array) -> tuple[Array, Array, Array]:
        """ω, R and weights that lack only the density of R, on the axes (point, ω, R)."""
        omega, outer = normal_rule(m, self._edges(S))
        R, inner = panels(np.sort(self._output_edges(omega, column(S), column(sigma))))
        return column(omega), R, column(outer) * inner

    def _layer_averages(self, m: Array, S: Array, sigma: Array) -> Array:
        omega, R, weight = self._layer_nodes(m, S, sigma)
        log_z, g, _, mean, variance = elementwise(
            self._layer, 5, R, sigma[:, None, None], omega, S[:, None, None]
        )
        weight = weight * np.exp(log_z)
        sums = np.array([(weight * value).sum((1, 2)) for value in (log_z, g * g, mean * mean, variance)])
        return sums / weight.sum((1, 2))
