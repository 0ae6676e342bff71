"""A table of numbers in text, as NumPy, MATLAB, pandas, R and spreadsheets save it."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ampsweep.core.errors import StudyError
from ampsweep.numerics.jit import Array

# What stands for a missing value is data, although it looks like a name or a comment.
_MISSING = re.compile(r"(n/?a|nan|null|none|missing|inf(inity)?|true|false|#n/a|#[a-z/0]+[!?])$", re.I)
_NAME = re.compile(r"(?!.*\d[.,]\d)[(\[]?([^\W\d]|\ufffd)")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+")

Line = tuple[int, str]


def read_table(path: Path) -> Array:
    """Comments, titles, column names and row names are left out. Whatever is ambiguous is an error."""
    text = path.read_text("utf-8-sig", errors="replace")
    if "\0" in text:
        raise StudyError("this is binary or UTF-16; save it as UTF-8 text, or as .npy, .npz or .mat")
    lines = [
        (number, line.replace("\N{MINUS SIGN}", "-"))
        for number, line in enumerate(text.splitlines(), 1)
        if not _is_blank_or_comment(line)
    ]
    if not lines:
        raise StudyError("it holds no numbers")
    separator = next((mark for mark in ";\t," if any(mark in line for _, line in lines[-2:])), " ")
    lines, indexed = _below_header(lines, separator)
    first = [cells[0] for _, cells in _rows(lines, separator)]
    named = indexed or all(map(_is_name, first))
    if named and first[-1].lower() in ("total", "sum", "mean", "average"):
        raise StudyError(f"line {lines[-1][0]} ({first[-1]!r}) is a summary and not data; delete it")
    table = _numbers(lines, separator, skip=int(named))
    if not named and table.shape[1] > 1 and _counts(first):
        raise StudyError("its first column numbers the rows. Delete it or, if it is data, write 1 as 1.0")
    return table


def _is_blank_or_comment(line: str) -> bool:
    start = re.match(r"\s*([^\s,;]*)", line)
    if start and start[1].startswith(("#", "%")):
        return not _MISSING.match(start[1])
    return not line.strip(" \t,;\xa0")


def _rows(lines: list[Line], separator: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in lines:
        if separator == " ":
            line = " ".join(line.split())
        cells = [
            cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        ]
        while len(cells) > 1 and not cells[-1]:
            cells.pop()
        yield number, cells


def _is_name(cell: str) -> bool:
    return bool(_NAME.match(cell)) and not _MISSING.match(cell)


def _counts(cells: list[str]) -> bool:
    """Whether the cells read 0, 1, 2, ... or 1, 2, 3, ..."""
    return len(cells) > 2 and any(cells == [str(start + i) for i in range(len(cells))] for start in (0, 1))


def _below_header(lines: list[Line], separator: str) -> tuple[list[Line], bool]:
    """The lines of data, and whether a header with an empty corner marks their first column as an index."""
    last = next(_rows(lines[-1:], separator))[1]
    start, header = 0, [""]
    for index, (number, cells) in enumerate(_rows(lines, separator)):
        filled = [cell for cell in cells if cell]
        # pandas numbers its columns unless they have names.
        numbered = index + 1 < len(lines) and (
            _counts(filled) or (not cells[0] and filled in (["0"], ["0", "1"]))
        )
        if numbered and cells[0] and all(re.fullmatch(r"[+-]?\d+", cell) for cell in last):
            raise StudyError(
                f"line {number} numbers the columns. Delete it or, if it is data, write 1 as 1.0"
            )
        if numbered or (filled and all(map(_is_name, filled))) or _is_title(cells, len(last)):
            start, header = index + 1, cells
        elif filled and (_is_name(last[0]) or not cells[0][:1].isalpha()):
            break
        # Anything else may be a title or a faulty value. It is a title if a header follows.
    if start == len(lines):
        raise StudyError("it holds no numbers")
    if separator != " " and len(last) < len(header) <= lines[-1][1].count(separator) + 1:
        raise StudyError(f"line {lines[-1][0]} has no value under {header[-1][:40]!r}")
    return lines[start:], start > 0 and not header[0] and len(header) == len(last)


def _is_title(cells: list[str], width: int) -> bool:
    """Text that cannot be a row: one cell above several, or several words above one."""
    if not cells[0][:1].isalpha():
        return False
    if width > 1:
        return len(cells) == 1
    return len(re.findall(r"[^\W\d]{2,}", " ".join(cells))) > 2


def _numbers(lines: list[Line], separator: str, skip: int) -> Array:
    decimal_comma = _has_decimal_comma(lines, separator, skip)
    table: list[Array] = []
    for number, cells in _rows(lines, separator):
        values = [cell.replace(",", ".") for cell in cells[skip:]] if decimal_comma else cells[skip:]
        if table and len(values) != table[0].size:
            raise StudyError(
                f"line {number} has {len(values)} values, but line {lines[0][0]} has {table[0].size}"
            )
        try:
            table.append(np.array(values, float))
        except ValueError:
            column = skip + next(i for i, value in enumerate(values) if not _is_number(value))
            fault = f"{cells[column][:40]!r} is not a number" if cells[column] else "the value is missing"
            hint = "" if table else ". If this line is no data, delete it or start it with #"
            raise StudyError(f"line {number}, column {column + 1}: {fault}{hint}") from None
    return np.array(table)


def _has_decimal_comma(lines: list[Line], separator: str, skip: int) -> bool:
    suspects = [(number, line) for number, line in lines if ('"' if separator == "," else ",") in line]
    commas = [(n, cell) for n, cells in _rows(suspects, separator) for cell in cells[skip:] if "," in cell]
    if not commas:
        return False
    points = any("." in cell for _, cells in _rows(lines, separator) for cell in cells[skip:])
    if points or all(_THOUSANDS.fullmatch(cell) for _, cell in commas):
        raise StudyError(
            f"line {commas[0][0]}: the comma in {commas[0][1][:40]!r} could mark decimals or thousands; "
            "save the numbers with a decimal point and no grouping"
        )
    return True


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True
