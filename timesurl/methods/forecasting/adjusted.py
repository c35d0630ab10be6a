"""What the classical forecasters share: each models one channel at a time, without its seasons."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from timesurl.errors import Unsupported
from timesurl.methods.forecasting.traits import LEAST_LOG_GAIN, MOST_ROWS, gain_from_logs, recent_rows
from timesurl.methods.series.adjustment import Adjustment
from timesurl.methods.series.arrays import bridged
from timesurl.methods.series.periods import find_periods
from timesurl.model.arrays import carry_forward
from timesurl.tasks.clock import Clock
from timesurl.tasks.estimator import Estimator

FEWEST_VALUES = 3


@dataclass(frozen=True)
class AdjustedChannel:
    """Consecutive rows of one target."""

    y: np.ndarray  # in its own units
    z: np.ndarray  # standardised and without its seasons or gaps
    start: int  # the position of the first row
    covariates: np.ndarray  # (rows, covariates), in their own units


class AdjustedForecaster(Estimator, ABC):
    """A subclass fits a model to the adjusted values. That model has `paths` and `lookback`.

    Parameters
    ----------
    periods : the lengths of the seasons, in steps. By default they are found from the times and values.
    log : whether a positive channel is modelled by its logarithm. By default it is, if its variation grows
        with its level and there are no covariates.
    """

    wants_own_units = True
    trains_on_both_spans = True
    any_horizon = True
    least_log_gain = LEAST_LOG_GAIN

    def __init__(self, periods: Sequence[float] | None = None, log: bool | None = None) -> None:
        self.periods = periods
        self.log = log

    @abstractmethod
    def _fit_model(self, channel: AdjustedChannel, adjustment: Adjustment, horizon: int) -> Any: ...

    def fit(
        self,
        train: np.ndarray,
        valid: np.ndarray,
        *,
        horizon: int,
        n_targets: int,
        clock: Clock | None = None,
        covariates: np.ndarray | None = None,
    ) -> Self:
        """Learn from the recent rows of both spans alike."""
        values = np.concatenate([train, valid], dtype=float)
        clock = clock or Clock(0, [])
        covariates = np.empty((len(values), 0)) if covariates is None else covariates
        self.adjustments_, self.models_ = [], []
        for y in values.T[:n_targets]:
            channel, adjustment = self._adjusted(y, covariates, clock, horizon)
            self.adjustments_.append(adjustment)
            self.models_.append(self._fit_model(channel, adjustment, horizon))
        self.lookback_ = max(model.lookback for model in self.models_)
        return self

    def forecast_from(
        self,
        values: np.ndarray,
        origins: np.ndarray,
        horizon: int,
        *,
        clock: Clock | None = None,
        covariates: np.ndarray | None = None,
        future_covariates: np.ndarray | None = None,
    ) -> np.ndarray:
        """(origins, horizon, targets), each from the rows of `values` up to its origin."""
        start = clock.start if clock else 0
        if covariates is None or future_covariates is None:
            covariates = np.empty((len(values), 0))
            future_covariates = np.empty((len(origins), horizon, 0))
        positions = start + rows_after(origins, horizon)
        forecasts = []
        for y, adjustment, model in zip(values.T, self.adjustments_, self.models_, strict=False):
            channel = AdjustedChannel(y, held(adjustment.remove(y, start)), start, covariates)
            paths = model.paths(channel, origins, horizon, future_covariates)
            forecasts.append(adjustment.restore(paths, positions))
        return np.stack(forecasts, axis=2)

    def _adjusted(
        self, y: np.ndarray, covariates: np.ndarray, clock: Clock, horizon: int
    ) -> tuple[AdjustedChannel, Adjustment]:
        """The rows that are learnt from, which begin and end with a value."""
        known = np.flatnonzero(~np.isnan(y))
        if len(known) < FEWEST_VALUES:
            raise Unsupported(f"a target has {len(known)} values to learn from, and needs {FEWEST_VALUES}")
        stop = known[-1] + 1
        periods = find_periods(y[:stop][-MOST_ROWS:], clock.periods) if self.periods is None else self.periods
        recent = known[known >= stop - recent_rows(horizon, periods)]
        first = min(recent[0], known[-FEWEST_VALUES])
        y, start = y[first:stop], clock.start + first
        if self.log is None:
            log = gain_from_logs(y, start, periods, covariates.shape[1]) > self.least_log_gain
        else:
            log = self.log and np.nanmin(y) > 0
        adjustment = Adjustment.fit(y, start, periods, log)
        z = bridged(adjustment.remove(y, start))
        return AdjustedChannel(y, z, start, covariates[first:stop]), adjustment


def rows_after(origins: np.ndarray, horizon: int) -> np.ndarray:
    """The rows that are forecast, (origins, horizon)."""
    return origins[:, None] + 1 + np.arange(horizon)


def held(z: np.ndarray) -> np.ndarray:
    """With the last value held through each gap. A line across it would read values after an origin."""
    return carry_forward(z[None, :, None])[0, :, 0]


def spaced(rows: np.ndarray, most: int) -> np.ndarray:
    """At most so many of the rows, at uneven distances, which cannot fall in with a season."""
    if len(rows) <= most:
        return rows
    jitter = np.arange(most) * 0.618 % 1
    return rows[((np.arange(most) + jitter) * len(rows) / most).astype(int)]
