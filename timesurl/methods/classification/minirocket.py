"""aeon's MiniRocket transform (Dempster et al., KDD 2021, arXiv 2012.08791), with a plain state."""

from typing import Any, Self

import numpy as np

from timesurl.errors import InputError
from timesurl.model.arrays import complete
from timesurl.numba_cache import use_own_numba_cache
from timesurl.tasks.state import stored

KERNEL_LENGTH = 9
N_KERNELS = 10_000


@stored
class MiniRocketFeatures:
    """For each of many small convolutions, the share of steps at which it exceeds a learnt threshold.

    Series are (series, time, channels). Gaps are interpolated, and a series of another length than the
    training series is cut, or continued with its last value.
    """

    parameters: list[np.ndarray]  # aeon's: each convolution's channels, dilation and thresholds
    length: int
    n_channels: int

    @classmethod
    def fit(cls, X: np.ndarray, random_state: Any, n_kernels: int = N_KERNELS) -> Self:
        """Draw the convolutions, and take their thresholds from the training series."""
        length = max(X.shape[1], KERNEL_LENGTH)
        transformer = _new_transformer(n_kernels=n_kernels, random_state=random_state).fit(
            complete(X, length)
        )
        return cls(list(transformer.parameters), length, X.shape[2])

    def transform(self, X: np.ndarray) -> np.ndarray:
        """(series, time, channels) -> (series, features)."""
        check_channels(X, self.n_channels)
        transformer = as_fitted(_new_transformer(), parameters=tuple(self.parameters))
        return transformer.transform(complete(X, self.length))


def _new_transformer(**params: Any) -> Any:
    """aeon is imported only here, since that takes seconds."""
    use_own_numba_cache()
    from aeon.transformations.collection.convolution_based import MiniRocket

    return MiniRocket(**params)


def as_fitted(transformer: Any, **attributes: Any) -> Any:
    """Give one of aeon's rocket transformers what its `fit` would set. aeon has no public way to do so."""
    vars(transformer).update(attributes, is_fitted=True, _n_jobs=1)
    return transformer


def check_channels(X: np.ndarray, n_channels: int) -> None:
    """aeon's compiled code would read past the end of a series that has too few."""
    if X.shape[2] != n_channels:
        raise InputError(f"the training series have {n_channels} channel(s), and these {X.shape[2]}")
