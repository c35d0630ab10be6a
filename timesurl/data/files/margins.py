"""Telling a table's data from what stands around it: titles, the header, units, remarks and totals."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median_low

import numpy as np

from timesurl.data.files.cells import cell_kind, column_kind
from timesurl.data.files.delimited import HEAD_CHARACTERS, HEAD_ROWS, Row, filled_width, split_rows
from timesurl.data.files.names import plain
from timesurl.data.files.options import Options
from timesurl.data.files.usual_names import HEADER_WORDS
from timesurl.errors import InputError

_SAMPLED_ROWS = 40  # below the first row, to tell each column's kind
_LINES_OF_UNITS = 3  # how far below the header a row of units may stand
_TOTALS = ("", "total", "totals", "grand total")  # what a row of totals has in place of its date


@dataclass(frozen=True)
class Top:
    """How a table begins."""

    first_row: list[str]  # the header, or else the first row of data
    is_header: bool
    lines_above_data: int
    column_kinds: list[str]
    notes: list[str]  # on the lines that were left out


def find_top(path: Path, text: str, separator: str, options: Options) -> Top:
    """Find the table's first row below any title, and whether it is a header."""
    filled_rows = (row for row in split_rows(path, text, separator) if any(row.cells))
    head = list(islice(filled_rows, HEAD_ROWS))
    if not head:
        raise InputError(f"{path}: the file is empty.")
    start = _first_table_row([row.cells for row in head])
    first = head[start].cells
    below = [row.cells for row in head[start + 1 : start + 1 + _SAMPLED_ROWS]]
    if options.separator is None and all(len(row) == 1 and " " in row[0] for row in (first, *below)):
        raise InputError(f"{path}: set `separator` to 'space' if spaces part the cells, or else to ','.")
    kinds = _column_kinds(below, len(first))

    if not _is_header(first, below, kinds, options):
        if start == 0:
            return Top(
                first, is_header=False, lines_above_data=head[0].line - 1, column_kinds=kinds, notes=[]
            )
        # What looked like the last line of a title is a header that does not name every column.
        start -= 1
        first = _completed_header(path, text, separator, head[start], head[start + 1])

    notes = [f"Left out {start} line(s) above the header."] if start else []
    header_line = last_line = head[start].line
    for line, cells in head[start + 1 :]:
        if not _is_remark(cells, kinds, near_header=line <= header_line + _LINES_OF_UNITS):
            break
        notes.append(f"Left out line {line}, which holds units or remarks: {separator.join(cells)[:40]!r}.")
        last_line = line
    return Top(first, is_header=True, lines_above_data=last_line, column_kinds=kinds, notes=notes)


def find_footer(text: str, separator: str, dated: bool) -> int:
    """Where the text below the table begins, or the length of the text if there is none.

    A footer is the last lines that hold words but no number or time. If the first column is `dated`, a last
    row of totals belongs to it too.
    """
    footer = len(text)
    for start, line in _lines_from_the_end(text):
        cells = [cell.strip().strip('"') for cell in line.split(separator)]
        kinds = {cell_kind(cell) for cell in cells}
        if dated and "number" in kinds and plain(cells[0]) in _TOTALS:
            return start
        ends_a_quoted_cell = line.count('"') % 2 == 1
        if kinds & {"number", "date", "clock"} or ends_a_quoted_cell:
            break
        if "word" in kinds:
            footer = start
    return footer


def _lines_from_the_end(text: str) -> Iterator[tuple[int, str]]:
    """Each line but the first, with the position at which it starts."""
    end = len(text)
    while (start := text.rfind("\n", 0, end - 1) + 1) > 0:
        yield start, text[start:end]
        end = start


def _column_kinds(rows: list[list[str]], width: int) -> list[str]:
    return [column_kind(row[column] for row in rows if column < len(row)) for column in range(width)]


def _is_data(row: list[str]) -> bool:
    """Whether a row begins with a number or a date, or is mostly numbers."""
    kinds = [cell_kind(cell) for cell in row if cell]
    return kinds[0] in ("number", "date") or 2 * kinds.count("number") > len(kinds)


