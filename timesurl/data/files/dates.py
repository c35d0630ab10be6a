"""A table's time column as timestamps or numbers. The order of day and month is proven or asked for."""

import re
import warnings

import numpy as np
import pandas as pd

from timesurl.data.files.cells import MONTH_NAME
from timesurl.data.files.table import Table

_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?!\d),?(.*)")
_YEAR_FIRST = re.compile(r"\d{4}([-/.])(0?[1-9]|1[0-2])\1\d\d?(?!\d)|\d\d?/\d{4}$")
_COMPACT = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(\d\d){0,4}")
_ZONE = re.compile(r":\d\d(?:\.\d+)? ?(Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)$")


def read_times(table: Table, name: str, clock: str | None, date_format: str | None) -> pd.Index:
    """`clock` names a second column that holds the time of day."""
    column = table.columns[name]
    if isinstance(column, pd.DatetimeIndex) and not column.hasnans and clock is None:
        return column
    text = table.filled_text(name).tolist()
    if clock is not None:
        text = [f"{day} {hour}" for day, hour in zip(text, table.filled_text(clock).tolist(), strict=True)]
    if date_format == "unix":
        times = pd.to_datetime(_numbers(table, name, text), unit="s", errors="coerce")
    elif date_format:
        times = _parse(table, text, date_format)
    elif table.kinds[name] != "number":
        times = _parse_any_spelling(table, text)
    else:
        times = _compact_dates(text)
        if times is None:
            times = _numbers(table, name, text)
    if times.hasnans:
        row = times.isna().argmax()
        fault = f"does not fit the format {date_format!r}" if date_format else "is not read as a time"
        raise table.error(
            row,
            f"{text[row][:60]!r} in column {name!r} {fault}. Correct it, or set `date_format`, "
            "as in '%d/%m/%Y %H:%M'.",
        )
    return times


def _numbers(table: Table, name: str, text: list[str]) -> pd.Index:
    try:
        return pd.Index(np.array(text, dtype="int64"))  # exact, where nanoseconds would overflow a float
    except (ValueError, OverflowError):
        return pd.Index(table.numbers([name])[:, 0])


def _compact_dates(text: list[str]) -> pd.Index | None:
    """20240131 and the like, which as numbers would jump at the end of each month."""
    if not all(len(cell) == len(text[0]) and _COMPACT.fullmatch(cell) for cell in text):
        return None
    times = pd.to_datetime(text, format="%Y%m%d%H%M%S"[: len(text[0]) - 2], errors="coerce")
    # Ten digits may as well be seconds since 1970, but those never have only valid hours.
    return None if times.hasnans else times


def _parse_any_spelling(table: Table, text: list[str]) -> pd.Index:
    text = _year_first(table, text)
    times = _parse(table, text, "ISO8601")
    if not times.hasnans:
        return times
    # The lenient parser guesses freely, so it gets only spellings that leave nothing to guess.
    certain = [
        cell if _YEAR_FIRST.match(cell) or (MONTH_NAME.search(cell) and re.search(r"\d{4}", cell)) else ""
        for cell in text
    ]
    return times if "" in certain and not times.isna().all() else _parse(table, certain, "mixed")


def _year_first(table: Table, text: list[str]) -> list[str]:
    """Rewrite 31/01/2024 or 01/31/2024 as 2024-01-31, in the one order that the whole column allows."""
    found = {row: match for row, cell in enumerate(text) if (match := _YEAR_LAST.fullmatch(cell))}
    if not found:
        return text
    day_first = next((row for row, match in found.items() if int(match[1]) > 12), None)
    month_first = next((row for row, match in found.items() if int(match[3]) > 12), None)
    if day_first is not None and month_first is not None:
        raise table.error(
            day_first,
            f"{text[day_first]!r} has the day first, but {text[month_first]!r} on {table.place(month_first)} "
            "has the month first. Write all dates one way.",
        )
    row = next((row for row, match in found.items() if int(match[1]) != int(match[3])), min(found))
    _, mark, _, year, rest = found[row].groups()
    # With a short year, 24/01/15 may also begin with the year.
    if month_first is None and (day_first is None or len(year) == 2):
        tail = ("%Y" if len(year) == 4 else "%y") + ("", " %H:%M", " %H:%M:%S")[min(rest.count(":"), 2)]
        raise table.error(
            row,
            f"the order of day and month in {text[row]!r} is ambiguous. Set `date_format`, such as "
            f"'%d{mark}%m{mark}{tail}' for day first or '%m{mark}%d{mark}{tail}' for month first.",
        )
    text = list(text)
    for row, match in found.items():
        month, day = (match[1], match[3]) if day_first is None else (match[3], match[1])
        century = "" if len(match[4]) == 4 else "20" if int(match[4]) < 69 else "19"
        text[row] = f"{century}{match[4]}-{month:0>2}-{day:0>2}{match[5]}"
    return text


def _parse(table: Table, text: list[str], date_format: str) -> pd.DatetimeIndex:
    """NaT where a cell does not fit. Offsets that differ, as over summer time, are brought to UTC."""
    zones = [found[1] if (found := _ZONE.search(cell)) else "" for cell in text]
    if "" in zones and any(zones) and text[row := zones.index("")][:1].isdecimal():
        raise table.error(row, f"{text[row]!r} has no time zone, but other rows do. Write them one way.")
    text = ["" if cell in ("now", "today") else cell for cell in text]  # pandas would read its own clock
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            times = pd.to_datetime(text, format=date_format, errors="coerce", utc=len(set(zones)) > 1)
        return pd.DatetimeIndex(times)
    except (ValueError, re.error) as error:
        raise table.error(0, f"the times cannot be read with the format {date_format!r}: {error}") from None
