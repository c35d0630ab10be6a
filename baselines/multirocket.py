"""MultiRocket-Hydra (Dempster et al., 2023, arXiv 2203.13652): aeon's features, and a ridge classifier."""

from typing import Any, Self

import numpy as np
import torch
from aeon.transformations.collection.convolution_based import HydraTransformer, MultiRocket
from aeon.transformations.collection.convolution_based._hydra import _HydraInternal
from sklearn.preprocessing import StandardScaler
from torch import Tensor

from baselines.ridge_on_features import RidgeOnFeatures
from timesurl.methods.classification.minirocket import KERNEL_LENGTH, as_fitted, check_channels
from timesurl.model.arrays import as_series, complete

LEAST_LENGTH = KERNEL_LENGTH + 1  # both also convolve the differences


class MultiRocketHydra(RidgeOnFeatures):
    """It predicts what aeon's `MultiRocketHydraClassifier` does.

    Hydra counts which of `n_kernels` random kernels responds most, in each of `n_groups` groups. aeon keeps
    those kernels private, in `_HydraInternal`, and this class is the only one that reaches for them.
    """

    def __init__(self, n_kernels: int = 8, n_groups: int = 64, random_state: Any = 0) -> None:
        self.n_kernels, self.n_groups, self.random_state = n_kernels, n_groups, random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        X = as_series(X)
        self.length_, self.n_channels_ = max(X.shape[1], LEAST_LENGTH), X.shape[2]
        series = complete(X, self.length_)

        hydra = HydraTransformer(self.n_kernels, self.n_groups, random_state=self.random_state).fit(series)
        self.hydra_kernels_ = hydra._hydra.W.numpy()
        self.hydra_channels_ = torch.stack(hydra._hydra.idx).numpy()
        counts = self._root_counts(series)
        # A count that is mostly zero gets a larger divisor, so that its rare values do not dominate.
        damping = (counts == 0).float().mean(dim=0) ** 4 + 1e-8
        self.count_mean_ = counts.mean(dim=0).numpy()
        self.count_scale_ = (counts.std(dim=0) + damping).numpy()

        rocket = MultiRocket(random_state=self.random_state).fit(series)
        self.value_parameters_ = list(rocket.parameter)
        self.difference_parameters_ = list(rocket.parameter1)
        pooled = self._pooled(series)
        scaler = StandardScaler().fit(pooled)
        self.pooled_mean_ = scaler.mean_.astype(pooled.dtype)
        self.pooled_scale_ = scaler.scale_.astype(pooled.dtype)
        return self._fit_ridge(self._scaled(counts.numpy(), pooled), y)

    def _features(self, X: np.ndarray) -> np.ndarray:
        check_channels(X, self.n_channels_)
        series = complete(X, self.length_)
        return self._scaled(self._root_counts(series).numpy(), self._pooled(series))

    def _root_counts(self, series: np.ndarray) -> Tensor:
        """The square roots of Hydra's features, from (series, channels, time)."""
        hydra = _HydraInternal(self.length_, self.n_channels_, k=self.n_kernels, g=self.n_groups)
        hydra.W = torch.tensor(self.hydra_kernels_)
        hydra.idx = list(torch.tensor(self.hydra_channels_))
        return hydra(torch.tensor(series, dtype=torch.float32)).clamp(min=0).sqrt()

    def _pooled(self, series: np.ndarray) -> np.ndarray:
        """MultiRocket's features, from (series, channels, time)."""
        rocket = as_fitted(
            MultiRocket(),
            parameter=tuple(self.value_parameters_),
            parameter1=tuple(self.difference_parameters_),
            random_state_=0,  # its transform asks for a seed, and draws nothing
        )
        return rocket.transform(series)

    def _scaled(self, counts: np.ndarray, pooled: np.ndarray) -> np.ndarray:
        """Both kinds of features, standardised and side by side. A count of zero stays zero."""
        counts = (counts - self.count_mean_) * (counts != 0) / self.count_scale_
        return np.hstack([counts, (pooled - self.pooled_mean_) / self.pooled_scale_])
