"""Putting clock times in their zone, so that a series runs on evenly when the clocks change."""

from datetime import timedelta, timezone
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from timesurl.data.files.table import Table
from timesurl.errors import InputError

# One zone for each widespread rule of summer time. A file's zone is sought among these.
ZONES = (
    *(f"Europe/{city}" for city in ("Berlin", "London", "Lisbon", "Athens")),
    *(f"America/{city}" for city in ("New_York", "Chicago", "Denver", "Los_Angeles", "Anchorage", "Halifax")),
    *("Australia/Sydney", "Australia/Adelaide", "Pacific/Auckland"),
)


def in_zone(table: Table, times: pd.DatetimeIndex, written: pd.Series | None, ids: np.ndarray) -> pd.Index:
    """`written` holds each row's offset or abbreviation. With no sign of a zone, times stay as they are."""
    try:
        given = ZoneInfo(table.options.timezone) if table.options.timezone else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(
            f"`timezone` is a name like 'Europe/Paris', not {table.options.timezone!r}."
        ) from None
    codes, names = pd.factorize(written) if written is not None else (np.zeros(0, int), [])
    if "" in list(names):
        raise table.error(int((names[codes] == "").argmax()), "the time has no time zone, but other rows do.")
    offsets = [offset for name in names if (offset := _offset(name)) is not None]
    if offsets and len(offsets) == len(names):
        wall, times = times, (times - pd.to_timedelta(offsets)[codes]).tz_localize("UTC")
        # Where only offsets are known, a zone that has them all is what continues local midnights.
        fitting = (zone for zone in ZONES if (times.tz_convert(zone).tz_localize(None) == wall).all())
        times = times.tz_convert(next(fitting, "UTC") if len(set(offsets)) > 1 else timezone(offsets[0]))
    if times.tz is not None:
        return times.tz_convert(given) if given else times
    if not (given or len(names) > 1 or times.has_duplicates):
        return times
    rows = pd.DataFrame({"id": ids, "time": times})
    again = rows.duplicated(keep="first" if times[0] <= times[-1] else "last").to_numpy()
    for zone in [given] if given else map(ZoneInfo, ZONES if len(names) > 1 or again.any() else ()):
        winter, summer = sorted(
            (pd.Timestamp(2020, month, 1, tz=zone) for month in (1, 7)), key=pd.Timestamp.dst
        )
        named = len(names) > 1 and set(names) == {winter.tzname(), summer.tzname()}
        is_summer = np.asarray(names == summer.tzname())[codes] if named else ~again
        local = times.tz_localize(zone, ambiguous=is_summer, nonexistent="NaT")
        if given and local.hasnans:
            raise table.error(local.isna().argmax(), f"the clocks of {zone} skip {times[local.isna()][0]}.")
        # An hour that comes twice on the night when a zone's clocks go back is that change.
        explained = len(names) < 2 and 2 * rows.assign(time=local).duplicated().sum() < again.sum()
        if given or (not local.hasnans and (named or explained)):
            return local
    return times


def _offset(name: str) -> timedelta | None:
    digits = name.lstrip("ZUTCGM").replace(":", "")
    if name not in ("Z", "UTC", "GMT") and not digits[1:].isdecimal():
        return None
    return timedelta(hours=int(digits[:3] or 0), minutes=int(digits[:1] + (digits[3:] or "0")))
