"""One nearest neighbour under dynamic time warping: full window, dependent across channels, unscaled."""

from typing import Self

import numpy as np
from aeon.distances import dtw_pairwise_distance
from sklearn.base import BaseEstimator, ClassifierMixin

from timesurl.model.arrays import as_series, interpolate, observed_spans


class DTW(ClassifierMixin, BaseEstimator):
    wants_raw_values = True

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.series_, self.labels_ = _unpadded(X), np.asarray(y)
        self.classes_ = np.unique(y)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        series = _unpadded(X)
        parts = (series[start : start + 1000] for start in range(0, len(series), 1000))
        nearest = [dtw_pairwise_distance(part, self.series_).argmin(axis=1) for part in parts]
        return self.labels_[np.concatenate(nearest)]


def _unpadded(X: np.ndarray) -> list[np.ndarray]:
    """Each series at its own length, gaps interpolated, as aeon's (channels, time)."""
    X = as_series(X)
    rows = zip(interpolate(X), *observed_spans(X), strict=True)
    return [np.array(series[start : start + span].T, dtype=float, order="C") for series, start, span in rows]
