"""A start beside the teacher, which follows the good branch of fixed points for as long as it is stable.

It is the one case in which an algorithm sees the teacher. The signal itself is a fixed point of a noiseless
problem even where it is unstable, so the run starts from a copy with a little noise, and has recovered the
signal only once it has shown that this noise dies out.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from ampsweep.channels.base import Channel
from ampsweep.core.protocol import Status
from ampsweep.message_passing.protocols import Message, State, Stopper
from ampsweep.numerics.jit import Array
from ampsweep.priors.base import Prior

# The variance of the copy's noise, for non-zeros of unit size. It moves a noiseless threshold by 3e-4 of α.
_NOISE = 1e-10
# The same for labels, per edge between them. Only the rows within this noise of an edge have a score.
_NOISE_WITH_LABELS = 1e-4
# The noise has died out once it has shrunk by this factor.
_SHRINKAGE = 0.01
# The least error that the first estimate claims, as a share of E x². A discrete signal's would be zero.
LEAST_CLAIM = 1e-20


@dataclass(frozen=True)
class InformedStart:
    # The variance of the noise in the copy of the signal.
    variance: float
    # The study's `target_mse`, and the smaller error which shows that the noise is dying out.
    target: float
    goal: float

    @classmethod
    def of(cls, prior: Prior, channel: Channel, target: float) -> Self:
        """For a student with this prior and channel."""
        noise = _NOISE_WITH_LABELS / (len(channel.labels) - 1) ** 2 if channel.discrete else _NOISE
        variance = noise * prior.second_moment / prior.sparsity
        # The continuous part of the prior passes the noise on to the first estimate. Atoms remove it.
        shrunk = _SHRINKAGE * prior.continuous_weight * variance
        return cls(variance, target, min(target, max(shrunk, 100 * LEAST_CLAIM * prior.second_moment)))

    def hint(self, signal: Array, rng: np.random.Generator) -> Message:
        """The noisy copy of the signal, from which the student makes its first estimate."""
        return Message(signal + math.sqrt(self.variance) * rng.standard_normal(signal.shape), self.variance)

    def watch(self, stop: Stopper, start: State, error: Callable[[State], float], exact: bool) -> Stopper:
        """The stop test `stop`, which now also decides whether a run has recovered the signal.

        It has if its `error` is below `goal` and its claimed error has not grown since `start`, or if it
        comes to rest below `target`. With `exact` equations only the first counts, since a run then rests
        beside the signal only if that is on the edge of stability.
        """

        def status(state: State) -> Status | None:
            found = stop(state)
            if state.variance <= start.variance and error(state) < self.goal:
                return Status.RECOVERED
            at_rest = found in (Status.CONVERGED, Status.STALLED) and not exact
            return Status.RECOVERED if at_rest and error(state) < self.target else found

        return status
