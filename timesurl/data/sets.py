"""The plain values that every reader returns. Values are in the file's own units, with NaN for missing."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class LabelledSet:
    """Series with one class each. Both splits are padded at the end with NaN to one length."""

    name: str
    train: np.ndarray  # (series, time, channels)
    train_labels: np.ndarray  # (series,) of str
    test: np.ndarray
    test_labels: np.ndarray


@dataclass(frozen=True)
class LongSeries:
    """One regularly sampled series: training, validation and test spans follow each other."""

    name: str
    values: np.ndarray  # (time, channels), ending where the test span ends
    columns: tuple[str, ...]
    target: str  # the column of univariate forecasting
    times: pd.DatetimeIndex | None  # None where the file has no dates, and so no calendar
    train_end: int
    valid_end: int


@dataclass(frozen=True)
class MonitoredSeries:
    """The observed points of one metric, each labelled normal or anomalous."""

    name: str
    ticks: np.ndarray  # (time,) rising positions on the regular time grid; a jump is a gap
    values: np.ndarray  # (time,) without NaN
    labels: np.ndarray  # (time,) of bool


@dataclass(frozen=True)
class AnomalySet:
    name: str
    series: tuple[MonitoredSeries, ...]
    delay: int  # an alarm counts up to this many steps after a segment starts


DataSet = LabelledSet | LongSeries | AnomalySet
