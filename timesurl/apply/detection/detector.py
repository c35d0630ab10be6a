"""`Detector`."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from timesurl.apply.base import LOG
from timesurl.apply.detection.borrowed import BorrowedDetector
from timesurl.apply.detection.normal import (
    LAGS,
    MOST_RIDGE_ROWS,
    STANDARD,
    Normal,
    Readings,
)
from timesurl.apply.history import Segment
from timesurl.apply.over_time import Data, OverTime, called, some
from timesurl.apply.steps import calendar_periods, summer_shift
from timesurl.data.files.timeline import GriddedTable
from timesurl.errors import InputError
from timesurl.methods.registry import PLUS
from timesurl.methods.series.arrays import drop_outliers, runs
from timesurl.methods.series.seasons import FOUND_RISK, find_periods

FEWEST_HEALTHY = 20
LASTING = 12  # readings in a row with an alarm, which make a fault more than a spike
REMEMBERED_ROWS = 2000


@dataclass(eq=False)
class Detector(OverTime):
    """Learns what is normal for each channel, and flags spikes, level shifts, drifts and stuck sensors.

    Parameters
    ----------
    healthy : the (first, last) time of a period without faults; either may be None. By default it is the
        first half, or the whole series if the second half then shows no lasting fault.
    sensitivity : 2 halves every limit, and 0.5 doubles it. It may be changed after `fit`.
    method : "auto" looks for spikes with the predictor that validates best. A method's name forces that one.
    n_steps : the pretraining steps of an encoder. By default they grow with the data.
    """

    healthy: tuple[Any, Any] | None = None
    sensitivity: float = 1.0

    KIND = "Detector"
    TASK = "anomaly"
    METHODS = (*STANDARD, PLUS)

    def check(self) -> None:
        super().check()
        if not (isinstance(self.sensitivity, Real) and 0 < self.sensitivity < np.inf):
            raise InputError(f"`sensitivity` must be a number above 0, not {self.sensitivity!r}.")
        if self.healthy is not None and not (
            isinstance(self.healthy, tuple | list) and len(self.healthy) == 2
        ):
            raise InputError(f"`healthy` must be a first and a last time, not {self.healthy!r}.")

    @property
    def threshold(self) -> float:
        """The score above which a reading raises an alarm."""
        return 1 / self.sensitivity

    def predict(self, frame: Data) -> pd.DataFrame:
        """A `score` and an `alarm` for each row of the frame, and for each channel if there are several."""
        self.check()
        placed = self.aligned(frame)
        scores, names = np.full(placed.values.shape, np.nan), placed.roles.values
        for key, segment in self._continued(placed).items():
            part, clock = placed.series[key], self._clock(segment, self.histories_[key].first)
            for at, name in enumerate(self.channels_):
                if (normal := self.parts_[key].get(name)) is not None:
                    found = normal(Readings(segment.values[:, at], *clock), self.vectors_, self.threshold)
                    scores[part, at] = found[segment.own + placed.ticks[part]]
        # Each row gets the verdict on the step that it went into.
        scores = pd.DataFrame(
            scores[placed.step_of], None if isinstance(frame, GriddedTable) else frame.index, names
        )
        alarms = (scores > self.threshold).astype(int)
        each = [scores.add_suffix(" score"), alarms.add_suffix(" alarm")] if len(names) > 1 else []
        LOG.info("Alarms on %s of %s rows.", f"{alarms.any(axis=1).sum():,}", f"{len(alarms):,}")
        return pd.concat(
            [*each, scores.max(axis=1).rename("score"), alarms.max(axis=1).rename("alarm")], axis=1
        )

    def _fit(self, placed: GriddedTable, series: dict[str, Segment]) -> dict[str, dict[str, Any]]:
        spans = {key: self._span(placed, key) for key in series}
        values = {key: one.values for key, one in series.items()}

        def rows(key: str, at: int) -> slice:
            return spans[key] or _first_half(values[key][:, at])

        def fault(key: str, at: int) -> str:
            cause = (
                "the healthy period has" if self.healthy else "the series is too short: its first half has"
            )
            few = np.count_nonzero(~np.isnan(values[key][rows(key, at), at])) < FEWEST_HEALTHY
            return f"{cause} fewer than {FEWEST_HEALTHY} values" if few else ""

        usable, borrowed = self._usable(placed, series, self.channels_, fault), self._is_borrowed()
        clocks = {
            key: self._clock(one, placed.times[placed.series[key].start]) for key, one in series.items()
        }
        parts, healthy, stops = dict[str, dict[str, Any]](), {}, dict[str, dict[str, int]]()
        for key, at in usable:
            readings, span = Readings(values[key][:, at], *clocks[key]), rows(key, at)
            if borrowed:
                part: Any = BorrowedDetector(
                    self._recipe(), (y := readings.y[span])[~np.isnan(y)], self.method, {}
                )
            else:
                span = span if self.healthy else self._with_two_seasons(readings.y, span)
                part, healthy[key, at] = self._learnt(readings, span)
                if not self.healthy and not _lasts(
                    (scores := part(readings)[span.stop :])[~np.isnan(scores)] > 1
                ):
                    part, healthy[key, at] = self._learnt(readings, span := slice(0, len(readings.y)), part)
            parts.setdefault(key, {})[self.channels_[at]], stops.setdefault(key, {})[self.channels_[at]] = (
                part,
                span.stop,
            )
        # The time of the last reading that each channel learnt from.
        self.learnt_until_ = {
            key: dict(zip(own, series[key].times(self.step_, np.array([*own.values()]) - 1), strict=True))
            for key, own in stops.items()
        }
        normals = {(key, at): parts[key][self.channels_[at]] for key, at in healthy}
        encoded = {
            pair: normals[pair].changes(one)[-MOST_RIDGE_ROWS:]
            for pair, one in healthy.items()
            if self._wants_vectors(one.y)
        }
        self._pretrain([*encoded.values()])
        for pair, normal in normals.items():
            normal.choose_predictor(healthy[pair], self.vectors_ if pair in encoded else None, self._forced())
        if all(normal.chosen in STANDARD for normal in normals.values()):
            self.vectors_ = None
        if flags := [
            called(key, self.channels_[at])
            for key, at in usable
            if set(values[key][:1000, at]) <= {0, 1} == set(values[key][:, at])
        ]:
            LOG.warning(
                "Watching %s too, though only 0 and 1 occur there. `columns` chooses what to watch.",
                some(flags),
            )
        return parts

    def _with_two_seasons(self, y: np.ndarray, span: slice) -> slice:
        """A week that the first half is too short to show would make a fault of every weekend."""
        calendar = calendar_periods(self.step_)
        if not any(span.stop < 3 * period and 2 * period <= len(y) for period in calendar):
            return span
        periods = [one for one in find_periods(drop_outliers(y), calendar, FOUND_RISK) if one in calendar]
        return slice(0, min(max(span.stop, round(2.5 * max(periods, default=0))), len(y)))

    def _learnt(
        self, readings: Readings, span: slice, earlier: Normal | None = None
    ) -> tuple[Normal, Readings]:
        """What is normal in a span, which is learnt again without the readings that it flags there."""
        healthy = Readings(drop_outliers(readings.y[span]), readings.positions[span], readings.phases[span])
        calendar = calendar_periods(self.step_)
        normal = earlier or Normal.fit(healthy, find_periods(healthy.y, calendar))
        sound = replace(healthy, y=np.where(flagged := normal(healthy) > 1, np.nan, healthy.y))
        if not (flagged.any() or earlier) or np.count_nonzero(~np.isnan(sound.y)) < max(
            2 * LAGS, flagged.sum()
        ):
            return normal, healthy
        return Normal.fit(sound, find_periods(sound.y, calendar)), sound

    def _span(self, placed: GriddedTable, key: str) -> slice | None:
        if self.healthy is None:
            return None
        times = placed.grid(placed.series[key])
        try:
            first, last = (
                _as_time(one, times, end) for one, end in zip(self.healthy, (False, True), strict=True)
            )
        except (ValueError, TypeError):
            raise InputError(
                f"`healthy` must name times like {str(placed.shown(times)[0])!r}, not {self.healthy!r}."
            ) from None
        return slice(times.searchsorted(first), times.searchsorted(last, "right"))

    def _clock(self, segment: Segment, first: Any) -> tuple[np.ndarray, np.ndarray]:
        """Each row's position, and its position by the local clock."""
        rows = np.arange(len(segment.values))
        shift = (
            summer_shift(first, segment.times(self.step_, rows), self.step_)
            if getattr(segment.last, "tz", None)
            else 0
        )
        return segment.start + rows, segment.start + rows + shift

    def _remembered(self, key: str, segment: Segment) -> int:
        return REMEMBERED_ROWS

    def _headline(self) -> str:
        ends = [time for own in self.learnt_until_.values() for time in own.values()]
        until = f"{min(ends)}" + f" (for some channels {max(ends)})" * (min(ends) < max(ends))
        return f"Learnt what is normal from the rows up to {until}. Mean absolute error one step ahead:"


def _first_half(y: np.ndarray) -> slice:
    known = np.flatnonzero(~np.isnan(y))
    return slice(0, known[(len(known) - 1) // 2] + 1 if len(known) else 0)


def _lasts(alarms: np.ndarray) -> bool:
    """Whether they show a lasting fault, which may flicker."""
    starts, stops = runs(alarms)
    return bool((stops - starts).max(initial=0) >= LASTING or alarms.sum() > max(LASTING, len(alarms) / 20))


def _as_time(given: Any, times: pd.Index, end: bool) -> Any:
    """A day, month or year in text is taken whole."""
    if given is None:
        return times[-end]
    if not isinstance(times, pd.DatetimeIndex):
        return float(given)
    if isinstance(given, str) and not given[:4].isdecimal():
        raise ValueError("the order of day and month would be a guess")
    if not isinstance(given, str | pd.Period) and isinstance(given, Real):
        given = str(given)
    time = pd.Timestamp(str(given))
    if time.tz is None:
        time = pd.Period(given).end_time.floor("s") if end and isinstance(given, str | pd.Period) else time
        return time.tz_localize(times.tz, ambiguous=not end, nonexistent="shift_forward")
    return time if times.tz else time.tz_localize(None)
