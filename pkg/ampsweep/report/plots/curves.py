"""Measured means over the curves of theory."""

from collections.abc import Iterable, Sequence

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from ampsweep.report import style
from ampsweep.report.series import Series, at, dims, distinct, filled, need, numeric, run_marks
from ampsweep.report.text import long_name, symbol

# With more values of the control than this, a plot is against the control.
_FEW = 4
_JOINED = {"linestyle": ":", "linewidth": 0.7}


def error_curves(
    runs: xr.Dataset,
    theory: xr.Dataset | None = None,
    variable: str = "mse",
    *,
    ax: Axes,
    x: str | None = None,
    sizes: int = 4,
) -> None:
    """The mean of `variable` with its standard error, against the key `x`, over its theory.

    Each curve shows its largest `sizes` values of N. Runs without a finite value are left out of a mean.
    """
    host = need(runs, variable)
    theory = xr.Dataset() if theory is None else theory
    x = x or abscissa(runs, theory, variable)
    grid = need(runs, x).values.reshape(-1)
    inner = dims(host, without=[*dims(runs["seconds"]), x])
    series = [part for one in distinct(run_marks(runs, [x, "N"])) for part in one.along(runs, inner)]
    by_size = [one.along(runs, ["N"] if "N" in runs.dims and x != "N" else []) for one in series]
    styles = style.Styles([part for parts in by_size for part in parts], inner)
    # An adaptive sweep's grid also holds the values that only other curves were run at.
    ran = runs["seconds"].count(dims(runs["seconds"], without=[x])).values.reshape(-1) > 0
    span = grid[ran] if ran.sum() > 1 else grid
    selected = runs.drop_vars(x)
    theories = [at(theory, one.where, selected) for one in series]
    # A lone curve's colours are those of its sizes.
    colours = [styles.colour(one) if one.labels else style.INK for one in series]

    measured, predicted = [np.empty(0)], [np.empty(0)]
    entries: style.Entries = {}
    beside = companions(runs, theory, variable) if len(series) <= style.CROWD else []
    for rank, name in enumerate([variable, *beside]):
        look: style.Look = {}
        if name in runs:
            face = {"markerfacecolor": "white"} if rank else {}
            # Points that have no line of theory to follow are joined.
            looks = [face | ({} if name in one and filled(one[name]) else _JOINED) for one in theories]
            drawn = _means(ax, runs[name], grid, zip(by_size, looks, strict=True), sizes, styles)
            look |= style.POINTS | {"marker": "o"} | face if rank and drawn else {}
            measured += drawn
        if name in theory:
            lines = [
                (*_line(one[name], x, span), colour) for one, colour in zip(theories, colours, strict=True)
            ]
            dash = style.DASHES[rank % len(style.DASHES)]
            look |= {"linestyle": dash} if style.theory_lines(ax, lines, dash) else {}
            predicted += [y[np.isfinite(y)] for _, y, _ in lines]
        if look:
            source = theory if name in theory else runs
            entries[long_name(source[name]) if rank else "theory"] = style.sample(**look)

    style.label_key(ax.xaxis, runs[x])
    values, expected = np.concatenate(measured), np.concatenate(predicted)
    # Against N one looks for a power law, however little the values change.
    log = _logarithmic(values, expected, bool(host.attrs.get("log")), 1 if x == "N" else 30)
    style.label(ax.yaxis, host, log=log)
    entries |= _mark_boundaries(ax, theories, x)
    named = styles.entries()
    if values.size and not named:
        named["runs"] = style.sample(**styles.points(by_size[0][0]))
    style.legend(ax, {**named, **entries})


def residuals(thresholds: xr.Dataset, *, ax: Axes) -> None:
    """Plot the measured mean less its theory, with two standard errors, for curves with no sharp threshold.

    The horizontal axis is the control if it is swept, else another swept key, else N.

    Parameters
    ----------
    thresholds
        What `fit_thresholds` returns, or a selection of it.
    ax
        The axes to draw on.
    """
    miss = (need(thresholds, "point_mean") - thresholds["point_theory"]).compute()
    x = residual_key(thresholds)
    inner = dims(miss, without=[*dims(thresholds["curve"]), x])
    series = [part for one in distinct(thresholds["curve"], without=[x]) for part in one.along(miss, inner)]
    styles = style.Styles(series)
    for one in series:
        if filled(y := at(miss, one.where)):
            bar = 2 * at(thresholds["point_sem"], one.where).values.reshape(-1)
            style.bars(ax, miss[x].values.reshape(-1), y.values.reshape(-1), yerr=bar, **styles.points(one))
    ax.axhline(0, color=style.INK, linewidth=1, zorder=1.5)
    names = sorted(set(thresholds["point_observable"].values.ravel()) - {""})
    style.label_key(ax.xaxis, thresholds[x])
    style.label(ax.yaxis, f"{', '.join(names)} − theory")
    style.legend(ax, styles.entries())


