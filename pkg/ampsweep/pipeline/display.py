"""Tables for the terminal."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ampsweep.core.errors import StudyError

if TYPE_CHECKING:
    from ampsweep.pipeline.folder import Folder

_MOST_CURVES = 60


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in columns:
        table.add_column(Text(name), overflow="fold")
    for row in rows:
        table.add_row(*(Text(f"{cell:.7g}" if isinstance(cell, float) else str(cell)) for cell in row))
    # A pipe has no width to keep to.
    Console(width=None if Console().is_terminal else 400).print(table)


def fail_if_only_errors(folder: "Folder") -> None:
    """End with a non-zero exit status if the study has runs, and all of them ended in `error`."""
    curves = folder.thresholds()
    runs, errors = (sum(int(curve[name]) for curve in curves) for name in ("runs", "errors"))
    if runs and errors == runs:
        raise StudyError(
            f"every run ended in `error`; {folder / 'report.html'} lists the messages. "
            "Mend the cause, and run again with --config retry_errors=true"
        )


def print_thresholds(folder: "Folder") -> None:
    curves = folder.thresholds()
    shown, labels = curves[:_MOST_CURVES], list(curves[0])[: list(curves[0]).index("threshold")]

    def number(text: str) -> str:
        return f"{float(text):.5g}" if text else "-"

    rows = (
        [
            *(curve[name] for name in labels),
            number(curve["threshold"]),
            f"[{number(curve['threshold_low'])}, {number(curve['threshold_high'])}]"
            if curve["threshold"]
            else "-",
            number(curve["threshold_theory"]),
            curve["verdict"],
        ]
        for curve in shown
    )
    print_table([*labels, "threshold", "95% interval", "theory", "verdict"], rows)
    for curve in shown:
        if curve["verdict"] != "agrees" or not curve["threshold"] or curve["errors"] != "0":
            print(*(f"{name}={curve[name]}" for name in labels), f"{curve['verdict']}:", curve["reason"])
    if len(curves) > len(shown):
        print(f"{len(curves) - len(shown):,} more curves are in {folder / 'thresholds.csv'}")
    print(f"Report: {folder / 'report.html'}", flush=True)
