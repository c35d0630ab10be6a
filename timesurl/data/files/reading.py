"""Reading a user's file of any supported format, as many series or as one series over time."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from timesurl.data.collection import Collection, Stack, collect
from timesurl.data.files.cells import kind, plain
from timesurl.data.files.delimited import find_shape
from timesurl.data.files.roles import (
    ASK_LAYOUT,
    Layout,
    Options,
    Roles,
    assign,
    evident_layout,
    numbering,
    repeats,
)
from timesurl.data.files.table import Table, as_text, from_array, read_delimited, read_parquet
from timesurl.data.files.timeline import Timeline, make_timeline, place
from timesurl.data.formats import READERS, read_npy, text_lines
from timesurl.data.limits import check_cells, check_file
from timesurl.errors import InputError

__all__ = ["Collection", "Timeline", "read_any", "read_collection", "read_timeline"]

_WHOLE = re.compile(r"^(-?\d+)[.,]0+$")
_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".npy", ".ts", ".arff")


def read_collection(
    path: Path,
    *,
    time: str | None = None,
    id: str | None = None,
    label: str | None = None,
    columns: Sequence[str] | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
    labels: Path | None = None,
    layout: Layout | None = None,
) -> Collection:
    """Many series: an archive format, an array, a table with a row each, or a long table with an id."""
    options = Options(time, id, label, columns, date_format, decimal, layout)
    found = _open(Path(path), options)
    collection = _collection(found, options) if isinstance(found, Table) else found
    if labels is not None:
        collection = replace(collection, labels=_read_labels(Path(labels), len(collection.ids)))
    return _checked(path, collection)


def read_timeline(
    path: Path,
    *,
    time: str | None = None,
    label: str | None = None,
    columns: Sequence[str] | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
    layout: Layout | None = None,
) -> Timeline:
    """One series over time, with a column per channel."""
    options = Options(time, None, label, columns, date_format, decimal, layout)
    return make_timeline(*open_over_time(Path(path), options), options)


def read_any(path: Path, *, labels: Path | None = None, **given: Any) -> Collection | Timeline:
    """Whichever the file is. Where it could be either, the error asks for `layout`."""
    if labels is not None:
        return read_collection(path, labels=labels, **given)
    path, options = Path(path), Options(**given)
    found = _open(path, options)
    if isinstance(found, Collection):
        if path.suffix.lower() == ".tsv" and options.layout is None and not _has_classes(found):
            raise InputError(f"{path}: {ASK_LAYOUT}")
        return _checked(path, found)
    roles = assign(found, options)
    layout = options.layout or evident_layout(found, roles)
    if layout is None:
        raise InputError(f"{path}: {ASK_LAYOUT}")
    roles = _without_row_ids(found, roles, options)
    if layout == "rows" or (roles.id is not None and len(set(found.text(roles.id).tolist())) > 1):
        return _checked(path, _collection(found, options))
    return make_timeline(found, roles, options)


def open_over_time(path: Path, options: Options) -> tuple[Table, Roles]:
    """A file as a table whose rows are time steps."""
    found = _open(path, replace(options, layout=options.layout or "columns"))
    if isinstance(found, Table):
        roles = assign(found, options)
        if (options.layout or (evident_layout(found, roles) if found.named else None)) != "rows":
            return found, _without_row_ids(found, roles, options)
        found = _collection(found, replace(options, layout="rows"))
        options = Options()
    if len(found.ids) > 1:
        raise InputError(
            f"{path}: the file holds {len(found.ids)} series, but one series over time is needed here. "
            "If each row is a time step, set `layout` to 'columns'."
        )
    table = from_array(path, found.values[0])
    return table, assign(table, replace(options, layout=None))


def _open(path: Path, options: Options) -> Table | Collection:
    check_file(path)
    suffix = path.suffix.lower()
    if suffix not in _SUFFIXES:
        raise InputError(
            f"{path}: the name must end in one of {', '.join(_SUFFIXES)}. Save a workbook as CSV."
        )
    names_columns = bool(options.columns) or (options.time, options.id, options.label) != (None, None, None)
    if suffix == ".parquet":
        return read_parquet(path, options.decimal)
    if suffix == ".npy":
        values = _numeric_array(path)
        if values.ndim < 3:
            return from_array(path, values.reshape(len(values), -1))
        return _chosen_channels(path, collect(path, values), options)
    if suffix in (".ts", ".arff"):
        return _chosen_channels(path, READERS[suffix](path), options)
    shape = find_shape(path, options.known_names(), options.decimal)
    maybe_ucr = (
        suffix == ".tsv" and shape.header is None and options.layout != "columns" and not names_columns
    )
    table = read_delimited(path, shape, options.decimal, ragged=maybe_ucr)
    if not maybe_ucr or len(table.columns) < 2:
        return table
    if table.kinds["0"] in ("date", "clock"):  # time steps after all, whose rows must be complete
        return read_delimited(path, shape, options.decimal)
    steps = list(table.columns)[1:]
    return _series_in_rows(table, Roles(None, None, None, "0", steps), replace(options, columns=steps))


def _chosen_channels(path: Path, collection: Collection, options: Options) -> Collection:
    if not options.columns or len(collection.ids) == 1:  # one series may yet become a table
        return collection
    table = from_array(path, collection.values[0])
    names = [table.find(name) for name in options.columns]
    return replace(collection, values=collection.values[:, :, list(map(int, names))], channels=names)


def _numeric_array(path: Path) -> np.ndarray:
    array = read_npy(path)
    if array.dtype.kind not in "biuf" or not 1 <= array.ndim <= 3 or array.size == 0:
        raise InputError(
            f"{path}: expected real numbers shaped (series, time, channels), (series, time) or (time,), "
            f"not {array.dtype} shaped {array.shape}."
        )
    return np.array(array, dtype=float)


def _class_name(label: str) -> str:
    """One spelling for each class: 1.0 is 1, and accents are composed."""
    return normalize("NFC", _WHOLE.sub(r"\1", label))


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
            raise InputError(
                f"{path}: series {labels.index(label) + 1} has the class {label!r}, and others have "
                f"{other!r}. Spell them alike, or give them distinct names."
            )
    return replace(collection, labels=np.array(labels, dtype=str))


def _has_classes(collection: Collection) -> bool:
    """Whether a headerless file's first column looks like classes, not like a time or a channel."""
    count, length, _ = collection.values.shape
    classes = set(() if collection.labels is None else collection.labels.tolist())
    if all(kind(label) == "word" for label in classes):
        return True
    whole = all(label.lstrip("-").removesuffix(".0").isdecimal() for label in classes)
    return whole and length >= 8 and (length >= count or 2 * len(classes) <= count)