def residual_key(thresholds: xr.Dataset) -> str:
    """The key on the horizontal axis of `residuals`. A control that is held has no coordinate here."""
    swept = numeric(thresholds["point_mean"], without=["N"])
    return thresholds.attrs["control"] if thresholds.attrs["control"] in swept else [*swept, "N"][0]


def abscissa(runs: xr.Dataset, theory: xr.Dataset, variable: str) -> str:
    """The key to draw against: the control if it is swept, but N for what theory gives no limit of."""
    control = runs.attrs["control"]
    swept = numeric(runs["seconds"], without=["seed"])
    order = [control, *(name for name in swept if name != "N"), "N"]
    if variable not in theory and runs.sizes.get(control, 1) <= _FEW:
        order.insert(0, "N")
    return next((name for name in order if name in swept), control)


def companions(runs: xr.Dataset, theory: xr.Dataset, host: str) -> list[str]:
    """The variables that go beside `host`, less the measured ones that theory says are the same as it."""
    arrays = [*runs.values(), *theory.values()]
    positions = {array.attrs.get("against") for array in arrays}
    beside = (
        str(one.name) for one in arrays if one.attrs.get("beside") == host and one.name not in positions
    )
    return [name for name in dict.fromkeys(beside) if not (name in runs and alike(theory, name, host))]


def alike(theory: xr.Dataset, first: str, second: str) -> bool:
    """Whether theory predicts two variables, and the same for both."""
    if not (first in theory and second in theory and theory[first].dims == theory[second].dims):
        return False
    return filled(theory[first]) and np.allclose(theory[first], theory[second], 1e-6, 0, equal_nan=True)


def _means(
    ax: Axes,
    array: xr.DataArray,
    grid: np.ndarray,
    curves: Iterable[tuple[Sequence[Series], style.Look]],
    sizes: int,
    styles: style.Styles,
) -> list[np.ndarray]:
    """Draw each curve's largest sizes that have runs, and return the values that were drawn."""
    mean, error = _mean_and_error(array)
    drawn = []
    order = np.argsort(grid)
    for parts, look in curves:
        ran = [one for one in parts if filled(at(mean, one.where))]
        for one in sorted(ran, key=lambda one: one.where.get("N", 0))[-sizes:]:
            y, bar = (at(column, one.where).values.reshape(-1) for column in (mean, error))
            known = order[np.isfinite(y[order])]
            style.bars(ax, grid[known], y[known], yerr=bar[known], **(styles.points(one) | look))
            drawn.append(y[known])
    return drawn


def _mean_and_error(array: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
    if "seed" not in array.dims:
        array = array.expand_dims("seed")
    # Beyond this a square overflows.
    array = array.where(abs(array) < 1e150)
    count = array.count("seed")
    mean = array.sum("seed") / count.where(count > 0)
    variance = ((array - mean) ** 2).sum("seed") / (count * (count - 1)).where(count > 1)
    both = xr.Dataset({"mean": mean, "error": variance**0.5}).compute()
    return both["mean"], both["error"]


def _line(theory: xr.DataArray, x: str, grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Theory over the range of `grid`, or all of it if that is a single point."""
    if x not in theory.dims:
        return grid, np.full(grid.shape, float(theory))
    order = np.argsort(theory[x].values)
    along, values = theory[x].values[order], theory.values[order]
    if grid.size == 1:
        return along, values
    # One point past each end, so that the line reaches the first and the last run.
    first = max(0, np.searchsorted(along, grid.min(), side="right") - 1)
    inside = slice(first, np.searchsorted(along, grid.max()) + 1)
    return along[inside], values[inside]


def _mark_boundaries(ax: Axes, theories: Sequence[xr.Dataset], x: str) -> style.Entries:
    """Those in view that have one value among the curves."""
    low, high = ax.get_xlim()
    entries: style.Entries = {}
    names = [str(name) for one in theories[:1] for name in one if one[name].attrs.get("boundary") == x]
    for rank, name in enumerate(names):
        values = {round(float(theory[name]), 9) for theory in theories if filled(theory[name])}
        if len(values) == 1 and low < (value := values.pop()) < high:
            dash = style.DASHES[rank % len(style.DASHES)]
            look: style.Look = {"color": "#999999", "linewidth": 0.6, "linestyle": dash}
            ax.axvline(value, zorder=1, label=name, **look)
            entries[symbol(name)] = style.sample(**look)
    return entries


def _logarithmic(measured: np.ndarray, predicted: np.ndarray, wanted: bool, ratio: float) -> bool:
    """If runs lie far above theory, or if it is `wanted` and hides no zero, for values that span `ratio`."""
    values = measured if measured.size else predicted
    if not values.size or values.min() <= 0 or values.max() <= ratio * values.min():
        return False
    astray = predicted.size and values.max() > 30 * predicted.max()
    return bool(astray or (wanted and predicted.min(initial=1) > 0))
