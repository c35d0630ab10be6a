"""`Forecaster`."""

from collections.abc import Sequence
from dataclasses import dataclass
from inspect import signature
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from timesurl.apply.base import LOG, check_count
from timesurl.apply.history import Segment
from timesurl.apply.labels import Labels
from timesurl.apply.over_time import Data, OverTime, called, first_time, some
from timesurl.data.files.names import find_name
from timesurl.data.files.timeline import GriddedTable
from timesurl.data.limits import check_cells
from timesurl.errors import InputError
from timesurl.methods.forecasting.auto import FEWEST_VALUES, AutoForecaster
from timesurl.methods.forecasting.channel import ChannelForecast
from timesurl.methods.forecasting.training import TrainingChannel
from timesurl.methods.registry import AUTO
from timesurl.methods.series.arrays import spread
from timesurl.tasks.clock import Clock

HORIZON = 24
SUFFIXES = ("", "_lower", "_upper")  # of the columns of a forecast and of its interval's ends


@dataclass(eq=False)
class Forecaster(OverTime):
    """Continues each channel of each series, with the methods that forecast its own past best.

    Parameters
    ----------
    horizon : int, optional
        How many steps ahead. By default 24, or as many last rows as hold covariates but no target.
    covariates : list of column names, default ()
        The columns that are inputs only. All others are forecast.
    method : str, default "auto"
        "auto" combines several methods by their backtests. The name of a built-in method, or the import
        path of your own class, forces that one.
    n_steps : int, optional
        The training steps of a neural network. By default they grow with the data.
    random_state : int, default 0
        The seed.
    device : str, default "auto"
        Where neural networks run: "auto", "cpu", "cuda" or "cuda:N".

    Attributes
    ----------
    horizon_ : int
        The horizon that the methods were fitted and backtested for.
    channels_ : list of str
        The names of the targets and covariates.
    scores_ : DataFrame
        Each method's mean absolute error in the backtest of each channel, and what was chosen.

    Examples
    --------
    >>> import pandas as pd
    >>> from timesurl import Forecaster
    >>> quarters = pd.date_range("2018-01-01", periods=24, freq="QS")
    >>> sales = pd.DataFrame({"sales": [10.0, 14.0, 12.0, 20.0] * 6}, quarters)
    >>> model = Forecaster(horizon=4).fit(sales)
    >>> model.predict()["sales"].round().tolist()
    [10.0, 14.0, 12.0, 20.0]
    >>> list(model.predict(interval=0.9))
    ['sales', 'sales_lower', 'sales_upper']
    """

    horizon: int | None = None
    covariates: Sequence[Any] = ()

    KIND = "Forecaster"
    TASK = "forecasting"

    def check(self) -> None:
        super().check()
        if self.horizon is not None:
            check_count("horizon", self.horizon, 1)

    def predict(
        self, frame: Data | None = None, interval: float | None = None, horizon: int | None = None
    ) -> pd.DataFrame:
        """Forecast the steps after a table, or after the rows that the model has seen.

        Parameters
        ----------
        frame : DataFrame or Series, optional
            The rows to continue, shaped like those of `fit`. It may hold only the newest ones. If its last
            rows hold covariates but no target, those rows are forecast.
        interval : float, optional
            A share such as 0.9. It adds the columns `<name>_lower` and `<name>_upper`, between which that
            share of the values should lie.
        horizon : int, optional
            How many steps ahead, in place of the model's own horizon.

        Returns
        -------
        DataFrame
            A row for each step ahead of each series, and a column for each target.
        """
        self._require_fitted()
        check_interval(interval)
        if horizon is not None:
            check_count("horizon", horizon, 1)
        if frame is None:
            labels, names = self.labels_, self.channels_
            series = {key: history.segment() for key, history in self.histories_.items()}
        else:
            table = self.aligned(frame)
            labels, names, series = Labels.of(frame, table), table.roles.values, self._continued(table)
        targets = self._target_columns()
        blocks = {}
        for key, segment in series.items():
            end = self._end(segment)
            ahead = horizon or self.horizon or len(segment.values) - end or self.horizon_
            check_cells(len(SUFFIXES) * ahead * len(targets) * len(series), "`horizon`", "the forecast")
            times = segment.times(self.step_, end + np.arange(ahead))
            blocks[key] = times, self._forecast(key, segment, targets, ahead, interval)
        self._warn_of_missing_ends(series, names)
        suffixes = SUFFIXES if interval else SUFFIXES[:1]
        return labels.frame(blocks, [names[column] + suffix for column in targets for suffix in suffixes])

    def score(self, frame: Data, y: Any = None) -> float:
        """Say how well the model forecasts a table, such as the rows that follow those it was fitted on.

        The table is forecast one horizon at a time, each from all the rows before it and with the table's
        own covariates. Nothing is fitted again or remembered.

        Parameters
        ----------
        frame : DataFrame or Series
            The rows to forecast, shaped like those of `fit`.
        y : ignored
            It is there for scikit-learn's pipelines and cross-validation.

        Returns
        -------
        float
            Minus the mean absolute error, so that higher is better and 0 is perfect. Each channel's error
            is divided by its standard deviation in the table, and the channels count alike.
        """
        errors = []
        for key, segment in self._continued(self.aligned(frame)).items():
            for column, part in self._parts(key).items():
                misses = self._misses(part, key, segment, column)
                if len(misses):
                    errors.append(np.abs(misses).mean() / spread(segment.values[segment.own :, column]))
        if not errors:
            raise InputError("there is nothing to score: no value of the table follows a horizon of rows.")
        return -float(np.mean(errors))

    def _fit(self, table: GriddedTable, series: dict[str, Segment]) -> dict[str, dict[str, ChannelForecast]]:
        names, path = table.roles.values, table.table.path
        given = [self.covariates] if isinstance(self.covariates, str) else self.covariates
        self.covariate_columns_ = [names.index(find_name(str(one), names, path)) for one in given]
        targets = [name for column, name in enumerate(names) if column not in self.covariate_columns_]
        if not targets:
            raise InputError(f"{path}: every channel is a covariate, so none is left to forecast.")
        planned = max(len(segment.values) - self._end(segment) for segment in series.values())
        self.horizon_ = self.horizon or planned or HORIZON
        check_cells(1000 * self.horizon_, "`horizon`", "the backtest")

        usable = self._usable(table, series, targets, lambda key, column: self._fault(series[key], column))
        clocks = {
            key: series[key].clock(self.step_, first_time(table, key), self.horizon_) for key in dict(usable)
        }
        channels = {
            (key, names[column]): self._training_channel(series[key], column, clocks[key])
            for key, column in usable
        }
        with_outliers = [called(*pair) for pair, channel in channels.items() if channel.has_outliers]
        if with_outliers:
            LOG.warning("Values far beyond all others were taken as missing in %s.", some(with_outliers))

        forced = None if self.method == AUTO else self.method
        if forced and self.covariate_columns_ and not self._reads_covariates():
            LOG.warning("%s does not use the covariates; autoregression does, and so does auto.", forced)
        auto = AutoForecaster(forced, self.n_steps, self.random_state, self.device)
        parts: dict[str, dict[str, ChannelForecast]] = {}
        for (key, name), part in zip(channels, auto.fit_channels(list(channels.values())), strict=True):
            parts.setdefault(key, {})[name] = part
        return parts

    def _reads_covariates(self) -> bool:
        """Whether the forced method has a parameter for them, and does not say that it ignores them."""
        cls = self._spec().method_class(self.TASK)
        takes_them = hasattr(cls, "fit") and "covariates" in signature(cls.fit).parameters
        return takes_them and getattr(cls, "reads_covariates", True)

    def _training_channel(self, segment: Segment, column: int, clock: Clock) -> TrainingChannel:
        covariates = segment.values[:, self.covariate_columns_]
        return TrainingChannel.of(segment.values[:, column], covariates, clock, self.horizon_)

    def _end(self, segment: Segment) -> int:
        """Where the forecast begins: after the last row, or at the last rows that hold only covariates."""
        known = ~np.isnan(segment.values)
        has_target = np.delete(known, self.covariate_columns_, axis=1).any(axis=1)
        end = int(np.flatnonzero(has_target).max(initial=-1)) + 1
        return end if known[end:, self.covariate_columns_].any() else len(known)

    def _fault(self, segment: Segment, column: int) -> str:
        """Why this channel cannot be forecast, or "" if it can."""
        known = ~np.isnan(segment.values[: self._end(segment)])
        if known[:, column].sum() < FEWEST_VALUES:
            return f"the series is too short, with fewer than {FEWEST_VALUES} values"
        if not known[:, self.covariate_columns_].any(axis=0).all():
            return "a covariate has no value beside it"
        recent = known[-max(len(known) // 5, self.horizon_ + 1) :]
        if np.delete(recent, self.covariate_columns_, axis=1).any() and not recent[:, column].any():
            return "it has no value in the last fifth, where other channels go on"
        return ""

    def _parts(self, key: str) -> dict[int, ChannelForecast]:
        """What is fitted for one series, by the channel's column."""
        return {self.channels_.index(name): part for name, part in self.parts_[key].items()}

    def _target_columns(self) -> list[int]:
        """Those that are forecast for at least one series."""
        fitted = {name for parts in self.parts_.values() for name in parts}
        return [column for column, name in enumerate(self.channels_) if name in fitted]

    def _forecast(
        self, key: str, segment: Segment, targets: Sequence[int], ahead: int, interval: float | None
    ) -> np.ndarray:
        """(ahead, columns): each target's forecast, followed by its interval's ends. NaN is no answer."""
        end, parts = self._end(segment), self._parts(key)
        clock = segment.clock(self.step_, self.histories_[key].first, end + ahead - len(segment.values))
        past, future = np.split(segment.values[:, self.covariate_columns_], [end])
        origins = np.array([end - 1])
        block = np.full((ahead, len(targets), len(SUFFIXES) if interval else 1), np.nan)
        for place, column in enumerate(targets):
            y = segment.values[:end, column]
            if column in parts and not np.isnan(y).all():
                block[:, place] = parts[column].forecast(
                    y, origins, ahead, clock, past, future[None], interval
                )
        return block.reshape(ahead, -1)

    def _warn_of_missing_ends(self, series: dict[str, Segment], names: Sequence[str]) -> None:
        bridged, empty = [], []
        for key, segment in series.items():
            end = self._end(segment)
            for column in self._parts(key):
                known = np.flatnonzero(~np.isnan(segment.values[:, column]))
                if not len(known):
                    empty.append(called(key, names[column]))
                elif known[-1] < end - 1:
                    bridged.append(f"{called(key, names[column])} ({end - 1 - known[-1]:,} steps)")
        if bridged:
            LOG.warning("The forecast bridges a gap at the end of %s.", some(bridged))
        if empty:
            LOG.warning("No answer for %s: there is no value to continue from.", some(empty))

    def _misses(self, part: ChannelForecast, key: str, segment: Segment, column: int) -> np.ndarray:
        """The errors at a table's own values, which are forecast one horizon at a time."""
        horizon = self.horizon_
        y = segment.values[:, column]
        origins = np.arange(segment.own - 1, len(y) - 1, horizon)
        first_value = np.flatnonzero(~np.isnan(y)).min(initial=len(y))
        origins = origins[origins >= first_value]
        if not len(origins):
            return np.empty(0)
        padded = np.pad(segment.values, ((0, horizon), (0, 0)), constant_values=np.nan)
        later = padded[origins[:, None] + 1 + np.arange(horizon)]
        clock = segment.clock(self.step_, self.histories_[key].first, horizon)
        columns = self.covariate_columns_
        forecast = part.forecast(y, origins, horizon, clock, segment.values[:, columns], later[:, :, columns])
        misses = forecast[:, :, 0] - later[:, :, column]
        return misses[~np.isnan(misses)]

    def _remembered(self, key: str, segment: Segment) -> int:
        empty_last_rows = np.isnan(segment.values)[::-1].argmin(axis=0)
        return max(
            part.window.most_rows + empty_last_rows[column] for column, part in self._parts(key).items()
        )

    def _headline(self) -> str:
        return f"Mean absolute error in backtests, 1 to {self.horizon_:,} steps ahead:"


def check_interval(interval: float | None) -> None:
    if interval is not None and not (isinstance(interval, Real) and 0 < interval < 1):
        raise InputError(f"`interval` is a share between 0 and 1, such as 0.9, not {interval!r}.")
