"""A user's table, whatever its file format, with conversions whose errors name the line and the value."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import chain
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from timesurl.data.files.cells import GROUPS, MISSING, NUMBER, POINT_ZERO, column_kind
from timesurl.data.files.names import find_name
from timesurl.data.files.options import Options
from timesurl.data.limits import check_cells
from timesurl.errors import InputError

TEXT = pd.ArrowDtype(pa.string())
_EITHER = "[-+\u2212]?[1-9][0-9]{0,2}[.,][0-9]{3}$"  # a number whose mark may be decimal or of thousands


@dataclass
class RawTable:
    path: Path
    cells: pd.DataFrame  # text, unless the file's format has types; the index is the line in the file
    options: Options
    named: bool = True  # False where there is no header, and columns are called 0, 1, ...
    separator: str = ""  # empty for binary formats
    notes: list[str] = field(default_factory=list)  # sentences on what was left out, merged or inferred
    proven_format: str | None = None  # of dates whose order of day and month the file itself showed

    def __post_init__(self) -> None:
        for name in self.cells.columns[self.cells.columns.duplicated()]:
            count = sum(self.cells.columns == name)
            raise InputError(f"{self.path}: {count} columns are named {name!r}. Rename them.")

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.path}, {self.place(row)}: {cause}")

    def place(self, row: int) -> str:
        return f"{'line' if self.separator else 'row'} {self.cells.index[row]}"

    def find(self, name: object) -> str:
        return find_name(name, list(self.cells), self.path)

    def text(self, name: str) -> pd.Series:
        return as_text(self.cells[name])

    def filled_text(self, name: str) -> pd.Series:
        text = self.text(name)
        if (empty := text == "").any():
            raise self.error(empty.argmax(), f"column {name!r} is empty. Fill it in or remove the row.")
        return text

    def joined(self, names: Sequence[str]) -> pd.Series:
        """The id that these columns make together. Ids that look the same get their commonest spelling."""
        ids = reduce(lambda left, right: left + "/" + right, map(self.filled_text, names))
        usual, found = dict[str, str](), ids.value_counts().index
        spelt = {one: usual.setdefault(" ".join(normalize("NFC", one).split()), one) for one in found}
        return ids if len(usual) == len(spelt) else ids.map(spelt).astype(ids.dtype)

    def repeats(self, names: list[str]) -> bool:
        return bool(names) and self.cells.duplicated(names).any()

    @cached_property
    def kinds(self) -> dict[str, str]:
        """Each column's kind: number, date, clock, word or missing."""
        return {name: _kind(column) for name, column in self._bare.items()}

    def holding(self, kind: str, names: Sequence[str]) -> list[str]:
        return [name for name in names if self.kinds[name] == kind]

    def numbers(self, names: Sequence[str]) -> np.ndarray:
        """(rows, columns) float64, with NaN for missing."""
        mark = self.options.decimal or self._decimal_mark(names)
        values = np.empty((len(self.cells), len(names)))
        for at, name in enumerate(names):
            values[:, at] = self._parse(self._bare[name], mark)
        if (infinite := np.isinf(values)).any():
            row, at = np.argwhere(infinite)[0]
            raise self.error(row, f"column {names[at]!r} is infinite. Correct it or leave the cell empty.")
        return values

    @cached_property
    def _bare(self) -> dict[str, pd.Series]:
        """The columns without the cells that the user calls missing, and without a currency or % sign."""
        words, columns = [re.sub(POINT_ZERO, "", str(word)) for word in self.options.missing or ()], {}
        for name, column in self.cells.items():
            if words:
                marked = as_text(column).str.replace(POINT_ZERO, "", regex=True).isin(words)
                column = column.mask(marked, "" if column.dtype == TEXT else np.nan)
            sign = column.dtype == TEXT and re.search("[$€£¥%]", "".join(pa.array(column)[:1000].to_pylist()))
            columns[name] = column.str.replace(rf"\pZ?[{sign[0]}]\pZ?", "", regex=True) if sign else column
        return columns

    def _parse(self, column: pd.Series, mark: str) -> np.ndarray:
        if column.dtype.kind in "iuf":
            return column.to_numpy()
        text = as_text(column)
        if mark == ".":
            with suppress(pa.ArrowInvalid):  # nearly every column is plain numbers
                return _floats(text)
        good = text.str.fullmatch(NUMBER[mark])
        if (wrong := ~good & ~text.str.lower().isin(MISSING)).any():
            cell = text.iloc[row := wrong.argmax()][:60]
            cause = f"{cell!r} in column {column.name!r} is not a number with the decimal mark {mark!r}"
            raise self.error(row, f"{cause}. If it stands for no value, set `missing` to {cell!r}.")
        text = text.where(good, "").str.replace(GROUPS[mark] + r"|^\+", "", regex=True)
        return _floats(text.str.replace(",", ".").str.replace("\u2212", "-"))

    def _decimal_mark(self, names: Sequence[str]) -> str:
        """One mark serves the whole file, so any number that can be read only one way settles it."""
        texts = {name: column for name, column in self._bare.items() if column.dtype == TEXT}
        numeric = [column for name, column in texts.items() if self.kinds[name] == "number"]
        for text in chain((column.iloc[:100] for column in numeric), numeric):
            text = text[text.str.contains(".", regex=False) | text.str.contains(",", regex=False)]
            point, comma = (text.str.fullmatch(NUMBER[mark]) for mark in ".,")
            if (proof := point != comma).any():
                return "." if point.iloc[proof.argmax()] else ","
        unsure = [texts[name] for name in names if name in texts and texts[name].str.match(_EITHER).any()]
        for text in unsure:
            cell = text.iloc[row := text.str.match(_EITHER).argmax()]
            # A point is in doubt in a file with semicolons, and in a column that goes from 999 to 1.002.
            if "," in cell or self.separator == ";" or text.str.fullmatch(r"-?[1-9]\d\d").any():
                cause = f"{cell!r} in column {text.name!r} may have a decimal mark or a thousands mark"
                advice = f"{',.'[',' in cell]!r} if it has thousands, or to {cell[-4]!r} if not"
                raise self.error(row, f"{cause}. Set `decimal` to {advice}.")
        if unsure:
            self.notes.append(f"Took the point in {cell!r} as a decimal mark, which `decimal` sets.")
        return "."


