"""How large a forecast's errors are at each step ahead, as the backtest shows it."""

from dataclasses import replace
from itertools import product

import numpy as np
from scipy.special import stdtrit

from timesurl.methods.forecasting.training import TrainingChannel
from timesurl.methods.forecasting.traits import recent_rows
from timesurl.methods.series.adjustment import Adjustment
from timesurl.tasks.state import stored

# Forecast errors have heavier tails than the normal distribution. This is Student's, with its mean size.
DEGREES, MEAN_SIZE = 5, 0.949


@stored
class ErrorSize:
    """The mean absolute error h steps ahead: size * h ** growth * (|forecast| + offset) ** power."""

    horizon: int  # up to which it was tested
    size: float = 0.0
    growth: float = 0.5
    power: float = 0.0  # 0.5 suits counts, and 1 suits errors that are a share of the value
    offset: float = 1.0  # keeps a forecast of 0 uncertain

    def level(self, forecast: np.ndarray) -> np.ndarray:
        """The factor by which the error rises with the forecast."""
        return (np.abs(forecast) + self.offset) ** self.power

    def margin(self, forecast: np.ndarray, share: float) -> np.ndarray:
        """Half the width of the interval that should hold this share of the values, (..., horizon)."""
        ahead = np.arange(1, forecast.shape[-1] + 1)
        # Further than it was tested, the error is taken to grow at least as a random walk's.
        untested = np.maximum(ahead / self.horizon, 1) ** max(0.5 - self.growth, 0)
        size = self.size * ahead**self.growth * untested * self.level(forecast)
        return size * stdtrit(DEGREES, 0.5 + share / 2) / MEAN_SIZE


def fit_error_size(channel: TrainingChannel, forecast: np.ndarray, truth: np.ndarray) -> ErrorSize:
    """From a backtest's (origins, horizon)."""
    known = ~np.isnan(truth)
    offset = 0.01 * np.nanmean(np.abs(truth)) + rounding_error(truth)
    errors = np.abs(forecast - truth) + 1e-10 * offset
    shape = ErrorSize(channel.horizon, offset=offset)
    if np.nanmin(truth) >= 0:
        shape = _best_shape(shape, forecast[known], errors[known], channel.log)
    errors /= shape.level(forecast)

    # The growth of few errors is uncertain, so it is drawn towards that of the series' own changes.
    ahead, counts = np.arange(1, channel.horizon + 1), known.sum(axis=0)
    tested = counts > 0
    growth = _growth_of_changes(channel)
    if tested.sum() > 1:
        mean_errors = np.nanmean(errors[:, tested], axis=0)
        growth = 0.6 * _growth(ahead[tested], mean_errors, counts[tested]) + 0.4 * growth

    # Neighbouring origins share their errors, and few independent ones understate the size.
    n_independent = len(errors) / (1 + growth * channel.horizon)
    size = np.nanmean(errors / ahead**growth) * (1 + 0.5 / n_independent)
    return replace(shape, size=size, growth=growth)


def untested_error_size(channel: TrainingChannel) -> ErrorSize:
    """Where no forecast could be checked: a random walk's, with the channel's own changes."""
    return ErrorSize(channel.horizon, size=np.abs(np.diff(channel.past.y[channel.observed])).mean())


def rounding_error(truth: np.ndarray) -> float:
    """Errors below this say nothing."""
    return 1e-12 * np.nanmax(np.abs(truth)) + 1e-100


def _best_shape(plain: ErrorSize, forecast: np.ndarray, errors: np.ndarray, log: bool) -> ErrorSize:
    """The power and offset that explain the errors best."""

    def misfit(shape: ErrorSize) -> float:
        """The errors' negative log-likelihood. The power that suits the fit is left only for a clear gain."""
        level = shape.level(forecast)
        penalty = 0.0 if shape.power == (1.0 if log else 0.0) else 0.1
        return np.log(np.mean(errors / level)) + np.log(level).mean() + penalty

    choices = product((0.0, 0.5, 1.0), (1, 3, 10, 30))
    shapes = [replace(plain, power=power, offset=factor * plain.offset) for power, factor in choices]
    return min(shapes, key=misfit)


def _growth_of_changes(channel: TrainingChannel) -> float:
    """How the recent changes of the channel, without its seasons, grow with the steps that they span."""
    y = channel.past.y[-recent_rows(channel.horizon, channel.periods) :]
    start = channel.past.clock.start + len(channel) - len(y)
    z = Adjustment.fit(y, start, channel.periods, channel.log).remove(y, start)
    longest = max(min(channel.horizon, len(y) // 4), 2)
    lags = np.unique(np.geomspace(1, longest, 4).astype(int))
    sizes = np.array([np.std(z[lag:] - z[:-lag]) for lag in lags])
    return _growth(lags, sizes, np.ones(len(lags)))


def _growth(steps: np.ndarray, sizes: np.ndarray, counts: np.ndarray) -> float:
    """The power of the steps with which the sizes rise: 0 for noise, 0.5 for a random walk, at most 1."""
    slope, _ = np.polyfit(np.log(steps), np.log(sizes + 1e-100), 1, w=counts**0.5)
    return float(slope.clip(0, 1))
