"""The files of a built-in set, prepared and split as the papers do it, and checked against the catalogue."""

from pathlib import Path

import numpy as np
import pandas as pd

from timesurl.data.builtin.entry import Entry
from timesurl.data.collection import labelled_set
from timesurl.data.formats import READERS, text_lines
from timesurl.data.sets import AnomalySet, DataSet, LabelledSet, LongSeries, MonitoredSeries
from timesurl.data.splits import usual_split
from timesurl.errors import InputError

_LAST_IDLE_HOUR = 8920  # Electricity drops the clients that have used nothing by this row
# The same series have been published in more than one division into training and test files.
_SPLIT_MAY_DIFFER = ("CharacterTrajectories", "InsectWingbeat")


def read(entry: Entry, files: list[Path]) -> DataSet:
    """Read a set from these files and check it against the catalogue."""
    if entry.kind == "labelled":
        return _labelled(entry, files)
    if entry.kind == "anomaly":
        return AnomalySet(entry.name, tuple(_monitored(file) for file in files), entry.delay)
    try:
        return _long(entry, files[0])
    except InputError:
        raise
    except (ValueError, KeyError, IndexError, TypeError) as error:
        raise _damaged(entry.name, files[0], error) from None


def _damaged(name: str, path: Path, cause: object) -> InputError:
    """The error for a file that is not what was published."""
    return InputError(
        f"{path} is not the published {name} ({str(cause).strip()[:200]}). Replace or delete it."
    )


def _labelled(entry: Entry, files: list[Path]) -> LabelledSet:
    """A classification set, whose two files must have the catalogue's shapes."""
    splits = [READERS[file.suffix](file) for file in files]
    counts, listed = [len(split.values) for split in splits], [entry.n_train, entry.n_test]
    # A file that lost series changes the total, and another split does not.
    if entry.name not in _SPLIT_MAY_DIFFER or sum(counts) != sum(listed):
        counts = listed
    for file, split, count in zip(files, splits, counts, strict=True):
        found = split.values.shape
        # Releases pad and trim series of unequal length differently; `differences` reports the outcome.
        expected = (count, found[1] if entry.variable else entry.length, entry.channels)
        if found != expected:
            raise _damaged(entry.name, file, f"its series, steps and channels are {found}, not {expected}")
        # A file cut inside its last line has the right shape.
        if _last_line_is_short(file, entry):
            raise _damaged(entry.name, file, "its last line is cut short")
    return labelled_set(entry.name, *splits)


def _last_line_is_short(file: Path, entry: Entry) -> bool:
    """Whether a `.tsv` file ends in the middle of a series."""
    # The other formats end each line with the label, whose absence their readers notice.
    if file.suffix != ".tsv":
        return False
    *others, last = (line.count("\t") for _, line in text_lines(file))
    if not entry.variable:
        return last < entry.length
    # The archive pads every line to one width. A copy without the padding gives nothing to compare with.
    return len(set(others)) == 1 and last < others[0]


def _long(entry: Entry, path: Path) -> LongSeries:
    """A long series, which must have the catalogue's shape and target."""
    if entry.name == "Electricity":
        frame = hourly_electricity(path)
    elif entry.name == "Daphnet":  # sampled at 64 Hz, so a calendar means nothing
        frame = pd.read_csv(path).drop(columns=["timestamp", "is_anomaly"])
    else:
        frame = pd.read_csv(path, index_col="date")
        frame.index = pd.to_datetime(
            frame.index, format="%m/%d/%Y %H:%M" if entry.name == "Weather" else "ISO8601"
        )
    # ETT uses the first 20 months of 30 days, split 12/4/4: the same shares as the other sets.
    if entry.name.startswith("ETT"):
        frame = frame.iloc[: entry.length]
    expected = (entry.length, entry.channels)
    if frame.shape != expected:
        raise _damaged(entry.name, path, f"its rows and columns are {frame.shape}, not {expected}")
    if entry.target not in frame.columns:
        raise _damaged(entry.name, path, f"it has no column {entry.target}")
    times = frame.index if isinstance(frame.index, pd.DatetimeIndex) else None
    values = frame.to_numpy(dtype=float, copy=True)
    return LongSeries(entry.name, values, tuple(frame.columns), entry.target, times, *usual_split(len(frame)))


def hourly_electricity(path: Path) -> pd.DataFrame:
    """UCI's quarter-hourly table summed to hours, from 2012, without the clients that joined later."""
    frame = pd.read_csv(path, sep=";", decimal=",", index_col=0)
    frame.index = pd.to_datetime(frame.index, format="ISO8601")
    hourly = frame.resample("1h", closed="right").sum()
    return hourly.loc["2012":, hourly.iloc[: _LAST_IDLE_HOUR + 1].sum() != 0]


def _monitored(path: Path) -> MonitoredSeries:
    """One series of an anomaly set. The sets name their three columns differently."""
    names = {"timestamps": "timestamp", "is_anomaly": "label", "anomaly": "label"}
    try:
        frame = pd.read_csv(path).rename(columns=names)[["timestamp", "value", "label"]]
        frame = frame.astype({"timestamp": "int64", "value": float, "label": "int64"})
    except (ValueError, KeyError) as error:
        raise _damaged("series", path, error) from None
    frame = frame.dropna().drop_duplicates("timestamp").sort_values("timestamp")
    times = frame["timestamp"].to_numpy()
    if len(times) < 2:
        raise _damaged("series", path, "it has fewer than two points")
    ticks = (times - times[0]) // np.gcd.reduce(np.diff(times))
    return MonitoredSeries(
        f"{path.parent.name}/{path.stem}", ticks, frame["value"].to_numpy(), frame["label"].to_numpy() != 0
    )
