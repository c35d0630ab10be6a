"""The ridge classifier that the rocket methods end in."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import RidgeClassifierCV

from timesurl.model.arrays import as_series
from timesurl.tasks.state import PlainState

PENALTIES = np.logspace(-3, 3, 10)


class RidgeOnFeatures(PlainState, ClassifierMixin, BaseEstimator, ABC):
    """scikit-learn's `RidgeClassifierCV`, kept as its coefficients, on the features of a subclass."""

    @abstractmethod
    def _features(self, X: np.ndarray) -> np.ndarray:
        """(series, time, channels) -> (series, features), scaled for the ridge."""

    def class_scores(self, X: np.ndarray) -> np.ndarray:
        """(series, classes). The predicted class has the highest score."""
        scores = self._features(as_series(X)) @ self.weights_ + self.intercept_
        if len(self.classes_) == 2:  # there is one ridge, whose score is positive for the second class
            return np.column_stack([-scores, scores])
        return scores

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.class_scores(X).argmax(axis=1)]

    def _fit_ridge(self, features: np.ndarray, y: np.ndarray) -> Self:
        ridge = RidgeClassifierCV(alphas=PENALTIES).fit(features, np.asarray(y))
        self.classes_ = ridge.classes_
        self.weights_ = np.ascontiguousarray(ridge.coef_.T)
        self.intercept_ = np.asarray(ridge.intercept_)
        return self
