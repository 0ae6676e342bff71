"""Splits a sweep into batch jobs by cost."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from pydantic import BaseModel

from ampsweep.core.errors import StudyError
from ampsweep.sweep.memory import PROCESS_BYTES

QUEUES = ("slurm", "pbs", "sge", "lsf")

# The cost model is right to a factor of two, in time and in memory.
_MARGIN = 2
# Starting Python and the workers, and compiling.
_START_SECONDS = 60
# A shorter job would spend more time starting than running.
_SHORTEST_SECONDS = 30


class Limits(NamedTuple):
    """How many batch jobs there may be, and the most that each may ask for."""

    jobs: int
    cores: int
    bytes: float
    seconds: float


class Stretch(NamedTuple):
    """Some seeds at one point of a curve."""

    size: int
    value: float
    start: int
    stop: int


@dataclass(frozen=True)
class Load:
    """Work that is still to be done on a curve: a stretch, or without one the curve's whole search."""

    curve: int
    stretch: Stretch | None
    runs: int
    seconds: float
    # The time and the memory of its most costly run.
    longest: float
    bytes: float


class Job(BaseModel):
    """A job's share, and what it asks of the scheduler. By default: everything, on this machine."""

    share: list[tuple[int, Stretch | None]] | None = None
    cores: int = 0
    bytes: float = 0
    seconds: float = 0

    def megabytes(self, attempt: int, most: float) -> int:
        return math.ceil(min(self.bytes * 2 ** (attempt - 1), most) / 1e6)

    def grows(self, megabytes: int, retries: int, most: float) -> bool:
        """Whether a job that was granted this much would be started again with more."""
        grants = [self.megabytes(attempt, most) for attempt in range(1, retries + 2)]
        return megabytes in grants and megabytes < grants[-1]

    def minutes(self, attempt: int, most: float) -> int:
        return min(math.ceil(self.seconds * 2 ** (attempt - 1) / 60), int(most / 60))


def bytes_for(workers: int, run_bytes: float) -> float:
    """The memory to ask for, so that each worker can hold a run, beside the driver."""
    return workers * (_MARGIN * run_bytes + PROCESS_BYTES) + PROCESS_BYTES


def workers_within(cores: int, memory: float, run_bytes: float) -> int:
    """The inverse of `bytes_for`."""
    return max(1, min(cores, int((memory - PROCESS_BYTES) // (_MARGIN * run_bytes + PROCESS_BYTES))))


def split(loads: Sequence[Load], limits: Limits) -> list[Job]:
    """Jobs that fit the wall time, and as many as the limits allow while each is worth starting."""
    if (longest := max((load.longest for load in loads), default=0)) > limits.seconds:
        raise StudyError(f"`walltime` is shorter than one run, which takes about {longest / 60:.0f} minutes")

    for load in loads:
        duration = load.seconds / workers_within(limits.cores, limits.bytes, load.bytes)
        if load.stretch is None and duration > limits.seconds:
            raise StudyError(
                f"`walltime` is shorter than the search along one curve, about {duration / 60:.0f} minutes: "
                "raise it or `job_cores`, or spread the search over nodes, as with workers=slurm"
            )

    # A job holds only runs of which it can make equally many at once.
    classes: dict[int, list[Load]] = defaultdict(list)
    for load in sorted(loads, key=lambda load: -load.bytes):
        classes[workers_within(limits.cores, limits.bytes, load.bytes)].append(load)
    durations = {cores: sum(load.seconds for load in alike) / cores for cores, alike in classes.items()}
    room = max(limits.seconds - _START_SECONDS, _START_SECONDS) / _MARGIN
    target = min(room, max(sum(durations.values()) / limits.jobs, _SHORTEST_SECONDS))
    groups = (
        _cut(classes[cores], math.ceil(total / target * (1 - 1e-9))) for cores, total in durations.items()
    )
    return [_job(group, limits) for group in chain.from_iterable(groups) if group]


def _cut(loads: list[Load], count: int) -> list[list[Load]]:
    """Lay the loads end to end, and cut them at equal intervals of time. A search stays whole."""
    groups: list[list[Load]] = [[] for _ in range(count)]
    position, interval = 0.0, sum(load.seconds for load in loads) / count
    for load in loads:
        done, each = 0, load.seconds / load.runs
        while done < load.runs:
            index = min(int((position + each / 2) / interval), count - 1)
            fitting = max(1, round(((index + 1) * interval - position) / each))
            runs = min(fitting, load.runs - done) if load.stretch and index < count - 1 else load.runs - done
            groups[index].append(_piece(load, done, runs))
            done, position = done + runs, position + runs * each
    return groups


def _piece(load: Load, skipped: int, runs: int) -> Load:
    if load.stretch is None:
        return load
    start = load.stretch.start + skipped
    stretch = load.stretch._replace(start=start, stop=start + runs)
    return Load(load.curve, stretch, runs, load.longest * runs, load.longest, load.bytes)


def _job(loads: list[Load], limits: Limits) -> Job:
    peak, seconds = max(load.bytes for load in loads), sum(load.seconds for load in loads)
    useful = min(sum(load.runs for load in loads), math.ceil(seconds / _SHORTEST_SECONDS))
    cores = min(workers_within(limits.cores, limits.bytes, peak), useful)
    duration = seconds / cores + max(load.longest for load in loads)
    return Job(
        share=[(load.curve, load.stretch) for load in loads],
        cores=cores,
        bytes=bytes_for(cores, peak),
        seconds=_START_SECONDS + _MARGIN * duration,
    )
