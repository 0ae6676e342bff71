"""A teacher passes a prior through random layers and measures the result; AMP estimates every level."""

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
from ampsweep.ensembles.gaussian import Gaussian
from ampsweep.message_passing import gamp, vamp
from ampsweep.message_passing.layers import levels
from ampsweep.message_passing.loop import Run
from ampsweep.message_passing.protocols import State
from ampsweep.message_passing.symmetry import SignSymmetry, Symmetry
from ampsweep.models.glm import Glm
from ampsweep.models.glm.algorithms.base import Algorithm, refuse_variants
from ampsweep.models.glm.costs import amp_cost, vamp_cost
from ampsweep.models.glm.teacher import MEASURED, Teacher, excess_sparsity, linear_predictor
from ampsweep.models.glm.theory.combined import Inapplicable, WithOptimum
from ampsweep.models.glm.zero_overlap import estimate_growth
from ampsweep.models.measured import Measured
from ampsweep.models.multilayer.amp import StackAmp
from ampsweep.models.multilayer.stack import Layer, Stack
from ampsweep.models.multilayer.theory.optimum import StackOptimum
from ampsweep.models.multilayer.theory.prediction import MultilayerStateEvolution
from ampsweep.models.theory import NoTheory, Theory
from ampsweep.models.variables import ERRORS, GROWTH, THEORY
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
    measured: ClassVar[Mapping[str, Variable]] = {**MEASURED, **_BY_LAYER}
    predicted: ClassVar[Mapping[str, Variable]] = {
        **ERRORS,
        **GROWTH,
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
        refuse_variants(keys, "layers")
        layers = []
        for k in range(1, depth + 1):
            if not keys.has(f"layer{k}_ratio") and f"layer{k}_ratio" not in keys.open:
                raise StudyError(
                    f"`layer{k}_ratio` is missing: the study names layer {depth}, "
                    "and layers are numbered from 1 without a gap, each with its ratio"
                )
            layers.append(keys.under(f"layer{k}_").build(Layer))
            try:
                _ = layers[-1].ensemble.columns  # This reads a file, whose reader does not know the prefix.
            except StudyError as error:
                raise StudyError(re.sub(r"`(?=\w+: \d+`)", f"`layer{k}_", str(error))) from None
        parts = {"layers": tuple(layers), "ensemble": keys.read(cls, "ensemble")}
        iid = parts["ensemble"].iid and all(layer.ensemble.iid for layer in layers)
        parts["algorithm"] = keys.read(cls, "algorithm", auto="gamp" if iid else "vamp")
        return cls.with_parts(keys, **parts)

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
        """GAMP's state evolution needs independent entries, and VAMP's the spectrum of each matrix."""
        laws = [(self.ensemble, self.alpha), *((layer.ensemble, layer.ratio) for layer in self.layers)]
        return self.tractable and all(
            law.iid or (self.uses_vamp and law.spectrum(ratio)) for law, ratio in laws
        )

    @property
    def has_growth(self) -> bool:
        """In VAMP a perturbation lives in several messages, and takes many steps to find its fastest mode."""
        return self.stack.levels[0].blind and not self.uses_vamp and all(law.iid for law, _ in self.matrices)

    @property
    def evolution(self) -> MultilayerStateEvolution:
        """Without a theory, that of Gaussian matrices still tells what success is and what runs cost."""
        if self.has_theory:
            return MultilayerStateEvolution(self.stack, self.outer.stop, self.ensemble, self.uses_vamp)
        layers = tuple(replace(layer, ensemble=Gaussian()) for layer in self.layers)
        return MultilayerStateEvolution(
            replace(self.stack, layers=layers), self.outer.stop, Gaussian(), False
        )

    @property
    def theory(self) -> Theory:
        if self.has_theory:
            return WithOptimum(self.evolution, StackOptimum(self.stack, self.ensemble), self.outer)
        return Inapplicable(self.evolution) if self.tractable else NoTheory()

    def run(self, streams: Streams) -> Outcome:
        matrices = [
            self.algorithm.draw(ensemble, streams(f"layer {k}" if k else "matrix"), spec)
            for k, (ensemble, spec) in enumerate(self.matrices)
        ]
        teachers, history = self._teachers(matrices, streams), []
        entries = [ensemble.row_entries(spec.shape[1]) for ensemble, spec in self.matrices]
        y = teachers[0].measure(matrices[0])

        def growth() -> dict[str, float]:
            probed = StackAmp(gamp, self.stack, matrices, entries, y, at_zero=True)
            return {"growth": estimate_growth(probed.setup, streams("probe"), self.growth_steps)}

        if self.probe:
            return Outcome(Status.PROBED, growth() | {"M": self.M})
        amp = StackAmp(
            vamp if self.uses_vamp else gamp, self.stack, matrices, entries, y, self.matrices[0][1].dtype
        )

        def signal_error(state: State) -> float:
            if self.traces:
                history.append(_errors(teachers, state))
            return teachers[0].error(state)

        run = amp.run(streams("start"), self.outer.rule, signal_error, self.target_mse)
        values: dict[str, Any] = teachers[0].score(run.state, teachers[0].channel) | {
            "layer_mse": np.array(self._final_errors(amp, run, teachers)),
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
        return Outcome(run.status, values | (growth() if self.has_growth else {}))

    def _final_errors(self, amp: StackAmp, run: Run[Any], teachers: list[Teacher]) -> list[float]:
        """Each level's error. If the signal is exact before the others have settled, they go on first."""
        errors = _errors(teachers, run.state)
        lagging = any(level.variance > 100 * self.target_mse for level in levels(run.state)[1:])
        if run.status is Status.RECOVERED and lagging and not self.max_iterations:
            rule = replace(self.outer.rule, max_iterations=run.iterations + round(self.outer.rule.patience))
            hidden = amp.run_hidden(run.state, rule, lambda s: max(_errors(teachers[1:], s)), self.target_mse)
            errors[1:] = _errors(teachers[1:], hidden.state)
        return errors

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
        return self.theory.predict(self.alpha)

    def boundaries(self) -> Mapping[str, Any]:
        return self.theory.boundaries()

    def transition(self) -> Transition:
        return self.theory.transition()

    def cost(self) -> Cost:
        usual = self.evolution.pace(self.alpha, self.N) if self.tractable else 50
        iterations = self.growth_steps if self.probe else min(usual, self.outer.rule.budget)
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
            try:
                ensemble.check(spec.shape)
            except StudyError as error:
                raise StudyError(
                    f"`N` and `layer{k}_ratio` ask for a W of {spec.shape[0]} × {spec.shape[1]}, which "
                    f"`layer{k}_ensemble` cannot give. For an F of that shape it says: {error}"
                ) from None

    def realised(self, name: str, value: float) -> float:
        if number := re.fullmatch(r"layer(\d+)_ratio", name):
            width = self.matrices[int(number[1])][1].shape[0]
            return width / max(round(width / value), 1)
        return super().realised(name, value)


def _errors(teachers: list[Teacher], state: State) -> list[float]:
    """The errors of the level of `state` and of those below it."""
    return [teacher.error(level) for teacher, level in zip(teachers, levels(state), strict=True)]
