"""Measured means over the curves of theory."""

from collections.abc import Iterable, Sequence

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from ampsweep.report import style
from ampsweep.report.series import (
    Series,
    at,
    boundaries,
    dims,
    distinct,
    has_values,
    numeric_dims,
    require,
    run_fingerprints,
)
from ampsweep.report.text import long_name, symbol

# With more values of the control than this, a plot is against the control.
_FEW_VALUES = 4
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
    """Plot the mean of a variable over the seeds, with its standard error, over its theory.

    Runs without a finite value are left out of a mean.

    Parameters
    ----------
    runs
        What `simulate` returns or runs.zarr holds, or a selection of it.
    theory
        What `predict` returns or theory.zarr holds. Its grid may be finer than that of `runs`.
    variable
        The measured variable, such as "mse" or "gen_error".
    ax
        The axes to draw on.
    x
        The key on the horizontal axis. By default it is the control, or another key if that is not swept.
    sizes
        How many values of N each curve shows, counted from the largest.
    """
    main = require(runs, variable)
    theory = xr.Dataset() if theory is None else theory
    x = x or curve_key(runs, theory, variable)
    grid = require(runs, x).values.reshape(-1)
    inner = dims(main, without=[*dims(runs["seconds"]), x])
    series = [part for one in distinct(run_fingerprints(runs, [x, "N"])) for part in one.along(runs, inner)]
    by_size = [one.along(runs, ["N"] if "N" in runs.dims and x != "N" else []) for one in series]
    styles = style.Styles([part for parts in by_size for part in parts], inner)
    # An adaptive sweep's grid also holds the values that only other curves were run at.
    ran = runs["seconds"].count(dims(runs["seconds"], without=[x])).values.reshape(-1) > 0
    span = grid[ran] if ran.sum() > 1 else grid
    selected = runs.drop_vars(x)
    theories = [at(theory, one.where, selected) for one in series]
    # With one curve, the colours tell its sizes apart, so its theory is black.
    colours = [styles.colour(one) if one.labels else style.INK for one in series]

    measured, predicted = [np.empty(0)], [np.empty(0)]
    entries: style.Entries = {}
    beside = companions(runs, theory, variable) if len(series) <= style.MANY_CURVES else []
    for rank, name in enumerate([variable, *beside]):
        look: style.Look = {}
        if name in runs:
            face = {"markerfacecolor": "white"} if rank else {}
            # Points that have no line of theory to follow are joined.
            looks = [face | ({} if name in one and has_values(one[name]) else _JOINED) for one in theories]
            drawn = _means(ax, runs[name], grid, zip(by_size, looks, strict=True), sizes, styles)
            look |= style.POINTS | {"marker": "o"} | face if rank and drawn else {}
            measured += drawn
        if name in theory:
            lines = [
                (*_line(one[name], x, span), colour) for one, colour in zip(theories, colours, strict=True)
            ]
            dash = style.DASHES[rank % len(style.DASHES)]
            look |= {"linestyle": dash} if style.theory_lines(ax, lines, dash) else {}
            predicted += [_finite(y) for _, y, _ in lines]
        if look:
            source = theory if name in theory else runs
            entries[long_name(source[name]) if rank else "theory"] = style.legend_line(**look)

    style.label_key(ax.xaxis, runs[x])
    values, expected = np.concatenate(measured), np.concatenate(predicted)
    # Against N one looks for a power law, however little the values change.
    log = _logarithmic(values, expected, bool(main.attrs.get("log")), 1 if x == "N" else 30)
    style.label(ax.yaxis, main, log=log)
    entries |= _mark_boundaries(ax, theories, x)
    named = styles.entries()
    if values.size and not named:
        named["runs"] = style.legend_line(**styles.points(by_size[0][0]))
    style.legend(ax, {**named, **entries})


