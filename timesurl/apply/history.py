"""A series' remembered rows, and how a later table continues them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from timesurl.apply.steps import calendar_periods, steps_after, summer_shift
from timesurl.data.files.grid import advanced
from timesurl.errors import InputError
from timesurl.tasks.clock import Clock
from timesurl.tasks.state import stored

LONGEST_BREAK = 100_000  # steps between the history and a new table that are still counted out
OPENING_ROWS = 8


@dataclass(frozen=True)
class Segment:
    """One series on the grid: the remembered rows that lead up to a table, and then the table's own."""

    values: np.ndarray  # (steps, channels)
    start: int  # the position of the first row, in steps from the first row that was fitted
    own: int  # the row at which the table begins
    last: Any  # the time of the last row

    @property
    def stop(self) -> int:
        """The position after the last row."""
        return self.start + len(self.values)

    def times(self, step: Any, rows: np.ndarray) -> pd.Index:
        """Of these rows, which may lie ahead."""
        last = pd.Index([self.last]).repeat(len(rows))
        try:
            return advanced(last, rows - (len(self.values) - 1), step)
        except (OverflowError, pd.errors.OutOfBoundsDatetime):
            raise InputError("dates end with the year 2261. Set a shorter `horizon`.") from None

    def clock(self, step: Any, first: Any, ahead: int = 0) -> Clock:
        """Of its rows, and of so many after them. `first` is the time of position 0."""
        periods = calendar_periods(step)
        if not isinstance(self.last, pd.Timestamp):
            return Clock(self.start, periods)
        times = self.times(step, np.arange(len(self.values) + ahead))
        shifts = summer_shift(first, times, step) if self.last.tz else None
        return Clock(self.start, periods, times, shifts)


@stored
class History:
    """The last rows of one series."""

    values: np.ndarray
    stop: int  # the position after the last row
    last: Any  # that row's time
    first: Any  # the time of position 0
    opening: np.ndarray  # the values there, by which a table without times is known again

    @classmethod
    def of(cls, fitted: Segment, first: Any, n_rows: int) -> "History":
        opening = fitted.values[:OPENING_ROWS].copy()
        return cls(fitted.values[-n_rows:].copy(), fitted.stop, fitted.last, first, opening)

    @property
    def start(self) -> int:
        return self.stop - len(self.values)

    def segment(self) -> Segment:
        """The remembered rows alone."""
        return Segment(self.values, self.start, 0, self.last)

    def updated(self, segment: Segment, n_rows: int) -> "History":
        """With the segment's last rows, unless it ends before the rows that are remembered."""
        if segment.stop < self.stop:
            return self
        return History(segment.values[-n_rows:].copy(), segment.stop, segment.last, self.first, self.opening)

    def continued(self, values: np.ndarray, times: pd.Index, step: Any) -> Segment:
        """A table's rows on the grid, after the remembered rows from before them.

        `times` begins with the time of the first row, and ends with that of the last.
        """
        start = self.stop - 1 + int(steps_after(self.last, times[:1], step)[0])
        last = times[-1]
        if start == 0 and self._is_counted_anew(values):
            start, last = self.stop, self.last + len(values) * step
        n_before = start - self.start
        if n_before <= 0 or start - self.stop > LONGEST_BREAK:
            return Segment(values, start, 0, last)
        before = np.full((n_before, values.shape[1]), np.nan)  # skipped steps are a gap
        remembered = self.values[:n_before]
        before[: len(remembered)] = remembered
        return Segment(np.concatenate([before, values]), self.start, n_before, last)

    def _is_counted_anew(self, values: np.ndarray) -> bool:
        """Whether a table whose rows are merely numbered holds new values, and not the fitted ones again."""
        if isinstance(self.last, pd.Timestamp) or self.first not in (0, 1):
            return False
        shared = min(len(values), len(self.opening))
        return not np.array_equal(values[:shared], self.opening[:shared], equal_nan=True)
