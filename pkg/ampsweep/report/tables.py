"""The page's tables, as rows of text."""

import json
import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from ampsweep.core.protocol import Status
from ampsweep.report.contents import Results
from ampsweep.report.plots.intervals import pairs
from ampsweep.report.series import Series, at, boundaries, dims, distinct, evenly_spaced
from ampsweep.report.text import describe, long_name, number, symbol

# The most rows of a table, messages of a status that are read, and of those that are listed.
ROWS, MESSAGES_READ, MESSAGES_LISTED = 200, 5000, 8
_FAILED = (Status.ERROR, Status.DIVERGED, Status.MAX_ITERATIONS, Status.STALLED)
_STATUSES = list(Status)
# Paths are shown in full.
_WHOLE = 10**6


@dataclass(frozen=True)
class Table:
    head: list[str]
    rows: list[list[str]]
    # The kind of each column, which the page styles: "text", "number" or "verdict".
    kinds: list[str] = field(default_factory=list)
    note: str = ""


def verdict_counts(results: Results) -> Counter[str]:
    verdicts = results.thresholds["verdict"].values
    return Counter(str(verdicts[one.index]) for one in results.curves)


def verdicts(results: Results) -> Table:
    names = (
        "threshold",
        "threshold_low",
        "threshold_high",
        "threshold_theory",
        "p_value",
        "verdict",
        "reason",
    )
    columns = {name: results.thresholds[name].values for name in names}
    curves, note = results.curves, ""
    if len(curves) > ROWS:
        note = (
            f"{ROWS} of {len(curves):,} curves, those that do not agree first. thresholds.csv has them all."
        )
        order = ("disagrees", "inconclusive", "no_theory", "agrees")
        curves = sorted(curves, key=lambda one: order.index(columns["verdict"][one.index]))[:ROWS]
    rows = []
    for one in curves:
        value, low, high, theory, p_value, verdict, reason = (
            column[one.index] for column in columns.values()
        )
        cells = _estimate(value, low, high, theory)
        if math.isnan(value) and (midpoint := _largest_midpoint(results.thresholds, one)):
            size, value, low, high = midpoint
            cells = _estimate(value, low, high, theory)
            cells[0] = f"midpoint at N = {size}: {cells[0]}"
        rows.append([_name(one), *cells, _p_value(p_value), str(verdict), str(reason)])
    head = [
        "curve",
        f"threshold in {symbol(results.control)}",
        "95% interval",
        "theory",
        "p-value",
        "verdict",
        "reason",
    ]
    return Table(head, rows, ["text", *["number"] * 4, "verdict", "text"], note)


def other_transitions(results: Results) -> Table:
    """A row for each curve and boundary that has more transitions than its main one."""
    theory, rows = results.theory, []
    for name, lists in boundaries(theory).items():
        for others in (theory[one] for one in lists):
            (rank,) = dims(others, without=dims(theory[name]))
            both = xr.concat([theory[name].expand_dims({rank: [0]}), others], rank)
            for one in distinct(both, without=[rank]):
                main, *rest = at(both, one.where).values
                if listed := ", ".join(number(value) for value in rest if math.isfinite(value)):
                    rows.append([_name(one), long_name(theory[name]), number(main), listed])
    note = f"{ROWS} of {len(rows):,} rows. theory.zarr has them all." if len(rows) > ROWS else ""
    return Table(
        ["curve", "boundary", "main", "others"], rows[:ROWS], ["text", "text", "number", "number"], note
    )


def differences(results: Results) -> list[Table]:
    tables = []
    for key, some in results.compared.items():
        rows = [
            [
                row.pair,
                *_estimate(row.difference, row.difference_low, row.difference_high, row.difference_theory),
                _p_value(row.p_value),
                row.verdict,
            ]
            for row in pairs(some, key).head(ROWS).itertuples()
        ]
        head = [f"pair along {symbol(key)}", "difference", "95% interval", "theory", "p-value", "verdict"]
        tables += [Table(head, rows, ["text", *["number"] * 4, "verdict"])] if rows else []
    return tables


