"""A teacher draws x and y = φ(Fx); a student's algorithm estimates x from F and y."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from ampsweep.channels.base import Channel
from ampsweep.core.component import Keys
from ampsweep.core.key import choice, key
from ampsweep.core.protocol import Cost, Outcome, Status, Streams, Transition, Variable
from ampsweep.ensembles.base import MatrixSpec
from ampsweep.message_passing.damping import slowed, slowness
from ampsweep.message_passing.informed import InformedStart
from ampsweep.message_passing.loop import Run, iterate
from ampsweep.message_passing.protocols import State, Stopper
from ampsweep.message_passing.scalar import departure
from ampsweep.message_passing.stopping import StopRule, StopTest
from ampsweep.message_passing.symmetry import SignSymmetry, Symmetry
from ampsweep.models.evolution import Stop
from ampsweep.models.glm.algorithms.base import Algorithm, Problem, refuse_variants
from ampsweep.models.glm.teacher import MEASURED, Teacher, excess_sparsity, linear_predictor
from ampsweep.models.glm.theory import PREDICTED
from ampsweep.models.glm.theory.variables import LEARNED
from ampsweep.models.measured import Measured
from ampsweep.priors.base import Prior

# Single precision reaches an error of about 1e-14 Q. This leaves a margin for runs near a threshold.
_SINGLE_TARGET = 1e-10


@dataclass(frozen=True)
class Glm(Measured, name="glm"):
    """The generalised linear model y = φ(Fx)."""

    prior: Prior = choice("the law of the signal's entries", "gauss_bernoulli")
    channel: Channel = choice("how y follows from z = Fx", "linear")
    algorithm: Algorithm = choice("`auto` is `gamp` on i.i.d. ensembles, else `vamp`", "auto", role="solver")
    # None for a student who believes what the teacher does.
    student_prior: Prior | None = key("the prior that the student assumes", None, role="solver")
    student_channel: Channel | None = key("the channel that the student assumes", None, role="solver")
    landscape: bool = key("store the free entropy against the error", False, role="record")

    measured: ClassVar[Mapping[str, Variable]] = MEASURED | LEARNED
    predicted: ClassVar[Mapping[str, Variable]] = PREDICTED

    @classmethod
    def from_keys(cls, keys: Keys) -> Self:
        parts = {name: keys.read(cls, name) for name in ("prior", "channel", "ensemble")}
        student = keys.under("student_", inherit=True)
        for name in ("prior", "channel"):
            belief = student.read(cls, name)
            parts[f"student_{name}"] = None if belief == parts[name] else belief
        parts["algorithm"] = keys.read(cls, "algorithm", auto="gamp" if parts["ensemble"].iid else "vamp")
        refuse_variants(keys, f"`{parts['algorithm'].name}`", vars(parts["algorithm"]))
        return cls.with_parts(keys, **parts)

    @property
    def matched(self) -> bool:
        return self.student_prior is None and self.student_channel is None

    @property
    def as_matched(self) -> Self:
        """With a student who knows the teacher. Its theory is quick, so it serves the cost estimates."""
        return replace(self, student_prior=None, student_channel=None)

    @property
    def has_growth(self) -> bool:
        """At zero overlap. Only for a matched student does white noise grow there as the signal does."""
        prior, channel = self.truth
        return (
            self.matched
            and prior.symmetric
            and channel.even
            and bool(self.algorithm.growth_probe(self.ensemble))
        )

    @cached_property
    def truth(self) -> tuple[Prior, Channel]:
        """The teacher's prior, and its channel bound to that prior's scale."""
        return self.prior, self.channel.bound(self.prior.second_moment)

    @cached_property
    def beliefs(self) -> tuple[Prior, Channel]:
        """The same for the student."""
        prior, channel = self.truth
        if self.student_channel is not None:
            channel = self.student_channel.bound(prior.second_moment, channel)
        return self.student_prior or prior, channel

    @cached_property
    def open_sign(self) -> bool:
        """Whether x cannot be told from −x, because the data hide its sign or the student's beliefs do."""
        return any(prior.symmetric and channel.even for prior, channel in (self.truth, self.beliefs))

    @cached_property
    def informed_start(self) -> InformedStart | None:
        informed = self.algorithm.variant.start == "informed"
        return InformedStart.of(*self.beliefs, self.target_mse) if informed else None

    @property
    def least_mse(self) -> float:
        """The smallest error that a run has to resolve."""
        return self.informed_start.goal if self.informed_start else self.target_mse

    @cached_property
    def matrix_spec(self) -> MatrixSpec:
        single = self.least_mse >= _SINGLE_TARGET * self.prior.second_moment
        dense = self.sampler == "dense"
        linear = self.channel.gaussian and (self.student_channel or self.channel).gaussian
        isotropic = linear and not dense
        dtype = np.dtype(np.float32 if single else float)
        return MatrixSpec((self.M, self.N), dtype, dense, isotropic, isotropic and not self.channel.noise)

    @cached_property
    def rule(self) -> StopRule:
        floor = 1e-8 * min(self.least_mse, 1e-8 * self.prior.second_moment)
        return StopRule(self.N, self.max_iterations, self.early_stop, floor)

    @cached_property
    def budget(self) -> int:
        """The most iterations. Damping stretches the default, so that it moves no threshold."""
        return self.max_iterations or self.rule.budget * slowness(self.algorithm.variant.damping)

    @property
    def stop(self) -> Stop:
        """The stop rule as the theory sees it."""
        return Stop(self.target_mse, self.max_iterations, self.traces)

    def run(self, streams: Streams) -> Outcome:
        algorithm, (prior, channel) = self.algorithm, self.beliefs
        matrix = algorithm.draw(self.ensemble, streams("matrix"), self.matrix_spec)
        rng = streams("teacher")
        symmetry = SignSymmetry() if self.open_sign else Symmetry()
        teacher = Teacher(self.truth[1], self.prior.sample(rng, self.N), symmetry, rng)
        hint = self.informed_start.hint(teacher.signal, streams("hint")) if self.informed_start else None
        y, row_entries = teacher.measure(matrix), self.ensemble.row_entries(self.N)
        problem = Problem(matrix, y, prior, channel, row_entries, hint)

        if self.probe:
            return Outcome(Status.PROBED, {"growth": self._growth(problem, streams), "M": self.M})
        setup = algorithm.setup(problem)
        start = algorithm.init(setup, streams("start"))
        stop, target = self._stopping(problem, start, teacher)
        run: Run[Any] = iterate(
            algorithm.stepper(problem, setup), start, stop, self.budget, teacher.error, target
        )

        values: dict[str, Any] = {"iterations": run.iterations, "M": self.M}
        if algorithm.variant.learn:
            values, channel = values | run.state.carry.values, run.state.carry.channel
        values |= teacher.score(run.state, channel)
        values["excess_sparsity"] = excess_sparsity(teacher.signal, self.prior)
        predictor = algorithm.predictor(problem, run.state)
        if predictor or not self.ensemble.isotropic_rows:
            values |= teacher.test(predictor or linear_predictor(run.state, channel), self.ensemble, self.M)
        if self.has_growth:
            values["growth"] = self._growth(problem, streams)
        return Outcome(run.status, values | ({"mse_trace": np.array(run.errors)} if self.traces else {}))

    def _growth(self, problem: Problem, streams: Streams) -> float:
        measure = self.algorithm.growth_probe(self.ensemble)
        assert measure
        return measure(replace(problem, hint=None), streams("probe"), self.growth_steps)

    def _stopping(self, problem: Problem, start: State, teacher: Teacher) -> tuple[Stopper, float]:
        """The stop test of one run, and the error below which the loop itself calls the run recovered."""
        informed, damping, nudge = self.informed_start, self.algorithm.variant.damping, problem.denoiser.nudge
        test = StopTest(self.rule, problem.prior.variance if informed else start.variance)

        def plain(state: State) -> Status | None:
            return test.status(state.change, state.variance, departure(state.mean, nudge))

        stop = slowed(plain, damping, start) if damping else plain
        if not informed:
            return stop, self.target_mse
        exact = bool(teacher.channel.exact_share and problem.channel.exact_share)
        return informed.watch(stop, start, teacher.error, exact), 0.0

    def predict(self) -> Mapping[str, Any]:
        return self.algorithm.theory(self).predict(self.alpha)

    def boundaries(self) -> Mapping[str, Any]:
        return self.algorithm.theory(self).boundaries()

    def transition(self) -> Transition:
        return self.algorithm.theory(self).transition()

    def cost(self) -> Cost:
        return self.algorithm.cost(self)

    def check(self) -> None:
        super().check()
        if self.student_channel is not None:
            self.beliefs[1].check_teacher(self.truth[1], self.prior.second_moment)
        self.algorithm.check(self)
