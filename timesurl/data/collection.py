"""Many series from one file, and the labelled set that two such files make."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from timesurl.data.limits import check_cells
from timesurl.data.sets import LabelledSet
from timesurl.errors import InputError


@dataclass(frozen=True)
class Collection:
    values: np.ndarray  # (series, time, channels) float64, padded at the end with NaN
    ids: list[str]
    labels: np.ndarray | None  # (series,) of str
    channels: list[str]


def collect(
    path: Path,
    series: list[np.ndarray] | np.ndarray,
    labels: Sequence[str] | None = None,
    ids: Sequence[str] | None = None,
    channels: Sequence[str] | None = None,
) -> Collection:
    """Check and pad series of shape (time, channels). Unnamed series and channels are numbered from 0.

    A list is emptied on the way, so that a large file is never in memory twice.
    """
    if len(series) == 0:
        raise InputError(f"{path}: the file holds no series.")
    ids = [str(number) for number in range(len(series))] if ids is None else ids
    values = series if isinstance(series, np.ndarray) else _padded(path, series)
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


def _padded(path: Path, series: list[np.ndarray]) -> np.ndarray:
    length, width = max(map(len, series)), series[0].shape[1]
    check_cells(len(series) * length * width, path, "the series, padded to one length,")
    for at, one in enumerate(series):
        if one.shape[1] != width:
            raise InputError(
                f"{path}: series {at + 1} has {one.shape[1]} channels, but the first has {width}."
            )
    values = np.empty((len(series), length, width))
    for row in values[::-1]:  # the last first, since the heap shrinks only from its end
        one = series.pop()
        row[: len(one)], row[len(one) :] = one, np.nan
    return values


def labelled_set(name: str, train: Collection, test: Collection) -> LabelledSet:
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
