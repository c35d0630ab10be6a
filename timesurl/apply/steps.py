"""Counting in the steps of a time grid, and the seasons that its calendar suggests."""

from typing import Any

import numpy as np
import pandas as pd

from timesurl.data.files.grid import Timetable, localised
from timesurl.tasks.clock import DAYS_PER_YEAR, periods_of_months, periods_of_seconds

_DAY = pd.Timedelta(days=1)


def steps_after(start: Any, times: pd.Index, step: Any) -> np.ndarray:
    """How many steps each time is after `start`, to the nearest one."""
    if not isinstance(times, pd.DatetimeIndex):
        return np.round((times.to_numpy() - start) / step).astype("int64")
    first = pd.DatetimeIndex([start])
    # One day's file may show a change of the clocks, and so a zone, where another day's does not.
    first, times = (one if one.tz else localised(one, first.tz or times.tz) for one in (first, times))
    if isinstance(step, pd.Timedelta):
        return np.round((times - first[0]) / step).to_numpy().astype("int64")
    local = first.tz_localize(None).append(times.tz_localize(None)).as_unit("ns")
    if isinstance(step, Timetable):
        positions = step.positions(local)
    elif isinstance(step, pd.offsets.BusinessDay):
        positions = np.busday_count("1970-01-01", local.to_numpy().astype("M8[D]"))
    elif hasattr(step, "days"):
        positions = local.asi8 / (step.days * _DAY.value)
    else:
        positions = (12 * local.year + local.month).to_numpy() / getattr(step, "months", step.n)
    return np.round(positions[1:] - positions[0]).astype("int64")


def summer_shift(start: Any, times: pd.Index, step: Any) -> np.ndarray:
    """By how many steps the local clock has been put forward since `start`."""
    if not (isinstance(step, pd.Timedelta) and getattr(times, "tz", None)):
        return np.zeros(len(times), dtype="int64")
    return steps_after(start.tz_localize(None), times.tz_localize(None), step) - steps_after(
        start, times, step
    )


def calendar_periods(step: Any) -> list[float]:
    """The lengths in steps of an hour, a day, a week and a year, shortest first, where each has two."""
    if isinstance(step, Timetable):
        cycles = {"D": (1, 7), "W": (1, DAYS_PER_YEAR / 7), "M": (1, 12)}[step.unit]
        days = len(np.unique(step.phases // _DAY.value))
        periods = [len(step.phases) * count for count in cycles]
        periods += [len(step.phases) // days] * (days > 1 and len(step.phases) % days == 0)
    elif isinstance(step, pd.offsets.BusinessDay):
        periods = [5, DAYS_PER_YEAR * 5 / 7]
    elif isinstance(step, pd.Timedelta) or hasattr(step, "days"):
        seconds = step.total_seconds() if isinstance(step, pd.Timedelta) else step.days * 86_400
        periods = periods_of_seconds(seconds)
    elif isinstance(step, pd.offsets.BaseOffset):
        periods = periods_of_months(getattr(step, "months", step.n))
    else:
        periods = []
    return sorted(float(period) for period in periods if period >= 2)
