"""A study's theory over its grid, as plain columns."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ampsweep.core.errors import StudyError
from ampsweep.core.protocol import Model
from ampsweep.core.study import Study
from ampsweep.core.threads import one_thread


class Predictions(NamedTuple):
    grid: Mapping[str, Sequence[Any]]
    # For each variable that some point has, its values in C order, with None where there is none.
    columns: dict[str, list[Any]]


def refuse_auto(study: Study) -> None:
    if study.open - {"N", study.models[0].control}:
        raise StudyError(f"`{study.control}` needs values here: `auto` is chosen from simulations")


def at_points(study: Study, grid: Mapping[str, Sequence[Any]]) -> Predictions:
    """Nothing, unless `grid` has values for the control."""
    if not study.open <= {"N", *grid}:
        return Predictions(grid, {})
    return _evaluate(study, grid, lambda model: model.predict())


def boundaries(study: Study, grid: Mapping[str, Sequence[Any]]) -> Predictions:
    """They do not depend on the default control, which therefore leaves the grid."""
    across = {name: values for name, values in grid.items() if name != study.models[0].control}
    return _evaluate(study, across, lambda model: model.boundaries())


def _evaluate(
    study: Study, grid: Mapping[str, Sequence[Any]], ask: Callable[[Model], Mapping[str, Any]]
) -> Predictions:
    points = (dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values()))
    with one_thread():
        answers = [ask(study.model(point)) for point in points]
    names = dict.fromkeys(name for answer in answers for name, value in answer.items() if value is not None)
    return Predictions(grid, {name: [answer.get(name) for answer in answers] for name in names})
