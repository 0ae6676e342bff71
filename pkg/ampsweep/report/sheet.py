"""A figure of panels at the size of a journal's page, laid out in one pass and saved as PDF and PNG."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.legend import Legend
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
# In inches.
_BELOW, _GAP, _LINE = 0.44, 0.1, 0.14


@dataclass(frozen=True)
class Panel:
    title: str
    # Takes the keyword `ax`.
    draw: Callable[..., None]


@dataclass(frozen=True)
class Sheet:
    name: str
    caption: str
    panels: Sequence[Panel]
    # How many more panels the results would fill.
    omitted: int = 0
    # The rows of a plot that grows with them.
    rows: int = 0
    # Whether the panels are to be compared by height.
    level: bool = False


@dataclass(frozen=True)
class Picture:
    png: bytes
    pdf: bytes
    inches: float


def render(sheet: Sheet) -> Picture:
    png, pdf = io.BytesIO(), io.BytesIO()
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        # A path may hold letters that the font lacks. The page's tables show them.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = compose(sheet)
        figure.savefig(png, format="png", dpi=DPI, pil_kwargs={"compress_level": 3})
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Picture(png.getvalue(), pdf.getvalue(), figure.get_figwidth())


def compose(sheet: Sheet) -> Figure:
    """Matplotlib's own layout engines draw everything several times, so margins are measured here once."""
    count = len(sheet.panels)
    columns = 2 if count == 4 else min(count, 3)
    width, height = {1: (2.9, 2.2), 2: (2.4, 1.85), 3: (1.85, 1.5)}[columns]
    if sheet.rows:
        height = 0.25 + 0.15 * sheet.rows
    figure = Figure(dpi=DPI)
    renderer = FigureCanvasAgg(figure).get_renderer()
    figure.set_size_inches(width, height)
    axes = [figure.add_axes((0, 0, 1, 1)) for _ in sheet.panels]
    titles = [
        textwrap.fill(panel.title.replace(" = ", "\xa0=\xa0"), int(17 * width)) for panel in sheet.panels
    ]
    for ax, panel, title in zip(axes, sheet.panels, titles, strict=True):
        panel.draw(ax=ax)
        ax.set_title(literal(title))
    if sheet.level and all(ax.get_yscale() == "log" for ax in axes):
        low, high = zip(*(ax.get_ylim() for ax in axes), strict=True)
        margin = (max(high) / min(low)) ** 0.03
        for ax in axes:
            ax.set_ylim(min(low) / margin, max(high) * margin)
            style.log_ticks(ax.yaxis)

    def extent(artist: Artist | None) -> tuple[float, float]:
        box = artist and artist.get_tightbbox(renderer)
        return (box.width / DPI, box.height / DPI) if box else (0, 0)

    shared = _merge_legends(axes, columns)
    beside = max(extent(ax.get_legend())[0] for ax in axes)
    left = 0.14 + max(extent(ax.yaxis)[0] for ax in axes)
    # An axis may have its power of ten on top.
    lines = [len(title.splitlines()) for title in titles] + [
        bool(ax.yaxis.offsetText.get_text()) for ax in axes
    ]
    above = _GAP + _LINE * max(lines)
    hanging = max(height, *(extent(ax.get_legend())[1] - _BELOW + _GAP for ax in axes))
    cell = (left + width + _GAP, above + hanging + _BELOW)
    rows = math.ceil(count / columns)
    step = cell[0] if shared else cell[0] + beside
    total = (step * columns + (beside if shared else 0), cell[1] * rows)
    figure.set_size_inches(total)
    for place, ax in enumerate(axes):
        row, column = divmod(place, columns)
        corner = (left + column * step, total[1] - row * cell[1] - above - height)
        ax.set_position((corner[0] / total[0], corner[1] / total[1], width / total[0], height / total[1]))
    return figure


def _merge_legends(axes: Sequence[Axes], columns: int) -> bool:
    """Keep one legend for the figure, unless a style would have two meanings or a meaning two styles."""
    legends = [legend for ax in axes if (legend := ax.get_legend())]
    if len(axes) == 1 or not legends:
        return True
    entries = [
        entry for legend in sorted(legends, key=lambda one: -len(one.texts)) for entry in _entries(legend)
    ]
    looks = {(text, _look(handle)) for text, handle in entries}
    if not len(looks) == len({text for text, _ in looks}) == len({look for _, look in looks}):
        return False
    for legend in legends:
        legend.remove()
    style.legend(axes[columns - 1], dict(entries))
    return True


def _entries(legend: Legend) -> list[tuple[str, Artist]]:
    return [
        (text.get_text().replace(r"\$", "$"), handle)
        for text, handle in zip(legend.texts, legend.legend_handles, strict=True)
        if handle is not None
    ]


def _look(handle: Artist) -> tuple:
    if isinstance(handle, Line2D):
        return handle.get_color(), handle.get_marker(), handle.get_markerfacecolor(), handle.get_linestyle()
    return (to_hex(handle.get_facecolor()),)  # type: ignore[attr-defined]
