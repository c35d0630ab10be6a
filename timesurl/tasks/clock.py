"""When the rows of a long series were measured. A method gets this by having a parameter `clock`."""

from typing import Self

import numpy as np
import pandas as pd

from timesurl.tasks.state import stored

DAYS_PER_YEAR = 365.2425
SECONDS_PER_MONTH = DAYS_PER_YEAR * 86_400 / 12


@stored
class Clock:
    """The place in time of consecutive rows.

    Attributes
    ----------
    start : the position of the first row. Positions count steps from the first row that `fit` was given.
    periods : the lengths in steps of the seasons that the calendar suggests, shortest first.
    times : each row's time, or None if the series has no dates.
    summer_shifts : for each row, by how many steps the local clock has been put forward since position 0.
        None means by none.
    """

    start: int
    periods: list[float]
    times: pd.DatetimeIndex | None = None
    summer_shifts: np.ndarray | None = None

    @classmethod
    def of(cls, times: pd.DatetimeIndex | None) -> Self:
        """For a series that begins at position 0, and whose usual step is the median one."""
        if times is None or len(times) < 2:
            return cls(0, [], times)
        seconds = (times[1:] - times[:-1]).median().total_seconds()
        months = round(seconds / SECONDS_PER_MONTH)
        if months and abs(seconds / SECONDS_PER_MONTH / months - 1) < 0.03:
            return cls(0, periods_of_months(months), times)
        return cls(0, periods_of_seconds(seconds), times)

    def __getitem__(self, rows: slice) -> "Clock":
        """The clock of some of the rows. They are counted from the first one, and never from the end."""
        times = None if self.times is None else self.times[rows]
        shifts = None if self.summer_shifts is None else self.summer_shifts[rows]
        return Clock(self.start + int(rows.start or 0), self.periods, times, shifts)

    def positions(self, n_rows: int) -> np.ndarray:
        """Of the first rows."""
        return self.start + np.arange(n_rows)

    def local_positions(self, n_rows: int) -> np.ndarray:
        """The same by the local clock, which people's habits follow."""
        shifts = 0 if self.summer_shifts is None else self.summer_shifts[:n_rows]
        return self.positions(n_rows) + shifts


def periods_of_seconds(step: float) -> list[float]:
    """The lengths of an hour, a day, a week and a year, where each has two steps of so many seconds."""
    periods = [3600 * hours / step for hours in (1, 24, 7 * 24, DAYS_PER_YEAR * 24)]
    return [period for period in periods if period >= 2]


def periods_of_months(step: int) -> list[float]:
    """The length of a year, if it has two steps of so many months."""
    return [12 / step] if step <= 6 else []
