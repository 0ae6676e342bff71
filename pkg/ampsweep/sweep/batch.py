"""Runs of one point with consecutive seeds: the unit that is executed and stored."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ampsweep.core import identity
from ampsweep.core.component import built_in
from ampsweep.core.protocol import Cost, Model, Outcome, Status, Streams, Variable
from ampsweep.core.scratch import reusing_memory
from ampsweep.core.threads import one_thread
from ampsweep.sweep.overdue import Watch, print_notice

SECONDS = Variable("time of the run (s)")


class Label(NamedTuple):
    """Runs with one label and one seed are the same run."""

    identity: str
    root_seed: int
    numerics: str


class Place(NamedTuple):
    """The curve, N and control value of some runs. By it, a search finds the runs of earlier searches."""

    curve: str
    size: int
    value: float


@dataclass(frozen=True)
class Site:
    """A point of the study, ready to be run."""

    model: Model
    root_seed: int
    place: Place

    @cached_property
    def label(self) -> Label:
        return Label(identity.identity(self.model), self.root_seed, identity.numerics(self.model))

    @cached_property
    def recorded(self) -> frozenset[str]:
        return identity.recorded(self.model)

    @cached_property
    def cost(self) -> Cost:
        return self.model.cost()


class Work(NamedTuple):
    """Runs that are to be made: some consecutive seeds at one point."""

    site: Site
    seeds: range

    @property
    def seconds(self) -> float:
        return self.site.cost.seconds * len(self.seeds)


@dataclass(frozen=True)
class Batch:
    """The results of a piece of `Work`, with one entry for each seed."""

    label: Label
    place: Place
    # The recording keys that were on, such as `traces`.
    recorded: frozenset[str]
    seeds: range
    status: list[str]
    message: list[str]
    # A number for each run.
    scalars: dict[str, NDArray[np.float64]]
    # For each run an array, of any shape, or None.
    arrays: dict[str, list[NDArray[np.float64] | None]]

    @classmethod
    def of(cls, site: Site, first: int, outcomes: Sequence[Outcome]) -> "Batch":
        scalars, arrays = {}, {}
        for name in dict.fromkeys(name for outcome in outcomes for name in outcome.values):
            values = [outcome.values.get(name) for outcome in outcomes]
            if site.model.measured.get(name, SECONDS).axes:
                arrays[name] = [None if value is None else np.asarray(value, float) for value in values]
            else:
                scalars[name] = np.array(values, float)
        status, message = [str(one.status) for one in outcomes], [one.message for one in outcomes]
        return cls(
            site.label,
            site.place,
            site.recorded,
            range(first, first + len(outcomes)),
            status,
            message,
            scalars,
            arrays,
        )


def execute(
    task: Sequence[Work], time_limit: float = np.inf, tell: Callable[[str], None] = print_notice
) -> list[Batch]:
    """Make the runs of `task`, in order.

    Parameters
    ----------
    task
        The points and seeds to run.
    time_limit
        After this many seconds no new run starts, and the rest of `task` is left out.
    tell
        Is given a message about any run that takes far longer than expected.

    Returns
    -------
    A batch for each piece of work that was started.
    """
    deadline = time.perf_counter() + time_limit
    batches: list[Batch] = []
    with one_thread(), reusing_memory(), Watch(tell) as watch:
        for site, seeds in task:
            outcomes = []
            for seed, streams in zip(seeds, identity.streams(site.model, site.root_seed, seeds), strict=True):
                watch.starts(site, seed)
                outcomes.append(_attempt(site.model, streams))
                if time.perf_counter() > deadline:
                    break
            identity.confirm(site.model)
            batches.append(Batch.of(site, seeds.start, outcomes))
            if time.perf_counter() > deadline:
                break
    return batches


def _attempt(model: Model, streams: Streams) -> Outcome:
    start = time.perf_counter()
    try:
        outcome = _checked(model, model.run(streams))
    except Exception as error:
        message = f"{type(error).__name__}: {error}"[:500]
        # What a plugin returns often fails only later, in built-in code whose message does not name it.
        if own := {part.name for part in identity.components(model) if not built_in(type(part))}:
            message += f" (plugins in this run: {', '.join(sorted(own))})"
        outcome = Outcome(Status.ERROR, message=message)
    return Outcome(
        outcome.status, {**outcome.values, "seconds": time.perf_counter() - start}, outcome.message
    )


def _checked(model: Model, outcome: object) -> Outcome:
    """Refuse what cannot be stored, so that a model's mistake fails its own run and not the sweep."""
    if not isinstance(outcome, Outcome):
        raise TypeError(f"`run` must return an Outcome, not {type(outcome).__name__}")
    Status(outcome.status)
    for name, value in outcome.values.items():
        axes = model.measured.get(name, SECONDS).axes
        shape = () if isinstance(value, float | int) else np.asarray(value, float).shape
        if value is not None and len(shape) != len(axes):
            expected = f"the axes ({', '.join(axis.name for axis in axes)})" if axes else "one number"
            raise ValueError(f"`run` returned `{name}` with the shape {shape}, and not with {expected}")
    return outcome
