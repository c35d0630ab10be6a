"""One channel's past as `auto` hands it to a forecaster: without outliers, and with its gaps filled."""

from dataclasses import dataclass

import numpy as np

from timesurl.methods.series.arrays import bridged, drop_outliers
from timesurl.methods.series.seasons import Seasons
from timesurl.tasks.clock import Clock
from timesurl.tasks.state import stored


@dataclass(frozen=True)
class Past:
    """It begins and ends with a value that was observed."""

    y: np.ndarray
    covariates: np.ndarray  # (rows, covariates). They go on after `y` for as long as they are known
    clock: Clock  # of the same rows, and of those that are to be forecast

    def future_covariates(self, origins: np.ndarray, horizon: int) -> np.ndarray:
        """(origins, horizon, covariates), NaN where they are not known."""
        padded = np.pad(self.covariates, ((0, horizon), (0, 0)), constant_values=np.nan)
        return padded[origins[:, None] + 1 + np.arange(horizon)]

    def continues(self, earlier: "Past") -> bool:
        """Whether this begins with the very rows of `earlier`."""
        same_start = self.clock.start == earlier.clock.start
        return same_start and np.array_equal(self.y[: len(earlier.y)], earlier.y)


@stored
class ForecastWindow:
    """Which of a channel's last rows a forecast reads: at least `rows` of them, if there are so many.

    The window's start moves on only every `stride` steps, counted from the position `anchor`. So
    neighbouring origins have the same start, and one pass over the series serves them all.
    """

    rows: int
    stride: int
    anchor: int
    seasons: Seasons  # in the channel's units, to fill its gaps

    @property
    def most_rows(self) -> int:
        return self.rows + self.stride - 1

    def past(self, values: np.ndarray, covariates: np.ndarray, clock: Clock) -> Past:
        """`values` end with an observed one. The other two begin with the same row, and may go on."""
        first = len(values) - self.rows
        first -= (clock.start + first - self.anchor) % self.stride
        y, first = observed_part(values, max(first, 0))
        return filled_past(y, covariates[first:], clock[first:], self.seasons)


def observed_part(values: np.ndarray, first: int) -> tuple[np.ndarray, int]:
    """The rows from `first` on, with NaN for outliers, cut to their first and last value; and that start."""
    y = drop_outliers(values[first:])
    known = np.flatnonzero(~np.isnan(y))
    return y[known[0] : known[-1] + 1], first + int(known[0])


def filled_past(y: np.ndarray, covariates: np.ndarray, clock: Clock, seasons: Seasons) -> Past:
    """A gap in `y` gets a straight line plus the seasons, and one in a covariate a straight line."""
    missing = np.isnan(y)
    if missing.any():
        usual = seasons(clock.positions(len(y)))
        filling = (bridged(y - usual) + usual).clip(np.nanmin(y), np.nanmax(y))
        y = np.where(missing, filling, y)
    covariates = covariates.copy()
    for column in covariates.T:  # after the end of `y`, it ends with its last value
        stop = max(np.flatnonzero(~np.isnan(column)).max(initial=0) + 1, len(y))
        column[:stop] = bridged(drop_outliers(column[:stop]))
    return Past(y, covariates, clock)
