"""How often a series must be differenced to pass the augmented Dickey-Fuller test.

The statistic is that of statsmodels' `adfuller` with its defaults. That function keeps one regression per
candidate lag, which takes gigabytes on a long series; one QR factorisation, built in chunks, holds them all.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

LEVEL = 0.05
MOST_DIFFERENCES = 3
CHUNK = 20_000


def differences_needed(values: np.ndarray) -> int:
    from statsmodels.tsa.adfvalues import mackinnonp  # only anomaly detection needs statsmodels

    for order in range(MOST_DIFFERENCES):
        # A constant has nothing to test; rounding errors keep a straight line's slope from being one.
        if len(values) < 10 or np.ptp(values) <= 1e-9 * np.abs(values).max():
            return order
        if mackinnonp(adf_statistic(values)) <= LEVEL:
            return order
        values = np.diff(values)
    return MOST_DIFFERENCES


def adf_statistic(values: np.ndarray) -> float:
    """The t statistic of the level in a regression of each change, with AIC choosing the lags."""
    values = (values - values.mean()) / values.std()
    most = min(int(np.ceil(12 * (len(values) / 100) ** 0.25)), len(values) // 2 - 2)
    factor, rows = _factorise(values, most, level_last=False)
    unexplained = np.cumsum(factor[::-1, -1] ** 2)[::-1][2:]  # with 0, 1, ... lags
    unexplained = np.maximum(unexplained, 1e-20 * rows)  # a perfect fit must not take the log of 0
    lags = int(np.argmin(rows * np.log(unexplained) + 2 * np.arange(len(unexplained))))
    factor, rows = _factorise(values, lags, level_last=True)
    noise = max(abs(factor[-1, -1]) / np.sqrt(rows - lags - 2), 1e-10)
    return float(factor[-2, -1] * np.sign(factor[-2, -2]) / noise)


def _factorise(values: np.ndarray, lags: int, level_last: bool) -> tuple[np.ndarray, int]:
    """R of the columns (constant, level and earlier changes, this change), and their length."""
    changes = sliding_window_view(np.diff(values), lags + 1)[:, ::-1]
    levels = values[lags:-1, None]
    factor = np.zeros((lags + 3, lags + 3))
    for start in range(0, len(changes), CHUNK):
        change, level = changes[start : start + CHUNK], levels[start : start + CHUNK]
        regressors = [change[:, 1:], level] if level_last else [level, change[:, 1:]]
        rows = np.hstack([np.ones_like(level), *regressors, change[:, :1]])
        factor = np.asarray(np.linalg.qr(np.vstack([factor, rows]), mode="r"))
    return factor, len(changes)
