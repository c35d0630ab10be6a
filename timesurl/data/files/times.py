"""A table's time columns as timestamps or numbers: a date, a clock time and a zone, in one column or many."""

import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from timesurl.data.files.cells import CLOCK
from timesurl.data.files.columns import TEXT
from timesurl.data.files.dates import parse_dates, parse_with_format
from timesurl.data.files.numbers import AMBIGUOUS_NUMBER
from timesurl.data.files.table import RawTable
from timesurl.data.files.usual_names import date_part

_WEEK_NAME = re.compile("week|wk|ww|kw", re.IGNORECASE)
_ZONE = r"(?:Z|(?:UTC|GMT)?[-+][01]\d(?::?[0-5]\d)?|[A-Z]{3,4})"  # Z, +01:00 or CET
# The year may come last, as in `Wed Jan 31 14:30:00 CET 2024`.
_DATE_CLOCK_AND_ZONE = rf"^(?P<date>.*?)[T ,_]*{CLOCK} ?(?P<zone>{_ZONE})?(?P<year> \d{{4}})?$"
_CLOCK_CODES = "%[HIMScXzZ]"  # those of strptime's codes that go beyond the day
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_SECONDS_TO_1979, _SECONDS_TO_2099 = 3e8, 4.1e9
_LETTER_OF_PART = {"quarter": "q", "week": "w", "doy": "d"}  # as in 2024q1
# Dates without separators, by their number of digits.
_YEAR_FIRST_FORMATS = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_AMBIGUOUS_FORMATS = {6: ("%y%m%d", "%d%m%y", "%m%d%y"), 8: ("%d%m%Y", "%m%d%Y")}


class WrittenTimes(NamedTuple):
    """The time of each row as it is written, before any zone is applied."""

    times: pd.Index  # timestamps or numbers
    zones: pd.Series | None = None  # the offset or abbreviation after each time, if any time has one


def epoch_unit(numbers: pd.Series | pd.Index) -> str | None:
    """The unit in which these numbers, counted from 1970, are all times from 1979 to 2099."""
    smallest, largest = numbers.min(), numbers.max()
    for unit, per_second in _PER_SECOND.items():
        if _SECONDS_TO_1979 * per_second < smallest <= largest < _SECONDS_TO_2099 * per_second:
            return unit
    return None


def read_times(table: RawTable, names: list[str]) -> WrittenTimes:
    """The time that these columns give together, from the year or the date downwards."""
    column = table.cells[names[0]]
    if column.dtype.kind == "M" and not column.hasnans and len(names) == 1:
        return WrittenTimes(pd.DatetimeIndex(column))

    date_columns, clock_part_columns = _split_at_the_hour(table, names)
    text = _joined(table, date_columns)
    numeric = len(names) == 1 and table.kinds[names[0]] == "number"
    date_format = table.options.date_format
    if not date_format and _WEEK_NAME.search(names[0]) and text.str.fullmatch(r"\d{4}\W?\d\d?").all():
        text, numeric = _as_iso_weeks(text), False

    if date_format == "unix" or (numeric and not date_format):
        times, zones = _from_numbers(table, names[0], text), None
    elif date_format and re.search(_CLOCK_CODES, date_format):
        times, zones = _in_whole_format(table, text, date_format)
    else:
        times, zones = _date_and_clock(table, text)
    _check_all_read(table, names[0], text, times)
    return WrittenTimes(_plus_clock_parts(table, times, clock_part_columns), zones)


def _split_at_the_hour(table: RawTable, names: list[str]) -> tuple[list[str], list[str]]:
    """The columns that are read as one text, and those that count hours, minutes and seconds after it."""
    for position, name in enumerate(names[1:], start=1):
        if date_part(name) == "hour" and table.kinds[name] != "clock":
            return names[:position], names[position:]
    return names, []


