"""A quantity against the iteration, over state evolution."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from ampsweep.core.errors import StudyError
from ampsweep.core.protocol import ITERATION
from ampsweep.report import style
from ampsweep.report.series import at, dims, distinct, require, run_fingerprints

_MARKERS_A_TRACE = 30


def trajectories(
    runs: xr.Dataset, theory: xr.Dataset | None = None, variable: str = "mse_trace", *, ax: Axes
) -> None:
    """Plot the median of a trace over the seeds, in a band from the 16th to the 84th percentile.

    Parameters
    ----------
    runs
        The runs of a study with `traces: true`, or a selection of them.
    theory
        If given, state evolution is drawn too, or a line with the predicted rate of decay.
    variable
        A variable with a value per iteration, such as "mse_trace" or "step_trace".
    ax
        The axes to draw on.
    """
    if ITERATION.name not in runs.dims:
        raise StudyError(f"These runs have no traces: run the study with `{ITERATION.switch}: true`.")
    trace, step = require(runs, variable), ITERATION.name
    if step not in trace.dims:
        raise StudyError(f"`{variable}` is not a trace: it has no `{step}`")
    theory = xr.Dataset() if theory is None else theory
    inner = dims(trace, without=[*dims(runs["seconds"]), step])
    series = [part for one in distinct(run_fingerprints(runs)) for part in one.along(runs, inner)]
    styles = style.Styles(series, inner)
    log, decay = bool(trace.attrs.get("log")), trace.attrs.get("decay")

    stored = (
        at(trace, one.where).transpose(..., step).values.reshape(-1, trace.sizes[step]) for one in series
    )
    bands = [
        (one, _percentiles(values, log))
        for one, values in zip(series, stored, strict=True)
        if np.isfinite(values).any()
    ]
    # One trace that lingers would squeeze all the others into a corner.
    most = int(3 * np.median([band.shape[1] for _, band in bands] or [0]))

    lines, slopes, lowest = [], [], np.inf
    for one, band in bands:
        low, median, high = band[:, :most]
        steps = trace[step].values[: len(median)]
        look: style.Look = styles.points(one) | {"markevery": max(1, len(steps) // _MARKERS_A_TRACE)}
        ax.fill_between(steps, low, high, color=look["color"], alpha=0.15, linewidth=0)
        ax.plot(steps, median, **look)
        lowest = min(lowest, np.nanmin(median, initial=np.inf))
        if variable in theory:
            predicted = at(theory[variable], one.where, runs)
            predicted = predicted[: min(most, _length(predicted.values))]
            lines.append((predicted[step].values, predicted.values, look["color"]))
        if decay in theory:
            slopes.append((steps, _slope(median, float(at(theory[decay], one.where, runs))), style.INK))

    entries = styles.entries()
    if style.theory_lines(ax, lines):
        entries["state evolution"] = style.legend_line()
    if style.theory_lines(ax, slopes, "--", zorder=3):
        entries["predicted slope"] = style.legend_line(linestyle="--")
    style.label(ax.xaxis, trace[step])
    style.label(ax.yaxis, trace, log=log and np.isfinite(lowest))
    if log and ax.get_ylim()[0] < lowest / 100 < np.inf:
        # Theory and the luckiest runs may fall much further than the medians.
        ax.set_ylim(bottom=lowest / 100)
        style.log_ticks(ax.yaxis)
    style.legend(ax, entries)


def _percentiles(values: np.ndarray, log: bool) -> np.ndarray:
    """Up to the step at which the median stops moving. A trace that ends in an overflow ranks highest."""
    values = values[~np.isnan(values).all(axis=1)]
    ranked = np.percentile(
        np.where(np.isfinite(values), values, np.inf), [16, 50, 84], axis=0, method="nearest"
    )
    ranked = np.where((abs(ranked) < 1e100) & ((ranked > 0) | (not log)), ranked, np.nan)
    return ranked[:, : _length(ranked[1])]


def _length(trace: np.ndarray) -> int:
    """The steps before a run stopped. After that, a stored trace repeats its last value."""
    moves = np.flatnonzero(np.nan_to_num(np.diff(trace)))
    return moves[-1] + 2 if moves.size else 1


def _slope(median: np.ndarray, rate: float) -> np.ndarray:
    """A decay by `rate` a step that meets the runs half-way down. Only its slope is predicted."""
    if not (rate > 0 and (median > 0).any()):
        return np.full(median.shape, np.nan)
    levels = np.log(np.where(median > 0, median, np.nan))
    top, bottom = np.nanmax(levels), np.nanmin(levels)
    anchor = np.nanargmin(abs(levels - (top + bottom) / 2))
    line = levels[anchor] + (np.arange(median.size) - anchor) * np.log(rate)
    return np.exp(np.where((line >= bottom - 1) & (line <= top + 1), line, np.nan))
