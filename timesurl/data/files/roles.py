"""Which column of a table is the time, the id, the label or a value, and which way the table runs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from timesurl.data.files.cells import POINT_ZERO, kind
from timesurl.data.files.dates import epoch_unit, part_of
from timesurl.data.files.names import listed, plain
from timesurl.data.files.options import Layout
from timesurl.data.files.table import RawTable, as_text
from timesurl.errors import InputError

TIME_NAMES = ("timestamp", "timestamps", "datetime", "date", "dates", "time", "ds", "step", "timestep")
_ID_NAMES = ("id", "series", "series_id", "unique_id", "item_id")
_LABEL_NAMES = ("label", "class", "is_anomaly", "anomaly")
HEADER_WORDS = (*TIME_NAMES, *_ID_NAMES, "label", "class", "target")
_TIMELIKE = re.compile(
    r"(?<![a-z])((date)?time(stamp)?|date|datum|fecha|zeit|epoch|unix\w*|ts|period|yy\w+|ym|jahr|yr"
    r"|year(month|week)?|fy|quarter|month|week|day|hour)(?![a-z])|_at$"
)
_WITHIN_YEAR = ("month", "quarter", "week", "doy")
_NEXT_PART = {"month": "day", "doy": "hour", "day": "hour", "hour": "minute", "minute": "second"}
_NUMBERED = re.compile(r"(\D*?)[ _]?(\d+(?:\.\d+)?)")
_FEWEST_STEPS = 8  # t1, t2, t3 are more likely three thermometers
_TRUTH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False, "": False}


@dataclass(frozen=True)
class Roles:
    time: list[str]  # none, one, or the columns of its parts from the year or date downwards
    id: list[str]  # the columns that together tell series apart
    label: str | None
    values: list[str]


def assign(table: RawTable) -> Roles:
    """Named columns take their role. The rest are known by a usual name, or by holding dates or numbers."""
    options = table.options
    time, label = (None if name is None else table.find(name) for name in (options.time, options.label))
    given = [] if options.id is None else [options.id] if options.id in table.cells else options.id.split(",")
    ids, chosen = (list(dict.fromkeys(map(table.find, names))) for names in (given, options.columns or ()))
    taken = [name for name in (time, *ids, label, *chosen) if name is not None]
    if len(set(taken)) < len(taken):
        raise InputError(f"{table.path}: one column is named for two uses among {listed(taken)}.")
    free = [name for name in table.cells if name not in taken]

    def called(names: Sequence[str]) -> list[str]:
        return [name for name in free if plain(name) in names and table.kinds[name] != "date"]

    ids = ids or _only(table, "id", *(called([name]) for name in _ID_NAMES))
    if label is None:
        label = next(iter(_only(table, "label", called(_LABEL_NAMES))), None)
    free, times = [name for name in free if name not in (*ids, label)], []
    if options.layout != "rows":
        found = _find_time(table, free, ids, chosen) if time is None else [time]
        times = found and _with_parts(table, found[0], [name for name in free if name not in found])
    numeric = [name for name in table.holding("number", free) if name not in times]
    if not (values := chosen or [name for name in numeric if not _counts_rows(table, name)]):
        hint = " Set `separator` to the character between the cells." if len(table.kinds) == 1 else ""
        raise InputError(f"{table.path}: no column holds values. They are {listed(list(table.cells))}.{hint}")
    return Roles(times, ids, label, values)


def _only(table: RawTable, role: str, *candidates: list[str]) -> list[str]:
    """The first list of candidates that is not empty, which must be one column."""
    if len(found := next(filter(None, candidates), [])) > 1:
        advice = f"Set `{role}` to {found[0]!r} or another"
        raise InputError(f"{table.path}: any of {listed(found)} may be the {role}. {advice}.")
    return found


def _find_time(table: RawTable, free: list[str], ids: list[str], chosen: list[str]) -> list[str]:
    """The time's first column, if there is one."""
    # `Time (s)` is a time, and so is a lower-case `t`; `T` is a temperature.
    usual = [name for name in free if name == "t" or re.split(r" ?[(\[]", plain(name))[0] in TIME_NAMES]
    dates, clocks = table.holding("date", usual) or table.holding("date", free), table.holding("clock", free)
    if len(dates) == 1 and dates[0] not in usual:  # it may be coarser than a column such as 20240131
        compact = [name for name in table.holding("number", free) if _is_compact(table, name)]
        dates = [max(dates + compact, key=lambda name: table.cells[name].nunique() if compact else 0)]
    if len(dates) > 1:
        distinct = table.cells[dates].nunique()
        dates = list(distinct.index[distinct == distinct.max()])
        dates = [name for name in dates if re.search("start|begin|from", plain(name))] or dates
    years = [name for name in free if part_of(name) == "year" and len(table.text(name).iloc[0]) >= 4]
    divided = years[:1] if any(part_of(name) in _WITHIN_YEAR for name in free) else []
    if divided:  # then a `date` may be the day of the month
        usual = [name for name in usual if part_of(name) != "day" or len(table.text(name).iloc[0]) > 2]
    found = _only(table, "time", dates, [one for one in usual if one not in clocks], divided, usual, clocks)
    if found or len((numeric := table.holding("number", free)) + chosen) < 2:
        return found
    groups = [ids] if ids else [[], *([name] for name in table.holding("word", free)[:3])]
    found = [name for name in numeric if _is_time(table, name, numeric + chosen, groups)]
    # The first column may only number the rows, so it comes last.
    found.sort(key=lambda name: 0 if looks_like_time(name) else 1 + (name == table.cells.columns[0]))
    return ([name for name in found if part_of(name) == "year"] or found)[:1]


