"""Colours, markers, axes and legends, shared by every plot."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis, YAxis
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from ampsweep.report.series import Series, colour_keys, evenly_spaced, factors, level, levels
from ampsweep.report.text import axis_title, describe, literal, number

# Okabe and Ito's palette, less its yellow (faint on white) and its black (kept for theory).
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#777777")
INK, GREY = "#000000", "#777777"
MARKERS = "os^Dv<>PX*"
DASHES = ("-", "--", ":", "-.", (0, (6, 1.5, 1, 1.5, 1, 1.5)))
POINTS: dict[str, Any] = {"linestyle": "none", "markersize": 3.2, "markeredgewidth": 0.7}
# With more curves than this, a plot leaves out detail, and its legend lists only some of the ordered colours.
MANY_CURVES = 8

Entries = dict[str, Artist]
# Keywords for Matplotlib.
Look = dict[str, Any]


class Styles:
    """Colours tell the values of one key apart, and markers those of N and of any other."""

    def __init__(self, series: Sequence[Series], colour: Sequence[str] = ()) -> None:
        keys = [name for group in factors(series) for name in group]
        self._colour_keys = [name for name in colour if name in keys] or colour_keys(series)
        self._marker_keys = [name for name in keys if name not in self._colour_keys]
        shades = levels(series, self._colour_keys)
        self._ordered = all(len(shade) == 1 and not isinstance(shade[0][1], str) for shade in shades)
        if self._ordered:
            shades.sort()
        if len(shades) > (4 if self._ordered else len(PALETTE)):
            colours = [to_hex(c) for c in colormaps["viridis"](np.linspace(0, 0.8, len(shades)))]
        else:
            colours = list(PALETTE)
        self._colours = dict(zip(shades, colours, strict=False))
        # One marker serves for both keys where there is only one, which helps in print.
        shapes = levels(series, self._marker_keys or self._colour_keys)
        self._markers = {shape: MARKERS[i % len(MARKERS)] for i, shape in enumerate(shapes)}
        self._used: list[Series] = []

    def colour(self, one: Series) -> str:
        self._used.append(one)
        return self._colours[level(one, self._colour_keys)]

    def points(self, one: Series) -> Look:
        marker = self._markers[level(one, self._marker_keys or self._colour_keys)]
        small = {"markersize": 2} if len(self._colours) > MANY_CURVES else {}
        return POINTS | {"color": self.colour(one), "marker": marker} | small

    def entries(self, *, lines: bool = False, **face: Any) -> Entries:
        """The legend's entries for the colours and markers that have been used."""
        used = levels(self._used, self._colour_keys)
        shades = [shade for shade in self._colours if shade and shade in used]
        found = []
        for shade in evenly_spaced(shades, MANY_CURVES) if self._ordered else shades:
            look = POINTS | {"marker": self._markers.get(shade, "o")} | face
            if lines or self._marker_keys:
                look = {"linewidth": 1.2 if lines else 4}
            found.append((dict(shade), legend_line(color=self._colours[shade], **look)))
        used = levels(self._used, self._marker_keys)
        for shape, marker in self._markers.items():
            if shape and shape in used and not lines:
                found.append((dict(shape), legend_line(color=GREY, marker=marker, **POINTS)))
        entries: Entries = {describe(labels): artist for labels, artist in found}
        if len(entries) < len(found):  # Two keys hold one word, or two paths end alike.
            return {describe(labels, room=200, named=True): artist for labels, artist in found}
        return entries


def legend_line(**look: Any) -> Line2D:
    """A legend's picture of a line or a marker."""
    plain: Look = {"color": INK, "linewidth": 1, "solid_capstyle": "butt"}
    return Line2D([], [], **{**plain, **look})


def legend(owner: Axes | Figure, entries: Entries) -> None:
    """Put a legend to the right of `owner`, where it hides no data however many curves there are."""
    place: Look = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "borderaxespad": 0}
    if isinstance(owner, Figure):
        place = {"loc": "outside right upper"}
    if entries:
        texts = [literal(text) for text in entries]
        owner.legend(list(entries.values()), texts, frameon=False, ncols=math.ceil(len(texts) / 13), **place)


