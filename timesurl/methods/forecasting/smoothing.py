"""The methods `ets` and `theta`: exponential smoothing of a channel without its seasons."""

import warnings
from typing import Any

import numpy as np

from timesurl.methods.forecasting.adjusted import AdjustedChannel, AdjustedForecaster
from timesurl.methods.forecasting.traits import FEWEST_ROWS
from timesurl.methods.series.adjustment import Adjustment
from timesurl.tasks.state import stored

NO_TREND, DAMPED, STRAIGHT = TRENDS = ("none", "damped", "straight")
LONGEST_SMOOTHED_SEASON = 24
SMOOTHED_ROWS = FEWEST_ROWS  # which settle the few parameters; more would only take longer


@stored
class Smoothing:
    """statsmodels' additive exponential smoothing (ETS). Its season is what the fixed profile misses."""

    trend: bool
    period: int
    params: np.ndarray  # of the level, the trend and the season, where there is one, and then the damping
    drift: float = 0.0

    lookback = SMOOTHED_ROWS

    def paths(
        self, channel: AdjustedChannel, origins: np.ndarray, horizon: int, future_covariates: np.ndarray
    ) -> np.ndarray:
        """(origins, horizon). One pass over the channel gives the state at every origin."""
        _, states = _ets(channel.z, self.trend, self.period).smooth(self.params, return_raw=True)
        ahead = np.arange(horizon)
        level_lag = 1 / max(self.params[0], 0.1)  # the steps by which a smoothed level trails a drift
        paths = states[origins, :1] + self.drift * (ahead + level_lag)
        if self.trend:
            damping = self.params[-1]
            paths += states[origins, 1:2] * np.cumsum(damping ** (ahead + 1))
        if self.period > 1:
            a_period_back = origins[:, None] + 1 - self.period + ahead % self.period
            paths += states[a_period_back.clip(0), -1]
        return paths


class ExponentialSmoothing(AdjustedForecaster):
    """With no trend, a damped one or a straight one, whichever has the lowest AIC."""

    # A local trend in logarithms compounds, so they must be clearly better. Where they are only about as
    # good, this forecast also differs more from theta's, which makes the mean of the two better.
    least_log_gain = 1.2
    reads_covariates = False

    def _fit_model(self, channel: AdjustedChannel, adjustment: Adjustment, horizon: int) -> Smoothing:
        main = adjustment.seasons.main
        period = main if main <= LONGEST_SMOOTHED_SEASON else 1
        fits = [_fit_smoothing(channel.z, period, trend) for trend in TRENDS]
        best, _ = min(fits, key=lambda fit: fit[1])
        return best


class Theta(AdjustedForecaster):
    """The Theta method: a smoothed level, which drifts at half the slope of the straight line."""

    reads_covariates = False

    def _fit_model(self, channel: AdjustedChannel, adjustment: Adjustment, horizon: int) -> Smoothing:
        level, _ = _fit_smoothing(channel.z, 1, NO_TREND)
        slope, _ = np.polyfit(np.arange(len(channel.z)), channel.z, 1)
        return Smoothing(False, 1, level.params, drift=slope / 2)


def _fit_smoothing(z: np.ndarray, period: int, trend: str) -> tuple[Smoothing, float]:
    """The most likely parameters, and their AIC."""
    has_trend = trend != NO_TREND
    model = _ets(z[-SMOOTHED_ROWS:], has_trend, period, damped=trend == DAMPED)
    with warnings.catch_warnings(action="ignore"):  # a perfect fit has no likelihood to converge on
        params = model.fit(disp=False, return_params=True)
        params = np.where(np.isfinite(params), params, model.start_params)
        n_estimated = len(params) + has_trend  # the first slope is estimated too
        aic = 2 * n_estimated - 2 * model.loglike(params)
    if trend == STRAIGHT:
        params = np.append(params, 1.0)  # a damping that takes nothing away
    return Smoothing(has_trend, period, params), aic


def _ets(z: np.ndarray, trend: bool, period: int, damped: bool = True) -> Any:
    """statsmodels' model, which starts from the level and slope of the first values."""
    from statsmodels.tsa.exponential_smoothing.ets import ETSModel

    if trend:
        first = z[:10]
        slope, level = np.polyfit(np.arange(1, len(first) + 1), first, 1)
    else:
        slope, level = None, z[:3].mean()
    return ETSModel(
        z,
        trend="add" if trend else None,
        damped_trend=trend and damped,
        seasonal="add" if period > 1 else None,
        seasonal_periods=period,
        initialization_method="known",
        initial_level=level,
        initial_trend=slope,
        initial_seasonal=np.zeros(period) if period > 1 else None,
    )