def _first_table_row(rows: list[list[str]]) -> int:
    """The position of the first row that holds data, or is as wide as the rows far below it."""
    lower_half = rows[len(rows) // 2 :]
    early_data = [row for row in rows[1:4] if _is_data(row)]
    usual_width = median_low(filled_width(row) for row in lower_half)
    largest_width = max(len(row) for row in lower_half + early_data)
    candidates = [
        position
        for position, row in enumerate(rows)
        if _is_data(row) or usual_width <= filled_width(row) <= largest_width
    ]
    start = candidates[0]
    if _is_data(rows[start]) and all(cell_kind(row[0]) == "date" for row in lower_half):
        # Numbers that come before both a header and the first date only describe the site or the export.
        for position in candidates:
            if cell_kind(rows[position][0]) == "date":
                break
            if not _is_data(rows[position]):
                start = position
                break
    if len(rows) > start + 2 and _groups_columns(rows[start], rows[start + 1]):
        return start + 1
    return start


def _groups_columns(row: list[str], next_row: list[str]) -> bool:
    """Whether a row holds headings that each span several columns, above the columns' own names."""
    return "" in row and not _is_data(row) and all(cell_kind(cell) == "word" for cell in next_row)


def _is_header(first: list[str], below: list[list[str]], column_kinds: list[str], options: Options) -> bool:
    """Whether the `first` row names the columns, judged by the rows `below` it and their columns' kinds."""
    kinds = [cell_kind(cell) for cell in first]
    numbers = [cell for cell, kind in zip(first, kinds, strict=True) if kind == "number"]
    words = {column: cell for column, cell in enumerate(first) if kinds[column] == "word"}

    if numbers and _comes_again(words, below):
        return False
    known_names = {plain(name) for name in (*options.names, *HEADER_WORDS)}
    if any(plain(word) in known_names for word in words.values()):
        return True
    pandas_default = ["", *(str(column) for column in range(len(first) - 1))]
    if first == pandas_default:
        return True
    if _counts_up(numbers) and (words or numbers[0] == "0"):  # steps named 0, 1, 2 or 2001, 2002, 2003
        return True
    if kinds[0] in ("number", "date") and (numbers or len(first) == 1):
        return False
    if not numbers:
        return True
    # Some names are numbers. The row is a header if another of its cells is unlike the column below it.
    return any(
        kind not in ("number", "missing") and kind_below not in (kind, "word", "missing")
        for kind, kind_below in zip(kinds, column_kinds, strict=True)
    )


def _comes_again(words: dict[int, str], below: list[list[str]]) -> bool:
    """Whether one of the first words stands lower in its column too, as a class or an id does."""
    first_words = islice(words.items(), 3)
    return any(column < len(row) and row[column] == word for column, word in first_words for row in below)


def _counts_up(numbers: list[str]) -> bool:
    """Whether these are three or more whole numbers that rise by one."""
    if len(numbers) < 3 or not all(number.isdecimal() for number in numbers):
        return False
    return bool((np.diff([float(number) for number in numbers]) == 1).all())


def _completed_header(path: Path, text: str, separator: str, header: Row, first_data: Row) -> list[str]:
    """The names of a header that leaves some columns unnamed. At least half of them must have a name."""
    names = header.cells
    written_by_r = re.search(rf'\n"\d+"{re.escape(separator)}', text[:HEAD_CHARACTERS])
    if written_by_r:  # R quotes its row numbers, and gives them no cell in the header
        names = ["", *names]
    if len(names) == len(first_data.cells) and 0 < 2 * names.count("") <= len(names):
        return names
    cause = (
        f"line {header.line} names {filled_width(header.cells)} columns, "
        f"but line {first_data.line} has {filled_width(first_data.cells)}"
    )
    hint = " If the commas are decimal marks, set `decimal` to ','." if len(names) == 1 else ""
    raise InputError(f"{path}: {cause}. Name every column, or remove the line.{hint}")


def _is_remark(row: list[str], column_kinds: list[str], near_header: bool) -> bool:
    """Whether a row under the header is a comment or, near the header, holds units or further names."""
    # A currency sign alone is a unit, but `$5` is a number.
    kinds = [cell_kind(cell.strip("$€£¥% ") or cell) for cell in row[: len(column_kinds)]]
    word_for_date = kinds[0] == "word" and column_kinds[0] == "date" and not re.search(r"\d", row[0])
    if near_header and word_for_date:  # such as `height,2,10`
        return True
    if "number" in kinds or "date" in kinds:
        return False
    if row[0].startswith("#"):
        return True
    return near_header and any(map(_suggests_units, kinds, column_kinds))


def _suggests_units(kind: str, kind_below: str) -> bool:
    """A row of units is empty above the dates and the ids, and filled above the values."""
    if kind_below in ("word", "date"):
        return kind == "missing"
    return kind != "missing"