def looks_like_time(name: str) -> bool:
    return bool(_TIMELIKE.search(plain(re.sub("(?<=[a-z])(?=[A-Z])", " ", name))))


def _is_time(table: RawTable, name: str, numeric: list[str], groups: list[list[str]]) -> bool:
    """Whether a column of numbers is the time. It may run on within any of the `groups` of columns."""
    named, first = looks_like_time(name), name == table.cells.columns[0]
    long = len(numeric) < 100 and re.match(r"\d{9}", table.text(name).iloc[0])
    if not (named or ((first or long) and len(table.cells) >= _FEWEST_STEPS)):
        return False
    times = pd.Series(pd.to_numeric(table.text(name).str.replace(",", ".").to_numpy(), errors="coerce"))
    unit, years, counter = epoch_unit(times), times.between(1000, 2200).all(), _counts_rows(table, name)
    stamps = unit or ((times % 1 == 0).all() and times.between(190001, 22001231).all())  # such as 20240131
    if (years or stamps) and times.nunique() > 1 and _TIMELIKE.fullmatch(plain(name)):
        return True
    # Without a name, the first of a row of numbered steps is no time, and nor is a saved row number.
    wide = not table.separator or (len(numeric) > _FEWEST_STEPS and table.options.layout != "columns")
    fractions = (times % 1).any() and not years
    steps = (wide and numbering(numeric[1:])) or (numbering(numeric) and (table.named or fractions))
    if times.hasnans or not (named or ((first or unit) and not steps and (years or stamps or not counter))):
        return False
    hinted = named or counter or (first and not table.named) or unit in ("ms", "us", "ns")
    for group in groups if named else groups[:1]:
        gaps = (times.groupby([table.text(key).array for key in group]) if group else times).diff().dropna()
        if stamps and hinted and abs(np.sign(gaps).mean()) > 0.8:  # stamps need only run mostly one way
            return True
        if (gaps < 0).all() and (named or years or stamps or gaps.max() == -1):  # newest first
            gaps = -gaps
        even = np.isclose(gaps, gaps.min(), 1e-3, 0.011 * (years and gaps.min() < 1))  # 1990.04, 1990.13
        if len(gaps) > 2 and (gaps > 0).all() and even.mean() >= 0.8:
            return True
    return False


def _with_parts(table: RawTable, time: str, free: list[str]) -> list[str]:
    """The time's column, and those that continue it: month after year, or hour or clock after day."""
    dated = table.kinds[time] == "date" or _is_compact(table, time)
    if ":" in table.text(time).iloc[0] or (plain(time) == "date" and not dated):
        return [time]
    names, last = [time], "day" if dated else part_of(time)
    parts = {part_of(name): name for name in free[::-1] if table.kinds[name] != "date"}
    if plain(parts.get("hour")) == "hh" and "mm" in free and "MM" in free:
        parts |= {"month": "MM", "minute": "mm"}
    # One row a day needs no clock, so there a column such as `sunrise` is no part of the time.
    repeated, clocks = table.repeats([time]), table.holding("clock", free)
    clocks = list(filter(looks_like_time, clocks)) or (clocks if repeated or not table.named else [])
    while repeated and not (last in ("day", "doy") and clocks):
        following = _WITHIN_YEAR if last == "year" else [_NEXT_PART.get(last, "")]
        if not (last := next((part for part in following if part in parts), "")):
            break
        names.append(parts[last])
    return names + clocks[:1] if last in ("day", "doy") else names


def _is_compact(table: RawTable, name: str) -> bool:
    """Whether a column begins with dates such as 20240131."""
    return as_text(table.cells[name].iloc[:50]).str.fullmatch(r"(19|20)\d\d(0\d|1[012])[0-3]\d").all()


def _counts_rows(table: RawTable, name: str) -> bool:
    """Whether this is the index that pandas or R saved, and not, say, a price index."""
    if plain(name) == "index":
        return table.text(name).tolist() == [str(row) for row in range(len(table.cells))]
    return plain(name) in ("", "unnamed: 0") and name == table.cells.columns[0]


def numbering(names: Sequence[str]) -> tuple[str, list[float]] | None:
    """The shared stem and the numbers of names such as t0, t1, t2."""
    matches = [found for name in names if (found := _NUMBERED.fullmatch(plain(name)))]
    if len(matches) < len(names) or len({found[1] for found in matches}) != 1:
        return None
    return matches[0][1], [float(found[2]) for found in matches]


def evident_layout(table: RawTable, roles: Roles) -> Layout | None:
    """The layout that the user named or the table shows, or None where it could be either."""
    if table.options.layout:
        return table.options.layout
    numbered = numbering(roles.values)
    many = numbered is not None and len(roles.values) >= _FEWEST_STEPS
    steps = all(kind(name) in ("date", "clock") for name in roles.values)
    steps |= bool(numbered and many and numbered[0] in ("t", "time", "step", "att"))
    if roles.time:
        return None if steps and not table.repeats(roles.id) else "columns"
    if steps or len(roles.values) == 1:
        return "rows" if steps else "columns"
    if table.repeats(roles.id):
        return None if many else "columns"
    if roles.id or (roles.label is not None and not is_binary(table, roles.label)):
        return "rows" if many else None
    return "columns" if not numbered else "rows" if len(roles.values) >= len(table.cells) else None


def truth(cell: str) -> bool | None:
    """A yes-or-no label. An empty cell is unlabelled, which counts as normal."""
    return _TRUTH.get(re.sub(POINT_ZERO, "", cell.lower()))


def is_binary(table: RawTable, name: str) -> bool:
    return all(truth(cell) is not None for cell in table.text(name).unique())
