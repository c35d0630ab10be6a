"""Reading a user's file of any supported format, as series over time or as a collection of series."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from timesurl.data.collection import Collection
from timesurl.data.files.cells import cell_kind
from timesurl.data.files.classes import classes_by_id, read_classes, standard_classes
from timesurl.data.files.frames import from_array, from_frame
from timesurl.data.files.layout import ASK_LAYOUT, evident_layout
from timesurl.data.files.many_series import as_collection, series_in_rows
from timesurl.data.files.names import plain
from timesurl.data.files.opening import is_tsv, open_file
from timesurl.data.files.options import Options
from timesurl.data.files.placing import place_on_grid
from timesurl.data.files.roles import Roles, assign_roles, is_binary, series_ids
from timesurl.data.files.summary import LOG, report_reading
from timesurl.data.files.table import RawTable
from timesurl.data.files.timeline import GriddedTable
from timesurl.data.files.usual_names import TIME_NAMES
from timesurl.data.limits import within_memory
from timesurl.errors import InputError

FRAME = Path("the frame")  # what messages call a table that came from no file


def read_table(
    path: str | Path | pd.DataFrame,
    *,
    target: str | None = None,
    time: str | None = None,
    id: str | None = None,
    label: str | None = None,
    columns: str | Sequence[str] | None = None,
    layout: Literal["rows", "columns"] | None = None,
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
    missing: str | Sequence[str | float] | None = None,
    date_format: str | None = None,
    timezone: str | None = None,
    step: str | float | None = None,
    repeats: Literal["mean", "sum", "first", "last"] | None = None,
) -> pd.DataFrame:
    """Read a file of time series as a frame with a column per channel and a row per time step.

    Most files need no options, since each one that is left out is found from the file. Where a file can be
    read in two ways, the error says which option to give. Names of columns match regardless of case and
    surrounding space, and the columns of a file with no header are called ``"0"``, ``"1"`` and so on.

    Parameters
    ----------
    path : str, Path or pandas.DataFrame
        A ``.csv``, ``.tsv``, ``.txt``, ``.gz``, ``.zip``, ``.xlsx``, ``.parquet``, ``.npy``, ``.ts`` or
        ``.arff`` file, or a frame to put on its time grid.
    target : str, optional
        The one channel to read. It is short for ``columns=[target]``, and ignored if `columns` is given.
    time : str, optional
        The time column. By default it is a column of dates, or one whose name or values suggest a time.
    id : str, optional
        The column that tells series apart, or several, as in ``"store,item"``. By default it is a column
        called ``id``, ``series``, ``series_id``, ``unique_id`` or ``item_id``.
    label : str, optional
        The column of classes or of 0/1 anomaly flags, which is no channel. By default it is a column called
        ``label``, ``class``, ``is_anomaly`` or ``anomaly``.
    columns : str or sequence of str, optional
        The columns of values. By default they are all numeric columns that have no other role.
    layout : {"rows", "columns"}, optional
        With ``"rows"`` each row is a series, and with ``"columns"`` each row is a time step.
    separator : str, optional
        The character between the cells of a text file, or ``"tab"`` or ``"space"``.
    decimal : {".", ","}, optional
        The decimal mark.
    missing : str or sequence of str and float, optional
        Cells that mean no value, such as ``["Bad", -999]``, besides ``NaN``, ``N/A`` and the like.
    date_format : str, optional
        A ``strptime`` format such as ``"%d/%m/%Y"``, or ``"unix"`` for Unix timestamps.
    timezone : str, optional
        The zone of the file's clock, such as ``"Europe/Paris"``.
    step : str or float, optional
        The spacing of the time grid, such as ``"5min"``, ``"7d"`` or ``"1month"``, or a number if the times
        are numbers. Each reading moves onto that grid.
    repeats : {"mean", "sum", "first", "last"}, optional
        How the rows that fall in one step are merged. By default they are averaged, unless they look like
        several series.

    Returns
    -------
    pandas.DataFrame
        The channels as floats. The index is the time, or (id, time) if the file has ids. Steps that the file
        lacks are rows of NaN. ``attrs["read"]`` says how a table of time steps was read, and
        ``attrs["labels"]`` gives each id's class, if the file has classes.

    Raises
    ------
    InputError
        If the file is damaged or ambiguous. The message names the file, the cause and the remedy.

    Examples
    --------
    This file has semicolons, decimal commas, the day before the month, and no row for 1 February.

    >>> import tempfile
    >>> from pathlib import Path
    >>> from timesurl import read_table
    >>> lines = ["date;flow;temp", "30.01.2024;1,5;71", "31.01.2024;1,6;-999", "02.02.2024;1,4;69"]
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "boiler.csv")
    ...     _ = path.write_text("\\n".join(lines))
    ...     frame = read_table(path, missing=[-999])
    >>> frame  # doctest: +NORMALIZE_WHITESPACE
                flow  temp
    date
    2024-01-30   1.5  71.0
    2024-01-31   1.6   NaN
    2024-02-01   NaN   NaN
    2024-02-02   1.4  69.0

    A long table holds several series, and each may have a class.

    >>> import pandas as pd
    >>> pumps = pd.DataFrame(
    ...     {
    ...         "pump": ["p1", "p1", "p2", "p2"],
    ...         "time": [0, 1, 0, 1],
    ...         "flow": [1.5, 1.6, 2.1, 2.0],
    ...         "state": ["worn", "worn", "new", "new"],
    ...     }
    ... )
    >>> frame = read_table(pumps, id="pump", label="state")
    >>> frame.loc["p2", "flow"].tolist()
    [2.1, 2.0]
    >>> frame.attrs["labels"]
    {'p1': 'worn', 'p2': 'new'}
    """
    options = Options(
        time=time,
        id=id,
        label=label,
        columns=target if columns is None else columns,
        layout=layout,
        separator=separator,
        decimal=decimal,
        missing=missing,
        date_format=date_format,
        timezone=timezone,
        step=step,
        repeats=repeats,
    )
    if isinstance(path, pd.DataFrame):
        with within_memory(FRAME):
            return _as_frame(read_frame(path, options))
    with within_memory(path):
        content = _read_preferring_time(Path(path), options, epochs=True, partial=True)
        if isinstance(content, Collection):
            return _checked(Path(path), content).frame()
        return _as_frame(content)


def read_frame(frame: pd.DataFrame | pd.Series, options: Options | None = None) -> GriddedTable:
    """A frame on its grid. Unless a column holds the time, its index is the time, or ids and the time."""
    if not isinstance(frame, pd.DataFrame | pd.Series) or frame.empty:
        raise InputError(f"expected a pandas frame or series with rows, not {type(frame).__name__}.")
    index = frame.index
    options = replace(options or Options(), layout="columns")
    table = from_frame(FRAME, pd.DataFrame(frame), options)
    index_times = index.get_level_values(-1)
    index_is_numeric = index_times.dtype.kind in "iuf"
    if index.nlevels == 1 and index_is_numeric and _has_time_column(table):
        return _series_over_time(table, assign_roles(table), partial=True)

    table = _with_index_as_columns(table, index)
    # Numbers in an index are used as they are, even if they look like dates.
    times = index_times if index_is_numeric else None
    return _series_over_time(table, assign_roles(table), partial=True, times=times)


def read_series(path: Path, options: Options, epochs: bool = True, partial: bool = False) -> GriddedTable:
    """A file whose rows are time steps: one series, or one for each id.

    With `epochs`, Unix timestamps and a spreadsheet's day numbers become timestamps. A `partial` file
    continues another, and so may have one row, or a channel with no value.
    """
    content = _read_preferring_time(path, options, epochs, partial)
    if isinstance(content, Collection):
        cause = f"the file holds {len(content.ids)} series with no time down the rows"
        univariate = content.values.shape[2] == 1
        hint = " If each row is a time step, set `layout` to 'columns'." if univariate else ""
        raise InputError(f"{path}: {cause}.{hint}")
    return content


def read_collection(
    path: Path, options: Options, labels: Path | None = None, new: bool = False
) -> Collection:
    """Many series: an archive format, an array, a table with a row each, or a long table with an id.

    `labels` is a file of their classes. The classes of `new` series may be left empty, and are then "".
    """
    content = open_file(path, options)
    if isinstance(content, RawTable):
        content = as_collection(content, assign_roles(content), new)
    if labels is not None:
        content = replace(content, labels=read_classes(Path(labels), len(content.ids)))
    return _checked(path, content)


def read_any(path: Path, options: Options) -> Collection | GriddedTable:
    """Many series or one, whichever the file is. Where it could be either, the error asks for `layout`."""
    content = open_file(path, options)
    if isinstance(content, Collection):
        if is_tsv(path) and not options.layout and not _labels_look_like_classes(content):
            raise InputError(f"{path}: {ASK_LAYOUT}")
        return _checked(path, content)

    table, roles = content, assign_roles(content)
    layout = evident_layout(table, roles)
    if layout is None:
        raise InputError(f"{path}: {ASK_LAYOUT}")
    if layout == "rows" or _has_several_ids(table, roles):
        return _checked(path, as_collection(table, roles))
    return _series_over_time(table, roles)


def _read_preferring_time(
    path: Path, options: Options, epochs: bool, partial: bool
) -> GriddedTable | Collection:
    """Series over time, unless the file evidently has a series in each of several rows."""
    content = open_file(path, options, over_time=True)
    if isinstance(content, RawTable):
        table = content
        if not table.named and options.layout is None:
            table.options = replace(options, layout="columns")
        roles = assign_roles(table)
        if evident_layout(table, roles) != "rows":
            return _series_over_time(table, roles, epochs, partial)
        content = series_in_rows(table, roles, new=True)
        options = Options()  # they are spent: they named the columns of the file, not of the series below
    if len(content.ids) > 1:
        return content
    lone_series = from_array(path, content.values[0], replace(options, layout=None))
    return _series_over_time(lone_series, assign_roles(lone_series), epochs, partial)


def _series_over_time(
    table: RawTable, roles: Roles, epochs: bool = True, partial: bool = False, times: pd.Index | None = None
) -> GriddedTable:
    """Place a table on its grid, check that it has enough values, and tell the user how it was read."""
    roles = replace(roles, id=series_ids(table, roles))
    gridded = place_on_grid(table, roles, epochs, times)
    if not partial:
        if len(gridded.ticks) < 2:
            raise InputError(f"{table.path}: the series is too short: it has one time step.")
        empty = np.isnan(gridded.values).all(axis=0)
        if empty.any():
            raise InputError(f"{table.path}: column {roles.values[empty.argmax()]!r} has no values.")
    report_reading(table, roles, gridded.summary())
    return gridded


def _as_frame(gridded: GriddedTable) -> pd.DataFrame:
    """Series over time as `read_table` returns them."""
    table, roles = gridded.table, gridded.roles
    frames = {key: gridded.frame(part) for key, part in gridded.series.items()}
    frame = pd.concat(frames, names=["/".join(roles.id)]) if roles.id else frames[""]
    if roles.id and roles.label is not None:
        classes = _classes_if_constant(table, roles.label, roles.id)
        if classes is not None:
            frame.attrs["labels"] = dict(zip(frames, classes, strict=True))
    frame.attrs["read"] = " ".join(table.notes)
    return frame


def _classes_if_constant(table: RawTable, label: str, ids: list[str]) -> list[str] | None:
    """Each series' class, or None if some series has two labels or none.

    Anomaly flags change within a series as a matter of course. Any other label that does may be misspelt in
    one row, so the user is told why there are no classes.
    """
    try:
        return classes_by_id(table, label, ids)
    except InputError as error:
        if not is_binary(table, label):
            note = f"Took no classes from {label!r}: {str(error).removeprefix(f'{table.path}, ')}"
            LOG.warning("%s: %s", table.path.name, note)
            table.notes.append(note)
        return None


def _has_time_column(table: RawTable) -> bool:
    """Whether the user names a time column, or some column holds dates or has a time's usual name."""
    if table.options.time or "date" in table.kinds.values():
        return True
    return any(plain(name) in TIME_NAMES for name in table.cells)


