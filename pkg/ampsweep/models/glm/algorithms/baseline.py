"""Estimators from scikit-learn, which know neither the prior nor the channel."""

import importlib.util
import math
import warnings
from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ampsweep.core.errors import StudyError
from ampsweep.core.protocol import Cost
from ampsweep.ensembles.base import Ensemble, MatrixSpec
from ampsweep.message_passing.protocols import State
from ampsweep.models.glm.algorithms.base import Algorithm, Predictor, Problem
from ampsweep.models.glm.teacher import TEST_ROWS
from ampsweep.numerics.jit import Array
from ampsweep.operators.base import Operator
from ampsweep.operators.dense import Dense

if TYPE_CHECKING:
    from ampsweep.models.glm.model import Glm

# One iteration of a run is up to this many steps of L-BFGS.
STEPS = 200


@dataclass(slots=True)
class BaselineState(State):
    """`variance` is the squared error on the training rows."""

    estimator: Any


@dataclass(frozen=True)
class Baseline(Algorithm):
    @abstractmethod
    def estimator(self, problem: Problem, seed: int) -> Any:
        """One that takes up to `STEPS` more steps each time that it is fitted."""

    @abstractmethod
    def weights(self, estimator: Any) -> Array:
        """What a fitted estimator applies to a row first, with N columns."""

    def draw(self, ensemble: Ensemble, rng: np.random.Generator, spec: MatrixSpec) -> Operator:
        return Dense(ensemble.draw(rng, _whole(spec)).toarray())

    def init(self, problem: Problem, rng: np.random.Generator) -> BaselineState:
        return BaselineState(
            mean=np.zeros(problem.matrix.shape[1]),
            variance=1 + float(np.mean(problem.y**2)),
            change=math.inf,
            estimator=self.estimator(problem, int(rng.integers(2**32))),
        )

    def step(self, problem: Problem, state: BaselineState) -> BaselineState:
        from sklearn.dummy import DummyClassifier
        from sklearn.exceptions import ConvergenceWarning

        rows, y, estimator = problem.matrix.toarray(), problem.y, state.estimator
        labels, classes = np.unique(y, return_inverse=True)
        if problem.channel.discrete and len(labels) == 1:
            constant = DummyClassifier().fit(rows, classes)
            return BaselineState(mean=state.mean, variance=0.0, change=0.0, estimator=constant)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # The run's status tells.
            estimator.fit(_features(rows), classes if problem.channel.discrete else y)
        predicted = _predict(problem, estimator, rows)[1]
        # The estimate of x: the direction that the estimator weighs most, with the prior's norm.
        direction = np.linalg.svd(self.weights(estimator), full_matrices=False)[2][0]
        scale = math.sqrt(problem.prior.second_moment * len(direction))
        mean = direction * math.copysign(scale, (predicted - predicted.mean()) @ rows @ direction)
        return BaselineState(
            mean=mean,
            variance=float(np.mean((predicted - y) ** 2)),
            change=float(np.mean((mean - state.mean) ** 2)) if np.max(estimator.n_iter_) >= STEPS else 0.0,
            estimator=estimator,
        )

    def predictor(self, problem: Problem, state: BaselineState) -> Predictor:
        return partial(_predict, problem, state.estimator)

    def check(self, model: "Glm") -> None:
        if importlib.util.find_spec("sklearn") is None:
            raise StudyError(f"`algorithm: {self.name}` needs scikit-learn: pip install scikit-learn")

    def data_cost(self, model: "Glm") -> Cost:
        """Of the training rows and the test rows."""
        testing = Cost(5e-3 + 6e-9 * TEST_ROWS * model.N, 8 * model.M * model.N)
        return model.ensemble.cost(_whole(model.matrix_spec), 1) + testing


def _whole(spec: MatrixSpec) -> MatrixSpec:
    return MatrixSpec(spec.shape, np.dtype(float), dense=True)


def _features(rows: Array) -> Array:
    """Entries of unit variance, as the library's defaults expect."""
    return rows * math.sqrt(rows.shape[1])


def _predict(problem: Problem, estimator: Any, rows: Array) -> tuple[Array, Array]:
    if not problem.channel.discrete:
        return (estimator.predict(_features(rows)),) * 2
    labels = np.unique(problem.y)
    chances = estimator.predict_proba(_features(rows))
    return labels[chances.argmax(1)], chances @ labels
