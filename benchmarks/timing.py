"""The time of a run: through Python, through `ampsweep run`, and by the dense script."""

import itertools
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

import ampsweep
from benchmarks.dense.script import Keys, Script, Stopwatch
from benchmarks.harness import seconds

# Runs are added until their mean time has this relative standard error, or the allowance is spent.
_PRECISION = 0.05
# Rare long runs weigh much, so that error counts only after this many runs and this share of the allowance.
_FEWEST, _LEAST_SHARE = 5, 0.25
# The least length of a call to `simulate`, whose own cost is a few milliseconds.
_CALL_SECONDS = 0.15


class Runs(NamedTuple):
    # The mean wall time of a run, drawing its instance included.
    seconds: float
    iterations: list[float]
    statuses: Counter[str]


class DenseRuns(NamedTuple):
    """Means over runs. The three stages are in seconds."""

    drawing: float
    factoring: float
    iterating: float
    iterations: float
    traffic: float

    @property
    def seconds(self) -> float:
        return self.drawing + self.factoring + self.iterating

    def scaled(self, factor: float, iterations: float, bandwidth: float) -> "DenseRuns":
        """At `factor` times the size, where the matrix has left the cache. The rest of a step grows as N."""
        rest = max(self.iterating / self.iterations - self.traffic / bandwidth, 0)
        traffic = self.traffic * factor**2
        iterating = iterations * (traffic / bandwidth + rest * factor)
        return DenseRuns(self.drawing * factor**2, self.factoring * factor**3, iterating, iterations, traffic)


class Command(NamedTuple):
    wall: float
    # The part of it that the workers' runs do not explain.
    overhead: float
    # What the workers stored.
    seconds: xr.DataArray


def warm_up(keys: Keys) -> float:
    """Compile, import and fill the caches of theory. Returns the time of the run itself."""
    return ampsweep.simulate(**keys, seeds=1).seconds.item()


def through_python(keys: Keys, guess: float, allowance: float) -> Runs:
    """After `warm_up`. `guess` is the time of a run, roughly."""
    walls: list[float] = []
    made: list[xr.Dataset] = []

    def call(number: int) -> list[float]:
        each = sum(walls) / sum(runs.seed.size for runs in made) if made else guess
        study = {
            **keys,
            "root_seed": keys["root_seed"] + number + 1,
            "seeds": math.ceil(_CALL_SECONDS / each),
        }
        start = time.perf_counter()
        made.append(ampsweep.simulate(**study))
        walls.append(time.perf_counter() - start)
        return made[-1].seconds.values.tolist()

    _repeat(call, allowance)
    statuses = Counter(status for runs in made for status in runs.status.values.tolist())
    iterations = [count for runs in made for count in runs.iterations.values.tolist()]
    return Runs(sum(walls) / len(iterations), iterations, statuses)


def by_script(script: Script, keys: Keys, allowance: float) -> DenseRuns:
    made: list[DenseRuns] = []

    def run(number: int) -> list[float]:
        watch, start = Stopwatch(), time.perf_counter()
        instance = script(keys, np.random.default_rng([keys["root_seed"], number]), watch)
        ready = time.perf_counter()
        iterations = instance.solve().iterations
        stages = ready - start - watch.seconds, watch.seconds, time.perf_counter() - ready
        made.append(DenseRuns(*stages, iterations, instance.traffic))
        return [made[-1].seconds]

    with threadpool_limits(1):
        if keys["ensemble"] == "file":  # Neither side is charged for the factors that all its runs share.
            script(keys, np.random.default_rng(), Stopwatch())
        _repeat(run, allowance)
    return DenseRuns(*np.mean(made, axis=0).tolist())


def through_command(keys: Keys) -> Command:
    """The whole of `ampsweep run` in an empty folder, on all cores."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "study.yaml").write_text(json.dumps({**keys, "name": "speed"}))
        wall = command_seconds("run", "study.yaml", folder=folder)
        stored = xr.open_zarr(Path(folder, "results/speed/runs.zarr")).seconds.load()
    computing = max(stored.sum().item() / len(os.sched_getaffinity(0)), stored.max().item())
    return Command(wall, wall - computing, stored)


def command_seconds(*words: str, folder: str | None = None, repeats: int = 1) -> float:
    def call() -> None:
        line = [sys.executable, "-m", "ampsweep", *words]
        done = subprocess.run(line, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stdout + done.stderr)

    return seconds(call, repeats)


def _repeat(sample: Callable[[int], list[float]], allowance: float) -> None:
    """`sample` makes more runs, and returns their times."""
    times: list[float] = []
    for number in itertools.count():
        times += sample(number)
        precise = len(times) >= _FEWEST and np.std(times) < _PRECISION * np.mean(times) * len(times) ** 0.5
        if sum(times) > allowance * (_LEAST_SHARE if precise else 1):
            return
