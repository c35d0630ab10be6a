"""The table in a text file or a workbook."""

import zlib
from collections import Counter
from pathlib import Path
from zipfile import BadZipFile

import pandas as pd
from bs4 import UnicodeDammit
from pandas.io.common import get_handle

from timesurl.data import limits
from timesurl.data.files.cells import cell_kind
from timesurl.data.files.delimited import filled_width, find_separator, read_cells
from timesurl.data.files.margins import Top, find_footer, find_top
from timesurl.data.files.names import listed, plain
from timesurl.data.files.options import Options
from timesurl.data.files.table import RawTable
from timesurl.data.files.usual_names import HEADER_WORDS, looks_like_time
from timesurl.errors import InputError

_BLOCK_BYTES = 2**22


def read_text(path: Path) -> str:
    """The text of a file, which may be compressed."""
    try:
        data = _unpacked(path)
    except (OSError, EOFError, ValueError, RuntimeError, BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: the file cannot be opened as one table ({error}).") from None
    limits.check_bytes(len(data), path)
    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def _unpacked(path: Path) -> bytes:
    """A file's bytes. Reading stops just past the limit, since a small archive can unpack to any size."""
    blocks, size = [], 0
    with get_handle(path, "rb", compression="infer", is_text=False) as opened:
        while size <= limits.MAX_FILE_BYTES and (block := opened.handle.read(_BLOCK_BYTES)):
            blocks.append(block)
            size += len(block)
    return b"".join(blocks)


def read_workbook(path: Path, options: Options) -> RawTable:
    """The first sheet of a workbook. It is read as CSV text, since it has the same titles and totals."""
    try:
        with pd.ExcelFile(path, engine="openpyxl") as book:
            sheet = book.parse(header=None, dtype=str, na_filter=False)
            other_sheets = book.sheet_names[1:]
    except (BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise InputError(f"{path}: this is not a readable workbook ({error}).") from None
    table = parse(path, sheet.to_csv(header=False, index=False), options, separator=",")
    if other_sheets:
        table.notes.append(f"Left out the sheets after the first: {listed(other_sheets)}.")
    return table


def parse(path: Path, text: str, options: Options, separator: str = "", ragged: bool = False) -> RawTable:
    """The table in a text, without the titles, units and totals around it.

    If `ragged`, rows under no header may differ in length, as the series of a UCR file do.
    """
    separator = separator or options.separator or find_separator(text, options.decimal)
    top = find_top(path, text, separator, options)
    width, notes = len(top.first_row), list(top.notes)
    if width > 1:
        footer = find_footer(text, separator, dated=top.column_kinds[0] == "date")
        if footer < len(text):
            notes.append(f"Left out the text below the table, from {text[footer:].strip()[:40]!r}.")
            text = text[:footer]

    cells = read_cells(path, text, separator, top.lines_above_data, width, _fewest_cells(top, ragged))
    if cells.empty:
        raise InputError(f"{path}: there are no rows below the header.")
    if "\n" in cells.iloc[-1, -1] and not text[-80:].rstrip().endswith('"'):
        raise InputError(f"{path}, line {cells.index[-1]}: a quote is left open, and takes in later rows.")

    cells, renamed = _with_names(cells, top)
    if renamed:
        notes.append(f"Called columns with a repeated name, or none, {listed(renamed)}.")
    return RawTable(path, cells, options, top.is_header, separator, notes)


def _fewest_cells(top: Top, ragged: bool) -> int | None:
    """How many cells a row must have, or None if it may have any number."""
    if top.is_header:
        return filled_width(top.first_row)
    if ragged and cell_kind(top.first_row[0]) not in ("date", "clock"):
        return None
    return len(top.first_row)


def _with_names(cells: pd.DataFrame, top: Top) -> tuple[pd.DataFrame, list[str]]:
    """Name the columns, and drop those with neither a name nor a value. Also returns the names made up."""
    has_values = [any(column) for _, column in cells.items()]
    header = top.first_row if top.is_header else [str(column) for column in range(filled_width(has_values))]
    kept = [column for column, name in enumerate(header) if name or has_values[column]]
    names = _distinct([header[column] for column in kept])
    return cells[kept].set_axis(names, axis=1), [name for name in names if name not in header]


def _distinct(names: list[str]) -> list[str]:
    """Names as pandas makes them: `x`, `x.1`.

    A second time, id or step may mean two tables side by side. It keeps its name, so the table is refused.
    """
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        if seen[name] and not _has_role(name):
            distinct.append(f"{name or 'Unnamed'}.{seen[name]}")
        else:
            distinct.append(name)
        seen[name] += 1
    return distinct


def _has_role(name: str) -> bool:
    return looks_like_time(name) or plain(name) in HEADER_WORDS or cell_kind(name) in ("number", "date")
