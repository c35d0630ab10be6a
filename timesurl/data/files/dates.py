"""A table's time columns as timestamps or numbers. The order of day and month is proven or asked for."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from timesurl.data.files.cells import CLOCK, MONTH, plain
from timesurl.data.files.table import TEXT, Table

_PARTS = {"yr": "year", "yyyy": "year", "jahr": "year", "mo": "month", "mon": "month", "mm": "month"}
_PARTS |= {"monat": "month", "qtr": "quarter", "dd": "day", "dy": "day", "tag": "day", "hr": "hour"}
_WEEK = re.compile("week|wk|ww|kw", re.IGNORECASE)
_ZONE = r"(?:Z|(?:UTC|GMT)?[-+]\d\d(?::?\d\d)?|[A-Z]{3,4})"
_HOUR = r" (\d\d?)( ?)([AaPp][Mm])$"
_STAMP = rf"^(?P<day>.*?)[T ,_]*{CLOCK} ?(?P<zone>{_ZONE})?(?P<year> \d{{4}})?$"
_TRIPLE = re.compile(rf"(\d\d?)([-/. ])(\d\d?|{MONTH})\2(\d{{4}}|\d\d)", re.IGNORECASE)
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
    (r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", "%Y %m %d", r"\1 \2 \3"),
    (r"\d{4}-?\d\d-?\d\d([T ]\d+Z?)?", "ISO8601", r"\g<0>"),
    (rf"(?=.*\d{{4}}).*(?<![a-z]){MONTH}(?![a-z]).*", "mixed", r"\g<0>"),
)


def part_of(name: str) -> str:
    """The part of a date that a column of this name would hold."""
    return _PARTS.get(plain(name), plain(name))


def epoch_unit(numbers: pd.Series | pd.Index) -> str | None:
    """The unit in which these numbers, counted from 1970, are all times from 1979 to 2099."""
    units = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
    return next((u for u, n in units.items() if 3e8 * n < numbers.min() <= numbers.max() < 4.1e9 * n), None)


def read_times(table: Table, names: list[str]) -> tuple[pd.Index, pd.Series | None]:
    """Timestamps or numbers, and the zone that is written after each, if any."""
    column, date_format, zones = table.cells[names[0]], table.options.date_format, None
    if column.dtype.kind == "M" and not column.hasnans and len(names) == 1:
        return pd.DatetimeIndex(column), None
    text, numeric = _joined(table, names), len(names) == 1 and table.kinds[names[0]] == "number"
    if _WEEK.search(names[0]) and not date_format and text.str.fullmatch(r"\d{4}\W?\d\d?").all():
        text, numeric = text.str[:4] + "W" + text.str[4:].str.lstrip("-/. "), False
    if date_format == "unix" or (numeric and not date_format):
        times = _from_numbers(table, names[0], text)
    elif date_format:
        times, zones = _formatted(table, text, date_format)
    else:
        times, zones = _any_spelling(table, text)
    if times.hasnans:
        row = times.isna().argmax()
        fault = f"does not fit the format {date_format!r}" if date_format else "is not read as a time"
        advice = "Correct it or remove the row"
        if times.isna().mean() > 0.5:
            advice = "Set `date_format` to its spelling in strptime's codes, or `time` to another column"
        raise table.error(row, f"{text.iloc[row][:60]!r} in column {names[0]!r} {fault}. {advice}.")
    if "hour" in (parts := [part_of(name) for name in names[1:] if table.kinds[name] != "clock"]):
        for name in names[1 + parts.index("hour") :]:
            table.filled_text(name)
            times += pd.to_timedelta(table.numbers([name])[:, 0], unit=part_of(name))
    return times, zones


def _joined(table: Table, names: list[str]) -> pd.Series:
    """The columns of a date and its clock time, as one text."""
    text = table.filled_text(names[0])
    for name in names[1:]:
        part, more = part_of(name), table.filled_text(name).str.replace(r"\.0$", "", regex=True)
        if table.kinds[name] == "clock":
            text = text + " " + more
        elif part in ("quarter", "week", "doy"):
            text = text + part[0] + more.str.replace(r"^\D+", "", regex=True)
        elif part in ("month", "day"):
            text = text + "-" + more
    return text


def _from_numbers(table: Table, name: str, text: pd.Series) -> pd.Index:
    """20240131, 202401 and 202231 are dates, which as numbers would jump at the end of a month or year."""
    try:
        numbers = pd.Index(text.astype("int64[pyarrow]").to_numpy("int64"))  # a float would round nanoseconds
    except pa.ArrowInvalid:
        numbers = pd.Index(table.numbers([name])[:, 0])
    if table.options.date_format == "unix":
        return pd.to_datetime(numbers, unit=epoch_unit(numbers) or "s", errors="coerce")
    size = len(text.iloc[0])
    if size in (6, 8, 10, 12, 14) and text.str.fullmatch(rf"(19|20)\d{{{size - 2}}}").all():
        times = _parsed(text.to_numpy(), "%Y%m%d%H%M%S"[: size - 2])
        # Seconds since 1970 have ten digits too, but never only valid hours.
        if not times.hasnans:
            return times
        if size == 6 and (numbers % 100 <= 53).all() and (numbers % 100 > 0).all():
            return _days(table, text.str[:4] + "W" + text.str[4:], text)
    return numbers


def _formatted(table: Table, text: pd.Series, date_format: str) -> tuple[pd.Index, pd.Series | None]:
    zones = None
    if date_format.endswith(("%z", "%Z")):
        zones = text.str.extract(rf"(?P<zone>{_ZONE})$")["zone"].fillna("")
        text, date_format = text.str.replace(rf" ?{_ZONE}$", "", regex=True), date_format[:-2].rstrip()
    text = text.mask(text.isin(["now", "today"]), "")  # pandas would read its own clock
    try:
        return _parsed(text.to_numpy(), date_format), zones
    except (ValueError, re.error) as error:
        raise table.error(0, f"the times cannot be read with the format {date_format!r}: {error}") from None


def _parsed(text: np.ndarray | list[str], date_format: str) -> pd.DatetimeIndex:
    """strptime takes the year 49 for 2049, and so would cut a series that runs through 1968 in two."""
    times = pd.to_datetime(text, format=date_format, errors="coerce")
    if "%y" in date_format and times.year.max() > 2050:
        return times.where(times.year < 2030, times - pd.DateOffset(years=100))
    return times


def _any_spelling(table: Table, text: pd.Series) -> tuple[pd.Index, pd.Series | None]:
    with suppress(pa.ArrowInvalid):  # ISO 8601 without a zone
        return pd.DatetimeIndex(np.asarray(pa.array(text).cast(pa.timestamp("ns")))), None
    spelt = pc.replace_substring_regex(pa.array(text.str.replace("\u202f", " ")), _HOUR, r" \1:00\2\3")
    found = pd.Series(spelt, text.index, TEXT).str.extract(_STAMP)
    days = _days(table, (found["day"] + found["year"]).fillna(text), text)
    parts = ("0" + found[part].fillna("").str.replace(",", ".") for part in "hms")
    hours, minutes, seconds = (part.astype("double[pyarrow]").to_numpy(float) for part in parts)
    half = found["half"].fillna("").str.lower().to_numpy()
    valid = (hours <= np.where(half == "", 24, 12)) & (minutes < 60) & (seconds < 61)
    hours = np.where(half == "", hours, hours % 12 + 12 * (half == "p"))
    clock = (hours * 60 + minutes).astype("int64") * 60 * 10**9 + np.round(seconds * 1e9).astype("int64")
    zones = found["zone"].fillna("")
    return (days + pd.to_timedelta(clock)).where(valid), zones if (zones != "").any() else None


def _days(table: Table, text: pd.Series, whole: pd.Series) -> pd.DatetimeIndex:
    """NaT where a cell is no date. `whole` has the same cells with their clock times."""
    codes, distinct = pd.factorize(text)
    cells, days = pd.Series(distinct, dtype=object), pd.Series(pd.NaT, range(len(distinct)), "datetime64[ns]")
    for pattern, date_format, spelling in _CERTAIN:
        found = cells[days.isna()].map(re.compile(pattern, re.IGNORECASE).fullmatch).dropna()
        spelt = [match.expand(spelling) for match in found]
        times = pd.to_datetime(spelt, format=date_format, errors="coerce", utc=True)
        days[found.index] = times.tz_localize(None)
    cells = cells[days.isna()].str.replace(r"^[A-Za-z]{2,}\.?,? (?=\d+\W\d)", "", regex=True)  # a weekday
    rows = np.unique(codes, return_index=True)[1]
    if len(triples := cells[cells.str.fullmatch(_TRIPLE.pattern, case=False)]):
        days[triples.index] = _in_proven_order(table, triples, rows[triples.index], whole)
    elif len(months := cells[cells.str.fullmatch(rf"{MONTH}[- ]\d\d", case=False)]):
        times = _parsed([f"{cell[:3]} {cell[-2:]}" for cell in months], "%b %y")  # or is Jan-20 a day?
        days[months.index] = times if _is_even(times) and times.month.nunique() > 1 else pd.NaT
    return pd.DatetimeIndex(days.to_numpy()[codes])


def _in_proven_order(table: Table, cells: pd.Series, rows: np.ndarray, whole: pd.Series) -> pd.DatetimeIndex:
    """Dates like 01/02/2024, in the only order in which all are valid, or else run on evenly."""
    parts = cells.str.extract(_TRIPLE)
    spelt = (parts[0] + " " + parts[2].str[:3] + " " + parts[3]).to_numpy()
    year, month = "%Y" if len(parts[3].iloc[0]) == 4 else "%y", "%m" if parts[2].iloc[0].isdigit() else "%b"
    orders = [
        f"%d {month} {year}",
        *[f"%m %d {year}"] * (month == "%m"),
        *[f"%y {month} %d"] * (year == "%y"),
    ]
    read = {order: _parsed(spelt, order) for order in orders}
    valid = {one: times for one, times in read.items() if not times.hasnans}
    if not valid:
        best, *others = sorted(read.values(), key=lambda times: times.isna().sum())
        if others and (both := best.isna() & others[0].notna()).any():
            one, other = (rows[at.argmax()] for at in (others[0].isna(), both))
            raise table.error(
                one, f"the day and month are in another order on {table.place(other)}. Write all one way."
            )
        return best
    even = [times for times in valid.values() if _is_even(times)]
    for found in (list(valid.values()), even):
        if found and all(times.equals(found[0]) for times in found):
            return found[0]
    first, second, *_ = valid.values()
    at = int((first != second).argmax())
    cell = whole.iloc[rows[at]]
    # The advice spells the whole cell, with any weekday, clock time and zone.
    before, _, after = cell.partition(cells.iloc[at])
    before = re.sub("[A-Za-z]+", lambda day: "%a" if len(day[0]) == 3 else "%A", before)
    after = re.sub(CLOCK, _clock_format, re.sub(rf"{_ZONE}$", "%z", re.sub(_HOUR, r" %I\2%p", after)))
    formats = [repr(before + one.replace(" ", parts[1].iloc[at]) + after) for one in valid]
    raise table.error(
        rows[at],
        f"the order of day and month in {cell!r} is ambiguous. Set `date_format` to {' or '.join(formats)}, "
        "where %d is the day and %m the month.",
    )


def _clock_format(clock: re.Match[str]) -> str:
    seconds = ":%S" + re.sub(r"\d+", "%f", clock["s"][2:]) if clock["s"] else ""
    half = " %p" if " " in clock[0] else "%p"
    return f"%I:%M{seconds}{half}" if clock["half"] else f"%H:%M{seconds}"


def _is_even(times: pd.DatetimeIndex) -> bool:
    """Whether more than twelve dates run one way as they stand in the file, with no large jump."""
    gaps = np.diff(times.unique().asi8)
    one_way = (gaps > 0).all() or (gaps < 0).all()
    return bool(len(gaps) >= 12 and one_way and abs(gaps).max() <= 8 * np.median(abs(gaps)))
