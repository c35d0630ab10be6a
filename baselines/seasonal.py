"""The seasonal control for forecasting."""

from numbers import Integral
from typing import Self

import numpy as np
from scipy.signal import argrelmin
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar

from timesurl.model.arrays import carry_forward, interpolate

LONGEST_PERIOD = 400  # that is looked for


class SeasonalNaive(BaseEstimator):
    """Repeats the last `period` steps. None takes the period that fits the training span best."""

    def __init__(self, period: int | None = None) -> None:
        self.period = period

    def fit(self, train: np.ndarray, valid: np.ndarray, *, horizon: int, n_targets: int) -> Self:
        period = best_period(train[:, :n_targets]) if self.period is None else self.period
        self.period_ = check_scalar(period, "period", Integral, min_val=1)
        self.lookback_, self.n_targets_ = self.period_ + LONGEST_PERIOD, n_targets  # room to bridge a gap
        return self

    def forecast(self, past: np.ndarray, calendar: np.ndarray) -> np.ndarray:
        season = carry_forward(past[:, :, : self.n_targets_])[:, -self.period_ :]
        return season[:, np.arange(calendar.shape[1]) % self.period_]


def best_period(x: np.ndarray) -> int:
    """The lag with the least mean change, of those with less than both their neighbours; 1 if none has."""
    x = interpolate(x[None])[0]
    lags = range(1, min(LONGEST_PERIOD, len(x) // 2) + 2)
    changes = np.array([np.abs(x[lag:] - x[:-lag]).mean() for lag in lags if lag < len(x)])
    return min((lags[dip] for dip in argrelmin(changes)[0]), key=lambda lag: changes[lag - 1], default=1)