def _without_row_ids(table: Table, roles: Roles, options: Options) -> Roles:
    """A column that is merely called `id` and differs in every row only numbers the rows."""
    numbers_rows = roles.id is not None and options.id is None and not repeats(table, roles.id)
    return replace(roles, id=None) if numbers_rows else roles


def _collection(table: Table, options: Options) -> Collection:
    roles = assign(table, options)
    layout = options.layout or evident_layout(table, roles)
    if layout is None and (roles.time is not None or (roles.id is not None and repeats(table, roles.id))):
        raise InputError(f"{table.path}: {ASK_LAYOUT}")
    if layout != "columns":
        return _series_in_rows(table, roles, options)
    if roles.id is None and options.layout is None:
        raise InputError(
            f"{table.path}: this looks like one series over time, but many are needed here. Name the column "
            "that tells them apart with `id`; or, if each row is a series, set `layout` to 'rows'."
        )
    placed = place(table, roles, options.date_format)
    cells = len(placed.series) * (int(placed.ticks.max()) + 1) * len(roles.values)
    check_cells(cells, table.path, "the series, padded to one length,")
    labels = None
    if roles.label is not None:
        codes, spellings = pd.factorize(table.text(roles.label).astype(object))
        text = np.array([_class_name(label) for label in spellings], dtype=object)[codes]
        labels = [_class_of(table, text, key, placed.rows[part]) for key, part in placed.series.items()]
    series = Stack(table.path)
    for part in placed.series.values():
        series.append(placed.gridded(part))
    return collect(table.path, series.padded(), labels, list(placed.series), roles.values)


