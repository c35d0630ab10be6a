"""MiniRocket (Dempster et al., KDD 2021, arXiv 2012.08791): aeon's, with its ridge classifier."""

from typing import Any, Self

import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier
from sklearn.base import BaseEstimator, ClassifierMixin

from timesurl.model.arrays import as_series, complete

KERNEL_LENGTH = 9


class MiniRocket(ClassifierMixin, BaseEstimator):
    _least_length = KERNEL_LENGTH

    def __init__(self, n_kernels: int = 10_000, random_state: Any = 0) -> None:
        self.n_kernels, self.random_state = n_kernels, random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        X = as_series(X)
        self.length_ = max(X.shape[1], self._least_length)
        self.classifier_ = self._classifier()
        self.classes_ = self.classifier_.fit(complete(X, self.length_), np.asarray(y)).classes_
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classifier_.predict(complete(as_series(X), self.length_))

    def _classifier(self) -> Any:
        return MiniRocketClassifier(n_kernels=self.n_kernels, random_state=self.random_state)