def residuals(thresholds: xr.Dataset, *, ax: Axes) -> None:
    """Plot the measured mean less its theory, with two standard errors, for curves with no sharp threshold.

    The horizontal axis is the control if it is swept, else another swept key, else N.

    Parameters
    ----------
    thresholds
        What `fit_thresholds` returns or thresholds.zarr holds, or a selection of it.
    ax
        The axes to draw on.
    """
    miss = (require(thresholds, "point_mean") - thresholds["point_theory"]).compute()
    x = residual_key(thresholds)
    inner = dims(miss, without=[*dims(thresholds["curve"]), x])
    series = [part for one in distinct(thresholds["curve"], without=[x]) for part in one.along(miss, inner)]
    styles = style.Styles(series)
    for one in series:
        if has_values(y := at(miss, one.where)):
            bar = 2 * at(thresholds["point_sem"], one.where).values.reshape(-1)
            style.bars(ax, miss[x].values.reshape(-1), y.values.reshape(-1), yerr=bar, **styles.points(one))
    ax.axhline(0, color=style.INK, linewidth=1, zorder=1.5)
    names = sorted(set(thresholds["point_observable"].values.ravel()) - {""})
    style.label_key(ax.xaxis, thresholds[x])
    style.label(ax.yaxis, f"{', '.join(names)} − theory")
    style.legend(ax, styles.entries())


def residual_key(thresholds: xr.Dataset) -> str:
    """The key on the horizontal axis of `residuals`. A control that is held has no coordinate here."""
    swept = numeric_dims(thresholds["point_mean"], without=["N"])
    return thresholds.attrs["control"] if thresholds.attrs["control"] in swept else [*swept, "N"][0]


def curve_key(runs: xr.Dataset, theory: xr.Dataset, variable: str) -> str:
    """The key on the horizontal axis: the control if it is swept, or N for a variable with no theory."""
    control = runs.attrs["control"]
    swept = numeric_dims(runs["seconds"], without=["seed"])
    order = [control, *(name for name in swept if name != "N"), "N"]
    if variable not in theory and runs.sizes.get(control, 1) <= _FEW_VALUES:
        order.insert(0, "N")
    return next((name for name in order if name in swept), control)


def companions(runs: xr.Dataset, theory: xr.Dataset, main: str) -> list[str]:
    """The variables that are drawn `beside` the `main` one, except measured ones with the same theory."""
    arrays = [*runs.values(), *theory.values()]
    positions = {array.attrs.get("against") for array in arrays}
    beside = (
        str(one.name) for one in arrays if one.attrs.get("beside") == main and one.name not in positions
    )
    return [
        name for name in dict.fromkeys(beside) if not (name in runs and same_in_theory(theory, name, main))
    ]


def same_in_theory(theory: xr.Dataset, first: str, second: str) -> bool:
    """Whether theory predicts two variables, and the same for both."""
    if not (first in theory and second in theory and theory[first].dims == theory[second].dims):
        return False
    return has_values(theory[first]) and np.allclose(theory[first], theory[second], 1e-6, 0, equal_nan=True)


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
        ran = [one for one in parts if has_values(at(mean, one.where))]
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
    """Draw an upright line at each transition that is in view and is the same for all the curves."""
    low, high = ax.get_xlim()
    entries: style.Entries = {}
    for rank, (main, others) in enumerate(boundaries(theories[0]).items() if theories else ()):
        for name in [main, *others] if theories[0][main].attrs["boundary"] == x else ():
            found = {tuple(_finite(theory[name].values).round(9)) for theory in theories} - {()}
            dash = style.DASHES[rank % len(style.DASHES)]
            look: style.Look = {"color": "#999999" if name == main else "#CCCCCC", "linestyle": dash}
            for value in found.pop() if len(found) == 1 else ():
                if low < value < high:
                    ax.axvline(value, zorder=1, linewidth=0.6, label=name, **look)
                    entries[symbol(name)] = style.legend_line(linewidth=0.6, **look)
    return entries


def _finite(values: np.ndarray) -> np.ndarray:
    return values[np.isfinite(values)]


def _logarithmic(measured: np.ndarray, predicted: np.ndarray, wanted: bool, ratio: float) -> bool:
    """Whether the vertical axis should be logarithmic.

    The values must be positive and span more than the factor `ratio`. Then it is, if the runs lie far
    above theory, or if the variable is `wanted` on that scale and no zero of its theory would be hidden.
    """
    values = measured if measured.size else predicted
    if not values.size or values.min() <= 0 or values.max() <= ratio * values.min():
        return False
    astray = predicted.size and values.max() > 30 * predicted.max()
    return bool(astray or (wanted and predicted.min(initial=1) > 0))
