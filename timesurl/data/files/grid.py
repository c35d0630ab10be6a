"""Finding the grid behind rising timestamps: a fixed step, months, business days or a timetable."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from timesurl.data.files.table import RawTable
from timesurl.errors import InputError

_JITTER = 0.25  # of a step
_RESTART = 10  # after a gap of more steps than this, a logger may come back at any phase
_STRAYS = 0.02  # the share of readings that may lie outside a timetable
_DAY = 86_400 * 10**9
_UNITS = {"d": _DAY, "h": 3600 * 10**9, "min": 60 * 10**9, "s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


@dataclass(frozen=True)
class Timetable:
    """The same times in every day, week or month, such as opening hours, or the 1st and the 15th."""

    unit: Any  # numpy's D, W or M
    phases: np.ndarray  # nanoseconds from the start of that period

    def positions(self, local: pd.DatetimeIndex) -> np.ndarray:
        periods, phases = _split(local, self.unit, self.phases[-1])
        return periods * len(self.phases) + np.searchsorted(self.phases, phases)

    def at(self, positions: np.ndarray) -> pd.DatetimeIndex:
        periods, slots = np.divmod(positions, len(self.phases))
        start, end = ((periods + n).astype(f"M8[{self.unit}]").astype("M8[ns]").view("int64") for n in (0, 1))
        last_day = end - _DAY + self.phases[slots] % _DAY  # in a month that is too short for the phase
        return pd.DatetimeIndex(np.minimum(start + self.phases[slots], last_day))


def find_grid(table: RawTable, times: pd.Index, starts: np.ndarray) -> tuple[Any, np.ndarray, pd.Index]:
    """One step for all series, each row's steps since the row before, and its time on the grid.

    `times` rise within each series, and `starts` (rows,) marks where each begins. Times within a quarter of
    a step of an even spacing stay as they are; otherwise, or if the user gives a step, all move to the grid.
    """
    dated, given = isinstance(times, pd.DatetimeIndex), table.options.step
    inner, strides = np.flatnonzero(~starts), np.zeros(len(times), dtype="int64")
    if len(inner) == 0:
        return pd.Timedelta(days=1) if dated else 1, strides, times
    gaps = np.diff(as_numbers(times))[inner - 1]
    step, counts, uneven = _fixed_step(gaps)
    calendar = _calendar(times, inner, gaps, counts, uneven) if dated and given is None else None
    # Gaps and jitter together may hide a timetable.
    hidden = dated and given is None and step < _DAY and (counts > 1).sum() > 1 and (gaps % step).any()
    if calendar is None and (given is not None or uneven or hidden):
        usual = _usual_step(gaps, step, dated) if given is None else _given_step(str(given), dated)
        if given is None and uneven and isinstance(usual, int | float) and _off(gaps, usual).mean() > 0.5:
            advice = describe(pd.Timedelta(usual) if dated else usual).replace(" ", "")
            raise InputError(f"{table.path}: the times have no regular step. Set `step` to {advice!r}.")
        ticks, moved = _snapped(times, usual, float(np.median(gaps)))
        apart = np.diff(ticks)[inner - 1]
        if hidden:
            calendar = _calendar(moved, inner, apart * step, apart, uneven=False)
        if calendar or given is not None or uneven:
            step, counts, times = usual, apart, moved
    step, counts, times = calendar or (step, counts, times)
    strides[inner] = np.minimum(counts, 1e12)  # absurd gaps are refused later, and must not overflow first
    if dated and isinstance(step, int | float):  # whole days keep the hour over summer time
        step = pd.Timedelta(int(step)) if step % _DAY else pd.DateOffset(days=int(step // _DAY))
    return step, strides, times


def as_numbers(times: pd.Index) -> np.ndarray:
    return times.as_unit("ns").asi8 if isinstance(times, pd.DatetimeIndex) else times.to_numpy()


def _off(gaps: np.ndarray, step: float) -> np.ndarray:
    """Which gaps are no whole number of steps."""
    return np.abs(gaps / step - np.maximum(np.round(gaps / step), 1)) > _JITTER


def _fixed_step(gaps: np.ndarray) -> tuple[Any, np.ndarray, bool]:
    """The step, each gap in steps, and whether any gap is no whole number of them."""
    ordered, fits = np.sort(gaps), []
    # The median is the step unless most rows are missing. One stray timestamp must not halve it.
    for step in dict.fromkeys((ordered[(len(gaps) - 1) // 2], ordered[len(gaps) // 10])):
        single = gaps[np.abs(gaps / step - 1) <= _JITTER]
        if 10 * (single == step).sum() < 9 * len(single):  # jitter or rounding: the mean is more exact
            step = np.round(single.mean()).astype(gaps.dtype) if step > 1000 else single.mean()
        counts = np.maximum(np.round(gaps / step), 1)
        fits.append((step.item(), counts, _off(gaps, step)[counts <= _RESTART].any()))
    return min(fits, key=lambda fit: fit[2])


def _calendar(
    times: pd.DatetimeIndex, inner: np.ndarray, gaps: np.ndarray, counts: np.ndarray, uneven: bool
) -> tuple[Any, np.ndarray, pd.Index] | None:
    """The step, the gaps in steps, and the times. `counts` are gaps in fixed steps, perhaps `uneven`."""
    local, daily = times.tz_localize(None).as_unit("ns"), gaps.min() >= 0.9 * _DAY
    if daily and (months := np.diff(local.year * 12 + local.month)[inner - 1]).min() > 0:
        count, day = int(np.gcd.reduce(months)), int(np.bincount(local.day).argmax())
        late = np.abs(local.day - np.minimum(day, local.days_in_month))
        anchors = (pd.offsets.MonthEnd, pd.offsets.BusinessMonthEnd, pd.offsets.BusinessMonthBegin)
        for anchor in anchors if late.any() or local.is_month_end.all() else ():
            if all(map(anchor().is_on_offset, local.normalize())):
                return anchor(count), months // count, times
        if late.max() <= 3 and np.median(late) == 0:
            return pd.DateOffset(months=count, day=day), months // count, times
    if daily and (local.dayofweek < 5).all():
        dates = local.to_numpy().astype("M8[D]")
        strides = np.busday_count(dates[inner - 1], dates[inner])
        weekends = (np.diff(local.dayofweek)[inner - 1] < 0).sum()  # one absent weekend may be an outage
        if weekends >= 2 and strides.min() == 1 and np.median(strides) == 1:
            return pd.offsets.BusinessDay(), strides, times
    absent, monthly = (counts - 1).sum(), gaps.min() > 7 * _DAY
    for unit in "M" if monthly else "WD" if absent >= 4 or uneven else "":
        phases = pd.Index(_split(local, unit, None)[1])
        lone = ~phases.duplicated(keep=False)
        if _STRAYS * len(local) < lone.sum():
            continue
        stray = lone & (_is_rare(local.asi8 % _DAY) | (_is_rare(local.dayofweek) & (unit == "W")))
        table = Timetable(unit, np.unique(phases[~stray]))
        positions = table.positions(local)  # for a stray, of the next time in the timetable
        before, after = (table.at(positions[stray] - back) for back in (1, 0))
        positions[stray] -= local[stray] - before <= after - local[stray]
        strides = np.diff(positions)[inner - 1]
        # A timetable has come round more than twice, is mostly kept, and explains most of the absent steps.
        kept = strides.min() >= 0 and 0.8 * strides.sum() <= len(gaps) <= (strides > 0).sum() / (1 - _STRAYS)
        explains = absent >= 4 and (strides - 1).sum() <= 0.3 * absent
        better = explains or ((uneven or monthly) and not lone.any())
        if kept and better and 1 < len(table.phases) < local.nunique() / 2 and (gaps != gaps[0]).any():
            return table, strides, times.where(~stray, localised(table.at(positions), times.tz))
    return None


def _is_rare(values: np.ndarray | pd.Index) -> np.ndarray:
    """Which values come less than a fifth as often as most."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return 5 * counts[codes] < np.median(counts[codes])


