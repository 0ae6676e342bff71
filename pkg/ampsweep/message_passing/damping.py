"""Damping of GAMP, and a stop test for any damped run. VAMP damps its own messages, in `vamp.step`."""

import math
from dataclasses import dataclass, replace

from ampsweep.core.protocol import Status
from ampsweep.message_passing import gamp
from ampsweep.message_passing.gamp import Calibration, GampState
from ampsweep.message_passing.protocols import State, Stopper
from ampsweep.numerics.jit import Array
from ampsweep.numerics.norms import combine


def blend(new: GampState, old: GampState, kept: float) -> GampState:
    """`new`, with the share `kept` of the estimate, of its variance and of its Onsager term taken from `old`.

    The Onsager term is then still that of the blended estimate, so R stays x plus Gaussian noise, and no
    fixed point moves.
    """
    assert new.score is not None
    new.mean = combine(1 - kept, new.mean, kept, old.mean)
    new.variance = (1 - kept) * new.variance + kept * old.variance
    earlier = new.score if old.score is None else old.score  # The start's weight `onsager` is zero.
    new.score, new.onsager = combine((1 - kept) * new.onsager, new.score, kept * old.onsager, earlier), 1.0
    return new


@dataclass(slots=True)
class Damped(gamp.Safeguards):
    """Another policy, after which every iterate keeps the share `damping` of the one before."""

    policy: gamp.Safeguards
    damping: float

    def calibrate(self, g: Array, A: float, state: GampState) -> Calibration | None:
        return self.policy.calibrate(g, A, state)

    def settle(self, new: GampState, old: GampState) -> GampState:
        new = blend(self.policy.settle(new, old), old, self.damping)
        new.change *= (1 - self.damping) ** 2
        return new


def slowness(damping: float) -> int:
    """About so many damped iterations do the work of one undamped."""
    return math.ceil(round(1 / (1 - damping), 6))


def slowed(stop: Stopper, damping: float, start: State) -> Stopper:
    """`stop` on the slower clock of a damped run, whose short steps it would mistake for rest."""
    every, count, before = slowness(damping), 0, start.variance

    def status(state: State) -> Status | None:
        nonlocal count, before
        count += 1
        if count % every and state.change < 1e30:  # An overflow is reported at once.
            return None
        # A damped estimate can rest while its claimed error drifts, which moves the estimate later on.
        drift, before = (state.variance - before) ** 2 / (state.variance + before + 1e-300), state.variance
        return stop(replace(state, change=max(state.change / (1 - damping) ** 2, drift)))

    return status
