"""What a study must meet before anything runs."""

import math
from collections.abc import Mapping

from ampsweep.analysis.variables import NAMES
from ampsweep.core.errors import StudyError
from ampsweep.core.options import Options
from ampsweep.core.study import Study

MAX_POINTS = 10**6
MAX_RUNS = 10**9
# Of a key with more values than this, only the first and the last are checked before the sweep starts.
_MOST_CHECKED = 1000


def limit_points(lengths: Mapping[str, int]) -> None:
    """Refuse a grid with too many points. `lengths` holds the number of values of each key."""
    if (points := math.prod(lengths.values())) > MAX_POINTS:
        shape = " × ".join(f"{length:,} `{name}`" for name, length in lengths.items() if length > 1)
        raise StudyError(f"the grid has {points:,} points ({shape}), over the limit of {MAX_POINTS:,}")


def check(study: Study, theory_only: bool) -> None:
    """Refuse a study that is too large, has clashing names, or has a point that cannot be simulated."""
    limit_points({name: len(values) for name, values in study.axes.items()})
    reserved = {"seed", "status", "success", "message", "seconds", *study.measured, *study.predicted}
    coordinates = {name for name, key in study.keys.items() if key.role != "record"}
    if clashes := (reserved | NAMES | Options.model_fields.keys()) & coordinates:
        raise StudyError(
            f"the key `{min(clashes)}` has the name of a result or an option: rename its component's field"
        )
    if theory_only:
        return
    runs = study.options.max_runs or 0 if study.adaptive else study.count() * study.options.seeds
    if runs > MAX_RUNS:
        advice = "lower `max_runs`" if study.adaptive else "lower `seeds` or thin the grid"
        raise StudyError(f"the study has {runs:,} runs, over the limit of {MAX_RUNS:,}: {advice}")
    for name in ("N", study.control):
        if name not in study.open and not study.values(name):
            raise StudyError(f"the listed components differ in `{name}`: give each its own study")
    corners = list(study.extremes())
    # A model can also refuse a value inside a range, such as a field of zero.
    short = {name: values for name, values in study.axes.items() if len(values) <= _MOST_CHECKED}
    inside = [corners[0] | {name: value} for name, values in short.items() for value in values[1:-1]]
    for point in corners + inside:
        study.model(point).check()
