"""The simple controls that the paper leaves out."""

import zlib
from typing import Any, Self

import numpy as np

from timesurl.model.arrays import carry_forward, interpolate
from timesurl.tasks.causal import past_windows
from timesurl.tasks.estimator import Estimator
from timesurl.tasks.probes.ridge import fit_ridge, relative_past


class LastValue(Estimator):
    """Repeats the last observed value."""

    def fit(self, train: np.ndarray, valid: np.ndarray, *, horizon: int, n_targets: int) -> Self:
        self.n_targets_ = n_targets
        return self

    def forecast(self, past: np.ndarray, calendar: np.ndarray) -> np.ndarray:
        return carry_forward(past[:, :, : self.n_targets_])[:, -1:].repeat(calendar.shape[1], axis=1)


class Linear(Estimator):
    """For each target, a ridge from its recent values minus the last one to the change from that one."""

    def __init__(self, lookback: int = 201) -> None:
        self.lookback = lookback

    def fit(self, train: np.ndarray, valid: np.ndarray, *, horizon: int, n_targets: int) -> Self:
        self.lookback_, self.ridges_ = self.lookback, []
        for target in np.concatenate([train, valid]).T[:n_targets, :, None]:
            features, last = relative_past(past_windows(target, self.lookback))
            self.ridges_.append(fit_ridge(features, target, len(train), horizon, anchors=last))
        return self

    def forecast(self, past: np.ndarray, calendar: np.ndarray) -> np.ndarray:
        forecasts = []
        for channel, ridge in enumerate(self.ridges_):
            features, last = relative_past(past[:, :, channel, None])
            forecasts.append(ridge(features) + last[:, None])
        return np.concatenate(forecasts, axis=2)


class Interpolation(Estimator):
    """Draws straight lines across gaps, within the window."""

    def fit(self, X: np.ndarray) -> Self:
        return self

    def impute(self, X: np.ndarray) -> np.ndarray:
        return interpolate(X)


class Random(Estimator):
    """Uniform scores, which alarm at the training half's rate of anomalies."""

    def __init__(self, random_state: Any = 0) -> None:
        self.random_state = random_state

    def fit(self, x: np.ndarray, y: np.ndarray) -> Self:
        from sklearn.utils import check_random_state  # which takes a second to import

        self.threshold_ = 1 - float(np.mean(y))
        # Seeded by the training values too, or every series of a data set would get the same scores.
        self.seed_ = [check_random_state(self.random_state).randint(2**31 - 1), zlib.crc32(x.tobytes())]
        return self

    def score(self, x: np.ndarray) -> np.ndarray:
        return np.random.default_rng(self.seed_).random(len(x))
