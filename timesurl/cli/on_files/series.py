"""Reading the one long series that `forecast`, `impute` and `detect` work on."""

from pathlib import Path

import pandas as pd

from timesurl.cli.options import Common
from timesurl.data.builtin.load import usual_split
from timesurl.data.files.reading import Timeline, read_timeline
from timesurl.data.sets import LongSeries
from timesurl.errors import InputError


def read_series(common: Common, file: Path) -> Timeline:
    options = common.reading
    if options.pop("id") is not None:
        raise InputError(f"{file}: this command takes one series with a column per channel, so no --id")
    return read_timeline(file, **options)


def as_long_series(timeline: Timeline) -> LongSeries:
    frame = timeline.frame
    train_end, valid_end = usual_split(len(frame))
    if (unseen := frame.iloc[:train_end].isna().all()).any():
        raise InputError(
            f"column {unseen.idxmax()!r} has no value in the first 60 % of the series, to learn from"
        )
    times = frame.index if isinstance(frame.index, pd.DatetimeIndex) else None
    columns = tuple(frame.columns)
    return LongSeries(
        "the series", frame.to_numpy(copy=True), columns, columns[-1], times, train_end, valid_end
    )
