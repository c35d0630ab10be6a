"""One nearest neighbour under dynamic time warping: full window, dependent across channels, unscaled."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from baselines.kernels.dtw import LANES, ROUNDING, distance, screen
from timesurl.errors import InputError
from timesurl.model.arrays import as_series, interpolate, observed_spans
from timesurl.snapshots import in_parts
from timesurl.tasks.state import PlainState

PART_WORK = 1e11  # cells of cost matrices times (channels + 3): a few seconds where nothing is pruned
PART_VALUES = 2**22  # of a part's queries and distances, which bounds its memory
LONG = 2048  # beyond this length, a path's cost in float32 is too rough to rule out series that are close


class DTW(PlainState, ClassifierMixin, BaseEstimator):
    wants_raw_values = True
    takes_any_length = True

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.series_, self.labels_ = _unpadded(as_series(X)), np.asarray(y)
        self.classes_ = np.unique(y)
        # float32 sees values within [-1, 1], so that neither an offset nor the unit costs precision.
        low = np.min([series.min(axis=0) for series in self.series_], axis=0)
        high = np.max([series.max(axis=0) for series in self.series_], axis=0)
        self.centre_, self.scale_ = (low + high) / 2, (high - low).max() / 2 or 1.0
        lengths = np.array([len(series) for series in self.series_])
        self.order_ = lengths.argsort(kind="stable")
        self.lengths_ = lengths[self.order_]
        self.blocks_ = self._blocks()
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.labels_[self.neighbours(X)]

    def neighbours(self, X: np.ndarray) -> np.ndarray:
        """The index of each series' nearest training series; the first, if several are as near."""
        X = as_series(X)
        count, length, channels = X.shape
        if channels != len(self.centre_):
            raise InputError(f"the training series have {len(self.centre_)} channels, and these {channels}")
        work = length * self.blocks_.size / channels * (channels + 3)
        size = min(PART_WORK / work, PART_VALUES / (len(self.series_) + length * channels))
        return in_parts(lambda rows: self._nearest(_unpadded(X[rows])), count, max(1, int(size)))

    def _nearest(self, queries: list[np.ndarray]) -> np.ndarray:
        steps, edges = self._rounded(np.concatenate(queries)), np.cumsum([0, *map(len, queries)])
        largest = np.maximum.reduceat(np.abs(steps).max(axis=1), edges[:-1]).astype(float)
        slack = 2 * ROUNDING * np.sqrt(steps.shape[1]) * (largest + 1)
        longest = self.lengths_[-1]
        row = np.empty(
            (longest, LANES), np.float64 if max(longest, *map(len, queries)) > LONG else np.float32
        )
        nearest, possible = [], screen(steps, edges, self.blocks_, self.lengths_, slack, row)
        for query, chosen in zip(queries, possible, strict=True):
            rivals = self.order_[chosen]
            if len(rivals) > 1:
                rivals = sorted(rivals, key=lambda index: (distance(query, self.series_[index]), index))
            nearest.append(rivals[0])
        return np.array(nearest)

    def _rounded(self, steps: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):  # an infinite query rules nothing out, so float64 decides
            return ((steps - self.centre_) / self.scale_).astype(np.float32)

    def _blocks(self) -> np.ndarray:
        """`LANES` series of like length side by side, padded with infinity, and the next block below."""
        groups = np.split(self.order_, range(LANES, len(self.order_), LANES))
        starts = np.cumsum([0, *(self.series_[group[-1]].size for group in groups)])
        blocks = np.full((starts[-1], LANES), np.inf, np.float32)
        for start, group in zip(starts[:-1], groups, strict=True):
            for lane, index in enumerate(group):
                values = self._rounded(self.series_[index]).ravel()
                blocks[start : start + len(values), lane] = values
        return blocks


def _unpadded(X: np.ndarray) -> list[np.ndarray]:
    """Each series at its own length, gaps interpolated."""
    rows = (series[start : start + span] for series, start, span in zip(X, *observed_spans(X), strict=True))
    filled = (interpolate(series[None])[0] if np.isnan(series).any() else series for series in rows)
    return [np.array(series, dtype=float, order="C") for series in filled]