def _split(local: pd.DatetimeIndex, unit: str, last: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Each time's day, week or month, and the time since that began. Months end on the `last` phase's day."""
    periods = local.to_numpy().astype(f"M8[{unit}]")
    phases = (local.to_numpy() - periods).astype("m8[ns]").view("int64")
    if unit == "M":
        day = (phases.max() if last is None else last) // _DAY
        phases = np.where(local.is_month_end, day * _DAY + phases % _DAY, phases)
    return periods.view("int64"), phases


def _usual_step(gaps: np.ndarray, rough: float, dated: bool) -> Any:
    """The typical gap, in round units. Readings that are early and late by turns mislead the median."""
    if not dated:
        return np.quantile(gaps, 0.5, method="lower").item()
    single = gaps[np.round(gaps / rough) == 1]
    step = np.clip(single, *np.quantile(single, [0.1, 0.9])).mean()
    if (months := step / _DAY / 30.44) > 0.9 and abs(months - round(months)) < 0.1:
        return pd.DateOffset(months=round(months), day=1)
    rounded = (round(step / unit) * unit for unit in _UNITS.values())
    return next((near for near in rounded if abs(near / step - 1) < 0.08), round(step))


def _given_step(text: str, dated: bool) -> Any:
    with suppress(ValueError):
        if dated and (found := re.fullmatch(r"([1-9]\d*) ?(month|year)s?", text)):
            return pd.DateOffset(months=int(found[1]) * (12 if found[2] == "year" else 1), day=1)
        step = pd.Timedelta(re.sub("d$", "D", text)).value if dated else np.array(pd.to_numeric(text)).item()
        if 0 < step < np.inf and dated == text[-1].isalpha():
            return step
    wanted = "like '10s', '5min', '1h', '7d' or '1month'" if dated else "a number, as the times are"
    raise InputError(f"`step` must be {wanted}, not {text!r}.")


def _snapped(times: pd.Index, step: Any, usual: float) -> tuple[np.ndarray, pd.Index]:
    """Each time's tick, and that tick's time: the nearest, or the last if a step collects many readings."""
    zone, dated = getattr(times, "tz", None), isinstance(times, pd.DatetimeIndex)
    if isinstance(step, pd.DateOffset):
        ticks = times.tz_localize(None).to_numpy().astype("M8[M]").view("int64") // step.months
        return ticks, localised(pd.to_datetime((ticks * step.months).astype("M8[M]")).as_unit("ns"), zone)
    wall = dated and step % _DAY == 0  # whole days go by the local clock
    numbers = as_numbers(times.tz_localize(None) if wall else times)
    if step > 2 * usual:
        origin = 4 * _DAY if wall else 0  # weeks begin on Monday
        ticks = ((numbers - origin) // step).astype("int64")
    else:
        # The grid has the readings' commonest phase, or else the quarter of a step nearest their mean one.
        phases, counts = np.unique(numbers % step, return_counts=True)
        quarter = round(np.angle(np.exp(2j * np.pi * (numbers % step / step)).sum()) / np.pi * 2)
        common = 4 * counts.max() > len(numbers)
        origin = phases[counts.argmax()] if common else type(step)(quarter * step / 4)
        if dated:  # dates without a clock time get none
            origin -= origin % np.gcd.reduce(numbers, initial=step)
        whole, rest = np.divmod(numbers - origin, step)
        ticks = (whole + (rest > step / 2)).astype("int64")
    moved = origin + ticks * step
    if not dated:
        return ticks, pd.Index(moved.round(10))
    return ticks, localised(pd.to_datetime(moved), zone) if wall else pd.DatetimeIndex(moved, tz=zone)


def localised(local: pd.DatetimeIndex, zone: Any) -> pd.DatetimeIndex:
    return local.tz_localize(zone, ambiguous=np.ones(len(local), dtype=bool), nonexistent="shift_forward")


def advanced(times: pd.Index, counts: np.ndarray, step: Any) -> pd.Index:
    """Each time, so many steps later."""
    if isinstance(step, pd.Timedelta):
        return times + pd.TimedeltaIndex(counts * step.to_timedelta64())
    if not isinstance(times, pd.DatetimeIndex):
        return times + counts * step
    local = times.tz_localize(None)
    if isinstance(step, Timetable):
        return localised(step.at(step.positions(local) + counts), times.tz)
    later = [time + step * int(count) for time, count in zip(local, counts, strict=True)]
    return localised(pd.DatetimeIndex(later), times.tz)


def describe(step: Any) -> str:
    if isinstance(step, Timetable):
        return f"{len(step.phases)} fixed times a { {'D': 'day', 'W': 'week', 'M': 'month'}[step.unit] }"
    if isinstance(step, pd.Timedelta):
        unit = next(name for name, size in _UNITS.items() if step.value >= size)
        return f"{step.value / _UNITS[unit]:g} {unit}"
    if not isinstance(step, pd.offsets.BaseOffset):
        return f"{step:g}"
    if isinstance(step, pd.offsets.BusinessDay):
        return "1 business day"
    return f"{step.days} d" if hasattr(step, "days") else f"{getattr(step, 'months', step.n)} month(s)"
