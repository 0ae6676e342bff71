"""The committee behind the labels, and the scoring of a student against it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from ampsweep.channels.sign import Sign
from ampsweep.models.committee.amp import AmpState
from ampsweep.models.committee.vote import Vote
from ampsweep.numerics.jit import Array
from ampsweep.numerics.norms import mean_square_distance
from ampsweep.numerics.random import normal
from ampsweep.operators.base import Operator

# New rows for the generalisation error, per input and at least. Their noise stays below that between runs.
_TEST_ROWS, _LEAST_TEST_ROWS = 2, 2**13


@dataclass(frozen=True)
class Teacher:
    # K × N.
    weights: Array
    rng: np.random.Generator

    def measure(self, matrix: Operator) -> Array:
        return self._labels(np.asarray(matrix.forward_block(self.weights), float))

    def error(self, state: AmpState) -> float:
        return mean_square_distance(self._aligned(state.mean).ravel(), self.weights.ravel())

    def score(self, state: AmpState) -> dict[str, Any]:
        K, N = self.weights.shape
        overlaps = self._aligned(state.mean) @ self.weights.T / N
        own = float(np.trace(overlaps)) / K
        values = {"mse": self.error(state), "variance": state.variance, "overlap": own, "overlaps": overlaps}
        if K > 1:
            cross = (float(overlaps.sum()) / K - own) / (K - 1)
            values |= {
                "cross_overlap": cross,
                "specialisation": own - cross,
                "specialisation_scaled": (own - cross) * N ** (1 / 3),
            }
        return values | self._generalisation(state)

    def _aligned(self, mean: Array) -> Array:
        """The student's units in the order that is closest to the teacher's."""
        return mean[linear_sum_assignment(self.weights @ mean.T, maximize=True)[1]]

    def _labels(self, fields: Array) -> Array:
        # A unit breaks a tie at random, as the perceptron does; a tied vote is the label 0.
        return np.sign(sum(Sign().sample(self.rng, field) for field in fields))

    def _generalisation(self, state: AmpState) -> dict[str, float]:
        """A new row gives teacher and student jointly Gaussian fields, so only those are drawn."""
        K, N = self.weights.shape
        both = np.vstack([self.weights, state.mean])
        values, vectors = np.linalg.eigh(both @ both.T / N)
        rows = max(_TEST_ROWS * N, _LEAST_TEST_ROWS)
        fields = (
            vectors
            * np.sqrt(np.maximum(values, 0))
            @ normal(self.rng, 2 * K * rows, np.float32).reshape(-1, rows)
        )
        y, vote = self._labels(fields[:K]), Vote(state.covariance)
        high = vote.chance(np.ones(rows), fields[K:])
        tie = np.zeros(rows) if K % 2 else vote.chance(np.zeros(rows), fields[K:])
        low = 1 - high - tie
        return {
            "gen_error": float(np.mean(np.argmax([low, tie, high], axis=0) - 1 != y)),
            "gen_mse": float(np.mean((high - low - y) ** 2)),
        }
