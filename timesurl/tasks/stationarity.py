"""The augmented Dickey-Fuller test, and how often a series must be differenced to pass it.

The statistic is that of statsmodels' `adfuller` with its defaults. That function keeps one regression per
candidate lag, which takes gigabytes on a long series; one QR factorisation, built in chunks, holds them all.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import ndtr

LEVEL = 0.05
MOST_DIFFERENCES = 3
CHUNK = 20_000


def differences_needed(values: np.ndarray) -> int:
    for order in range(MOST_DIFFERENCES):
        # A constant has nothing to test; rounding errors keep a straight line's slope from being one.
        if len(values) < 10 or np.ptp(values) <= 1e-9 * np.abs(values).max():
            return order
        if adf_test(values[None])[0].item() <= LEVEL:
            return order
        values = np.diff(values)
    return MOST_DIFFERENCES


def adf_test(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's p-value, and whether its regression is degenerate: with collinear terms or a perfect fit."""
    statistics, degenerate = adf_statistics(x)
    # MacKinnon's (1994) response surface, which holds from -18.83 to 2.74.
    low = np.polyval([0.038269, 1.4412, 2.1659], statistics.clip(min=-18.83))
    high = np.polyval([-0.010368, -0.12745, 0.93202, 1.7339], statistics)
    return np.where(statistics > 2.74, 1.0, ndtr(np.where(statistics <= -1.61, low, high))), degenerate


def adf_statistics(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's t statistic of the level in a regression of each change, with AIC choosing the lags."""
    length, deviation = x.shape[1], x.std(axis=1, keepdims=True)
    x = (x - x.mean(axis=1, keepdims=True)) / np.where(deviation > 0, deviation, 1)
    most = min(int(np.ceil(12 * (length / 100) ** 0.25)), length // 2 - 2)
    factor, rows = _factorise(x, most, level_last=False)
    unexplained = np.cumsum(factor[:, ::-1, -1] ** 2, axis=1)[:, ::-1][:, 2:]  # with 0, 1, ... lags
    unexplained = np.maximum(unexplained, 1e-20 * rows)  # a perfect fit must not take the log of 0
    chosen = np.argmin(rows * np.log(unexplained) + 2 * np.arange(most + 1), axis=1)
    statistics, degenerate = np.empty(len(x)), np.empty(len(x), dtype=bool)
    for lags in np.unique(chosen):
        group = chosen == lags
        factor, rows = _factorise(x if group.all() else x[group], lags, level_last=True)
        noise = np.maximum(np.abs(factor[:, -1, -1]) / np.sqrt(rows - lags - 2), 1e-10)
        statistics[group] = factor[:, -2, -1] * np.sign(factor[:, -2, -2]) / noise
        degenerate[group] = (np.abs(factor.diagonal(axis1=1, axis2=2)) <= 1e-9).any(axis=1)
    return statistics, degenerate


def _factorise(x: np.ndarray, lags: int, level_last: bool) -> tuple[np.ndarray, int]:
    """For each row, R of the columns (constant, level and earlier changes, this change), and their length."""
    changes = sliding_window_view(np.diff(x), lags + 1, axis=1)[:, :, ::-1]
    levels = x[:, lags:-1, None]
    factor = np.zeros((len(x), lags + 3, lags + 3))
    for start in range(0, changes.shape[1], CHUNK):
        change, level = changes[:, start : start + CHUNK], levels[:, start : start + CHUNK]
        regressors = [change[:, :, 1:], level] if level_last else [level, change[:, :, 1:]]
        rows = np.concatenate([np.ones_like(level), *regressors, change[:, :, :1]], axis=2)
        factor = np.asarray(np.linalg.qr(np.concatenate([factor, rows], axis=1), mode="r"))
    return factor, changes.shape[1]
