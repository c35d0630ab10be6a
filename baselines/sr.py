"""SR: Ren et al., "Time-series anomaly detection service at Microsoft", KDD 2019.

Every point is scored as the last of its own trailing window, as in the paper. The authors' release scores
whole batches at once, which lets a point see its future.
"""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from timesurl.errors import InputError
from timesurl.tasks.state import PlainState

N_SLOPES = 5
MIN_WINDOW = N_SLOPES + 2
EPSILON = 1e-8
VALUES_PER_BATCH = 2**14  # stays in the cache


class SpectralResidual(PlainState, BaseEstimator):
    """The paper's `window` is 1,440 on KPI and 64 on Yahoo. It shrinks to fit a short training span."""

    def __init__(
        self,
        window: int = 1440,
        spectrum_window: int = 3,
        score_window: int = 40,
        n_extrapolated: int = 5,
        threshold: float = 3.0,
    ) -> None:
        self.window = window
        self.spectrum_window = spectrum_window
        self.score_window = score_window
        self.n_extrapolated = n_extrapolated
        self.threshold = threshold

    def fit(self, x: np.ndarray, y: Any = None) -> Self:
        """Nothing is learnt: the end of the training span only fills the first windows."""
        if self.window < MIN_WINDOW:
            raise InputError(f"SR's window must be at least {MIN_WINDOW}, got {self.window}")
        history = np.asarray(x, dtype=float)[1 - self.window :]
        self.history_ = np.pad(history, (max(0, MIN_WINDOW - 1 - len(history)), 0), constant_values=np.nan)
        self.threshold_ = self.threshold
        return self

    def score(self, x: np.ndarray) -> np.ndarray:
        """A point's saliency, as its relative excess over the trailing mean. A gap holds the last value."""
        check_is_fitted(self)
        stream = pd.Series(np.concatenate([self.history_, x])).ffill().fillna(0).to_numpy()
        length, scores = len(self.history_) + 1, np.empty(len(x))
        size = max(1, VALUES_PER_BATCH // length)
        for start in range(0, len(x), size):
            windows = sliding_window_view(stream[start : start + size + length - 1], length)
            salient = saliency(extrapolate(windows, self.n_extrapolated), self.spectrum_window)
            recent = salient[:, :length][:, -self.score_window :]
            mean = recent.mean(axis=1)
            scores[start : start + size] = (recent[:, -1] - mean) / np.maximum(mean, EPSILON)
        return scores


def extrapolate(windows: np.ndarray, count: int) -> np.ndarray:
    """Append `count` copies of an estimated next value, which moves the last point off the window's edge.

    As in the release, the estimate leaves out the point under test, so that a spike is not prolonged.
    """
    before = windows[:, -MIN_WINDOW:-1]
    slopes = (before[:, -1:] - before[:, :-1]) / np.arange(N_SLOPES, 0, -1)
    estimate = before[:, 1] + slopes.sum(axis=1)
    return np.concatenate([windows, estimate[:, None].repeat(count, axis=1)], axis=1)


def saliency(windows: np.ndarray, spectrum_window: int) -> np.ndarray:
    """Transform back the log spectrum minus its local mean, with the original phase. Rows are windows."""
    spectrum = fft.fft(windows)
    amplitude = np.abs(spectrum)
    present = amplitude > EPSILON  # the other frequencies have no phase
    totals = np.log(np.where(present, amplitude, 1)).cumsum(axis=1)
    # As in the release, the mean is over a frequency and those just below it.
    totals[:, spectrum_window:] -= totals[:, :-spectrum_window].copy()
    local = totals / np.arange(1, windows.shape[1] + 1).clip(max=spectrum_window)
    return np.abs(fft.ifft(spectrum * (present * np.exp(-local))))