def _joined(table: RawTable, names: list[str]) -> pd.Series:
    """The columns of a date and its clock time as one text, such as `2024-1-31 14:30` or `2024q1`."""
    text = table.filled_text(names[0])
    for name in names[1:]:
        part = table.filled_text(name).str.replace(r"\.0$", "", regex=True)
        letter = _LETTER_OF_PART.get(date_part(name))
        if table.kinds[name] == "clock":
            text = text + " " + part
        elif letter:
            text = text + letter + part.str.replace(r"^\D+", "", regex=True)
        else:
            text = text + "-" + part
    return text


def _as_iso_weeks(text: pd.Series) -> pd.Series:
    """202405 or 2024-05 as 2024W05."""
    return text.str[:4] + "W" + text.str[4:].str.lstrip("-/. ")


def _check_all_read(table: RawTable, name: str, text: pd.Series, times: pd.Index) -> None:
    if not times.hasnans:
        return
    unread = times.isna()
    row, date_format = unread.argmax(), table.options.date_format
    fault = f"does not fit the format {date_format!r}" if date_format else "is not read as a time"
    if unread.mean() > 0.5:
        advice = "Set `date_format` to its spelling in strptime's codes, or `time` to another column"
    else:
        advice = "Correct it or remove the row"
    raise table.error(row, f"{text.iloc[row][:60]!r} in column {name!r} {fault}. {advice}.")


def _plus_clock_parts(table: RawTable, times: pd.Index, names: list[str]) -> pd.Index:
    """Add the columns of hours, minutes and seconds, as far as the table has them."""
    for name, (unit, largest) in zip(names, [("h", 24), ("m", 60), ("s", 60)], strict=False):
        counts = table.numbers([name])[:, 0]
        out_of_range = np.isnan(counts) | (counts > largest)
        if out_of_range.any():
            raise table.error(int(out_of_range.argmax()), f"{name!r} is out of range. Correct or rename it.")
        times = times + pd.to_timedelta(counts, unit=unit)
    return times


def _from_numbers(table: RawTable, name: str, text: pd.Series) -> pd.Index:
    """A time column of numbers. They stay numbers, unless they spell dates or the user calls them `unix`."""
    numbers = pd.Index(_integers_or_floats(table, name, text))
    if table.options.date_format == "unix":
        return pd.to_datetime(numbers, unit=epoch_unit(numbers) or "s", errors="coerce")
    dates = _dates_in_numbers(table, text, numbers)
    return numbers if dates is None else dates


def _integers_or_floats(table: RawTable, name: str, text: pd.Series) -> np.ndarray:
    """A time column as integers if all its numbers are whole, since a float would round nanoseconds."""
    if not text.str.match(AMBIGUOUS_NUMBER).any():  # pandas takes 1.000 for 1, whatever the decimal mark
        with suppress(ValueError, OverflowError):
            return text.astype("int64[pyarrow]").to_numpy("int64")
    numbers = table.numbers([name])[:, 0]
    are_exact_integers = (numbers % 1 == 0).all() and np.abs(numbers).max() < 2**53
    return numbers.astype("int64") if are_exact_integers else numbers


def _dates_in_numbers(table: RawTable, text: pd.Series, numbers: pd.Index) -> pd.DatetimeIndex | None:
    """2024.01, 20240131, 202401 and 202231 as dates. As numbers they would jump as a month or year ends."""
    has_jumps = len(set(np.diff(np.unique(numbers[:500])))) > 1
    if has_jumps and text.str.fullmatch(r"\d{4}\.(0[1-9]|1[0-2]?)").all():
        return parse_with_format(table, text.str.ljust(7, "0"), "%Y.%m")  # as a number, October is 2024.1

    digits = len(text.iloc[0])
    year_first = digits in _YEAR_FIRST_FORMATS and text.str.fullmatch(rf"(19|20)\d{{{digits - 2}}}").all()
    if year_first:
        dates = parse_with_format(table, text, _YEAR_FIRST_FORMATS[digits])
        if not dates.hasnans:  # seconds since 1970 have ten digits too, but never only valid hours
            return dates
    if has_jumps and digits in _AMBIGUOUS_FORMATS:
        _ask_if_dates(table, text, _AMBIGUOUS_FORMATS[digits])
    if year_first and digits == 6 and (numbers % 100).isin(range(1, 54)).all():
        return parse_dates(table, _as_iso_weeks(text))
    return None


