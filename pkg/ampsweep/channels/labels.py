"""A discrete channel that is given by the probabilities of its labels."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from ampsweep.channels.averages import nodes
from ampsweep.channels.base import Channel
from ampsweep.channels.discrete import DiscreteChannel
from ampsweep.channels.likelihood import SURVEY_LIMIT, SURVEY_POINTS, LikelihoodChannel
from ampsweep.core.errors import StudyError
from ampsweep.numerics.jit import Array
from ampsweep.numerics.quadrature import bump, column, join, normal_rule
from ampsweep.numerics.survey import checked, smooth_panels


class _Survey(NamedTuple):
    """What scanning the labels' probabilities over z has found."""

    # The probabilities are smooth between the edges. At the kinks, they or their slopes jump.
    edges: Array
    kinks: Array
    jumps: bool
    # Whether every probability is 0 or 1.
    deterministic: bool


@dataclass(frozen=True)
class LabelChannel(LikelihoodChannel, DiscreteChannel):
    """Define `labels`, a tuple in rising order, and `log_likelihood`."""

    _tolerance = 1e-7
    _table_order = 16

    @property
    def noiseless(self) -> bool:
        return _survey(self).deterministic and not self.noise

    @property
    def divergence(self) -> float:
        return 0.5 if _survey(self).jumps and not self.noise else 0.0

    def bound(self, Q: float, teacher: Channel | None = None) -> Self:
        z, weight = normal_rule(Q + self.noise, _survey(self).edges)
        totals = self._probabilities(z).sum(0)
        errors = weight * (totals - 1)
        if abs(errors).sum() > 1e-6:
            self._refuse_unnormalised(totals[abs(errors).argmax()])
        return self

    def _probabilities(self, z: Array) -> Array:
        """P(label | z), on the axes (label, z)."""
        with np.errstate(all="ignore"):
            return np.exp(checked(self, "log_likelihood", y=column(self.labels), z=z))

    def _respond(self, rng: np.random.Generator, u: Array) -> Array:
        below = self._probabilities(u.ravel()).cumsum(0)[:-1] <= rng.random(u.size)
        return np.array(self.labels, dtype=float)[below.sum(0)].reshape(u.shape)

    def _feature_points(self, y: Array) -> Array:
        return _survey(self).edges

    def _fisher_and_entropy(self, m: float, S: float) -> Array:
        omega, y, weight = nodes(self, m, np.asarray(S), np.ones(()), None, np.asarray(S))
        log_p, g = self._quick_score(y, omega, S)
        return np.array([g * g, np.maximum(log_p, -1e3)]) @ (weight * np.exp(log_p))

    def _label_edges(self, S: Array) -> Array:
        survey, deviation = _survey(self), np.sqrt(S)
        edges = join(survey.edges, bump(0, deviation), *(bump(kink, deviation) for kink in survey.kinks))
        return edges[..., None, :]


@lru_cache(maxsize=256)
def _survey(channel: LabelChannel) -> _Survey:
    owner, labels = type(channel).__name__, channel.labels
    if not (isinstance(labels, tuple) and len(labels) > 1 and np.all(np.diff(labels) > 0)):
        raise StudyError(f"`{owner}.labels` must be a tuple of two or more numbers, in rising order")
    seen, what = channel._probabilities(SURVEY_POINTS), f"the likelihood in `{owner}.log_likelihood`"
    edges, kinks = smooth_panels(channel._probabilities, -SURVEY_LIMIT, SURVEY_LIMIT, what)
    change = channel._probabilities(kinks + 1e-7) - channel._probabilities(kinks - 1e-7)
    return _Survey(edges, kinks, bool((abs(change) > 1e-3).any()), bool(np.isin(seen, (0, 1)).all()))
