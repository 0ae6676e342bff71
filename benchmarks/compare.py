"""The cells of `speed` in this checkout against another, to show what a change does to the time of a run.

Run `python -m benchmarks.compare OTHER`, where OTHER is a second checkout, as `git worktree add` makes one.
Each checkout has a process of its own. They take turns at the same seeds, and the least time counts. Where a
change moves the numbers, runs differ in their iterations too, so that ratio is printed beside.
"""

import argparse
import json
import math
import os
import secrets
import subprocess
import sys
import tempfile
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.cases import RECIPES, draw
from benchmarks.cells import Limits, cells_of
from benchmarks.harness import table

# It uses the public interface only, so that any version can run it.
_SERVER = """
import json, sys, time
import ampsweep
for line in sys.stdin:
    start = time.perf_counter()
    runs = ampsweep.simulate(**json.loads(line))
    print(json.dumps([time.perf_counter() - start, float(runs.iterations.sum())]), flush=True)
"""


class Checkout:
    def __init__(self, folder: Path) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _SERVER],
            env=os.environ | {"PYTHONPATH": str(folder / "pkg")},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def time(self, keys: dict[str, Any]) -> list[float]:
        """The seconds of one call to `simulate`, and the iterations of its runs."""
        assert self.process.stdin and self.process.stdout
        print(json.dumps(keys), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    parser.add_argument("cases", nargs="*", default=["*"], help="names or patterns; by default all")
    parser.add_argument("--sizes", nargs="+", type=int, default=[200, 2000, 20_000, 200_000], metavar="N")
    parser.add_argument("--seed", type=int, default=secrets.randbits(30))
    parser.add_argument("--longest", type=float, default=5, help="skip runs estimated at more seconds")
    parser.add_argument("--seconds", type=float, default=0.25, help="the estimated length of a call")
    options = parser.parse_args()
    print(f"Repeat these parameters with --seed {options.seed}")
    both, ratios = [Checkout(Path(__file__).parents[1]), Checkout(options.other)], []
    row = table(
        "case", "point", "N", "runs", "ms a run", "time over the other's", "iterations over the other's"
    )
    with tempfile.TemporaryDirectory() as folder:
        for name in (name for name in RECIPES if any(fnmatch(name, pattern) for pattern in options.cases)):
            case = draw(name, options.seed, Path(folder))
            for cell in cells_of(case, options.sizes, Limits(options.longest, 0, 0)):
                if cell.skipped:
                    continue
                estimate = case.cost(cell.size, cell.point).seconds
                keys = case.at(cell.size, cell.point) | {"seeds": math.ceil(options.seconds / estimate)}
                # The first turn also loads the kernels.
                turns = [[one.time(keys) for one in both] for _ in range(3 if estimate < 1 else 2)]
                ours, theirs = np.min(turns, axis=0)
                ratios.append(ours[0] / theirs[0])
                row(
                    name,
                    cell.point,
                    cell.size,
                    keys["seeds"],
                    1e3 * ours[0] / keys["seeds"],
                    *(ours / theirs),
                )
    slower = sum(ratio > 1.1 for ratio in ratios)
    print(f"\n{slower} of {len(ratios)} cells take over 10% longer. The median is {np.median(ratios):.2f}.")


if __name__ == "__main__":
    main()
