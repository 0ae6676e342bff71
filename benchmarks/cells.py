"""One case at each size and point, beside its dense script and its floor."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ampsweep.sweep import memory
from benchmarks.cases import Case
from benchmarks.dense import script_for
from benchmarks.floor import Machine, floor
from benchmarks.timing import Command, DenseRuns, Runs, by_script, through_command, through_python, warm_up

# Up to this N a dense script is always run. A run of this size also loads every kernel that larger ones use.
_SMALL = 2000
# A command makes this many seconds of runs, unless one seed takes longer, and no more seeds than this.
_COMMAND_SECONDS, _COMMAND_SEEDS = 1, 50


@dataclass(frozen=True)
class Limits:
    """In seconds. `speed.py` describes them."""

    longest: float
    dense_longest: float
    allowance: float


@dataclass
class Cell:
    case: Case
    size: int
    point: str
    # Why it is not run.
    skipped: str | None = None
    ours: Runs | None = None
    floor: float | None = None
    dense: DenseRuns | None = None
    extrapolated: bool = False
    # The median of the workers' times. A mean would carry the loading of kernels in a worker's first run.
    stored: float | None = None

    @property
    def speedup(self) -> float | None:
        return self.dense.seconds / self.ours.seconds if self.dense and self.ours else None

    @property
    def over_floor(self) -> float | None:
        return self.ours.seconds / self.floor if self.floor and self.ours else None


def cells_of(case: Case, sizes: Sequence[int], limits: Limits) -> list[Cell]:
    cells = [Cell(case, size, point) for point in case.points for size in sizes]
    for cell in cells:
        cost = case.cost(cell.size, cell.point)
        if cost.bytes + memory.PROCESS_BYTES > memory.available():
            cell.skipped = f"skipped: needs {cost.bytes / 1e9:,.0f} GB"
        elif cost.seconds > limits.longest:
            cell.skipped = f"skipped: a run takes {cost.seconds:,.0f} s"
    return cells


def time_python(cells: Sequence[Cell], limits: Limits, machine: Machine) -> Iterator[Cell]:
    """Fill in the cells of one case, and yield each when it is done."""
    case = cells[0].case
    script = script_for(case.keys)

    @cache
    def dense(size: int, point: str) -> DenseRuns:
        return by_script(script, case.at(size, point), limits.allowance)

    for cell in cells:
        if not cell.skipped:
            keys, small = case.at(cell.size, cell.point), min(cell.size, _SMALL)
            warm_up(case.at(small, cell.point))
            cell.ours = through_python(keys, case.cost(cell.size, cell.point).seconds, limits.allowance)
            cell.floor = float(np.mean([floor(keys, count, machine) for count in cell.ours.iterations]))
            if script and cell.size > small:
                iterations = float(np.mean(cell.ours.iterations))
                cell.dense = dense(small, cell.point).scaled(cell.size / small, iterations, machine.bytes)
                # Drawing and factoring hold a few copies of the matrix.
                fits = 4 * cell.dense.traffic < memory.available()
                cell.extrapolated = not (fits and cell.dense.seconds <= limits.dense_longest)
            if script and not cell.extrapolated:
                cell.dense = dense(cell.size, cell.point)
        yield cell


def time_commands(cells: Sequence[Cell]) -> Iterator[Command]:
    """Fill in the cells of one case. A study is a full grid, so it has the sizes where both points run."""
    case = cells[0].case
    sizes = sorted({cell.size for cell in cells} - {cell.size for cell in cells if cell.skipped})
    # A matrix file fixes N.
    for group in filter(None, [[size] for size in sizes] if case.keys["ensemble"] == "file" else [sizes]):
        grid = [cell for cell in cells if cell.size in group]
        cost = sum(case.cost(cell.size, cell.point).seconds for cell in grid)
        seeds = min(math.ceil(_COMMAND_SECONDS / cost), _COMMAND_SEEDS)
        axes = {"N": group, case.control: sorted(case.points.values()), "seeds": seeds}
        command = through_command(case.at(group[0], grid[0].point) | axes)
        for cell in grid:
            place = {"N": cell.size, case.control: case.points[cell.point]}
            cell.stored = command.seconds.sel(place).median().item()
        yield command
