"""CSV files: a row holds the numbers of a sample, or of one step in a window."""

from __future__ import annotations

import csv
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from circle_core import Array

from .fitting import DataError, Dims, Interface, Sample, Stack, located, static_shape

_DELIMITERS = "\t;,"
"""By precedence: a comma in a file with semicolons is a decimal comma."""
_NOT_INPUTS = {"", "id", "index", "label", "labels", "class", "target", "time", "timestamp"}
"""The headers of columns that are left out if the model has no use for so many."""
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_COMMENT = re.compile(r"#(?!N/A$|[A-Z/0]+[!?]$)")
"""As numpy writes one. A spreadsheet's errors, such as #DIV/0!, begin alike and are faulty cells."""
_FIRST_LINES = 20
"""The last of these shows the delimiter: it is past any titles and comments."""

Row = tuple[int, list[str]]
"""The number of a line, and its cells."""


def read_table(path: Path, interface: Interface, wanted: Sequence[str] | None) -> Iterator[Sample]:
    shapes = [static_shape(value) for value in interface.inputs]
    if None in shapes or not shapes:
        raise DataError(f"a table needs inputs of known shapes, and the model takes {interface}")
    known = [shape for shape in shapes if shape is not None]
    sizes = list(map(math.prod, known))
    header, rows, decimal_mark = _parsed(path)
    if not rows:
        return
    width = len(rows[0][1])
    if not any(cells[-1] for _, cells in rows):  # each line ends with a delimiter
        width -= 1
    columns = _named(wanted, header, width) if wanted else _guessed(header, width, known)
    if len(columns) not in _row_widths(known):
        raise DataError(
            f"a row has {len(columns)} columns, and the model takes {interface}, which is "
            f"{sum(sizes)} numbers; choose the columns with --columns"
        )
    numbers = np.concatenate([_numbers(row, width, columns, decimal_mark) for row in rows])
    for start in range(0, len(numbers) - sum(sizes) + 1, sum(sizes)):
        parts = np.split(numbers[start : start + sum(sizes)], np.cumsum(sizes)[:-1])
        arrays = (part.reshape(shape) for part, shape in zip(parts, known, strict=True))
        yield from interface.fit(list(map(Stack.of, arrays)))


def _parsed(path: Path) -> tuple[list[str], list[Row], str]:
    """The header if there is one, the rows of data, and the decimal mark."""
    with located("not a table in UTF-8", csv.Error, UnicodeError):
        lines = path.read_text("utf-8-sig").splitlines()
        filled = [line for line in lines if line.strip()]
        probe = filled[:_FIRST_LINES][-1] if filled else ""
        delimiter = next((each for each in _DELIMITERS if each in probe), ",")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    rows = [(line, cells) for line, cells in rows if any(cells) and not _COMMENT.match(cells[0])]
    titles = list(itertools.takewhile(lambda row: _is_header(row[1]), rows))
    rows = rows[len(titles) :]
    cells = [cell for _, row in rows for cell in row if _NUMBER.fullmatch(cell)]
    has_commas = delimiter != "," and not any("." in cell for cell in cells)
    return titles[-1][1] if titles else [], rows, "," if has_commas else "."


def _is_header(cells: list[str]) -> bool:
    """Words; or 0, 1, 2 and so on, as pandas names columns."""
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    return not numbers or (len(numbers) > 2 and numbers == list(map(str, range(len(numbers)))))


def _row_widths(shapes: Sequence[Dims]) -> list[int]:
    """A row is a whole sample, or for a window [1, STEPS, FEATURES] one step."""
    whole = sum(map(math.prod, shapes))
    axes = [dim for dim in shapes[0] if dim != 1]
    return [whole, axes[1]] if len(shapes) == 1 and len(axes) == 2 else [whole]


def _guessed(header: list[str], width: int, shapes: Sequence[Dims]) -> list[int]:
    """All columns, or all but those that the header shows to be no inputs."""
    names = dict(enumerate(name.lower() for name in header))
    choices = [
        [column for column in range(width) if names.get(column) not in unwanted]
        for unwanted in (set(), _NOT_INPUTS, {*_NOT_INPUTS, "y"})  # y is an axis, or a label
    ]
    return next((each for each in choices if len(each) in _row_widths(shapes)), choices[1])


def _named(wanted: Sequence[str], header: list[str], width: int) -> list[int]:
    """Each is a header, a number from 1, or a range such as 2-5."""
    columns: list[int] = []
    for name in map(str, wanted):
        span = re.fullmatch(r"(\d+)(?:-(\d+))?", name)
        if span and 1 <= int(span[1]) <= int(span[2] or span[1]) <= width:
            columns += range(int(span[1]) - 1, int(span[2] or span[1]))
        elif name in header[:width]:
            columns.append(header.index(name))
        else:
            headers = f", or {', '.join(header)}" if header else ""
            raise DataError(f"there is no column {name!r}; choose from 1 to {width}{headers}")
    return columns


def _numbers(row: Row, width: int, columns: Sequence[int], decimal_mark: str) -> Array:
    line, cells = row
    if len(cells) < width or any(cells[width:]):
        raise DataError(f"line {line} has {len(cells)} columns, and the first row {width}")
    for column in columns:
        cell = cells[column]
        if not _NUMBER.fullmatch(cell) or ("," in cell and decimal_mark != ","):
            raise DataError(
                f"line {line}, column {column + 1}: expected a number like 1234{decimal_mark}5, "
                f"not {cell!r}; --columns chooses the columns"
            )
    return np.array([float(cells[column].replace(",", ".")) for column in columns])
