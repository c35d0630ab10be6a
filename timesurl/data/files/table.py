"""A user's table, whatever its file format, with conversions whose errors name the line and the value."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from timesurl.data.files import cells
from timesurl.data.files.delimited import TEXT, Shape, read_cells
from timesurl.data.limits import check_cells, check_file
from timesurl.errors import InputError

_SAMPLE_CELLS = 60


@dataclass(frozen=True)
class Table:
    path: Path
    columns: dict[str, np.ndarray | pd.DatetimeIndex]  # text, unless the file's format has types
    lines: np.ndarray  # (rows,) where each row stands in the file
    named: bool = True  # False where there is no header, and columns are called 0, 1, ...
    delimiter: str = ""  # empty for binary formats
    decimal: str | None = None

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.path}, {self.place(row)}: {cause}")

    def place(self, row: int) -> str:
        return f"{'line' if self.delimiter else 'row'} {self.lines[row]}"

    def find(self, name: object) -> str:
        return find_name(name, list(self.columns), self.path)

    def text(self, name: str) -> np.ndarray:
        column = self.columns[name]
        if isinstance(column, pd.DatetimeIndex):
            return np.where(column.isna(), "", column.astype(str)).astype(TEXT)
        return as_text(column)

    def filled_text(self, name: str) -> np.ndarray:
        text = self.text(name)
        if (empty := text == "").any():
            raise self.error(empty.argmax(), f"column {name!r} is empty. Fill it in or remove the row.")
        return text

    @cached_property
    def kinds(self) -> dict[str, str]:
        """Each column's kind: number, date, clock, word or missing."""
        return {name: _kind(column) for name, column in self.columns.items()}

    def numbers(self, names: Sequence[str]) -> np.ndarray:
        """(rows, columns) float64, with NaN for missing."""
        mark = self.decimal or self._decimal_mark(names)
        values = np.empty((len(self.lines), len(names)))
        for at, name in enumerate(names):
            values[:, at] = self._parse(name, mark)
        if (infinite := np.isinf(values)).any():
            row, at = np.argwhere(infinite)[0]
            raise self.error(row, f"column {names[at]!r} is infinite. Correct it or leave the cell empty.")
        return values

    def _parse(self, name: str, mark: str) -> np.ndarray:
        column = self.columns[name]
        if column.dtype.kind in "biuf":
            return np.asarray(column)
        text = self.text(name)
        if mark == ".":
            try:
                return np.where(text == "", "nan", text).astype(float)
            except ValueError:
                pass  # grouped thousands, other words for missing, or a fault: go cell by cell
        values = np.full(len(text), np.nan)
        for row, cell in enumerate(text.tolist()):
            if cells.NUMBER[mark].fullmatch(cell):
                values[row] = float(cell.translate(cells.TO_PYTHON[mark]))
            elif cell.lower() not in cells.MISSING:
                raise self.error(
                    row,
                    f"{cell[:60]!r} in column {name!r} is not a number with the decimal mark {mark!r}. "
                    "Correct it, leave the cell empty, or list the value columns in `columns`.",
                )
        return values

    def _decimal_mark(self, names: Sequence[str]) -> str:
        """One mark serves the whole file, so any number that can be read only one way settles it."""
        if proven := self._proven_mark:
            return proven
        for name in names:
            for found in cells.EITHER.finditer(self._joined(name)):
                # Only a semicolon file puts a point in doubt.
                if "," in found[0] or self.delimiter == ";":
                    raise self.error(
                        found.string.count("\n", 0, found.start()),
                        f"{found[0]!r} in column {name!r} may have a decimal mark or a thousands mark. "
                        "Set `decimal` to '.' or ','.",
                    )
        return "."

    @cached_property
    def _proven_mark(self) -> str | None:
        for name in (name for name, kind in self.kinds.items() if kind == "number"):
            joined = self._joined(name)
            proofs = [
                (found.start(), mark)
                for mark, proof in cells.PROOF.items()
                if mark in joined and (found := proof.search(joined))
            ]
            if proofs:
                return min(proofs)[1]
        return None

    def _joined(self, name: str) -> str:
        return "\n".join(self.columns[name].tolist()) if self.columns[name].dtype.kind == "T" else ""


