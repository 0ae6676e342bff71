"""The committee behind the labels, and the scoring of a student against it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ampsweep.channels.sign import Sign
from ampsweep.ensembles.base import Ensemble
from ampsweep.message_passing.protocols import State
from ampsweep.message_passing.symmetry import OrderSymmetry
from ampsweep.message_passing.variances import per_entry
from ampsweep.models.committee.vote import Vote
from ampsweep.numerics.jit import Array
from ampsweep.numerics.random import normal
from ampsweep.operators.base import Operator

# New rows for the generalisation error, per input and at least. Their noise stays below that between runs.
_TEST_ROWS, _LEAST_TEST_ROWS = 2, 2**13


@dataclass(frozen=True)
class Teacher:
    # K × N.
    weights: Array
    rng: np.random.Generator

    symmetry = OrderSymmetry()

    def measure(self, matrix: Operator) -> Array:
        return self._labels(np.asarray(matrix.forward(self.weights), float))

    def error(self, state: State) -> float:
        return self.symmetry.error(state.mean, self.weights)

    def score(self, state: State) -> dict[str, Any]:
        K, N = self.weights.shape
        overlaps = self.symmetry.align(state.mean, self.weights) @ self.weights.T / N
        own = float(np.trace(overlaps)) / K
        values = {
            "mse": self.error(state),
            "variance": per_entry(state.variance),
            "overlap": own,
            "overlaps": overlaps,
        }
        if K > 1:
            cross = (float(overlaps.sum()) / K - own) / (K - 1)
            values |= {
                "cross_overlap": cross,
                "specialisation": own - cross,
                "specialisation_scaled": (own - cross) * N ** (1 / 3),
            }
        return values

    def _labels(self, fields: Array) -> Array:
        # A unit breaks a tie at random, as the perceptron does; a tied vote is the label 0.
        return np.sign(sum(Sign().sample(self.rng, field) for field in fields))

    def test(self, state: State, ensemble: Ensemble, seen: int) -> dict[str, float]:
        """The generalisation errors on rows of the ensemble beyond the first `seen`. NaN if it has none."""
        K, N = self.weights.shape
        both = np.vstack([self.weights, state.mean])
        if ensemble.isotropic_rows:
            # A new row gives teacher and student jointly Gaussian fields, so only those are drawn.
            values, vectors = np.linalg.eigh(both @ both.T / N)
            normals = normal(self.rng, 2 * K * max(_TEST_ROWS * N, _LEAST_TEST_ROWS), np.float32)
            fields = vectors * np.sqrt(np.maximum(values, 0)) @ normals.reshape(2 * K, -1)
        else:
            unseen = ensemble.unseen_rows((seen, N))
            # Labels ignore the length of a row, and the student's covariance is that for rows of length one.
            fields = both @ unseen.T / np.maximum(np.linalg.norm(unseen, axis=1), np.finfo(float).tiny)
        if not (rows := fields.shape[1]):
            return {"gen_error": np.nan, "gen_mse": np.nan}
        y, vote = self._labels(fields[:K]), Vote(state.variance)
        high = vote.chance(np.ones(rows), fields[K:])
        tie = np.zeros(rows) if K % 2 else vote.chance(np.zeros(rows), fields[K:])
        low = 1 - high - tie
        return {
            "gen_error": float(np.mean(np.argmax([low, tie, high], axis=0) - 1 != y)),
            "gen_mse": float(np.mean((high - low - y) ** 2)),
        }
