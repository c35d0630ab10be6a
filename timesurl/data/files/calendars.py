"""Grids that follow the calendar: months, business days and timetables.

Here `times` rise within each series. `earlier` holds the position of every time that its series continues
after, so `np.diff(x)[earlier]` gives the differences within series, and `gaps` are those of the times.
"""

import numpy as np
import pandas as pd

from timesurl.data.files.grid import DAY, Grid, Timetable, localised, periods_and_phases

_STRAY_SHARE = 0.02  # of the readings, which may lie outside a timetable
_FEWEST_ABSENT_STEPS = 4  # fewer are outages, and no sign of a timetable
_MOST_DAYS_OFF = 3  # by which a monthly reading may miss its day
_MONTH_ANCHORS = (pd.offsets.MonthEnd, pd.offsets.BusinessMonthEnd, pd.offsets.BusinessMonthBegin)


def find_calendar(
    times: pd.DatetimeIndex, earlier: np.ndarray, gaps: np.ndarray, absent_steps: float, uneven: bool
) -> Grid | None:
    """A calendar that fits the times better than a fixed step does, if there is one.

    The fixed step leaves `absent_steps` without a reading, and is `uneven` if some gap is no multiple of it.
    """
    if gaps.min() >= 0.9 * DAY:  # a day may lose an hour to summer time
        grid = _months(times, earlier) or _business_days(times, earlier)
        if grid is not None:
            return grid

    over_a_week = gaps.min() > 7 * DAY
    if over_a_week:
        units = ["M"]
    elif uneven or absent_steps >= _FEWEST_ABSENT_STEPS:
        units = ["W", "D"]
    else:
        return None
    for unit in units:
        grid = _timetable(times, earlier, gaps, unit, absent_steps, no_fixed_step=uneven or over_a_week)
        if grid is not None:
            return grid
    return None


def _local(times: pd.DatetimeIndex) -> pd.DatetimeIndex:
    return times.tz_localize(None).as_unit("ns")


def _months(times: pd.DatetimeIndex, earlier: np.ndarray) -> Grid | None:
    """A step of whole months: on one day of the month, at its end, or on its first or last business day."""
    local = _local(times)
    months_apart = np.diff(local.year * 12 + local.month)[earlier]
    if months_apart.min() <= 0:
        return None
    months = int(np.gcd.reduce(months_apart))
    strides = months_apart // months
    usual_day = int(np.bincount(local.day).argmax())
    days_off = np.abs(local.day - np.minimum(usual_day, local.days_in_month))
    if days_off.any() or local.is_month_end.all():
        for anchor in _MONTH_ANCHORS:
            if all(map(anchor().is_on_offset, local.normalize())):
                return Grid(anchor(months), strides, times)
    if days_off.max() <= _MOST_DAYS_OFF and np.median(days_off) == 0:
        return Grid(pd.DateOffset(months=months, day=usual_day), strides, times)
    return None


def _business_days(times: pd.DatetimeIndex, earlier: np.ndarray) -> Grid | None:
    """A reading on most days from Monday to Friday, and none on a weekend."""
    local = _local(times)
    if (local.dayofweek >= 5).any():
        return None
    dates = local.to_numpy().astype("datetime64[D]")
    strides = np.busday_count(dates[earlier], dates[earlier + 1])
    weekends = (np.diff(local.dayofweek)[earlier] < 0).sum()  # one absent weekend may be an outage
    if weekends >= 2 and strides.min() == 1 and np.median(strides) == 1:
        return Grid(pd.offsets.BusinessDay(), strides, times)
    return None


def _timetable(
    times: pd.DatetimeIndex,
    earlier: np.ndarray,
    gaps: np.ndarray,
    unit: str,
    absent_steps: float,
    no_fixed_step: bool,
) -> Grid | None:
    """The times that come round in every day, week or month, if the readings keep to them."""
    local = _local(times)
    _, phases = periods_and_phases(local, unit)
    occurs_once = ~pd.Index(phases).duplicated(keep=False)
    if occurs_once.sum() > _STRAY_SHARE * len(local):
        return None
    # A stray reading is at an unusual time of day or on an unusual weekday, and joins the nearest usual time.
    unusual = _is_rare(local.asi8 % DAY)
    if unit == "W":
        unusual |= _is_rare(local.dayofweek)
    stray = occurs_once & unusual
    timetable = Timetable(unit, np.unique(phases[~stray]))
    positions = _nearest_positions(timetable, local, stray)
    strides = np.diff(positions)[earlier]

    comes_round = 1 < len(timetable.phases) < local.nunique() / 2  # more than twice
    mostly_filled = strides.min() >= 0 and 0.8 * strides.sum() <= len(gaps)
    few_share_a_time = len(gaps) <= (strides > 0).sum() / (1 - _STRAY_SHARE)
    gaps_differ = (gaps != gaps[0]).any()
    if not (comes_round and mostly_filled and few_share_a_time and gaps_differ):
        return None
    still_absent = (strides - 1).sum()
    explains_absences = absent_steps >= _FEWEST_ABSENT_STEPS and still_absent <= 0.3 * absent_steps
    explains_unevenness = no_fixed_step and not occurs_once.any()
    if not (explains_absences or explains_unevenness):
        return None
    return Grid(timetable, strides, times.where(~stray, localised(timetable.at(positions), times.tz)))


def _nearest_positions(timetable: Timetable, local: pd.DatetimeIndex, stray: np.ndarray) -> np.ndarray:
    """Each time's position in the timetable. A stray one takes the nearer of the two around it."""
    positions = timetable.positions(local)
    before, after = timetable.at(positions[stray] - 1), timetable.at(positions[stray])
    before_is_nearer = local[stray] - before <= after - local[stray]
    positions[stray] -= before_is_nearer.astype(int)
    return positions


def _is_rare(values: np.ndarray | pd.Index) -> np.ndarray:
    """Which values come less than a fifth as often as most."""
    _, distinct_value, counts = np.unique(values, return_inverse=True, return_counts=True)
    occurrences = counts[distinct_value]
    return 5 * occurrences < np.median(occurrences)
