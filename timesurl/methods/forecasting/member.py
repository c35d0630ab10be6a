"""Any fitted forecaster on one channel, behind one signature and in the channel's own units."""

from functools import cached_property
from math import ceil
from typing import Any, Self

import numpy as np
import pandas as pd

from timesurl.methods.fitted import FittedMethod, Pretrained
from timesurl.methods.forecasting.past import Past
from timesurl.model.arrays import channel_statistics, standardise
from timesurl.tasks.causal import CONTEXT
from timesurl.tasks.clock import Clock
from timesurl.tasks.forecast_calls import encoded_steps, forecast_at, lookback_of, read_out, some_steps
from timesurl.tasks.forecasting import new_readout
from timesurl.tasks.state import stored
from timesurl.tasks.views import calendar


@stored
class ForecastScaling:
    """The mean and deviation of a channel, and of its calendar if it has dates."""

    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, past: Past, train_end: int) -> Self:
        return cls(*channel_statistics(_with_calendar(past, 0)[:train_end]))

    def standardised(self, past: Past, ahead: int = 0) -> np.ndarray:
        """(rows, channels) as a suite gives them. The target is NaN in the rows that lie `ahead`."""
        return standardise(_with_calendar(past, ahead), self.mean, self.scale)

    def restored(self, forecast: np.ndarray) -> np.ndarray:
        return forecast.astype(float) * self.scale[0] + self.mean[0]


@stored
class ReadoutTraining:
    """What a read-out learns from."""

    values: np.ndarray  # (rows, channels), standardised
    times: pd.DatetimeIndex | None
    train_end: int
    horizon: int

    def fitted_readout(self, encoder: Any) -> Any:
        readout = new_readout(encoder)
        known = encoded_steps(encoder, self.values, 1, self.times)
        readout.fit(known, train_end=self.train_end, horizon=self.horizon)
        return readout


@stored
class EncoderForecaster:
    """An encoder with its own read-out, or else the protocol's probe.

    A user's read-out without `get_state` is saved as what it learnt from, and is fitted again when the
    loaded model is first used.
    """

    pretrained: Pretrained
    state: dict[str, Any] | None = None
    training: ReadoutTraining | None = None

    @classmethod
    def fit(cls, pretrained: Pretrained, training: ReadoutTraining) -> Self:
        readout = training.fitted_readout(pretrained.encoder)
        if hasattr(readout, "get_state"):
            fitted = cls(pretrained, state=readout.get_state())
        else:
            fitted = cls(pretrained, training=training)
        fitted.readout = readout
        return fitted

    @cached_property
    def readout(self) -> Any:
        if self.training is not None:
            return self.training.fitted_readout(self.pretrained.encoder)
        readout = new_readout(self.pretrained.encoder)
        readout.set_state(self.state)
        return readout

    @property
    def method(self) -> Self:
        """What forecasts, as `FittedMethod` has it."""
        return self

    def forecast_from(
        self, values: np.ndarray, origins: np.ndarray, horizon: int, *, clock: Clock
    ) -> np.ndarray:
        first = max(origins[0] - CONTEXT, 0)  # earlier rows change no origin's vector
        steps = encoded_steps(self.pretrained.encoder, values[first:], 1, clock[first:].times)
        return read_out(self.readout, some_steps(steps, origins - first), horizon)


@stored
class ForecastMember:
    """One of the forecasters that a channel's forecast is combined from."""

    fitted: FittedMethod | EncoderForecaster
    horizon: int  # that it was fitted for
    scaling: ForecastScaling | None = None  # None if it is given the channel alone, in its own units

    @property
    def lookback(self) -> int:
        return lookback_of(self.fitted.method)

    def paths(
        self, past: Past, origins: np.ndarray, horizon: int, future_covariates: np.ndarray
    ) -> np.ndarray:
        """The steps after each of the rows `origins`, (origins, horizon)."""
        reach = horizon if getattr(self.fitted.method, "any_horizon", False) else self.horizon
        ahead = reach * ceil(horizon / reach)  # the steps of whole calls
        if self.scaling is None:
            values = np.pad(past.y, (0, ahead), constant_values=np.nan)[:, None]
        else:
            values = self.scaling.standardised(past, ahead)
        clock = _extended(past.clock, len(values))
        covariates = past.covariates[: len(past.y)]
        future = np.pad(future_covariates, ((0, 0), (0, ahead - horizon), (0, 0)), constant_values=np.nan)
        if ahead == reach:
            paths = self._ask(values, origins, clock, covariates, future)
        else:
            pairs = zip(origins, future, strict=True)
            paths = np.array([self._rolled(values, origin, clock, covariates, own) for origin, own in pairs])
        paths = paths[:, :horizon]
        return paths if self.scaling is None else self.scaling.restored(paths)

    def _ask(
        self,
        values: np.ndarray,
        origins: np.ndarray,
        clock: Clock,
        covariates: np.ndarray,
        future: np.ndarray,
    ) -> np.ndarray:
        """One call, for as many steps as `future` has."""
        forecast = forecast_at(
            self.fitted.method,
            values,
            origins,
            future.shape[1],
            n_targets=1,
            clock=clock,
            covariates=covariates,
            future_covariates=future,
        )
        return forecast[:, :, 0]

    def _rolled(
        self, values: np.ndarray, origin: int, clock: Clock, covariates: np.ndarray, future: np.ndarray
    ) -> np.ndarray:
        """Beyond its horizon, a forecaster goes on from its own forecast."""
        first, stop = origin + 1, origin + 1 + len(future)
        values, covariates = values.copy(), np.vstack([covariates[:first], future])
        for start in range(first, stop, self.horizon):
            rows = slice(start, start + self.horizon)
            values[rows, 0] = self._ask(
                values, np.array([start - 1]), clock, covariates, covariates[None, rows]
            )
        return values[first:stop, 0]


def _with_calendar(past: Past, ahead: int) -> np.ndarray:
    """The channel with NaN in the rows `ahead`, and the calendar's seven channels if it has dates."""
    y = np.pad(past.y, (0, ahead), constant_values=np.nan)[:, None]
    times = _extended(past.clock, len(y)).times
    return y if times is None else np.hstack([y, calendar(times)])


def _extended(clock: Clock, n_rows: int) -> Clock:
    """Of exactly so many rows. A call may reach past the last row that is wanted, at that row's step."""
    clock = clock[:n_rows]
    if clock.times is None or len(clock.times) == n_rows:
        return clock
    n_more = n_rows - len(clock.times)
    step = clock.times[-1] - clock.times[-2]
    times = clock.times.append(clock.times[-1] + pd.to_timedelta(step * np.arange(1, n_more + 1)))
    shifts = None if clock.summer_shifts is None else np.pad(clock.summer_shifts, (0, n_more), mode="edge")
    return Clock(clock.start, clock.periods, times, shifts)
