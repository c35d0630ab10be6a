"""The rows of a series that lie in the period which a user names as healthy."""

from numbers import Real
from typing import Any

import pandas as pd

from timesurl.data.files.timeline import GriddedTable
from timesurl.errors import InputError


def healthy_rows(table: GriddedTable, key: str, period: tuple[Any, Any]) -> slice:
    """On the series' grid. Both ends of the period are included, and None leaves one open."""
    times = table.grid(table.series[key])
    try:
        first = times[0] if period[0] is None else _as_time(period[0], times, is_end=False)
        last = times[-1] if period[1] is None else _as_time(period[1], times, is_end=True)
    except (ValueError, TypeError):
        example = str(table.shown(times)[0])
        raise InputError(f"`healthy` must name times like {example!r}, not {period!r}.") from None
    return slice(int(times.searchsorted(first)), int(times.searchsorted(last, "right")))


def _as_time(given: Any, times: pd.Index, is_end: bool) -> Any:
    """A time that compares with `times`. A day, month or year in text is taken whole."""
    if not isinstance(times, pd.DatetimeIndex):
        return float(given)
    if isinstance(given, str) and not given[:4].isdecimal():
        raise ValueError("the order of day and month would be a guess")
    if isinstance(given, Real):  # a year
        given = str(given)
    time = pd.Timestamp(str(given))
    if time.tz is not None:
        return time if times.tz else time.tz_localize(None)
    if is_end and isinstance(given, str | pd.Period):
        time = pd.Period(given).end_time.floor("s")
    return time.tz_localize(times.tz, ambiguous=not is_end, nonexistent="shift_forward")
