"""Thresholds side by side, a row for each: against theory, and against one another."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes

from ampsweep.analysis.differences import differences
from ampsweep.report import style
from ampsweep.report.series import at, dims, distinct
from ampsweep.report.text import describe, literal, symbol


def deviations(thresholds: xr.Dataset, *, ax: Axes) -> None:
    """Plot each curve's threshold less its theory, with the 95% interval, one row per curve.

    Parameters
    ----------
    thresholds
        What `fit_thresholds` returns or thresholds.zarr holds, or a selection of it.
    ax
        The axes to draw on.
    """
    names = ["threshold", "threshold_low", "threshold_high"]
    miss = (thresholds[names] - thresholds["threshold_theory"]).to_dataarray().compute()
    rows = {describe(one.labels): at(miss, one.where).values for one in distinct(thresholds["curve"])}
    _interval_rows(ax, {text: row for text, row in rows.items() if np.isfinite(row[0])})
    style.label(ax.xaxis, f"threshold in {symbol(thresholds.attrs['control'])} − theory")


def threshold_differences(thresholds: xr.Dataset, along: str = "ensemble", *, ax: Axes) -> None:
    """Plot the differences between thresholds, with 95% intervals, one row per pair of curves.

    Parameters
    ----------
    thresholds
        What `fit_thresholds` returns or thresholds.zarr holds, or a selection of it.
    along
        A swept key. The two curves of a pair differ in this key only.
    ax
        The axes to draw on.
    """
    table = pairs(thresholds, along).dropna(subset="difference")
    ends = table[["difference", "difference_low", "difference_high"]].to_numpy(float)
    _interval_rows(ax, dict(zip(table["pair"], ends, strict=True)))
    predicted = table["difference_theory"].to_numpy(float)
    look: style.Look = {"color": style.INK, "linestyle": "none", "marker": "|", "markersize": 8}
    ax.plot(predicted, np.arange(len(table)), zorder=1.5, **look)
    style.label(ax.xaxis, f"difference of the thresholds in {symbol(thresholds.attrs['control'])}")
    style.legend(ax, {"theory": style.legend_line(**look)} if np.isfinite(predicted).any() else {})


def pairs(thresholds: xr.Dataset, along: str) -> pd.DataFrame:
    """The table of differences, with each row's two curves named in the column `pair`."""
    table = differences(thresholds, along)
    curve = thresholds["curve"].compute()
    labels = {at(curve, one.where).item(): one.labels for one in distinct(curve)}

    def name(row: dict) -> str:
        where = {key: row[key] for key in dims(curve, without=[along])}
        first, second = (labels[at(curve, where | {along: row[side]}).item()] for side in ("first", "second"))
        shared = {key: value for key, value in first.items() if second.get(key) == value}
        own = (describe({k: v for k, v in side.items() if k not in shared}) for side in (first, second))
        return " − ".join(own) + (f" ({describe(shared)})" if shared else "")

    return table.assign(pair=[name(row) for row in table.to_dict("records")])


def _interval_rows(ax: Axes, rows: dict[str, np.ndarray]) -> None:
    """Draw a row for each name, from its value and the two ends of its interval."""
    centre, low, high = np.reshape(list(rows.values()), (-1, 3)).T
    places = np.arange(len(rows))
    style.bars(
        ax, centre, places, xerr=style.bar_lengths(centre, low, high), color=style.PALETTE[0], elinewidth=1
    )
    ax.axvline(0, color=style.GREY, linewidth=0.6, zorder=1)
    ax.set_yticks(places, [literal(text) for text in rows])
    ax.set_ylim(len(rows) - 0.4, -0.6)
