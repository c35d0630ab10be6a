"""Learning what is normal from a history that may hold faults."""

from collections.abc import Sequence

import numpy as np

from timesurl.methods.detection.normal import Normal, Readings
from timesurl.methods.series.arrays import drop_outliers, runs
from timesurl.methods.series.periods import FOUND_RISK, find_periods

FEWEST_SOUND = 16  # readings from which what is normal is learnt again
LASTING = 12  # readings in a row with an alarm, which make a fault more than a spike


def first_half(y: np.ndarray) -> int:
    """The number of rows that hold the first half of the readings."""
    known = np.flatnonzero(~np.isnan(y))
    return int(known[(len(known) - 1) // 2]) + 1 if len(known) else 0


def learn_from_healthy(readings: Readings, calendar: Sequence[float]) -> tuple[Normal, Readings]:
    """What is normal, and the readings that it was learnt from. A few outliers among them are left out."""
    healthy = _without_outliers(readings)
    normal = Normal.fit(healthy, find_periods(healthy.y, calendar))
    flagged = normal.judge(healthy)[0] > 1
    return _learn_again(normal, healthy, flagged, calendar) if flagged.any() else (normal, healthy)


def learn_from_history(readings: Readings, calendar: Sequence[float]) -> tuple[Normal, Readings]:
    """The same from the first half, or from all the readings if the rest shows no lasting fault."""
    stop = _with_two_seasons(readings.y, first_half(readings.y), calendar)
    normal, healthy = learn_from_healthy(readings.until(stop), calendar)
    later_scores = normal.judge(readings)[0][stop:]
    if _shows_lasting_fault(later_scores[~np.isnan(later_scores)] > 1):
        return normal, healthy
    whole = _without_outliers(readings)
    return _learn_again(normal, whole, normal.judge(whole)[0] > 1, calendar)


def _without_outliers(readings: Readings) -> Readings:
    return readings.without(np.isnan(drop_outliers(readings.y)))


def _learn_again(
    normal: Normal, readings: Readings, flagged: np.ndarray, calendar: Sequence[float]
) -> tuple[Normal, Readings]:
    """Without the flagged readings, unless too few would be left."""
    sound = readings.without(flagged)
    if np.count_nonzero(~np.isnan(sound.y)) < max(FEWEST_SOUND, flagged.sum()):
        return normal, readings
    return Normal.fit(sound, find_periods(sound.y, calendar)), sound


def _with_two_seasons(y: np.ndarray, stop: int, calendar: Sequence[float]) -> int:
    """Lengthen the span. A week that the first half is too short to show would make a fault of a weekend."""
    if not any(stop < 3 * period and 2 * period <= len(y) for period in calendar):
        return stop
    periods = [one for one in find_periods(drop_outliers(y), calendar, FOUND_RISK) if one in calendar]
    return min(max(stop, round(2.5 * max(periods, default=0))), len(y))


def _shows_lasting_fault(alarms: np.ndarray) -> bool:
    """It may flicker."""
    starts, stops = runs(alarms)
    longest = (stops - starts).max(initial=0)
    return bool(longest >= LASTING or alarms.sum() > max(LASTING, len(alarms) / 20))
