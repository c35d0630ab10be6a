"""MiniRocket (Dempster et al., KDD 2021, arXiv 2012.08791): aeon's, with its ridge classifier."""

from typing import Any, Self

import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier
from sklearn.base import BaseEstimator, ClassifierMixin

from timesurl.model.arrays import as_series, interpolate

KERNEL_LENGTH = 9


class MiniRocket(ClassifierMixin, BaseEstimator):
    _least_length = KERNEL_LENGTH

    def __init__(self, n_kernels: int = 10_000, random_state: Any = 0) -> None:
        self.n_kernels, self.random_state = n_kernels, random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        X = as_series(X)
        self.length_ = max(X.shape[1], self._least_length)
        self.classifier_ = self._classifier()
        self.classes_ = self.classifier_.fit(self._complete(X), np.asarray(y)).classes_
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classifier_.predict(self._complete(as_series(X)))

    def _classifier(self) -> Any:
        return MiniRocketClassifier(n_kernels=self.n_kernels, random_state=self.random_state)

    def _complete(self, X: np.ndarray) -> np.ndarray:
        """aeon's (series, channels, time) at the training length: gaps interpolated, last values held."""
        X = X[:, : self.length_]
        X = np.pad(X, ((0, 0), (0, self.length_ - X.shape[1]), (0, 0)), constant_values=np.nan)
        return np.ascontiguousarray(interpolate(X).swapaxes(1, 2), dtype=float)
