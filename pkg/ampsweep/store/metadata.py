"""The coordinates and attributes that make a dataset explain itself."""

import base64
import json
from collections.abc import Collection, Mapping
from dataclasses import fields
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr

import ampsweep
from ampsweep.core.identity import file_digest
from ampsweep.core.protocol import Axis, Variable
from ampsweep.core.study import Study

FORMAT_VERSION = 1
# A store of runs holds its input files up to this size in all. Attributes are read whenever it is opened.
MOST_HELD_BYTES = 20_000_000


@cache
def versions() -> dict[str, str]:
    return {"ampsweep": ampsweep.__version__} | {
        name: version(name) for name in ("numpy", "scipy", "numba", "xarray", "zarr")
    }


def attributes(study: Study) -> dict[str, Any]:
    options = study.options.model_dump(exclude_none=True) | {"control": study.control}
    return {
        **{
            name: json.dumps(value) if isinstance(value, dict | tuple) else value
            for name, value in options.items()
        },
        **{
            name: json.dumps(study.values(name)[0])
            for name, key in study.keys.items()
            if key.role == "record"
        },
        "study": json.dumps(dict(study.defaults) | study.plain()),
        "versions": json.dumps(versions()),
        "format_version": FORMAT_VERSION,
    }


def inputs(study: Study) -> str:
    """The study's input files and plugin versions as JSON, by which its runs can be judged again anywhere."""
    files, room = {}, MOST_HELD_BYTES
    for name in study.input_files:
        path = study.path(name)
        files[name] = {"sha256": file_digest(path), "path": str(path)}
        if (size := path.stat().st_size) <= room:
            files[name]["base64"], room = base64.b64encode(path.read_bytes()).decode(), room - size
    return json.dumps(
        {"file_keys": study.file_keys, "files": files, "plugin_versions": study.plugin_versions}
    )


def coordinates(
    study: Study, chosen: Mapping[str, Any] | None = None, without: Collection[str] = ()
) -> dict[str, xr.Variable]:
    """The study's keys, dimensions first and in order. `chosen` has the values of the open ones."""
    axes = {**study.axes, **(chosen or {})}
    axes = dict(sorted(axes.items(), key=lambda axis: (axis[0] == "N", axis[0] == study.control)))
    found = {}
    for name, values in (axes | {**study.defaults, **study.fixed}).items():
        key = study.keys.get(name)
        if name not in without and values is not None and not (key and key.role == "record"):
            attrs = {"long_name": key.doc if key and key.doc else name}
            found[name] = xr.Variable((name,) if name in axes else (), np.array(values), attrs)
    return found


def axis_coordinate(axis: Axis, length: int) -> xr.Variable:
    return xr.Variable(axis.name, np.arange(axis.start, axis.start + length), {"long_name": axis.long_name})


def variable_attributes(variable: Variable) -> dict[str, Any]:
    hints = {field.name: getattr(variable, field.name) for field in fields(variable) if field.name != "axes"}
    return {name: int(hint) if hint is True else hint for name, hint in hints.items() if hint}