def _class_of(table: Table, text: np.ndarray, key: str, rows: np.ndarray) -> str:
    labelled = rows[text[rows] != ""]
    if len(labelled) == 0:
        raise table.error(rows[0], f"series {key!r} has no label.")
    label = text[labelled[0]]
    if len(others := labelled[text[labelled] != label]):
        raise table.error(others[0], f"series {key!r} has two labels, {label!r} and {text[others[0]]!r}.")
    return label


def _series_in_rows(table: Table, roles: Roles, options: Options) -> Collection:
    names, steps, label = list(table.columns), roles.values, roles.label
    if not options.columns:
        if label is None:
            label = _unnamed_label(table, roles)
        numeric = [name for name in steps if name != label] or steps
        # A column between two steps is a step, even if it is empty or spoilt.
        between = names[names.index(numeric[0]) : names.index(numeric[-1]) + 1]
        steps = _in_time_order(table, [name for name in between if name not in (roles.id, label)])
    values = table.numbers(steps)
    if (empty := np.isnan(values).all(axis=1)).any():
        raise table.error(empty.argmax(), "the series has no values. Remove the row.")
    if not table.named and table.delimiter and steps[0] == "0" and options.layout is None:
        whole = (values % 1 == 0).all(axis=0)
        if whole[0] and not whole[1:].any() and np.ptp(values[:, 0]) > 0:
            raise InputError(
                f"{table.path}: only the first column holds whole numbers. If they are classes, set `label` "
                "to 0; if they are values, set `layout` to 'rows'."
            )
    labels, ids = (None if name is None else table.filled_text(name).tolist() for name in (label, roles.id))
    return collect(table.path, values[:, :, None], labels, ids)


def _unnamed_label(table: Table, roles: Roles) -> str | None:
    """ARFF exports call the class `target`, and a headerless file has it first if anywhere."""
    if not table.named:
        return "0" if table.kinds["0"] == "word" and roles.id != "0" else None
    return next((name for name in table.columns if name.lower() == "target"), None)


def _in_time_order(table: Table, steps: list[str]) -> list[str]:
    """Pivoting sorts t10 before t2, so numbered steps go by their number."""
    if numbered := numbering(steps):
        return [name for _, name in sorted(zip(numbered[1], steps, strict=True))]
    odd = [name for name in steps if not (numbering([name]) or kind(name) in ("date", "clock"))]
    if odd and 2 * len(odd) < len(steps):
        raise InputError(
            f"{table.path}: column {odd[0]!r} is not named like the time steps around it. Name it with `id` "
            "or `label`, remove it, or list the steps in `columns`."
        )
    return steps


def _read_labels(path: Path, count: int) -> np.ndarray:
    """One label per series: a `.npy` vector, or a line each under an optional header."""
    if path.suffix.lower() == ".npy":
        array = read_npy(path)
        if array.dtype.kind not in "biufUS" or array.shape[1:] not in ((), (1,)):
            raise InputError(
                f"{path}: expected one label per series, not {array.dtype} shaped {array.shape}."
            )
        labels = as_text(np.array(array).ravel()).tolist()
    else:
        labels = [line.strip().strip('"') for _, line in text_lines(path)]
        if len(labels) == count + 1 and kind(labels[0]) == "word" and labels[0] not in labels[1:]:
            del labels[0]
    if len(labels) != count or "" in labels:
        raise InputError(f"{path}: there are {sum(map(bool, labels))} labels for {count} series.")
    return np.array(labels, dtype=str)
