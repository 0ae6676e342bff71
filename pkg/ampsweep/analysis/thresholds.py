"""The table of thresholds: every curve of a study fitted and judged, as one dataset."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ampsweep.analysis import criterion, pointwise
from ampsweep.analysis.estimate import Z95, Estimate, estimate
from ampsweep.analysis.expectation import expected, expected_of
from ampsweep.analysis.variables import COMPARED, PER_CURVE, PER_POINT, PER_SIZE, TEXT
from ampsweep.analysis.verdict import Verdict, budget, conclude, in_range, judge
from ampsweep.core.protocol import Status
from ampsweep.core.study import Curve, Study

# The columns of the N → ∞ table.
TABLE = (
    "threshold",
    "threshold_low",
    "threshold_high",
    "threshold_theory",
    "p_value",
    "verdict",
    "reason",
    "kind",
    "runs",
    "errors",
)


def thresholds(study: Study, runs_by_curve: Mapping[str, pd.DataFrame]) -> xr.Dataset:
    """`runs_by_curve` is keyed by `Curve.identity`, and its frames have a `success` column."""
    distinct, allowed = study.distinct_curves, budget(study)
    results = {name: _analyse(curve, runs_by_curve.get(name), allowed) for name, curve in distinct.items()}
    rows = [results[curve.identity] for curve in study.curves]

    def seen(name: str, column: str) -> list[Any]:
        found = {
            value for runs in runs_by_curve.values() if len(runs) for value in runs[column].unique().tolist()
        }
        return list(study.values(name)) or sorted(found)

    sizes, values = seen("N", "N"), seen(study.control, "value")
    groups: list[tuple[Mapping[str, str], dict[str, list[Any]]]] = [
        (PER_CURVE, {}),
        (PER_SIZE, {"N": sizes}),
    ]
    if any(row["kind"] == "none" for row in rows):
        groups += [(COMPARED, {})]
        groups += [(PER_POINT, {study.control: values, "N": sizes})]

    axes = {name: list(axis) for name, axis in study.axes.items() if name not in (study.control, "N")}
    table = xr.Dataset()
    for variables, extra in groups:
        coords = axes | extra
        single = [name for name in extra if name not in study.axes and name not in study.open]
        for name, long_name in variables.items():
            cells = [_cells(row, name, extra) for row in rows]
            array = np.array(cells, dtype=str if name in TEXT else None).reshape([*map(len, coords.values())])
            table[name] = xr.DataArray(array, coords, list(coords), attrs={"long_name": long_name}).squeeze(
                single, drop=True
            )
    return table


def _cells(row: dict[str, Any], name: str, extra: dict[str, list[Any]]) -> Any:
    """One curve's entries for a variable, in C order over the `extra` dimensions."""
    blank = "" if name in TEXT else math.nan
    if not extra:
        return row.get(name, blank)
    entries = row.get(name, {})
    if len(extra) == 1:
        return [entries.get(size, blank) for size in extra["N"]]
    values, sizes = extra.values()
    return [entries.get((size, value), blank) for value in values for size in sizes]


def _analyse(curve: Curve, runs: pd.DataFrame | None, allowed: int) -> dict[str, Any]:
    theory = expected(curve)
    row = {
        "curve": curve.identity,
        "kind": theory.kind,
        "threshold_theory": theory.theory,
        "runs": 0,
        "errors": 0,
    }
    if runs is None or runs.empty:
        advice = "raise `max_runs`" if curve.study.adaptive and not allowed else "run the study"
        return row | {"verdict": Verdict.INCONCLUSIVE, "reason": f"This curve has no runs: {advice}."}
    row |= {"runs": len(runs), "errors": int((runs["status"] == Status.ERROR).sum())}
    row["kind"] = expected_of(curve, runs).kind
    if theory.kind == "none":
        points = pointwise.compare(curve, runs)
        row |= {name: points[name.removeprefix("point_")].to_dict() for name in PER_POINT}
        row["point_observable"] = theory.observable
        row["p_value"] = pointwise.p_value(points)
        verdict, reason = pointwise.judge(curve, points)
    elif obstacle := criterion.obstacle(curve, runs):
        verdict, reason = conclude(curve, Verdict.INCONCLUSIVE, [obstacle])
    else:
        result = estimate(curve, runs)
        row |= _numbers(curve, result)
        verdict, reason = judge(curve, runs, result, allowed)
    return row | {"verdict": verdict, "reason": reason}


def _numbers(curve: Curve, result: Estimate) -> dict[str, Any]:
    fit, limit = result.fit, result.limit
    if fit is None or math.isinf(result.unknown):
        return {}
    fitted = zip(fit.midpoint, fit.error if limit else [result.half_width / Z95], fit.width, strict=True)
    by_size = result.left_behind | dict(zip(fit.size.tolist(), fitted, strict=True))
    row: dict[str, Any] = {"rising": float(result.rising)} | {name: {} for name in PER_SIZE}
    for size, (midpoint, error, width) in by_size.items():
        cells = midpoint, midpoint - Z95 * error, midpoint + Z95 * error, width
        for name, cell in zip(PER_SIZE, cells, strict=True):
            row[name][size] = cell
    if limit and in_range(curve, result):
        slope, intercept = np.polyfit(np.log(fit.size), np.log(fit.width), 1)
        row |= {
            "threshold": limit.threshold,
            "threshold_low": limit.low,
            "threshold_high": limit.high,
            "shift_scale": limit.shift,
            "p_value": limit.p_value(expected(curve).theory),
            "shift_exponent": limit.exponent,
            "width_scale": math.exp(intercept),
            "width_exponent": -slope,
            "law_p_value": limit.law_p_value,
        }
    return row
