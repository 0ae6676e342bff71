"""Multi-layer AMP (Manoel et al., arXiv:1701.06981), as GAMP within GAMP.

To the level above it, a layer is a prior. To the level below it is a channel, whose measurements are the
message R from above. So denoising a level takes one GAMP step on the next, and an iteration runs from the
measurements to the prior and back, with two products a matrix.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from ampsweep.channels.base import Channel
from ampsweep.models.glm.algorithms.base import Problem
from ampsweep.models.glm.algorithms.gamp import Gamp, GampState
from ampsweep.models.loop import State
from ampsweep.models.multilayer.stack import SILENT, Level, Stack
from ampsweep.numerics.jit import Array
from ampsweep.numerics.norms import mean_square
from ampsweep.operators.base import Operator
from ampsweep.operators.running import RunningProduct
from ampsweep.priors.base import Prior

_GAMP = Gamp()


@dataclass(slots=True, kw_only=True)
class StackState(State):
    """`mean` and `variance` are those of the first level that moves. `change` and `departure` cover all."""

    levels: tuple[GampState, ...]


@dataclass(frozen=True)
class _Blurred:
    """What GAMP asks of a channel, for a layer whose output is seen in noise of variance `sigma`."""

    channel: Channel
    even: bool
    sigma: float

    def score(self, R: Array, omega: Array, V: float) -> tuple[Array, float]:
        return self.channel.layer_score(R, self.sigma, omega, V)


class _Source:
    """What GAMP asks of a prior, for the output of a layer. It keeps the state of the layer's input."""

    mean = 0.0

    def __init__(
        self, output: Level, level: Level, matrix: Operator, prior: Prior, iid: bool, rng: np.random.Generator
    ) -> None:
        self.symmetric, self.second_moment, self.variance = output.centred, output.power, output.power
        self._R: Array = np.zeros(matrix.shape[0])
        self._level, self._sigma = level, SILENT
        self._matrix, self._prior, self._iid = matrix, prior, iid
        self.state = _start(self._problem(), rng)
        self._forward = self.state.forward
        self._nudge = self.state.mean if level.centred and level.channel.even else None
        self._send()

    def denoise(self, R: Array, sigma: float) -> tuple[Array, float]:
        moving = abs(sigma - self._sigma) > 0.01 * sigma
        self._R, self._sigma = R, sigma
        self.advance(moving)
        return self.posterior()

    def advance(self, moving: bool = False) -> None:
        """One step on the layer's input, under the last message."""
        # GAMP would compute the ω that `_send` already has.
        state = replace(self.state, forward=cast(RunningProduct, lambda *_: self._omega))
        problem = self._problem()
        self.state = state = _GAMP.step(problem, state)
        # A weak early message would kill the nudge before a stronger one could make it grow.
        if moving and self._nudge is not None and mean_square(state.mean) < mean_square(self._nudge):
            mean = state.mean + self._nudge
            self.state = replace(state, mean=mean, departure=problem.departure(mean))
        self._send()

    def posterior(self) -> tuple[Array, float]:
        return self._level.channel.layer_denoise(self._R, self._sigma, self._omega, self.state.variance)

    def _send(self) -> None:
        self._omega = self._forward(self.state.mean, 1.0, -self.state.onsager, self.state.score)

    def _problem(self) -> Problem:
        channel = cast(Channel, _Blurred(self._level.channel, self._level.even, self._sigma))
        return Problem(self._matrix, self._R, self._prior, channel, True, self._iid)


def _start(problem: Problem, rng: np.random.Generator) -> GampState:
    """A layer's output starts from what the layers below predict, on top of GAMP's nudge."""
    state = _GAMP.init(problem, rng)
    if not isinstance(problem.prior, _Source):
        return state
    mean, variance = problem.prior.posterior()
    mean = mean + state.mean
    return replace(state, mean=mean, previous=mean, variance=variance)


class Amp:
    """`matrices` are F and then each layer's. `iid` tells for each whether its entries are independent."""

    def __init__(
        self,
        stack: Stack,
        matrices: Sequence[Operator],
        iid: Sequence[bool],
        y: Array,
        rng: np.random.Generator,
    ) -> None:
        levels, prior = stack.levels, stack.prior
        self._sources: list[_Source] = []
        for k in range(len(stack.layers), 0, -1):
            self._sources.insert(0, _Source(levels[k - 1], levels[k], matrices[k], prior, iid[k], rng))
            prior = cast(Prior, self._sources[0])
        self._problem = Problem(matrices[0], y, prior, levels[0].channel, True, iid[0])
        self.start = self._gather(_start(self._problem, rng))

    def step(self, state: StackState) -> StackState:
        return self._gather(_GAMP.step(self._problem, state.levels[0]))

    def step_hidden(self, state: StackState) -> StackState:
        """A step of the hidden levels alone, once the signal is known."""
        self._sources[0].advance()
        return self._gather(state.levels[0], first=1)

    def _gather(self, signal: GampState, first: int = 0) -> StackState:
        levels = (signal, *(source.state for source in self._sources))
        moving = levels[first:]
        return StackState(
            mean=moving[0].mean,
            variance=sum(level.variance for level in moving) if first else signal.variance,
            change=sum(level.change for level in moving),
            departure=min(level.departure for level in moving),
            levels=levels,
        )
