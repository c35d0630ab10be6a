"""Finding the column that holds a table's time, and the columns that continue it."""

import re

import numpy as np
import pandas as pd

from timesurl.data.files.columns import as_text
from timesurl.data.files.names import plain
from timesurl.data.files.table import RawTable
from timesurl.data.files.times import epoch_unit
from timesurl.data.files.usual_names import (
    date_part,
    is_time_word,
    is_usual_time_name,
    looks_like_time,
    numbering,
)

_PARTS_OF_A_YEAR = ("month", "quarter", "week", "doy")  # `doy` is the day of the year
_DAY_PARTS = ("day", "doy")
_NEXT_PARTS = {
    "year": _PARTS_OF_A_YEAR,
    "month": ("day",),
    "doy": ("hour",),
    "day": ("hour",),
    "hour": ("minute",),
    "minute": ("second",),
}
_FEWEST_ROWS = 8  # fewer numbers may rise evenly by chance
_MOST_CHANNELS = 8  # more numeric columns than this may be the steps of a series


def find_time_column(table: RawTable, free: list[str], ids: list[str], values: list[str]) -> str | None:
    """The one of the `free` columns with which the time begins, if there is one.

    `ids` and `values` are the columns that are already known to have those roles.
    """
    usual = [name for name in free if is_usual_time_name(name)]
    dates = _date_columns(table, free, usual)
    clocks = table.holding("clock", free)
    divided_year = _divided_year(table, free)
    if divided_year:
        usual = [name for name in usual if not _is_day_of_month(table, name)]
    usual_but_no_clock = [name for name in usual if name not in clocks]
    time = table.sole_candidate("time", dates, usual_but_no_clock, divided_year, usual, clocks)
    if time is not None:
        return time
    return _numeric_time_column(table, free, ids, values)


def with_later_parts(table: RawTable, time: str, free: list[str]) -> list[str]:
    """The time's column, and those that continue it: month after year, or hour or clock after day."""
    dated = table.kinds[time] == "date" or _holds_compact_dates(table, time)
    has_clock = ":" in table.text(time).iloc[0]
    if has_clock or (plain(time) == "date" and not dated):
        return [time]

    # One row a day needs no clock, so there a column such as `sunrise` is no part of the time.
    repeated = table.repeats([time])
    all_clocks = table.holding("clock", free)
    clocks = [name for name in all_clocks if looks_like_time(name)]
    if not clocks and (repeated or not table.named):
        clocks = all_clocks

    column_of_part = _columns_by_part(table, free)
    names = [time]
    part = "day" if dated else date_part(time)
    while True:
        if part in _DAY_PARTS and clocks:
            return [*names, clocks[0]]
        next_parts = [later for later in _NEXT_PARTS.get(part, ()) if later in column_of_part]
        if not (repeated and next_parts):
            return names
        part = next_parts[0]
        names.append(column_of_part[part])


def is_saved_index(table: RawTable, name: str) -> bool:
    """Whether this column is the row numbers that pandas or R saved, and not, say, a price index."""
    if plain(name) == "index":
        return table.text(name).tolist() == [str(row) for row in range(len(table.cells))]
    return plain(name) in ("", "unnamed: 0") and name == table.cells.columns[0]


def _date_columns(table: RawTable, free: list[str], usual: list[str]) -> list[str]:
    """The best columns of dates: those with a usual name, then the finest, then a period's start."""
    dates = table.holding("date", usual) or table.holding("date", free)
    if len(dates) == 1 and dates[0] not in usual:
        # Dates such as 20240131 count as numbers, and may be finer than the only column of dates.
        compact = [name for name in table.holding("number", free) if _holds_compact_dates(table, name)]
        if compact:
            return [max(dates + compact, key=lambda name: table.cells[name].nunique())]
    if len(dates) <= 1:
        return dates
    distinct_values = table.cells[dates].nunique()
    finest = list(distinct_values.index[distinct_values == distinct_values.max()])
    starts = [name for name in finest if re.search("start|begin|from", plain(name))]
    return starts or finest


def _divided_year(table: RawTable, free: list[str]) -> list[str]:
    """The first column of four-digit years, if another column divides the year; otherwise no column."""
    years = [name for name in free if date_part(name) == "year" and len(table.text(name).iloc[0]) >= 4]
    is_divided = any(date_part(name) in _PARTS_OF_A_YEAR for name in free)
    return years[:1] if is_divided else []


def _is_day_of_month(table: RawTable, name: str) -> bool:
    """Beside a year and a month, a column called `date` may hold only the day."""
    return date_part(name) == "day" and len(table.text(name).iloc[0]) <= 2


def _holds_compact_dates(table: RawTable, name: str) -> bool:
    """Whether a column begins with dates such as 20240131."""
    first_cells = as_text(table.cells[name].iloc[:50])
    return first_cells.str.fullmatch(r"(19|20)\d\d(0\d|1[012])[0-3]\d").all()


