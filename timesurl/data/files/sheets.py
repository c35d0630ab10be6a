"""The table in a text file or workbook: its header and rows, without the titles and units around them."""

import csv
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path
from statistics import median_low
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from bs4 import UnicodeDammit
from clevercsv import Detector
from pandas.io.common import get_handle
from pyarrow import csv as arrow

from timesurl.data import limits
from timesurl.data.files.cells import column_kind, kind
from timesurl.data.files.names import listed, plain
from timesurl.data.files.options import Options
from timesurl.data.files.roles import HEADER_WORDS, looks_like_time
from timesurl.data.files.table import TEXT, RawTable
from timesurl.errors import InputError

_HEAD_ROWS = 200


def read_text(path: Path) -> str:
    try:
        with get_handle(path, "rb", compression="infer", is_text=False) as opened:
            blocks = iter(lambda: opened.handle.read(2**22), b"")
            data = b"".join(islice(blocks, limits.MAX_FILE_BYTES // 2**22 + 1))
    except (OSError, EOFError, ValueError, RuntimeError, BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: the file cannot be opened as one table ({error}).") from None
    limits.check_bytes(len(data), path)
    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def read_workbook(path: Path, options: Options) -> RawTable:
    try:
        with pd.ExcelFile(path, engine="openpyxl") as book:
            sheet, others = book.parse(header=None, dtype=str, na_filter=False), book.sheet_names[1:]
    except (BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise InputError(f"{path}: this is not a readable workbook ({error}).") from None
    table = parse(path, sheet.to_csv(header=False, index=False), options, mark=",")
    if others:
        table.notes.append(f"Left out the sheets after the first: {listed(others)}.")
    return table


def parse(path: Path, text: str, options: Options, mark: str = "", ragged: bool = False) -> RawTable:
    """`mark` is the separator, if it is known. If `ragged`, rows under no header may differ in length."""
    mark = mark or options.separator or _separator(text, options)
    head = list(islice(((line, row) for line, row in _rows(path, text, mark) if any(row)), _HEAD_ROWS))
    if not head:
        raise InputError(f"{path}: the file is empty.")
    start = _first_row([row for _, row in head])
    (line, first), below = head[start], [row for _, row in head[start + 1 :][:40]]
    if options.separator is None and all(len(row) == 1 and " " in row[0] for row in (first, *below)):
        raise InputError(f"{path}: set `separator` to 'space' if spaces part the cells, or else to ','.")
    kinds = [column_kind(row[at] for row in below if at < len(row)) for at in range(len(first))]
    named = _is_header(first, below, kinds, options)
    if start and not named:  # what looked like a title is a header that does not name every column
        start, named = start - 1, True
        above, names = head[start]
        if re.search(rf'\n"\d+"{re.escape(mark)}', text[: 2**16]):
            names = ["", *names]  # R quotes its row numbers, and gives them no name
        if len(names) != len(first) or not 0 < 2 * names.count("") <= len(names):
            hint = " If the commas are decimal marks, set `decimal` to ','." if len(names) == 1 else ""
            cause = f"line {above} names {_span(head[start][1])} columns, but line {line} has {_span(first)}"
            raise InputError(f"{path}: {cause}. Name every column, or remove the line.{hint}")
        line, first = above, names
    notes = [f"Left out {start} line(s) above the header."] if start else []
    for at, row in head[start + 1 :]:
        if not (named and _is_remark(row, kinds, near=at <= head[start][0] + 3)):
            break
        line = at
        notes.append(f"Left out line {at}, which holds units or remarks: {mark.join(row)[:40]!r}.")
    if len(first) > 1 and (end := _footer(text, mark, kinds[0] == "date")) < len(text):
        notes.append(f"Left out the text below the table, from {text[end:].strip()[:40]!r}.")
        text = text[:end]
    ragged = ragged and not named and kind(first[0]) not in ("date", "clock")
    needed = _span(first) if named else 0 if ragged else len(first)
    cells = _cells(path, text, mark, line if named else line - 1, needed, len(first))
    if cells.empty:
        raise InputError(f"{path}: there are no rows below the header.")
    if "\n" in cells.iloc[-1, -1] and not text[-80:].rstrip().endswith('"'):
        raise InputError(f"{path}, line {cells.index[-1]}: a quote is left open, and takes in later rows.")
    used = [any(column) for _, column in cells.items()]
    header = first if named else [str(at) for at in range(_span(used))]
    kept = [at for at, name in enumerate(header) if name or used[at]]
    names = _distinct([header[at] for at in kept])
    if renamed := [name for name in names if name not in header]:
        notes.append(f"Called columns with a repeated name, or none, {listed(renamed)}.")
    return RawTable(path, cells[kept].set_axis(names, axis=1), options, named, mark, notes)


def _distinct(names: list[str]) -> list[str]:
    """Names as pandas makes them: `x`, `x.1`. A second time or id may mean tables side by side, and stays."""
    seen, distinct = Counter[str](), []
    for name in names:
        role = looks_like_time(name) or plain(name) in HEADER_WORDS or kind(name) in ("number", "date")
        distinct.append(f"{name or 'Unnamed'}.{seen[name]}" if seen[name] and not role else name)
        seen[name] += 1
    return distinct


def _separator(text: str, options: Options) -> str:
    """Told from the last whole lines of the file's head, which are below any title."""
    lines = text[: 2**16].splitlines()
    whole = lines[:-1] if len(text) > 2**16 and len(lines) > 1 else lines
    sample = [line.replace("\0", "") for line in whole[:_HEAD_ROWS] if line]
    last = [line.strip() for line in sample[-30:]]
    if all(" " in line for line in last) and not re.search("[\t;|,$€£¥%]", "".join(last)):
        return "," if last and kind(last[-1]) == "number" else " "  # 1 234 may be one number
    dialect = Detector().detect("\n".join(sample[-30:]), delimiters=list("\t;|,"))
    mark = getattr(dialect, "delimiter", "") or ","
    one_column = mark == options.decimal and mark not in "".join(sample[:1])
    return ";" if one_column else mark


def _first_row(rows: list[list[str]]) -> int:
    """The place of the first row that holds data, or is as wide as the rows far below it."""
    lower = rows[len(rows) // 2 :]
    usual, widest = median_low(map(_span, lower)), max(map(len, [*lower, *filter(_is_data, rows[1:4])]))
    fitting = [at for at, row in enumerate(rows) if _is_data(row) or usual <= _span(row) <= widest]
    at = fitting[0]
    if _is_data(rows[at]) and all(kind(row[0]) == "date" for row in lower):
        # Numbers that come before both a header and the first date only describe the site or the export.
        above = takewhile(lambda at: kind(rows[at][0]) != "date", fitting)
        at = next((at for at in above if not _is_data(rows[at])), at)
    grouping = "" in rows[at] and not _is_data(rows[at])  # headings that each span several columns
    return at + 1 if grouping and len(rows) > at + 2 and set(map(kind, rows[at + 1])) == {"word"} else at


def _is_remark(row: list[str], columns: list[str], near: bool) -> bool:
    """Whether a row under the header is a comment or, `near` the header, holds units or further names."""
    pairs = list(zip((kind(cell.strip("$€£¥% ") or cell) for cell in row), columns, strict=False))
    if near and pairs[0] == ("word", "date") and not re.search(r"\d", row[0]):  # such as `height,2,10`
        return True
    odd = near and any((cell == "missing") == (column in ("word", "date")) for cell, column in pairs)
    return (odd or row[0].startswith("#")) and not any(cell in ("number", "date") for cell, _ in pairs)


def _footer(text: str, mark: str, dated: bool) -> int:
    """Where the last lines begin, if they hold words but no number or time, or the totals of `dated` rows."""
    footer = start = len(text)
    while start := text.rfind("\n", 0, (end := start) - 1) + 1:
        cells = [cell.strip().strip('"') for cell in text[start:end].split(mark)]
        kinds = set(map(kind, cells))
        if dated and "number" in kinds and plain(cells[0]) in ("", "total", "totals", "grand total"):
            return start
        if kinds & {"number", "date", "clock"} or text.count('"', start, end) % 2:
            break
        footer = start if "word" in kinds else footer
    return footer


def _cells(path: Path, text: str, mark: str, skip: int, needed: int, width: int) -> pd.DataFrame:
    """The stripped text after line `skip`, by line number. With no cells `needed`, rows have any length."""
    limits.check_cells((text.count("\n") - skip) * width, path, "the table")
    # Arrow is fast, but only Python's reader skips padding, and tells `""` from an empty line.
    if width > 1 and mark != " " and not ('"' in text and f'{mark} "' in text):
        with suppress(pa.ArrowInvalid):  # rows of unequal length
            names = list(map(str, range(width)))
            read = arrow.read_csv(
                pa.py_buffer(text.encode()),
                arrow.ReadOptions(use_threads=False, block_size=2**24, skip_rows=skip, column_names=names),
                arrow.ParseOptions(delimiter=mark, newlines_in_values=True, ignore_empty_lines=False),
                arrow.ConvertOptions(column_types=dict.fromkeys(names, TEXT.pyarrow_dtype)),
            )
            columns = [pc.utf8_trim_whitespace(column) for column in read.columns]
            filled = np.any([np.asarray(pc.not_equal(column, "")) for column in columns], axis=0)
            cells = pd.DataFrame(dict(enumerate(map(pd.arrays.ArrowExtensionArray, columns))))
            cells.index += skip + 1
            return cells if filled.all() else cells[filled]
    below = ((line, row) for line, row in _rows(path, text, mark) if line > skip)
    rows = {line: row for line, row in below if any(row) or len(row) == width == 1}
    width = width if needed else max(map(len, rows.values()))
    if any(len(row) >= needed for row in rows.values()):  # a last column that is always empty may be cut
        needed = min(needed, max(map(_span, rows.values())))
    for line, row in rows.items():
        if len(row) < needed or _span(row) > width:
            cause = f"the row has {len(row)} cells, but the table has {needed} columns"
            raise InputError(f"{path}, line {line}: {cause}. Leave missing values empty, and remove notes.")
    limits.check_cells(len(rows) * width, path, "the table")
    return pd.DataFrame([(row + [""] * width)[:width] for row in rows.values()], list(rows), dtype=TEXT)


def _rows(path: Path, text: str, mark: str) -> Iterator[tuple[int, list[str]]]:
    lines = (found[0].strip(" ") for found in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))
    reader = csv.reader(lines, delimiter=mark, skipinitialspace=True)
    try:
        yield from ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Is a quote left open?") from None


def _span(row: list[str] | list[bool]) -> int:
    """The number of cells up to the last one that holds something."""
    return next((at for at in range(len(row), 0, -1) if row[at - 1]), 0)


def _is_data(row: list[str]) -> bool:
    filled = [kind(cell) for cell in row if cell]
    return filled[0] in ("number", "date") or 2 * filled.count("number") > len(filled)


def _is_header(first: list[str], below: list[list[str]], columns: list[str], options: Options) -> bool:
    """`columns` holds the kind of each column below the `first` row."""
    kinds = [kind(cell) for cell in first]
    numbers = [cell for cell, found in zip(first, kinds, strict=True) if found == "number"]
    words = [(at, cell) for at, cell in enumerate(first) if kinds[at] == "word"]
    if numbers and any(row[at : at + 1] == [cell] for at, cell in words[:3] for row in below):
        return False  # a class or id that comes again below
    known = {*map(plain, options.names), *HEADER_WORDS}
    if any(plain(cell) in known for _, cell in words) or first == ["", *map(str, range(len(first) - 1))]:
        return True
    if len(numbers) >= 3 and all(cell.isdecimal() for cell in numbers):  # steps named 0, 1, 2 or 2001, 2002
        counted = set(np.diff([float(cell) for cell in numbers])) == {1}
        if counted and (words or numbers[0] == "0"):
            return True
    if kinds[0] in ("number", "date") and (numbers or len(first) == 1):
        return False
    pairs = (pair for pair in zip(kinds, columns, strict=True) if pair[0] not in ("number", "missing"))
    return not numbers or any(column not in (found, "word", "missing") for found, column in pairs)
