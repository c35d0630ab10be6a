"""MiniRocket (Dempster et al., KDD 2021, arXiv 2012.08791): aeon's features, and a ridge classifier."""

from typing import Any, Self

import numpy as np
from sklearn.preprocessing import StandardScaler

from baselines.ridge_on_features import RidgeOnFeatures
from timesurl.methods.classification.minirocket import MiniRocketFeatures
from timesurl.model.arrays import as_series


class MiniRocket(RidgeOnFeatures):
    """It predicts what aeon's `MiniRocketClassifier` does."""

    def __init__(self, n_kernels: int = 10_000, random_state: Any = 0) -> None:
        self.n_kernels, self.random_state = n_kernels, random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        X = as_series(X)
        self.rocket_ = MiniRocketFeatures.fit(X, self.random_state, self.n_kernels)
        features = self.rocket_.transform(X)
        self.scale_ = StandardScaler(with_mean=False).fit(features).scale_.astype(features.dtype)
        features /= self.scale_
        return self._fit_ridge(features, y)

    def _features(self, X: np.ndarray) -> np.ndarray:
        features = self.rocket_.transform(X)
        features /= self.scale_
        return features
