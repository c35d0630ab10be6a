"""A gap at the start or end of a window has only one known end, so it is forecast, backwards or forwards."""

from typing import Self

import numpy as np

from timesurl.methods.series.arrays import bridged
from timesurl.methods.series.autoregression import Autoregression
from timesurl.tasks.state import stored

FEWEST_VALUES = 8  # with fewer, the nearest value is held
SHORT_WINDOW = 128
MOST_ROWS = 6000  # that an autoregression is fitted on


@stored
class EdgeModels:
    """A channel's autoregressions, for windows that are too short to fit one of their own."""

    forwards: Autoregression
    backwards: Autoregression
    level: float  # the mean of the values that they were fitted on

    @classmethod
    def fit(cls, z: np.ndarray) -> Self | None:
        """`z` is (time,), without seasons. A channel that is itself short has nothing to add to a window."""
        known = np.flatnonzero(~np.isnan(z))
        if len(known) <= SHORT_WINDOW:
            return None
        course = bridged(z)[known[0] : known[-1] + 1][-MOST_ROWS:]
        return cls(Autoregression.fit(course, []), Autoregression.fit(course[::-1], []), course.mean())


def forecast_edges(z: np.ndarray, known: np.ndarray, models: EdgeModels | None) -> np.ndarray:
    """Forecasts of the cells before each window's first known value and after its last; NaN elsewhere.

    `z` is (windows, time), without seasons, and is filled everywhere. `known` flags its true values.
    """
    if models is not None and z.shape[1] <= SHORT_WINDOW:
        ends = _ends_at_once(z, known, models.forwards, models.level)
        starts = _ends_at_once(z[:, ::-1], known[:, ::-1], models.backwards, models.level)
    else:
        ends = _ends_one_by_one(z, known)
        starts = _ends_one_by_one(z[:, ::-1], known[:, ::-1])
    return np.where(np.isnan(ends), starts[:, ::-1], ends)


def _open_ended(known: np.ndarray) -> np.ndarray:
    """The windows that end in a gap, and have values enough to forecast it."""
    return np.flatnonzero(~known[:, -1] & (known.sum(axis=1) >= FEWEST_VALUES))


def _ends_one_by_one(z: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each window gets an autoregression of its own, which suits its present level and trend."""
    forecasts = np.full(z.shape, np.nan)
    for window in _open_ended(known):
        first, last = np.flatnonzero(known[window])[[0, -1]]
        course = z[window, first : last + 1][-MOST_ROWS:]
        origin, horizon = np.array([len(course) - 1]), z.shape[1] - 1 - last
        forecasts[window, last + 1 :] = Autoregression.fit(course, []).paths(course, origin, horizon)[0]
    return forecasts


def _ends_at_once(z: np.ndarray, known: np.ndarray, model: Autoregression, level: float) -> np.ndarray:
    """Each window is moved to the level that the model knows, and its forecast is moved back."""
    forecasts, windows, length = np.full(z.shape, np.nan), _open_ended(known), z.shape[1]
    if not len(windows):
        return forecasts
    horizons = known[windows, ::-1].argmax(axis=1)
    lasts = length - 1 - horizons
    offsets = z[windows].mean(axis=1, where=known[windows], keepdims=True) - level
    reach = model.lags[-1]
    recent_steps = (lasts[:, None] + np.arange(1 - reach, 1)).clip(0)
    recent = z[windows[:, None], recent_steps] - offsets
    origins = reach * np.arange(1, len(windows) + 1) - 1
    paths = model.paths(recent.ravel(), origins, horizons.max()) + offsets
    rows, ahead = np.nonzero(np.arange(horizons.max()) < horizons[:, None])
    forecasts[windows[rows], lasts[rows] + 1 + ahead] = paths[rows, ahead]
    return forecasts
