"""Sorting a table's rows by series and time, and placing each on a step of the time grid."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from timesurl.data.files.grid import Grid, as_numbers
from timesurl.data.files.repeats import find_clashes, refuse_mixed_series
from timesurl.data.files.roles import Roles
from timesurl.data.files.spacing import find_grid
from timesurl.data.files.table import RawTable
from timesurl.data.files.timeline import GriddedTable
from timesurl.data.files.times import epoch_unit, read_times
from timesurl.data.files.zones import ZONES, in_zone
from timesurl.data.limits import MAX_GRID_STRETCH, check_cells

# A spreadsheet counts days from its origin. These counts are the years 1954 to 2099.
_SPREADSHEET_ORIGIN = "1899-12-30"
_FIRST_SPREADSHEET_DAY, _LAST_SPREADSHEET_DAY = 20_000, 73_000


class _RowTimes(NamedTuple):
    """Each row's time. `GriddedTable` explains the other two fields."""

    times: pd.Index
    zoneless: bool = False
    epoch: str | None = None


def place_on_grid(
    table: RawTable, roles: Roles, epochs: bool = True, times: pd.Index | None = None
) -> GriddedTable:
    """The table's series on one grid, with the rows that share a step merged.

    With `epochs`, numbers that can only be Unix timestamps or a spreadsheet's days become timestamps.
    If `times` are given, they are used as they are, in place of the time columns.
    """
    values = table.numbers(roles.values)
    series_of_row, ids = _series_of_rows(table, roles)
    written = _row_times(table, roles, series_of_row, epochs) if times is None else _RowTimes(times)

    # Sort the rows, and find those that begin a series and those that repeat no time.
    numbers = as_numbers(written.times)
    order = np.lexsort((numbers, series_of_row))
    begins_series = np.diff(series_of_row[order], prepend=-1) != 0
    is_new_time = begins_series | (np.diff(numbers[order], prepend=0) != 0)
    clashes = find_clashes(values, order, is_new_time)
    refuse_mixed_series(table, roles, order, is_new_time, clashes)

    # Find the grid from one row for each distinct time.
    distinct_rows, starts = order[is_new_time], begins_series[is_new_time]
    distinct_times = written.times[distinct_rows]
    grid = find_grid(table, distinct_times, starts)
    grid_steps = int(grid.strides.sum() + starts.sum())
    _check_stretch(table, grid, grid_steps, distinct_rows, distinct_times)
    check_cells(grid_steps * len(roles.values), table.path, "the table, with its missing timestamps,")
    moved_rows = distinct_rows[grid.times != distinct_times]
    _note_rows(table, moved_rows, "moved onto the time grid, whose spacing `step` sets")

    # Distinct times may still share a step. Number the steps that have a reading, and merge their rows.
    is_new_step = starts | (grid.strides > 0)
    first_rows = distinct_rows[is_new_step]
    step_of_time = is_new_step.cumsum() - 1
    time_of_sorted_row = is_new_time.cumsum() - 1
    step_of_row = np.empty(len(order), dtype=int)
    step_of_row[order] = step_of_time[time_of_sorted_row]
    only_copies = len(clashes) == 0 and is_new_step.all()
    step_values = _merged(table, values, order, step_of_row, first_rows, only_copies)
    if grid_steps > len(first_rows):
        table.notes.append(f"{grid_steps - len(first_rows):,} step(s) have no row.")

    # Count the ticks of each series from its own first step.
    first_steps = np.flatnonzero(starts[is_new_step])
    ticks = grid.strides[is_new_step].cumsum()
    ticks -= ticks[first_steps][series_of_row[first_rows]]
    ends = [*first_steps[1:], len(first_rows)]
    return GriddedTable(
        table=table,
        roles=roles,
        values=step_values,
        times=grid.times[is_new_step],
        ticks=ticks,
        series={key: slice(start, end) for key, start, end in zip(ids, first_steps, ends, strict=True)},
        step=grid.step,
        rows=first_rows,
        step_of=step_of_row,
        written=written.times,
        zoneless=written.zoneless,
        epoch=written.epoch,
    )


