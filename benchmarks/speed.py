"""Every model, algorithm, ensemble and channel against its dense script and its floor.

Run `python -m benchmarks.speed`. Times are those of one run on one thread, drawing its instance included.
"~" marks a dense time that is extrapolated from N = 2,000. A case without a threshold has the points "easy"
and "hard" instead of "far" and "near".
"""

import argparse
import secrets
import tempfile
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

import numpy as np

from benchmarks import targets
from benchmarks.cases import RECIPES, Case, draw
from benchmarks.cells import Cell, Limits, cells_of, time_commands, time_python
from benchmarks.floor import Machine, holding
from benchmarks.harness import shown, table

PARTS = ("python", "command", "targets", "memory")
_COLUMNS = (
    *("case", "point", "N", "runs", "iterations", "dense iterations", "Python, ms", "`run`, ms"),
    *("dense, ms", "dense / ours", "floor, ms", "ours / floor", "note"),
)
# The length of each list of the worst cells.
_WORST = 12


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"cases: {', '.join(RECIPES)}")
    add = parser.add_argument
    add("cases", nargs="*", default=["*"], help="names or patterns, such as 'vamp_*'; by default all")
    add("--sizes", nargs="+", type=int, default=[200, 2000, 20_000, 200_000], metavar="N")
    add("--parts", nargs="+", choices=PARTS, default=PARTS)
    add("--seed", type=int, default=secrets.randbits(30), help="of the parameters; by default a new one")
    add("--longest", type=float, default=10, help="skip a cell if one run is estimated to take more seconds")
    add(
        "--dense-longest",
        type=float,
        default=0,
        help="above N = 2,000, run dense scripts up to these seconds",
    )
    add("--allowance", type=float, default=0.5, help="the seconds that a cell may spend on a ±5%% mean")
    options = parser.parse_args()
    for pattern in options.cases:
        if not any(fnmatch(name, pattern) for name in RECIPES):
            parser.error(f"no case matches {pattern}")
    return options


def row_of(cell: Cell) -> list[object]:
    ours, dense, mark = cell.ours, cell.dense, "~" * cell.extrapolated
    failed = [f"{ours.statuses[bad]} {bad}" for bad in ("error", "diverged") if ours and ours.statuses[bad]]
    return [
        cell.case.name,
        cell.point,
        f"{cell.size:,}",
        ours and len(ours.iterations),
        ours and np.mean(ours.iterations),
        dense.iterations if dense and not cell.extrapolated else None,
        ours and 1e3 * ours.seconds,
        cell.stored and 1e3 * cell.stored,
        dense and mark + shown(1e3 * dense.seconds),
        dense and mark + shown(cell.speedup),
        cell.floor and 1e3 * cell.floor,
        cell.over_floor,
        cell.skipped or ", ".join(failed),
    ]


def print_parameters(cases: Sequence[Case]) -> None:
    row = table("case", "keys", "points")
    for case in cases:
        keys = ", ".join(f"{key}={value!r}" for key, value in case.keys.items())
        row(case.name, keys, ", ".join(f"{point} {case.control}={at}" for point, at in case.points.items()))


def print_cells(cases: Sequence[Case], options: argparse.Namespace, machine: Machine) -> list[Cell]:
    limits = Limits(options.longest, options.dense_longest, options.allowance)
    row, done, commands = table(*_COLUMNS), [], []
    for case in cases:
        cells = cells_of(case, options.sizes, limits)
        if "command" in options.parts:
            commands += [(case.name, command) for command in time_commands(cells)]
        for cell in time_python(cells, limits, machine) if "python" in options.parts else cells:
            row(*row_of(cell))
        done += cells
    if commands:
        row = table("`ampsweep run`", "runs", "wall time, s", "of it not compute, s")
        for name, command in commands:
            row(name, command.seconds.size, command.wall, command.overhead)
    return done


def print_worst(cells: Sequence[Cell]) -> None:
    def worst(title: str, ranked: list[Cell]) -> None:
        if ranked:
            print(f"\n{title}")
            row = table(*_COLUMNS)
            for cell in ranked[:_WORST]:
                row(*row_of(cell))

    compared = sorted((cell for cell in cells if cell.speedup), key=lambda cell: cell.speedup)
    missed = sum(cell.speedup < 2 for cell in compared)
    worst(f"At least 2× the dense script: {missed} of {len(compared)} cells miss it. The worst:", compared)
    large = [cell for cell in cells if cell.over_floor and cell.size >= 10**5]
    for kind in ("matrix-free", "transform"):
        ranked = sorted((c for c in large if holding(c.case.keys) == kind), key=lambda c: -c.over_floor)
        missed = sum(cell.over_floor > 2 for cell in ranked)
        worst(
            f"Within 2× of the floor, {kind}, N ≥ 10⁵: {missed} of {len(ranked)} miss it. The worst:", ranked
        )


def main() -> None:
    options = arguments()
    print(f"Repeat these parameters with --seed {options.seed}")
    if {"python", "command"} & set(options.parts):
        machine = Machine.measure()
        rates = f"{machine.normals / 1e6:.0f} million normals or {machine.words / 1e6:.0f} million words"
        print(f"In a second, one thread reads {machine.bytes / 1e9:.1f} GB, or draws {rates}.")
        names = [name for name in RECIPES if any(fnmatch(name, pattern) for pattern in options.cases)]
        with tempfile.TemporaryDirectory() as folder:
            cases = [draw(name, options.seed, Path(folder)) for name in names]
            print_parameters(cases)
            print_worst(print_cells(cases, options, machine))
    if "targets" in options.parts:
        targets.targets(options.seed)
    if "memory" in options.parts:
        targets.memory(options.seed)


if __name__ == "__main__":
    main()
