"""Timing, peak memory and the table that every benchmark prints."""

import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

from threadpoolctl import threadpool_limits


def seconds(action: Callable[[], object], repeats: int = 1) -> float:
    """The least wall time of `action` on one thread."""
    times = []
    with threadpool_limits(1):
        for _ in range(repeats):
            start = time.perf_counter()
            action()
            times.append(time.perf_counter() - start)
    return min(times)


def peak_gigabytes(**keys: Any) -> float:
    """The peak resident memory of a new process that simulates one run."""
    code = (
        f"import ampsweep; ampsweep.simulate(seeds=1, **{keys!r}); "
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    return int(subprocess.check_output([sys.executable, "-c", code])) * 1024 / 1e9


def shown(cell: object) -> str:
    """Three digits of a float, and nothing for None."""
    if isinstance(cell, float):
        return f"{float(f'{cell:.3g}'):,g}"
    return "" if cell is None else str(cell)


def table(*columns: str) -> Callable[..., None]:
    """Print the head of a Markdown table, and return the function that prints a row."""

    def row(*cells: object) -> None:
        print("|", " | ".join(map(shown, cells)), "|", flush=True)

    print()
    row(*columns)
    print("|" + "---|" * len(columns))
    return row
