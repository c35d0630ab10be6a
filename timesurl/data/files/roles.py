"""Which column of a table is the time, the id, the label or a value, and which way the table runs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from timesurl.data.files.cells import kind, plain
from timesurl.data.files.table import Table, listed
from timesurl.errors import InputError

Layout = Literal["rows", "columns"]  # a series to a row, or a channel to a column

_TIME_NAMES = ("timestamp", "timestamps", "datetime", "date", "time", "ds", "step", "timestep")
_ID_NAMES = ("id", "series", "series_id", "unique_id", "item_id")
_LABEL_NAMES = ("label", "class", "is_anomaly", "anomaly")
_ROW_NUMBER_NAMES = ("", "unnamed: 0", "index")
_STEP_STEMS = ("t", "time", "step", "att")
_NUMBERED = re.compile(r"(\D*?)[ _]?(\d+(?:\.\d+)?)")
_FEWEST_STEPS = 8  # t1, t2, t3 are more likely three thermometers
_TRUTH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False, "": False}
ASK_LAYOUT = (
    "it is not clear which way time runs. Set `layout` to 'rows' if each row is a series, or to 'columns' "
    "if each row is a time step."
)


@dataclass(frozen=True)
class Options:
    """What the user said about a file."""

    time: str | None = None
    id: str | None = None
    label: str | None = None
    columns: Sequence[str] | None = None
    date_format: str | None = None
    decimal: str | None = None
    layout: Layout | None = None

    def __post_init__(self) -> None:
        for key, allowed in (("decimal", (".", ",")), ("layout", ("rows", "columns"))):
            if getattr(self, key) not in (None, *allowed):
                raise InputError(f"`{key}` must be one of {listed(allowed)}, not {getattr(self, key)!r}.")

    def known_names(self) -> set[str]:
        """Words that show a row to be the header."""
        given = [name for name in (self.time, self.id, self.label, *(self.columns or ())) if name is not None]
        return {*map(plain, given), *_TIME_NAMES, *_ID_NAMES, "label", "class", "target"}


@dataclass(frozen=True)
class Roles:
    time: str | None
    clock: str | None  # the time of day, where it has its own column
    id: str | None
    label: str | None
    values: list[str]


def assign(table: Table, options: Options) -> Roles:
    """Named columns take their role. The rest are known by a usual name, or by holding dates or numbers."""
    time, key, label = (
        None if name is None else table.find(name) for name in (options.time, options.id, options.label)
    )
    chosen = list(dict.fromkeys(table.find(name) for name in options.columns or ()))
    taken = [name for name in (time, key, label, *chosen) if name is not None]
    if len(set(taken)) < len(taken):
        raise InputError(f"{table.path}: one column is named for two uses among {listed(taken)}.")
    free = [name for name in table.columns if name not in taken]

    def take(given: str | None, option: str, *groups: list[str]) -> str | None:
        found = next((group for group in groups if group), None)
        if given is not None or found is None:
            return given
        if len(found) > 1:
            raise InputError(f"{table.path}: any of {listed(found)} may be the {option}. Set `{option}`.")
        free.remove(found[0])
        return found[0]

    def called(names: Sequence[str]) -> list[str]:
        return [name for name in free if plain(name) in names]

    def holding(what: str) -> list[str]:
        return [name for name in free if table.kinds[name] == what]

    key = take(key, "id", *(called([name]) for name in _ID_NAMES))
    label = take(label, "label", called(_LABEL_NAMES))
    clock = None
    if options.layout != "rows":
        # `Time (s)` is a time, and so is a lower-case `t`; `T` is a temperature.
        usual = [name for name in free if name == "t" or re.split(r" ?[(\[]", plain(name))[0] in _TIME_NAMES]
        dates = holding("date")
        time = take(time, "time", [name for name in dates if name in usual], dates, usual, holding("clock"))
        if time is not None and table.kinds[time] == "date" and ":" not in table.text(time)[0]:
            clock = take(None, "time", holding("clock"))
    counters = [name for name in called(_ROW_NUMBER_NAMES) if _counts_rows(table, name)]
    values = chosen or [name for name in holding("number") if name not in counters]
    if time is None and not chosen and options.layout != "rows" and _starts_with_time(table, values):
        time = values.pop(0)
    if not values:
        raise InputError(
            f"{table.path}: no column holds values. The columns are {listed(list(table.columns))}; cells "
            "must be separated by commas, semicolons, tabs or bars."
        )
    return Roles(time, clock, key, label, values)


def _starts_with_time(table: Table, values: list[str]) -> bool:
    """Whether the first column, under a name like `seconds` or `year`, rises by a fixed step."""
    if len(values) < 2 or len(table.lines) < _FEWEST_STEPS or numbering(values[1:]):
        return False
    if values[0] != next(iter(table.columns)):
        return False
    gaps = np.diff(table.numbers(values[:1])[:, 0])
    return bool((gaps > 0).all() and np.isclose(gaps, gaps.min(), rtol=1e-3, atol=0).mean() >= 0.8)


def _counts_rows(table: Table, name: str) -> bool:
    """Whether this is the index that pandas or R saved, and not, say, a price index."""
    if plain(name) != "index":
        return name == next(iter(table.columns))
    return table.text(name).tolist() == [str(row) for row in range(len(table.lines))]


def numbering(names: Sequence[str]) -> tuple[str, list[float]] | None:
    """The shared stem and the numbers of names such as t0, t1, t2."""
    matches = [found for name in names if (found := _NUMBERED.fullmatch(plain(name)))]
    if len(matches) < len(names) or len({found[1] for found in matches}) > 1:
        return None
    return matches[0][1], [float(found[2]) for found in matches]


def repeats(table: Table, name: str) -> bool:
    return len(set(table.text(name).tolist())) < len(table.lines)


def evident_layout(table: Table, roles: Roles) -> Layout | None:
    """The layout that the table itself shows, or None where it could be either."""
    numbered = numbering(roles.values)
    many = len(roles.values) >= _FEWEST_STEPS
    steps = all(kind(name) in ("date", "clock") for name in roles.values) or bool(
        numbered and numbered[0] in _STEP_STEMS and many
    )
    if roles.time is not None:
        return None if steps and (roles.id is None or not repeats(table, roles.id)) else "columns"
    if steps:
        return "rows"
    if len(roles.values) == 1:
        return "columns"
    if roles.id is not None:
        if repeats(table, roles.id):
            return None if numbered and many else "columns"
        return "rows" if numbered and many else None
    if roles.label is not None and not is_binary(table, roles.label):
        return "rows" if numbered and many else None
    if not numbered:
        return "columns"
    return "rows" if len(roles.values) >= len(table.lines) else None


def truth(cell: str) -> bool | None:
    """A yes-or-no label. An empty cell is unlabelled, which counts as normal."""
    return _TRUTH.get(re.sub(r"[.,]0+$", "", cell.lower()))


def is_binary(table: Table, name: str) -> bool:
    return all(truth(cell) is not None for cell in set(table.text(name).tolist()))
