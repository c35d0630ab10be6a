"""The scale on which a method reads a channel, and the place of its windows in time."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from timesurl.methods.series.arrays import spread
from timesurl.methods.series.seasons import Seasons, fit_seasons
from timesurl.tasks.clock import Clock
from timesurl.tasks.state import stored


@stored
class ChannelScaling:
    """A channel's mean and deviation, and the seasons of its standardised values."""

    mean: float
    scale: float
    seasons: Seasons

    @classmethod
    def fit(cls, y: np.ndarray, start: int = 0, periods: Sequence[float] = ()) -> Self:
        """`y` is (time,), and begins at position `start`."""
        known = y[~np.isnan(y)]
        mean, scale = (known.mean() if len(known) else 0.0), spread(known)
        return cls(mean, scale, fit_seasons((y - mean) / scale, start, periods))

    def standardise(self, y: np.ndarray) -> np.ndarray:
        return (y - self.mean) / self.scale

    def adjust(self, y: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Standardised, and without the seasons."""
        return self.standardise(y) - self.seasons(positions)

    def restore(self, z: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """The inverse of `adjust`."""
        return (z + self.seasons(positions)) * self.scale + self.mean


def window_positions(X: np.ndarray, clocks: Sequence[Clock] | None) -> np.ndarray:
    """(windows, time). Without clocks, each window begins where the fitted series did."""
    starts = np.zeros(len(X), int) if clocks is None else np.array([clock.start for clock in clocks])
    return starts[:, None] + np.arange(X.shape[1])
