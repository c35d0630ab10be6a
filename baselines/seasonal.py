"""The seasonal control for forecasting."""

from numbers import Integral
from typing import Self

import numpy as np

from timesurl.errors import InputError
from timesurl.methods.forecasting.traits import MOST_ROWS, repeated_period
from timesurl.methods.series.periods import find_periods
from timesurl.model.arrays import carry_forward
from timesurl.tasks.clock import Clock
from timesurl.tasks.estimator import Estimator

LONGEST_GAP = 400  # before the last period, that a value is carried across


class SeasonalNaive(Estimator):
    """Repeats the last `period` steps. None finds each target's period in its training span."""

    def __init__(self, period: int | None = None) -> None:
        self.period = period

    def fit(
        self,
        train: np.ndarray,
        valid: np.ndarray,
        *,
        horizon: int,
        n_targets: int,
        clock: Clock | None = None,
    ) -> Self:
        if self.period is None:
            calendar = clock.periods if clock else []
            targets = train[-MOST_ROWS:, :n_targets].T.astype(float)
            self.periods_ = [repeated_period(y, find_periods(y, calendar), calendar) for y in targets]
        elif isinstance(self.period, Integral) and self.period >= 1:
            self.periods_ = [self.period] * n_targets
        else:
            raise InputError(f"`period` must be a whole number from 1 up, not {self.period!r}")
        self.lookback_ = max(self.periods_) + LONGEST_GAP
        return self

    def forecast(self, past: np.ndarray, calendar: np.ndarray) -> np.ndarray:
        ahead = np.arange(calendar.shape[1])
        filled = _without_gaps(past[:, :, : len(self.periods_)])
        seasons = [filled[:, ahead % period - period, target] for target, period in enumerate(self.periods_)]
        return np.stack(seasons, axis=2)


def _without_gaps(past: np.ndarray) -> np.ndarray:
    """A gap holds the value before it, and the steps before the first value hold that one."""
    first = np.take_along_axis(past, np.isnan(past).argmin(axis=1, keepdims=True), axis=1)
    return carry_forward(np.concatenate([first, past], axis=1))[:, 1:]
