"""The lines and phases of theory, under the measured thresholds."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from ampsweep.core.errors import StudyError
from ampsweep.report import style
from ampsweep.report.series import at, boundaries, dims, distinct, has_values, numeric_dims, require, squeezed
from ampsweep.report.text import long_name, symbol

# Pale enough to lie behind black marks. A phase keeps its colour from one figure to the next.
_FILLS = {"easy": "#DDEEFB", "hard": "#FFEFC9", "impossible": "#E4E4E4", "smooth": "#DDEBCB"}
# For the phases that a user's own model names.
_OTHER_FILLS = ("#FBDDDD", "#E8DDF5", "#D5F0EC")

# Phases by region: above (1) or below (−1) each line that matters, or where that line is absent (0).
Regions = dict[tuple[tuple[str, float], ...], str]


def phase_diagram(
    theory: xr.Dataset,
    thresholds: xr.Dataset | None = None,
    *,
    ax: Axes,
    x: str | None = None,
    diagram: xr.Dataset | None = None,
) -> None:
    """Plot the boundaries that theory predicts, shade the phases, and add the measured thresholds.

    Parameters
    ----------
    theory
        What `predict` returns or theory.zarr holds. The regions take their names from its `phase`.
    thresholds
        If given, they are drawn as points with their 95% intervals.
    ax
        The axes to draw on.
    x
        The key on the horizontal axis. By default it is the control if the boundaries depend on it, and
        otherwise the numeric key with the most values.
    diagram
        The same boundaries on a finer grid of `x`, for smoother lines.
    """
    names = list(boundaries(theory))
    if not names:
        raise StudyError("This theory has no boundary between phases to draw.")
    y = theory[names[0]].attrs["boundary"]
    x = x or diagram_key(theory)
    if x is None:
        raise StudyError(f"A phase diagram needs several values of a numeric key besides `{y}`.")
    source = theory if diagram is None else at(diagram, {}, theory)
    lines = squeezed(source[names].compute(), without=[x]).sortby(x)
    grid, whole = lines[x].values, require(theory, x).dtype.kind == "i"

    entries: style.Entries = {}
    for rank, name in enumerate(names):
        if has_values(lines[name]):
            dash = style.DASHES[rank % len(style.DASHES)]
            look: style.Look = {"color": style.INK, "linewidth": 1, "linestyle": dash}
            look |= {"marker": "."} if whole or lines[name].count() == 1 else {}
            ax.plot(grid, lines[name].values, **look)
            entries[long_name(theory[name])] = style.legend_line(**look)
        for other in boundaries(source)[name]:
            others = squeezed(source[other].compute(), without=[x, *dims(source[other], dims(source[name]))])
            if has_values(others):
                # Not joined by a line, since a transition's place in the list can change along `x`.
                look = style.POINTS | {"color": style.GREY, "marker": "+x"[rank % 2]}
                ax.plot(others[x].values, others.transpose(x, ...).values, **look)
                entries[long_name(source[other])] = style.legend_line(**look)
    if thresholds is not None:
        entries |= _measured(ax, at(thresholds, {}, theory), x, y)

    ax.update_datalim([(grid[0], 0), (grid[-1], 0)], updatey=False)
    ax.margins(x=0.025)
    style.label_key(ax.xaxis, theory[x])
    # Against a count, or a key that spans decades, lines that span decades are read as power laws.
    heights = lines.to_dataarray()
    log = (whole or style.geometric(theory[x])) and bool(heights.max() >= 30 * heights.min() > 0)
    style.label(ax.yaxis, theory[y] if y in theory.coords else symbol(y), log=log)
    if not log and 0 <= ax.dataLim.ymin < 0.5 * ax.get_ylim()[1]:
        ax.set_ylim(bottom=0)
    if "phase" in theory and y in theory.dims:
        entries |= _shade(ax, lines, _regions(theory[[*names, "phase"]].compute(), y))
    style.legend(ax, entries)


def diagram_key(theory: xr.Dataset) -> str | None:
    """The key to draw boundaries against: the control if they depend on it, else that with most values."""
    keys = sorted(numeric_dims(theory[next(iter(boundaries(theory)))]), key=lambda key: -theory.sizes[key])
    return next((key for key in (theory.attrs.get("control"), *keys) if key in keys), None)


def _measured(ax: Axes, thresholds: xr.Dataset, x: str, y: str) -> style.Entries:
    """Draw the thresholds. Their intervals lie along whichever axis is the control."""
    control = thresholds.attrs["control"]
    other = x if control == y else y
    if control not in (x, y) or other not in thresholds.coords:
        return {}
    table = thresholds[["threshold", "threshold_low", "threshold_high", "curve"]].compute()
    series = distinct(table["curve"], without=[other])
    styles, entries = style.Styles(series), {}
    # Curves often share a threshold, so each marker is open, and wider than the one before.
    face: style.Look = {"markerfacecolor": "none"} if 1 < len(series) <= style.MANY_CURVES else {}
    for one in series:
        row = at(table, one.where)
        if has_values(row["threshold"]):
            place, value = row[other].values.reshape(-1), row["threshold"].values.reshape(-1)
            bar = style.bar_lengths(
                row["threshold"].values, row["threshold_low"].values, row["threshold_high"].values
            )
            look = styles.points(one) | {"zorder": 3}
            look |= face and face | {"markersize": 3.5 + series.index(one)}
            if control == y:
                style.bars(ax, place, value, yerr=bar, **look)
            else:
                style.bars(ax, value, place, xerr=bar, **look)
            entries = styles.entries(**face) or {"measured, N → ∞": style.legend_line(**look)}
    return entries


def _regions(theory: xr.Dataset, y: str) -> Regions:
    """Name each region between the lines in which all the points of `theory` have the same phase."""
    names = list(boundaries(theory))
    points = theory.to_dataframe().reset_index()
    on_a_line = np.isclose(points[names], points[[y]], rtol=1e-5).any(axis=1)
    points = points[~on_a_line & (points["phase"] != "")]
    sides = np.sign(points[names].rsub(points[y], axis=0)).fillna(0)

    def decided_by(lines: list[str]) -> bool:
        return bool(lines) and bool((points["phase"].groupby([sides[n] for n in lines]).nunique() == 1).all())

    # Fewer lines make larger regions, which reach places where `theory` has no point.
    for name in reversed(names):
        if decided_by(fewer := [other for other in names if other != name]):
            names = fewer
    found = points["phase"].groupby([sides[name] for name in names]).unique()
    return {
        tuple(zip(names, np.atleast_1d(region).tolist(), strict=True)): phases[0]
        for region, phases in found.items()
        if len(phases) == 1
    }


def _shade(ax: Axes, lines: xr.Dataset, regions: Regions) -> style.Entries:
    (x,) = dims(lines)
    bottom, top = ax.get_ylim()
    ax.set_autoscale_on(False)
    fills: dict[str, str] = {}
    for region, phase in sorted(regions.items(), key=lambda item: -sum(side for _, side in item[0])):
        flat = np.ones(lines.sizes[x])
        low = np.max([bottom * flat, *(lines[name].values for name, side in region if side > 0)], axis=0)
        high = np.min([top * flat, *(lines[name].values for name, side in region if side < 0)], axis=0)
        here = np.all([lines[name].isnull() == (side == 0) for name, side in region], axis=0)
        if (here & (high > low)).any():
            fill = fills.setdefault(phase, _FILLS.get(phase, _OTHER_FILLS[len(fills) % len(_OTHER_FILLS)]))
            ax.fill_between(
                lines[x].values, low, np.maximum(low, high), here, color=fill, linewidth=0, zorder=0
            )
    return {phase: Patch(color=fill) for phase, fill in fills.items()}
