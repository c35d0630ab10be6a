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


def in_zone(
    table: RawTable, times: pd.DatetimeIndex, written_zones: pd.Series | None, series_of_row: np.ndarray
) -> pd.DatetimeIndex:
    """The times in the zone that the user named or the file shows. With no sign of one, they get none.

    `written_zones` holds each row's offset, such as +01:00, or its abbreviation, such as CET.
    """
    given = _given_zone(table.options.timezone)
    abbreviations = None
    if written_zones is not None:
        absent = written_zones == ""
        if absent.any():
            raise table.error(int(absent.argmax()), "the time has no time zone, but other rows do.")
        by_offsets = _by_offsets(times, written_zones)
        if by_offsets is not None:
            times = by_offsets
        elif written_zones.nunique() > 1:  # one abbreviation shows no change of the clocks
            abbreviations = written_zones

    if times.tz is not None:
        return times if given is None else times.tz_convert(given)
    if given is not None:
        return _in_given_zone(table, times, given, abbreviations, series_of_row)
    if abbreviations is not None:
        return _by_abbreviations(times, abbreviations)
    if times.has_duplicates:
        return _by_repeated_hour(times, series_of_row)
    return times


def _given_zone(name: str | None) -> ZoneInfo | None:
    try:
        return ZoneInfo(name) if name else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"`timezone` is a name like 'Europe/Paris', not {name!r}.") from None


def _by_offsets(clock_times: pd.DatetimeIndex, written_zones: pd.Series) -> pd.DatetimeIndex | None:
    """The times with their offsets from UTC, or None unless every row has an offset."""
    spelling_of_row, spellings = pd.factorize(written_zones)
    offsets = [re.sub("^(Z$|UTC|GMT)", "", spelling) or "+00" for spelling in spellings]
    if not all(offset.startswith(("+", "-")) for offset in offsets):
        return None
    fixed_zones = [pd.Timestamp(f"2000-01-01T00:00{offset}").tz for offset in offsets]
    shifts = pd.to_timedelta([zone.utcoffset(None) for zone in fixed_zones])
    in_utc = (clock_times - shifts[spelling_of_row]).tz_localize("UTC")
    if shifts.nunique() == 1:
        return in_utc.tz_convert(fixed_zones[0])
    # Only a zone that has all these offsets can continue the series at, say, local midnight.
    for zone in ZONES:
        local = in_utc.tz_convert(zone)
        if (local.tz_localize(None) == clock_times).all():
            return local
    return in_utc


def _in_given_zone(
    table: RawTable,
    times: pd.DatetimeIndex,
    zone: ZoneInfo,
    abbreviations: pd.Series | None,
    series_of_row: np.ndarray,
) -> pd.DatetimeIndex:
    """The times in the user's zone. Of an hour that comes twice, the earlier is summer time."""
    is_summer = None if abbreviations is None else _marked_as_summer(abbreviations, zone)
    if is_summer is None:
        is_summer = ~_comes_again(times, series_of_row)
    local = times.tz_localize(zone, ambiguous=is_summer, nonexistent="NaT")
    if local.hasnans:
        row = local.isna().argmax()
        raise table.error(row, f"the clocks of {zone} skip {times[row]}.")
    return local


def _by_abbreviations(times: pd.DatetimeIndex, abbreviations: pd.Series) -> pd.DatetimeIndex:
    """The times in the first zone that has these abbreviations, or as they are if there is none."""
    for zone in map(ZoneInfo, ZONES):
        is_summer = _marked_as_summer(abbreviations, zone)
        if is_summer is not None:
            local = times.tz_localize(zone, ambiguous=is_summer, nonexistent="NaT")
            if not local.hasnans:
                return local
    return times


def _by_repeated_hour(times: pd.DatetimeIndex, series_of_row: np.ndarray) -> pd.DatetimeIndex:
    """The times in the first zone whose clocks, going back, explain most repeated times, or as they are."""
    repeated = _comes_again(times, series_of_row)
    if not repeated.any():
        return times
    for zone in map(ZoneInfo, ZONES):
        local = times.tz_localize(zone, ambiguous=~repeated, nonexistent="NaT")
        if not local.hasnans and 2 * _comes_again(local, series_of_row).sum() < repeated.sum():
            return local
    return times


def _marked_as_summer(abbreviations: pd.Series, zone: ZoneInfo) -> np.ndarray | None:
    """Which rows have the zone's abbreviation for summer time. None if the file's are not the zone's two."""
    january_and_july = [pd.Timestamp(2020, month, 1, tz=zone) for month in (1, 7)]
    winter, summer = (time.tzname() for time in sorted(january_and_july, key=pd.Timestamp.dst))
    if set(abbreviations.unique()) != {winter, summer}:
        return None
    return (abbreviations == summer).to_numpy(bool)


def _comes_again(times: pd.DatetimeIndex, series_of_row: np.ndarray) -> np.ndarray:
    """Which rows repeat an earlier time of their series. The file may have its newest row first."""
    rows = pd.DataFrame({"series": series_of_row, "time": times})
    return rows.duplicated(keep="first" if times[0] <= times[-1] else "last").to_numpy()
