"""The standard forecasting methods. Each continues a series from many origins at once.

An origin is the last row that is known, and `paths` gives (origins, horizon). All but `SeasonalNaive` are
given the series without its seasons.
"""

import warnings
from typing import Any

import numpy as np

from timesurl.tasks.state import stored

LONGEST_SMOOTHED_SEASON = 24


@stored
class SeasonalNaive:
    """Repeats the last period, which for a period of 1 is the last value."""

    period: int

    def paths(self, y: np.ndarray, origins: np.ndarray, horizon: int) -> np.ndarray:
        return y[_a_period_back(origins, horizon, self.period).clip(0)]


@stored
class Smoothing:
    """statsmodels' additive exponential smoothing (ETS). Its season is what the fixed profile misses."""

    trend: bool
    period: int
    params: np.ndarray  # of the level, the trend and the season, where there is one, and then the damping
    drift: float = 0.0

    @classmethod
    def fit(cls, z: np.ndarray, period: int) -> "Smoothing":
        """With a damped trend or with none, whichever has the lower AIC."""
        period = period if period <= LONGEST_SMOOTHED_SEASON else 1
        return min((cls._fit(z, trend, period) for trend in (False, True)), key=lambda pair: pair[1])[0]

    @classmethod
    def theta(cls, z: np.ndarray) -> "Smoothing":
        """The Theta method: a smoothed level, which drifts at half the slope of the straight line."""
        return cls(False, 1, cls._fit(z, False, 1)[0].params, np.polyfit(np.arange(len(z)), z, 1)[0] / 2)

    @classmethod
    def _fit(cls, z: np.ndarray, trend: bool, period: int) -> tuple["Smoothing", float]:
        model = _ets(z, trend, period)
        with warnings.catch_warnings(action="ignore"):  # a perfect fit has no likelihood to converge on
            params = model.fit(disp=False, return_params=True)
            params = np.where(np.isfinite(params), params, model.start_params)
            return cls(trend, period, params), 2 * len(params) + 2 * trend - 2 * model.loglike(params)

    def paths(self, z: np.ndarray, origins: np.ndarray, horizon: int) -> np.ndarray:
        states, ahead = (
            _ets(z, self.trend, self.period).smooth(self.params, return_raw=True)[1],
            np.arange(horizon),
        )
        paths = states[origins, :1] + self.drift * (ahead + 1 / max(self.params[0], 0.1))
        if self.trend:
            paths += states[origins, 1:2] * np.cumsum(self.params[-1] ** (ahead + 1))
        if self.period > 1:
            paths += states[_a_period_back(origins, horizon, self.period).clip(0), -1]
        return paths


def _ets(z: np.ndarray, trend: bool, period: int) -> Any:
    from statsmodels.tsa.exponential_smoothing.ets import ETSModel

    first = z[:10]
    slope, level = np.polyfit(np.arange(1, len(first) + 1), first, 1) if trend else (None, first[:3].mean())
    return ETSModel(
        z,
        trend="add" if trend else None,
        damped_trend=trend,
        seasonal="add" if period > 1 else None,
        seasonal_periods=period,
        initialization_method="known",
        initial_level=level,
        initial_trend=slope,
        initial_seasonal=np.zeros(period) if period > 1 else None,
    )


def _a_period_back(origins: np.ndarray, horizon: int, period: int) -> np.ndarray:
    return origins[:, None] + 1 - period + np.arange(horizon) % period
