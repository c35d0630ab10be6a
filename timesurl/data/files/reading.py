"""Reading a user's file of any supported format, as many series or as series over time."""

import logging
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from timesurl.data.collection import Collection, collect
from timesurl.data.files.cells import kind
from timesurl.data.files.names import listed, plain
from timesurl.data.files.options import Options
from timesurl.data.files.roles import TIME_NAMES, Roles, assign, evident_layout, looks_like_time, numbering
from timesurl.data.files.sheets import parse, read_text, read_workbook
from timesurl.data.files.table import RawTable, as_text, from_array, from_frame, read_parquet
from timesurl.data.files.timeline import GriddedTable, place
from timesurl.data.formats import READERS, read_npy
from timesurl.data.limits import check_file, within_memory
from timesurl.errors import InputError

LOG = logging.getLogger("timesurl.reading")  # what was read, and as a warning what was left out or merged
FRAME = Path("the frame")  # what messages call a table that came from no file
_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".zip", ".xlsx", ".parquet", ".npy", ".ts", ".arff")
_ASK_LAYOUT = (
    "it is not clear which way time runs. Set `layout` to 'rows' if each row is a series, or to 'columns' "
    "if each row is a time step."
)


def read_table(path: str | Path | pd.DataFrame, *, target: str | None = None, **keys: Any) -> pd.DataFrame:
    """A file's series, with a column per channel and the time as the index, or (id, time) if it has an id.

    `keys` are those of a suite's data set: time, id, label, columns, layout, separator, decimal, missing,
    date_format, timezone, step and repeats. `target` alone chooses one channel. Steps that the file lacks
    are rows of NaN. `frame.attrs["read"]` says how the file was read, and `frame.attrs["labels"]` gives
    each id's class, if the file has classes.
    """
    keys.setdefault("columns", target)
    options = Options(**keys)
    with within_memory(FRAME if isinstance(path, pd.DataFrame) else path):
        placed = read_frame(path, options) if isinstance(path, pd.DataFrame) else _read(Path(path), options)
        if isinstance(placed, Collection):
            return _checked(Path(path), placed).frame()
        frames = {key: placed.frame(part) for key, part in placed.series.items()}
        frame = pd.concat(frames, names=["/".join(ids)]) if (ids := placed.roles.id) else frames[""]
    frame.attrs["read"] = " ".join(placed.table.notes)
    if ids and placed.roles.label is not None:
        with suppress(InputError):  # a label that changes within a series is no class
            frame.attrs["labels"] = dict(
                zip(frames, _classes(placed.table, placed.roles.label, ids), strict=True)
            )
    return frame


def read_frame(frame: pd.DataFrame | pd.Series, options: Options | None = None) -> GriddedTable:
    """A frame on its grid. Its index is the time, or ids and then the time, unless a column holds dates."""
    if not isinstance(frame, pd.DataFrame | pd.Series) or frame.empty:
        raise InputError(f"expected a pandas frame or series with rows, not {type(frame).__name__}.")
    frame, options = pd.DataFrame(frame), replace(options or Options(), layout="columns")
    index = frame.index.to_frame(index=False)
    last = index.iloc[:, -1]
    counted = index.shape[1] == 1 and last.dtype.kind in "iuf"
    table = from_frame(FRAME, frame, options)
    if counted and (
        options.time or "date" in table.kinds.values() or {*map(plain, table.cells)} & {*TIME_NAMES}
    ):
        return _over_time(table, assign(table), partial=True)
    floats = [name for name, column in table.cells.items() if column.dtype.kind == "f"]
    names = [str(name or f"index {at}") for at, name in enumerate(frame.index.names)]
    if isinstance(last.dtype, pd.PeriodDtype):
        index.isetitem(-1, last.dt.to_timestamp())
    keys = from_frame(FRAME, index.set_axis(names, axis=1), options).cells
    options = replace(options, time=names[-1], id=",".join(names[:-1]) or options.id)
    table = RawTable(FRAME, pd.concat([keys, table.cells], axis=1), options)
    table.kinds.update(dict.fromkeys(floats, "number"))  # a channel even while it has no value
    counts = pd.Index(last) if last.dtype.kind in "iuf" else None  # which must not be taken for dates
    return _over_time(table, assign(table), partial=True, counts=counts)


