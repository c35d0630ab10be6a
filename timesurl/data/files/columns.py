"""One column of a table as text, and the kind of its cells."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from timesurl.data.files.cells import column_kind

TEXT = pd.ArrowDtype(pa.string())  # of every column of a text file; an empty cell is ""
_SAMPLED_CELLS = 60


def as_text(column: pd.Series) -> pd.Series:
    """A column as `TEXT`. Whole numbers lose their `.0`, so a class or id is the same in every format."""
    if column.dtype == TEXT:
        return column
    text = column.astype(str).mask(column.isna(), "").astype(TEXT).str.strip()
    if column.dtype.kind == "f":
        return text.str.replace(r"\.0$", "", regex=True)
    return text


def kind_of(column: pd.Series) -> str:
    """One of missing, number, date, clock and word. Text is judged by a sample of its filled cells."""
    if column.dtype.kind == "M":
        return "date"
    if column.dtype != TEXT:
        return "missing" if column.isna().all() else "number"
    cells = pa.array(column)
    filled = np.flatnonzero(pc.not_equal(cells, ""))
    evenly_spread = np.linspace(0, len(filled) - 1, min(len(filled), _SAMPLED_CELLS)).astype(int)
    kind = column_kind(cells.take(filled[evenly_spread]).to_pylist())
    if kind == "missing":  # the sample may have passed over a few values among many cells of `N/A`
        return column_kind(column.unique())
    return kind
