"""A suite's own data sets, made from the user's files."""

from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from timesurl.data.collection import labelled_set
from timesurl.data.files.names import find_name, listed
from timesurl.data.files.options import Options
from timesurl.data.files.reading import LOG, read_collection, read_series
from timesurl.data.files.roles import Roles
from timesurl.data.files.table import RawTable
from timesurl.data.files.timeline import GriddedTable, place
from timesurl.data.files.zones import ZONES
from timesurl.data.kinds import Kind
from timesurl.data.limits import MAX_GRID_STRETCH, MIN_STEPS, check_cells, within_memory
from timesurl.data.sets import AnomalySet, DataSet, LabelledSet, LongSeries, MonitoredSeries
from timesurl.data.splits import usual_split
from timesurl.errors import InputError

_DEFAULT_DELAY = 7


def load_own(name: str, kind: Kind, spec: dict[str, Any]) -> DataSet:
    """`spec` holds the keys of the set's entry in the suite file."""
    needed = ("train", "test") if kind == "labelled" else ("path",)
    if any(spec.get(key) is None for key in needed):
        raise InputError(f"{name}: this task needs the data set's keys {listed(needed)}.")
    options = Options(**{field.name: spec.get(field.name) for field in fields(Options)})
    with within_memory(spec[needed[0]]):
        if kind == "labelled":
            return _labelled(name, spec, options)
        if kind == "anomaly" and spec.get("target") is not None:
            options = replace(options, columns=[spec["target"]])
        # A calendar changes what methods are given, so counts from 1970 get one only by `date_format`.
        placed = read_series(Path(spec["path"]), options, epochs=False)
        if kind == "long":
            return _long(name, placed, spec.get("target"))
        return AnomalySet(name, _monitored(placed), spec.get("delay", _DEFAULT_DELAY))


def _labelled(name: str, spec: dict[str, Any], options: Options) -> LabelledSet:
    train, test = (
        read_collection(Path(spec[s]), options, spec.get(f"{s}_labels")) for s in ("train", "test")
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


def _long(name: str, placed: GriddedTable, target: str | None) -> LongSeries:
    path, several = placed.table.path, len(placed.series) > 1
    frame = (_side_by_side(placed) if several else placed).frame(slice(None))
    if target is None and frame.shape[1] > 1:
        raise InputError(f"{path}: set `target` to the column to forecast, one of {listed(list(frame))}.")
    target = frame.columns[0] if target is None else find_name(target, list(frame), path)
    train_end, valid_end = usual_split(len(frame))
    seen = np.flatnonzero(frame[target].notna())
    if several and len(seen) and (seen[0] >= train_end or seen[-1] < valid_end):
        frame = frame.iloc[seen[0] : seen[-1] + 1]
        train_end, valid_end = usual_split(len(frame))
        LOG.warning("%s: Kept only the span of %r, %s to %s.", path.name, target, *frame.index[[0, -1]])
    _check_length(path, "the series", len(frame))
    if unseen := list(frame.columns[frame.iloc[:train_end].isna().all()]):
        if target in unseen:
            raise InputError(f"{path}: {target!r} has no value in the training span, the first 60 %.")
        LOG.warning("%s: Left out %s, with no value in the training span.", path.name, listed(unseen))
        frame = frame.drop(columns=unseen)
    times = frame.index if isinstance(frame.index, pd.DatetimeIndex) else None
    inferred = placed.table.separator and not placed.table.options.timezone
    if times is not None and inferred and str(times.tz) in ZONES:
        times = times.tz_convert("UTC")  # no result rests on which zone was found to fit the offsets
    return LongSeries(name, frame.to_numpy(copy=True), tuple(frame), target, times, train_end, valid_end)


def _side_by_side(placed: GriddedTable) -> GriddedTable:
    """A long table with each id as a channel, called `id`, or `id/column` if there are several values."""
    table, roles = placed.table, placed.roles
    codes, times = pd.factorize(placed.times, sort=True)
    if len(times) * len(placed.series) > MAX_GRID_STRETCH * len(codes):
        raise InputError(
            f"{table.path}: the series in {listed(roles.id)} share too few times to be channels."
        )
    check_cells(len(times) * len(placed.series) * len(roles.values), table.path, "the series, side by side,")
    values = np.full((len(times), len(placed.series), len(roles.values)), np.nan)
    for at, part in enumerate(placed.series.values()):
        values[codes[part], at] = placed.values[part]
    names = [_name(placed, key, column) for key in placed.series for column in roles.values]
    lines = table.cells.index[placed.rows[np.unique(codes, return_index=True)[1]]]
    cells = pd.DataFrame(values.reshape(len(times), -1), lines, names)
    cells[""] = times  # no id is empty, so this name is free
    # Loggers that each keep their own clock hardly share a time, and are put on the step they have in common.
    step, gaps = table.options.step, pd.Series(times).diff()
    if isinstance(placed.step, pd.Timedelta | float | int) and 4 * gaps.quantile(0.1) < placed.step:
        step = f"{placed.step.value}ns" if isinstance(placed.step, pd.Timedelta) else placed.step
    wide = RawTable(table.path, cells, Options(step=step), separator=table.separator)
    return replace(place(wide, Roles([""], [], None, names), epochs=False), zoneless=placed.zoneless)


def _name(placed: GriddedTable, key: str, column: str) -> str:
    return column if not placed.roles.id else key if len(placed.roles.values) == 1 else f"{key}/{column}"


def _monitored(placed: GriddedTable) -> tuple[MonitoredSeries, ...]:
    """One series per id and value column."""
    table, roles = placed.table, placed.roles
    if roles.label is None:
        raise InputError(f"{table.path}: scoring detectors needs a column of 0 and 1. Name it with `label`.")
    if len(roles.values) > 1 and not table.options.columns:
        raise InputError(f"{table.path}: set `target` or `columns` to choose among {listed(roles.values)}.")
    labels, series = placed.flags(str(roles.label)), []
    for key, part in placed.series.items():
        for column, values in zip(roles.values, placed.values[part].T, strict=True):
            name, seen = _name(placed, key, column), ~np.isnan(values)
            _check_length(table.path, f"series {name!r}", int(seen.sum()))
            ticks = placed.ticks[part][seen]
            series.append(MonitoredSeries(name, ticks - ticks[0], values[seen], labels[part][seen]))
    return tuple(series)


def _check_length(path: Path, what: str, steps: int) -> None:
    if steps < MIN_STEPS:
        raise InputError(
            f"{path}: {what} is too short to split: it has {steps} steps, and needs {MIN_STEPS}."
        )
