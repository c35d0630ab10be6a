"""Series whose time runs down a table's rows, sorted and placed on their regular grid."""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from timesurl.data.files.dates import epoch_unit, part_of, read_times
from timesurl.data.files.grid import advanced, as_numbers, describe, find_grid
from timesurl.data.files.names import listed
from timesurl.data.files.roles import Roles, looks_like_time, truth
from timesurl.data.files.table import RawTable
from timesurl.data.files.zones import ZONES, in_zone
from timesurl.data.limits import MAX_GRID_STRETCH, check_cells


@dataclass(frozen=True)
class GriddedTable:
    """The steps that have a reading, sorted by series and time."""

    table: RawTable
    roles: Roles
    values: np.ndarray  # (steps, channels)
    times: pd.Index
    ticks: np.ndarray  # (steps,) grid positions, from 0 in each series
    series: dict[str, slice]  # by id, in order of first appearance
    step: Any  # a number, Timedelta, DateOffset or Timetable
    rows: np.ndarray  # (steps,) the first row of the table that went into each
    step_of: np.ndarray  # (table rows,) the step that each went into
    written: pd.Index  # (table rows,) their own times
    zoneless: bool  # whether the file names no zone, though `times` may need one for its clock changes
    epoch: str | None  # the unit, if the file counts its times from 1970

    def gridded(self, part: slice) -> np.ndarray:
        """One series as (time, channels)."""
        values = np.full((self.ticks[part][-1] + 1, self.values.shape[1]), np.nan)
        values[self.ticks[part]] = self.values[part]
        return values

    def padded(self) -> np.ndarray:
        """All series as (series, time, channels), each from its own start."""
        shape = len(self.series), int(self.ticks.max()) + 1, self.values.shape[1]
        check_cells(math.prod(shape), self.table.path, "the series, padded to one length,")
        values = np.full(shape, np.nan)
        values[(self.ticks == 0).cumsum() - 1, self.ticks] = self.values
        return values

    def grid(self, part: slice) -> pd.Index:
        """One series' times. Where a reading is absent, they are whole steps after the last one."""
        ticks, index = self.ticks[part], self.times[part]
        if len(ticks) > ticks[-1]:
            return index
        absent = np.setdiff1d(np.arange(ticks[-1]), ticks, assume_unique=True)
        last = np.searchsorted(ticks, absent) - 1
        added = advanced(index[last], absent - ticks[last], self.step)
        return index.append(added)[np.argsort(np.concatenate([ticks, absent]))]

    def frame(self, part: slice) -> pd.DataFrame:
        return pd.DataFrame(self.gridded(part), self.shown(self.grid(part)), self.roles.values)

    def shown(self, times: pd.Index) -> pd.Index:
        name = next(iter(self.roles.time), None)
        free = "date" in self.roles.time or "date" not in self.table.cells
        if len(self.roles.time) > 1 and part_of(str(name)) == "year" and free:
            name = "date"
        return (times.tz_localize(None) if self.zoneless else times).rename(name)

    def flags(self, name: str) -> np.ndarray:
        """(steps,) whether any of a step's rows says 1, true or yes in this column."""
        codes, words = pd.factorize(self.table.text(name))
        for code, word in enumerate(words):
            if truth(word) is None:
                raise self.table.error(codes.tolist().index(code), f"the label {word[:60]!r} is not 0 or 1.")
        return np.bincount(self.step_of, np.array([truth(word) for word in words])[codes]) > 0

    def summary(self) -> str:
        roles, times, parts = self.roles, self.shown(self.times), ["no time column, so rows in order"]
        if roles.time:
            first, last = times[[times.argmin(), times.argmax()]].astype(str)
            parts = [f"time {listed(roles.time)} from {first} to {last}, step {describe(self.step)}"]
        if roles.id:
            parts.append(f"{len(self.series):,} series by {listed(roles.id)}: {listed([*self.series])}")
        return "; ".join([*parts, f"channels {listed(roles.values)}"])


