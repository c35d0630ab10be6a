"""A table's time columns as timestamps or numbers. The order of day and month is proven or asked for."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from timesurl.data.files.cells import CLOCK, MONTH
from timesurl.data.files.names import plain
from timesurl.data.files.table import TEXT, RawTable

_PARTS = {"yr": "year", "yyyy": "year", "jahr": "year", "mo": "month", "mon": "month", "mm": "month"}
_PARTS |= {"monat": "month", "qtr": "quarter", "dd": "day", "dy": "day", "tag": "day", "hr": "hour"}
_PARTS |= {"yy": "year", "date": "day", "hh": "hour"}
_WEEK = re.compile("week|wk|ww|kw", re.IGNORECASE)
_ZONE = r"(?:Z|(?:UTC|GMT)?[-+][01]\d(?::?[0-5]\d)?|[A-Z]{3,4})"
_STAMP = rf"^(?P<day>.*?)[T ,_]*{CLOCK} ?(?P<zone>{_ZONE})?(?P<year> \d{{4}})?$"
_TRIPLE = rf"(?i)^([a-z]{{2,}}\.?,? )?(\d\d?)([-/. ])(\d\d?|{MONTH})\3(\d{{4}}|\d\d)$"  # weekday first
# Spellings that leave nothing to guess, each with a format for pandas and the text to give it.
_CERTAIN = (
    (r"(\d{4})\W?q([1-4])", "mixed", r"\1Q\2"),
    (r"q([1-4])\W?(\d{4})", "mixed", r"\2Q\1"),
    (r"(\d{4})\W?w(\d\d?)", "%G %V %u", r"\1 \2 1"),
    (r"(\d{4})\W?w(\d\d)-?([1-7])", "%G %V %u", r"\1 \2 \3"),
    (r"fy ?(\d{4})", "%Y", r"\1"),
    (r"(\d{4})d(\d{1,3})", "%Y %j", r"\1 \2"),
    (r"(\d{4})[-/m](\d\d?)", "%Y %m", r"\1 \2"),
    (r"(\d\d?)[-/](\d{4})", "%Y %m", r"\2 \1"),
    (r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d{8})([T ]\d+Z?)?", "ISO8601", r"\g<0>"),
    (rf"(?=.*\d{{4}}).*(?<![a-z]){MONTH}(?![a-z]).*", "mixed", r"\g<0>"),
)


def part_of(name: str) -> str:
    """The part of a date that a column of this name would hold, as in `#YY` or `Month (1-12)`."""
    bare = re.sub(r"^# ?| ?[(\[].*|/m+$", "", plain(name))
    return _PARTS.get(bare, bare)


def epoch_unit(numbers: pd.Series | pd.Index) -> str | None:
    """The unit in which these numbers, counted from 1970, are all times from 1979 to 2099."""
    units = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
    return next((u for u, n in units.items() if 3e8 * n < numbers.min() <= numbers.max() < 4.1e9 * n), None)


def read_times(table: RawTable, names: list[str]) -> tuple[pd.Index, pd.Series | None]:
    """Timestamps or numbers, and the zone that is written after each, if any."""
    column, date_format, zones = table.cells[names[0]], table.options.date_format, None
    if column.dtype.kind == "M" and not column.hasnans and len(names) == 1:
        return pd.DatetimeIndex(column), None
    hours = (at for at, name in enumerate(names) if part_of(name) == "hour" and table.kinds[name] != "clock")
    split = next(filter(None, hours), len(names))  # where the columns of hours, minutes and seconds begin
    text, numeric = _joined(table, names[:split]), len(names) == 1 and table.kinds[names[0]] == "number"
    if _WEEK.search(names[0]) and not date_format and text.str.fullmatch(r"\d{4}\W?\d\d?").all():
        text, numeric = text.str[:4] + "W" + text.str[4:].str.lstrip("-/. "), False
    if date_format == "unix" or (numeric and not date_format):
        times = _from_numbers(table, names[0], text)
    elif date_format and re.search("%[HIMScXzZ]", date_format):
        if date_format.endswith(("%z", "%Z")):  # pandas refuses offsets that differ, and most abbreviations
            zones = text.str.extract(rf"(?P<zone>{_ZONE})$")["zone"].fillna("")
        bare = text if zones is None else text.str.replace(rf" ?{_ZONE}$", "", regex=True)
        times = _parsed(table, bare, re.sub(" ?%[zZ]$", "", date_format))
    else:
        times, zones = _day_and_clock(table, text)
    if times.hasnans:
        row = times.isna().argmax()
        fault = f"does not fit the format {date_format!r}" if date_format else "is not read as a time"
        advice = "Correct it or remove the row"
        if times.isna().mean() > 0.5:
            advice = "Set `date_format` to its spelling in strptime's codes, or `time` to another column"
        raise table.error(row, f"{text.iloc[row][:60]!r} in column {names[0]!r} {fault}. {advice}.")
    for name, unit in zip(names[split:], "hms", strict=False):
        counts = table.numbers([name])[:, 0]
        if (wrong := ~(counts <= (24 if unit == "h" else 60))).any():
            raise table.error(int(wrong.argmax()), f"{name!r} is out of range. Correct or rename it.")
        times += pd.to_timedelta(counts, unit=unit)
    return times, zones


def _joined(table: RawTable, names: list[str]) -> pd.Series:
    """The columns of a date and its clock time, as one text."""
    text = table.filled_text(names[0])
    for name in names[1:]:
        part, more = part_of(name), table.filled_text(name).str.replace(r"\.0$", "", regex=True)
        if table.kinds[name] == "clock":
            text = text + " " + more
        elif part in ("quarter", "week", "doy"):
            text = text + part[0] + more.str.replace(r"^\D+", "", regex=True)
        else:
            text = text + "-" + more
    return text


def _from_numbers(table: RawTable, name: str, text: pd.Series) -> pd.Index:
    """20240131, 202401 and 202231 are dates, which as numbers would jump at the end of a month or year."""
    try:
        numbers = pd.Index(text.astype("int64[pyarrow]").to_numpy("int64"))  # a float would round nanoseconds
    except pa.ArrowInvalid:
        numbers = pd.Index(table.numbers([name])[:, 0])
    if table.options.date_format == "unix":
        return pd.to_datetime(numbers, unit=epoch_unit(numbers) or "s", errors="coerce")
    size, uneven = len(text.iloc[0]), len(set(np.diff(np.unique(numbers[:500])))) > 1
    if uneven and text.str.fullmatch(r"\d{4}\.(0[1-9]|1[0-2]?)").all():  # as numbers, Octobers lose a 0
        return _parsed(table, text.str.ljust(7, "0"), "%Y.%m")
    recent = size in (6, 8, 10, 12, 14) and text.str.fullmatch(rf"(19|20)\d{{{size - 2}}}").all()
    # Seconds since 1970 have ten digits too, but never only valid hours.
    if recent and not (times := _parsed(table, text, "%Y%m%d%H%M%S"[: size - 2])).hasnans:
        return times
    orders = {6: ("%y%m%d", "%d%m%y", "%m%d%y"), 8: ("%d%m%Y", "%m%d%Y")}.get(size, ()) if uneven else ()
    if fits := [repr(order) for order in orders if not _parsed(table, text.unique()[:500], order).hasnans]:
        raise table.error(0, f"{text.iloc[0]!r} may be a date. Set `date_format` to {' or '.join(fits)}.")
    if recent and size == 6 and (numbers % 100).isin(range(1, 54)).all():
        return _days(table, text.str[:4] + "W" + text.str[4:])
    return numbers


def _parsed(table: RawTable, text: pd.Series | list[str], date_format: str) -> pd.DatetimeIndex:
    """NaT where a cell does not fit."""
    cells = np.asarray(text, dtype=object)
    try:
        times = pd.to_datetime(cells, format=date_format, errors="coerce")
    except (ValueError, re.error) as error:
        raise table.error(0, f"the times cannot be read with the format {date_format!r}: {error}") from None
    # strptime takes the year 68 for 2068, and so would cut a series that runs through 1968 in two.
    if "%y" in date_format and times.year.max() > 2050:
        years, century = np.unique(times.dropna().year)[::-1], pd.DateOffset(years=100)
        last = years[np.diff(years, prepend=years[-1] + 100).argmin()]  # the year before the longest gap
        times = times.where(times.year <= last, times - century)
        times = times - century if last > 2050 else times
    return times.where((cells != "now") & (cells != "today"))  # pandas reads these from its own clock


def _day_and_clock(table: RawTable, text: pd.Series) -> tuple[pd.Index, pd.Series | None]:
    """Any clock time and zone are read by themselves, so `date_format` needs to spell only the day."""
    if not (date_format := table.options.date_format):
        with suppress(pa.ArrowInvalid):  # ISO 8601 without a zone
            return pd.DatetimeIndex(np.asarray(pa.array(text).cast(pa.timestamp("ns")))), None
    spelt = pc.replace_substring_regex(pa.array(text), r" (\d\d?)\pZ?([AaPp][Mm])$", r" \1:00\2")  # 2 PM
    found = pd.Series(spelt, text.index, TEXT).str.replace("\u202f", " ").str.extract(_STAMP)
    day = (found["day"] + found["year"]).fillna(text)
    days = _parsed(table, day, date_format) if date_format else _days(table, day)
    parts = ("0" + found[part].fillna("").str.replace(",", ".") for part in "hms")
    hours, minutes, seconds = (part.astype("double[pyarrow]").to_numpy(float) for part in parts)
    half = found["half"].fillna("").str.lower().to_numpy()
    valid = (hours <= np.where(half == "", 24, 12)) & (minutes < 60) & (seconds < 61)
    hours = np.where(half == "", hours, hours % 12 + 12 * (half == "p"))
    clock = (hours * 60 + minutes).astype("int64") * 60 * 10**9 + np.round(seconds * 1e9).astype("int64")
    zones = found["zone"].fillna("")
    return (days + pd.to_timedelta(clock)).where(valid), zones if (zones != "").any() else None


def _days(table: RawTable, text: pd.Series) -> pd.DatetimeIndex:
    """NaT where a cell is no date. Each distinct cell is read once, under the number of its first row."""
    cells = text.reset_index(drop=True).drop_duplicates().astype(object)
    days = pd.Series(pd.NaT, cells.index, "datetime64[ns]")
    for pattern, date_format, spelling in _CERTAIN:
        found = cells[days.isna()].map(re.compile(pattern, re.IGNORECASE).fullmatch).dropna()
        spelt = [match.expand(spelling) for match in found]
        times = pd.to_datetime(spelt, format=date_format, errors="coerce", utc=True)
        days[found.index] = times.tz_localize(None)
    cells = cells[days.isna()]
    if len(triples := cells[cells.str.match(_TRIPLE)]):
        days[triples.index] = _in_proven_order(table, triples)
    elif len(months := cells[cells.str.fullmatch(rf"{MONTH}[- ]\d\d", case=False)]):
        times = _parsed(table, months.str[:3] + months.str[-2:], "%b%y")  # or is Jan-20 a day?
        days[months.index] = times if _is_even(times) and times.month.nunique() > 1 else pd.NaT
    return pd.DatetimeIndex(days.to_numpy()[pd.factorize(text)[0]])


def _in_proven_order(table: RawTable, cells: pd.Series) -> pd.DatetimeIndex:
    """Dates like 01/02/2024, in the only order in which all are valid, or else run on evenly."""
    parts = cells.str.extract(_TRIPLE).fillna("")
    weekday, _, mark, month, year = parts.iloc[0]
    y, m = "%Y" if len(year) == 4 else "%y", "%m" if month.isdigit() else "%b"
    orders = [f"%d {m} {y}"] + [f"%m %d {y}"] * (m == "%m") + [f"%y {m} %d"] * (y == "%y")
    read = {one: _parsed(table, parts[1] + " " + parts[3].str[:3] + " " + parts[4], one) for one in orders}
    valid = {order: times for order, times in read.items() if not times.hasnans}
    if not valid:
        best, *others = sorted(read.values(), key=lambda times: times.isna().sum())
        if others and (swapped := best.isna() & others[0].notna()).any():
            cause = f"the day and month are in another order on {table.place(cells.index[swapped][0])}"
            raise table.error(cells.index[others[0].isna()][0], f"{cause}. Write all one way.")
        return best
    weekday = re.sub("[A-Za-z]+", lambda day: "%a" if len(day[0]) == 3 else "%A", weekday)
    valid = {weekday + order.replace(" ", mark): times for order, times in valid.items()}
    for found in (list(valid), [order for order in valid if _is_even(valid[order])]):
        if found and all(valid[order].equals(valid[found[0]]) for order in found):
            table.proven_format = found[0] if len(found) == 1 and m == "%m" else None
            return valid[found[0]]
    first, second, *_ = valid.values()
    row = cells.index[(first != second).argmax()]
    formats = " or ".join(map(repr, valid))
    cause = f"the order of day and month in {cells[row]!r} is ambiguous"
    raise table.error(row, f"{cause}. Set `date_format` to {formats}, where %d is the day and %m the month.")


def _is_even(times: pd.DatetimeIndex) -> bool:
    """Whether more than twelve dates run one way as they stand in the file, with no large jump."""
    gaps = np.diff(times.unique().asi8)
    one_way = (gaps > 0).all() or (gaps < 0).all()
    return bool(len(gaps) >= 12 and one_way and abs(gaps).max() <= 8 * np.median(abs(gaps)))