class Statuses:
    """How the runs ended. Runs that only repeat along a key count once."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._outer = dims(results.thresholds["curve"])
        status = results.runs["status"].transpose(*self._outer, ...)
        # One byte a run, so that the text of a large store is never in memory at once.
        codes = xr.apply_ufunc(_encode, status, dask="parallelized", output_dtypes=[np.int8]).values
        self._dims, self._codes = dims(status), codes
        self._tallies = np.array(
            [np.bincount(codes[one.index].ravel(), minlength=len(Status)) for one in results.curves]
        )
        self.totals = dict(zip(Status, self._tallies.sum(axis=0).tolist(), strict=True))
        # Where the sweep chooses the points, it never meant to run the rest of the grid.
        if study(results).get(results.control) == "auto":
            self.totals[Status.NOT_RUN] = 0

    def counts(self) -> Table:
        seen = [status for status, count in self.totals.items() if count]
        tallies = self._tallies[:, [_STATUSES.index(status) for status in seen]]
        curves, note = list(enumerate(self._results.curves)), ""
        if len(curves) > ROWS:
            note = f"{ROWS} of {len(curves):,} curves, those with the most errors and divergences first."
            broken = self._tallies[:, [_STATUSES.index(status) for status in _FAILED[:2]]].sum(axis=1)
            curves = sorted(curves, key=lambda curve: -broken[curve[0]])[:ROWS]
        rows = [[_name(one), *(f"{count:,}" for count in tallies[place])] for place, one in curves]
        if len(rows) > 1:
            rows.append(["all curves", *(f"{self.totals[status]:,}" for status in seen)])
        return Table(["curve", *seen], rows, ["text", *["number"] * len(seen)], note)

    def messages(self) -> Table:
        runs, rows, notes = self._results.runs, [], []
        first = np.zeros(self._codes.shape[: len(self._outer)], bool)
        for one in self._results.curves:
            first[one.index] = True
        first = first.reshape(first.shape + (1,) * (self._codes.ndim - first.ndim))
        for status in (status for status in _FAILED if self.totals[status]):
            places = np.flatnonzero(first & (self._codes == _STATUSES.index(status)))
            cells = dict(
                zip(
                    self._dims,
                    np.unravel_index(
                        places[evenly_spaced(range(places.size), MESSAGES_READ)], self._codes.shape
                    ),
                    strict=True,
                )
            )
            texts = (
                runs["message"]
                .isel({name: xr.Variable("run", index) for name, index in cells.items()})
                .values.tolist()
            )
            found = Counter(text for text in texts if text)
            for text, count in found.most_common(MESSAGES_LISTED):
                example = {
                    name: runs[name].values.tolist()[index[texts.index(text)]]
                    for name, index in cells.items()
                }
                rows.append([status, f"{count:,}", text, describe(example, _WHOLE)])
            if found and len(texts) < places.size:
                notes.append(
                    f"Messages are counted in {len(texts):,} of the {places.size:,} runs with {status}."
                )
            if len(found) > MESSAGES_LISTED:
                notes.append(f"{len(found) - MESSAGES_LISTED:,} rarer messages of {status} are in runs.zarr.")
        head = ["status", "runs", "message", "one such run"]
        return Table(head, rows, ["text", "number", "text", "text"], " ".join(notes))


def study(results: Results) -> dict[str, Any]:
    return json.loads(results.runs.attrs.get("study", "{}"))


def keys(results: Results) -> Table:
    def shown(value: Any) -> str:
        if isinstance(value, list) and len(value) > 50:
            return f"{shown(value[:10])}, …, {shown(value[-1])} ({len(value):,} values)"
        if isinstance(value, list):
            return ", ".join(map(shown, value))
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    given = {name: value for name, value in study(results).items() if value not in (None, [])}
    return Table(["key", "value"], [[name, shown(value)] for name, value in given.items()])


def software(results: Results) -> Table:
    attrs = results.runs.attrs
    versions = json.loads(attrs.get("versions", "{}"))
    versions |= {name: attrs[name] for name in ("numerics", "format_version") if name in attrs}
    return Table(["part", "version"], [[name, str(version)] for name, version in versions.items()])


def _encode(status: np.ndarray) -> np.ndarray:
    codes = np.full(status.shape, _STATUSES.index(Status.NOT_RUN), np.int8)
    ran = status != Status.NOT_RUN.value
    words = status[ran]
    codes[ran] = sum(code * (words == one.value) for code, one in enumerate(Status))
    return codes


def _name(one: Series) -> str:
    return describe(one.labels, _WHOLE) or "the only curve"


def _largest_midpoint(thresholds: xr.Dataset, one: Series) -> tuple[int, float, float, float] | None:
    """The largest size that has a fit, with its midpoint and interval."""
    row = at(thresholds[["midpoint", "midpoint_low", "midpoint_high"]], one.where)
    fits = zip(*(row[name].values.reshape(-1).tolist() for name in ("N", *row)), strict=True)
    return max((fit for fit in fits if math.isfinite(fit[1])), default=None)


def _p_value(value: float) -> str:
    if math.isnan(value):
        return "–"
    return "< 10⁻¹²" if value < 1e-12 else number(float(f"{value:.2g}"))


def _estimate(value: float, low: float, high: float, theory: float) -> list[str]:
    """The value, its interval and theory, to the place of the half-width's second digit."""
    reach = (high - low) / 2
    # A narrow miss gets the digits that show it.
    miss = max(low - theory, theory - high)
    unit = min(reach / 10, miss) if miss > 0 else reach / 10
    places = max(0, -math.floor(math.log10(unit))) if 0 < unit < math.inf else None

    def shown(x: float) -> str:
        return "–" if math.isnan(x) else number(x) if places is None else f"{x:z.{places}f}".replace("-", "−")

    return [shown(value), "–" if math.isnan(reach) else f"{shown(low)} to {shown(high)}", shown(theory)]
