"""Recovers the study behind a dataset of runs, with its input files as they were, or their summaries."""

import base64
import json
import warnings
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import xarray as xr

from ampsweep.core.component import SUMMARY_SUFFIX
from ampsweep.core.errors import StudyError
from ampsweep.core.identity import file_digest
from ampsweep.core.key import Value, spelling
from ampsweep.core.protocol import Model
from ampsweep.core.study import Study
from ampsweep.schema.frozen import process_folder, resolve_with
from ampsweep.schema.resolve import overridden


class _LayersRanGamp(Study):
    """The study of a store from version 0.1.0, where `algorithm` did not apply to a model with layers."""

    def model(self, point: Mapping[str, Value]) -> Model:
        model = super().model(point)
        return super().model({**point, "algorithm": "gamp"}) if model.name == "multilayer" else model


def study_of(runs: xr.Dataset, options: Mapping[str, Any], scratch: Path) -> Study:
    """The study of `runs`, which may be a selection, with some of its options replaced.

    The summaries of input files that `runs` holds are unpacked into the folder `scratch`.
    """
    if unknown := options.keys() - {"criterion", "precision", "control", "plugins"}:
        raise StudyError(f"`{unknown.pop()}` cannot be changed after the runs; select with `runs.sel(...)`")
    if "status" not in runs or not {"seed", "N"} <= set(runs.coords):
        raise StudyError("expected what `simulate` returns, or an opened runs.zarr, with its `N` and `seed`")
    stored = json.loads(runs.attrs.get("study", "{}"))
    stored.pop("plugins", None)  # Opening a store must not execute the files that it names.
    if _old_layers(runs):
        stored.setdefault("algorithm", "gamp")
    inputs = json.loads(runs.attrs.get("inputs", "{}"))
    file_keys = inputs.get("file_keys", ())
    copies = {name: _unpack(name, entry, runs, scratch) for name, entry in inputs.get("files", {}).items()}

    options = dict(options)
    whole = resolve_with(
        stored | {"plugins": options.pop("plugins", None)}, file_keys, copies, theory_only=True, strict=False
    )
    _check_inputs(whole, runs, inputs)

    new_control = spelling(options.get("control") or whole.control) != spelling(whole.control)
    # The coordinates come first: after a selection, the attributes still describe the whole study.
    names = {*runs["status"].coords} - {"seed"}
    grid = {str(name): runs[name].to_numpy().tolist() for name in names if runs[name].size}
    if stored.get(whole.control) == "auto" and not new_control:
        grid = {name: value for name, value in grid.items() if name != whole.control and name in stored}
    for name, value in stored.items():
        if isinstance(value, list) and name not in grid:
            raise StudyError(f"the coordinate `{name}` is gone: select without `drop=True`")
    study = resolve_with(
        overridden(stored | grid, options), file_keys, copies, theory_only=True, strict=False
    )
    if _old_layers(runs):
        return _LayersRanGamp(*(getattr(study, field.name) for field in fields(study)))
    return study


def _unpack(name: str, entry: Mapping[str, str], runs: xr.Dataset, scratch: Path) -> Path:
    """The summary of the input file `name`, or else a file with the content that it had during the runs."""
    place = Path(Path(entry["sha256"]).name, Path(name).name)
    if "summary" in entry:
        summary = Path(mkdtemp(dir=scratch), f"{place}{SUMMARY_SUFFIX}")
        summary.parent.mkdir()
        summary.write_bytes(base64.b64decode(entry["summary"]))
        return summary
    beside = [folder / "inputs" / place for folder in Path(runs.encoding.get("source", "")).parents]
    for path in [process_folder() / place, *beside, Path(name).expanduser()]:
        if path.is_file() and file_digest(path) == entry["sha256"]:
            return path
    raise StudyError(
        f"these runs were made from {name}, which they do not hold, and which has since changed or gone. "
        f"Put it back at that path, or beside the store as {'inputs' / place}"
    )


def _check_inputs(study: Study, runs: xr.Dataset, inputs: Mapping[str, Any]) -> None:
    """Refuse to judge runs by the theory of other plugins or files than those that made them."""
    if "plugin_versions" in inputs:
        others = set(study.plugin_versions) - set(inputs["plugin_versions"])
    else:  # An older store knows only the source of its plugins, and nothing of its files.
        others = {one for one in study.plugin_versions if one.split("+")[0] not in runs.attrs["numerics"]}
        if study.input_files:
            _check_unrecorded_files(study, runs)
    if others:
        raise StudyError(
            f"`{min(others).split()[0]}` is not the component that made these runs: its source, or something "
            "that it reads, differs. Name the original in `plugins`; a results folder has a copy in inputs/"
        )


def _check_unrecorded_files(study: Study, runs: xr.Dataset) -> None:
    """Compare the identities of the curves, which cover the files' content, with those in thresholds.zarr."""
    names = ", ".join(study.input_files)
    beside = Path(runs.encoding.get("source", "")).parent / "thresholds.zarr"
    fitted = xr.open_zarr(beside) if "source" in runs.encoding and beside.is_dir() else xr.Dataset()
    # The identity of a model with layers has since gained its algorithm.
    if "curve" not in fitted or fitted.attrs.get("source") != runs.attrs.get("source") or _old_layers(runs):
        message = f"this store does not record the content of {names}, so the verdict holds only if that"
        return warnings.warn(f"{message} has not changed since the runs", stacklevel=5)
    if study.distinct_curves.keys() != set(fitted["curve"].to_numpy().flat):
        raise StudyError(f"the content of {names} has changed since these runs were made: put it back")


def _old_layers(runs: xr.Dataset) -> bool:
    return "multilayer 2 on gamp" in runs.attrs.get("numerics", "")
