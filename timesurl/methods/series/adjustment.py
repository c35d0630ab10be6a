"""Bringing a channel to a form that simple models suit: in logarithms if need be, and without its seasons."""

from collections.abc import Sequence

import numpy as np

from timesurl.methods.series.arrays import spread
from timesurl.methods.series.seasons import Seasons, fit_seasons
from timesurl.tasks.state import stored

LARGEST_LOG = 300  # whose exponential is still a number


def softened_log(y: np.ndarray, floor: float) -> np.ndarray:
    """Below `floor` it is a straight line, so that a later 0 has one. A floor of 0 leaves `y` as it is."""
    if not floor:
        return y
    ratio = y / floor
    return np.log(np.maximum(ratio, 1)) + np.minimum(ratio - 1, 0)


def softened_exp(logs: np.ndarray, floor: float) -> np.ndarray:
    """The inverse of `softened_log`."""
    if not floor:
        return logs
    return floor * (np.exp(logs.clip(0, LARGEST_LOG)) + np.minimum(logs, 0))


@stored
class Adjustment:
    floor: float  # of the logarithm, or 0 for none
    mean: float
    scale: float
    seasons: Seasons

    @classmethod
    def fit(cls, y: np.ndarray, start: int, periods: Sequence[float], log: bool = False) -> "Adjustment":
        """`y` begins at position `start`."""
        floor = np.nanmin(y) / 2 if log else 0.0
        values = softened_log(y, floor)
        mean, scale = np.nanmean(values), spread(values)
        return cls(floor, mean, scale, fit_seasons((values - mean) / scale, start, periods, recent=True))

    def remove(self, y: np.ndarray, start: int) -> np.ndarray:
        """From the channel's units to standardised values without seasons."""
        standardised = (softened_log(y, self.floor) - self.mean) / self.scale
        return standardised - self.seasons(start + np.arange(len(y)))

    def restore(self, z: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """The inverse of `remove`."""
        return softened_exp((z + self.seasons(positions)) * self.scale + self.mean, self.floor)


def log_gain(y: np.ndarray, start: int, periods: Sequence[float]) -> float:
    """How many times more evenly a positive channel moves in logarithms than in its own units."""
    known = ~np.isnan(y)

    def usual_change(log: bool) -> float:
        adjustment = Adjustment.fit(y, start, periods, log)
        changes = np.diff(adjustment.remove(y, start)[known]) * adjustment.scale
        return np.abs(changes - np.median(changes)).mean()

    geometric_mean = np.exp(np.log(y[known]).mean())  # takes a change of logarithms to the channel's units
    return float(usual_change(log=False) / (usual_change(log=True) * geometric_mean + 1e-100))
