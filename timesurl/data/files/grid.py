"""The time grid: the times at which a series should have a reading, and how to move along them.

A grid's step is a number if the times are numbers. Otherwise it is a `pd.Timedelta`, a pandas offset such as
a month or a business day, or a `Timetable`.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

DAY = 86_400 * 10**9  # in nanoseconds, like all spans of time that are plain numbers
UNITS = {"d": DAY, "h": 3600 * 10**9, "min": 60 * 10**9, "s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_PERIOD_NAMES = {"D": "day", "W": "week", "M": "month"}


@dataclass(frozen=True)
class Timetable:
    """The same times in every day, week or month, such as opening hours, or the 1st and the 15th."""

    unit: Any  # the period, as numpy's D, W or M
    phases: np.ndarray  # each time's nanoseconds from the start of the period, rising

    def positions(self, local: pd.DatetimeIndex) -> np.ndarray:
        """Each time's count along the timetable from 1970. A time between two of its times gets the later."""
        periods, phases = periods_and_phases(local, self.unit, last_phase=self.phases[-1])
        return periods * len(self.phases) + np.searchsorted(self.phases, phases)

    def at(self, positions: np.ndarray) -> pd.DatetimeIndex:
        """The local times at these positions. A phase past the end of a month falls on its last day."""
        periods, slots = np.divmod(positions, len(self.phases))
        phases = self.phases[slots]
        on_last_day = self._start(periods + 1) - DAY + phases % DAY
        return pd.DatetimeIndex(np.minimum(self._start(periods) + phases, on_last_day))

    def _start(self, periods: np.ndarray) -> np.ndarray:
        return periods.astype(f"datetime64[{self.unit}]").astype("datetime64[ns]").view("int64")


class Grid(NamedTuple):
    """A step, and how the readings of one or several series lie on it."""

    step: Any
    strides: np.ndarray  # how many steps lie between each reading and the one before it
    times: pd.Index  # of the readings, which may have been moved onto the grid


def periods_and_phases(
    local: pd.DatetimeIndex, unit: str, last_phase: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each time's day, week or month, counted from 1970, and the nanoseconds since that period began.

    The ends of all months count as one day: that of `last_phase`, or else the latest day that occurs.
    """
    periods = local.to_numpy().astype(f"datetime64[{unit}]")
    phases = (local.to_numpy() - periods).astype("timedelta64[ns]").view("int64")
    if unit == "M":
        last_day = (phases.max() if last_phase is None else last_phase) // DAY
        phases = np.where(local.is_month_end, last_day * DAY + phases % DAY, phases)
    return periods.view("int64"), phases


def as_numbers(times: pd.Index) -> np.ndarray:
    """Timestamps as nanoseconds since 1970, and numbers as they are."""
    return times.as_unit("ns").asi8 if isinstance(times, pd.DatetimeIndex) else times.to_numpy()


def localised(local: pd.DatetimeIndex, zone: Any) -> pd.DatetimeIndex:
    """Clock times in a zone. One that comes twice is the earlier, and one that is skipped moves forward."""
    return local.tz_localize(zone, ambiguous=np.ones(len(local), dtype=bool), nonexistent="shift_forward")


def advanced(times: pd.Index, counts: np.ndarray, step: Any) -> pd.Index:
    """Each time, so many steps later."""
    if isinstance(step, pd.Timedelta):
        return times + pd.TimedeltaIndex(counts * step.to_timedelta64())
    if not isinstance(times, pd.DatetimeIndex):
        return times + counts * step
    # Calendars go by the local clock.
    local = times.tz_localize(None)
    if isinstance(step, Timetable):
        later = step.at(step.positions(local) + counts)
    else:
        later = pd.DatetimeIndex(
            [time + step * int(count) for time, count in zip(local, counts, strict=True)]
        )
    return localised(later, times.tz)


def describe(step: Any) -> str:
    """A step in words, such as `5 min` or `1 business day`."""
    if isinstance(step, Timetable):
        return f"{len(step.phases)} fixed times a {_PERIOD_NAMES[step.unit]}"
    if isinstance(step, pd.Timedelta):
        largest_unit = next(unit for unit, size in UNITS.items() if step.value >= size)
        return f"{step.value / UNITS[largest_unit]:g} {largest_unit}"
    if not isinstance(step, pd.offsets.BaseOffset):
        return f"{step:g}"
    if isinstance(step, pd.offsets.BusinessDay):
        return "1 business day"
    if hasattr(step, "days"):
        return f"{step.days} d"
    months = getattr(step, "months", step.n)  # a DateOffset has `months`, and MonthEnd and its like have `n`
    return f"{months} month(s)"
