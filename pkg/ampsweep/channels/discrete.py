"""Channels whose output is one of a few labels."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ampsweep.channels.averages import FieldLaw, nodes, panel_edges
from ampsweep.channels.base import Channel
from ampsweep.channels.generalisation import gen_error
from ampsweep.channels.hidden_layer import integrate_layer, layer_nodes
from ampsweep.numerics.broadcast import elementwise, in_blocks
from ampsweep.numerics.elementary import exp, log, log_normal, log_of, mix
from ampsweep.numerics.jit import Array, kernel
from ampsweep.numerics.quadrature import TINY, bump, column, normal_rule, step, within

# The search for a decision boundary cuts its bracket into 32 sections in each round.
_SECTIONS = np.linspace(0, 1, 33)
_ROUNDS = 5


@dataclass(frozen=True)
class DiscreteChannel(Channel):
    """Its averages are a sum over the labels and an integral over ω."""

    @abstractmethod
    def _label_edges(self, S: Array) -> Array:
        """Panel edges in ω for each label's probability, on the axes (label, edge). One row may serve all."""

    def classify(self, omega: ArrayLike, V: ArrayLike) -> Array:
        return self._likeliest(np.asarray(omega, dtype=float), self._add_noise(V))

    @property
    def _range_text(self) -> str:
        shown = [f"{label:g}" for label in self.labels]
        return "its labels are " + ", ".join(shown if len(shown) <= 8 else [*shown[:2], "...", shown[-1]])

    def _possible(self, y: Array) -> NDArray[np.bool_]:
        return np.isin(y, self.labels)

    def _label_scores(self, omega: Array, S: Array) -> Array:
        """The `Score` of every label, along a new last axis."""
        return elementwise(self._evaluate, 3, self.labels, column(omega), column(S))

    def _likeliest(self, omega: Array, S: Array) -> Array:
        return np.array(self.labels)[self._label_scores(omega, S)[0].argmax(-1)]

    def _decision_boundaries(self, q: float, S: float) -> Array:
        """The values of ω at which the likeliest label changes, within nine deviations of N(0, q)."""
        variance = np.asarray(S)
        edges = np.unique(within(bump(0, np.sqrt(q + TINY)), self._edges(variance)))
        grid = np.append(column(edges[:-1]) + column(np.diff(edges)) * _SECTIONS[:-1:8], edges[-1])[None]
        for _ in range(_ROUNDS):
            guess = self._likeliest(grid, variance)
            row, place = np.nonzero(guess[:, 1:] != guess[:, :-1])
            low, high = grid[row, place], grid[row, place + 1]
            # So many changes mean that labels tie to rounding error, and then either choice is as good.
            if low.size > 4 * len(self.labels):
                break
            grid = column(low) + column(high - low) * _SECTIONS
        # Without noise a boundary is exactly on a cut, which is one of the edges.
        return np.minimum(edges[np.searchsorted(edges, low).clip(max=edges.size - 1)], high)

    def _moments(self, omega: Array, S: Array) -> tuple[Array, Array]:
        labels = np.array(self.labels)
        probability = np.exp(self._label_scores(omega, S)[0])
        mean = probability @ labels
        return mean, np.vecdot(probability, (labels - column(mean)) ** 2)

    def _edges(self, S: Array) -> Array:
        return self._label_edges(S).reshape(*np.shape(S), -1)

    def _output_edges(self, omega: Array, S: Array, sigma: Array | float) -> Array:
        labels, sigma = np.array(self.labels), column(sigma)
        support = bump(labels, np.sqrt(sigma)).reshape(*sigma.shape[:-1], -1)
        # The posterior of a hidden label switches between neighbours like a logistic function of R.
        log_odds = np.diff(np.maximum(self._label_scores(omega, S)[0], -700))
        width = sigma / np.diff(labels)
        crossings = step((labels[1:] + labels[:-1]) / 2 - width * log_odds, width)
        return within(support, crossings.reshape(*crossings.shape[:-2], -1))

    def _layer(self, R: Array, sigma: Array, omega: Array, S: Array, out: Array) -> None:
        out[0], out[1:] = -np.inf, 0
        score = np.empty((3, R.size))
        for label in self.labels:
            self._evaluate(np.full(R.size, float(label)), omega, S, score)
            _add_label(float(label), score, R, sigma, out)


@nodes.register
def _nodes(
    channel: DiscreteChannel, q: ArrayLike, S: Array, slope: Array, student: Channel | None, student_S: Array
) -> tuple[Array, Array, Array]:
    features = [channel._label_edges(S) / (slope[..., None, None] + TINY)]
    if isinstance(student, DiscreteChannel) and student.labels == channel.labels:
        features.append(student._label_edges(student_S))
    elif student is not None:
        features.append(student._edges(student_S)[..., None, :])
    omega, weight = normal_rule(column(q), *features)
    omega, y, weight = np.broadcast_arrays(omega, column(channel.labels), weight)
    shape = (*omega.shape[:-2], -1)
    return omega.reshape(shape), y.reshape(shape), weight.reshape(shape)