def read_series(path: Path, options: Options, epochs: bool = True, partial: bool = False) -> GriddedTable:
    """A file whose rows are time steps: one series, or one for each id.

    A `partial` one continues another file, and so may have one row, or a channel with no value.
    """
    if isinstance(found := _read(path, options, epochs, partial), Collection):
        hint = " If each row is a time step, set `layout` to 'columns'." * (found.values.shape[2] == 1)
        raise InputError(f"{path}: the file holds {len(found.ids)} series with no time down the rows.{hint}")
    return found


def _read(
    path: Path, options: Options, epochs: bool = True, partial: bool = True
) -> GriddedTable | Collection:
    found = _open(path, options, over_time=True)
    if isinstance(found, RawTable):
        found.options = replace(options, layout=options.layout or (None if found.named else "columns"))
        if evident_layout(found, roles := assign(found)) != "rows":
            return _over_time(found, roles, epochs, partial)
        found, options = _series_in_rows(found, roles, new=True), Options()
    if len(found.ids) > 1:
        return found
    table = from_array(path, found.values[0], replace(options, layout=None))
    return _over_time(table, assign(table), epochs, partial)


def read_collection(
    path: Path, options: Options, labels: Path | None = None, new: bool = False
) -> Collection:
    """Many series: an archive format, an array, a table with a row each, or a long table with an id.

    The classes of `new` series may be left empty, some or all, and are then "".
    """
    found = _open(path, options)
    collection = _collection(found, assign(found), new) if isinstance(found, RawTable) else found
    if labels is not None:
        collection = replace(collection, labels=_read_labels(Path(labels), len(collection.ids)))
    return _checked(path, collection)


def read_any(path: Path, options: Options) -> Collection | GriddedTable:
    """Many series or one, whichever the file is. Where it could be either, the error asks for `layout`."""
    if isinstance(found := _open(path, options), Collection):
        if ".tsv" not in path.name.lower() or options.layout or _has_classes(found):
            return _checked(path, found)
    elif layout := evident_layout(found, roles := assign(found)):
        many = layout == "rows" or (_ids(found, roles) and found.joined(roles.id).nunique() > 1)
        return _checked(path, _collection(found, roles)) if many else _over_time(found, roles)
    raise InputError(f"{path}: {_ASK_LAYOUT}")


def _open(path: Path, options: Options, over_time: bool = False) -> RawTable | Collection:
    check_file(path)
    if (suffix := path.suffix.lower()) not in _SUFFIXES:
        if suffix in (".xls", ".xlsb", ".ods"):
            raise InputError(f"{path}: {suffix} workbooks are not read. Save the sheet as .xlsx or .csv.")
        raise InputError(f"{path}: the name must end in one of {', '.join(_SUFFIXES)}. Save it as one.")
    if suffix in (".parquet", ".xlsx"):
        return read_parquet(path, options) if suffix == ".parquet" else read_workbook(path, options)
    if suffix == ".npy" and (values := _numeric_array(path)).ndim < 3:
        return from_array(path, values.reshape(len(values), -1), options)
    if suffix in (".npy", ".ts", ".arff"):
        found = collect(path, values) if suffix == ".npy" else READERS[suffix](path)
        if options.columns and len(found.ids) > 1:  # one series may yet become a table
            names = [from_array(path, found.values[0], options).find(name) for name in options.columns]
            found = replace(found, values=found.values[:, :, list(map(int, names))], channels=names)
        LOG.info("Read %s: %s series of up to %s steps, with %s channel(s).", path, *found.values.shape)
        return found
    ucr = ".tsv" in path.name.lower() and not options.names
    ucr &= options.layout == "rows" or not (over_time or options.layout)
    table = parse(path, read_text(path), options, ragged=ucr)
    if not ucr or table.named or len(table.kinds) < 2 or table.kinds["0"] in ("date", "clock"):
        return table
    table.options = replace(options, columns=(steps := list(table.cells)[1:]))
    return _series_in_rows(table, Roles([], [], "0", steps))


