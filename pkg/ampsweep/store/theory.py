"""A study's predictions as a dataset."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from ampsweep.analysis import predictions
from ampsweep.core.protocol import Variable
from ampsweep.core.study import Study
from ampsweep.store import metadata, ragged


def to_dataset(study: Study, chosen: Sequence[float] | None = None) -> xr.Dataset:
    """`chosen` gives the values of an open control. Without them there are only the boundaries."""
    coords = metadata.coordinates(study, {study.control: chosen} if chosen is not None else {}, without=["N"])
    grid = {name: coord.values.tolist() for name, coord in coords.items() if coord.ndim}
    columns = predictions.at_points(study, grid).columns
    if study.open <= {"N", *grid}:  # A number that no point has is NaN, not absent.
        blank = [None] * int(np.prod([len(values) for values in grid.values()]))
        columns |= {
            name: blank for name, one in study.predicted.items() if name not in columns and not one.axes
        }
    across, boundaries = predictions.boundaries(study, grid)

    described = study.predicted
    lengths = ragged.extents(columns | boundaries, described)
    coords |= {axis.name: metadata.axis_coordinate(axis, length) for axis, length in lengths.items()}
    data = {name: _variable(column, described[name], grid, lengths) for name, column in columns.items()}
    for name, column in boundaries.items():
        data[name] = _variable(column, described[name], across, lengths)
        if not described[name].axes:
            data[name].attrs["boundary"] = study.models[0].control
    return xr.Dataset(data, coords, metadata.attributes(study))


def _variable(
    column: list[Any], variable: Variable, grid: Mapping[str, Sequence[Any]], lengths: Mapping[Any, int]
) -> xr.Variable:
    if variable.axes:
        values = ragged.padded(column, variable.axes, lengths)
    elif any(isinstance(entry, str) for entry in column):
        values = np.array([str(entry) if isinstance(entry, str) else "" for entry in column])
    else:
        values = np.array(column, float)
    shape = (*map(len, grid.values()), *values.shape[1:])
    dims = [*grid, *(axis.name for axis in variable.axes)]
    return xr.Variable(dims, values.reshape(shape), metadata.variable_attributes(variable))
