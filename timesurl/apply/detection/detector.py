"""`Detector`."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from timesurl.apply.base import LOG
from timesurl.apply.detection.healthy_period import healthy_rows
from timesurl.apply.history import Segment
from timesurl.apply.over_time import Data, OverTime, called, first_time, some
from timesurl.data.files.timeline import GriddedTable
from timesurl.errors import InputError
from timesurl.methods.detection.channels import ChannelDetector, fit_detectors
from timesurl.methods.detection.chart import FEWEST_HEALTHY
from timesurl.methods.detection.healthy import first_half
from timesurl.tasks.alarms import f1_scores, plain_counts

REMEMBERED_ROWS = 2000


@dataclass(eq=False)
class Detector(OverTime):
    """Learns what is normal for each channel, and flags spikes, level shifts, drifts and stuck sensors.

    Parameters
    ----------
    healthy : pair of times, optional
        The first and last time of a period without faults; either may be None. By default it is the first
        half, or the whole series if the second half then shows no lasting fault.
    sensitivity : float, default 1
        2 halves every limit, and 0.5 doubles it. It may be changed after `fit`.
    method : str, default "auto"
        The name of a built-in method, or the import path of your own class. "auto" takes the control chart
        that validates best on each channel.
    n_steps : int, optional
        The training steps of a neural network. By default they follow from the method and the data.
    random_state : int, default 0
        The seed.
    device : str, default "auto"
        Where a neural network runs: "auto", "cpu", "cuda" or "cuda:N".

    Attributes
    ----------
    channels_ : list of str
        The channels that it watches.
    learnt_until_ : dict
        For each id and channel, the time of the last reading that was learnt from.
    scores_ : DataFrame
        For each channel, each chart's mean absolute error one step ahead, and the method that it uses.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from timesurl import Detector
    >>> times = pd.date_range("2024-01-01", periods=240, freq="h")
    >>> flow = 20 + 5 * np.sin(2 * np.pi * times.hour / 24) + np.random.default_rng(0).normal(0, 0.2, 240)
    >>> frame = pd.DataFrame({"flow": flow}, index=times)
    >>> frame.loc["2024-01-10 06:00", "flow"] = 12.0
    >>> verdicts = Detector().fit(frame[:192]).predict(frame[192:])
    >>> print(*verdicts.index[verdicts["alarm"] == 1])
    2024-01-10 06:00:00
    """

    healthy: tuple[Any, Any] | None = None
    sensitivity: float = 1.0

    KIND = "Detector"
    TASK = "anomaly"

    def check(self) -> None:
        super().check()
        if not (isinstance(self.sensitivity, Real) and 0 < self.sensitivity < np.inf):
            raise InputError(f"`sensitivity` must be a number above 0, not {self.sensitivity!r}.")
        is_pair = isinstance(self.healthy, tuple | list) and len(self.healthy) == 2
        if self.healthy is not None and not is_pair:
            raise InputError(f"`healthy` must be a first and a last time, not {self.healthy!r}.")

    @property
    def threshold(self) -> float:
        """The score above which a reading raises an alarm."""
        return 1 / self.sensitivity

    def predict(self, frame: Data) -> pd.DataFrame:
        """Judge each row from itself and the rows before it.

        Parameters
        ----------
        frame : DataFrame or Series
            Shaped like that of `fit`. It may hold only the newest rows.

        Returns
        -------
        DataFrame
            The frame's rows in their order, with a `score` and an `alarm` of 0 or 1. If there are several
            channels, each has its own `<name> score` and `<name> alarm` too.
        """
        self.check()
        table = self.aligned(frame)
        names = table.roles.values
        by_step = np.full(table.values.shape, np.nan)
        for key, segment in self._continued(table).items():
            steps, clock = table.series[key], segment.clock(self.step_, self.histories_[key].first)
            for column, name in enumerate(self.channels_):
                if name in self.parts_[key]:
                    found = self.parts_[key][name](segment.values[:, column], clock, self.threshold)
                    by_step[steps, column] = found[segment.own + table.ticks[steps]]
        # Each row gets the verdict on the step that it went into.
        index = None if isinstance(frame, GriddedTable) else frame.index
        scores = pd.DataFrame(by_step[table.step_of], index, names)
        alarms = (scores > self.threshold).astype(int)
        LOG.info("Alarms on %s of %s rows.", f"{alarms.any(axis=1).sum():,}", f"{len(alarms):,}")
        verdicts = [scores.max(axis=1).rename("score"), alarms.max(axis=1).rename("alarm")]
        by_channel = [scores.add_suffix(" score"), alarms.add_suffix(" alarm")] if len(names) > 1 else []
        return pd.concat([*by_channel, *verdicts], axis=1)

    def score(self, frame: Data, y: Any) -> float:
        """Measure the alarms against labels, row by row.

        Parameters
        ----------
        frame : DataFrame or Series
            As for `predict`.
        y : array of 0 and 1
            For each row of the frame, whether it belongs to a fault.

        Returns
        -------
        float
            The F1 score, which is the harmonic mean of precision and recall. Without a labelled fault, it
            is 1 if there is no alarm either.
        """
        alarms, labels = self.predict(frame)["alarm"].to_numpy() == 1, np.asarray(y)
        if labels.shape != alarms.shape or not np.isin(labels, (0, 1)).all():
            raise InputError(f"`y` must hold a 0 or a 1 for each of the {len(alarms):,} rows.")
        if not (alarms.any() or labels.any()):
            return 1.0
        _, _, f1 = f1_scores(*plain_counts(alarms, labels == 1))
        return f1

    def _fit(self, table: GriddedTable, series: dict[str, Segment], /) -> dict[str, Any]:
        spans = {
            key: healthy_rows(table, key, self.healthy) if self.healthy else slice(0, None) for key in series
        }
        values = {key: one.values[spans[key]] for key, one in series.items()}
        usable = self._usable(table, series, self.channels_, lambda key, at: self._fault(values[key][:, at]))
        clocks = {key: one.clock(self.step_, first_time(table, key)) for key, one in series.items()}
        detectors = fit_detectors(
            self._spec(),
            [values[key][:, column] for key, column in usable],
            [clocks[key][spans[key]] for key, _ in usable],
            healthy=self.healthy is not None,
        )
        parts: dict[str, dict[str, ChannelDetector]] = {}
        for (key, column), detector in zip(usable, detectors, strict=True):
            parts.setdefault(key, {})[self.channels_[column]] = detector
        self.learnt_until_ = {}
        for key, own in parts.items():
            last_rows = np.array([spans[key].start + one.n_learnt - 1 for one in own.values()])
            self.learnt_until_[key] = dict(zip(own, series[key].times(self.step_, last_rows), strict=True))
        self._warn_of_flags(series, usable)
        return parts

    def _fault(self, y: np.ndarray) -> str:
        """Why a channel cannot be watched, if it cannot."""
        healthy = y if self.healthy else y[: first_half(y)]
        if np.count_nonzero(~np.isnan(healthy)) >= FEWEST_HEALTHY:
            return ""
        if self.healthy:
            return f"the healthy period has fewer than {FEWEST_HEALTHY} values"
        return f"the series is too short: its first half has fewer than {FEWEST_HEALTHY} values"

    def _warn_of_flags(self, series: dict[str, Segment], usable: list[tuple[str, int]]) -> None:
        """A column of 0 and 1 may be a second label, and no measurement."""
        flags = []
        for key, column in usable:
            y = series[key].values[:, column]
            if np.isin(y, (0, 1)).all() and y.min() < y.max():
                flags.append(called(key, self.channels_[column]))
        if flags:
            LOG.warning(
                "Watching %s too, though only 0 and 1 occur there. `columns` chooses what to watch.",
                some(flags),
            )

    def _remembered(self, key: str, segment: Segment) -> int:
        return REMEMBERED_ROWS

    def _headline(self) -> str:
        ends = [time for own in self.learnt_until_.values() for time in own.values()]
        until = str(min(ends))
        if min(ends) < max(ends):
            until += f" (for some channels {max(ends)})"
        return f"Learnt what is normal from the rows up to {until}. Mean absolute error one step ahead:"