def _series_of_rows(table: RawTable, roles: Roles) -> tuple[np.ndarray, list[str]]:
    """Each row's series by number, and their ids. A table with no id column has one series, called ''."""
    if not roles.id:
        return np.zeros(len(table.cells), dtype=int), [""]
    series_of_row, ids = pd.factorize(table.joined(roles.id))
    return series_of_row, [str(key) for key in ids]


def _row_times(table: RawTable, roles: Roles, series_of_row: np.ndarray, epochs: bool) -> _RowTimes:
    """Each row's time in its zone. Without a time column, it is the row's count within its series."""
    if not roles.time:
        return _RowTimes(pd.Index(pd.Series(series_of_row).groupby(series_of_row).cumcount()))
    times, zones = read_times(table, roles.time)

    if not isinstance(times, pd.DatetimeIndex):
        if epochs and _are_spreadsheet_days(roles.time[0], times):
            return _RowTimes(pd.to_datetime(times, unit="D", origin=_SPREADSHEET_ORIGIN).round("s"))
        unit = epoch_unit(times) if epochs else None
        if unit is None:
            return _RowTimes(times)
        return _RowTimes(_from_utc(table, pd.to_datetime(times, unit=unit), series_of_row), epoch=unit)
    if table.options.date_format == "unix":
        return _RowTimes(_from_utc(table, times, series_of_row))

    zoned = in_zone(table, times, zones, series_of_row)
    inferred = not table.options.timezone and times.tz is None and str(zoned.tz) in ZONES
    if inferred:
        table.notes.append(f"The clocks change as in {zoned.tz}; `timezone` names another zone.")
    return _RowTimes(zoned, zoneless=inferred and zones is None)


def _are_spreadsheet_days(name: str, numbers: pd.Index) -> bool:
    in_range = _FIRST_SPREADSHEET_DAY < numbers.min() < numbers.max() < _LAST_SPREADSHEET_DAY
    return "date" in name.lower() and in_range


def _from_utc(table: RawTable, times: pd.DatetimeIndex, series_of_row: np.ndarray) -> pd.DatetimeIndex:
    """Unix timestamps are in UTC. They are converted to the user's zone, or else given none."""
    if not table.options.timezone:
        return times
    return in_zone(table, pd.to_datetime(times, utc=True), None, series_of_row)


def _check_stretch(table: RawTable, grid: Grid, grid_steps: int, rows: np.ndarray, times: pd.Index) -> None:
    """Refuse a grid that is nearly all gaps, and name the longest, since its time is probably mistyped."""
    if grid_steps <= MAX_GRID_STRETCH * len(table.cells):
        return
    after = grid.strides.argmax()
    before = after - 1
    cause = f"the time {times[after]} follows {times[before]} ({table.place(rows[before])})"
    effect = f"{len(table.cells):,} rows would become {grid_steps:,}"
    raise table.error(rows[after], f"{cause}, so {effect}. Correct it, or split the file at its gaps.")


def _merged(
    table: RawTable,
    values: np.ndarray,
    order: np.ndarray,
    step_of_row: np.ndarray,
    first_rows: np.ndarray,
    only_copies: bool,
) -> np.ndarray:
    """One row of values for each step. With `only_copies`, rows share a step only if they are the same."""
    rule = table.options.repeats or "mean"
    sorted_steps = step_of_row[order]
    further_rows = order[1:][np.diff(sorted_steps) == 0]
    if only_copies and rule != "sum":
        _note_rows(table, further_rows, "left out for repeating the time and values of another")
        return values[first_rows]
    _note_rows(
        table, further_rows, f"merged with others in the same step by their {rule}, which `repeats` sets"
    )
    steps = pd.DataFrame(values[order]).groupby(sorted_steps)
    return steps.agg(rule).where(steps.count() > 0).to_numpy()  # the sum of no values is missing, not 0


def _note_rows(table: RawTable, rows: np.ndarray, fate: str) -> None:
    if len(rows):
        table.notes.append(f"{len(rows):,} row(s), the first on {table.place(rows.min())}, were {fate}.")
