"""What `auto` has fitted to one channel, and its forecasts from any origins."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from timesurl.methods.forecasting.combination import Combination, weighted_mean
from timesurl.methods.forecasting.member import ForecastMember
from timesurl.methods.forecasting.past import ForecastWindow, Past
from timesurl.tasks.clock import Clock
from timesurl.tasks.state import stored

DIGITS = 11  # after the first one of the largest value, so that a forecast is 51 and not 50.99999999999999


@dataclass
class _Pass:
    """Origins whose pasts all begin `past`, so that each method forecasts from them in one call."""

    past: Past
    origins: list[int]  # the rows of `past` at which their values end
    gap: int  # the steps from there to the origin that was asked for

    def can_take(self, past: Past, gap: int) -> bool:
        """Whether a later origin can join. With covariates none can, since each has its own future ones."""
        return gap == self.gap and not past.covariates.shape[1] and past.continues(self.past)


@stored
class ChannelForecast:
    """The chosen methods, their weights, and the rows that they read."""

    members: dict[str, ForecastMember]
    combinations: list[Combination]  # for unknown future covariates and, if there are any, for known ones
    window: ForecastWindow
    signed: bool  # whether the history has a negative value

    @property
    def scores(self) -> dict[str, float]:
        """Each method's error in the backtest."""
        return self.combinations[-1].scores

    @property
    def chosen(self) -> str:
        """The methods that are used, with their weights, as the summary shows them."""
        weights = self.combinations[-1].weights
        if len(weights) == 1:
            return next(iter(weights))
        return " + ".join(f"{name} {weight:.0%}" for name, weight in weights.items())

    def forecast(
        self,
        values: np.ndarray,
        origins: np.ndarray,
        horizon: int,
        clock: Clock,
        covariates: np.ndarray,
        future_covariates: np.ndarray,
        interval: float | None = None,
    ) -> np.ndarray:
        """The steps after each origin, from the rows up to it alone. Those rows must hold a value.

        `values` is (rows,), `covariates` is (rows, covariates), and `future_covariates` is (origins, steps,
        covariates) for any number of steps. The result is (origins, horizon, 1), or (origins, horizon, 3)
        with the lower and upper end of the `interval`.
        """
        passes = self._passes(values, origins, clock, covariates, future_covariates)
        return np.concatenate([self._forecast_pass(one, horizon, interval) for one in passes])

    def _passes(
        self,
        values: np.ndarray,
        origins: np.ndarray,
        clock: Clock,
        covariates: np.ndarray,
        futures: np.ndarray,
    ) -> Iterator[_Pass]:
        """Each origin's past is cleaned by itself, so no later row decides what counts as an outlier."""
        last_observed = np.maximum.accumulate(np.arange(len(values)) * ~np.isnan(values))
        current = None
        for origin, future in zip(origins, futures, strict=True):
            known_covariates = np.vstack([covariates[: origin + 1], future])
            past = self.window.past(values[: last_observed[origin] + 1], known_covariates, clock)
            last = len(past.y) - 1
            gap = clock.start + origin - (past.clock.start + last)
            if current and current.can_take(past, gap):
                current.past = past
                current.origins.append(last)
            else:
                if current:
                    yield current
                current = _Pass(past, [last], gap)
        if current:
            yield current

    def _forecast_pass(self, one: _Pass, horizon: int, interval: float | None) -> np.ndarray:
        """The methods forecast across the gap, and those steps are then left out."""
        past, origins, steps = one.past, np.array(one.origins), one.gap + horizon
        future = past.future_covariates(origins, steps)
        paths = {name: member.paths(past, origins, steps, future) for name, member in self.members.items()}
        answers = [_answer(combination, paths, interval) for combination in self.combinations]
        future_known = ~np.isnan(future).any(axis=2, keepdims=True)
        answer = np.where(future_known, answers[-1], answers[0])[:, one.gap :]

        largest = np.maximum.accumulate(np.abs(past.y))[origins]
        lowest = np.minimum.accumulate(past.y)[origins]
        for row, size, low in zip(answer, largest, lowest, strict=True):
            row[:] = row.round(DIGITS - int(np.log10(size or 1)))
            if low >= 0 and not self.signed:
                row[:] = row.clip(0)
        return answer


def _answer(combination: Combination, paths: dict[str, np.ndarray], interval: float | None) -> np.ndarray:
    """The combined forecast, and with an `interval` its two ends, along a last axis."""
    forecast = weighted_mean(combination.weights, paths)
    if interval is None:
        return forecast[:, :, None]
    margin = combination.errors.margin(forecast, interval)
    return np.stack([forecast, forecast - margin, forecast + margin], axis=2)
