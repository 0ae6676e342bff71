"""What each setting for speed gains, timed in fresh processes: python -m benchmarks.tuning [--quick]

A setting is timed on the work that it is meant for, with the other settings on.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from itertools import product

from ampsweep.core import tuning

SETTINGS = (tuning.collect_garbage_rarely, tuning.reuse_freed_memory)
# The sizes and numbers of runs. Small arrays are reused anyway, and huge ones never are.
RUNS = {
    "Gaussian, N = 2,000": {"N": 2000, "seeds": 100},
    "Gaussian, N = 50,000": {"N": 50_000, "seeds": 6},
    "DCT, N = 100,000": {"N": 100_000, "ensemble": "dct", "seeds": 6},
}


def time_runs(quick: bool) -> dict[str, float]:
    """Seconds for each case of `RUNS`, after a first run has loaded the kernels."""
    from ampsweep.schema.resolve import resolve
    from ampsweep.sweep.batch import Work, execute
    from ampsweep.sweep.campaign import campaigns

    seconds = {}
    for name, keys in RUNS.items():
        size = keys["N"] // (50 if quick else 1)
        site = campaigns(resolve(keys | {"rho": 0.2, "alpha": 0.6, "N": size}))[0].site(size, 0.6)
        execute([Work(site, range(1))])
        start = time.perf_counter()
        (batch,) = execute([Work(site, range(keys["seeds"]))])
        seconds[name] = time.perf_counter() - start
        assert "error" not in batch.status, batch.message
    return seconds


def start_up() -> None:
    """Import what the command that builds the results needs."""
    import ampsweep.pipeline.results
    import ampsweep.report.page  # noqa: F401


def start_workers(forked: bool, quick: bool) -> None:
    """Start a local cluster and stop it, as each job does."""
    from ampsweep.sweep import forks

    if forked:
        forks.prepare([])
    from ampsweep.sweep import cluster

    with cluster.local(1 if quick else 4, 4e9):
        pass


def child(job: str, without: str, quick: bool) -> None:
    for setting in SETTINGS:
        if setting.__name__ != without:
            setting()
    if without == "reusing_memory":
        from ampsweep.sweep import batch

        batch.reusing_memory = nullcontext
    jobs: dict[str, Callable[[], dict[str, float] | None]] = {
        "runs": lambda: time_runs(quick),
        "start and exit": start_up,
        "start workers": lambda: start_workers(without != "forks.prepare", quick),
    }
    print(json.dumps(jobs[job]()))


def measure(job: str, without: str, quick: bool) -> dict[str, float]:
    """The times that a fresh process reports, or else that of its whole life."""
    command = [sys.executable, "-m", "benchmarks.tuning", "--child", job, without, *["--quick"] * quick]
    start = time.perf_counter()
    output = subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": "1"})
    return json.loads(output) or {job: time.perf_counter() - start}


def main(quick: bool) -> None:
    print("| setting | work | off (s) | on (s) | gain |\n|---|---|---|---|---|")
    for job, settings in {
        "start and exit": ["collect_garbage_rarely"],
        "runs": ["reuse_freed_memory", "reusing_memory"],
        "start workers": ["forks.prepare"],
    }.items():
        # Off and on take turns, so that a drift of the machine affects both. The best time counts.
        turns = [{off: measure(job, off, quick) for off in ["", *settings]} for _ in range(1 if quick else 2)]
        for setting, work in product(settings, turns[0][""]):
            off, on = (min(turn[side][work] for turn in turns) for side in (setting, ""))
            print(f"| `{setting}` | {work} | {off:.3f} | {on:.3f} | {off / on:.2f}× |", flush=True)


if __name__ == "__main__":
    if "--child" in sys.argv:
        child(sys.argv[2], sys.argv[3], "--quick" in sys.argv)
    else:
        main("--quick" in sys.argv)
