"""TimesURL+'s anomaly read-out."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from timesurl.plus.features import ridge_features
from timesurl.tasks.causal import CONTEXT, causal_chunks, past_windows
from timesurl.tasks.probes.ridge import fit_ridge

MOST_RIDGE_POINTS = 50_000
ERROR_FLOOR = 0.1  # of the mean training error


class ForecastError:
    """How far each point is from a ridge's forecast of it, made one step earlier."""

    def __init__(self, encoder: Any) -> None:
        self.encoder = encoder

    def fit(self, x: np.ndarray) -> Self:
        known = x[-MOST_RIDGE_POINTS:, None]
        features = np.concatenate(list(self._features(known)))
        self.ridge_ = fit_ridge(features, known, 2 * len(known) // 3, 1, anchors=known)
        self.train_end_ = len(x)
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        changes = np.concatenate([self.ridge_(rows)[:, 0, 0] for rows in self._features(x[:, None])])
        errors = np.abs(np.diff(x) - changes[:-1])
        # Without a floor, the smallest error after a flat stretch would be huge beside those before it.
        return np.concatenate([[0.0], errors]) + ERROR_FLOOR * errors[: self.train_end_ - 1].mean() + 1e-6

    def _features(self, values: np.ndarray) -> Iterator[np.ndarray]:
        recent, done = past_windows(values, CONTEXT + 1), 0
        for vectors in causal_chunks(self.encoder, values):
            yield ridge_features(recent[done : done + len(vectors)], vectors)[0]
            done += len(vectors)
