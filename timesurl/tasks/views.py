"""What each task shows a method of a data set. Every scale comes from training data."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from timesurl.data.sets import AnomalySet, LabelledSet, LongSeries, MonitoredSeries
from timesurl.model.arrays import as_series, channel_statistics, standardise
from timesurl.tasks.labelled_view import LabelledView
from timesurl.tasks.stationarity import differences_needed


def labelled_view(train: np.ndarray, test: np.ndarray, method: Any) -> tuple[np.ndarray, np.ndarray]:
    view = LabelledView.of(train)
    return view.shown_to(method, train), view.shown_to(method, test)


@dataclass(frozen=True)
class SeriesView:
    values: np.ndarray  # (time, channels), standardised: the targets, then any calendar
    mean: np.ndarray  # (targets,), to return to the file's units
    scale: np.ndarray
    train: slice
    valid: slice
    test: slice
    times: pd.DatetimeIndex | None

    @property
    def n_targets(self) -> int:
        return len(self.mean)

    @property
    def targets(self) -> np.ndarray:
        return self.values[:, : self.n_targets]

    def shown_to(self, encoder: Any) -> np.ndarray:
        return self.values if getattr(encoder, "wants_calendar", True) else self.targets

    def for_validation(self) -> "SeriesView":
        """Drop the test span, and score the validation span in its place."""
        return replace(self, values=self.values[: self.valid.stop], test=self.valid)


def calendar(times: pd.DatetimeIndex) -> np.ndarray:
    fields = [times.minute, times.hour, times.dayofweek, times.day, times.dayofyear, times.month]
    return np.column_stack([*fields, times.isocalendar().week.to_numpy(float)])


def imputation_view(data: LongSeries) -> SeriesView:
    return _series_view(data, data.values, None)


def forecasting_view(data: LongSeries, multivariate: bool = False) -> SeriesView:
    targets = data.values if multivariate else data.values[:, [data.columns.index(data.target)]]
    return _series_view(data, targets, data.times)


def _series_view(data: LongSeries, targets: np.ndarray, times: pd.DatetimeIndex | None) -> SeriesView:
    values = targets if times is None else np.hstack([targets, calendar(times)])
    mean, scale = channel_statistics(values[: data.train_end])
    spans = (
        slice(0, data.train_end),
        slice(data.train_end, data.valid_end),
        slice(data.valid_end, len(values)),
    )
    n_targets = targets.shape[1]
    return SeriesView(standardise(values, mean, scale), mean[:n_targets], scale[:n_targets], *spans, times)


def monitored_view(series: MonitoredSeries, validation: bool = False) -> tuple[np.ndarray, int]:
    """The differenced, standardised values, and where the training part ends.

    For `validation` the second half is dropped, and the first two thirds of the rest are for training.
    """
    values, split = series.values.astype(np.float64), len(series.values) // 2
    if validation:
        values, split = values[:split], 2 * split // 3
    for _ in range(differences_needed(values[:split])):
        values = np.diff(values, prepend=values[0])
    return standardise(values, *channel_statistics(values[:split, None])), split


def pretraining_input(
    view: str, data: Any, method: Any, multivariate: bool = False, validation: bool = False
) -> np.ndarray:
    """All that an encoder's `fit` is given: (series, time, channels) of training data."""
    if isinstance(data, LabelledSet):
        return labelled_view(data.train, data.train[:1], method)[0]
    if isinstance(data, AnomalySet):
        views = (monitored_view(series, validation) for series in data.series)
        return as_series([values[:split] for values, split in views]).astype(np.float32)
    series = forecasting_view(data, multivariate) if view == "forecasting" else imputation_view(data)
    return series.shown_to(method)[None, series.train].copy()
