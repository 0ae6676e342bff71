"""The coordinates and attributes that make a dataset explain itself."""

import base64
import io
import json
from collections.abc import Collection, Mapping
from dataclasses import fields
from functools import cache
from importlib.metadata import version
from typing import Any, cast

import numpy as np
import xarray as xr

import ampsweep
from ampsweep.core.identity import components, file_digest
from ampsweep.core.key import keys_of
from ampsweep.core.protocol import Axis, Variable
from ampsweep.core.study import Study

FORMAT_VERSION = 1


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


def inputs(study: Study, quick: bool) -> str:
    """What it takes to judge the study's runs again, as JSON: never an input file, nor where it lies.

    Each file has its SHA-256, and a summary if every component that reads it gives one.
    """
    files = {name: {"sha256": file_digest(study.path(name))} for name in study.input_files}
    parts = dict.fromkeys(part for curve in study.curves if files for part in components(curve.model()))
    for name, entry in files.items():
        path = study.path(name)
        readers = [
            part for part in parts if path in (getattr(part, key) for key in keys_of(cast(type, type(part))))
        ]
        # A subclass may read more of the file than the summary of its parent holds.
        found = [part.summary(quick) if "summary" in vars(type(part)) else None for part in readers]
        if found and all(found):
            arrays = {label: array for one in found if one for label, array in one.items()}
            np.savez(packed := io.BytesIO(), **arrays)
            entry["summary"] = base64.b64encode(packed.getvalue()).decode()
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
