"""Opening a file by its suffix: as a table, or as a collection if its format holds whole series."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from timesurl.data.collection import Collection, collect
from timesurl.data.files.frames import from_array, read_parquet
from timesurl.data.files.many_series import series_in_rows
from timesurl.data.files.names import find_name
from timesurl.data.files.options import Options
from timesurl.data.files.roles import Roles
from timesurl.data.files.sheets import parse, read_text, read_workbook
from timesurl.data.files.summary import LOG
from timesurl.data.files.table import RawTable
from timesurl.data.formats import READERS, read_npy
from timesurl.data.limits import check_file
from timesurl.errors import InputError

_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".zip", ".xlsx", ".parquet", ".npy", ".ts", ".arff")
_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods")


def open_file(path: Path, options: Options, over_time: bool = False) -> RawTable | Collection:
    """The content of a file. With `over_time`, a `.tsv` file is a table unless the user says otherwise."""
    check_file(path)
    suffix = path.suffix.lower()
    if suffix in _OTHER_WORKBOOKS:
        raise InputError(f"{path}: {suffix} workbooks are not read. Save the sheet as .xlsx or .csv.")
    if suffix not in _SUFFIXES:
        raise InputError(f"{path}: the name must end in one of {', '.join(_SUFFIXES)}. Save it as one.")
    if suffix == ".parquet":
        return read_parquet(path, options)
    if suffix == ".xlsx":
        return read_workbook(path, options)
    if suffix == ".npy":
        return _open_array(path, options)
    if suffix in (".ts", ".arff"):
        return _with_chosen_channels(path, READERS[suffix](path), options)
    return _open_text(path, options, over_time)


def is_tsv(path: Path) -> bool:
    """Whether this is a `.tsv` file, perhaps compressed."""
    return ".tsv" in path.name.lower()


def _open_array(path: Path, options: Options) -> RawTable | Collection:
    array = read_npy(path)
    if array.dtype.kind not in "biuf" or not 1 <= array.ndim <= 3 or array.size == 0:
        wanted = "real numbers shaped (series, time, channels), (series, time) or (time,)"
        raise InputError(f"{path}: expected {wanted}, not {array.dtype} shaped {array.shape}.")
    values = np.array(array, dtype=float)
    if values.ndim == 3:
        return _with_chosen_channels(path, collect(path, values), options)
    return from_array(path, values.reshape(len(values), -1), options)


def _with_chosen_channels(path: Path, collection: Collection, options: Options) -> Collection:
    """Keep the channels in `columns`. A lone series keeps them all, since it may yet become a table."""
    if options.columns and len(collection.ids) > 1:
        channels = [find_name(name, collection.channels, path) for name in options.columns]
        positions = [collection.channels.index(name) for name in channels]
        collection = replace(collection, values=collection.values[:, :, positions], channels=channels)
    LOG.info("Read %s: %s series of up to %s steps, with %s channel(s).", path, *collection.values.shape)
    return collection


def _open_text(path: Path, options: Options, over_time: bool) -> RawTable | Collection:
    """A table, or the UCR archive's layout: a `.tsv` with no header, and a class and a series in each row."""
    rows_expected = options.layout == "rows" or (options.layout is None and not over_time)
    may_be_ucr = is_tsv(path) and rows_expected and not options.names
    table = parse(path, read_text(path), options, ragged=may_be_ucr)
    if not may_be_ucr or table.named or len(table.kinds) < 2 or table.kinds["0"] in ("date", "clock"):
        return table
    label, *steps = table.cells.columns
    table.options = replace(options, columns=steps)
    return series_in_rows(table, Roles(time=[], id=[], label=label, values=steps))
