"""Tables whose columns already have types: arrays, pandas frames and Parquet files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from timesurl.data.files.columns import as_text
from timesurl.data.files.options import Options
from timesurl.data.files.table import RawTable
from timesurl.data.limits import check_cells
from timesurl.errors import InputError


def from_array(path: Path, values: np.ndarray, options: Options) -> RawTable:
    """A (rows, columns) array as a table without a header."""
    cells = pd.DataFrame(values, index=range(1, len(values) + 1)).rename(columns=str)
    return RawTable(path, cells, options, named=False)


def from_frame(path: Path, frame: pd.DataFrame, options: Options) -> RawTable:
    """A frame's columns as a table. Its index is dropped."""
    frame = frame.reset_index(drop=True)
    columns = [_standard_type(column).rename(str(name).strip()) for name, column in frame.items()]
    cells = pd.concat(columns, axis=1)
    return RawTable(path, cells.set_axis(range(1, len(cells) + 1)), options)


def read_parquet(path: Path, options: Options) -> RawTable:
    """A Parquet file as a table. An index that pandas saved in it is a column, unless it only counts rows."""
    try:
        metadata = parquet.read_metadata(path)
        check_cells(metadata.num_rows * metadata.num_columns, path, "the table")
        frame = parquet.ParquetFile(path).read().to_pandas()
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
        raise InputError(f"{path}: this is not a readable Parquet file ({error}).") from None
    if frame.empty:
        raise InputError(f"{path}: the table has no rows.")
    index_counts_rows = frame.index.dtype.kind in "iu" and not any(frame.index.names)
    if not index_counts_rows:
        frame = frame.reset_index(allow_duplicates=True)
    return from_frame(path, frame, options)


def _standard_type(column: pd.Series) -> pd.Series:
    """A column as int64, float64, timestamps or text, whichever of pandas' many types it has."""
    if column.dtype.kind in "iu" and not column.hasnans:
        return column.astype("int64")
    if column.dtype.kind in "iuf":
        return column.astype(float)
    if column.dtype.kind == "M":
        return column
    return as_text(column)
