"""Arrange panels in a figure that suits a journal's page, and save it as PDF and PNG."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

from ampsweep.report import style
from ampsweep.report.text import literal

DPI = 200
_SETTINGS = {
    "font.size": 8,
    "axes.titlesize": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7,
    "axes.linewidth": 0.6,
    "axes.formatter.useoffset": False,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    # Fixed places spare Matplotlib a search at every drawing.
    "axes.titley": 1.0,
    "axes.titlepad": 4,
    # Journals refuse Matplotlib's default of Type 3 fonts.
    "pdf.fonttype": 42,
    # The PDF backend splits a font by this setting, and each piece takes 0.1 s to embed.
    "ps.fonttype": 42,
}
# A decorator. The user's own settings are back when the function returns.
_with_settings = matplotlib.style.context(["default", _SETTINGS])
# The width and height of a panel with its labels, in inches, by the number of columns.
_PANEL_INCHES = {1: (3.55, 2.75), 2: (3.0, 2.5), 3: (2.5, 2.2)}
# The height of a panel's title and horizontal axis together, and of one row in a plot of intervals.
_LABEL_INCHES, _ROW_INCHES = 0.8, 0.15


@dataclass(frozen=True)
class Panel:
    title: str
    # A plot that has been given its data, and takes the keyword `ax`.
    draw: Callable[..., None]


@dataclass(frozen=True)
class Sheet:
    """One figure of the report, before it is drawn."""

    name: str
    caption: str
    panels: Sequence[Panel]
    # How many more panels the results would fill.
    omitted: int = 0
    # For a plot with one row per interval: their number, which sets the figure's height.
    rows: int = 0
    # Whether logarithmic panels get the same vertical range, so that they can be compared.
    share_y: bool = False


@dataclass(frozen=True)
class Picture:
    png: bytes
    pdf: bytes
    inches: float


@_with_settings
def render(sheet: Sheet) -> Picture:
    """Draw `sheet`, and return the contents of its two files."""
    png, pdf = io.BytesIO(), io.BytesIO()
    with warnings.catch_warnings():
        # A path may hold letters that the font lacks. The page's tables show them.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = compose(sheet)
        figure.savefig(png, format="png", dpi=DPI, pil_kwargs={"compress_level": 3})
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Picture(png.getvalue(), pdf.getvalue(), figure.get_figwidth())


@_with_settings
def compose(sheet: Sheet) -> Figure:
    """Draw the panels of `sheet` on a new figure, in up to three columns."""
    count = len(sheet.panels)
    columns = 2 if count == 4 else min(count, 3)
    rows, (width, height) = math.ceil(count / columns), _PANEL_INCHES[columns]
    figure = Figure(dpi=DPI)
    axes = [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    for ax, panel in zip(axes, sheet.panels, strict=True):
        panel.draw(ax=ax)
        ax.set_title(literal(textwrap.fill(panel.title.replace(" = ", "\xa0=\xa0"), int(13 * width))))
        # Constrained layout makes room for the height of a label, but not for its width.
        ax.set_xlabel(textwrap.fill(ax.get_xlabel(), int(13 * width)))
    if sheet.share_y and all(ax.get_yscale() == "log" for ax in axes):
        for ax in axes[1:]:
            ax.sharey(axes[0])
        axes[0].autoscale(axis="y")
        style.log_ticks(axes[0].yaxis)
    _merge_legends(figure)

    # The figure grows by its legends and its rows' labels, so that they do not squeeze the panels.
    def inches(artists: Iterable[Artist | None]) -> np.ndarray:
        return np.max([(0, 0), *(one.get_window_extent().size for one in artists if one)], axis=0) / DPI

    legend_width, legend_height = inches(ax.get_legend() for ax in axes)
    width, height = width + legend_width, max(height, legend_height + _LABEL_INCHES)
    if sheet.rows:
        width, height = width + inches(axes[0].get_yticklabels())[0], _LABEL_INCHES + _ROW_INCHES * sheet.rows
    figure.set_size_inches(columns * width + inches(figure.legends)[0], rows * height)
    # The layout is run once here. A figure that owned the engine would run it again for each file.
    ConstrainedLayoutEngine(h_pad=0.06, w_pad=0.06).execute(figure)
    return figure


def _merge_legends(figure: Figure) -> None:
    """Keep one legend for the figure, unless a style would have two meanings or a meaning two styles."""
    legends = [legend for ax in figure.axes if (legend := ax.get_legend())]
    entries = [
        (text.get_text().replace(r"\$", "$"), handle)
        for legend in sorted(legends, key=lambda one: -len(one.texts))
        for text, handle in zip(legend.texts, legend.legend_handles, strict=True)
        if handle is not None
    ]
    looks = {(text, _look(handle)) for text, handle in entries}
    if len(legends) == 1 or len(looks) == len({text for text, _ in looks}) == len(
        {look for _, look in looks}
    ):
        for legend in legends:
            legend.remove()
        style.legend(figure, dict(entries))


def _look(handle: Artist) -> tuple:
    if isinstance(handle, Line2D):
        return handle.get_color(), handle.get_marker(), handle.get_markerfacecolor(), handle.get_linestyle()
    return (to_hex(handle.get_facecolor()),)  # type: ignore[attr-defined]
