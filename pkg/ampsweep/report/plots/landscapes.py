"""A predicted function of an order parameter, such as the free entropy against the error."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from ampsweep.core.errors import StudyError
from ampsweep.report import style
from ampsweep.report.series import at, dims, distinct, require


def landscape(
    theory: xr.Dataset, variable: str = "landscape", *, ax: Axes, runs: xr.Dataset | None = None
) -> None:
    """Plot a predicted function of an order parameter, with a dot on each local maximum.

    Parameters
    ----------
    theory
        The theory of a study with `landscape: true`, or a selection of it.
    variable
        The function. Its attribute `against` names the variable on the horizontal axis.
    ax
        The axes to draw on.
    runs
        If given, a dotted line marks their median order parameter at the largest N.
    """
    height = require(theory, variable).compute()
    if "against" not in height.attrs:
        raise StudyError(f"`{variable}` is not a landscape: use `error_curves` or `trajectories` for it")
    position = theory[height.attrs["against"]].compute()
    series = distinct(height, without=[str(height.dims[-1])])
    styles = style.Styles(series)
    marks: style.Entries = {}
    for one in series:
        if runs is not None and position.attrs.get("beside") in runs:
            median = _median(at(runs[position.attrs["beside"]], one.where, theory))
            if median > 0:
                ax.axvline(median, color=styles.colour(one), linewidth=1, linestyle=":")
                marks["median of the runs"] = style.legend_line(color=style.GREY, linestyle=":")
        x, y = at(position, one.where).values, at(height, one.where).values
        if np.isfinite(y).any():
            peaks = 1 + np.flatnonzero((y[1:-1] > y[:-2]) & (y[1:-1] > y[2:]))
            ax.plot(
                x,
                y,
                color=styles.colour(one),
                linewidth=1.2,
                marker="o",
                markersize=3.2,
                markevery=list(peaks),
            )
    style.label(ax.xaxis, position, log=bool(position.attrs.get("log") and (position > 0).any()))
    style.label(ax.yaxis, height)
    style.legend(ax, {**styles.entries(lines=True), **marks})


def _median(reached: xr.DataArray) -> float:
    """The median at the largest N with runs. NaN if several curves, such as two algorithms, remain."""
    if any(reached.sizes[name] > 1 for name in dims(reached, without=["N", "seed"])):
        return np.nan
    by_size = reached.sortby("N").transpose("N", ...).values if "N" in reached.dims else [reached.values]
    ran = [values for values in by_size if np.isfinite(values).any()]
    return float(np.nanmedian(ran[-1])) if ran else np.nan
