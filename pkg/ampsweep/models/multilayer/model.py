"""A teacher passes a prior through random layers and measures the result; AMP estimates every level."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from ampsweep.channels.base import Channel
from ampsweep.core.component import Keys
from ampsweep.core.errors import StudyError
from ampsweep.core.key import choice, key
from ampsweep.core.protocol import (
    ITERATION,
    Axis,
    Cost,
    Outcome,
    Status,
    Streams,
    Transition,
    Variable,
)
from ampsweep.ensembles.base import Ensemble, MatrixSpec
from ampsweep.message_passing import gamp, vamp
from ampsweep.message_passing.layers import levels
from ampsweep.message_passing.loop import Run, iterate
from ampsweep.message_passing.protocols import State
from ampsweep.message_passing.scalar import departure
from ampsweep.message_passing.stopping import StopRule, StopTest
from ampsweep.message_passing.symmetry import SignSymmetry, Symmetry
from ampsweep.models.glm import Glm
from ampsweep.models.glm.algorithms.base import Algorithm
from ampsweep.models.glm.costs import amp_cost, vamp_cost
from ampsweep.models.glm.teacher import Teacher, excess_sparsity, linear_predictor
from ampsweep.models.measured import Measured
from ampsweep.models.multilayer import amp
from ampsweep.models.multilayer.stack import Layer, Stack
from ampsweep.models.multilayer.theory.optimum import StackOptimum
from ampsweep.models.multilayer.theory.prediction import MultilayerStateEvolution
from ampsweep.models.variables import ERRORS, THEORY
from ampsweep.operators.base import Operator
from ampsweep.priors.base import Prior

LAYER = Axis("layer", "input of layer (0: signal)", start=0)

_BY_LAYER = {
    "layer_mse": Variable("mean squared error by layer", (LAYER,), log=True),
    "layer_mse_trace": Variable("mean squared error by layer", (LAYER, ITERATION), log=True),
}

# The quadrature of a discrete layer grows as the cube of its labels.
_MOST_LABELS = 8


@dataclass(frozen=True)
class Multilayer(Measured, name="multilayer"):
    """The model y = φ(Fx), where x is itself the output of random layers."""

    prior: Prior = choice("the law of the deepest layer's input", "gauss_bernoulli")
    layers: tuple[Layer, ...] = key("the layers, from the signal inward")
    channel: Channel = choice("how y follows from z = Fx", "linear")
    algorithm: Algorithm = choice(
        "`auto` is `gamp` if every matrix is i.i.d., else `vamp`",
        "auto",
        role="solver",
        only=("auto", "gamp", "vamp"),
    )

    version = 3
    measured: ClassVar[Mapping[str, Variable]] = {**Glm.measured, **_BY_LAYER}
    predicted: ClassVar[Mapping[str, Variable]] = {
        **ERRORS,
        **THEORY,
        "alpha_instability": Glm.predicted["alpha_instability"],
        **_BY_LAYER,
    }

    @classmethod
    def from_keys(cls, keys: Keys) -> Any:
        """Without layers this is `glm`, down to its random streams."""
        numbers = (re.match(r"layer([1-9]\d*)_", name) for name in (*keys.given, *keys.open))
        depth = max((int(number[1]) for number in numbers if number), default=0)
        if not depth:
            return Glm.from_keys(keys)
        layers = []
        for k in range(1, depth + 1):
            if not keys.has(f"layer{k}_ratio") and f"layer{k}_ratio" not in keys.open:
                raise StudyError(
                    f"`layer{k}_ratio` is missing: the study names layer {depth}, "
                    "and layers are numbered from 1 without a gap, each with its ratio"
                )
            layers.append(keys.under(f"layer{k}_").build(Layer))
        parts = {"layers": tuple(layers), "ensemble": keys.read(cls, "ensemble")}
        iid = parts["ensemble"].iid and all(layer.ensemble.iid for layer in layers)
        parts["algorithm"] = keys.read(cls, "algorithm", auto="gamp" if iid else "vamp")
        if parts["ensemble"].columns:
            parts["N"] = keys.read(cls, "N", default=parts["ensemble"].columns)
        return keys.build(cls, **parts)

    @cached_property
    def stack(self) -> Stack:
        return Stack(self.prior, self.channel, self.layers)

    @cached_property
    def outer(self) -> Glm:
        """The model without its layers. It sets the measurements' matrix and the stop rule."""
        shared = ("N", "sampler", "max_iterations", "traces", "prior", "channel", "ensemble", "alpha")
        fields = {name: getattr(self, name) for name in (*shared, "target_mse", "early_stop")}
        return Glm(algorithm=self.algorithm, **fields)

    @cached_property
    def matrices(self) -> list[tuple[Ensemble, MatrixSpec]]:
        """F, and then each layer's W."""
        spec = self.outer.matrix_spec
        found = [(self.ensemble, spec)]
        for layer in self.layers:
            width = found[-1][1].shape[1]
            found.append(
                (layer.ensemble, MatrixSpec((width, round(width / layer.ratio)), spec.dtype, spec.dense))
            )
        return found

    @property
    def uses_vamp(self) -> bool:
        return self.algorithm.name == "vamp"

    @property
    def tractable(self) -> bool:
        return all(len(layer.channel.labels) <= _MOST_LABELS for layer in self.layers)

    @property
    def has_theory(self) -> bool:
        return self.tractable and not self.uses_vamp and all(ensemble.iid for ensemble, _ in self.matrices)

    @property
    def theory(self) -> MultilayerStateEvolution:
        return MultilayerStateEvolution(self.stack, self.outer.stop)

    def run(self, streams: Streams) -> Outcome:
        matrices = [
            self.algorithm.draw(ensemble, streams(f"layer {k}" if k else "matrix"), spec)
            for k, (ensemble, spec) in enumerate(self.matrices)
        ]
        teachers = self._teachers(matrices, streams)
        entries = [ensemble.row_entries(spec.shape[1]) for ensemble, spec in self.matrices]
        algorithm: Any = vamp if self.uses_vamp else gamp
        setup = amp.setup(algorithm, self.stack, matrices, entries, teachers[0].measure(matrices[0]))
        nudges, history = amp.nudges(self.stack, matrices), []

        def errors(states: list[State]) -> list[float]:
            return [teacher.error(state) for teacher, state in zip(teachers, states, strict=True)]

        def signal_error(state: State) -> float:
            if self.traces:
                history.append(errors(levels(state)))
            return teachers[0].error(state)

        def follow(setup: Any, start: State, rule: StopRule, error: Callable[[State], float]) -> Run[Any]:
            """Iterate the level of `start` and those below it, until all of them have come to rest."""
            sizes, test = nudges[-len(levels(start)) :], StopTest(rule, claim(start))

            def stop(state: State) -> Status | None:
                states = levels(state)
                nearest = min(departure(level.mean, size) for level, size in zip(states, sizes, strict=True))
                return test.status(sum(level.change for level in states), claim(state), nearest)

            return iterate(partial(algorithm.step, setup), start, stop, rule.budget, error, self.target_mse)

        def claim(state: State) -> float:
            states = levels(state)
            return state.variance if len(states) == len(teachers) else sum(level.variance for level in states)

        run = follow(
            setup,
            algorithm.init(setup, setup.denoiser.start(streams("start"))),
            self.outer.rule,
            signal_error,
        )
        last = levels(run.state)
        lagging = any(level.variance > 100 * self.target_mse for level in last[1:])
        if run.status is Status.RECOVERED and lagging and not self.max_iterations:
            # The signal can be exact before the deeper levels have reached their own fixed point.
            below = replace(setup.denoiser.below, output=run.state.carry.output)
            rule = replace(self.outer.rule, max_iterations=run.iterations + round(self.outer.rule.patience))
            hidden = follow(below, last[1], rule, lambda state: max(errors([last[0], *levels(state)])[1:]))
            last[1:] = levels(hidden.state)
        values: dict[str, Any] = teachers[0].score(run.state, teachers[0].channel) | {
            "layer_mse": np.array(errors(last)),
            "excess_sparsity": excess_sparsity(teachers[-1].signal, self.prior),
            "iterations": run.iterations,
            "M": self.M,
        }
        if not self.ensemble.isotropic_rows:
            values |= teachers[0].test(
                linear_predictor(run.state, teachers[0].channel), self.ensemble, self.M
            )
        if self.traces:
            values |= {"mse_trace": np.array(run.errors), "layer_mse_trace": np.array(history).T}
        return Outcome(run.status, values)

    def _teachers(self, matrices: list[Operator], streams: Streams) -> list[Teacher]:
        """One for each level. What a teacher measures is the signal of the one above it."""
        rng = streams("teacher")
        signal, teachers = self.prior.sample(rng, matrices[-1].shape[1]), []
        for k, level in reversed(list(enumerate(self.stack.levels))):
            teachers.append(
                Teacher(level.channel, signal, SignSymmetry() if level.blind else Symmetry(), rng)
            )
            if k:
                signal = teachers[-1].measure(matrices[k])
        return teachers[::-1]

    def predict(self) -> Mapping[str, Any]:
        if not self.has_theory:
            return {}
        return StackOptimum(self.stack).predict(self.alpha) | self.theory.predict(self.alpha)

    def boundaries(self) -> Mapping[str, Any]:
        if not self.has_theory:
            return {}
        return {"alpha_it": StackOptimum(self.stack).alpha_it} | self.theory.boundaries()

    def transition(self) -> Transition:
        if not self.tractable:
            return Transition("none", status=None)
        # What counts as success follows from the prior and the channels, whatever the matrices.
        transition = self.theory.transition()
        return transition if self.has_theory else replace(transition, theory=math.nan)

    def cost(self) -> Cost:
        iterations = min(
            self.theory.pace(self.alpha, self.N) if self.tractable else 50, self.outer.rule.budget
        )
        total = (vamp_cost if self.uses_vamp else amp_cost)(self.outer, iterations)
        for layer, (ensemble, spec) in zip(self.layers, self.matrices[1:], strict=True):
            width, labels = spec.shape[0], max(len(layer.channel.labels), 1)
            own = Cost(iterations * (4e-5 + 2e-8 * labels * width), 160 * sum(spec.shape))
            total += own + (ensemble.factored_cost if self.uses_vamp else ensemble.cost)(spec, 2 * iterations)
        return total

    def check(self) -> None:
        super().check()
        for k, (ensemble, spec) in enumerate(self.matrices[1:], 1):
            if not 1 <= spec.shape[1] <= 10**9:
                raise StudyError(
                    f"`layer{k}_ratio` = {self.layers[k - 1].ratio} leaves it {spec.shape[1]:,} inputs "
                    f"at N = {self.N}: change it, or `N`"
                )
            ensemble.check(spec.shape)

    def realised(self, name: str, value: float) -> float:
        if number := re.fullmatch(r"layer(\d+)_ratio", name):
            width = self.matrices[int(number[1])][1].shape[0]
            return width / max(round(width / value), 1)
        return super().realised(name, value)
