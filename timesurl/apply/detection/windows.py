"""Counting alarms against labelled windows, each of which is a run of labelled readings."""

from collections import Counter

import numpy as np

from timesurl.methods.series.arrays import runs


def count_windows(alarms: np.ndarray, labels: np.ndarray, ticks: np.ndarray, delay: int) -> Counter[str]:
    """A window is `found` by an alarm inside it or within `delay` steps after it, and `early` by one within
    so many steps of its start. `false` counts the other alarms. `ticks` are the readings' positions.
    """
    (starts, stops), raised = runs(labels), ticks[alarms]
    first, last = ticks[starts], ticks[stops - 1] + delay
    answers = np.append(raised, np.inf)[raised.searchsorted(first)]
    excused = raised <= np.append(last, -1)[first.searchsorted(raised, "right") - 1]
    found, early = int((answers <= last).sum()), int((answers <= first + delay).sum())
    return Counter(windows=len(first), found=found, early=early, false=int((~excused).sum()))
