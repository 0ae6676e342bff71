"""From one curve's runs to its threshold: success curves, their midpoints against N, and their collapse."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from ampsweep.analysis import fits
from ampsweep.core.errors import StudyError
from ampsweep.report import style
from ampsweep.report.series import Series, at, dims, has_values, squeezed
from ampsweep.report.text import symbol

# The plots reach this many widths to each side of a midpoint.
_WIDTHS_SHOWN = 4
_LIMIT = {"color": style.PALETTE[1]}


def success_curves(runs: xr.Dataset, thresholds: xr.Dataset, *, ax: Axes) -> None:
    """Plot the share of runs that succeed at each N, with 68% intervals, the fits and the threshold.

    Parameters
    ----------
    runs, thresholds
        The runs and their fits. Select one curve in either of them, as with `.sel(rho=0.2)`.
    ax
        The axes to draw on.
    """
    row, control = _one_curve(thresholds, runs), runs.attrs["control"]
    styles, rates = _rates(runs, row)
    middle, width = row["midpoint"], row["width"]
    view = (
        [float((middle - _WIDTHS_SHOWN * width).min()), float((middle + _WIDTHS_SHOWN * width).max())]
        if has_values(middle)
        else []
    )
    for one, values, share, bar in rates:
        style.bars(ax, values, share, yerr=bar, **styles.points(one))
        if view:
            grid = np.linspace(view[0], view[1], 200)
            ax.plot(
                grid, fits.success_curve(row, grid, one.where["N"]), color=styles.colour(one), linewidth=1
            )
    entries = styles.entries()
    if has_values(row["threshold"]):
        ends = float(row["threshold_low"]), float(row["threshold_high"])
        ax.axvspan(*ends, color=style.GREY, alpha=0.3, linewidth=0)
        entries["N → ∞ (95%)"] = Patch(color=style.GREY, alpha=0.3, linewidth=0)
    if has_values(row["threshold_theory"]):
        ax.axvline(float(row["threshold_theory"]), color=style.INK, linewidth=1, linestyle="--")
        entries["theory"] = style.legend_line(linestyle="--")
    if view and rates:
        # Leave out the far tails, but never the threshold or its theory.
        ran = np.concatenate([values for _, values, *_ in rates])
        marks = np.append(np.clip(view, ran.min(), ran.max()), [row["threshold"], row["threshold_theory"]])
        low, high = np.nanmin(marks), np.nanmax(marks)
        ax.set_xlim(low - 0.04 * (high - low), high + 0.04 * (high - low))
    ax.set_ylim(-0.04, 1.04)
    style.label(ax.xaxis, runs[control], log=not view and style.geometric(runs[control]))
    style.label(ax.yaxis, "share of successes")
    style.legend(ax, entries)


def extrapolation(thresholds: xr.Dataset, *, ax: Axes) -> None:
    """Plot the midpoint of each size's success curve, with its 95% interval, and the limit N → ∞.

    The horizontal axis is linear in the power of N with which the midpoints approach the threshold.

    Parameters
    ----------
    thresholds
        The fits of one curve, as selected with `.sel(rho=0.2)`.
    ax
        The axes to draw on.
    """
    row = _one_curve(thresholds)
    exponent = float(row["shift_exponent"].fillna(0.5))
    sizes = row["N"].values.reshape(-1)
    middle, low, high = (
        row[name].values.reshape(-1) for name in ("midpoint", "midpoint_low", "midpoint_high")
    )
    sizes, middle, low, high = (column[np.isfinite(middle)] for column in (sizes, middle, low, high))
    places = sizes.astype(float) ** -exponent
    style.bars(ax, places, middle, yerr=style.bar_lengths(middle, low, high), color=style.PALETTE[0])
    entries: style.Entries = {
        "midpoint": style.legend_line(color=style.PALETTE[0], marker="o", **style.POINTS)
    }
    if has_values(row["threshold"]):
        grid = np.linspace(0, places.max(), 100)
        law = fits.midpoint_law(row, np.append(np.inf, grid[1:] ** (-1 / exponent)))
        ax.plot(grid, law, color=style.PALETTE[0], linewidth=1)
        bar = style.bar_lengths(
            *(float(row[name]) for name in ("threshold", "threshold_low", "threshold_high"))
        )
        style.bars(ax, [0], [float(row["threshold"])], yerr=bar, marker="D", zorder=3, **_LIMIT)
        entries["fitted law"] = style.legend_line(color=style.PALETTE[0])
        entries["N → ∞"] = style.legend_line(marker="D", **style.POINTS, **_LIMIT)
    if has_values(row["threshold_theory"]):
        ax.axhline(float(row["threshold_theory"]), color=style.INK, linewidth=1, linestyle="--", zorder=1)
        entries["theory"] = style.legend_line(linestyle="--")
    ticks = dict(_size_ticks(places, sizes))
    ax.set_xticks(list(ticks), list(ticks.values()))
    ax.set_xlim(np.array([-0.06, 1.1]) * places.max(initial=1e-9))
    style.label(ax.xaxis, f"N, on the scale of N^(−{exponent:.2g})")
    style.label(ax.yaxis, f"midpoint in {symbol(row.attrs['control'])}")
    style.legend(ax, entries)


def data_collapse(runs: xr.Dataset, thresholds: xr.Dataset, *, ax: Axes) -> None:
    """Plot the success curves, shifted and scaled by the fitted laws. If those hold, the sizes coincide.

    Parameters
    ----------
    runs, thresholds
        The runs and their fits. Select one curve in either of them, as with `.sel(rho=0.2)`.
    ax
        The axes to draw on.
    """
    row = _one_curve(thresholds, runs)
    styles, rates = _rates(runs, row)
    for one, values, share, bar in rates:
        style.bars(ax, fits.collapse(row, values, one.where["N"]), share, yerr=bar, **styles.points(one))
    grid = np.linspace(-_WIDTHS_SHOWN, _WIDTHS_SHOWN, 100)
    ax.plot(grid, fits.master_curve(grid), color=style.INK, linewidth=1, zorder=1.5)
    ax.set(xlim=(-_WIDTHS_SHOWN, _WIDTHS_SHOWN), ylim=(-0.04, 1.04))
    control = symbol(runs.attrs["control"])
    distance = f"midpoint − {control}" if row["rising"] == 0 else f"{control} − midpoint"
    style.label(ax.xaxis, f"({distance}) / width")
    style.label(ax.yaxis, "share of successes")
    style.legend(ax, styles.entries() | {"master curve": style.legend_line()})


def _one_curve(thresholds: xr.Dataset, runs: xr.Dataset | None = None) -> xr.Dataset:
    """The one curve that is left after selection, in either dataset."""
    control = thresholds.attrs["control"]
    if runs is not None:
        if any(runs.attrs.get(name) != thresholds.attrs.get(name) for name in ("criterion", "control")):
            raise StudyError(
                "These thresholds were fitted with another `criterion` or `control` than `runs.success` "
                "follows, so their fits do not describe it. Put the option in the study and run it again."
            )
        thresholds = at(thresholds, {}, runs.drop_vars(["N", control]))
    return squeezed(thresholds.drop_dims([control], errors="ignore").compute(), without=["N"])


def _rates(runs: xr.Dataset, row: xr.Dataset) -> tuple[style.Styles, list[tuple]]:
    """For each size that has runs: the control's values, the shares of successes and their intervals."""
    control = runs.attrs["control"]
    inner = ["N", control, "seed"]
    success = at(runs["success"], {name: row[name].values.item() for name in dims(runs["success"], inner)})
    success = success.expand_dims([name for name in inner if name not in success.dims])
    tally = xr.Dataset({"passed": success.sum("seed"), "count": success.count("seed")}).compute()
    series = [Series({"N": size}, {"N": size}) for size in tally["N"].values.tolist()]
    rates = []
    for one in series:
        passed, count = (at(tally[name], one.where).values for name in ("passed", "count"))
        if (ran := count > 0).any() and one.where["N"] in row["N"]:
            share = passed[ran] / count[ran]
            rates.append(
                (
                    one,
                    tally[control].values[ran],
                    share,
                    style.bar_lengths(share, *_wilson(share, count[ran])),
                )
            )
    return style.Styles(series), rates


def _wilson(share: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's score interval at one standard deviation, which does not vanish at a share of 0 or 1."""
    centre = (count * share + 0.5) / (count + 1)
    reach = np.sqrt(count * share * (1 - share) + 0.25) / (count + 1)
    return centre - reach, centre + reach


def _size_ticks(places: np.ndarray, sizes: np.ndarray) -> Iterator[tuple[float, str]]:
    """Ticks at N = ∞ and at the sizes whose labels do not collide. Smaller sizes are placed first."""
    letter, edge = 0.04 * places.max(initial=0), np.inf
    yield 0.0, "∞"
    for place, size in sorted(zip(places, sizes, strict=True), reverse=True):
        half = letter * len(str(size)) / 2
        if letter < place - half and place + half + letter / 2 < edge:
            edge = place - half
            yield place, str(size)
