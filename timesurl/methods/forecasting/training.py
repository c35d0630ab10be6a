"""One channel as `auto` learns from it: its cleaned past, its seasons, and where its backtest begins."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from timesurl.methods.forecasting.member import ForecastScaling
from timesurl.methods.forecasting.past import Past, filled_past, observed_part
from timesurl.methods.forecasting.traits import (
    LEAST_LOG_GAIN,
    calendar_period,
    gain_from_logs,
    recent_rows,
    repeated_period,
)
from timesurl.methods.series.periods import find_periods
from timesurl.methods.series.seasons import Seasons, fit_seasons
from timesurl.tasks.clock import Clock

LONGEST_HISTORY = 70_000  # rows. Their training span holds a year of readings that are ten minutes apart
FOLDS = 3


@dataclass(frozen=True)
class TrainingChannel:
    past: Past
    observed: np.ndarray  # for each row, whether its value was measured, and not filled
    horizon: int
    periods: list[float]  # that it keeps to
    seasons: Seasons  # in its own units
    log_gain: float  # how many times more evenly it moves in logarithms
    repeated_period: int  # seasonal-naive's
    has_outliers: bool

    @classmethod
    def of(cls, values: np.ndarray, covariates: np.ndarray, clock: Clock, horizon: int) -> Self:
        """`values` are one target's, (rows,), and `covariates` are (rows, covariates)."""
        stop = np.flatnonzero(~np.isnan(values))[-1] + 1
        earliest = max(stop - LONGEST_HISTORY, 0)
        y, first = observed_part(values[:stop], earliest)
        observed = ~np.isnan(y)
        periods = find_periods(y, clock.periods)
        seasons = fit_seasons(y, clock.start + first, periods, recent=True)
        past = filled_past(y, covariates[first:], clock[first:], seasons)

        recent = past.y[-recent_rows(horizon, periods) :]
        recent_start = past.clock.start + len(y) - len(recent)
        return cls(
            past,
            observed,
            horizon,
            periods,
            seasons,
            log_gain=gain_from_logs(recent, recent_start, periods, covariates.shape[1]),
            repeated_period=repeated_period(recent, periods, clock.periods),
            has_outliers=bool(observed.sum() < np.count_nonzero(~np.isnan(values[earliest:]))),
        )

    def __len__(self) -> int:
        return len(self.past.y)

    @property
    def log(self) -> bool:
        """Whether its variation grows with its level."""
        return self.log_gain > LEAST_LOG_GAIN

    @cached_property
    def cuts(self) -> np.ndarray:
        """The rows at which the backtest's folds begin, and its end. Each follows an observed value.

        The backtest covers a quarter of the channel, four horizons or two seasons, whichever is most. But it
        leaves half of the channel and two seasons before it.
        """
        length = len(self)
        shortest = round(min(self.periods, default=1))
        expected = calendar_period(self.past.clock.periods, length)
        span = max(length // 4, 4 * self.horizon, 2 * shortest, 2 * expected)
        first = min(max(length - span, length // 2, 2 * shortest + 1, 4), length - 2)
        last_observed = np.maximum.accumulate(np.arange(length) * self.observed)
        cuts = last_observed[np.linspace(first, length, FOLDS + 1).astype(int) - 1] + 1
        return np.unique(cuts.clip(3))

    def train_end(self, stop: int) -> int:
        """Where a fit on the rows before `stop` divides them, at three to one as a suite does.

        The validation span is longer than the horizon, if the rows allow it.
        """
        return max(min(stop - stop // 4, stop - self.horizon - 1), 1)

    @property
    def pretraining_end(self) -> int:
        """The rows before it are neither backtested nor in a validation span of the last fit."""
        return min(int(self.cuts[0]), self.train_end(len(self)))

    @cached_property
    def scaling(self) -> ForecastScaling:
        return ForecastScaling.of(self.past, self.pretraining_end)
