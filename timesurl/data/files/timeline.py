"""Series whose time runs down a table's rows, once they are sorted and placed on their time grid."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from timesurl.data.files.grid import advanced, describe
from timesurl.data.files.names import listed
from timesurl.data.files.roles import Roles, truth
from timesurl.data.files.table import RawTable
from timesurl.data.files.usual_names import date_part
from timesurl.data.limits import check_cells


@dataclass(frozen=True)
class GriddedTable:
    """The steps that have a reading, sorted by series and time. A `part` is one of the slices in `series`."""

    table: RawTable
    roles: Roles
    values: np.ndarray  # (steps, channels)
    times: pd.Index  # (steps,)
    ticks: np.ndarray  # (steps,) grid positions, from 0 in each series
    series: dict[str, slice]  # by id, in order of first appearance
    step: Any  # a number, Timedelta, DateOffset or Timetable
    rows: np.ndarray  # (steps,) the first row of the table that went into each
    step_of: np.ndarray  # (table rows,) the step that each went into
    written: pd.Index  # (table rows,) their own times
    zoneless: bool  # whether the file names no zone, though `times` may need one for its clock changes
    epoch: str | None  # the unit, if the file counts its times from 1970

    def gridded(self, part: slice) -> np.ndarray:
        """One series as (time, channels), with NaN where a step has no reading."""
        ticks = self.ticks[part]
        values = np.full((ticks[-1] + 1, self.values.shape[1]), np.nan)
        values[ticks] = self.values[part]
        return values

    def padded(self) -> np.ndarray:
        """All series as (series, time, channels), each from its own start and padded at the end with NaN."""
        shape = len(self.series), int(self.ticks.max()) + 1, self.values.shape[1]
        check_cells(math.prod(shape), self.table.path, "the series, padded to one length,")
        series_of_step = (self.ticks == 0).cumsum() - 1
        values = np.full(shape, np.nan)
        values[series_of_step, self.ticks] = self.values
        return values

    def grid(self, part: slice) -> pd.Index:
        """One series' times. Where a reading is absent, they are whole steps after the last one."""
        ticks, times = self.ticks[part], self.times[part]
        if len(ticks) == ticks[-1] + 1:
            return times
        absent_ticks = np.setdiff1d(np.arange(ticks[-1]), ticks, assume_unique=True)
        last_reading = np.searchsorted(ticks, absent_ticks) - 1
        absent_times = advanced(times[last_reading], absent_ticks - ticks[last_reading], self.step)
        order = np.argsort(np.concatenate([ticks, absent_ticks]))
        return times.append(absent_times)[order]

    def frame(self, part: slice) -> pd.DataFrame:
        """One series with a row for each step of its grid."""
        return pd.DataFrame(self.gridded(part), index=self.shown(self.grid(part)), columns=self.roles.values)

    def shown(self, times: pd.Index) -> pd.Index:
        """Times as the user sees them: named as in the file, and with no zone if it names none."""
        if self.zoneless:
            times = times.tz_localize(None)
        return times.rename(self._time_name())

    def flags(self, name: str) -> np.ndarray:
        """(steps,) whether any of a step's rows says 1, true or yes in this column."""
        label_of_row, labels = pd.factorize(self.table.text(name))
        truths = [truth(label) for label in labels]
        if None in truths:
            wrong = truths.index(None)
            row = int((label_of_row == wrong).argmax())
            raise self.table.error(row, f"the label {labels[wrong][:60]!r} is not 0 or 1.")
        return np.bincount(self.step_of, weights=np.array(truths)[label_of_row]) > 0

    def summary(self) -> str:
        """The time, the ids and the channels in words."""
        roles = self.roles
        if roles.time:
            times = self.shown(self.times)
            first, last = times[[times.argmin(), times.argmax()]].astype(str)
            clauses = [f"time {listed(roles.time)} from {first} to {last}, step {describe(self.step)}"]
        else:
            clauses = ["no time column, so rows in order"]
        if roles.id:
            clauses.append(f"{len(self.series):,} series by {listed(roles.id)}: {listed(list(self.series))}")
        clauses.append(f"channels {listed(roles.values)}")
        return "; ".join(clauses)

    def _time_name(self) -> str | None:
        """The name of the time's first column, or `date` for a year with further parts."""
        names = self.roles.time
        if not names:
            return None
        date_is_free = "date" in names or "date" not in self.table.cells
        if len(names) > 1 and date_part(names[0]) == "year" and date_is_free:
            return "date"
        return names[0]
