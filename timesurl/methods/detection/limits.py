"""How far healthy values stray, measured so that a few faults among them do not hide later ones."""

import numpy as np

from timesurl.methods.series.arrays import runs

DEVIATIONS = 5  # the limit, for errors with a normal distribution
MEDIAN_SIZE = 0.6745  # of such errors, in deviations


def limit(errors: np.ndarray) -> float:
    """The size that healthy errors should pass less than once in a hundred thousand.

    The tail between their 90th and 99th percentiles is carried on, so a heavier tail gives a wider limit.
    """
    sizes = np.abs(errors[~np.isnan(errors)])
    if not len(sizes):
        return np.inf
    median, q90, q99 = np.quantile(_without_rare_faults(sizes), [0.5, 0.9, 0.99])
    extrapolated = q99 + 2.6 * (q99 - q90)
    return float(max(extrapolated, DEVIATIONS * median / MEDIAN_SIZE))


def _without_rare_faults(sizes: np.ndarray) -> np.ndarray:
    """A few episodes of very large errors are faults. Many are the channel's own habit."""
    median, q90 = np.quantile(sizes, [0.5, 0.9])
    far = sizes > q90 + 6 * (q90 - median)
    episodes, _ = runs(far)
    return sizes[~far] if len(episodes) <= 3 + len(sizes) / 200 else sizes


def resolution(y: np.ndarray) -> float:
    """A change no larger than the sensor's own steps is no fault. On a constant channel, any change is."""
    known = y[~np.isnan(y)]
    values, counts = np.unique(known, return_counts=True)
    # Of only two values, a rare one is a fault and not a step of the sensor.
    has_steps = len(values) > 2 or (len(values) == 2 and counts.min() > 3)
    finest_step = np.diff(values).min() if has_steps else 0
    usual_change, usual_size = np.median(np.abs(np.diff(known))), np.median(np.abs(known))
    return float(max(1.5 * finest_step, 0.01 * usual_change, 1e-9 * usual_size, 1e-100))
