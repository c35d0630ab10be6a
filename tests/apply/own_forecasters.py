"""A user's classes, as the manual of release 0.2.0 describes them. None has a state."""

import numpy as np

from timesurl import TimesURLPlus


class Drift:
    """Its forecast depends on the split, the scaling, the calendar and the type of the values."""

    def fit(self, train, valid, *, horizon, n_targets):
        assert train.dtype == valid.dtype == np.float32
        self.lookback_ = 5
        self.shift = np.nanmean(valid[:, 0]) - 0.5 * np.nanmean(train[:, 0])

    def forecast(self, past, calendar):
        level = np.nanmean(past[:, :, :1], axis=1, keepdims=True)
        return level + self.shift + 0.1 * calendar[:, :, 1:3].sum(axis=2, keepdims=True)


class Remembering:
    """A read-out that learns its validation span by heart, and otherwise repeats the last value."""

    def fit(self, known, *, train_end, horizon):
        self.horizon = horizon
        self.futures = {
            time: known.values[row + 1 : row + 1 + horizon] for row, time in enumerate(known.times[:-horizon])
        }

    def predict(self, origins):
        pairs = zip(origins.times, origins.values, strict=True)
        return np.array([self.futures.get(time, np.tile(last, (self.horizon, 1))) for time, last in pairs])


class Encoder(TimesURLPlus):
    def forecasting_readout(self):
        return Remembering()
