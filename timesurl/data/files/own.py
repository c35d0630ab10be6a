"""A suite's own data sets, made from the user's files."""

from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from timesurl.data.collection import Collection, labelled_set
from timesurl.data.files.names import find_name, listed
from timesurl.data.files.options import Options
from timesurl.data.files.reading import read_collection, read_series
from timesurl.data.files.side_by_side import channel_name, side_by_side
from timesurl.data.files.summary import LOG
from timesurl.data.files.table import RawTable
from timesurl.data.files.timeline import GriddedTable
from timesurl.data.files.zones import ZONES
from timesurl.data.kinds import Kind
from timesurl.data.limits import MIN_STEPS, within_memory
from timesurl.data.sets import AnomalySet, DataSet, LabelledSet, LongSeries, MonitoredSeries
from timesurl.data.splits import usual_split
from timesurl.errors import InputError

_DEFAULT_DELAY = 7


def load_own(name: str, kind: Kind, spec: dict[str, Any]) -> DataSet:
    """A data set of the kind that a task needs. `spec` holds the keys of its entry in the suite file."""
    file_keys = ("train", "test") if kind == "labelled" else ("path",)
    if any(spec.get(key) is None for key in file_keys):
        raise InputError(f"{name}: this task needs the data set's keys {listed(file_keys)}.")
    options = Options(**{field.name: spec.get(field.name) for field in fields(Options)})
    target = spec.get("target")
    with within_memory(spec[file_keys[0]]):
        if kind == "labelled":
            return _labelled_set(name, spec, options)
        if kind == "anomaly" and target is not None:
            options = replace(options, columns=[target])
        # A calendar changes what methods are given, so counts from 1970 get one only by `date_format`.
        gridded = read_series(Path(spec["path"]), options, epochs=False)
        if kind == "long":
            return _long_series(name, gridded, target)
        return AnomalySet(name, _monitored_series(gridded), spec.get("delay", _DEFAULT_DELAY))


def _labelled_set(name: str, spec: dict[str, Any], options: Options) -> LabelledSet:
    """A classification set, which needs two training classes, and one of them among the test series."""
    train = read_collection(Path(spec["train"]), options, spec.get("train_labels"))
    test = read_collection(Path(spec["test"]), options, spec.get("test_labels"))
    data = labelled_set(name, train, _in_channel_order(test, train.channels, spec["test"]))
    train_classes = sorted(set(data.train_labels.tolist()))
    test_classes = sorted(set(data.test_labels.tolist()))
    if len(train_classes) < 2:
        cause = f"there is only one class, {train_classes[0]!r}; classifying needs two"
        raise InputError(f"{spec['train']}: {cause}.")
    if set(train_classes).isdisjoint(test_classes):
        cause = f"none of its classes ({listed(test_classes)}) is a training class ({listed(train_classes)})"
        raise InputError(f"{spec['test']}: {cause}.")
    return data


def _in_channel_order(test: Collection, channels: list[str], path: Path) -> Collection:
    """The test series with their channels matched by name to those of the training series."""
    if len(channels) == 1 or len(test.channels) != len(channels) or test.channels == channels:
        return test
    order = [test.channels.index(find_name(name, test.channels, path)) for name in channels]
    return replace(test, values=test.values[:, :, order])


def _long_series(name: str, gridded: GriddedTable, target: str | None) -> LongSeries:
    """A series to forecast and impute, split 60/20/20."""
    path = gridded.table.path
    several_ids = len(gridded.series) > 1
    one_series = side_by_side(gridded) if several_ids else gridded
    frame = one_series.frame(slice(None))
    target = _target_column(path, list(frame), target)
    if several_ids:
        frame = _cut_to_target(path, frame, target)
    _check_length(path, "the series", len(frame))
    train_end, valid_end = usual_split(len(frame))
    frame = _drop_unseen_channels(path, frame, target, train_end)
    times = _calendar_times(gridded.table, frame.index)
    return LongSeries(name, frame.to_numpy(copy=True), tuple(frame), target, times, train_end, valid_end)


def _target_column(path: Path, columns: list[str], target: str | None) -> str:
    if target is not None:
        return find_name(target, columns, path)
    if len(columns) > 1:
        raise InputError(f"{path}: set `target` to the column to forecast, one of {listed(columns)}.")
    return columns[0]


def _cut_to_target(path: Path, frame: pd.DataFrame, target: str) -> pd.DataFrame:
    """Keep only the target's own span, if it begins after the training span or ends before the test span."""
    train_end, valid_end = usual_split(len(frame))
    observed = np.flatnonzero(frame[target].notna())
    if len(observed) == 0 or (observed[0] < train_end and observed[-1] >= valid_end):
        return frame
    frame = frame.iloc[observed[0] : observed[-1] + 1]
    LOG.warning("%s: Kept only the span of %r, %s to %s.", path.name, target, frame.index[0], frame.index[-1])
    return frame


def _drop_unseen_channels(path: Path, frame: pd.DataFrame, target: str, train_end: int) -> pd.DataFrame:
    """Leave out the channels with no value in the training span, which could not be standardised."""
    unseen = list(frame.columns[frame.iloc[:train_end].isna().all()])
    if not unseen:
        return frame
    if target in unseen:
        raise InputError(f"{path}: {target!r} has no value in the training span, the first 60 %.")
    LOG.warning("%s: Left out %s, with no value in the training span.", path.name, listed(unseen))
    return frame.drop(columns=unseen)


def _calendar_times(table: RawTable, times: pd.Index) -> pd.DatetimeIndex | None:
    """The times that give methods their calendar, or None if they are numbers."""
    if not isinstance(times, pd.DatetimeIndex):
        return None
    zone_was_inferred = table.separator and not table.options.timezone and str(times.tz) in ZONES
    if zone_was_inferred:  # no result may rest on which zone was found to fit the offsets
        return times.tz_convert("UTC")
    return times


def _monitored_series(gridded: GriddedTable) -> tuple[MonitoredSeries, ...]:
    """One series to detect anomalies in for each id and value column."""
    table, roles = gridded.table, gridded.roles
    if roles.label is None:
        raise InputError(f"{table.path}: scoring detectors needs a column of 0 and 1. Name it with `label`.")
    if len(roles.values) > 1 and not table.options.columns:
        raise InputError(f"{table.path}: set `target` or `columns` to choose among {listed(roles.values)}.")
    labels = gridded.flags(roles.label)
    series = []
    for key, part in gridded.series.items():
        for column, values in zip(roles.values, gridded.values[part].T, strict=True):
            name = channel_name(roles, key, column)
            observed = ~np.isnan(values)
            _check_length(table.path, f"series {name!r}", int(observed.sum()))
            ticks = gridded.ticks[part][observed]
            series.append(MonitoredSeries(name, ticks - ticks[0], values[observed], labels[part][observed]))
    return tuple(series)


def _check_length(path: Path, what: str, steps: int) -> None:
    if steps < MIN_STEPS:
        cause = f"{what} is too short to split: it has {steps} steps, and needs {MIN_STEPS}"
        raise InputError(f"{path}: {cause}.")
