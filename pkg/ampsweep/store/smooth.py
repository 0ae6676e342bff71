"""Theory on grids that are fine enough to draw lines through."""

import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from ampsweep.core.errors import StudyError
from ampsweep.core.key import Key
from ampsweep.core.study import Study
from ampsweep.store import theory

# Points on a line, unless they would take longer than this. Some theory takes a second a point.
_POINTS, _SECONDS = 80, 8


def along_control(study: Study, predicted: xr.Dataset) -> xr.Dataset | None:
    """The theory over the study's values of the control, and a little past every boundary."""
    key, values = study.keys[study.control], np.ravel(predicted[study.control])
    bounds = [array for array in predicted.values() if array.attrs.get("boundary") == study.control]
    edges = np.concatenate([[], *map(np.ravel, bounds)])
    # Just either side of a boundary, so that a jump is drawn upright.
    near = np.outer(np.unique(edges[np.isfinite(edges)]), [0.95, 1 - 1e-4, 1 + 1e-4, 1.05])
    jumps = near[(near > key.low) & (near < key.high)]
    line = _without(study, [study.control])
    return _fine(lambda grid: theory.to_dataset(line, grid), key, [*values, *jumps], jumps)


def boundaries(study: Study) -> xr.Dataset | None:
    """The boundaries along the longest axis of real numbers that they depend on."""
    along = study.models[0].control
    names = [name for name in study.axes if name != along and study.keys[name].type is float]
    names.sort(key=lambda name: -len(study.axes[name]))
    if not names:
        return None

    def compute(grid: list[float]) -> xr.Dataset:
        return theory.to_dataset(
            _without(replace(study, axes={**study.axes, names[0]: tuple(grid)}), [along])
        )

    return _fine(compute, study.keys[names[0]], study.axes[names[0]])


def _fine(
    compute: Callable[[list[float]], xr.Dataset],
    key: Key,
    span: Collection[Any],
    extra: Collection[float] = (),
) -> xr.Dataset | None:
    """`compute` over the range of `span`, on as many points as there is time for. Only figures use it."""
    ends = np.unique(np.array(list(span), float))
    if key.type is not float or len(ends) < 2:
        return None
    least = ends[ends > 0].min(initial=np.inf)

    def line(count: int) -> list[float]:
        if ends[0] >= 0 and ends[-1] > 100 * least:
            return np.union1d(ends[ends == 0], np.geomspace(least, ends[-1], count)).tolist()
        return np.linspace(ends[0], ends[-1], count).tolist()

    # A value between the study's own may have no theory, as h = 0. The figures then join the study's points.
    with suppress(StudyError, ArithmeticError):
        first, second = line(4)[-3:-1]
        compute([first])  # It also pays for what a curve computes only once.
        start = time.process_time()
        compute([second])
        affordable = int(_SECONDS / (time.process_time() - start + 1e-9))
        if affordable >= 10:
            more = list(extra) if len(extra) < affordable else []
            return compute(np.union1d(line(min(affordable, _POINTS)), more).tolist())
    return None


def _without(study: Study, names: Collection[str]) -> Study:
    """The study with these keys open, and with no recording."""
    gone = {*names, *(name for name, key in study.keys.items() if key.role == "record")}
    off = dict.fromkeys(gone - {*names}, False)
    return replace(
        study,
        axes={name: values for name, values in study.axes.items() if name not in gone},
        fixed={name: value for name, value in study.fixed.items() if name not in gone} | off,
        defaults={name: value for name, value in study.defaults.items() if name not in gone},
        open=study.open - {study.control} | {*names},
    )
