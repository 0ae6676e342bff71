"""Take a dataset apart into the series of a plot or the panels of a figure, counting repeats once."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from ampsweep.core.errors import StudyError, nearest

T = TypeVar("T")
Data = TypeVar("Data", xr.Dataset, xr.DataArray)
Labels = dict[str, Any]

_FEW_COLOURS = 4


@dataclass(frozen=True)
class Series:
    """One curve of a plot, or one panel of a figure: a selection from a dataset."""

    # A value for every dimension that was taken apart.
    where: Labels
    # The part of `where` that tells this series from the others.
    labels: Labels
    # Its position in the array that it was found in.
    index: tuple[int, ...] = ()

    def along(self, data: xr.Dataset | xr.DataArray, names: Iterable[str]) -> list["Series"]:
        """This series, split further by the dimensions `names`."""
        parts = [self]
        for name in names:
            values = data[name].values.tolist()
            parts = [
                Series(part.where | {name: value}, part.labels | ({name: value} if len(values) > 1 else {}))
                for part in parts
                for value in values
            ]
        return parts


def dims(data: xr.Dataset | xr.DataArray, without: Collection[str] = ()) -> list[str]:
    return [str(name) for name in data.dims if name not in without]


def distinct(marks: xr.DataArray, without: Collection[str] = ()) -> list[Series]:
    """Split `marks` into series along every dimension except those in `without`.

    Selections that hold the same values count once. They arise where a swept key does not apply to one of
    the listed components, so that its results repeat along that key.
    """
    names = dims(marks, without)
    shape = [marks.sizes[name] for name in names]
    if 0 in shape:
        return []
    codes = pd.factorize(marks.transpose(*names, ...).values.ravel())[0].reshape(
        np.prod(shape, dtype=int), -1
    )
    slabs = pd.factorize(np.array([slab.tobytes() for slab in codes], dtype=object))[0].reshape(shape)
    varies = [np.broadcast_to(np.ptp(slabs, axis, keepdims=True) > 0, shape) for axis in range(len(shape))]
    values = [marks[name].values.tolist() for name in names]
    found = []
    for first in np.unique(slabs, return_index=True)[1]:
        cell = np.unravel_index(first, shape)
        where = {name: values[axis][cell[axis]] for axis, name in enumerate(names)}
        labels = {name: where[name] for axis, name in enumerate(names) if varies[axis][cell]}
        found.append(Series(where, labels, tuple(map(int, cell))))
    return found


def run_fingerprints(runs: xr.Dataset, without: Collection[str] = ()) -> xr.DataArray:
    """A number for each selection of runs, equal only where the runs are the same ones, for `distinct`.

    It is made from the runs' durations, since no two different sets of runs take exactly equally long.
    """
    marks = xr.apply_ufunc(_hashed, runs["seconds"], dask="parallelized", output_dtypes=[float])
    total = marks.sum([name for name in dims(marks) if name in ("seed", *without)]).compute()
    return total.where(total > 0, -np.arange(total.size).reshape(total.shape))


def _hashed(seconds: np.ndarray) -> np.ndarray:
    """Hash the durations. They are multiples of a clock tick, so plain sums would coincide by chance."""
    hashed = pd.util.hash_array(np.ravel(seconds)).reshape(np.shape(seconds))
    return np.where(seconds > 0, hashed % 2**32 + 1.0, 0.0)


def factors(series: Sequence[Series]) -> list[tuple[str, ...]]:
    """The keys that label `series`, the one with the most values first.

    A key that only some series have is grouped with the key that decides whether they have it.
    """
    keys = list(dict.fromkeys(name for one in series for name in one.labels))
    common = [name for name in keys if all(name in one.labels for one in series)]
    groups = {name: [name] for name in common}
    for name in keys:
        if name not in common:
            deciding = (
                other
                for other in common
                if len({(one.labels[other], name in one.labels) for one in series})
                == len(levels(series, [other]))
            )
            groups.setdefault(next(deciding, name), []).append(name)
    return sorted(map(tuple, groups.values()), key=lambda group: -len(levels(series, group)))


def colour_keys(series: Sequence[Series]) -> tuple[str, ...]:
    """The keys that colours tell apart: the one with the most values, and others while colours stay few."""
    groups = [group for group in factors(series) if group != ("N",)] or factors(series)
    keys: tuple[str, ...] = ()
    for group in groups:
        if not keys or len(levels(series, keys + group)) <= _FEW_COLOURS:
            keys += group
    return keys


def level(one: Series, keys: Iterable[str]) -> tuple[tuple[str, Any], ...]:
    """The values that the series has for `keys`, as pairs of name and value."""
    return tuple((name, one.labels[name]) for name in keys if name in one.labels)


def levels(series: Iterable[Series], keys: Collection[str]) -> list[tuple[tuple[str, Any], ...]]:
    """The different values that `level` takes among `series`, in order of appearance."""
    return list(dict.fromkeys(level(one, keys) for one in series))


def at(data: Data, where: Mapping[str, Any], source: xr.Dataset | None = None) -> Data:
    """Select `where` in `data`, with NaN for a value that `data` lacks. Keys that it lacks are ignored.

    Whatever has been selected in `source` is selected in `data` too.
    """
    shared = () if source is None else (source[name] for name in dims(data) if name in source.coords)
    selected = {str(key.name): key.values.item() for key in shared if key.ndim == 0}
    for name, value in where.items():
        if name in data.coords and name not in data.dims and data[name].values.item() != value:
            data = data.expand_dims(name)
    wanted = {name: value for name, value in (selected | dict(where)).items() if name in data.dims}
    absent = {name: [value] for name, value in wanted.items() if value not in data.indexes[name]}
    return (data.reindex(absent) if absent else data).sel(wanted)


def require(data: xr.Dataset, name: str) -> xr.DataArray:
    """The variable `name`, or an error that suggests the nearest name."""
    if name not in data.variables:
        raise StudyError(
            f"There is no `{name}` in this dataset. Did you mean `{nearest(name, map(str, data.variables))}`?"
        )
    return data[name]


def squeezed(data: Data, without: Collection[str] = ()) -> Data:
    """Drop every dimension except those in `without`. It is an error if `data` varies along one of them."""
    names = dims(data, without)
    if (
        data.isel({name: slice(1) for name in names})
        .squeeze(names, drop=True)
        .broadcast_equals(data.drop_vars(names))
    ):
        return data.isel(dict.fromkeys(names, 0))
    listed = ", ".join(f"`{name}`" for name in names if data.sizes[name] > 1)
    raise StudyError(f"This plot has room for one value of {listed}: choose it with `.sel`.")


def numeric_dims(data: xr.Dataset | xr.DataArray, without: Collection[str] = ()) -> list[str]:
    """The dimensions that can be an axis of a plot."""
    return [name for name in dims(data, without) if data[name].dtype.kind in "if" and data.sizes[name] > 1]


def has_values(array: xr.DataArray) -> bool:
    return bool(array.notnull().any().compute())


def thinned(data: xr.Dataset, names: Collection[str], most: int) -> xr.Dataset:
    """`data` with evenly spaced values of the dimensions `names`, at most `most` combinations of them."""
    sizes = {name: data.sizes[name] for name in names}
    while math.prod(sizes.values()) > most:
        sizes[max(sizes, key=sizes.__getitem__)] -= 1
    cut = {name: size for name, size in sizes.items() if size < data.sizes[name]}
    return data.isel({name: evenly_spaced(range(data.sizes[name]), size) for name, size in cut.items()})


def evenly_spaced(items: Sequence[T], most: int) -> list[T]:
    """At most `most` of `items`, evenly spaced, the first and the last among them."""
    return [items[i] for i in np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)]


def boundaries(theory: xr.Dataset) -> dict[str, list[str]]:
    """The variables that are boundaries between phases, each with those that list its other transitions."""
    return {
        str(name): [str(other) for other in theory if theory[other].attrs.get("beside") == name]
        for name, array in theory.items()
        if "boundary" in array.attrs and "beside" not in array.attrs
    }