def theory_lines(
    ax: Axes, lines: Iterable[tuple[ArrayLike, ArrayLike, str]], dash: Any = "-", zorder: float = 1.5
) -> bool:
    """Draw each (x, y, colour), and say if there was any. A line that several colours share is black."""
    groups: dict[bytes, tuple[Any, Any, set[str]]] = {}
    colours = set()
    for x, y, colour in lines:
        colours.add(colour)
        if np.isfinite(y).any():
            with np.errstate(over="ignore"):
                name = np.nan_to_num(np.array([x, y], dtype=np.float32), nan=-1).tobytes()
            groups.setdefault(name, (x, y, set()))[2].add(colour)
    for x, y, shared in groups.values():
        colour = (
            min(shared)
            if len(shared) == 1 < len(colours) or len(shared) < len(colours) > MANY_CURVES
            else INK
        )
        # A line through one point would not show.
        lone: Look = {"marker": "_", "markersize": 12} if np.isfinite(y).sum() == 1 else {}
        ax.plot(x, y, color=colour, linestyle=dash, linewidth=1, zorder=zorder, **lone)
    return bool(groups)


def bars(ax: Axes, x: ArrayLike, y: ArrayLike, **look: Any) -> None:
    """Draw points with error bars."""
    look = {**POINTS, "marker": "o", "elinewidth": 0.7, **look}
    ax.errorbar(x, y, **look)


def bar_lengths(centre: ArrayLike, low: ArrayLike, high: ArrayLike) -> np.ndarray:
    """The distances from `centre` to the ends of its interval, as `errorbar` takes them."""
    return np.maximum([np.subtract(centre, low), np.subtract(high, centre)], 0).reshape(2, -1)


def label(axis: Axis, title: str | xr.DataArray, *, log: bool = False) -> None:
    """Give an axis its title, scale and ticks. Call it after drawing, since ticks depend on the range."""
    text = title if isinstance(title, str) else axis_title(title)
    if isinstance(axis, YAxis) and len(text) > 28:
        text = text.replace(" (", "\n(", 1) if " (" in text else textwrap.fill(text, 28)
    axis.set_label_text(literal(text))
    if log:
        axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
        log_ticks(axis)
    elif type(axis.get_major_locator()) is ticker.AutoLocator:
        whole = not isinstance(title, str) and title.dtype.kind == "i"
        axis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=3))


def log_ticks(axis: Axis) -> None:
    """Choose the ticks of a logarithmic axis, so that a narrow range gets some too."""
    low, high = np.log10(axis.get_view_interval())
    subs = (1,) if high - low > 2 else (1, 2, 5) if high - low > 1.3 else (1, 2, 3, 5)
    wide = ticker.LogLocator(subs=subs, numticks=7)
    axis.set_major_locator(wide if high - low > 0.6 else ticker.MaxNLocator(4))
    axis.set_minor_locator(ticker.NullLocator())
    # Matplotlib's own powers of ten go through its TeX parser, which is slow.
    axis.set_major_formatter(lambda value, _: number(value, power=not -3 <= low < high <= 5))


def label_key(axis: Axis, key: xr.DataArray) -> None:
    """Label the horizontal axis with a key, on a logarithmic scale if its values span decades."""
    values = key.values.reshape(-1)
    label(axis, key, log=geometric(key))
    if (values == 0).any() and geometric(positive := xr.DataArray(values[values > 0])):
        # Zero goes one decade before the least of the others.
        first, last = np.floor(np.log10([positive.min(), positive.max()])).astype(int)
        axis.axes.set_xscale("symlog", linthresh=10.0**first)
        ticks = [0, *10.0 ** np.arange(first, last + 1, 1 + (last - first) // 5)]
        axis.set_ticks(ticks, [number(tick, power=first < -3) for tick in ticks])
    if key.name == "N" and key.size <= 5:
        axis.set_ticks(values, [str(size) for size in values])


def geometric(key: xr.DataArray) -> bool:
    """Whether a key's values are spaced more evenly on a logarithmic axis."""
    values = np.unique(key.values)
    if values.size < 2 or values[0] <= 0:
        return False
    return bool(key.name == "N" or (values[-1] >= 30 * values[0] and np.median(values) < 0.25 * values[-1]))