def place(table: RawTable, roles: Roles, epochs: bool = True, counts: pd.Index | None = None) -> GriddedTable:
    """With `epochs`, numbers that can only be counts from 1970 become times. `counts` are ready times."""
    values = table.numbers(roles.values)
    codes, ids = pd.factorize(table.joined(roles.id)) if roles.id else (np.zeros(len(values), int), [""])
    written, zoneless, epoch = (
        _times(table, roles, codes, epochs) if counts is None else (counts, False, None)
    )
    # `rows` is the table in order, and `distinct` those of its rows that begin a series or a new time.
    rows = np.lexsort((keys := as_numbers(written), codes))
    starts = np.diff(codes[rows], prepend=-1) != 0
    new = starts | (np.diff(keys[rows], prepend=0) != 0)
    clashes = _clashes(table, roles, rows, new, values)
    distinct, starts = rows[new], starts[new]
    step, strides, moved = find_grid(table, written[distinct], starts)
    total = int(strides.sum() + starts.sum())
    if total > MAX_GRID_STRETCH * len(rows):
        before, row = distinct[strides.argmax() - 1 :][:2]
        cause = f"the time {written[row]} follows {written[before]} ({table.place(before)})"
        effect = f"{len(rows):,} rows would become {total:,}"
        raise table.error(row, f"{cause}, so {effect}. Correct it, or split the file at its gaps.")
    check_cells(total * len(roles.values), table.path, "the table, with its missing timestamps,")
    # Distinct times may still share a step, and `heads` marks the first of them.
    heads, step_of = starts | (strides > 0), np.empty(len(rows), dtype=int)
    step_of[rows] = (heads.cumsum() - 1)[new.cumsum() - 1]
    first, rule = distinct[heads], table.options.repeats or "mean"
    merged, others = values[first], rows[1:][np.diff(step_of[rows]) == 0]
    _note(table, distinct[moved != written[distinct]], "moved onto the time grid, whose spacing `step` sets")
    if clashes or rule == "sum" or not heads.all():
        groups = pd.DataFrame(values[rows]).groupby(step_of[rows])
        merged = groups.agg(rule).where(groups.count() > 0).to_numpy()
        _note(table, others, f"merged with others in the same step by their {rule}, which `repeats` sets")
    else:
        _note(table, others, "left out for repeating the time and values of another")
    if total > len(first):
        table.notes.append(f"{total - len(first):,} step(s) have no row.")
    ticks, edges = strides[heads].cumsum(), [*np.flatnonzero(starts[heads]), len(first)]
    ticks -= ticks[edges[:-1]][codes[first]]
    series = {str(key): slice(edges[at], edges[at + 1]) for at, key in enumerate(ids)}
    times = moved[heads]
    return GriddedTable(
        table, roles, merged, times, ticks, series, step, first, step_of, written, zoneless, epoch
    )


def _note(table: RawTable, rows: np.ndarray, what: str) -> None:
    if len(rows):
        table.notes.append(f"{len(rows):,} row(s), the first on {table.place(rows.min())}, were {what}.")


def _times(
    table: RawTable, roles: Roles, codes: np.ndarray, epochs: bool
) -> tuple[pd.Index, bool, str | None]:
    if not roles.time:
        return pd.Index(pd.Series(codes).groupby(codes).cumcount()), False, None
    (times, zones), given = read_times(table, roles.time), table.options.timezone
    counted = epochs and not isinstance(times, pd.DatetimeIndex)
    if counted and "date" in roles.time[0].lower() and 20_000 < times.min() < times.max() < 73_000:
        return pd.to_datetime(times, unit="D", origin="1899-12-30").round("s"), False, None  # a spreadsheet's
    unit = epoch_unit(times) if counted else None
    if unit or table.options.date_format == "unix":
        times = pd.to_datetime(times, unit=unit, utc=bool(given))
        return in_zone(table, times, None, codes) if given else times, False, unit
    if not isinstance(times, pd.DatetimeIndex):
        return times, False, None
    zoned = in_zone(table, times, zones, codes)
    if inferred := not given and times.tz is None and str(zoned.tz) in ZONES:
        table.notes.append(f"The clocks change as in {zoned.tz}; `timezone` names another zone.")
    return zoned, inferred and zones is None, None


def _clashes(table: RawTable, roles: Roles, rows: np.ndarray, new: np.ndarray, values: np.ndarray) -> bool:
    """Whether a time comes again with other values. That is refused where it looks like several series."""
    again = np.flatnonzero(~new)
    first, second = values[rows[again - 1]], values[rows[again]]
    clashes = again[((first != second) & ~(np.isnan(first) & np.isnan(second))).any(axis=1)]
    many = 4 * len(clashes) > len(rows)
    if table.options.repeats or not (many or len(clashes) > 2):
        return len(clashes) > 0
    advice = "To merge such rows, set `repeats` to 'mean'."
    names = [name for name in table.cells if name not in roles.time + roles.id and not looks_like_time(name)]
    names = [name for name in names if table.kinds[name] == "word"] + [name for name in names if many]
    names = [name for name in dict.fromkeys(names) if table.cells[name].value_counts().median() > 2][:8]
    for keys in (list(keys) for count in (1, 2, 3) for keys in combinations(names, count)):
        pairs = table.cells[keys].iloc[rows].set_index(new.cumsum()).reset_index(allow_duplicates=True)
        if 20 * pairs.iloc[np.union1d(clashes, clashes - 1)].duplicated().sum() <= len(clashes):
            many, advice = True, f"To tell its series apart, set `id` to {','.join(roles.id + keys)!r}."
            break
    if many:
        cause = f"the time is repeated from {table.place(rows[clashes[0] - 1])} with other values"
        raise table.error(rows[clashes[0]], f"{cause}, as on {len(clashes):,} row(s) in all. {advice}")
    return True
