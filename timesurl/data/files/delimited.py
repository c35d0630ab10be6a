"""Splitting a CSV-like file into a header and rows of text, as spreadsheets and loggers save it."""

import csv
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain, islice
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

import numpy as np

from timesurl.data.files.cells import column_kind, kind, plain
from timesurl.data.formats import opened_text
from timesurl.data.limits import check_cells
from timesurl.errors import InputError

TEXT = np.dtypes.StringDType()
_HEAD_ROWS = 40
_CHUNK_CELLS = 200_000

Row = tuple[int, list[str]]  # the line number and the cells


class Shape(NamedTuple):
    delimiter: str
    header: list[str] | None
    first_line: int  # of the data
    width: int


def find_shape(path: Path, known_names: Collection[str], decimal: str | None) -> Shape:
    """Read the top of a file. A row that holds one of `known_names` is a header."""
    delimiter = _delimiter(path, decimal)
    head = [
        (line, [cell.strip() for cell in row]) for line, row in islice(_rows(path, delimiter), _HEAD_ROWS)
    ]
    if not head:
        raise InputError(f"{path}: the file is empty.")
    usual = median_low(_span(row) for _, row in head[len(head) // 2 :])
    widest = max(len(row) for _, row in head[len(head) // 2 :])
    start = next(at for at, (_, row) in enumerate(head) if not _is_title(row, usual, widest))
    (line, first), below = head[start], [row for _, row in head[start + 1 :]]
    if _is_header(first, below, known_names):
        return Shape(delimiter, first, line + 1, len(first))
    if start:  # what looked like a title is a header that does not fit the rows
        above, row = head[start - 1]
        hint = " If the commas are decimal marks, set `decimal` to ','." if delimiter == "," else ""
        raise InputError(
            f"{path}: line {above} names {_span(row)} columns, but line {line} has {_span(first)}. "
            f"Name every column, or remove the line.{hint}"
        )
    return Shape(delimiter, None, line, len(first))


def read_cells(path: Path, shape: Shape, ragged: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The stripped text (rows, columns) and each row's line number. `ragged` rows may end early."""
    if ragged:
        shape = shape._replace(width=max(len(row) for _, row in _rows(path, shape.delimiter)))
    with path.open("rb") as file:
        count = sum(block.count(b"\n") for block in iter(lambda: file.read(2**22), b""))
    check_cells(count * shape.width, path, "the table")
    needed = 0 if ragged else _span(shape.header) if shape.header else shape.width
    rows = (
        row for row in _rows(path, shape.delimiter, one_column=shape.width == 1) if row[0] >= shape.first_line
    )
    blocks, lines = [], []
    while chunk := list(islice(rows, _CHUNK_CELLS // shape.width + 1)):
        for line, row in chunk:
            if len(row) != shape.width:
                if len(row) < needed or _span(row) > shape.width:
                    raise InputError(
                        f"{path}, line {line}: the row has {len(row)} cells, but the table has {needed} "
                        "columns. Leave an empty cell for each missing value, and remove any notes."
                    )
                row[:] = (row + [""] * shape.width)[: shape.width]
        cells = list(map(str.strip, chain.from_iterable(row for _, row in chunk)))
        blocks.append(np.array(cells, dtype=TEXT).reshape(-1, shape.width))
        lines.append(np.array([line for line, _ in chunk]))
    if not blocks:
        raise InputError(f"{path}: there are no rows below the header.")
    return np.concatenate(blocks), np.concatenate(lines)


def _rows(path: Path, delimiter: str, strict: bool = True, one_column: bool = False) -> Iterator[Row]:
    """The rows that hold something. In a single column, `""` is how a missing value is saved."""
    with opened_text(path, newline="") as file:
        reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
        line = 0
        try:
            for row in reader:
                line = reader.line_num
                if (one_column and row == [""]) or "".join(row).strip():
                    yield line, row
        except csv.Error as error:
            if strict:
                raise InputError(f"{path}, line {line + 1}: {error}. Is a quote left open?") from None


def _delimiter(path: Path, decimal: str | None) -> str:
    # The comma comes last: it also splits decimal commas, whereas the others have no second use.
    for delimiter in "\t;|,":
        widths = [len(row) for _, row in islice(_rows(path, delimiter, strict=False), _HEAD_ROWS)]
        if not widths or Counter(widths[len(widths) // 2 :]).most_common(1)[0][0] == 1:
            continue
        one_column = delimiter == decimal and widths[0] == 1 and max(widths) == 2
        if not one_column:
            return delimiter
    return ";" if decimal == "," else ","


def _span(row: list[str]) -> int:
    """The number of cells up to the last one that holds something."""
    return next((at for at in range(len(row), 0, -1) if row[at - 1].strip()), 0)


def _is_title(row: list[str], usual: int, widest: int) -> bool:
    filled = [kind(cell) for cell in row if cell]
    is_data = filled and (filled[0] in ("number", "date") or 2 * filled.count("number") > len(filled))
    return not is_data and not usual <= _span(row) <= widest


def _is_header(first: list[str], below: list[list[str]], known_names: Collection[str]) -> bool:
    kinds = [kind(cell) for cell in first]
    columns = [[row[at] for row in below if at < len(row)] for at in range(len(first))]
    numbers = [cell for cell, found in zip(first, kinds, strict=True) if found == "number"]
    words = [(cell, columns[at]) for at, cell in enumerate(first) if kinds[at] == "word"]
    if any(cell in column for cell, column in words[:3]) and numbers:
        return False  # a class or id that comes again below
    if any(plain(cell) in known_names for cell, _ in words):
        return True
    if len(numbers) >= 3 and all(cell.isdecimal() for cell in numbers):  # steps named 0, 1, 2 or 2001, 2002
        counted = set(np.diff([float(cell) for cell in numbers])) == {1}
        if counted and (words or numbers[0] == "0"):
            return True
    if kinds[0] in ("number", "date") and (numbers or len(first) == 1):
        return False
    return not numbers or any(
        found != "missing" and column_kind(column) not in (found, "word", "missing")
        for found, column in zip(kinds, columns, strict=True)
        if found != "number"
    )