def as_text(column: pd.Series) -> pd.Series:
    """Whole numbers lose their `.0`, so that a class or id is the same in every format."""
    if column.dtype == TEXT:
        return column
    text = column.astype(str).mask(column.isna(), "").astype(TEXT).str.strip()
    return text.str.replace(r"\.0$", "", regex=True) if column.dtype.kind == "f" else text


def _floats(text: pd.Series) -> np.ndarray:
    cells = pa.array(text)
    return np.asarray(pc.if_else(pc.equal(cells, ""), "nan", cells).cast(pa.float64()))


def _kind(column: pd.Series) -> str:
    if column.dtype != TEXT:
        return "date" if column.dtype.kind == "M" else "missing" if column.isna().all() else "number"
    filled = np.flatnonzero(pc.not_equal(text := pa.array(column), ""))
    sample = filled[np.linspace(0, len(filled) - 1, min(len(filled), 60)).astype(int)]
    found = column_kind(text.take(sample).to_pylist())
    return column_kind(column.unique()) if found == "missing" else found


def from_array(path: Path, values: np.ndarray, options: Options) -> RawTable:
    """A (rows, columns) array as a table without a header."""
    return RawTable(path, pd.DataFrame(values, range(1, len(values) + 1)).rename(columns=str), options, False)


def read_parquet(path: Path, options: Options) -> RawTable:
    try:
        about = parquet.read_metadata(path)
        check_cells(about.num_rows * about.num_columns, path, "the table")
        frame = parquet.ParquetFile(path).read().to_pandas()
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
        raise InputError(f"{path}: this is not a readable Parquet file ({error}).") from None
    if frame.empty:
        raise InputError(f"{path}: the table has no rows.")
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":  # an unnamed count is only row numbers
        frame = frame.reset_index(allow_duplicates=True)
    return from_frame(path, frame, options)


def from_frame(path: Path, frame: pd.DataFrame, options: Options) -> RawTable:
    """Its columns, without its index."""
    frame = frame.reset_index(drop=True)
    cells = pd.concat([_typed(column).rename(str(name).strip()) for name, column in frame.items()], axis=1)
    return RawTable(path, cells.set_axis(range(1, len(cells) + 1)), options)


def _typed(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "iuf":
        return column.astype("int64" if column.dtype.kind != "f" and not column.hasnans else float)
    return column if column.dtype.kind == "M" else as_text(column)
