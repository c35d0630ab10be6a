"""Delimited text, such as CSV: its separator, its rows and its cells."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from clevercsv import Detector
from pyarrow import csv as arrow_csv

from timesurl.data.files.cells import cell_kind
from timesurl.data.files.columns import TEXT
from timesurl.data.limits import check_cells
from timesurl.errors import InputError

# How much of a file's start is looked at to find its separator and its header.
HEAD_CHARACTERS = 2**16
HEAD_ROWS = 200
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")  # with its end, which the last line may lack


class Row(NamedTuple):
    line: int  # of the file, from 1
    cells: list[str]


def find_separator(text: str, decimal_mark: str | None) -> str:
    """The separator of the last lines of the file's head, which are below any title."""
    lines = text[:HEAD_CHARACTERS].splitlines()
    if len(text) > HEAD_CHARACTERS and len(lines) > 1:
        lines.pop()  # it is cut short
    lines = [line.replace("\0", "") for line in lines[:HEAD_ROWS] if line]
    sample = lines[-30:]

    stripped = [line.strip() for line in sample]
    has_other_sign = re.search("[\t;|,$€£¥%]", "".join(stripped))  # the space in `5 %` parts no cells
    if all(" " in line for line in stripped) and not has_other_sign:
        may_be_one_number = bool(stripped) and cell_kind(stripped[-1]) == "number"  # such as 1 234
        return "," if may_be_one_number else " "

    dialect = Detector().detect("\n".join(sample), delimiters=list("\t;|,"))
    separator = dialect.delimiter if dialect and dialect.delimiter else ","
    if separator == decimal_mark and separator not in lines[0]:
        return ";"  # the table is one column of decimal commas
    return separator


def split_rows(path: Path, text: str, separator: str) -> Iterator[Row]:
    """Every row with its cells stripped. This is lazy, so the first rows of a large file cost little."""
    lines = (match[0].strip(" ") for match in _LINE.finditer(text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield Row(reader.line_num, [cell.strip() for cell in cells])
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Is a quote left open?") from None


def filled_width(cells: Sequence[object]) -> int:
    """The number of cells up to the last one that holds something."""
    width = len(cells)
    while width and not cells[width - 1]:
        width -= 1
    return width


def read_cells(
    path: Path, text: str, separator: str, skip: int, width: int, fewest_cells: int | None
) -> pd.DataFrame:
    """The stripped cells below the first `skip` lines, without empty rows, indexed by their line numbers.

    A row may have from `fewest_cells` to `width` cells. If `fewest_cells` is None, it may have any number.
    """
    check_cells((text.count("\n") - skip) * width, path, "the table")
    # Arrow is fast, but only Python's reader skips padding, and tells `""` from an empty line.
    padded = separator == " " or ('"' in text and f'{separator} "' in text)
    if width > 1 and not padded:
        with suppress(pa.ArrowInvalid):  # rows of unequal length
            return _cells_by_arrow(text, separator, skip, width)
    return _cells_by_python(path, text, separator, skip, width, fewest_cells)


def _cells_by_arrow(text: str, separator: str, skip: int, width: int) -> pd.DataFrame:
    names = [str(position) for position in range(width)]
    table = arrow_csv.read_csv(
        pa.py_buffer(text.encode()),
        arrow_csv.ReadOptions(use_threads=False, block_size=2**24, skip_rows=skip, column_names=names),
        arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT.pyarrow_dtype)),
    )
    columns = [pc.utf8_trim_whitespace(column) for column in table.columns]
    cells = pd.DataFrame(
        {position: pd.arrays.ArrowExtensionArray(column) for position, column in enumerate(columns)}
    )
    cells.index += skip + 1
    filled_rows = np.any([np.asarray(pc.not_equal(column, "")) for column in columns], axis=0)
    return cells if filled_rows.all() else cells[filled_rows]


def _cells_by_python(
    path: Path, text: str, separator: str, skip: int, width: int, fewest_cells: int | None
) -> pd.DataFrame:
    rows = []
    for row in split_rows(path, text, separator):
        is_missing_value = width == 1 and len(row.cells) == 1  # `""`, for an empty line has no cell at all
        if row.line > skip and (any(row.cells) or is_missing_value):
            rows.append(row)
    if fewest_cells is None:
        width = max(len(row.cells) for row in rows)
    else:
        _check_lengths(path, rows, fewest_cells, width)
    check_cells(len(rows) * width, path, "the table")
    padded = [(row.cells + [""] * width)[:width] for row in rows]
    return pd.DataFrame(padded, index=[row.line for row in rows], dtype=TEXT)


def _check_lengths(path: Path, rows: list[Row], fewest_cells: int, width: int) -> None:
    """Refuse a row with too few or too many cells, whose values would land in the wrong columns."""
    if any(len(row.cells) >= fewest_cells for row in rows):
        # Last columns that are always empty may be left off some rows.
        fewest_cells = min(fewest_cells, max(filled_width(row.cells) for row in rows))
    for line, cells in rows:
        if len(cells) < fewest_cells or filled_width(cells) > width:
            cause = f"the row has {len(cells)} cells, but the table has {fewest_cells} columns"
            raise InputError(f"{path}, line {line}: {cause}. Leave missing values empty, and remove notes.")