def _with_index_as_columns(table: RawTable, index: pd.Index) -> RawTable:
    """A frame's table with its index in front: the last level as the time, and any others as the id."""
    names = [str(name or f"index {level}") for level, name in enumerate(index.names)]
    levels = index.to_frame(index=False).set_axis(names, axis=1)
    times = levels.iloc[:, -1]
    if isinstance(times.dtype, pd.PeriodDtype):
        levels.isetitem(-1, times.dt.to_timestamp())
    index_cells = from_frame(FRAME, levels, table.options).cells

    *id_names, time_name = names
    options = replace(table.options, time=time_name, id=",".join(id_names) or table.options.id)
    indexed = RawTable(FRAME, pd.concat([index_cells, table.cells], axis=1), options)
    for name, column in table.cells.items():
        if column.dtype.kind == "f":
            indexed.kinds[name] = "number"  # a channel even while it has no value
    return indexed


def _has_several_ids(table: RawTable, roles: Roles) -> bool:
    ids = series_ids(table, roles)
    return bool(ids) and table.joined(ids).nunique() > 1


def _checked(path: Path, collection: Collection) -> Collection:
    """A collection whose series are long enough, with one spelling for each class."""
    if collection.values.shape[1] < 2:
        raise InputError(f"{path}: the series are too short: each has one time step.")
    if collection.labels is None:
        return collection
    return replace(collection, labels=standard_classes(path, collection.labels))


def _labels_look_like_classes(collection: Collection) -> bool:
    """Whether the first column of a `.tsv` with no header looks like classes, not a time or a channel."""
    series, steps, _ = collection.values.shape
    classes = set() if collection.labels is None else set(collection.labels.tolist())
    if all(cell_kind(label) == "word" for label in classes):
        return True
    whole_numbers = all(label.lstrip("-").removesuffix(".0").isdecimal() for label in classes)
    classes_recur = 2 * len(classes) <= series
    return whole_numbers and steps >= 8 and (steps >= series or classes_recur)
