"""Recovers the study behind a dataset of runs, with the very files that made it."""

import base64
import json
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xarray as xr

from ampsweep.core.errors import StudyError
from ampsweep.core.identity import components, file_digest
from ampsweep.core.key import spelling
from ampsweep.core.study import Study
from ampsweep.schema.frozen import resolve_with
from ampsweep.schema.resolve import overridden


def study_of(runs: xr.Dataset, options: Mapping[str, Any], scratch: Path) -> Study:
    """The study of `runs`, which may be a selection, with some of its options replaced.

    The input files that `runs` holds are unpacked into the folder `scratch`.
    """
    if unknown := options.keys() - {"criterion", "precision", "control", "plugins"}:
        raise StudyError(f"`{unknown.pop()}` cannot be changed after the runs; select with `runs.sel(...)`")
    if "status" not in runs or not {"seed", "N"} <= set(runs.coords):
        raise StudyError("expected what `simulate` returns, or an opened runs.zarr, with its `N` and `seed`")
    stored = json.loads(runs.attrs.get("study", "{}"))
    stored.pop("plugins", None)  # Opening a store must not execute the files that it names.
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
    keys = overridden(stored | grid, options)
    study = resolve_with(keys, file_keys, copies, theory_only=True, strict=False)
    if _ran_layers_with_gamp(study, runs):
        return resolve_with(keys | {"algorithm": "gamp"}, file_keys, copies, theory_only=True, strict=False)
    return study


def _ran_layers_with_gamp(study: Study, runs: xr.Dataset) -> bool:
    """Whether `runs` date from when layers always ran GAMP, although `study` now gives them VAMP."""
    if "multilayer 2 on gamp" not in runs.attrs.get("numerics", ""):
        return False
    names = [{part.name for part in components(curve.model())} for curve in study.curves]
    if not any({"multilayer", "vamp"} <= used for used in names):
        return False
    if "algorithm" in study.axes or not all("multilayer" in used for used in names):
        raise StudyError(
            "in this older store `model: multilayer` ran GAMP, whatever the `algorithm` and the matrices. "
            "Fit one `model` and one `algorithm` at a time, as in `runs.sel(model='multilayer')`"
        )
    return True


def _unpack(name: str, entry: Mapping[str, str], runs: xr.Dataset, scratch: Path) -> Path:
    """A file with the content that `name` had during the runs."""
    place = Path(Path(entry["sha256"]).name, Path(name).name)
    if "base64" in entry:
        (scratch / place).parent.mkdir(parents=True, exist_ok=True)
        (scratch / place).write_bytes(base64.b64decode(entry["base64"]))
    beside = [folder / "inputs" / place for folder in Path(runs.encoding.get("source", "")).parents]
    for path in [scratch / place, *beside, Path(entry["path"]), Path(name).expanduser()]:
        if path.is_file() and file_digest(path) == entry["sha256"]:
            return path
    raise StudyError(
        f"these runs were made from {name}, which is too large for a store to hold, and has since changed or "
        f"gone. Put it back, or keep the folder inputs/ beside the store (its SHA-256 is {entry['sha256']})"
    )


def _check_inputs(study: Study, runs: xr.Dataset, inputs: Mapping[str, Any]) -> None:
    """Refuse to judge runs by the theory of other plugins than those that made them."""
    if "plugin_versions" in inputs:
        others = set(study.plugin_versions) - set(inputs["plugin_versions"])
    else:  # An older store knows only the source of its plugins, and nothing of its files.
        others = {one for one in study.plugin_versions if one.split("+")[0] not in runs.attrs["numerics"]}
        if study.input_files:
            warnings.warn(
                f"this store does not record the content of {', '.join(study.input_files)}, so the verdict "
                "holds only if that has not changed since the runs",
                stacklevel=4,
            )
    if others:
        raise StudyError(
            f"`{min(others).split()[0]}` is not the component that made these runs: its source, or something "
            "that it reads, differs. Name the original in `plugins`; a results folder has a copy in inputs/"
        )
