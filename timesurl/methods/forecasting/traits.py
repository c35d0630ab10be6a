"""What is decided for a channel before a forecaster is fitted: how much history, which form, which season."""

from collections.abc import Sequence

import numpy as np

from timesurl.methods.series.adjustment import log_gain
from timesurl.methods.series.arrays import bridged
from timesurl.methods.series.seasons import fit_seasons

# Of the recent past that a classical method learns from, if the series has so many.
FEWEST_ROWS, MOST_ROWS = 1000, 50_000
LEAST_LOG_GAIN = 0.98  # logarithms are taken if they do about as well, since they keep a forecast positive
EVERYDAY_PERIODS = (4, 5, 7, 12, 24)  # quarters, business days, days, months and hours


def recent_rows(horizon: int, periods: Sequence[float]) -> int:
    """Twenty horizons, or twelve of the longest season."""
    wanted = max(20 * horizon, int(12 * max(periods, default=0)))
    return int(np.clip(wanted, FEWEST_ROWS, MOST_ROWS))


def gain_from_logs(y: np.ndarray, start: int, periods: Sequence[float], n_covariates: int) -> float:
    """How many times more evenly the channel moves in logarithms.

    It is 0 if the channel has none, and also beside covariates, whose effects are taken to add up.
    """
    return log_gain(y, start, periods) if np.nanmin(y) > 0 and not n_covariates else 0.0


def calendar_period(calendar: Sequence[float], length: int) -> int:
    """The season that people would expect of such times, or 1 if the series does not show it twice."""
    everyday = [period for period in calendar if period in EVERYDAY_PERIODS]
    period = round(min(everyday or calendar, default=1))
    return period if 2 * period < length else 1


def repeated_period(y: np.ndarray, periods: Sequence[float], calendar: Sequence[float]) -> int:
    """The period that seasonal-naive repeats. `periods` are those that the channel keeps to.

    It is the one with the largest swings, or a multiple such as a week of hours, if that repeats more
    closely. For a channel without seasons it is the calendar's.
    """
    seasons = fit_seasons(y, 0, periods, recent=True)
    if not seasons.periods:
        return calendar_period(calendar, len(y))
    multiples = [round(one) for one in seasons.periods if one % seasons.main == 0]
    filled = bridged(y)
    return min([seasons.main, *multiples], key=lambda lag: np.abs(filled[lag:] - filled[:-lag]).mean())
