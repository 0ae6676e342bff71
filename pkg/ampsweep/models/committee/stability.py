"""The growth of a difference between the units, at the fixed point where they are all alike."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ampsweep.message_passing import gamp
from ampsweep.message_passing.gamp import Calibration, GampState
from ampsweep.message_passing.growth import growth, perturbation
from ampsweep.numerics.jit import Array

# The last iteration before AMP's nudge. State evolution then has the growth within 0.06% of its limit.
SETTLED_AT = 5


def specialisation_growth(setup: gamp.Setup, alike: GampState, rng: np.random.Generator, steps: int) -> float:
    """From the state `alike` of the iteration `SETTLED_AT`."""
    undamped = replace(setup, safeguards=_Undamped(setup.safeguards))
    start = replace(alike, mean=alike.mean + perturbation(rng, alike.mean.shape), prediction=None)
    return growth(partial(gamp.step, undamped), start, lambda state: state.mean - state.mean.mean(0), steps)


@dataclass(frozen=True)
class _Undamped(gamp.Safeguards):
    """Keeps Σ positive as `policy` does, and leaves each new iterate as it is."""

    policy: gamp.Safeguards

    def calibrate(self, g: Array, A: Array, state: GampState) -> Calibration | None:
        return self.policy.calibrate(g, A, state)
