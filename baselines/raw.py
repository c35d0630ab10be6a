"""The control for clustering: no representation at all."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from timesurl.model.arrays import interpolate
from timesurl.tasks.state import PlainState


class RawValues(PlainState, BaseEstimator):
    """Each series' values as one row. Gaps are interpolated, and padding holds the last value."""

    takes_any_length = False

    def fit(self, X: np.ndarray) -> Self:
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return interpolate(X).reshape(len(X), -1)
