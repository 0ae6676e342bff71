"""Where the two halves meet: a model runs a trial, predicts its outcome and estimates its cost."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, ClassVar, Literal, Self, cast

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence

from ampsweep.core.component import Component
from ampsweep.core.key import key
from ampsweep.core.options import Criterion


class Status(StrEnum):
    RECOVERED = "recovered"
    CONVERGED = "converged"
    STALLED = "stalled"
    MAX_ITERATIONS = "max_iterations"
    # The run made only the few steps that measure `growth`.
    PROBED = "probed"
    DIVERGED = "diverged"
    ERROR = "error"
    NOT_RUN = "not_run"


@dataclass(frozen=True)
class Axis:
    """A dimension of one run's result, numbered from `start`."""

    name: str
    long_name: str
    start: int = 1
    # Past the end of a short result: repeat its last value, or else NaN.
    hold: bool = False
    # The recording key that has to be on for a run to return anything along this axis.
    switch: str | None = None


ITERATION = Axis("iteration", "iteration", hold=True, switch="traces")


@dataclass(frozen=True)
class Variable:
    """A stored quantity. A run's and the theory's of the same name are drawn and compared together."""

    long_name: str
    axes: tuple[Axis, ...] = ()
    # Best drawn on a logarithmic scale.
    log: bool = False
    # The variable that this one is drawn beside, as `mmse` is beside `mse`.
    beside: str | None = None
    # The variable to draw on the horizontal axis instead of the index of the last of `axes`.
    against: str | None = None
    # For a trace: the variable that gives its factor of decay per iteration.
    decay: str | None = None
    # A property of the random instance, of mean exactly zero, that helps to explain success.
    covariate: bool = False


@dataclass(frozen=True)
class Outcome:
    """One run. `values` may leave out variables that do not apply; they are stored as NaN."""

    status: Status
    values: Mapping[str, Any] = field(default_factory=dict)
    message: str = ""


@dataclass(frozen=True)
class Cost:
    """One run on one slow core, from a formula and never from the clock."""

    seconds: float
    bytes: float

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.seconds + other.seconds, self.bytes + other.bytes)


@dataclass(frozen=True)
class Transition:
    """What a sweep along the model's default control should look for."""

    # Selects the finite-size law. With "none" the error curve is compared with theory instead.
    kind: Literal["spinodal", "slow", "stability", "continuous", "none"]
    # The predicted threshold, for this iteration budget. NaN if no theory applies.
    theory: float = math.nan
    # A run succeeds if it ends with this status. None: the good branch has a finite error, and success is
    # the lower of the two clusters of `observable`.
    status: Status | None = Status.RECOVERED
    observable: str = "mse"
    # Whether success grows with the control.
    rising: bool = True
    # What counts as success where neither a status nor two clusters tell. It overrides `status`.
    criterion: Criterion | None = None


@dataclass(frozen=True)
class Streams:
    """The independent random generators of one run, by purpose: "teacher", "matrix", "noise", "start"."""

    entropy: int

    def __call__(self, purpose: str) -> np.random.Generator:
        return np.random.Generator(np.random.SFC64(cast(Any, _Hashed(f"{self.entropy} {purpose}"))))


@dataclass
class _Hashed(ISpawnableSeedSequence):
    """Seeds a generator with a hash. NumPy's own seeding would take a sixth of a small run."""

    text: str
    spawned: int = 0

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        count = n_words * np.dtype(dtype).itemsize
        return np.frombuffer(hashlib.shake_128(self.text.encode()).digest(count), dtype)

    def spawn(self, n_children: int) -> Any:
        self.spawned += n_children
        return [_Hashed(f"{self.text} {child}") for child in range(self.spawned - n_children, self.spawned)]


@dataclass(frozen=True)
class Model(Component, ABC, package="ampsweep.models"):
    """One point of a study: a random problem, an algorithm and their theory."""

    N: int = key("the number of unknowns", ge=1, le=10**9, typical=1024)
    sampler: Literal["auto", "dense"] = key(
        "`auto` is the fastest that is exact in law; `dense` draws the whole matrix", "auto", role="solver"
    )
    max_iterations: int | None = key(
        "the iteration budget, for theory too; by default it does not move the threshold",
        None,
        role="solver",
        ge=1,
        le=10**6,
    )
    traces: bool = key("store a value per iteration", False, role="record")

    version: ClassVar[int | str] = 2
    # The default axis that a threshold is sought along.
    control: ClassVar[str]
    # What `run`, `predict` and `boundaries` may return. Text values are allowed in `predict`.
    measured: ClassVar[Mapping[str, Variable]]
    predicted: ClassVar[Mapping[str, Variable]]

    @abstractmethod
    def run(self, streams: Streams) -> Outcome:
        """Draw an instance and solve it. An exception becomes the status `error`."""

    @abstractmethod
    def predict(self) -> Mapping[str, Any]:
        """The theory at this point, for N → ∞. Whatever is left out has no theory."""

    @abstractmethod
    def boundaries(self) -> Mapping[str, Any]:
        """The predicted values of the default control at which the phase changes; NaN where it does not."""

    @abstractmethod
    def transition(self) -> Transition:
        """Like `boundaries`, this ignores N and the default control."""

    @abstractmethod
    def cost(self) -> Cost:
        """The mean time and the peak memory of `run`, roughly. It must be quick."""

    def check(self) -> None:
        """Raise `StudyError` if this point cannot be simulated."""

    def as_probe(self) -> Self:
        """The cheapest run that still measures `growth`. A search for a loss of stability makes these."""
        return self

    def realised(self, name: str, value: float) -> float:
        """The value that the key `name` really has at this N, where rounding changes it."""
        return value
