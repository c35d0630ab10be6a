"""A user's table, whatever its file format, with conversions whose errors name the line and the value."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa

from timesurl.data.files import numbers
from timesurl.data.files.columns import TEXT, as_text, kind_of
from timesurl.data.files.names import find_name, listed
from timesurl.data.files.options import Options
from timesurl.errors import InputError


@dataclass
class RawTable:
    """The cells of a file before any column has a role. A `row` is a position among them, from 0."""

    path: Path
    cells: pd.DataFrame  # text, unless the file's format has types; the index is the line in the file
    options: Options
    named: bool = True  # False where there is no header, and columns are called 0, 1, ...
    separator: str = ""  # empty for binary formats
    notes: list[str] = field(default_factory=list)  # sentences on what was left out, merged or inferred
    proven_format: str | None = None  # of dates whose order of day and month the file itself showed

    def __post_init__(self) -> None:
        names = self.cells.columns
        if names.has_duplicates:
            name = names[names.duplicated()][0]
            raise InputError(f"{self.path}: {sum(names == name)} columns are named {name!r}. Rename them.")

    def error(self, row: int, cause: str) -> InputError:
        """An error to raise, which names the file and the row's line."""
        return InputError(f"{self.path}, {self.place(row)}: {cause}")

    def place(self, row: int) -> str:
        """Where the user finds a row: `line 7` in a text file, and `row 6` in any other."""
        unit = "line" if self.separator else "row"
        return f"{unit} {self.cells.index[row]}"

    def find(self, name: object) -> str:
        """The column that the user means by this name."""
        return find_name(name, list(self.cells), self.path)

    def sole_candidate(self, role: str, *ranked_candidates: list[str]) -> str | None:
        """The column for a role, from the first list that has any. If that has several, the user chooses."""
        for candidates in ranked_candidates:
            if len(candidates) > 1:
                advice = f"Set `{role}` to {candidates[0]!r} or another"
                raise InputError(f"{self.path}: any of {listed(candidates)} may be the {role}. {advice}.")
            if candidates:
                return candidates[0]
        return None

    @cached_property
    def kinds(self) -> dict[str, str]:
        """Each column's kind: number, date, clock, word or missing."""
        return {name: kind_of(column) for name, column in self._cleaned.items()}

    def holding(self, kind: str, names: Sequence[str]) -> list[str]:
        """Those of these columns that are of this kind."""
        return [name for name in names if self.kinds[name] == kind]

    def repeats(self, names: list[str]) -> bool:
        """Whether any two rows are the same in all these columns."""
        return bool(names) and self.cells.duplicated(names).any()

    def text(self, name: str) -> pd.Series:
        """A column as text, with "" for an empty cell."""
        return as_text(self.cells[name])

    def filled_text(self, name: str) -> pd.Series:
        """A column as text, where no cell may be empty."""
        text = self.text(name)
        empty = text == ""
        if empty.any():
            raise self.error(empty.argmax(), f"column {name!r} is empty. Fill it in or remove the row.")
        return text

    def joined(self, names: Sequence[str]) -> pd.Series:
        """The id that these columns make together in each row, such as `store/item`."""
        ids = self.filled_text(names[0])
        for name in names[1:]:
            ids = ids + "/" + self.filled_text(name)
        return _spelt_alike(ids)

    def numbers(self, names: Sequence[str]) -> np.ndarray:
        """These columns as (rows, columns) float64, with NaN for missing."""
        decimal_mark = self.options.decimal or self._decimal_mark(names)
        values = np.empty((len(self.cells), len(names)))
        for position, name in enumerate(names):
            values[:, position] = self._floats(name, decimal_mark)
        infinite = np.isinf(values)
        if infinite.any():
            row, position = np.argwhere(infinite)[0]
            cause = f"column {names[position]!r} is infinite"
            raise self.error(row, f"{cause}. Correct it or leave the cell empty.")
        return values

    @cached_property
    def _cleaned(self) -> dict[str, pd.Series]:
        """The columns without the cells that the user calls missing, and without a currency or % sign."""
        columns = {}
        for name, column in self.cells.items():
            if self.options.missing:
                column = numbers.blank_out(column, self.options.missing)
            columns[name] = numbers.drop_unit_sign(column)
        return columns

    def _floats(self, name: str, decimal_mark: str) -> np.ndarray:
        column = self._cleaned[name]
        if column.dtype.kind in "iuf":
            return column.to_numpy()
        text = as_text(column)
        if decimal_mark == ".":
            with suppress(pa.ArrowInvalid):  # nearly every column is plain numbers, and this is much faster
                return numbers.plain_floats(text)
        values, unreadable = numbers.formatted_floats(text, decimal_mark)
        if unreadable.any():
            row = unreadable.argmax()
            cell = text.iloc[row][:60]
            cause = f"{cell!r} in column {name!r} is not a number with the decimal mark {decimal_mark!r}"
            raise self.error(row, f"{cause}. If it stands for no value, set `missing` to {cell!r}.")
        return values

    def _decimal_mark(self, names: Sequence[str]) -> str:
        """The mark for these columns. One serves the whole file, so a number in any column can prove it."""
        texts = {name: column for name, column in self._cleaned.items() if column.dtype == TEXT}
        numeric = [text for name, text in texts.items() if self.kinds[name] == "number"]
        proven = numbers.proven_decimal_mark(numeric)
        if proven is not None:
            return proven
        self._check_point_is_decimal([texts[name] for name in names if name in texts])
        return "."

    def _check_point_is_decimal(self, columns: list[pd.Series]) -> None:
        """With no proof of the mark, ask about a number such as 1,234, or say how 1.234 was taken."""
        example = None
        for text in columns:
            ambiguous = text.str.match(numbers.AMBIGUOUS_NUMBER)
            if not ambiguous.any():
                continue
            row = ambiguous.argmax()
            example = text.iloc[row]
            mark, other_mark = (",", ".") if "," in example else (".", ",")
            # A point is in doubt in a file with semicolons, and in a column that goes from 999 to 1.002.
            if mark == "," or self.separator == ";" or text.str.fullmatch(r"-?[1-9]\d\d").any():
                cause = f"{example!r} in column {text.name!r} may have a decimal mark or a thousands mark"
                advice = f"Set `decimal` to {other_mark!r} if it has thousands, or to {mark!r} if not"
                raise self.error(row, f"{cause}. {advice}.")
        if example is not None:
            self.notes.append(f"Took the point in {example!r} as a decimal mark, which `decimal` sets.")


def _spelt_alike(ids: pd.Series) -> pd.Series:
    """Give ids that differ only in their spaces, or in how an accent is encoded, their commonest spelling."""
    commonest_by_look: dict[str, str] = {}
    respelt = {}
    for spelling in ids.value_counts().index:  # the commonest comes first
        look = " ".join(normalize("NFC", spelling).split())
        respelt[spelling] = commonest_by_look.setdefault(look, spelling)
    if len(commonest_by_look) == len(respelt):
        return ids
    return ids.map(respelt).astype(ids.dtype)
