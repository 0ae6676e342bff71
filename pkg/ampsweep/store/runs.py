"""Between the tables of finished runs, one for each curve, and the dataset over the whole grid."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ampsweep.analysis.criterion import success
from ampsweep.core import identity
from ampsweep.core.protocol import Axis, Status, Variable
from ampsweep.core.study import Study
from ampsweep.store import metadata, ragged
from ampsweep.sweep import memory
from ampsweep.sweep.campaign import variables
from ampsweep.sweep.ledger import runs_table

Tables = Mapping[str, pd.DataFrame]

_COMMON = {
    "status": Variable("how the run ended"),
    "success": Variable("whether the run meets the criterion"),
    "message": Variable("what went wrong, if anything"),
}
_FINISHED = np.array([str(status) for status in Status if status != Status.NOT_RUN], object)
_BLANK = {"status": str(Status.NOT_RUN), "message": ""}
# Objects that xarray knows to be text, without loading them all to look.
_TEXT = np.dtype(object, metadata={"element_type": str})
_CHUNK_CELLS = 500_000
# The folder of an input file's copy, as an error message may quote it: an absolute path up to a SHA-256.
_FOLDER_OF_COPY = re.compile(r"(?<!\w)(?:\w:)?[/\\].*?[0-9a-f]{64}[/\\]+")


@dataclass(frozen=True)
class _Scatter:
    """A column of runs, spread over the grid. It acts as an array whose blocks are made on demand."""

    places: NDArray[np.intp]
    column: NDArray[Any]
    blank: Any
    grid: tuple[int, ...]
    axes: tuple[Axis, ...]
    lengths: Mapping[Axis, int]

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.grid, *(self.lengths[axis] for axis in self.axes))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> np.dtype:
        return _TEXT if isinstance(self.blank, str) else np.dtype(float)

    def block(self, region: tuple[slice, ...]) -> NDArray[Any]:
        """The cells in `region` of the grid, each with the whole of its own axes."""
        low, high = np.array([part.indices(n)[:2] for part, n in zip(region, self.grid, strict=False)]).T
        inside = ((self.places >= low) & (self.places < high)).all(axis=1)
        values = self.column[inside]
        if self.axes:
            values = ragged.padded(values, self.axes, self.lengths)
        block = np.empty((*(high - low), *values.shape[1:]), self.dtype)
        block.fill(self.blank)
        block[tuple((self.places[inside] - low).T)] = values
        return block

    def wasteful(self) -> bool:
        """Whether this is a trace whose whole array would be large, and many times the results in it."""
        return bool(self.axes) and math.prod(self.shape) > max(
            _CHUNK_CELLS, 8 * sum(map(np.size, self.column))
        )

    def whole(self) -> NDArray[Any]:
        return self.block((slice(None),) * self.ndim)

    def lazy(self) -> Any:
        import dask.array

        # Chunks run over the last dimensions first, so that a curve lies in few of them.
        room, chunks = max(1, _CHUNK_CELLS // math.prod(self.shape[len(self.grid) :])), []
        for length in reversed(self.grid):
            chunks.append(max(1, min(length, room)))
            room //= max(1, length)
        sizes = (*reversed(chunks), *self.shape[len(self.grid) :])
        # Its own `getitem` keeps Dask from merging later selections into the request for a block.
        meta = np.empty((0,) * self.ndim, self.dtype)
        return dask.array.from_array(
            self, sizes, name=False, getitem=_Scatter.block, asarray=False, meta=meta
        )


def to_dataset(study: Study, tables: Tables, lazy: bool = False, quick: bool = False) -> xr.Dataset:
    """The runs of `tables`, which is keyed by `Curve.identity`. All other cells are `not_run`.

    Variables are backed by Dask if `lazy`, if they are too large to hold, or if they are padded traces.
    With `quick`, the dataset has no summary of an input file where that would take long.
    """
    described = _COMMON | variables(study)
    passed = {name: success(curve, tables[name]) for name, curve in study.distinct_curves.items()}

    def column(name: str) -> NDArray[Any]:
        if name == "success":
            return np.concatenate([passed[curve.identity] for curve in study.curves])
        return np.concatenate([tables[curve.identity][name].to_numpy() for curve in study.curves])

    position = {study.control: column("value"), "N": column("N"), "seed": column("seed")}
    coords = metadata.coordinates(study, {name: np.unique(position[name]) for name in study.open})
    seeds = int(position["seed"].max(initial=0)) + 1 if study.adaptive else study.options.seeds
    coords["seed"] = xr.Variable("seed", np.arange(seeds), {"long_name": "number of the random instance"})
    dims = [name for name, coord in coords.items() if coord.ndim]
    grid = tuple(coords[name].size for name in dims)

    counts = [len(tables[curve.identity]) for curve in study.curves]
    outer = [name for name in dims if name not in position]
    places = np.column_stack(
        [
            np.repeat(np.array(list(np.ndindex(grid[: len(outer)])), np.int32), counts, axis=0),
            *(
                np.searchsorted(coords[name].values, position[name]).astype(np.int32)
                for name in dims[len(outer) :]
            ),
        ]
    )

    columns = {name: column(name) for name in described}
    if study.input_files:
        columns["message"] = np.array([_FOLDER_OF_COPY.sub("", text) for text in columns["message"]], object)
    lengths = ragged.extents(columns, described)
    coords |= {axis.name: metadata.axis_coordinate(axis, length) for axis, length in lengths.items()}
    scattered = {
        name: _Scatter(places, columns[name], _BLANK.get(name, np.nan), grid, variable.axes, lengths)
        for name, variable in described.items()
        if not variable.axes or any(entry is not None for entry in columns[name])
    }
    cells = sum(math.prod(scatter.shape) for scatter in scattered.values())
    lazy = lazy or 8 * cells > memory.available() / 4
    data = {
        name: xr.Variable(
            [*dims, *(axis.name for axis in scatter.axes)],
            scatter.lazy() if lazy or scatter.wasteful() else scatter.whole(),
            metadata.variable_attributes(described[name]),
            fastpath=True,
        )
        for name, scatter in scattered.items()
    }
    numerics = dict.fromkeys(identity.numerics(curve.model()) for curve in study.curves)
    made_by = {"numerics": "; ".join(numerics), "inputs": metadata.inputs(study, quick)}
    return xr.Dataset(data, coords, metadata.attributes(study) | made_by)


def to_tables(study: Study, runs: xr.Dataset) -> Tables:
    """The inverse of `to_dataset`, for the scalar variables. `runs` may be any selection of one."""
    inner = ["N", study.control, "seed"]
    runs = runs.expand_dims([name for name in inner if name not in runs.dims]).sortby(inner)
    dims = [name for name in study.axes if name not in inner] + inner
    # Not `sel`, which takes the values of a switch for a mask.
    runs = runs.isel({name: runs.indexes[name].get_indexer(list(study.axes[name])) for name in dims[:-3]})
    scalars = [str(name) for name, array in runs.items() if set(array.dims) == set(dims)]

    tables = []
    for block in _blocks(runs[scalars], dims[:-3]):
        curves = math.prod(block.sizes[dim] for dim in dims[:-3])
        shape = curves, *(runs.sizes[dim] for dim in inner)
        cells = {name: block[name].transpose(*dims).to_numpy().reshape(shape) for name in scalars}
        # Not a test for `not_run`: `runs.where(...)` leaves NaN for a status.
        places = np.nonzero(np.isin(cells["status"].astype(object), _FINISHED))
        columns = {name: values[places] for name, values in cells.items()}
        for name, dim, index in zip(("N", "value", "seed"), inner, places[1:], strict=True):
            columns[name] = runs[dim].to_numpy()[index]
        for start, stop in pairwise(np.searchsorted(places[0], np.arange(curves + 1))):
            tables.append(runs_table({name: column[start:stop] for name, column in columns.items()}))
    return {curve.identity: table for curve, table in zip(study.curves, tables, strict=True)}


def _blocks(runs: xr.Dataset, dims: list[str]) -> Iterator[xr.Dataset]:
    """`runs` in C order along `dims`, in pieces that are small enough to load."""
    dim = next((dim for dim in dims if runs.sizes[dim] > 1), None)
    if dim is None or runs["status"].size <= 4 * _CHUNK_CELLS:
        yield runs
        return
    half = runs.sizes[dim] // 2
    for part in (slice(half), slice(half, None)):
        yield from _blocks(runs.isel({dim: part}), dims)
