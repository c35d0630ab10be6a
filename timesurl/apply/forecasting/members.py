"""Every forecasting method fitted to one channel, in the channel's own units."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from timesurl.apply.forecasting.standard import SeasonalNaive, Smoothing
from timesurl.errors import InputError
from timesurl.methods.series.adjustment import Adjustment
from timesurl.methods.series.arrays import spread
from timesurl.methods.series.autoregression import Autoregression
from timesurl.methods.series.regression import fit_ridge
from timesurl.methods.spec import MethodSpec
from timesurl.tasks.state import stored

NAIVE = ("seasonal-naive", "last-value")
MOST_CORRECTED_ORIGINS = 2000


@dataclass(frozen=True)
class Past:
    """One channel up to its last value, with its gaps filled."""

    y: np.ndarray
    start: int  # the position of its first row
    x: np.ndarray  # (rows, covariates). It goes on after `y` for as long as they are known
    times: Callable[[np.ndarray], pd.Index]  # of any rows
    vectors: np.ndarray | None = None  # an encoder's, for each row

    def until(self, stop: int) -> "Past":
        vectors = None if self.vectors is None else self.vectors[:stop]
        return replace(self, y=self.y[:stop], x=self.x[:stop], vectors=vectors)


@stored
class Corrected:
    """An encoder's read-out: a ridge from the origin's vector to what `linear` gets wrong at each step."""

    linear: Autoregression
    weights: np.ndarray  # (components, horizon)


@stored
class BorrowedForecaster:
    """A forecaster of the benchmark. It cannot be saved, so a loaded model fits it again on `values`."""

    recipe: MethodSpec
    values: np.ndarray  # (steps, channels): the target, and the calendar if there is one
    horizon: int

    @cached_property
    def fitted(self) -> Any:
        end = len(self.values)
        if end < 2 * (self.horizon + 2):
            raise InputError(
                f"the series is too short: {self.recipe.name} would learn from {end} steps, and horizon "
                f"{self.horizon} needs {2 * (self.horizon + 2)}. Set `method` to 'auto'."
            )
        train, valid = np.split(self._standardised(self.values), [min(end * 4 // 5, end - self.horizon - 1)])
        forecaster = self.recipe.create("forecasting")
        forecaster.fit(train, valid, horizon=self.horizon, n_targets=1)
        return forecaster

    def paths(self, past: Past, origins: np.ndarray, horizon: int) -> np.ndarray:
        from timesurl.tasks.causal import CONTEXT, past_windows
        from timesurl.tasks.interfaces import checked

        values, rounds = self._standardised(_with_calendar(past, horizon + self.horizon)), []
        lookback = getattr(self.fitted, "lookback_", CONTEXT + 1)
        windows = past_windows(values, lookback)[origins]
        for done in range(0, horizon, self.horizon):  # beyond its horizon, it goes on from its own forecast
            ahead = values[origins[:, None] + done + 1 + np.arange(self.horizon)]
            found = self.fitted.forecast(windows.copy(), ahead[:, :, 1:].copy())
            ahead[:, :, :1] = checked(found, (len(origins), self.horizon, 1), "forecast")
            windows = np.concatenate([windows, ahead], axis=1)[:, -lookback:]
            rounds.append(ahead[:, :, 0])
        return (
            np.hstack(rounds)[:, :horizon].astype(float) * spread(self.values[:, 0])
            + self.values[:, 0].mean()
        )

    def _standardised(self, values: np.ndarray) -> np.ndarray:
        scales = [spread(column) for column in self.values.T]
        return ((values - self.values.mean(axis=0)) / scales).astype(np.float32)


def _with_calendar(past: Past, ahead: int) -> np.ndarray:
    from timesurl.tasks.views import calendar

    y = np.pad(past.y, (0, ahead), constant_values=np.nan)[:, None]
    times = past.times(np.arange(len(y)))
    return np.hstack([y, calendar(times)]) if isinstance(times, pd.DatetimeIndex) else y


@dataclass(frozen=True)
class Settings:
    """What is decided for a channel before any method is fitted."""

    periods: list[float]
    calendar_period: int  # seasonal-naive's, if the series shows no season
    log: bool
    horizon: int
    recipe: MethodSpec  # of a method that is no standard one


@stored
class Members:
    adjustment: Adjustment
    covariates: list[tuple[Adjustment, Autoregression]]  # each with the model that continues it
    models: dict[str, Any]

    @classmethod
    def fit(cls, past: Past, names: Collection[str], settings: Settings) -> "Members":
        adjustment = Adjustment.fit(past.y, past.start, settings.periods, settings.log)
        z, seasons, members = (
            adjustment.remove(past.y, past.start),
            adjustment.seasons,
            cls(adjustment, [], {}),
        )
        for values in past.x[: len(z)].T:
            own = Adjustment.fit(values, past.start, settings.periods)
            members.covariates.append(
                (own, Autoregression.fit(own.remove(values, past.start), seasons.periods))
            )
        x = members._adjusted_covariates(past)[: len(z)]
        # The longest period that holds the others, such as a week of hours, if it has come round often.
        whole = [round(one) for one in seasons.periods if one % seasons.main == 0 and 8 * one <= len(z)]
        period = max(whole, default=seasons.main if seasons.periods else settings.calendar_period)
        makers: dict[str, Callable[[], Any]] = {
            "ets": lambda: Smoothing.fit(z, seasons.main),
            "theta": lambda: Smoothing.theta(z),
            "linear": lambda: Autoregression.fit(z, seasons.periods, x),
            "seasonal-naive": lambda: SeasonalNaive(period if period <= len(z) else 1),
            "last-value": lambda: SeasonalNaive(1),
        }
        for name in names:
            if name in makers:
                members.models[name] = makers[name]()
            elif past.vectors is None:
                members.models[name] = BorrowedForecaster(
                    settings.recipe, _with_calendar(past, 0), settings.horizon
                )
            else:
                linear = members.models.get("linear") or makers["linear"]()
                members.models[name] = members._corrected(linear, past, z, settings.horizon)
        return members

    def paths(
        self, past: Past, origins: np.ndarray, horizon: int, future_known: bool
    ) -> dict[str, np.ndarray]:
        """Each method's (origins, horizon). With `future_known`, the covariates' later rows are used."""
        z, paths = self.adjustment.remove(past.y, past.start), {}
        x, future = self._covariates(past, origins, horizon, future_known)
        for name, model in self.models.items():
            if isinstance(model, BorrowedForecaster):
                paths[name] = model.paths(past, origins, horizon)
                continue
            if isinstance(model, SeasonalNaive):
                paths[name] = model.paths(past.y, origins, horizon)
                continue
            if isinstance(model, Corrected):
                steps = np.minimum(np.arange(horizon), model.weights.shape[1] - 1)
                found = model.linear.paths(z, origins, horizon, x, future)
                found += (np.asarray(past.vectors)[origins] @ model.weights)[:, steps]
            else:
                found = model.paths(z, origins, horizon, *(x, future) * isinstance(model, Autoregression))
            paths[name] = self.adjustment.restore(
                found, past.start + origins[:, None] + 1 + np.arange(horizon)
            )
        return paths

    def _adjusted_covariates(self, past: Past) -> np.ndarray:
        columns = [
            own.remove(values, past.start) for (own, _), values in zip(self.covariates, past.x.T, strict=True)
        ]
        return np.reshape(columns, past.x.T.shape).T

    def _covariates(
        self, past: Past, origins: np.ndarray, horizon: int, future_known: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Their course so far, and (origins, horizon, covariates): as given, or as their models expect."""
        x = self._adjusted_covariates(past)
        future = np.pad(x, ((0, horizon), (0, 0)), constant_values=np.nan)[
            origins[:, None] + 1 + np.arange(horizon)
        ]
        for column, (_, model) in enumerate(self.covariates):
            given, expected = future[:, :, column], model.paths(x[: len(past.y), column], origins, horizon)
            future[:, :, column] = np.where(future_known & ~np.isnan(given), given, expected)
        return x, future

    def _corrected(self, linear: Autoregression, past: Past, z: np.ndarray, horizon: int) -> Corrected:
        horizon = max(min(horizon, len(z) // 4), 1)
        origins = spaced(np.arange(linear.lags[-1] - 1, len(z) - horizon), MOST_CORRECTED_ORIGINS)
        paths = linear.paths(
            z, origins, horizon, *self._covariates(past, origins, horizon, future_known=False)
        )
        errors = z[origins[:, None] + 1 + np.arange(horizon)] - paths
        return Corrected(linear, fit_ridge(np.asarray(past.vectors)[origins], errors)[0])


def spaced(rows: np.ndarray, most: int) -> np.ndarray:
    """At most so many of the rows, at uneven distances, which cannot fall in with a season."""
    if len(rows) <= most:
        return rows
    return rows[((np.arange(most) + np.arange(most) * 0.618 % 1) * len(rows) / most).astype(int)]
