"""Moving readings onto a grid with a known step. A tick is a time of the grid, counted in steps."""

from typing import Any

import numpy as np
import pandas as pd

from timesurl.data.files.grid import DAY, as_numbers, localised

_FIRST_MONDAY = 4 * DAY  # after 1 January 1970, which was a Thursday


def snap(times: pd.Index, step: Any, median_gap: float) -> tuple[np.ndarray, pd.Index]:
    """Each time's tick, and the time of that tick.

    A reading goes to the nearest tick. If the step is months, or more than twice the median gap, it collects
    several readings, and each goes to the tick before it.
    """
    if isinstance(step, pd.DateOffset):
        return _snap_to_months(times, step.months)
    dated = isinstance(times, pd.DatetimeIndex)
    by_local_clock = dated and step % DAY == 0  # so that days begin at midnight in summer and in winter
    numbers = as_numbers(times.tz_localize(None) if by_local_clock else times)
    if step > 2 * median_gap:
        origin = _FIRST_MONDAY if by_local_clock else 0
        ticks = ((numbers - origin) // step).astype("int64")
    else:
        origin = _usual_phase(numbers, step)
        if dated:  # dates without a clock time get none
            origin -= origin % np.gcd.reduce(numbers, initial=step)
        whole_steps, remainder = np.divmod(numbers - origin, step)
        ticks = (whole_steps + (remainder > step / 2)).astype("int64")

    moved = origin + ticks * step
    if not dated:
        return ticks, pd.Index(moved.round(10))
    if by_local_clock:
        return ticks, localised(pd.to_datetime(moved), times.tz)
    return ticks, pd.DatetimeIndex(moved, tz=times.tz)


def _snap_to_months(times: pd.DatetimeIndex, months: int) -> tuple[np.ndarray, pd.Index]:
    months_since_1970 = times.tz_localize(None).to_numpy().astype("datetime64[M]").view("int64")
    ticks = months_since_1970 // months
    first_days = pd.to_datetime((ticks * months).astype("datetime64[M]")).as_unit("ns")
    return ticks, localised(first_days, times.tz)


def _usual_phase(numbers: np.ndarray, step: Any) -> Any:
    """Where in a step the grid lies: where over a quarter of the readings do, or else near their mean."""
    phases = numbers % step
    distinct, counts = np.unique(phases, return_counts=True)
    if 4 * counts.max() > len(numbers):
        return distinct[counts.argmax()]
    # Phases wrap round, so their mean is that of angles. It is rounded to a quarter of a step.
    mean_angle = np.angle(np.exp(2j * np.pi * (phases / step)).sum())
    quarters = round(mean_angle / np.pi * 2)
    phase = quarters * step / 4
    return int(phase) if isinstance(step, int) else phase