def _say(table: RawTable, roles: Roles, what: str) -> None:
    """Report the roles of the columns, name every other column, and add the table's notes."""
    why = {"word": "text", "missing": "empty", "date": "dates", "clock": "clock times", "number": "numbers"}
    used = {*roles.time, *roles.id, roles.label, *roles.values}
    unused = [name for name in table.cells if name not in used]
    for found, reason in why.items():
        if names := table.holding(found, unused):
            table.notes.append(f"Left out {listed(names)} ({reason}).")
    timelike = [name for name in roles.values if looks_like_time(name) and not numbering([name])]
    if timelike and not table.options.columns:
        table.notes.append(f"Used {listed(timelike)} as values, not as the time.")
    if not roles.time and (names := list(filter(looks_like_time, unused))):
        table.notes.append(f"{listed(names)} is not read as the time, so the first row counts as the oldest.")
    label = "" if roles.label is None else f"; label {roles.label!r}"
    headline = f"Read {len(table.cells):,} rows of {table.path}: {what}{label}."
    LOG.info("%s", headline)
    if table.notes:
        LOG.warning("%s: %s", table.path.name, " ".join(table.notes))
    table.notes.insert(0, headline)


def _ids(table: RawTable, roles: Roles) -> list[str]:
    """A column that is merely called `id` and differs in every row only numbers the rows."""
    return roles.id if table.options.id is not None or table.repeats(roles.id) else []


def _over_time(
    table: RawTable, roles: Roles, epochs: bool = True, partial: bool = False, counts: pd.Index | None = None
) -> GriddedTable:
    placed = place(table, replace(roles, id=_ids(table, roles)), epochs, counts)
    if len(placed.ticks) < 2 and not partial:
        raise InputError(f"{table.path}: the series is too short: it has one time step.")
    if (empty := np.isnan(placed.values).all(axis=0)).any() and not partial:
        raise InputError(f"{table.path}: column {roles.values[empty.argmax()]!r} has no values.")
    _say(table, placed.roles, placed.summary())
    return placed


def _numeric_array(path: Path) -> np.ndarray:
    array = read_npy(path)
    if array.dtype.kind not in "biuf" or not 1 <= array.ndim <= 3 or array.size == 0:
        wanted = "real numbers shaped (series, time, channels), (series, time) or (time,)"
        raise InputError(f"{path}: expected {wanted}, not {array.dtype} shaped {array.shape}.")
    return np.array(array, dtype=float)


def _class_name(label: str) -> str:
    """One spelling for each class: 1.0 is 1, and accents are composed."""
    return normalize("NFC", re.sub(r"^(-?\d+)[.,]0+$", r"\1", label))


def _checked(path: Path, collection: Collection) -> Collection:
    if collection.values.shape[1] < 2:
        raise InputError(f"{path}: the series are too short: each has one time step.")
    if collection.labels is None:
        return collection
    labels = [_class_name(label) for label in collection.labels.tolist()]
    counts, usual = Counter(labels), dict[str, str]()
    for label, count in counts.most_common():
        # Classes such as `a` and `A` can both be real, but a rare respelling is a slip.
        other = usual.setdefault(plain(label).rstrip("."), label)
        if 3 * count <= counts[other]:
            cause = f"series {labels.index(label) + 1} has the class {label!r}, and others have {other!r}"
            raise InputError(f"{path}: {cause}. Spell them alike, or give them distinct names.")
    return replace(collection, labels=np.array(labels, dtype=str))


def _has_classes(collection: Collection) -> bool:
    """Whether a headerless file's first column looks like classes, not like a time or a channel."""
    count, length, _ = collection.values.shape
    classes = set(() if collection.labels is None else collection.labels.tolist())
    if all(kind(label) == "word" for label in classes):
        return True
    whole = all(label.lstrip("-").removesuffix(".0").isdecimal() for label in classes)
    return whole and length >= 8 and (length >= count or 2 * len(classes) <= count)


def _collection(table: RawTable, roles: Roles, new: bool = False) -> Collection:
    layout = evident_layout(table, roles)
    if layout is None and (roles.time or table.repeats(roles.id)):
        raise InputError(f"{table.path}: {_ASK_LAYOUT}")
    if layout != "columns":
        return _series_in_rows(table, roles, new)
    if not roles.id and table.options.layout is None:
        raise InputError(
            f"{table.path}: this looks like one series over time, but many are needed here. Name the column "
            "that tells them apart with `id`; or, if each row is a series, set `layout` to 'rows'."
        )
    placed = place(table, roles, epochs=False)
    labels = None if roles.label is None else _classes(table, roles.label, roles.id, new)
    _say(table, roles, placed.summary())
    ids = [key or table.path.stem for key in placed.series]
    return collect(table.path, placed.padded(), labels, ids, roles.values)


