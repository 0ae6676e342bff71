"""The signal behind the data, and the scoring of an estimate against it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ampsweep.channels.base import Channel
from ampsweep.core.protocol import Streams, Variable
from ampsweep.models.glm.algorithms.base import Predictor
from ampsweep.models.loop import State
from ampsweep.models.variables import COUNTS, ERRORS
from ampsweep.numerics.jit import Array, kernel
from ampsweep.numerics.random import normal
from ampsweep.operators.base import Operator
from ampsweep.priors.base import Prior

# A predictor without a formula for its error is tested on this many new rows.
TEST_ROWS = 10_000

MEASURED = {
    **ERRORS,
    "overlap": Variable("overlap x·x̂/N"),
    **COUNTS,
    "excess_sparsity": Variable("teacher's share of non-zeros, less its mean", covariate=True),
}


@dataclass(frozen=True)
class Teacher:
    prior: Prior
    channel: Channel
    signal: Array
    # Whether x cannot be told from −x, by anyone or by this student.
    symmetric: bool
    rng: np.random.Generator

    @classmethod
    def draw(cls, prior: Prior, channel: Channel, size: int, streams: Streams, blind: bool = False) -> Self:
        """`blind` says that the student's own beliefs leave the sign open."""
        rng = streams("teacher")
        return cls(prior, channel, prior.sample(rng, size), blind or (prior.symmetric and channel.even), rng)

    def measure(self, matrix: Operator) -> Array:
        return self.channel.sample(self.rng, np.asarray(matrix.forward(self.signal), float))

    def error(self, state: State) -> float:
        direct, flipped = _errors(self.signal, state.mean)
        return min(direct, flipped) if self.symmetric else direct

    def score(self, state: State, student: Channel) -> dict[str, float]:
        """A new row with i.i.d. entries gives jointly Gaussian fields, whose covariances are the overlaps."""
        overlap, power, slope, unexplained = _regression(self.signal, state.mean)
        if self.symmetric:
            overlap, slope = abs(overlap), abs(slope)
        fields = power, unexplained, slope, student, state.variance
        return {
            "mse": self.error(state),
            "overlap": overlap,
            "variance": state.variance,
            "gen_error": float(self.channel.gen_error(*fields)),
            "gen_mse": float(self.channel.gen_mse(*fields)),
            "excess_sparsity": np.count_nonzero(self.signal) / len(self.signal) - self.prior.sparsity,
        }

    def test(self, predictor: Predictor) -> dict[str, float]:
        """The generalisation errors on new Gaussian rows."""
        size, batch = len(self.signal), TEST_ROWS // 20
        wrong = squares = 0.0
        for _ in range(20):
            rows = normal(self.rng, batch * size, np.float32).reshape(batch, size) / np.sqrt(size)
            y, (labels, means) = self.channel.sample(self.rng, rows @ self.signal), predictor(rows)
            wrong, squares = wrong + np.count_nonzero(labels != y), squares + np.sum((means - y) ** 2)
        error = wrong / TEST_ROWS if self.channel.discrete else np.nan
        return {"gen_error": error, "gen_mse": squares / TEST_ROWS}


@kernel
def _errors(signal: Array, estimate: Array) -> tuple[float, float]:
    direct = flipped = 0.0
    for i in range(len(signal)):
        direct += (signal[i] - estimate[i]) ** 2
        flipped += (signal[i] + estimate[i]) ** 2
    return direct / len(signal), flipped / len(signal)


@kernel
def _regression(signal: Array, estimate: Array) -> tuple[float, float, float, float]:
    """Per entry: x·a, a·a, the slope of x on a, and the square of what that leaves of x."""
    overlap = power = rest = 0.0
    for i in range(len(signal)):
        overlap += signal[i] * estimate[i]
        power += estimate[i] ** 2
    slope = overlap / power if power > 0 else 0.0
    for i in range(len(signal)):
        rest += (signal[i] - slope * estimate[i]) ** 2
    return overlap / len(signal), power / len(signal), slope, rest / len(signal)
