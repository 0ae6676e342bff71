"""Multi-layer GAMP and VAMP: the single-layer algorithm at every level, with each layer as a denoiser."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike

from ampsweep.core.protocol import Status
from ampsweep.message_passing import gamp, vamp
from ampsweep.message_passing.layers import LayerDenoiser, LayerOutput, levels
from ampsweep.message_passing.loop import Run, iterate
from ampsweep.message_passing.protocols import Denoiser, State
from ampsweep.message_passing.ridge import LEAST_VARIANCE, SpectralStep
from ampsweep.message_passing.safeguards import (
    SYMMETRIC_DAMPING,
    GampSafeguards,
    VampSafeguards,
    sparse_norm_variance,
)
from ampsweep.message_passing.scalar import ChannelOutput, PriorDenoiser, departure, nudge_size, vamp_output
from ampsweep.message_passing.stopping import StopRule, StopTest
from ampsweep.models.glm.zero_overlap import VagueGamp
from ampsweep.models.multilayer.stack import SILENT, Stack
from ampsweep.numerics.jit import Array
from ampsweep.operators.base import Operator
from ampsweep.operators.factored import Factored

# Noiseless measurements can make VAMP's message to a layer exact in one step. Its variance must still cover
# the rounding of the products, or a ReLU layer would take a rounded zero for a positive output. These are the
# least variances, as a share of Q.
_ROUNDING_SINGLE, _ROUNDING_DOUBLE = 1e-11, 1e-22


class StackAmp:
    """The algorithm on one problem. Its states are the signal's, and `levels` unpacks the others from them.

    Parameters
    ----------
    algorithm
        The module `gamp` or `vamp`.
    stack, y
        The model and the measurements.
    matrices, row_entries
        F and then each layer's matrix, and `Ensemble.row_entries` of each. VAMP needs them `Factored`.
    dtype
        The least precision of the products with the matrices.
    at_zero
        Whether GAMP is set up for `zero_overlap.estimate_growth`, and not for a run.
    """

    def __init__(
        self,
        algorithm: Any,
        stack: Stack,
        matrices: Sequence[Operator],
        row_entries: Sequence[float | None],
        y: Array,
        dtype: DTypeLike = float,
        at_zero: bool = False,
    ) -> None:
        self.algorithm = algorithm
        self.nudges = [0.0] * len(matrices) if at_zero else _nudges(stack, matrices)
        norm_variance = sparse_norm_variance(stack.prior, matrices[-1].shape[1])
        # Built from the prior outward: each level's setup becomes part of the denoiser of the next.
        denoiser: Denoiser = PriorDenoiser(stack.prior, (matrices[-1].shape[1],), self.nudges[-1])
        self.setup: Any
        for k, level in reversed(list(enumerate(stack.levels))):
            (rows, columns), symmetric = matrices[k].shape, self.nudges[k] > 0
            hidden = LayerOutput(level.channel, np.zeros(rows), SILENT) if k else None
            if algorithm is gamp:
                policy = GampSafeguards(
                    columns,
                    level.power,
                    level.even,
                    symmetric,
                    row_entries[k],
                    norm_variance,
                    self.nudges[k],
                    stacked=bool(stack.layers),
                )
                self.setup = gamp.Setup(
                    denoiser,
                    gamp.LinearStep(matrices[k]),
                    hidden or ChannelOutput(level.channel, y),
                    VagueGamp(level.power) if at_zero else policy,
                )
            else:
                rounding = (_ROUNDING_SINGLE if dtype == np.float32 else _ROUNDING_DOUBLE) * level.power
                least_variance = rounding if k < len(stack.layers) else LEAST_VARIANCE
                self.setup = vamp.Setup(
                    denoiser,
                    SpectralStep(cast(Factored, matrices[k]), least_variance),
                    hidden or vamp_output(level.channel, y),
                    VampSafeguards(level.power, level.even, symmetric),
                    damping=SYMMETRIC_DAMPING if symmetric else 0.0,
                )
            if k:
                hides_sign = level.centred and level.channel.even
                denoiser = LayerDenoiser(algorithm, self.setup, self.nudges[k - 1], hides_sign)

    def run(
        self,
        rng: np.random.Generator,
        rule: StopRule,
        error: Callable[[State], float] | None = None,
        target: float = 0.0,
    ) -> Run[Any]:
        """Iterate until all levels are at rest or the signal's `error` is below `target`."""
        start = self.algorithm.init(self.setup, self.setup.denoiser.start(rng))
        return self._iterate(self.setup, start, rule, error, target)

    def run_hidden(
        self, state: Any, rule: StopRule, error: Callable[[State], float], target: float
    ) -> Run[Any]:
        """Go on with the hidden levels alone, under the last message that the signal's `state` sent them."""
        setup = replace(self.setup.denoiser.below, output=state.carry.output)
        return self._iterate(setup, state.carry.below, rule, error, target)

    def _iterate(
        self, setup: Any, start: State, rule: StopRule, error: Callable[[State], float] | None, target: float
    ) -> Run[Any]:
        moving = levels(start)
        nudges = self.nudges[-len(moving) :]
        # Progress is judged by the signal's claimed error or, once that is known, by the sum of the others'.
        watched = slice(1 if setup is self.setup else None)
        test = StopTest(rule, sum(level.variance for level in moving[watched]))

        def stop(state: State) -> Status | None:
            states = levels(state)
            change, claimed = sum(s.change for s in states), sum(s.variance for s in states[watched])
            return test.status(change, claimed, min(map(departure, [s.mean for s in states], nudges)))

        return iterate(partial(self.algorithm.step, setup), start, stop, rule.budget, error, target)


def _nudges(stack: Stack, matrices: Sequence[Operator]) -> list[float]:
    """The size of each level's random start. It is zero unless knowing nothing is a fixed point there."""
    *outer, deepest = stack.levels
    variances = [level.power * level.blind for level in outer]
    variances.append(stack.prior.variance * (stack.prior.symmetric and deepest.even))
    return [
        nudge_size(variance, matrix.shape[1]) for variance, matrix in zip(variances, matrices, strict=True)
    ]
