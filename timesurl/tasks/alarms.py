"""Counting alarms against labels. `ticks` are the points' positions on the regular time grid."""

import numpy as np

DEVIATIONS = 4  # above their mean, of the training scores: the default threshold
Counts = tuple[int, int, int]  # true positives, false positives, false negatives


def default_threshold(training_scores: np.ndarray) -> float:
    """For a method that names none. Points without a score are NaN."""
    return float(np.nanmean(training_scores) + DEVIATIONS * np.nanstd(training_scores))


def thin_alarms(alarms: np.ndarray, ticks: np.ndarray, delay: int) -> np.ndarray:
    """Drop each alarm that comes within `delay` steps of the last one kept."""
    kept = np.zeros_like(alarms)
    quiet_until = -np.inf
    for index in np.flatnonzero(alarms):
        if ticks[index] > quiet_until:
            kept[index], quiet_until = True, ticks[index] + delay
    return kept


def plain_counts(alarms: np.ndarray, labels: np.ndarray) -> Counts:
    return int((alarms & labels).sum()), int((alarms & ~labels).sum()), int((~alarms & labels).sum())


def adjusted_counts(alarms: np.ndarray, labels: np.ndarray, ticks: np.ndarray, delay: int) -> Counts:
    """A segment is wholly found by an alarm within `delay` steps of its start, else wholly missed.

    A gap in time is unlabelled, so it ends a segment.
    """
    times = ticks[labels]
    starts = np.diff(times, prepend=times[:1] - 2) > 1
    segment = np.cumsum(starts) - 1
    in_time = alarms[labels] & (times - times[starts][segment] <= delay)
    adjusted = alarms.copy()
    adjusted[labels] = np.isin(segment, segment[in_time])
    return plain_counts(adjusted, labels)


def f1_scores(hits: int, false_alarms: int, misses: int) -> tuple[float, float, float]:
    """Precision, recall and F1; each is 0 where it is undefined."""
    precision, recall = hits / max(hits + false_alarms, 1), hits / max(hits + misses, 1)
    return float(precision), float(recall), float(2 * hits / max(2 * hits + false_alarms + misses, 1))
