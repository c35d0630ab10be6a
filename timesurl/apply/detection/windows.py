"""Counting alarms against labelled windows, each of which is a run of labelled readings."""

from collections import Counter

import numpy as np

from timesurl.methods.series.arrays import runs


def count_windows(alarms: np.ndarray, labels: np.ndarray, ticks: np.ndarray, delay: int) -> Counter[str]:
    """A window is `found` by an alarm inside it or within `delay` steps after it, and `early` by one within
    so many steps of its start. `false` counts the other alarms. `ticks` are the readings' positions.
    """
    starts, stops = runs(labels)
    opens, closes = ticks[starts], ticks[stops - 1] + delay
    raised = ticks[alarms]
    first_alarms = np.append(raised, np.inf)[raised.searchsorted(opens)]  # from each window's start on
    latest_window = opens.searchsorted(raised, "right") - 1  # before each alarm; -1 if there is none
    is_false = raised > np.append(closes, -1)[latest_window]
    return Counter(
        windows=len(opens),
        found=int((first_alarms <= closes).sum()),
        early=int((first_alarms <= opens + delay).sum()),
        false=int(is_false.sum()),
    )
