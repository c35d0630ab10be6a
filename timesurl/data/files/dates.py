"""Text as calendar dates. The order of day and month is proven or asked for, and never guessed."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from timesurl.data.files.cells import MONTH
from timesurl.data.files.table import RawTable


class _Spelling(NamedTuple):
    """A way to write a date that leaves nothing to guess."""

    pattern: str
    rewritten: str  # the text that pandas is given, made of the pattern's groups
    date_format: str  # of that text


_CERTAIN_SPELLINGS = (
    _Spelling(r"(\d{4})\W?q([1-4])", r"\1Q\2", "mixed"),  # 2024 Q1
    _Spelling(r"q([1-4])\W?(\d{4})", r"\2Q\1", "mixed"),  # Q1 2024
    _Spelling(r"(\d{4})\W?w(\d\d?)", r"\1 \2 1", "%G %V %u"),  # 2024-W05
    _Spelling(r"(\d{4})\W?w(\d\d)-?([1-7])", r"\1 \2 \3", "%G %V %u"),  # 2024-W05-3
    _Spelling(r"fy ?(\d{4})", r"\1", "%Y"),  # FY2024
    _Spelling(r"(\d{4})d(\d{1,3})", r"\1 \2", "%Y %j"),  # 2024d31, a year and a day of the year
    _Spelling(r"(\d{4})[-/m](\d\d?)", r"\1 \2", "%Y %m"),  # 2024-01
    _Spelling(r"(\d\d?)[-/](\d{4})", r"\2 \1", "%Y %m"),  # 01/2024
    _Spelling(r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d{8})([T ]\d+Z?)?", r"\g<0>", "ISO8601"),  # 2024/1/31
    _Spelling(rf"(?=.*\d{{4}}).*(?<![a-z]){MONTH}(?![a-z]).*", r"\g<0>", "mixed"),  # 31 January 2024
)
# Three fields in an unknown order, perhaps after a weekday: 01/02/2024, Wed 31-Jan-24.
_THREE_FIELDS = (
    r"(?i)^(?P<weekday>[a-z]{2,}\.?,? )?(?P<first>\d\d?)(?P<separator>[-/. ])"
    rf"(?P<middle>\d\d?|{MONTH})(?P=separator)(?P<last>\d{{4}}|\d\d)$"
)
_LAST_PLAUSIBLE_YEAR = 2050


def parse_with_format(table: RawTable, text: pd.Series | list[str], date_format: str) -> pd.DatetimeIndex:
    """Times in one of strptime's formats, with NaT where a cell does not fit."""
    cells = np.asarray(text, dtype=object)
    try:
        times = pd.to_datetime(cells, format=date_format, errors="coerce")
    except (ValueError, re.error) as error:
        raise table.error(0, f"the times cannot be read with the format {date_format!r}: {error}") from None
    if "%y" in date_format and times.year.max() > _LAST_PLAUSIBLE_YEAR:
        times = _starting_in_the_1900s(times)
    return times.where((cells != "now") & (cells != "today"))  # pandas reads these from its own clock


def parse_dates(table: RawTable, text: pd.Series) -> pd.DatetimeIndex:
    """Dates in any known spelling, with NaT where a cell is none."""
    # Each distinct cell is read once. Its index is the first row that has it, for messages.
    cells = text.reset_index(drop=True).drop_duplicates().astype(object)
    dates = _in_certain_spellings(cells)

    unread = cells[dates.isna()]
    three_fields = unread[unread.str.match(_THREE_FIELDS)]
    if len(three_fields):
        dates[three_fields.index] = _in_proven_order(table, three_fields)
    else:
        months = unread[unread.str.fullmatch(rf"{MONTH}[- ]\d\d", case=False)]
        if len(months):
            dates[months.index] = _as_months(table, months)

    distinct_cell_of_row, _ = pd.factorize(text)
    return pd.DatetimeIndex(dates.to_numpy()[distinct_cell_of_row])