def _classes(table: RawTable, label: str, ids: list[str], new: bool = False) -> list[str]:
    """The class of each series in a long table, which any of its rows may give."""
    rows = pd.DataFrame({"id": table.joined(ids) if ids else "", "label": table.text(label)})
    classes = []
    for key, cells in rows.reset_index().drop_duplicates(["id", "label"]).groupby("id", sort=False).label:
        found = cells[cells != ""].map(_class_name).drop_duplicates()
        if len(found) > 1 or not (new or len(found)):
            fault = f"two labels, {listed(found.tolist()[:2])}" if len(found) else "no label"
            raise table.error([*cells.index[:1], *found.index[:2]][-1], f"series {key!r} has {fault}.")
        classes.append(next(iter(found), ""))
    return classes


def _series_in_rows(table: RawTable, roles: Roles, new: bool = False) -> Collection:
    names, steps, label = list(table.cells), roles.values, roles.label
    if not table.options.columns:
        if label is None and table.named:  # ARFF exports call the class `target`
            label = next((name for name in names if name.lower() == "target"), None)
        elif label is None and table.kinds["0"] == "word" and "0" not in roles.id:
            label = "0"
        numeric = [name for name in steps if name != label] or steps
        # A column between two steps is a step, even if it is empty or spoilt.
        between = names[names.index(numeric[0]) : names.index(numeric[-1]) + 1]
        steps = _in_time_order(table, [name for name in between if name not in (*roles.id, label)])
    values = table.numbers(steps)
    if (empty := np.isnan(values).all(axis=1)).any():
        raise table.error(empty.argmax(), "the series has no values. Remove the row.")
    unexplained = not table.named and table.separator and steps[0] == "0" and table.options.layout is None
    if unexplained and np.flatnonzero((values % 1 == 0).all(axis=0)).tolist() == [0] and np.ptp(values[:, 0]):
        advice = "If they are classes, set `label` to 0; if they are values, set `layout` to 'rows'"
        raise InputError(f"{table.path}: only the first column holds whole numbers. {advice}.")
    labels = None if label is None else (table.text if new else table.filled_text)(label).tolist()
    ids = table.joined(roles.id).tolist() if roles.id else None
    what = f"a series each, with steps {steps[0]!r} to {steps[-1]!r}" + f"; id {listed(roles.id)}" * bool(ids)
    _say(table, Roles([], roles.id, label, steps), what)
    return collect(table.path, values[:, :, None], labels, ids)


def _in_time_order(table: RawTable, steps: list[str]) -> list[str]:
    """Pivoting sorts t10 before t2, so numbered steps go by their number."""
    if numbered := numbering(steps):
        return [name for _, name in sorted(zip(numbered[1], steps, strict=True))]
    odd = [name for name in steps if not (numbering([name]) or kind(name) in ("date", "clock"))]
    if odd and 2 * len(odd) < len(steps):
        advice = "Name it with `id` or `label`, remove it, or list the steps in `columns`"
        raise InputError(f"{table.path}: column {odd[0]!r} is not named like the steps around it. {advice}.")
    return steps


def _read_labels(path: Path, count: int) -> np.ndarray:
    """One label per series: a `.npy` vector, or a line each under an optional header."""
    if path.suffix.lower() == ".npy":
        array = read_npy(path)
        if array.dtype.kind not in "biufUS" or array.shape[1:] not in ((), (1,)):
            raise InputError(f"{path}: expected a label per series, not {array.dtype} shaped {array.shape}.")
        labels = as_text(pd.Series(np.array(array).ravel())).tolist()
    else:
        labels = [line.strip().strip('"') for line in read_text(path).splitlines() if line.strip()]
        if len(labels) == count + 1 and kind(labels[0]) == "word" and labels[0] not in labels[1:]:
            del labels[0]
    if len(labels) != count or "" in labels:
        raise InputError(f"{path}: there are {sum(map(bool, labels))} labels for {count} series.")
    return np.array(labels, dtype=str)
