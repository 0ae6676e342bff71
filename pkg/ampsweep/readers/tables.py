"""A table of numbers in text. pandas parses it; this module tells headings and an index from data."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ampsweep.core.errors import StudyError
from ampsweep.numerics.jit import Array
from ampsweep.readers.layout import LONG, Layout, could_be_labels, counts_up, in_order

# What stands for a missing value is data, although it looks like a name or a comment.
_MISSING = r"(n/?a|nan|null|none|missing|inf(inity)?|true|false|#n/a|#[a-z/0]+[!?])(?![^\s,;])"
_BLANK_OR_COMMENT = re.compile(rf"[\s,;]*$|\s*(?!{_MISSING})[#%]", re.I)
_NAME = re.compile(rf"(?!{_MISSING}$|.*\d[.,]\d)[(\[]?([^\W\d]|\ufffd)", re.I)
# pandas leaves the heading of its index empty, and calls it "Unnamed: 0" once it has read the file back.
_INDEX = re.compile(r"Unnamed: 0(\.\d+)?")
_LIKE_INDEX = re.compile(r"(?i:(.*[ _.])?(id|idx|index)|level_\d+|unnamed: .*|row|sample)|.*[a-z]I[Dd]|")
_TIME = re.compile(r"(t|time|timestamp|date)(?![a-z0-9])", re.I)
_THOUSANDS = r"[+-]?[1-9]\d{0,2}(?:,\d{3})+"
# Headings are looked for in this many lines.
_TOP = 100
_LINE_BREAK = "a quoted cell runs over several lines; remove its line breaks"


@dataclass(frozen=True)
class _Text:
    """The lines of a file that are neither blank nor comments."""

    lines: list[str]
    line_numbers: list[int]
    separator: str
    # The start of the command-line options for this file's layout, such as "--y-". Empty in a study.
    flag: str

    def parse(self, start: int) -> pd.DataFrame:
        """The lines from `start` on, labelled by line number. Short lines are filled up with empty cells."""
        lines = self.lines[start:]
        width = max(len(line.split(self.separator or None)) for line in lines)
        frame = pd.read_csv(
            io.BytesIO("\n".join(lines).encode()), sep=self.separator or r"\s+", names=range(width),
            skipinitialspace=True, skip_blank_lines=False, na_filter=False, low_memory=False,
        )  # fmt: skip
        if len(frame) != len(lines):
            raise StudyError(_LINE_BREAK)
        return frame.set_axis(self.line_numbers[start:])

    def cells(self, start: int, stop: int) -> list[list[str]]:
        """The cells of a few lines as text, without the empty ones at the end of each line.

        pandas would take seconds over this if the table has thousands of columns.
        """
        lines = [line if self.separator else line.expandtabs() for line in self.lines[start:stop]]
        rows = list(csv.reader(lines, delimiter=self.separator or " ", skipinitialspace=True))
        if len(rows) != len(lines):
            raise StudyError(_LINE_BREAK)
        rows = [[cell.strip() for cell in row] for row in rows]
        for row in rows:
            while len(row) > 1 and not row[-1]:
                row.pop()
        return rows

    def option(self, name: str, value: int) -> str:
        return f"`{self.flag}{name.replace('_', '-')} {value}`" if self.flag else f"`{name}: {value}`"


def read_table(path: Path, layout: Layout, flag: str = "", rows: int | None = None) -> Array:
    """The numbers of a UTF-8 table, without comments, headings and index. See `read_vector` for the rest."""
    # pandas would silently end a cell at a null character.
    content = path.read_text("utf-8-sig", "replace").replace("\0", "\ufffd").replace("\N{MINUS SIGN}", "-")
    kept = {n: line for n, line in enumerate(content.split("\n"), 1) if not _BLANK_OR_COMMENT.match(line)}
    lines = list(kept.values())
    separator = next((mark for mark in ";\t," if any(mark in line for line in lines[-2:])), "")
    text = _Text(lines, list(kept), separator, flag)
    if layout.header_lines is not None:
        start = sum(number <= layout.header_lines for number in kept)
    else:
        start = _count_headings(text, layout.index_columns, rows) if lines else 0
    if start == len(lines):
        raise StudyError("it holds no numbers (as UTF-8 text)")

    heading, first = text.cells(start - 1, start)[0] if start else [], text.cells(start, start + 1)[0]
    frame = text.parse(start)
    width = 1 + next((k for k in reversed(frame.columns) if frame[k].astype(str).str.strip().any()), 0)
    if width > len(first):
        extra = frame[width - 1].astype(str).str.strip().ne("")
        if extra.mean() < 0.5:
            raise StudyError(f"line {extra.idxmax()} has {width} values, but line {frame.index[0]} has fewer")
    if separator and width < len(heading) <= frame.shape[1]:
        raise StudyError(f"line {frame.index[-1]} has no value under {heading[-1][:40]!r}")
    if separator and len(heading) == width - 1 > 0 and lines[start - 1].rstrip(" ").endswith(separator):
        heading.append("")  # The last column has no name.
    frame, heading = frame.iloc[:, :width], heading if len(heading) == width else []

    skip = _count_index(text, frame, heading) if layout.index_columns is None else layout.index_columns
    if skip and (label := str(frame.iat[-1, 0]).strip()).lower() in ("total", "sum", "mean", "average"):
        raise StudyError(f"line {frame.index[-1]} ({label!r}) is a summary and not data; delete it")
    table = _numbers(text, frame.iloc[:, skip:])
    if layout.index_columns is None and table.shape[1] > 1:
        _refuse_doubtful_index(text, frame, table, heading[skip:], skip)
    return table


def _refuse_doubtful_index(
    text: _Text, frame: pd.DataFrame, table: Array, names: list[str], skip: int
) -> None:
    """Raise if a column of `table`, which is `frame` less `skip` columns, may only label the rows."""
    whole = np.all(table == table.round(), axis=0)
    named = names and (
        _LIKE_INDEX.fullmatch(names[0]) or (_TIME.match(names[0]) and in_order(table.T[:1])[0])
    )
    if named or (len(table) > 2 and could_be_labels(table.T, whole)):
        raise _index_in_doubt(text, frame, skip)
    for column, name in enumerate(names):
        if whole[column] and _LIKE_INDEX.fullmatch(name) and len(set(table[:, column])) == len(table):
            raise StudyError(
                f"column {skip + column + 1} ({name[:40]!r}) could be an index or data. Delete it if it is "
                f"an index, or give {text.option('index_columns', skip)} if it is data"
            )


def _count_headings(text: _Text, index_columns: int | None, rows: int | None) -> int:
    """How many of the lines are titles or headings."""
    top, last = text.cells(0, _TOP), text.cells(-1, len(text.lines))[0]
    start = 0
    for position, cells in enumerate(top):
        if _is_heading(cells, len(last)):
            start = position + 1
        elif any(cells) and (_NAME.match(last[0]) or not cells[0][:1].isalpha()):
            break
        # Anything else may be a title or a faulty value. It is a title if a heading follows.
    if start + 1 >= len(top) or len(text.lines) - start == rows:
        return start

    # The next line holds numbers, but they may still be the names of the columns.
    indexed = _NAME.match(last[0]) or (start > 0 and not top[start - 1][0])
    skip = int(bool(indexed)) if index_columns is None else index_columns
    width = len(top[start]) - skip
    below_names = start > 0 and len(top[start - 1]) == len(last)
    # A heading that repeats its names may group the columns, which the next line then numbers.
    grouped = start > 0 and len(set(top[start - 1])) < len(top[start - 1])
    if width < 1 or (below_names and width < LONG and not grouped):
        return start
    sample = [(cells[skip:] + [""] * width)[:width] for cells in top[start:]]
    values = np.array([[_number(cell.replace(",", ".")) for cell in cells] for cells in sample], float)
    whole = np.array([all(cell.lstrip("+-").isdigit() for cell in cells) for cells in sample])
    if np.isnan(values[0]).any():
        return start
    only_whole_line = whole[0] and not whole[1:].any()
    if only_whole_line and counts_up(values[0]):
        return start + 1
    ordered = in_order(values)
    stands_out = (only_whole_line and grouped) or ordered[0] > ordered[1:].any()
    if stands_out or sample[0] in (["0"], ["0", "1"]) or could_be_labels(values, whole):
        line = text.line_numbers[start]
        raise StudyError(
            f"line {line} ({text.lines[start][:40]!r}) could be a heading or data. Give "
            f"{text.option('header_lines', line)} if it is a heading, or "
            f"{text.option('header_lines', line - 1)} if it is data"
        )
    return start


def _is_heading(cells: list[str], width: int) -> bool:
    """Whether a line cannot be data: it holds names, the column numbers of pandas, or a title."""
    filled = [cell for cell in cells if cell]
    if filled and (all(map(_NAME.match, filled)) or _INDEX.fullmatch(filled[0])):
        return True
    if not cells[0]:
        return filled in (["0"], ["0", "1"]) or (
            all(map(str.isdecimal, filled)) and counts_up(np.array(filled, float))
        )
    # A title is one cell above several, or several words above one.
    words = len(re.findall(r"[^\W\d]{2,}", " ".join(cells)))
    return cells[0][0].isalpha() and (len(cells) == 1 if width > 1 else words > 2)


def _count_index(text: _Text, frame: pd.DataFrame, heading: list[str]) -> int:
    """How many columns are certainly an index, by their heading or because they hold names."""
    count = next((k for k, name in enumerate(heading) if (name or k) and not _INDEX.fullmatch(name)), 0)
    if count or not all(_NAME.match(str(cell)) for cell in frame[0]):
        return count
    if frame[0].nunique() <= len(frame) / 2:  # More like the levels of a factor than like names of rows.
        raise _index_in_doubt(text, frame, 0, "replace its words by numbers")
    return 1


def _index_in_doubt(text: _Text, frame: pd.DataFrame, column: int, otherwise: str = "") -> StudyError:
    shown = ", ".join(str(cell)[:20] for cell in frame[column].iloc[:3])
    return StudyError(
        f"column {column + 1} ({shown}, ... from line {frame.index[0]}) could be an index or data. Give "
        f"{text.option('index_columns', column + 1)} if it is an index, or "
        f"{otherwise or text.option('index_columns', column)} if it is data"
    )


def _numbers(text: _Text, frame: pd.DataFrame) -> Array:
    """pandas leaves as text the columns that have a decimal comma or a fault."""
    words = frame.select_dtypes(exclude=["number", "bool"])
    if words.empty:
        return frame.to_numpy(float)
    cells = pd.Series(words.to_numpy().ravel(), words.index.repeat(words.shape[1]), str).str.strip()
    commas = cells[cells.str.contains(",")]
    points = cells.str.contains(".", regex=False).any() or any(kind.kind == "f" for kind in frame.dtypes)
    if len(commas) and (points or commas.str.fullmatch(_THOUSANDS).all()):
        raise StudyError(
            f"line {commas.index[0]}: the comma in {commas.iloc[0][:40]!r} could mark decimals or thousands; "
            "save the numbers with a decimal point and no grouping"
        )
    values = [_number(cell) for cell in cells.str.replace(",", ".")]
    if None in values:
        place = values.index(None)
        line, column, cell = cells.index[place], words.columns[place % words.shape[1]], cells.iloc[place]
        fault = f"{cell[:40]!r} is not a number" if cell else "the value is missing"
        if line == frame.index[0]:
            fault += f". If this line is a heading, give {text.option('header_lines', line)}"
            if column == frame.columns[0] != frame.columns[-1]:
                fault += f"; if this column is an index, give {text.option('index_columns', column + 1)}"
        raise StudyError(f"line {line}, column {column + 1}: {fault}")
    converted = pd.DataFrame(np.array(values, float).reshape(words.shape), words.index, words.columns)
    return frame.drop(columns=words.columns).join(converted)[frame.columns].to_numpy(float)


def _number(cell: str) -> float | None:
    try:
        return float(cell)
    except ValueError:
        return None