def _columns_by_part(table: RawTable, free: list[str]) -> dict[str, str]:
    """For each part of a date, such as `month`, the first column that is called so."""
    columns: dict[str, str] = {}
    for name in free:
        if table.kinds[name] != "date":
            columns.setdefault(date_part(name), name)
    if plain(columns.get("hour")) == "hh" and "MM" in free and "mm" in free:  # YY MM DD hh mm
        columns |= {"month": "MM", "minute": "mm"}
    return columns


def _numeric_time_column(table: RawTable, free: list[str], ids: list[str], values: list[str]) -> str | None:
    """The column of numbers that is the time, judged by its name, its place and how its values run."""
    candidates = table.holding("number", free)
    numeric = candidates + values
    if len(numeric) < 2:  # the only numbers are the values
        return None
    # The time starts anew in each series of a long table. Without an id, a column of words may part them.
    groupings = [ids] if ids else [[], *([name] for name in table.holding("word", free)[:3])]
    times = [name for name in candidates if _is_numeric_time(table, name, numeric, groupings)]

    years = [name for name in times if date_part(name) == "year"]
    ranked = years or times
    named = [name for name in ranked if looks_like_time(name)]
    not_first = [name for name in ranked if name != table.cells.columns[0]]  # the first may only number rows
    best = named or not_first or ranked
    return best[0] if best else None


def _is_numeric_time(table: RawTable, name: str, numeric: list[str], groupings: list[list[str]]) -> bool:
    """Whether one of the `numeric` columns is the time. Each grouping lists columns that may part series."""
    named = looks_like_time(name)
    is_first = name == table.cells.columns[0]
    if not named:
        may_be_unix = len(numeric) < 100 and re.match(r"\d{9}", table.text(name).iloc[0])
        if len(table.cells) < _FEWEST_ROWS or not (is_first or may_be_unix):
            return False

    times = pd.Series(pd.to_numeric(table.text(name).str.replace(",", ".").to_numpy(), errors="coerce"))
    unit = epoch_unit(times)
    are_years = times.between(1000, 2200).all()
    are_compact_dates = (times % 1 == 0).all() and times.between(190001, 22001231).all()  # 202401, 20240131
    are_stamps = unit is not None or are_compact_dates
    are_dates = are_years or are_stamps
    if are_dates and times.nunique() > 1 and is_time_word(name):
        return True
    if times.hasnans:
        return False

    saved_index = is_saved_index(table, name)
    if not named:
        has_fractions = (times % 1).any() and not are_years
        if not (is_first or unit) or _are_steps(table, numeric, has_fractions):
            return False
        if saved_index and not are_dates:
            return False

    # Large values could be readings too, so stamps are judged leniently only with some further hint.
    hinted = named or saved_index or (is_first and not table.named) or unit in ("ms", "us", "ns")
    for grouping in groupings if named else groupings[:1]:
        gaps = _gaps_within_series(table, times, grouping)
        runs_mostly_one_way = abs(np.sign(gaps).mean()) > 0.8
        if are_stamps and hinted and runs_mostly_one_way:
            return True
        newest_first = (gaps < 0).all() and (named or are_dates or gaps.max() == -1)
        if _rise_evenly(-gaps if newest_first else gaps, are_years):
            return True
    return False


def _are_steps(table: RawTable, numeric: list[str], has_fractions: bool) -> bool:
    """Whether the numeric columns look like the steps of a series in each row, so that none is a time.

    Columns under no header are numbered anyway. They count as steps only if there are many, or if the
    would-be time `has_fractions`.
    """
    is_wide = len(numeric) > _MOST_CHANNELS and table.options.layout != "columns"
    is_typed = not table.separator
    if (is_wide or is_typed) and numbering(numeric[1:]):
        return True
    return numbering(numeric) is not None and (table.named or has_fractions)


def _gaps_within_series(table: RawTable, times: pd.Series, grouping: list[str]) -> pd.Series:
    """Each time less the one before it, among the rows that are alike in the columns of the `grouping`."""
    if not grouping:
        return times.diff().dropna()
    return times.groupby([table.text(name).array for name in grouping]).diff().dropna()


def _rise_evenly(gaps: pd.Series, are_years: bool) -> bool:
    """Whether all gaps are positive, and at least four in five are as small as the smallest."""
    if len(gaps) <= 2 or not (gaps > 0).all():
        return False
    # Months as fractions of a year are often rounded to two digits: 1990.04, 1990.13, 1990.21.
    rounding = 0.011 if are_years and gaps.min() < 1 else 0
    return np.isclose(gaps, gaps.min(), rtol=1e-3, atol=rounding).mean() >= 0.8
