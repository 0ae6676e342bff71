"""From finished runs to the stores and the report."""

import sys

import xarray as xr

from ampsweep.core.errors import StudyError
from ampsweep.pipeline.folder import Folder
from ampsweep.pipeline.survey import Survey
from ampsweep.store import files, runs, smooth, theory, thresholds


def build(folder: Folder, partial: bool = False) -> str:
    """Replace each output whole. Unless `partial`, every run must be there.

    Returns the `Folder.source` that the results were made from.
    """
    study = folder.study
    with folder.locked():
        source = folder.source()
        stored = _assemble(folder, source, partial)
        chosen = stored[study.control].to_numpy().tolist() if study.adaptive else None
        predicted = theory.to_dataset(study, chosen)
        files.write_zarr(predicted, folder / "theory.zarr")
        fitted = thresholds.to_dataset(study, stored)
        files.write_zarr(fitted, folder / "thresholds.zarr")
        files.write_csv(thresholds.to_table(fitted), folder / "thresholds.csv")

        from ampsweep.report.page import write_report  # Late, so that Matplotlib adds nothing to the peak.

        fine, diagram = smooth.along_control(study, predicted), smooth.boundaries(study)
        write_report(stored, predicted, fitted, folder.path, fine=fine, diagram=diagram)
    return source


def _assemble(folder: Folder, source: str, partial: bool) -> xr.Dataset:
    """Write runs.zarr, and open it: the later steps read only what they need."""
    survey, path = Survey.of(folder), folder / "runs.zarr"
    if survey.missing and not partial:
        raise StudyError(f"{survey.missing:,} runs are still missing; the same command makes them")
    unusable = survey.missing and (survey.outdated or not survey.statuses())
    if unusable and path.exists() and files.open_zarr(path)["seconds"].count():
        cause = "were made by other numerics" if survey.outdated else "are not this study's"
        raise StudyError(f"the results in {folder.path} {cause}; they are kept until `ampsweep run` ends")
    dataset = runs.to_dataset(folder.study, survey.tables, lazy=True)
    files.write_zarr(dataset.assign_attrs(source=source, missing_runs=survey.missing), path)
    for warning in survey.warnings():
        print(warning, file=sys.stderr)
    return files.open_zarr(path)
