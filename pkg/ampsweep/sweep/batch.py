"""Runs of one point with consecutive seeds: the unit that is executed and stored."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ampsweep.core import identity
from ampsweep.core.protocol import Cost, Model, Outcome, Status, Streams, Variable
from ampsweep.core.threads import one_thread

SECONDS = Variable("time of the run (s)")


class Label(NamedTuple):
    """Runs with one label and one seed are the same run."""

    identity: str
    root_seed: int
    numerics: str


class Place(NamedTuple):
    """Where runs were asked for. A later search finds by it those that its own path would miss."""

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
    site: Site
    seeds: range

    @property
    def seconds(self) -> float:
        return self.site.cost.seconds * len(self.seeds)


@dataclass(frozen=True)
class Batch:
    label: Label
    place: Place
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


def execute(task: Sequence[Work], time_limit: float = np.inf) -> list[Batch]:
    """Run `task` in order. Past the time limit no new run starts, and the rest is left out."""
    deadline = time.perf_counter() + time_limit
    batches: list[Batch] = []
    # Once it has freed so large a block, glibc reuses smaller ones, where each would fault in new pages.
    np.empty(30_000_000, np.uint8)
    with one_thread():
        for site, seeds in task:
            outcomes = []
            for streams in identity.streams(site.model, site.root_seed, seeds):
                outcomes.append(_attempt(site.model, streams))
                if time.perf_counter() > deadline:
                    return [*batches, Batch.of(site, seeds.start, outcomes)]
            batches.append(Batch.of(site, seeds.start, outcomes))
    return batches


def _attempt(model: Model, streams: Streams) -> Outcome:
    start = time.perf_counter()
    try:
        outcome = model.run(streams)
    except Exception as error:
        outcome = Outcome(Status.ERROR, message=f"{type(error).__name__}: {error}"[:500])
    return Outcome(
        outcome.status, {**outcome.values, "seconds": time.perf_counter() - start}, outcome.message
    )
