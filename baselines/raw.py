"""The control for clustering: no representation at all."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from timesurl.model.arrays import interpolate


class RawValues(BaseEstimator):
    """Each series' values as one row. Gaps are interpolated, and padding holds the last value."""

    def fit(self, X: np.ndarray) -> Self:
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return interpolate(X).reshape(len(X), -1)
