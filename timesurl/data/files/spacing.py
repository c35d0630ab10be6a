"""Finding the grid behind rising times. A gap is the time between two readings of one series."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from timesurl.data.files.calendars import find_calendar
from timesurl.data.files.grid import DAY, UNITS, Grid, as_numbers, describe
from timesurl.data.files.snapping import snap
from timesurl.data.files.table import RawTable
from timesurl.errors import InputError

_JITTER = 0.25  # of a step, by which a gap may miss a whole number of steps
_RESTART_STEPS = 10  # after a longer gap, a logger may come back at any phase
_LARGEST_STRIDE = 1e12  # absurd gaps are refused later, and must not overflow first
_DAYS_PER_MONTH = 30.44


def find_grid(table: RawTable, times: pd.Index, starts: np.ndarray) -> Grid:
    """One grid for all series, with a stride for each time, which is 0 where a series begins.

    `times` rise within each series, and `starts` marks where each begins. Times within a quarter of a step of
    an even spacing stay as they are; otherwise, or if the user gives a step, all move to the grid.
    """
    dated = isinstance(times, pd.DatetimeIndex)
    strides = np.zeros(len(times), dtype="int64")
    if starts.all():  # no series has two times, so any step fits
        return Grid(pd.Timedelta(days=1) if dated else 1, strides, times)
    earlier = np.flatnonzero(~starts) - 1  # each time that its series continues after
    grid = _best_grid(table, times, earlier)
    strides[earlier + 1] = np.minimum(grid.strides, _LARGEST_STRIDE)
    in_nanoseconds = dated and isinstance(grid.step, int | float)
    return Grid(_as_time_span(grid.step) if in_nanoseconds else grid.step, strides, grid.times)


def _best_grid(table: RawTable, times: pd.Index, earlier: np.ndarray) -> Grid:
    """The user's step, a calendar, a fixed step or the typical gap: the first of these that serves."""
    dated = isinstance(times, pd.DatetimeIndex)
    gaps = np.diff(as_numbers(times))[earlier]
    if table.options.step is not None:
        return _snapped_grid(times, earlier, gaps, _given_step(str(table.options.step), dated))

    step, strides, uneven = _fixed_step(gaps)
    if dated:
        calendar = find_calendar(times, earlier, gaps, absent_steps=(strides - 1).sum(), uneven=uneven)
        if calendar is not None:
            return calendar

    # Jitter keeps a timetable's times from coming round exactly, until they are moved onto a grid.
    may_hide_timetable = dated and step < DAY and (strides > 1).sum() > 1 and (gaps % step).any()
    if not (uneven or may_hide_timetable):
        return Grid(step, strides, times)
    typical_step = _typical_step(gaps, step, dated)
    if uneven:
        _check_mostly_regular(table, gaps, typical_step, dated)
    snapped = _snapped_grid(times, earlier, gaps, typical_step)
    if may_hide_timetable:
        absent_steps = (snapped.strides - 1).sum()
        calendar = find_calendar(snapped.times, earlier, snapped.strides * step, absent_steps, uneven=False)
        if calendar is not None:
            return calendar
    return snapped if uneven else Grid(step, strides, times)


