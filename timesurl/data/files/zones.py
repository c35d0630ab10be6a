"""Putting clock times in their zone, so that a series runs on evenly when the clocks change."""

import re
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from timesurl.data.files.table import RawTable
from timesurl.errors import InputError

# One zone for each widespread rule of summer time. A file's zone is sought among these.
ZONES = (
    *(f"Europe/{city}" for city in ("Berlin", "London", "Lisbon", "Athens")),
    *(f"America/{city}" for city in ("New_York", "Chicago", "Denver", "Los_Angeles", "Anchorage", "Halifax")),
    *("Australia/Sydney", "Australia/Adelaide", "Pacific/Auckland"),
)


def in_zone(table: RawTable, times: pd.DatetimeIndex, written: pd.Series | None, ids: np.ndarray) -> pd.Index:
    """`written` holds each row's offset or abbreviation. With no sign of a zone, times stay as they are."""
    try:
        given = ZoneInfo(key) if (key := table.options.timezone) else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"`timezone` is a name like 'Europe/Paris', not {key!r}.") from None
    codes, names = pd.factorize(written) if written is not None else (np.zeros(0, int), [])
    if "" in list(names):
        raise table.error(int((names[codes] == "").argmax()), "the time has no time zone, but other rows do.")
    offsets = [re.sub("^(Z$|UTC|GMT)", "", name) or "+00" for name in names]
    if offsets and all(offset[0] in "+-" for offset in offsets):
        fixed = [pd.Timestamp(f"2000-01-01T00:00{offset}").tz for offset in offsets]
        shifts = pd.to_timedelta([zone.utcoffset(None) for zone in fixed])
        wall, times = times, (times - shifts[codes]).tz_localize("UTC")
        # Where only offsets are known, a zone that has them all is what continues local midnights.
        fitting = (zone for zone in ZONES if (times.tz_convert(zone).tz_localize(None) == wall).all())
        times = times.tz_convert(next(fitting, "UTC") if shifts.nunique() > 1 else fixed[0])
    if times.tz is not None:
        return times.tz_convert(given) if given else times
    if not (given or len(names) > 1 or times.has_duplicates):
        return times
    rows = pd.DataFrame({"id": ids, "time": times})
    again = rows.duplicated(keep="first" if times[0] <= times[-1] else "last").to_numpy()
    for zone in [given] if given else map(ZoneInfo, ZONES if len(names) > 1 or again.any() else ()):
        seasons = (pd.Timestamp(2020, month, 1, tz=zone) for month in (1, 7))
        winter, summer = (time.tzname() for time in sorted(seasons, key=pd.Timestamp.dst))
        named = len(names) > 1 and set(names) == {winter, summer}
        is_summer = np.asarray(names == summer)[codes] if named else ~again
        local = times.tz_localize(zone, ambiguous=is_summer, nonexistent="NaT")
        if given and local.hasnans:
            raise table.error(local.isna().argmax(), f"the clocks of {zone} skip {times[local.isna()][0]}.")
        # An hour that comes twice on the night when a zone's clocks go back is that change.
        explained = len(names) < 2 and 2 * rows.assign(time=local).duplicated().sum() < again.sum()
        if given or (not local.hasnans and (named or explained)):
            return local
    return times
