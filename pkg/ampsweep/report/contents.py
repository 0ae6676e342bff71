"""Which figures a study gets, and what goes in each of their panels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import xarray as xr

from ampsweep.core.protocol import ITERATION
from ampsweep.report import plots
from ampsweep.report.plots.curves import companions, curve_key, residual_key, same_in_theory
from ampsweep.report.plots.intervals import pairs
from ampsweep.report.plots.phases import diagram_key
from ampsweep.report.series import (
    Labels,
    Series,
    at,
    boundaries,
    colour_keys,
    dims,
    distinct,
    evenly_spaced,
    has_values,
    levels,
    thinned,
)
from ampsweep.report.sheet import Panel, Sheet
from ampsweep.report.style import MANY_CURVES
from ampsweep.report.text import describe, long_name, symbol

# The most panels in a figure, curves in a panel, rows in a plot of intervals, and trajectories in a panel.
PANELS, CURVES, ROWS, TRACES = 12, 40, 60, 4
# The most sizes of a curve in a panel. A panel with many curves shows only the largest size.
SIZES = 4


@dataclass(frozen=True)
class Results:
    """Everything that a report is made from."""

    runs: xr.Dataset
    theory: xr.Dataset
    thresholds: xr.Dataset
    # Theory on a dense grid of the control, and its boundaries on a dense grid of another key.
    fine: xr.Dataset | None = None
    diagram: xr.Dataset | None = None

    @property
    def control(self) -> str:
        return str(self.runs.attrs["control"])

    @cached_property
    def curves(self) -> list[Series]:
        return distinct(self.thresholds["curve"])

    @cached_property
    def compared(self) -> dict[str, xr.Dataset]:
        """For each key that names a component, the thresholds whose differences along it are shown."""
        table, found = self.thresholds, {}
        for key in dims(table["curve"]):
            count = table.sizes[key]
            if (
                count > 1
                and isinstance(table[key].values.tolist()[0], str)
                and table["threshold"].count() > 1
            ):
                room = max(1, ROWS // (count * (count - 1) // 2))
                few = len(self.curves) * (count - 1) / 2 <= ROWS
                found[key] = table if few else thinned(table, dims(table["curve"], without=[key]), room)
        return found

    def smooth(self, x: str) -> xr.Dataset:
        """The theory with the finest grid of the key `x`."""
        return self.fine if self.fine is not None and x == self.control else self.theory


def phase_figures(results: Results) -> Iterator[Sheet]:
    """The phase diagram, and any landscapes."""
    yield from _phase_diagram(results)
    for name, array in results.theory.items():
        if "against" in array.attrs and has_values(array):
            yield _landscapes(results, str(name))


def curve_figures(results: Results) -> Iterator[Sheet]:
    """A figure for each measured variable that the model can predict, or that has one axis of its own.

    A variable is left out if its theory equals that of one already drawn.
    """
    runs, theory = results.runs, results.theory
    drawn: list[str] = []
    # Errors come first: they are the variables that span decades.
    for name in sorted(map(str, runs), key=lambda name: (not runs[name].attrs.get("log"), name)):
        array, inner = runs[name], dims(runs[name], without=dims(runs["seconds"]))
        beside = companions(runs, theory, name)
        if (
            ITERATION.name in inner
            or "beside" in array.attrs
            or not (len(inner) == 1 or beside or name in theory)
        ):
            continue
        if any(same_in_theory(theory, name, other) for other in drawn):
            continue
        arrays = [data[one] for data in (theory, runs) for one in (name, *beside) if one in data]
        if (sheet := _error_curves(results, name, inner, arrays)).panels:
            drawn.append(name)
            yield sheet


def threshold_figures(results: Results) -> Iterator[Sheet]:
    """The figures that lead from runs to thresholds and verdicts, and that compare thresholds."""
    runs, table = results.runs, results.thresholds

    def sheet(
        name: str, caption: str, plot: Callable, wanted: xr.DataArray, *data: xr.Dataset, x: str = ""
    ) -> Iterator[Sheet]:
        """A panel for each curve that is `wanted`. Curves that differ only in the key `x` share one."""
        outer = dims(table["curve"], without=[x])
        mask, differs = (
            array.any(dims(array, without=outer)).transpose(*outer)
            for array in (wanted, table["verdict"] == "disagrees")
        )
        curves = [one for one in distinct(table["curve"], without=[x]) if mask.variable[one.index]]
        first = evenly_spaced([one for one in curves if differs.variable[one.index]], PANELS)
        rest = evenly_spaced([one for one in curves if one not in first], PANELS - len(first))
        shown = sorted(first + rest, key=lambda one: one.index)
        panels = [
            Panel(describe(one.labels), partial(plot, *(at(d, one.where) for d in data))) for one in shown
        ]
        if panels:
            yield Sheet(name, caption, panels, len(curves) - len(shown))

    sharp, fitted = (table["kind"] != "none") & (table["runs"] > 0), table["threshold"].notnull()
    caption = "The share of runs that succeed, with 68% intervals, and the fit at each size."
    if runs.sizes.get(results.control, 1) > 1:
        yield from sheet("success", caption, plots.success_curves, sharp, runs, table)
    caption = "The midpoint of each size's success curve and its limit for N → ∞, with 95% intervals."
    yield from sheet("extrapolation", caption, plots.extrapolation, fitted, table)
    caption = "The success curves, shifted and scaled by the fitted laws. If those hold, the sizes coincide."
    yield from sheet("collapse", caption, plots.data_collapse, fitted, runs, table)
    if "point_mean" in table:
        judged = (table["point_mean"] - table["point_theory"]).notnull()
        caption = "Curves without a sharp threshold: the mean less its theory, with two standard errors."
        yield from sheet("residuals", caption, plots.residuals, judged, table, x=residual_key(table))

    some = table if len(results.curves) <= ROWS else thinned(table, dims(table["curve"]), ROWS)
    known = (some["threshold"] - some["threshold_theory"]).notnull()
    if (rows := np.unique(some["curve"].values[known.values]).size) > 1:
        caption = "Each threshold for N → ∞ less its theory, with the 95% interval."
        yield Sheet("deviations", caption, [Panel("", partial(plots.deviations, some))], rows=rows)
    for key, some in results.compared.items():
        if rows := pairs(some, key)["difference"].count():
            caption = f"Differences between the thresholds along {symbol(key)}, with 95% intervals."
            panel = Panel("", partial(plots.threshold_differences, some, key))
            yield Sheet(f"differences_{key}", caption, [panel], rows=rows)


def trace_figures(results: Results) -> Iterator[Sheet]:
    """A figure for each variable that has a value per iteration."""
    for name, array in results.runs.items():
        if ITERATION.name in array.dims and (sheet := _trajectories(results, str(name))).panels:
            yield sheet


def _sheet(name: str, caption: str, facets: Sequence[Labels], panel: Callable[[Labels], Panel]) -> Sheet:
    shown = evenly_spaced(facets, PANELS)
    return Sheet(name, caption, [panel(labels) for labels in shown], len(facets) - len(shown))


def _facets(
    series: Sequence[Series], arrays: Sequence[xr.DataArray], share: bool
) -> tuple[list[Labels], tuple[str, ...]]:
    """Divide `series` into panels, and keep those in which one of `arrays` has a value.

    Returns each panel's labels, and the keys that colours tell apart within a panel (none unless `share`).
    """
    within = colour_keys(series) if share else ()
    keys = [name for one in series[:1] for name in one.where if name not in within]
    held = [array.notnull().any(dims(array, without=keys)).compute() for array in arrays]
    facets = (dict(level) for level in levels(series, keys))
    return [labels for labels in facets if any(at(mask, labels).any() for mask in held)], within


def _phase_diagram(results: Results) -> Iterator[Sheet]:
    names, table = list(boundaries(results.theory)), results.thresholds
    if not names or (x := diagram_key(results.theory)) is None:
        return
    theory, diagram = results.smooth(results.theory[names[0]].attrs["boundary"]), results.diagram
    lines = results.theory[names].to_dataarray("line")
    # `diagram` is of use only if `x` is the key that it refines.
    if diagram is not None and not (
        set(diagram.dims) >= set(dims(lines, ["line"]))
        and all(np.array_equal(diagram[key], lines[key]) for key in dims(lines, [x, "line"]))
    ):
        diagram = None
    # Curves with the same theory share a panel. Those that `x` does not apply to get none.
    keys = {key for one in distinct(lines, without=[x, "line"]) for key in one.labels}
    curves = [one for one in results.curves if x in one.labels or x not in one.where]
    facets = [dict(level) for level in levels(curves, [key for key in dims(lines) if key in keys])]
    facets = [
        labels
        for labels in facets
        if has_values(at(lines, labels)) or has_values(at(table["threshold"], labels))
    ]

    def panel(labels: Labels) -> Panel:
        measured = at(table, labels)
        measured = thinned(measured, dims(measured["curve"], without=[x]), CURVES)
        return Panel(
            describe(labels), partial(plots.phase_diagram, at(theory, labels), measured, x=x, diagram=diagram)
        )

    if facets:
        caption = "Lines and phases are theory. Points are measured thresholds for N → ∞, with 95% intervals."
        if "phase" in theory and (theory["phase"] == "smooth").any():
            caption += " In the smooth phase there is no transition: the error falls without a jump."
        yield _sheet("phase_diagram", caption, facets, panel)


def _landscapes(results: Results, name: str) -> Sheet:
    """A panel for each value of the control or, if they are many, for one in the middle of each phase."""
    theory, control = results.theory, results.control
    height = theory[name]
    facets: list[Labels] = []
    for one in distinct(height, without=[control, str(height.dims[-1])]):
        curve = at(theory, one.where)
        if not has_values(curve[name]):
            continue
        values = curve[control].values.reshape(-1)
        if values.size > PANELS // 2:
            phases = curve["phase"].values if "phase" in curve else np.zeros(values.size)
            stretches = (values[phases == phase] for phase in set(phases))
            values = np.sort([stretch[stretch.size // 2] for stretch in stretches])
        facets += [one.labels | {control: value} for value in values.tolist()]

    def panel(labels: Labels) -> Panel:
        point = at(theory, labels)
        phase = point["phase"].values.flat[0] if "phase" in point else ""
        return Panel(
            describe(labels) + (f": {phase}" if phase else ""),
            partial(plots.landscape, point, name, runs=results.runs),
        )

    caption = (
        f"The {long_name(height)} against the {long_name(theory[height.attrs['against']])}, from theory."
    )
    return _sheet(name, f"{caption} Dots are local maxima.", facets, panel)


def _error_curves(results: Results, name: str, inner: list[str], arrays: list[xr.DataArray]) -> Sheet:
    runs, x = results.runs, curve_key(results.runs, results.theory, name)
    theory = results.smooth(x) if name in results.smooth(x) else results.theory
    series = distinct(results.thresholds["curve"], without=[x])
    if x != results.control and results.control in runs.dims:
        series = [part for one in series for part in one.along(runs, [results.control])]
    facets, within = _facets(series, arrays, share=not inner)
    crowded = len(levels(series, within)) > MANY_CURVES

    def panel(labels: Labels) -> Panel:
        some = thinned(thinned(at(runs, labels), within, CURVES), inner, MANY_CURVES)
        sizes = 1 if crowded or inner else SIZES
        return Panel(describe(labels), partial(plots.error_curves, some, theory, name, x=x, sizes=sizes))

    caption = "The mean and its standard error over the runs that have a finite value."
    if (crowded or inner) and x != "N" and runs.sizes.get("N", 1) > 1:
        caption += " Each curve is at its largest N."
    return replace(_sheet(name, caption, facets, panel), share_y=x == "N")


def _trajectories(results: Results, name: str) -> Sheet:
    runs, control = results.runs, results.control
    inner = dims(runs[name], without=[*dims(runs["seconds"]), ITERATION.name])
    swept = runs.sizes.get(control, 1) > 1
    facets, within = _facets(
        results.curves, [runs[name].isel({ITERATION.name: 0})], share=not (swept or inner)
    )

    def ran(some: xr.Dataset, key: str) -> list:
        count = some["seconds"].count(dims(some["seconds"], without=[key])).values.reshape(-1)
        return sorted(some[key].values.reshape(-1)[count > 0].tolist())

    def panel(labels: Labels) -> Panel:
        some = thinned(at(runs, labels), within, MANY_CURVES)
        if sizes := ran(some, "N"):
            labels = labels | {"N": sizes[-1]}
            some = at(some, labels)
            if swept:
                some = some.sel({control: evenly_spaced(ran(some, control), 2 if inner else TRACES)})
        return Panel(describe(labels), partial(plots.trajectories, some, results.theory, name))

    caption = "The median over the seeds, in a band from the 16th to the 84th percentile."
    if "decay" in runs[name].attrs:
        caption += " A dashed line has the predicted slope; its height is set by the runs."
    return _sheet(name, caption, facets, panel)
