"""From finished runs to the stores and the report."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xarray as xr

from ampsweep.core import identity
from ampsweep.core.component import built_in
from ampsweep.core.errors import StudyError
from ampsweep.pipeline.folder import Folder
from ampsweep.pipeline.outputs import Outputs
from ampsweep.pipeline.survey import Survey
from ampsweep.schema import catalogue
from ampsweep.store import files, runs, smooth, theory, thresholds


def build(folder: Folder, partial: bool = False) -> str:
    """Replace each output whole. Unless `partial`, every run must be there.

    Returns the `Folder.source` that the results were made from.
    """
    with folder.locked():
        folder, outputs = folder.frozen(), Outputs(folder.path)
        study, source = folder.study, folder.source()
        with outputs.staging() as staging:
            stored = _assemble(folder, outputs, staging, source, partial)
            chosen = stored[study.control].to_numpy().tolist() if study.adaptive else None
            predicted = theory.to_dataset(study, chosen)
            fitted = thresholds.to_dataset(study, stored)
            study.confirm()
            files.write_zarr(predicted, staging / "theory.zarr")
            files.write_zarr(fitted, staging / "thresholds.zarr")
            files.write_csv(thresholds.to_table(fitted), staging / "thresholds.csv")
            outputs.publish(staging, outputs.origin)

            from ampsweep.report.page import write_report  # Late, so Matplotlib adds nothing to the peak.

            fine, diagram = smooth.along_control(study, predicted), smooth.boundaries(study)
            write_report(stored, predicted, fitted, staging, fine=fine, diagram=diagram)
            outputs.publish(staging, outputs.origin | {"source": source})
    return source


def _assemble(folder: Folder, outputs: Outputs, staging: Path, source: str, partial: bool) -> xr.Dataset:
    """Write runs.zarr, and open it: the later steps read only what they need."""
    study, survey, path = folder.study, Survey.of(folder), folder / "runs.zarr"
    if survey.missing and not partial:
        raise StudyError(f"{survey.missing:,} runs are still missing; the same command makes them")
    unusable = survey.missing and (survey.outdated or not survey.statuses())
    if unusable and path.exists() and outputs.origin.get("records") != {}:
        cause = "were made by other numerics" if survey.outdated else "are not this study's"
        raise StudyError(f"the results in {folder.path} {cause}, and are kept; use `ampsweep run`")
    dataset = runs.to_dataset(study, survey.tables, lazy=True)
    files.write_zarr(dataset.assign_attrs(source=source, missing_runs=survey.missing), staging / path.name)

    versions = dataset.attrs["numerics"].replace("; ", ", ").split(", ")
    contents = [identity.file_digest(study.path(name)) for name in study.input_files]
    needs = sorted({*versions, *study.plugin_versions, *contents})
    if not _can_rebuild(outputs.origin, survey.records, needs):
        outputs.set_aside_all()
    outputs.publish(
        staging, {"records": {part: survey.records[part] for part in survey.used}, "needs": needs}
    )
    for warning in survey.warnings():
        print(warning, file=sys.stderr)
    return xr.open_zarr(path)


def _can_rebuild(old: Mapping[str, Any], records: Mapping[str, int], needs: list[str]) -> bool:
    """Whether the parts, the code and the input files that made the present store are all still at hand.

    `old` is that store's origin. `records` counts the intact records of each part, and `needs` has the
    versions and the digests of input files that the new store uses.
    """
    if any(records.get(part, 0) < count for part, count in old.get("records", {}).items()):
        return False
    unused = set(old.get("needs", ())) - set(needs)
    # A built-in component that the study has dropped can be named again, unless its version has risen.
    owners = (entry.spec.type for entry in catalogue.entries() if hasattr(entry.spec.type, "members"))
    members = (member for family in owners for member in family.members().values() if built_in(member))
    return not unused or unused <= {f"{member.name} {member.version}" for member in members}
