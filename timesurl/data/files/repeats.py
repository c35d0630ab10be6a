"""Rows that repeat a time: harmless copies, readings to merge, or several series that lack their id."""

from itertools import combinations

import numpy as np

from timesurl.data.files.roles import Roles
from timesurl.data.files.table import RawTable
from timesurl.data.files.usual_names import looks_like_time

# The search for an id tries every combination of up to three of eight columns.
_MOST_CANDIDATES = 8
_MOST_ID_COLUMNS = 3


def find_clashes(values: np.ndarray, order: np.ndarray, is_new_time: np.ndarray) -> np.ndarray:
    """The positions in `order` of the rows that have the time of the row before them, but other values.

    `order` sorts the rows by series and time, and `is_new_time` marks those of them that repeat no time.
    """
    repeated = np.flatnonzero(~is_new_time)
    before, after = values[order[repeated - 1]], values[order[repeated]]
    both_missing = np.isnan(before) & np.isnan(after)
    differ = (before != after) & ~both_missing
    return repeated[differ.any(axis=1)]


def refuse_mixed_series(
    table: RawTable, roles: Roles, order: np.ndarray, is_new_time: np.ndarray, clashes: np.ndarray
) -> None:
    """Refuse to average what looks like several series, unless the user has said how to merge repeats."""
    many = 4 * len(clashes) > len(order)
    if table.options.repeats or (len(clashes) <= 2 and not many):
        return
    candidates = _id_candidates(table, roles, any_kind=many)
    id_columns = _columns_that_part(table, candidates, order, is_new_time, clashes)
    if id_columns:
        advice = f"To tell its series apart, set `id` to {','.join(roles.id + id_columns)!r}."
    elif many:
        advice = "To merge such rows, set `repeats` to 'mean'."
    else:
        return
    row, row_before = order[clashes[0]], order[clashes[0] - 1]
    cause = f"the time is repeated from {table.place(row_before)} with other values"
    raise table.error(row, f"{cause}, as on {len(clashes):,} row(s) in all. {advice}")


def _id_candidates(table: RawTable, roles: Roles, any_kind: bool) -> list[str]:
    """The columns that may be an id, since their values recur: those of words, then perhaps the others."""
    unused = [name for name in table.cells if name not in roles.time + roles.id and not looks_like_time(name)]
    candidates = table.holding("word", unused)
    if any_kind:
        candidates += [name for name in unused if table.kinds[name] != "word"]
    recurring = [name for name in candidates if table.cells[name].value_counts().median() > 2]
    return recurring[:_MOST_CANDIDATES]


def _columns_that_part(
    table: RawTable, candidates: list[str], order: np.ndarray, is_new_time: np.ndarray, clashes: np.ndarray
) -> list[str]:
    """The fewest candidates that tell nineteen in twenty of the clashing rows apart, or none."""
    involved = np.union1d(clashes, clashes - 1)
    time_numbers = is_new_time.cumsum()[involved]
    for count in range(1, _MOST_ID_COLUMNS + 1):
        for names in combinations(candidates, count):
            cells = table.cells[list(names)].iloc[order[involved]]
            with_time = cells.set_index(time_numbers).reset_index(allow_duplicates=True)
            if 20 * with_time.duplicated().sum() <= len(clashes):
                return list(names)
    return []