class MissingColumn(InputError):
    def __init__(self, name: object, names: Sequence[str], source: Path) -> None:
        super().__init__(
            f"{source}: {str(name)!r} does not name one of the columns, which are {listed(names)}."
        )
        self.name = name


def find_name(name: object, names: Sequence[str], source: Path) -> str:
    """The one of `names` that is meant, whatever its case and spacing."""
    matches = [name] if name in names else [one for one in names if cells.plain(one) == cells.plain(name)]
    if len(matches) != 1:
        raise MissingColumn(name, names, source)
    return str(matches[0])


def listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:12])) + (", ..." if len(names) > 12 else "")


def as_text(values: np.ndarray) -> np.ndarray:
    """Whole numbers lose their `.0`, so that a class or id is the same in every format."""
    if values.dtype.kind != "f":
        return values.astype(TEXT, copy=False)
    spelt = ["" if value != value else repr(value).removesuffix(".0") for value in values.tolist()]
    return np.array(spelt, dtype=TEXT)


def _kind(column: np.ndarray | pd.DatetimeIndex) -> str:
    if isinstance(column, pd.DatetimeIndex):
        return "date"
    if column.dtype.kind != "T":
        return "missing" if np.isnan(column).all() else "number"
    filled = np.flatnonzero(column != "")
    sample = filled[np.unique(np.linspace(0, len(filled) - 1, min(len(filled), _SAMPLE_CELLS)).astype(int))]
    found = cells.column_kind(column[sample].tolist())
    return cells.column_kind(set(column.tolist())) if found == "missing" else found


def read_delimited(path: Path, shape: Shape, decimal: str | None, ragged: bool = False) -> Table:
    text, lines = read_cells(path, shape, ragged)
    header = shape.header or [""] * text.shape[1]
    kept = [at for at, name in enumerate(header) if name or (text[:, at] != "").any()]
    if not shape.header and kept:  # only the empty columns at the end are not part of the table
        kept = list(range(kept[-1] + 1))
    names = [header[at] if shape.header else str(at) for at in kept]
    columns = _by_name(path, names, [text[:, at] for at in kept])
    return Table(path, columns, lines, shape.header is not None, shape.delimiter, decimal)


def read_parquet(path: Path, decimal: str | None) -> Table:
    from pyarrow import ArrowException, parquet  # not on every compute node

    check_file(path)
    try:
        about = parquet.read_metadata(path)
        check_cells(about.num_rows * about.num_columns, path, "the table")
        frame = parquet.ParquetFile(path).read().to_pandas()
    except (ArrowException, OSError) as error:
        raise InputError(f"{path}: this is not a readable Parquet file ({error}).") from None
    if frame.empty:
        raise InputError(f"{path}: the table has no rows.")
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":  # an unnamed count is only row numbers
        frame = frame.reset_index(allow_duplicates=True)
    names = [str(name).strip() for name in frame.columns]
    columns = _by_name(path, names, [_typed(column) for _, column in frame.items()])
    return Table(path, columns, np.arange(1, len(frame) + 1), decimal=decimal)


def from_array(path: Path, values: np.ndarray) -> Table:
    """A (rows, columns) array as a table without a header."""
    columns = {str(at): column for at, column in enumerate(values.T)}
    return Table(path, columns, np.arange(1, len(values) + 1), named=False)


def _typed(column: pd.Series) -> np.ndarray | pd.DatetimeIndex:
    if column.dtype.kind == "M":
        return pd.DatetimeIndex(column)
    if column.dtype.kind in "iu" and not column.hasnans:
        return column.to_numpy(dtype="int64")
    if column.dtype.kind in "iuf":
        return column.to_numpy(dtype=float, na_value=np.nan)
    spelt = ["" if gap else str(cell).strip() for cell, gap in zip(column, column.isna(), strict=True)]
    return np.array(spelt, dtype=TEXT)


def _by_name(path: Path, names: list[str], columns: list) -> dict[str, np.ndarray | pd.DatetimeIndex]:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{path}: {count} columns are named {name!r}. Give each its own name.")
    return dict(zip(names, columns, strict=True))
