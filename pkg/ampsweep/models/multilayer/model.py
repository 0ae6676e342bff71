"""A teacher passes a prior through random layers and measures the result; AMP estimates every level."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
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
from ampsweep.models.glm import Glm
from ampsweep.models.glm.algorithms.gamp import Gamp
from ampsweep.models.glm.algorithms.iid import amp_cost
from ampsweep.models.glm.teacher import Teacher
from ampsweep.models.loop import iterate
from ampsweep.models.measured import Measured
from ampsweep.models.multilayer.amp import Amp, StackState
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

    version = f"2 on gamp {Gamp.version}"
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
        return Glm(algorithm=Gamp(), **fields)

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
    def tractable(self) -> bool:
        return all(len(layer.channel.labels) <= _MOST_LABELS for layer in self.layers)

    @property
    def has_theory(self) -> bool:
        return self.tractable and all(ensemble.iid for ensemble, _ in self.matrices)

    @property
    def theory(self) -> MultilayerStateEvolution:
        return MultilayerStateEvolution(self.stack, self.outer.stop)

    def run(self, streams: Streams) -> Outcome:
        matrices = [
            ensemble.draw(streams(f"layer {k}" if k else "matrix"), spec)
            for k, (ensemble, spec) in enumerate(self.matrices)
        ]
        teachers = self._teachers(matrices, streams)
        iid = [ensemble.iid for ensemble, _ in self.matrices]
        amp = Amp(self.stack, matrices, iid, teachers[0].measure(matrices[0]), streams("start"))
        history = []

        def errors(state: StackState) -> list[float]:
            return [teacher.error(level) for teacher, level in zip(teachers, state.levels, strict=True)]

        def error(state: StackState) -> float:
            if self.traces:
                history.append(errors(state))
            return teachers[0].error(state)

        run = iterate(amp.step, amp.start, self.outer.rule, error)
        last = run.state
        lagging = any(level.variance > 100 * self.target_mse for level in last.levels[1:])
        if run.status is Status.RECOVERED and lagging and not self.max_iterations:
            # The signal can be exact before the deeper levels have reached their own fixed point.
            start = replace(last, variance=sum(level.variance for level in last.levels[1:]))
            rule = replace(self.outer.rule, max_iterations=run.iterations + round(self.outer.rule.patience))
            last = iterate(amp.step_hidden, start, rule, lambda s: max(errors(s)[1:])).state
        deepest = teachers[-1].signal
        values: dict[str, Any] = teachers[0].score(run.state, teachers[0].channel) | {
            "layer_mse": np.array(errors(last)),
            "excess_sparsity": np.count_nonzero(deepest) / len(deepest) - self.prior.sparsity,
            "iterations": run.iterations,
            "M": self.M,
        }
        if self.traces:
            values |= {"mse_trace": np.array(run.errors), "layer_mse_trace": np.array(history).T}
        return Outcome(run.status, values)

    def _teachers(self, matrices: list[Operator], streams: Streams) -> list[Teacher]:
        """One for each level. What a teacher measures is the signal of the one above it."""
        rng = streams("teacher")
        signal, teachers = self.prior.sample(rng, matrices[-1].shape[1]), []
        for k, level in reversed(list(enumerate(self.stack.levels))):
            teachers.append(Teacher(self.prior, level.channel, signal, level.blind, rng))
            if k:
                signal = teachers[-1].measure(matrices[k])
        return teachers[::-1]

    def predict(self) -> Mapping[str, Any]:
        if not self.has_theory:
            return {}
        return StackOptimum(self.stack).predict(self.alpha) | self.theory.predict(self.alpha)

    def boundaries(self) -> Mapping[str, float]:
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
        total = amp_cost(self.outer, iterations)
        for layer, (ensemble, spec) in zip(self.layers, self.matrices[1:], strict=True):
            width, labels = spec.shape[0], max(len(layer.channel.labels), 1)
            own = Cost(iterations * (4e-5 + 2e-8 * labels * width), 160 * sum(spec.shape))
            total += own + ensemble.cost(spec, 2 * iterations)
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
