"""Many series from one file, and the labelled set that two such files make."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from timesurl.data.limits import check_cells
from timesurl.data.sets import LabelledSet
from timesurl.errors import InputError


@dataclass(frozen=True)
class Collection:
    """Series that share their channels. Each has an id, and perhaps a class."""

    values: np.ndarray  # (series, time, channels) float64, padded at the end with NaN
    ids: list[str]
    labels: np.ndarray | None  # (series,) of str
    channels: list[str]

    def __getitem__(self, rows: np.ndarray) -> "Collection":
        labels = None if self.labels is None else self.labels[rows]
        return Collection(self.values[rows], np.array(self.ids)[rows].tolist(), labels, self.channels)

    def frame(self) -> pd.DataFrame:
        """With (id, time) as the index, no padding, and each id's class in `attrs["labels"]`."""
        if len(set(self.ids)) < len(self.ids):
            raise InputError("an id stands on several rows; give each series its own.")
        has_value = ~np.isnan(self.values).all(axis=2)
        # Padding is what follows a series' last value, so a step is kept if it or a later one has a value.
        kept = np.logical_or.accumulate(has_value[:, ::-1], axis=1)[:, ::-1]
        index = pd.MultiIndex([self.ids, range(kept.shape[1])], np.nonzero(kept), names=["id", "time"])
        frame = pd.DataFrame(self.values[kept], index, self.channels)
        if self.labels is not None:
            frame.attrs["labels"] = dict(zip(self.ids, self.labels.tolist(), strict=True))
        return frame


class Stack:
    """Series of shape (time, channels) in one buffer, padded in place so that none is in memory twice."""

    def __init__(self, path: Path) -> None:
        self._path, self._buffer = path, bytearray()
        self._sizes: list[int] = []
        self._length = self._width = 0

    def append(self, series: np.ndarray) -> None:
        number, (length, width) = len(self._sizes) + 1, series.shape
        if number > 1 and width != self._width:
            raise InputError(
                f"{self._path}: series {number} has {width} channels, but the first has {self._width}."
            )
        self._length, self._width = max(self._length, length), width
        check_cells(number * self._length * width, self._path, "the series, padded to one length,")
        self._sizes.append(series.size)
        self._buffer += series.astype(float, copy=False).tobytes()

    def padded(self) -> np.ndarray:
        """(series, time, channels). This uses the stack up."""
        end, row_size = sum(self._sizes), self._length * self._width
        self._buffer += bytes(8 * (len(self._sizes) * row_size - end))
        cells = np.frombuffer(self._buffer)
        rows = cells.reshape(len(self._sizes), row_size)
        for row, size in zip(rows[::-1], self._sizes[::-1], strict=True):  # each moves towards the end
            row[:size] = cells[end - size : end]
            row[size:] = np.nan
            end -= size
        return rows.reshape(len(rows), self._length, self._width)


def collect(
    path: Path,
    values: np.ndarray,
    labels: Sequence[str] | None = None,
    ids: Sequence[str] | None = None,
    channels: Sequence[str] | None = None,
) -> Collection:
    """Check values of shape (series, time, channels). Unnamed series and channels are numbered from 0."""
    if len(values) == 0:
        raise InputError(f"{path}: the file holds no series.")
    ids = [str(number) for number in range(len(values))] if ids is None else ids
    for wrong, cause in (
        (np.isinf(values).any(axis=(1, 2)), "has an infinite value; correct it or mark it as missing"),
        (np.isnan(values).all(axis=(1, 2)), "has no values; remove it"),
    ):
        if wrong.any():
            at = int(wrong.argmax())
            raise InputError(f"{path}: series {at + 1} of {len(ids)} (id {ids[at]!r}) {cause}.")
    return Collection(
        values,
        list(ids),
        None if labels is None else np.array(labels, dtype=str),
        [str(number) for number in range(values.shape[2])] if channels is None else list(channels),
    )


def labelled_set(name: str, train: Collection, test: Collection) -> LabelledSet:
    """Two collections with classes as the splits of one set, padded to one length."""
    if train.labels is None or test.labels is None:
        split = "training" if train.labels is None else "test"
        raise InputError(
            f"{name}: the {split} file has no class labels. Name their column with `label`, or their file "
            "with `train_labels` and `test_labels`."
        )
    if len(train.channels) != len(test.channels):
        raise InputError(
            f"{name}: the training file has {len(train.channels)} channels and the test file has "
            f"{len(test.channels)}."
        )
    length = max(train.values.shape[1], test.values.shape[1])

    def extended(values: np.ndarray) -> np.ndarray:
        if values.shape[1] == length:
            return values
        check_cells(len(values) * length * values.shape[2], name, "the series, padded to one length,")
        return np.pad(values, ((0, 0), (0, length - values.shape[1]), (0, 0)), constant_values=np.nan)

    return LabelledSet(name, extended(train.values), train.labels, extended(test.values), test.labels)
