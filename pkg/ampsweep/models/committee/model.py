"""A teacher with K hidden units labels random inputs; AMP learns its weights."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, ClassVar

import numpy as np

from ampsweep.core.errors import StudyError
from ampsweep.core.key import choice, key
from ampsweep.core.protocol import Cost, Outcome, Status, Streams, Transition, Variable
from ampsweep.ensembles.base import MatrixSpec
from ampsweep.message_passing import gamp
from ampsweep.message_passing.loop import iterate
from ampsweep.message_passing.stopping import StopRule, StopTest
from ampsweep.models.committee import amp
from ampsweep.models.committee.denoise import MOST_BINARY_UNITS
from ampsweep.models.committee.stability import SETTLED_AT, specialisation_growth
from ampsweep.models.committee.teacher import Teacher
from ampsweep.models.committee.theory.curve import CommitteeCurve
from ampsweep.models.committee.theory.prediction import Prediction
from ampsweep.models.committee.variables import MEASURED, PREDICTED
from ampsweep.models.evolution import Stop
from ampsweep.models.measured import Measured
from ampsweep.priors.base import Prior


@dataclass(frozen=True)
class Committee(Measured, name="committee"):
    """The committee machine y = sign Σ sign(F·x_k), with K hidden units."""

    prior: Prior = choice("the law of the weights", "gaussian", only=("gaussian", "rademacher"))
    K: int = key("the committee's hidden units", ge=1, le=64, typical=2)

    version = 4
    measured: ClassVar[Mapping[str, Variable]] = MEASURED
    predicted: ClassVar[Mapping[str, Variable]] = PREDICTED

    @property
    def binary(self) -> bool:
        """Whether the weights are ±1. Otherwise they are Gaussian."""
        return not self.prior.continuous_weight

    @property
    def matrix_spec(self) -> MatrixSpec:
        # Labels are signs, so no estimate is limited by single precision.
        return MatrixSpec((self.M, self.N), np.dtype(np.float32), self.sampler == "dense")

    @property
    def budget(self) -> int:
        """At a distance ε from specialisation a run takes ln N/ε steps, and inside the critical window,
        ε < N^(−1/3), it may never settle. So the default follows the window."""
        return self.max_iterations or round(150 + 2.5 * self.N ** (1 / 3) * math.log(self.N))

    @property
    def has_growth(self) -> bool:
        return self.K > 1 and self.ensemble.iid

    @property
    def theory(self) -> Prediction:
        return Prediction(
            CommitteeCurve(self.prior, self.K), Stop(self.target_mse, self.max_iterations, self.traces)
        )

    def run(self, streams: Streams) -> Outcome:
        matrix, rng = self.ensemble.draw(streams("matrix"), self.matrix_spec), streams("teacher")
        teacher = Teacher(self.prior.sample(rng, self.K * self.N).reshape(self.K, self.N), rng)
        setup = amp.setup(self.binary, matrix, teacher.measure(matrix), streams("start"))
        test = StopTest(StopRule(self.N, self.budget, self.early_stop), variance=1.0)
        alike: list[gamp.GampState] = []

        def stop(state: gamp.GampState) -> Status | None:
            if state.iteration == SETTLED_AT and self.has_growth:
                alike.append(state)
                if self.probe:
                    return Status.PROBED
            status = test.status(state.change, state.variance.trace() / self.K, amp.departure(state))
            return None if status is Status.CONVERGED and amp.awaits_nudge(state) else status

        run = iterate(
            partial(gamp.step, setup),
            amp.init(setup, self.K, self.N),
            stop,
            SETTLED_AT if self.probe else self.budget,
            None if self.probe else teacher.error,
            self.target_mse,
        )
        values: dict[str, Any] = {"M": self.M}
        if alike:
            values["growth"] = specialisation_growth(setup, alike[0], streams("probe"), self.growth_steps)
        if self.probe:
            return Outcome(run.status, values)
        values |= teacher.score(run.state) | teacher.test(run.state, self.ensemble, self.M)
        values["iterations"] = run.iterations
        return Outcome(run.status, values | ({"mse_trace": np.array(run.errors)} if self.traces else {}))

    def predict(self) -> Mapping[str, Any]:
        return self.theory.predict(self.alpha) if self.ensemble.iid else {}

    def boundaries(self) -> Mapping[str, Any]:
        return self.theory.boundaries() if self.ensemble.iid else {}

    def transition(self) -> Transition:
        return self.theory.transition() if self.ensemble.iid else Transition("none", status=None)

    def cost(self) -> Cost:
        K = self.K
        # Runs slow down toward the threshold, as far as the critical window.
        threshold = _threshold(self.prior, K)
        gap = abs(math.log(self.alpha / threshold)) if threshold > 0 else 0.5
        iterations = min(self.budget, 10 + (12 if self.binary else 33) / (gap + self.N ** (-1 / 3)))
        if self.probe:
            iterations = SETTLED_AT + self.growth_steps
        vote = 1e-4 + 6e-8 * self.M if K == 2 else 6e-4 + self.M * (8e-8 + 3.3e-8 * K**3)
        step = 2e-4 + vote + self.N * 5e-9 * (K + (2**K if self.binary else 1))
        return self.ensemble.cost(self.matrix_spec, 2 * K * iterations) + Cost(
            iterations * step, 100 * K * (self.N + self.M)
        )

    def check(self) -> None:
        super().check()
        if self.binary and self.K > MOST_BINARY_UNITS:
            raise StudyError(
                f"`K` = {self.K} is too large to simulate with `rademacher` weights: AMP sums over 2^K of "
                f"them, for K up to {MOST_BINARY_UNITS}"
            )


@lru_cache(maxsize=128)
def _threshold(prior: Prior, K: int) -> float:
    return Prediction(CommitteeCurve(prior, K), Stop()).transition().theory
