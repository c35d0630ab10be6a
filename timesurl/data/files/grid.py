"""Finding the regular grid behind rising timestamps: a fixed step, months or business days."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

_JITTER = 0.25  # of a step
_RESTART = 10  # after a gap of more steps than this, a logger may come back at any phase
_DAY = 86_400 * 10**9


class OffGrid(Exception):
    """The time at position `at` is not a whole number of steps after the one before it."""

    def __init__(self, at: int, step: object) -> None:
        self.at, self.step = at, step


@dataclass(frozen=True)
class Grid:
    step: Any  # a number, Timedelta or DateOffset
    strides: np.ndarray  # (rows,) steps since the row before; 0 where a series starts


def find_grid(times: pd.Index, starts: np.ndarray) -> Grid:
    """One step for all series. `times` rise within each, and `starts` (rows,) marks where each begins."""
    dated = isinstance(times, pd.DatetimeIndex)
    inner = np.flatnonzero(~starts)
    strides = np.zeros(len(times), dtype="int64")
    if len(inner) == 0:
        return Grid(pd.Timedelta(days=1) if dated else 1, strides)
    numbers = times.as_unit("ns").asi8 if dated else times.to_numpy()
    gaps = numbers[inner] - numbers[inner - 1]
    if dated and (calendar := _calendar(times, inner, gaps)):
        step, strides[inner] = calendar
        return Grid(step, strides)
    step, counts, off = _fixed_step(gaps)
    step = pd.Timedelta(int(step)) if dated else step
    if off.any():
        raise OffGrid(int(inner[off.argmax()]), step)
    strides[inner] = np.minimum(counts, 2**40)  # absurd gaps are refused later, and must not overflow first
    if dated and step.value % _DAY == 0:
        step = pd.DateOffset(days=step.days)  # keeps the hour over summer time
    return Grid(step, strides)


def _fixed_step(gaps: np.ndarray) -> tuple[Any, np.ndarray, np.ndarray]:
    """The step, each gap in steps, and which gaps are no whole number of them."""
    ordered, fits = np.sort(gaps), []
    # The median is the step unless most rows are missing. One stray timestamp must not halve it.
    for step in (ordered[(len(gaps) - 1) // 2], ordered[len(gaps) // 10]):
        single = gaps[np.abs(gaps / step - 1) <= _JITTER]
        if 10 * (single == step).sum() < 9 * len(single):  # jitter or rounding: the mean is more exact
            step = np.round(single.mean()).astype(gaps.dtype) if step > 1000 else single.mean()
        counts = np.maximum(np.round(gaps / step), 1)
        off = (np.abs(gaps / step - counts) > _JITTER) & (counts <= _RESTART)
        fits.append((step.item(), counts, off))
    return next((fit for fit in fits if not fit[2].any()), fits[0])


def _calendar(times: pd.DatetimeIndex, inner: np.ndarray, gaps: np.ndarray) -> tuple[Any, np.ndarray] | None:
    if gaps.min() < 0.9 * _DAY:
        return None
    local = times.tz_localize(None)
    months = np.diff(local.year * 12 + local.month)[inner - 1]
    if months.min() > 0:
        count, days = int(np.gcd.reduce(months)), local.normalize()
        if local.day.nunique() == 1 and not local.is_month_end.all():
            return pd.DateOffset(months=count, day=int(local.day[0])), months // count
        for anchor in (pd.offsets.MonthEnd, pd.offsets.BusinessMonthEnd, pd.offsets.BusinessMonthBegin):
            if all(map(anchor().is_on_offset, days)):
                return anchor(count), months // count
    dates = local.to_numpy().astype("datetime64[D]")
    if (local.dayofweek < 5).all():
        strides = np.busday_count(dates[inner - 1], dates[inner])
        weekends = (np.diff(local.dayofweek)[inner - 1] < 0).sum()
        # One absent weekend may be an outage.
        if weekends >= 2 and strides.min() == 1 and np.median(strides) == 1:
            return pd.offsets.BusinessDay(), strides
    return None


def advanced(times: pd.Index, counts: np.ndarray, step: Any) -> pd.Index:
    """Each time, so many steps later."""
    if isinstance(step, pd.Timedelta):
        return times + pd.TimedeltaIndex(counts * step.to_timedelta64())
    if not isinstance(times, pd.DatetimeIndex):
        return times + counts * step
    later = [time + step * int(count) for time, count in zip(times, counts, strict=True)]
    return pd.DatetimeIndex(later, tz=times.tz, name=times.name)