def _ask_if_dates(table: RawTable, text: pd.Series, date_formats: tuple[str, ...]) -> None:
    """Ask for the format of numbers such as 240131, if they are dates in any of these."""
    sample = text.unique()[:500]
    fitting = [
        repr(date_format)
        for date_format in date_formats
        if not parse_with_format(table, sample, date_format).hasnans
    ]
    if fitting:
        raise table.error(0, f"{text.iloc[0]!r} may be a date. Set `date_format` to {' or '.join(fitting)}.")


def _in_whole_format(table: RawTable, text: pd.Series, date_format: str) -> WrittenTimes:
    """Times in a format of the user's that spells the clock time too."""
    if not date_format.endswith(("%z", "%Z")):
        return WrittenTimes(parse_with_format(table, text, date_format))
    # The zone is read by itself, since pandas refuses offsets that differ, and most abbreviations.
    zones = text.str.extract(rf"(?P<zone>{_ZONE})$")["zone"].fillna("")
    without_zone = text.str.replace(rf" ?{_ZONE}$", "", regex=True)
    return WrittenTimes(parse_with_format(table, without_zone, re.sub(" ?%[zZ]$", "", date_format)), zones)


def _date_and_clock(table: RawTable, text: pd.Series) -> WrittenTimes:
    """Any clock time and zone are read by themselves, so `date_format` needs to spell only the date."""
    date_format = table.options.date_format
    if not date_format:
        with suppress(pa.ArrowInvalid):  # most files have ISO 8601 without a zone, which Arrow reads fast
            return WrittenTimes(pd.DatetimeIndex(np.asarray(pa.array(text).cast(pa.timestamp("ns")))))

    fields = _with_minutes(text).str.replace("\u202f", " ").str.extract(_DATE_CLOCK_AND_ZONE)
    date_text = (fields["date"] + fields["year"]).fillna(text)  # a cell with no clock time is all date
    dates = parse_with_format(table, date_text, date_format) if date_format else parse_dates(table, date_text)
    zones = fields["zone"].fillna("")
    return WrittenTimes(dates + _time_of_day(fields), zones if (zones != "").any() else None)


def _with_minutes(text: pd.Series) -> pd.Series:
    """`2 PM` as `2:00PM`."""
    cells = pc.replace_substring_regex(pa.array(text), r" (\d\d?)\pZ?([AaPp][Mm])$", r" \1:00\2")
    return pd.Series(cells, index=text.index, dtype=TEXT)


def _time_of_day(fields: pd.DataFrame) -> pd.TimedeltaIndex:
    """The time since midnight from the groups of `CLOCK`, with NaT for one that no clock shows."""
    hours, minutes, seconds = (_number_or_zero(fields[name]) for name in ("hours", "minutes", "seconds"))
    half = fields["half"].fillna("").str.lower().to_numpy()  # `a` for AM, `p` for PM
    has_24_hours = half == ""
    valid = (hours <= np.where(has_24_hours, 24, 12)) & (minutes < 60) & (seconds < 61)
    hours = np.where(has_24_hours, hours, hours % 12 + np.where(half == "p", 12, 0))
    whole_minutes = (hours * 60 + minutes).astype("int64")
    nanoseconds = whole_minutes * 60 * 10**9 + np.round(seconds * 1e9).astype("int64")
    return pd.to_timedelta(nanoseconds).where(valid)


def _number_or_zero(field: pd.Series) -> np.ndarray:
    digits = "0" + field.fillna("").str.replace(",", ".")
    return digits.astype("double[pyarrow]").to_numpy(float)
