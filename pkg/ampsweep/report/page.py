"""Write report.html and the figures beside it."""

import base64
import re
from pathlib import Path

import jinja2
import numpy as np
import xarray as xr

from ampsweep.core.protocol import Status
from ampsweep.report import contents, tables
from ampsweep.report.contents import Results
from ampsweep.report.sheet import Sheet, render

# A variable of up to this many values is read once. A larger one is reduced chunk by chunk for each panel.
_SMALL = 500_000


def write_report(
    runs: xr.Dataset,
    theory: xr.Dataset,
    thresholds: xr.Dataset,
    folder: Path,
    *,
    fine: xr.Dataset | None = None,
    diagram: xr.Dataset | None = None,
) -> None:
    """Write report.html and the folder `figures`, with a PDF and a PNG of each figure.

    Parameters
    ----------
    runs, theory, thresholds
        The study's three datasets, in memory or opened from their stores.
    folder
        Where to write. The pipeline passes an empty folder, and moves the files into place itself.
    fine
        The theory on a dense grid of the control.
    diagram
        The boundaries on a dense grid of the other numeric key with the most values. Without `fine` and
        `diagram`, the lines of theory join the study's own points.
    """
    figures = folder / "figures"
    figures.mkdir(parents=True, exist_ok=True)
    results = Results(_loaded(runs), _loaded(theory), thresholds.compute(), fine, diagram)

    def figure(sheet: Sheet) -> dict:
        picture, stem = render(sheet), re.sub(r"\W", "_", sheet.name)
        (figures / f"{stem}.png").write_bytes(picture.png)
        (figures / f"{stem}.pdf").write_bytes(picture.pdf)
        return {
            "sheet": sheet,
            "stem": stem,
            "inches": picture.inches,
            "png": base64.b64encode(picture.png).decode(),
        }

    statuses = tables.Statuses(results)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("report.html.jinja").render(
        name=runs.attrs.get("name", "Unnamed study"),
        precision=runs.attrs.get("precision"),
        finished=sum(statuses.totals.values()) - statuses.totals[Status.NOT_RUN],
        missing=statuses.totals[Status.NOT_RUN] or runs.attrs.get("missing_runs", 0),
        errors=statuses.totals[Status.ERROR],
        informed="informed" in np.ravel(runs.coords.get("start", ())).tolist(),
        verdict_counts=tables.verdict_counts(results),
        verdicts=tables.verdicts(results),
        transitions=tables.other_transitions(results),
        phases=[*map(figure, contents.phase_figures(results))],
        curves=[*map(figure, contents.curve_figures(results))],
        thresholds=[*map(figure, contents.threshold_figures(results))],
        differences=tables.differences(results),
        traces=[*map(figure, contents.trace_figures(results))],
        counts=statuses.counts(),
        messages=statuses.messages(),
        keys=tables.keys(results),
        software=tables.software(results),
        limits=contents,
    )
    (folder / "report.html").write_text(page, encoding="utf-8", errors="replace")


def _loaded(data: xr.Dataset) -> xr.Dataset:
    """`data` with its coordinates and its small variables in memory."""
    return data.assign(
        data[[name for name, array in data.items() if array.size <= _SMALL]].compute()
    ).assign_coords(
        {name: coord.variable.compute() for name, coord in data.coords.items() if name not in data.dims}
    )
