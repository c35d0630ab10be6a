"""Which columns of a table are the time, the id, the label and the values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from timesurl.data.files.cells import POINT_ZERO
from timesurl.data.files.names import listed, plain
from timesurl.data.files.table import RawTable
from timesurl.data.files.time_columns import find_time_column, is_saved_index, with_later_parts
from timesurl.data.files.usual_names import ID_NAMES, LABEL_NAMES
from timesurl.errors import InputError

_TRUTH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False, "": False}


@dataclass(frozen=True)
class Roles:
    """The names of the columns in each role."""

    time: list[str]  # none, one, or the columns of its parts from the year or date downwards
    id: list[str]  # the columns that together tell series apart
    label: str | None
    values: list[str]


def assign_roles(table: RawTable) -> Roles:
    """Named columns take their role. The rest are known by a usual name, or by holding dates or numbers."""
    options = table.options
    time = None if options.time is None else table.find(options.time)
    label = None if options.label is None else table.find(options.label)
    ids = _find_each(table, _given_ids(table))
    chosen_values = _find_each(table, options.columns or [])
    taken = [name for name in (time, *ids, label, *chosen_values) if name is not None]
    if len(set(taken)) < len(taken):
        raise InputError(f"{table.path}: one column is named for two uses among {listed(taken)}.")
    free = [name for name in table.cells if name not in taken]

    if not ids:
        usual_id = table.sole_candidate("id", *(_called(table, free, [name]) for name in ID_NAMES))
        ids = [] if usual_id is None else [usual_id]
    if label is None:
        label = table.sole_candidate("label", _called(table, free, LABEL_NAMES))
    free = [name for name in free if name not in ids and name != label]

    time_columns = []
    if options.layout != "rows":
        if time is None:
            time = find_time_column(table, free, ids, chosen_values)
        if time is not None:
            time_columns = with_later_parts(table, time, [name for name in free if name != time])
    free = [name for name in free if name not in time_columns]

    return Roles(time_columns, ids, label, chosen_values or _value_columns(table, free))


def series_ids(table: RawTable, roles: Roles) -> list[str]:
    """The id columns of series over time. An `id` that was not asked for and never repeats counts rows."""
    if table.options.id is not None or table.repeats(roles.id):
        return roles.id
    return []


def truth(cell: str) -> bool | None:
    """A yes-or-no label, or None if the cell is none. An empty cell is unlabelled, which counts as no."""
    return _TRUTH.get(re.sub(POINT_ZERO, "", cell.lower()))


def is_binary(table: RawTable, name: str) -> bool:
    """Whether a column holds only yes-or-no labels, as a column of anomaly flags does."""
    return all(truth(cell) is not None for cell in table.text(name).unique())


def _given_ids(table: RawTable) -> list[str]:
    """The names in the option `id`. Commas part them, unless a column has the whole name."""
    given = table.options.id
    if given is None:
        return []
    return [given] if given in table.cells else given.split(",")


def _find_each(table: RawTable, names: Sequence[str]) -> list[str]:
    """The columns that these names mean, each once."""
    return list(dict.fromkeys(table.find(name) for name in names))


def _called(table: RawTable, free: list[str], usual_names: Sequence[str]) -> list[str]:
    """The free columns with one of these names. A column of dates is no id or label, whatever its name."""
    return [name for name in free if plain(name) in usual_names and table.kinds[name] != "date"]


def _value_columns(table: RawTable, free: list[str]) -> list[str]:
    values = [name for name in table.holding("number", free) if not is_saved_index(table, name)]
    if not values:
        names = list(table.cells)
        hint = " Set `separator` to the character between the cells." if len(names) == 1 else ""
        raise InputError(f"{table.path}: no column holds values. They are {listed(names)}.{hint}")
    return values
