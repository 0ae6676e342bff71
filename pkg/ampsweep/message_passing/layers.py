"""A hidden layer x = channel(W u), as a denoiser for x. It makes GAMP and VAMP multi-layer.

To the level above it a layer is a prior. To the level below it is a channel, whose measurement is the message
(R, Σ) from above. So denoising x takes one step of the same algorithm on u, and an iteration runs from the
data to the deepest prior and back (Manoel et al., arXiv:1701.06981; Fletcher and Rangan, arXiv:1706.09549).
"""

from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from ampsweep.channels.base import Channel
from ampsweep.channels.hidden_layer import layer_denoise, layer_score
from ampsweep.message_passing.protocols import Denoiser, Estimate, State
from ampsweep.message_passing.vamp import VampState
from ampsweep.numerics.jit import Array
from ampsweep.numerics.norms import compare_steps, mean_square

# As N → ∞ successive steps are orthogonal. At finite N, multi-layer VAMP can have a mode that flips its sign
# at every iteration and grows. So a level is damped from the first step that reverses the last one (by their
# cosine) and has not shrunk (by their mean squares).
_REVERSAL, _SHRINKAGE = -0.8, 0.8
_DAMPING = 0.3


@dataclass(slots=True)
class LayerOutput:
    """The output of a layer whose x is known only through the message N(R, Σ)."""

    channel: Channel
    R: Array
    Sigma: float

    def score(self, omega: Array, V: float) -> tuple[Array, float]:
        return layer_score(self.channel, self.R, self.Sigma, omega, V)

    def posterior(self, omega: Array, V: float) -> tuple[Array, float]:
        """The mean of x and its mean variance, given also that W u ~ N(ω, V)."""
        return layer_denoise(self.channel, self.R, self.Sigma, omega, V)


class LayerCarry(NamedTuple):
    # The algorithm's state for the layer's input u, and its estimate of u one iteration earlier.
    below: Any
    previous: Array
    # The last message from above.
    output: LayerOutput
    # The random start of u, if the layer hides the sign of u.
    nudge: Array | None


@dataclass(frozen=True)
class LayerDenoiser:
    # The module `gamp` or `vamp`, and its `Setup` for u, whose `LayerOutput` knows nothing of x yet.
    algorithm: ModuleType
    below: Any
    # The size of the random start of x, on top of what the layers below predict.
    nudge: float
    # Whether u = 0 is a fixed point whatever is known about x.
    hides_sign: bool

    def start(self, rng: np.random.Generator) -> Estimate:
        state = self.algorithm.init(self.below, self.below.denoiser.start(rng))
        mean, v, carry = self._estimate(
            LayerCarry(state, state.mean, self.below.output, state.mean if self.hides_sign else None)
        )
        return mean + self.nudge * rng.standard_normal(len(mean)) if self.nudge else mean, v, carry

    def denoise(self, R: Array, Sigma: float, carry: LayerCarry) -> Estimate:
        """One iteration on u, with N(R, Σ) for its measurement, and then the posterior of x."""
        old, output = carry.below, LayerOutput(carry.output.channel, R, Sigma)
        setup = replace(self.below, output=output)
        if carry.nudge is not None and abs(Sigma - carry.output.Sigma) > 0.01 * Sigma:
            # A weak early message would kill the random start before a stronger one could make it grow.
            setup.denoiser = _Nudged(setup.denoiser, carry.nudge)
        new = self.algorithm.step(setup, old)
        if isinstance(new, VampState) and _alternates(new, old, carry.previous):
            new.damping = max(new.damping, _DAMPING)
        return self._estimate(LayerCarry(new, old.mean, output, carry.nudge))

    def _estimate(self, carry: LayerCarry) -> Estimate:
        mean, v = carry.output.posterior(*self.algorithm.predict_output(self.below, carry.below))
        return mean, v, carry


def _alternates(new: State, old: State, older: Array) -> bool:
    return new.change > _SHRINKAGE * old.change and compare_steps(new.mean, old.mean, older)[1] < _REVERSAL


@dataclass(frozen=True)
class _Nudged:
    """A denoiser that adds the random start again to an estimate that has become smaller than it."""

    denoiser: Denoiser
    nudge: Array

    def denoise(self, R: Array, Sigma: float, carry: Any) -> Estimate:
        mean, v, carry = self.denoiser.denoise(R, Sigma, carry)
        return mean + self.nudge if mean_square(mean) < mean_square(self.nudge) else mean, v, carry


def levels(state: Any) -> list[State]:
    """The states of the signal and of each layer's input, from the outside in."""
    return [state, *levels(state.carry.below)] if isinstance(state.carry, LayerCarry) else [state]
