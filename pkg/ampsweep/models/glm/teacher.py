"""The signal behind the data, and the scoring of an estimate against it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ampsweep.channels.averages import FieldLaw
from ampsweep.channels.base import Channel
from ampsweep.channels.generalisation import gen_error, gen_mse
from ampsweep.core.protocol import Variable
from ampsweep.ensembles.base import Ensemble
from ampsweep.message_passing.protocols import State
from ampsweep.message_passing.symmetry import Symmetry
from ampsweep.models.glm.algorithms.base import Predictor
from ampsweep.models.variables import COUNTS, ERRORS, GROWTH
from ampsweep.numerics.jit import Array, kernel
from ampsweep.numerics.random import normal
from ampsweep.operators.base import Operator
from ampsweep.priors.base import Prior

# A predictor without a formula for its error is tested on this many new rows.
TEST_ROWS = 10_000

MEASURED = {
    **ERRORS,
    "overlap": Variable("overlap x·x̂/N"),
    **GROWTH,
    **COUNTS,
    "excess_sparsity": Variable("teacher's share of non-zeros, less its mean", covariate=True),
}


@dataclass(frozen=True)
class Teacher:
    channel: Channel
    signal: Array
    # What cannot be told about the signal, by anyone or by this student.
    symmetry: Symmetry
    rng: np.random.Generator

    def measure(self, matrix: Operator) -> Array:
        return self.channel.sample(self.rng, np.asarray(matrix.forward(self.signal), float))

    def error(self, state: State) -> float:
        return self.symmetry.error(state.mean, self.signal)

    def score(self, state: State, student: Channel) -> dict[str, float]:
        """A new row with i.i.d. entries gives jointly Gaussian fields, whose covariances are the overlaps."""
        estimate = self.symmetry.align(state.mean, self.signal)
        overlap, power, slope, unexplained = _regression(self.signal, estimate)
        fields = power, unexplained, slope, student, state.variance
        return {
            "mse": self.error(state),
            "overlap": overlap,
            "variance": state.variance,
            "gen_error": float(gen_error(self.channel, FieldLaw(*fields))),
            "gen_mse": float(gen_mse(self.channel, FieldLaw(*fields))),
        }

    def test(self, predictor: Predictor, ensemble: Ensemble, seen: int) -> dict[str, float]:
        """The generalisation errors on rows of the ensemble beyond the first `seen`. NaN if it has none."""
        count = wrong = squares = 0.0
        for rows in self._new_rows(ensemble, seen):
            y, (labels, means) = self.channel.sample(self.rng, rows @ self.signal), predictor(rows)
            count += len(y)
            wrong, squares = wrong + np.count_nonzero(labels != y), squares + np.sum((means - y) ** 2)
        return {
            "gen_error": wrong / count if count and self.channel.discrete else math.nan,
            "gen_mse": squares / count if count else math.nan,
        }

    def _new_rows(self, ensemble: Ensemble, seen: int) -> Iterator[Array]:
        size, batch = len(self.signal), TEST_ROWS // 20
        if ensemble.isotropic_rows:
            for _ in range(20):
                yield normal(self.rng, batch * size, np.float32).reshape(batch, size) / np.sqrt(size)
        elif len(rows := ensemble.unseen_rows((seen, size))):
            yield rows


def linear_predictor(state: State, student: Channel) -> Predictor:
    """Through the student's channel, from z ~ N(row·x̂, |row|² v)."""

    def predict(rows: Array) -> tuple[Array, Array]:
        omega, V = rows @ state.mean, np.vecdot(rows, rows) * state.variance
        means = student.predict(omega, V)
        return student.classify(omega, V) if student.discrete else means, means

    return predict


def excess_sparsity(signal: Array, prior: Prior) -> float:
    return np.count_nonzero(signal) / len(signal) - prior.sparsity


@kernel
def _regression(signal: Array, estimate: Array) -> tuple[float, float, float, float]:
    """Per entry: x·x̂, x̂·x̂, the slope of the regression of x on x̂, and the variance that it leaves."""
    overlap = power = rest = 0.0
    for i in range(len(signal)):
        overlap += signal[i] * estimate[i]
        power += estimate[i] ** 2
    slope = overlap / power if power > 0 else 0.0
    for i in range(len(signal)):
        rest += (signal[i] - slope * estimate[i]) ** 2
    return overlap / len(signal), power / len(signal), slope, rest / len(signal)