def _fixed_step(gaps: np.ndarray) -> tuple[Any, np.ndarray, bool]:
    """The step, each gap in steps, and whether any gap is no whole number of them.

    The median gap is the step, unless most rows are absent. Then it is the gap that a tenth of them fall
    below, and not the smallest, since one stray timestamp must not halve the step.
    """
    ordered = np.sort(gaps)
    median, lowest_tenth = ordered[(len(gaps) - 1) // 2], ordered[len(gaps) // 10]
    step, strides, uneven = _step_near(median, gaps)
    if uneven and lowest_tenth != median:
        small_step, small_strides, still_uneven = _step_near(lowest_tenth, gaps)
        if not still_uneven:
            return small_step, small_strides, False
    return step, strides, uneven


def _step_near(step: Any, gaps: np.ndarray) -> tuple[Any, np.ndarray, bool]:
    """As `_fixed_step`, given one gap that is a single step."""
    single_steps = gaps[np.abs(gaps / step - 1) <= _JITTER]
    mostly_exact = 10 * (single_steps == step).sum() >= 9 * len(single_steps)
    if not mostly_exact:  # with jitter or rounding, the mean is nearer the truth than any one gap
        mean = single_steps.mean()
        step = np.round(mean).astype(gaps.dtype) if step > 1000 else mean
    strides = _whole_steps(gaps, step)
    uneven = _off_the_grid(gaps, step)[strides <= _RESTART_STEPS].any()
    return step.item(), strides, bool(uneven)


def _whole_steps(gaps: np.ndarray, step: float) -> np.ndarray:
    """Each gap as the nearest number of steps, and at least one."""
    return np.maximum(np.round(gaps / step), 1)


def _off_the_grid(gaps: np.ndarray, step: float) -> np.ndarray:
    """Which gaps are no whole number of steps."""
    return np.abs(gaps / step - _whole_steps(gaps, step)) > _JITTER


def _typical_step(gaps: np.ndarray, rough_step: float, dated: bool) -> Any:
    """The typical gap, in round units."""
    if not dated:
        return np.quantile(gaps, 0.5, method="lower").item()
    # Readings that are early and late by turns mislead the median, but not a mean with its extremes clipped.
    single_steps = gaps[np.round(gaps / rough_step) == 1]
    low, high = np.quantile(single_steps, [0.1, 0.9])
    step = np.clip(single_steps, low, high).mean()
    months = step / DAY / _DAYS_PER_MONTH
    if months > 0.9 and abs(months - round(months)) < 0.1:
        return pd.DateOffset(months=round(months), day=1)
    for unit in UNITS.values():  # from the largest down
        rounded = round(step / unit) * unit
        if abs(rounded / step - 1) < 0.08:
            return rounded
    return round(step)


def _check_mostly_regular(table: RawTable, gaps: np.ndarray, step: Any, dated: bool) -> None:
    """Where most gaps are no whole number of steps, any grid is arbitrary, so the user chooses it."""
    if isinstance(step, int | float) and _off_the_grid(gaps, step).mean() > 0.5:
        suggestion = describe(pd.Timedelta(step) if dated else step).replace(" ", "")
        raise InputError(f"{table.path}: the times have no regular step. Set `step` to {suggestion!r}.")


def _given_step(text: str, dated: bool) -> Any:
    """The option `step` as months, as nanoseconds, or as a number if the times are numbers."""
    months_or_years = re.fullmatch(r"([1-9]\d*) ?(month|year)s?", text)
    if dated and months_or_years:
        count, unit = months_or_years.groups()
        return pd.DateOffset(months=int(count) * (12 if unit == "year" else 1), day=1)
    has_unit = text[-1:].isalpha()
    with suppress(ValueError):
        step = pd.Timedelta(re.sub("d$", "D", text)).value if dated else np.array(pd.to_numeric(text)).item()
        if 0 < step < np.inf and has_unit == dated:
            return step
    wanted = "like '10s', '5min', '1h', '7d' or '1month'" if dated else "a number, as the times are"
    raise InputError(f"`step` must be {wanted}, not {text!r}.")


def _snapped_grid(times: pd.Index, earlier: np.ndarray, gaps: np.ndarray, step: Any) -> Grid:
    ticks, moved = snap(times, step, median_gap=float(np.median(gaps)))
    return Grid(step, np.diff(ticks)[earlier], moved)


def _as_time_span(nanoseconds: float) -> pd.Timedelta | pd.DateOffset:
    """Whole days are an offset, which keeps the hour when the clocks change."""
    if nanoseconds % DAY == 0:
        return pd.DateOffset(days=int(nanoseconds // DAY))
    return pd.Timedelta(int(nanoseconds))
