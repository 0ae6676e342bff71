"""What GAMP and VAMP ask of a model y = channel(F x): a denoiser for x, and an output score for z = F x.

The third part, the linear step that applies F, differs between the two and is defined with each.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from ampsweep.core.protocol import Status
from ampsweep.message_passing.variances import Variance
from ampsweep.numerics.jit import Array


class Message(NamedTuple):
    """A Gaussian belief about a vector that leaves out what its receiver has contributed to it."""

    mean: Array
    variance: Variance


@dataclass(slots=True)
class State:
    """What a model reads from an algorithm after each iteration. Each algorithm's state adds its own."""

    # The estimate x̂.
    mean: Array
    # The uncertainty that the algorithm claims for it.
    variance: Variance
    # The mean squared step of `mean` in the last iteration.
    change: float


# Sees each new state, and returns the status with which the run ends, or None to go on.
Stopper = Callable[[State], Status | None]

# The estimate x̂, its variance v, and the denoiser's carry. The carry is whatever a denoiser needs from one
# iteration to the next, such as learned parameters or the state of deeper layers. Most have None.
Estimate = tuple[Array, Variance, Any]


class Denoiser(Protocol):
    """The prior's side. Those that ship also have `start(rng)`, the estimate before any data are seen."""

    def denoise(self, R: Array, Sigma: Variance, carry: Any) -> Estimate:
        """The estimate of x from R = x + Gaussian noise of variance Σ. Its variance is v = Σ ∂x̂/∂R."""


class Output(Protocol):
    """The channel's side. It holds the measurements y."""

    def score(self, omega: Array, V: Variance) -> tuple[Array, Variance]:
        """g = ∂/∂ω ln P(y | z ~ N(ω, V)), and the mean of ∂g/∂ω, which has the form of V."""