def _starting_in_the_1900s(times: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Mend two-digit years. strptime takes 68 for 2068, and so cuts a series that runs through 1968 in two.

    On a dial of a hundred years, the series ends where the longest run of unused years begins.
    """
    century = pd.DateOffset(years=100)
    years = np.unique(times.dropna().year)
    gap_after = np.diff(years, append=years[0] + 100)
    last_year = years[gap_after == gap_after.max()][-1]
    times = times.where(times.year <= last_year, times - century)
    return times - century if last_year > _LAST_PLAUSIBLE_YEAR else times


def _in_certain_spellings(cells: pd.Series) -> pd.Series:
    """Each cell in the first certain spelling that gives a date, or NaT."""
    dates = pd.Series(pd.NaT, index=cells.index, dtype="datetime64[ns]")
    for spelling in _CERTAIN_SPELLINGS:
        pattern = re.compile(spelling.pattern, re.IGNORECASE)
        matches = cells[dates.isna()].map(pattern.fullmatch).dropna()
        rewritten = [match.expand(spelling.rewritten) for match in matches]
        times = pd.to_datetime(rewritten, format=spelling.date_format, errors="coerce", utc=True)
        dates[matches.index] = times.tz_localize(None)
    return dates


def _as_months(table: RawTable, cells: pd.Series) -> pd.DatetimeIndex:
    """Cells such as Jan-20, if they run on evenly as months. If not, they may be days, and all are NaT."""
    months = parse_with_format(table, cells.str[:3] + cells.str[-2:], "%b%y")
    if _run_evenly(months) and months.month.nunique() > 1:
        return months
    return pd.DatetimeIndex([pd.NaT] * len(cells))


def _in_proven_order(table: RawTable, cells: pd.Series) -> pd.DatetimeIndex:
    """Dates like 01/02/2024, in the only order in which all are valid, or else run on evenly."""
    fields = cells.str.extract(_THREE_FIELDS).fillna("")
    example = fields.iloc[0]
    spaced = fields["first"] + " " + fields["middle"].str[:3] + " " + fields["last"]
    readings = {
        _as_written(order, example): parse_with_format(table, spaced, order)
        for order in _possible_orders(example)
    }
    valid = {date_format: dates for date_format, dates in readings.items() if not dates.hasnans}
    if not valid:
        return _least_faulty(table, cells, list(readings.values()))

    proven = valid
    if not _all_agree(proven):
        proven = {date_format: dates for date_format, dates in valid.items() if _run_evenly(dates)}
    if not _all_agree(proven):
        first, second, *_ = valid.values()
        row = cells.index[(first != second).argmax()]
        formats = " or ".join(repr(date_format) for date_format in valid)
        cause = f"the order of day and month in {cells[row]!r} is ambiguous"
        advice = f"Set `date_format` to {formats}, where %d is the day and %m the month"
        raise table.error(row, f"{cause}. {advice}.")

    # A model keeps the format for later files, which may be too short to prove it.
    date_format, *other_formats = proven
    table.proven_format = date_format if not other_formats and example["middle"].isdigit() else None
    return proven[date_format]


def _possible_orders(example: pd.Series) -> list[str]:
    """The formats that three fields like these may have, with spaces between the fields."""
    year = "%Y" if len(example["last"]) == 4 else "%y"
    month = "%m" if example["middle"].isdigit() else "%b"
    orders = [f"%d {month} {year}"]
    if month == "%m":
        orders.append(f"%m %d {year}")
    if year == "%y":
        orders.append(f"%y {month} %d")
    return orders


def _as_written(order: str, example: pd.Series) -> str:
    """The `date_format` that a user would give for this order, with the file's weekday and separator."""
    weekday = re.sub("[A-Za-z]+", lambda name: "%a" if len(name[0]) == 3 else "%A", example["weekday"])
    return weekday + order.replace(" ", example["separator"])


def _least_faulty(table: RawTable, cells: pd.Series, readings: list[pd.DatetimeIndex]) -> pd.DatetimeIndex:
    """The reading with the fewest NaT, which the caller reports. A file that mixes two orders is refused."""
    best, *others = sorted(readings, key=lambda dates: dates.isna().sum())
    if others:
        second_best = others[0]
        in_other_order = best.isna() & second_best.notna()
        if in_other_order.any():
            cause = f"the day and month are in another order on {table.place(cells.index[in_other_order][0])}"
            raise table.error(cells.index[second_best.isna()][0], f"{cause}. Write all one way.")
    return best


def _all_agree(readings: dict[str, pd.DatetimeIndex]) -> bool:
    """Whether there is a reading, and any others give the same dates."""
    if not readings:
        return False
    first, *others = readings.values()
    return all(dates.equals(first) for dates in others)


def _run_evenly(dates: pd.DatetimeIndex) -> bool:
    """Whether more than twelve dates run one way as they stand in the file, with no large jump."""
    gaps = np.diff(dates.unique().asi8)
    one_way = (gaps > 0).all() or (gaps < 0).all()
    return bool(len(gaps) >= 12 and one_way and abs(gaps).max() <= 8 * np.median(abs(gaps)))
