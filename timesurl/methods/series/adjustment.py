"""Bringing a channel to a form that simple models suit: in logarithms if need be, and without its seasons."""

from collections.abc import Sequence

import numpy as np

from timesurl.methods.series.arrays import spread
from timesurl.methods.series.seasons import Seasons, fit_seasons
from timesurl.tasks.state import stored


def softened_log(y: np.ndarray, floor: float) -> np.ndarray:
    """Below `floor` it is a straight line, so that a later 0 has one. A floor of 0 leaves `y` as it is."""
    return np.log(np.maximum(y / floor, 1)) + np.minimum(y / floor - 1, 0) if floor else y


@stored
class Adjustment:
    floor: float  # of the logarithm
    mean: float
    scale: float
    seasons: Seasons

    @classmethod
    def fit(cls, y: np.ndarray, start: int, periods: Sequence[float], log: bool = False) -> "Adjustment":
        values = softened_log(y, floor := np.nanmin(y) / 2 if log else 0.0)
        mean, scale = np.nanmean(values), spread(values)
        return cls(floor, mean, scale, fit_seasons((values - mean) / scale, start, periods, recent=True))

    def remove(self, y: np.ndarray, start: int) -> np.ndarray:
        return (softened_log(y, self.floor) - self.mean) / self.scale - self.seasons(
            start + np.arange(len(y))
        )

    def restore(self, z: np.ndarray, positions: np.ndarray) -> np.ndarray:
        y = (z + self.seasons(positions)) * self.scale + self.mean
        return self.floor * (np.exp(y.clip(0, 300)) + np.minimum(y, 0)) if self.floor else y


def log_gain(y: np.ndarray, start: int, periods: Sequence[float]) -> float:
    """How many times more evenly a positive channel moves in logarithms than in its own units."""
    known = ~np.isnan(y)
    plain, logs = (Adjustment.fit(y, start, periods, log) for log in (False, True))
    changes = (np.diff(one.remove(y, start)[known]) * one.scale for one in (plain, logs))
    in_units, in_logs = (np.abs(change - np.median(change)).mean() for change in changes)
    return float(in_units / (in_logs * np.exp(np.log(y[known]).mean()) + 1e-100))
