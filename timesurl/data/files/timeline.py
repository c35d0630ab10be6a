"""Series whose time runs down a table's rows, sorted and placed on their regular grid."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from timesurl.data.files.dates import read_times
from timesurl.data.files.grid import OffGrid, advanced, find_grid
from timesurl.data.files.roles import Options, Roles, is_binary, truth
from timesurl.data.files.table import Table
from timesurl.data.limits import MAX_GRID_STRETCH, check_cells
from timesurl.errors import InputError


@dataclass(frozen=True)
class Timeline:
    frame: pd.DataFrame  # (time, channels) float64; NaN rows stand for the timestamps that the file lacks
    present: np.ndarray  # (time,) whether the row was in the file
    labels: np.ndarray | None  # (time,) of bool
    extra: pd.DataFrame  # the file's other columns as text, the label's among them; empty in added rows
    step: Any = 1  # a number, Timedelta or DateOffset

    def following(self, n: int) -> pd.Index:
        """The next `n` timestamps."""
        index = self.frame.index
        return advanced(index[-1:].repeat(n), np.arange(1, n + 1), self.step).rename(index.name)


@dataclass(frozen=True)
class Placed:
    """A table's rows, sorted by series and time, without exact repeats."""

    rows: np.ndarray  # (rows,) positions in the table
    values: np.ndarray  # (rows, channels)
    times: pd.Index
    ticks: np.ndarray  # (rows,) grid positions, from 0 in each series
    series: dict[str, slice]  # by id, in order of first appearance
    step: Any

    def gridded(self, part: slice) -> np.ndarray:
        """One series as (time, channels)."""
        values = np.full((self.ticks[part][-1] + 1, self.values.shape[1]), np.nan)
        values[self.ticks[part]] = self.values[part]
        return values


def place(table: Table, roles: Roles, date_format: str | None) -> Placed:
    values = table.numbers(roles.values)
    codes, ids = np.zeros(len(values), dtype=int), [table.path.stem]
    if roles.id is not None:
        codes, ids = pd.factorize(table.filled_text(roles.id).astype(object))
    if roles.time is None:
        times = pd.Index(pd.Series(codes).groupby(codes).cumcount())
    else:
        times = read_times(table, roles.time, roles.clock, date_format)
    rows = _sorted_rows(table, roles, codes, times, values)
    starts = np.diff(codes[rows], prepend=-1) != 0

    def jump(at: int, cause: str) -> InputError:
        before, row = rows[at - 1], rows[at]
        return table.error(
            row, f"the time {times[row]} follows {times[before]} ({table.place(before)}), {cause}"
        )

    try:
        grid = find_grid(times[rows], starts)
    except OffGrid as off:
        cause = f"but the usual step is {off.step}. Correct it, or resample the data to a regular step."
        raise jump(off.at, cause) from None
    total = int(grid.strides.sum() + starts.sum())
    if total > MAX_GRID_STRETCH * len(rows):
        cause = f"so {len(rows):,} rows would become {total:,}. Correct it, or split the file at its gaps."
        raise jump(int(grid.strides.argmax()), cause)
    check_cells(total * len(roles.values), table.path, "the table, with its missing timestamps,")
    ticks = grid.strides.cumsum()
    ticks -= ticks[starts][codes[rows]]
    edges = [*np.flatnonzero(starts), len(rows)]
    series = {str(key): slice(edges[at], edges[at + 1]) for at, key in enumerate(ids)}
    return Placed(rows, values[rows], times[rows], ticks, series, grid.step)


def _sorted_rows(
    table: Table, roles: Roles, codes: np.ndarray, times: pd.Index, values: np.ndarray
) -> np.ndarray:
    """A row that repeats another is dropped; one that contradicts it is an error."""
    keys = times.asi8 if isinstance(times, pd.DatetimeIndex) else times.to_numpy()
    rows = np.lexsort((keys, codes))
    again = np.flatnonzero((np.diff(codes[rows]) == 0) & (np.diff(keys[rows]) == 0)) + 1
    first, second = rows[again - 1], rows[again]
    both_missing = np.isnan(values[first]) & np.isnan(values[second])
    differs = ((values[first] != values[second]) & ~both_missing).any(axis=1)
    if roles.label is not None and len(again):
        labels = table.text(roles.label)
        differs |= labels[first] != labels[second]
    if differs.any():
        at = differs.argmax()
        raise table.error(
            second[at],
            f"the time {times[second[at]]} is repeated from {table.place(first[at])} with other values. Keep "
            "one of the rows; or, if the file holds several series, name their column with `id`.",
        )
    return np.delete(rows, again)


def flags(table: Table, name: str) -> np.ndarray:
    """(rows,) of bool, from a column of 0 and 1, true and false, or yes and no."""
    codes, words = pd.factorize(table.text(name).astype(object))
    for code, word in enumerate(words):
        if truth(word) is None:
            raise table.error(int((codes == code).argmax()), f"the label {word[:60]!r} is neither 0 nor 1.")
    return np.array([truth(word) for word in words])[codes]


def make_timeline(table: Table, roles: Roles, options: Options) -> Timeline:
    placed = place(table, roles, options.date_format)
    if len(placed.series) > 1:
        raise InputError(
            f"{table.path}: column {roles.id!r} tells {len(placed.series)} series apart, but one series is "
            "needed here. Keep one, or give each its own column."
        )
    if len(placed.rows) < 2:
        raise InputError(f"{table.path}: the series is too short: it has one time step.")
    values = placed.gridded(slice(None))
    if (empty := np.isnan(values).all(axis=0)).any():
        raise InputError(f"{table.path}: column {roles.values[empty.argmax()]!r} has no values.")
    present = np.zeros(len(values), dtype=bool)
    present[placed.ticks] = True
    index = _index(placed, present).rename(roles.time)
    labels = None
    # A column that is merely called `label` or `class` may hold anything.
    if roles.label is not None and (options.label is not None or is_binary(table, roles.label)):
        labels = np.zeros(len(values), dtype=bool)
        labels[placed.ticks] = flags(table, roles.label)[placed.rows]
    used = {roles.time, roles.clock, *roles.values}
    others = {
        name: table.text(name)[placed.rows].astype(object) for name in table.columns if name not in used
    }
    extra = (
        pd.DataFrame(others, index=placed.ticks).reindex(range(len(values)), fill_value="").set_axis(index)
    )
    return Timeline(
        pd.DataFrame(values, index=index, columns=roles.values), present, labels, extra, placed.step
    )


def _index(placed: Placed, present: np.ndarray) -> pd.Index:
    """The file's own timestamps, jitter and all, and between them whole steps after the last one seen."""
    if present.all():
        return placed.times
    absent = np.flatnonzero(~present)
    last = present.cumsum()[absent] - 1
    added = advanced(placed.times[last], absent - placed.ticks[last], placed.step)
    return placed.times.append(added)[np.argsort(np.concatenate([placed.ticks, absent]))]
