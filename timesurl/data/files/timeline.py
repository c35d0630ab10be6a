"""Series whose time runs down a table's rows, sorted and placed on their regular grid."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from timesurl.data.files.dates import epoch_unit, read_times
from timesurl.data.files.grid import NoStep, advanced, describe, find_grid
from timesurl.data.files.roles import Roles, truth
from timesurl.data.files.table import Table, listed
from timesurl.data.files.zones import in_zone
from timesurl.data.limits import MAX_GRID_STRETCH, check_cells
from timesurl.errors import InputError


@dataclass(frozen=True)
class Placed:
    """The steps that have a reading, sorted by series and time."""

    table: Table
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

    def frame(self, part: slice) -> pd.DataFrame:
        """One series, with a row of NaN at whole steps after the last reading wherever one is absent."""
        values, ticks, index = self.gridded(part), self.ticks[part], self.times[part]
        if len(ticks) < len(values):
            absent = np.setdiff1d(np.arange(len(values)), ticks, assume_unique=True)
            last = np.searchsorted(ticks, absent) - 1
            added = advanced(index[last], absent - ticks[last], self.step)
            index = index.append(added)[np.argsort(np.concatenate([ticks, absent]))]
        return pd.DataFrame(values, self.shown(index), self.roles.values)

    def following(self, part: slice, n: int) -> pd.Index:
        """The next `n` times of one series."""
        return self.shown(advanced(self.times[part][-1:].repeat(n), np.arange(1, n + 1), self.step))

    def shown(self, times: pd.Index) -> pd.Index:
        names = self.roles.time or [None]
        spread = len(names) > 1 and self.table.kinds[self.roles.time[0]] != "date"
        name = "date" if spread and "date" not in self.table.cells else names[0]
        return (times.tz_localize(None) if self.zoneless else times).rename(name)

    def flags(self, name: str) -> np.ndarray:
        """(steps,) whether any row of a step is flagged, in a column of 0 and 1, true and false, or yes and no."""
        codes, words = pd.factorize(self.table.text(name))
        for code in (code for code, word in enumerate(words) if truth(word) is None):
            raise self.table.error(
                (codes == code).argmax(), f"the label {words[code][:60]!r} is neither 0 nor 1."
            )
        return np.bincount(self.step_of, np.array([truth(word) for word in words])[codes]) > 0

    def summary(self) -> str:
        roles, times = self.roles, self.shown(self.times)
        span = times[[times.argmin(), times.argmax()]].astype(str)
        time = f"time {listed(roles.time)} from {span[0]} to {span[1]}, step {describe(self.step)}"
        ids = (
            ""
            if roles.id is None
            else f"; {len(self.series):,} series by {roles.id!r}: {listed([*self.series])}"
        )
        return f"{time if roles.time else 'no time column, so rows in order'}{ids}; channels {listed(roles.values)}"


def place(table: Table, roles: Roles, epochs: bool = True) -> Placed:
    """With `epochs`, numbers that can only be counts from 1970 become timestamps."""
    values = table.numbers(roles.values)
    codes, ids = np.zeros(len(values), dtype=int), [table.path.stem]
    if roles.id is not None:
        codes, ids = pd.factorize(table.filled_text(roles.id))
    times, zoneless, epoch = _times(table, roles, codes, epochs)
    keys = times.asi8 if isinstance(times, pd.DatetimeIndex) else times.to_numpy()
    rows = np.lexsort((keys, codes))
    starts = np.diff(codes[rows], prepend=-1) != 0
    new = starts | (np.diff(keys[rows], prepend=0) != 0)
    copies = _copies(table, roles, rows, new, values)
    try:
        step, strides, moved = find_grid(times[rows[new]], starts[new], table.options.step)
    except NoStep as usual:
        raise InputError(
            f"{table.path}: the times have no regular step. Set `step`, as to '{usual}'."
        ) from None
    total = int(strides.sum() + starts.sum())
    if total > MAX_GRID_STRETCH * len(rows):
        before, row = rows[new][strides.argmax() - 1 :][:2]
        cause = f"so {len(rows):,} rows would become {total:,}. Correct it, or split the file at its gaps."
        raise table.error(
            row, f"the time {times[row]} follows {times[before]} ({table.place(before)}), {cause}"
        )
    check_cells(total * len(roles.values), table.path, "the table, with its missing timestamps,")
    heads = starts[new] | (strides > 0)
    step_of = np.empty(len(rows), dtype=int)
    step_of[rows] = (heads.cumsum() - 1)[new.cumsum() - 1]
    first, kept, rule = rows[new][heads], rows[~copies], table.options.repeats or "mean"
    merged = values[first]
    if len(kept) > len(first):
        groups = pd.DataFrame(values[kept]).groupby(step_of[kept])
        merged = groups.agg(rule).where(groups.count() > 0).to_numpy()
    for odd, what in (
        (rows[copies], "Left out {} that repeat another exactly"),
        (rows[new][moved != times[rows[new]]], "Moved {} onto the grid, whose spacing `step` sets"),
        (
            kept[1:][np.diff(step_of[kept]) == 0],
            f"Merged {{}} with the row before by their {rule}, as `repeats` sets",
        ),
    ):
        table.notes += (
            [what.format(f"{len(odd):,} row(s)") + f" (first: {table.place(odd.min())})."] if len(odd) else []
        )
    table.notes += [f"{total - len(first):,} step(s) have no row."] * (total > len(first))
    ticks, edges = strides[heads].cumsum(), [*np.flatnonzero(starts[new][heads]), len(first)]
    ticks -= ticks[edges[:-1]][codes[first]]
    series = {str(key): slice(edges[at], edges[at + 1]) for at, key in enumerate(ids)}
    return Placed(
        table, roles, merged, moved[heads], ticks, series, step, first, step_of, times, zoneless, epoch
    )


def _times(table: Table, roles: Roles, codes: np.ndarray, epochs: bool) -> tuple[pd.Index, bool, str | None]:
    if not roles.time:
        return pd.Index(pd.Series(codes).groupby(codes).cumcount()), False, None
    times, zones = read_times(table, roles.time)
    if not isinstance(times, pd.DatetimeIndex):
        unit = epoch_unit(times) if epochs else None
        times = pd.to_datetime(times, unit=unit) if unit else times
        return (times.tz_localize("UTC") if unit and table.options.timezone else times), False, unit
    zoned = in_zone(table, times, zones, codes)
    zoneless = zoned.tz is not None and times.tz is None and zones is None and not table.options.timezone
    if str(zoned.tz) not in (str(times.tz), table.options.timezone) and "/" in str(zoned.tz):
        table.notes.append(f"The clocks change as in {zoned.tz}; `timezone` names another zone.")
    return zoned, zoneless, None


def _copies(table: Table, roles: Roles, rows: np.ndarray, new: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Which sorted rows repeat the one before. Times that come again with other values may be other series'."""
    copies, again = np.zeros(len(rows), dtype=bool), np.flatnonzero(~new)
    first, second = values[rows[again - 1]], values[rows[again]]
    copies[again] = ((first == second) | (np.isnan(first) & np.isnan(second))).all(axis=1)
    clashes = again[~copies[again]]
    if len(clashes) == 0 or table.options.repeats:
        return copies if table.options.repeats != "sum" else copies & False
    many, stamps = 4 * len(clashes) > len(rows), pd.Series(new.cumsum()[~copies])
    others = [name for name in table.cells if name not in (*roles.time, roles.id, roles.label)]
    advice = "Set `repeats` to 'mean' to merge such rows; series that several columns tell apart need one id."
    for name in sorted(others, key=lambda name: table.kinds[name] != "word") if roles.id is None else ():
        column = table.cells[name].iloc[rows[~copies]].reset_index(drop=True)
        if (
            many or (len(clashes) > 2 and table.kinds[name] == "word")
        ) and column.value_counts().median() > 2:
            if not pd.concat([stamps, column], axis=1).duplicated().any():
                many, advice = True, f"Column {name!r} tells series apart, so set `id` to {name!r}."
                break
    if many:
        cause = f"the time is repeated from {table.place(rows[clashes[0] - 1])} with other values"
        raise table.error(rows[clashes[0]], f"{cause}, as on {len(clashes):,} row(s) in all. {advice}")
    return copies
