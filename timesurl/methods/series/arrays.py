"""Small operations on one channel, which has NaN for its missing values."""

import numpy as np

OUTLIER_MARGIN = 20  # times the range of the middle nine tenths of the values
FEWEST_FOR_OUTLIERS = 20


def bridged(y: np.ndarray) -> np.ndarray:
    """With straight lines across the gaps. The ends hold the nearest value, and nothing at all gives 0."""
    known = np.flatnonzero(~np.isnan(y))
    if len(known) == len(y):
        return y
    return np.interp(np.arange(len(y)), known, y[known]) if len(known) else np.zeros(len(y))


def running_mean(y: np.ndarray, width: int) -> np.ndarray:
    """Over an odd number of steps around each, or as many of them as there are. `y` has no gaps."""
    steps = np.arange(len(y))
    low, high = (steps - width // 2).clip(min=0), (steps + width // 2 + 1).clip(max=len(y))
    sums = np.append(0, np.cumsum(y))
    return (sums[high] - sums[low]) / (high - low)


def shifted(y: np.ndarray, steps: int) -> np.ndarray:
    """What the channel held so many steps earlier; or later, if they are negative."""
    padded = np.pad(y, min(abs(steps), len(y)), constant_values=np.nan)
    return padded[: len(y)] if steps > 0 else padded[len(padded) - len(y) :]


def runs(flags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of true values starts, and where it stops."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges[::2], edges[1::2]


def drop_outliers(y: np.ndarray) -> np.ndarray:
    """With NaN for a few values far beyond all others, such as a logger's -9999.

    Values that come again and again, or that last to the end, are the series' own behaviour.
    """
    rows = np.flatnonzero(~np.isnan(y))
    if len(rows) < FEWEST_FOR_OUTLIERS:
        return y
    values = y[rows]
    low, high = np.quantile(values, [0.05, 0.95], method="nearest")
    margin = OUTLIER_MARGIN * (high - low)
    outlying = (values < low - margin) | (values > high + margin)
    if high == low or not outlying.any():
        return y
    starts, _ = runs(outlying)
    is_habit = len(starts) > 3 + len(y) / 200 and len(np.unique(values[outlying])) > 1
    if is_habit:
        return y
    ending = values[starts[-1] :]
    is_new_level = outlying[-1] and len(ending) > 2 and np.ptp(ending) > 0
    if is_new_level:
        outlying[starts[-1] :] = False
    cleaned = y.copy()
    cleaned[rows[outlying]] = np.nan
    return cleaned


def spread(y: np.ndarray) -> float:
    """The standard deviation, or 1 where there is none."""
    known = y[~np.isnan(y)]
    deviation = float(known.std()) if len(known) else 0.0
    return deviation if deviation > 1e-12 * np.abs(known).max(initial=0) else 1.0
