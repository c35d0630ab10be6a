"""A suite's own data sets, made from the user's files."""

from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from timesurl.data.builtin.catalogue import Kind
from timesurl.data.builtin.load import usual_split
from timesurl.data.collection import labelled_set
from timesurl.data.files.reading import open_over_time, read_collection
from timesurl.data.files.roles import Options, Roles
from timesurl.data.files.table import Table, find_name, from_array, listed
from timesurl.data.files.timeline import flags, make_timeline, place
from timesurl.data.limits import MAX_GRID_STRETCH, MIN_STEPS, check_cells
from timesurl.data.sets import AnomalySet, DataSet, LabelledSet, LongSeries, MonitoredSeries
from timesurl.errors import InputError

_DEFAULT_DELAY = 7


def load_own(name: str, kind: Kind, spec: dict[str, Any]) -> DataSet:
    """`spec` holds the keys of the set's entry in the suite file."""
    needed = ("train", "test") if kind == "labelled" else ("path",)
    if any(spec.get(key) is None for key in needed):
        raise InputError(f"{name}: this task needs the data set's keys {listed(needed)}.")
    given = {field.name: spec.get(field.name) for field in fields(Options)}
    if kind == "labelled":
        return _labelled(name, spec, given)
    options = Options(**given)
    table, roles = open_over_time(Path(spec["path"]), options)
    if kind == "long":
        return _long(name, table, roles, options, spec.get("target"))
    series = _monitored(table, roles, options, spec.get("target"))
    return AnomalySet(name, series, spec.get("delay", _DEFAULT_DELAY))


def _labelled(name: str, spec: dict[str, Any], given: dict[str, Any]) -> LabelledSet:
    train, test = (
        read_collection(spec[split], labels=spec.get(f"{split}_labels"), **given)
        for split in ("train", "test")
    )
    if len(test.channels) == len(train.channels) > 1 and test.channels != train.channels:
        order = [test.channels.index(find_name(one, test.channels, spec["test"])) for one in train.channels]
        test = replace(test, values=test.values[:, :, order])
    data = labelled_set(name, train, test)
    classes, tested = (sorted(set(labels.tolist())) for labels in (data.train_labels, data.test_labels))
    if len(classes) < 2:
        raise InputError(f"{spec['train']}: there is only one class, {classes[0]!r}; classifying needs two.")
    if not set(classes) & set(tested):
        raise InputError(
            f"{spec['test']}: none of its classes ({listed(tested)}) is a training class ({listed(classes)})."
        )
    return data


def _long(name: str, table: Table, roles: Roles, options: Options, target: str | None) -> LongSeries:
    if roles.id is not None and len(set(table.text(roles.id).tolist())) > 1:
        table, roles = _side_by_side(table, roles, options)
    frame = make_timeline(table, roles, Options(date_format=options.date_format)).frame
    columns = list(frame.columns)
    if target is None and len(columns) > 1:
        raise InputError(f"{table.path}: set `target` to the column to forecast, one of {listed(columns)}.")
    target = columns[0] if target is None else find_name(target, columns, table.path)
    _check_length(table.path, "the series", len(frame))
    train_end, valid_end = usual_split(len(frame))
    if (unseen := frame.iloc[:train_end].isna().all()).any():
        raise InputError(
            f"{table.path}: column {unseen.idxmax()!r} has no value in the training span, the first 60 %. "
            "Leave it out with `columns`."
        )
    times = frame.index if isinstance(frame.index, pd.DatetimeIndex) else None
    return LongSeries(name, frame.to_numpy(copy=True), tuple(columns), target, times, train_end, valid_end)


def _side_by_side(table: Table, roles: Roles, options: Options) -> tuple[Table, Roles]:
    """A long table with each id as a channel, called `id`, or `id/column` if there are several values."""
    placed = place(table, roles, options.date_format)
    codes, times = pd.factorize(placed.times, sort=True)
    if len(times) * len(placed.series) > MAX_GRID_STRETCH * len(codes):
        raise InputError(
            f"{table.path}: the series in column {roles.id!r} share too few times to be channels."
        )
    check_cells(len(times) * len(placed.series) * len(roles.values), table.path, "the series, side by side,")
    values = np.full((len(times), len(placed.series), len(roles.values)), np.nan)
    for at, part in enumerate(placed.series.values()):
        values[codes[part], at] = placed.values[part]
    names = [
        key if len(roles.values) == 1 else f"{key}/{one}" for key in placed.series for one in roles.values
    ]
    columns = dict(
        zip(names, from_array(table.path, values.reshape(len(times), -1)).columns.values(), strict=True)
    )
    # No id is empty, so the empty name is free for the time.
    columns[""] = times if isinstance(times, pd.DatetimeIndex) else times.to_numpy()
    lines = table.lines[placed.rows[np.unique(codes, return_index=True)[1]]]
    return replace(table, columns=columns, lines=lines), Roles("", None, None, None, names)


def _monitored(
    table: Table, roles: Roles, options: Options, target: str | None
) -> tuple[MonitoredSeries, ...]:
    """One series per id and value column."""
    if roles.label is None:
        raise InputError(f"{table.path}: scoring detectors needs a column of 0 and 1. Name it with `label`.")
    labels = flags(table, roles.label)
    if target is not None:
        roles = replace(roles, values=[table.find(target)])
    elif len(roles.values) > 1 and not options.columns:
        raise InputError(f"{table.path}: set `target` or `columns` to choose among {listed(roles.values)}.")
    placed = place(table, roles, options.date_format)
    labels = labels[placed.rows]
    series = []
    for key, part in placed.series.items():
        for column, values in zip(roles.values, placed.values[part].T, strict=True):
            name = column if roles.id is None else key if len(roles.values) == 1 else f"{key}/{column}"
            seen = ~np.isnan(values)
            _check_length(table.path, f"series {name!r}", int(seen.sum()))
            ticks = placed.ticks[part][seen]
            series.append(MonitoredSeries(name, ticks - ticks[0], values[seen], labels[part][seen]))
    return tuple(series)


def _check_length(path: Path, what: str, steps: int) -> None:
    if steps < MIN_STEPS:
        raise InputError(
            f"{path}: {what} is too short to split: it has {steps} steps, and needs {MIN_STEPS}."
        )
