"""TimesURL+'s forecasting read-out."""

from collections.abc import Iterator
from typing import Self

import numpy as np
import pandas as pd

from timesurl.plus.features import ridge_features
from timesurl.tasks.interfaces import Steps
from timesurl.tasks.probes.ridge import fit_ridge
from timesurl.tasks.state import PlainState

DAILY_HARMONICS = 4
LEVEL_WEIGHT = 0.2
YEAR = pd.Timedelta(days=360)


class ResidualRidge(PlainState):
    """A ridge per target, from a step's vector, recent values and level to the target's change.

    With `seasons` it also sees the time of day and, if training covers a year, the day of the year.
    """

    def __init__(self, seasons: bool) -> None:
        self.seasons = seasons

    def fit(self, known: Steps, *, train_end: int, horizon: int) -> Self:
        self.yearly_ = known.times is not None and known.times[train_end] - known.times[0] >= YEAR
        self.ridges_ = [
            fit_ridge(features, known.values[:, channel, None], train_end, horizon, anchors=last)
            for channel, (features, last) in enumerate(self._inputs(known))
        ]
        return self

    def predict(self, origins: Steps) -> np.ndarray:
        parts = zip(self.ridges_, self._inputs(origins), strict=True)
        return np.concatenate([ridge(features) + last[:, None] for ridge, (features, last) in parts], axis=2)

    def _inputs(self, steps: Steps) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        waves = [_waves(steps.times, self.yearly_)] if self.seasons and steps.times is not None else []
        for channel in range(steps.recent.shape[2]):
            features, last = ridge_features(steps.recent[:, :, channel, None], steps.vectors, *waves)
            yield np.hstack([features, LEVEL_WEIGHT * last]), last


def _waves(times: pd.DatetimeIndex, yearly: bool) -> np.ndarray:
    day = (times.hour + times.minute / 60).to_numpy() / 24
    turns = [harmonic * day for harmonic in range(1, DAILY_HARMONICS + 1)]
    if yearly:
        turns.append(times.dayofyear.to_numpy() / 365.25)
    angles = 2 * np.pi * np.column_stack(turns)
    return np.hstack([np.sin(angles), np.cos(angles)]).astype(np.float32)
