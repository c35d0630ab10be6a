"""Columns of text as numbers, with a decimal point or a decimal comma."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from timesurl.data.files.cells import MISSING, NUMBER, POINT_ZERO, SIGN, THOUSANDS_MARKS
from timesurl.data.files.columns import TEXT, as_text

AMBIGUOUS_NUMBER = SIGN + "[1-9][0-9]{0,2}[.,][0-9]{3}$"  # 1,234 may be above a thousand or below two


def blank_out(column: pd.Series, markers: Sequence[str | float]) -> pd.Series:
    """Empty the cells that the user calls missing. The marker -999 also matches the cell -999.0."""
    texts = [re.sub(POINT_ZERO, "", str(marker)) for marker in markers]
    marked = as_text(column).str.replace(POINT_ZERO, "", regex=True).isin(texts)
    return column.mask(marked, "" if column.dtype == TEXT else np.nan)


def drop_unit_sign(column: pd.Series) -> pd.Series:
    """Remove a column's currency or percent sign. Only its first one goes, so mixed currencies are errors."""
    if column.dtype != TEXT:
        return column
    first_cells = "".join(pa.array(column)[:1000].to_pylist())
    sign = re.search("[$€£¥%]", first_cells)
    if sign is None:
        return column
    return column.str.replace(rf"\pZ?[{sign[0]}]\pZ?", "", regex=True)  # \pZ is any kind of space


def proven_decimal_mark(columns: list[pd.Series]) -> str | None:
    """The decimal mark of the first number that can be read in only one way, if there is such a number."""
    # The first rows nearly always hold one, so whole columns are seldom searched.
    first_rows = (column.iloc[:100] for column in columns)
    for texts in (first_rows, columns):
        for text in texts:
            marked = text[text.str.contains(".", regex=False) | text.str.contains(",", regex=False)]
            fits_point = marked.str.fullmatch(NUMBER["."])
            fits_comma = marked.str.fullmatch(NUMBER[","])
            fits_only_one = fits_point != fits_comma
            if fits_only_one.any():
                return "." if fits_point.iloc[fits_only_one.argmax()] else ","
    return None


def plain_floats(text: pd.Series) -> np.ndarray:
    """Cells such as -1234.5, and NaN for empty ones. Arrow raises `ArrowInvalid` at any other cell."""
    cells = pa.array(text)
    return np.asarray(pc.if_else(pc.equal(cells, ""), "nan", cells).cast(pa.float64()))


def formatted_floats(text: pd.Series, decimal_mark: str) -> tuple[np.ndarray, pd.Series]:
    """Cells such as +1.234,5 as numbers, and which cells are neither a number nor a word for missing."""
    is_number = text.str.fullmatch(NUMBER[decimal_mark])
    unreadable = ~is_number & ~text.str.lower().isin(MISSING)
    numbers = text.where(is_number, "")
    ungrouped = numbers.str.replace(THOUSANDS_MARKS[decimal_mark] + r"|^\+", "", regex=True)
    return plain_floats(ungrouped.str.replace(",", ".").str.replace("\u2212", "-")), unreadable