@gen_error.register
def _gen_error(channel: DiscreteChannel, law: FieldLaw) -> Array:
    student, student_S = law.student or channel, law.belief(channel)[1]
    if not isinstance(student, DiscreteChannel):
        return gen_error.dispatch(Channel)(channel, law)

    def error(q: Array, S: Array, slope: Array, student_S: Array) -> Array:
        boundaries = student._decision_boundaries(q.item(), student_S.item())
        omega, weight = normal_rule(q, *panel_edges(channel, S, slope, None, S), boundaries)
        # The decision is constant between boundaries, so it is computed once for each interval.
        ends = np.concatenate([omega[0, :1], boundaries, omega[0, -1:]])
        guess = student._likeliest((ends[1:] + ends[:-1]) / 2, student_S)[np.searchsorted(boundaries, omega)]
        log_right = elementwise(channel._evaluate, 3, guess, slope * omega, S)[0]
        return np.vecdot(weight, -np.expm1(np.where(np.isin(guess, channel.labels), log_right, -np.inf)))

    return in_blocks(error, 1, law.q, channel._add_noise(law.V), law.slope, student_S)


@integrate_layer.register
def _integrate_layer(channel: DiscreteChannel, m: Array, S: Array, sigma: Array) -> Array:
    """The labels' scores depend on ω alone, so they are not worked out again for each R."""
    omega, R, weight = layer_nodes(channel, m, S, sigma)
    labels, variance = np.array(channel.labels), sigma.item()
    log_p, g, _ = channel._label_scores(omega[0, :, 0], S)
    sums = _mixture_sums(labels, np.exp(log_p), np.where(np.isfinite(g), g, 0.0), R[0], weight[0], variance)
    sums = sums[1:] / sums[0]
    sums[0] -= 0.5 * np.log(2 * np.pi * variance)
    return column(sums)


@kernel
def _mixture_sums(labels: Array, p: Array, g: Array, R: Array, weight: Array, sigma: float) -> Array:
    """The sums of weight·Z times 1, ln Z, g², mean² and variance, for Z = Σ p·exp(−(R − label)²/2Σ).

    Row i of each matrix belongs to one ω. The inner loops run over its nodes in R, and are kept apart so that
    each is vectorised.
    """
    count = R.shape[1]
    terms, parts, sums = np.empty((len(labels), count)), np.empty((4, count)), np.zeros(5)
    z, g_sum, mean, scatter = parts[0], parts[1], parts[2], parts[3]
    mass = log_z = fisher = overlap = mmse = 0.0
    for i in range(R.shape[0]):
        fields, weights = R[i], weight[i]
        for j in range(count):
            z[j], g_sum[j], mean[j], scatter[j] = 1e-300, 0.0, 0.0, 0.0
        for k in range(len(labels)):
            label, chance, score, term = labels[k], p[i, k], g[i, k], terms[k]
            for j in range(count):
                term[j] = chance * exp((fields[j] - label) ** 2 * (-0.5 / sigma))
            for j in range(count):
                z[j] += term[j]
                g_sum[j] += term[j] * score
                mean[j] += term[j] * label
        for j in range(count):
            mean[j] /= z[j]
        for k in range(len(labels)):
            label, term = labels[k], terms[k]
            for j in range(count):
                scatter[j] += term[j] * (label - mean[j]) ** 2
        for j in range(count):
            share = weights[j] * z[j]
            mass, log_z, mmse = mass + share, log_z + share * log(z[j]), mmse + weights[j] * scatter[j]
            fisher, overlap = fisher + share * (g_sum[j] / z[j]) ** 2, overlap + share * mean[j] ** 2
    sums[0], sums[1], sums[2], sums[3], sums[4] = mass, log_z, fisher, overlap, mmse
    return sums


@kernel
def _add_label(label: float, score: Array, R: Array, sigma: Array, out: Array) -> None:
    """Mix one more label into the `LayerPosterior` in `out`."""
    log_z, g, dg, mean, variance = out[0], out[1], out[2], out[3], out[4]
    for i in range(R.size):
        before = log_z[i], 1.0
        added = (score[0, i] if score[0, i] != -np.inf else -1e300) + log_normal(R[i] - label, sigma[i])
        z, g[i], dg[i] = mix(before, g[i], dg[i], (added, 1.0), score[1, i], score[2, i])
        _, mean[i], variance[i] = mix(before, mean[i], variance[i], (added, 1.0), label, 0.0)
        log_z[i] = log_of(z)
