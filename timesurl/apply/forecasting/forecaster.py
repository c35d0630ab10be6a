"""`Forecaster`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from timesurl.apply.base import LOG, check_count
from timesurl.apply.forecasting.backtest import FOLDS, Combination, backtest, first_cut
from timesurl.apply.forecasting.members import NAIVE, Corrected, Members, Past, Settings
from timesurl.apply.history import Segment
from timesurl.apply.labels import Labels
from timesurl.apply.over_time import Data, OverTime, called, some
from timesurl.apply.steps import calendar_periods
from timesurl.data.files.names import find_name
from timesurl.data.files.timeline import GriddedTable
from timesurl.data.limits import check_cells
from timesurl.errors import InputError
from timesurl.methods.registry import PLUS
from timesurl.methods.series.adjustment import log_gain
from timesurl.methods.series.arrays import bridged, drop_outliers, spread
from timesurl.methods.series.seasons import Seasons, find_periods, fit_seasons
from timesurl.tasks.state import stored

HORIZON = 24
FEWEST_VALUES = 6
DIGITS = 11
FEWEST_ROWS, MOST_ROWS = 1000, 50_000  # of the recent past that is learnt from, if the series has so many


@stored
class ChannelForecast:
    members: Members
    combinations: list[Combination]  # for unknown future covariates, and for known ones
    seasons: Seasons  # in the channel's units, to fill its gaps
    rows: int  # how many of the last are used
    signed: bool  # whether the history has a negative value
    scaling: tuple[float, float]  # the mean and deviation with which the encoder is given it

    @property
    def scores(self) -> dict[str, float]:
        return self.combinations[-1].scores

    @property
    def chosen(self) -> str:
        weights = self.combinations[-1].weights
        return " + ".join(name + f" {weight:.0%}" * (len(weights) > 1) for name, weight in weights.items())


@dataclass(eq=False)
class Forecaster(OverTime):
    """Continues each channel of each series, with the methods that forecast its own past best.

    Parameters
    ----------
    horizon : how many steps ahead. By default 24, or as many last rows as hold covariates but no target.
    covariates : columns that are inputs only. All others are forecast.
    method : "auto" combines the methods by their backtests. A method's name forces that one.
    n_steps : the pretraining steps of an encoder. By default they grow with the data.
    """

    horizon: int | None = None
    covariates: Sequence[Any] = ()

    KIND = "Forecaster"
    TASK = "forecasting"
    METHODS = ("ets", "theta", "linear", *NAIVE, PLUS)

    def check(self) -> None:
        super().check()
        if self.horizon is not None:
            check_count("horizon", self.horizon, 1)

    def predict(
        self, frame: Data | None = None, interval: float | None = None, horizon: int | None = None
    ) -> pd.DataFrame:
        """The steps after `frame`, or after the rows that the model has seen.

        `frame` may hold only the newest rows. An `interval` such as 0.9 adds the columns `<name>_lower`
        and `<name>_upper`, between which that share of the values should lie.
        """
        self._require_fitted()
        check_interval(interval)
        if horizon is not None:
            check_count("horizon", horizon, 1)
        if frame is None:
            labels, names = self.labels_, self.channels_
            series = {
                key: Segment(one.values, one.stop - len(one.values), 0, one.last)
                for key, one in self.histories_.items()
            }
        else:
            placed = self.aligned(frame)
            labels, names, series = Labels.of(frame, placed), placed.roles.values, self._continued(placed)
        targets = [
            at for at, name in enumerate(self.channels_) if any(name in one for one in self.parts_.values())
        ]
        blocks, gaps, silent = {}, [], []
        for key, segment in series.items():
            end = self._end(segment)
            ahead = horizon or self.horizon or len(segment.values) - end or self.horizon_
            check_cells(3 * ahead * len(targets) * len(series), "`horizon`", "the forecast")
            block = np.full((ahead, len(targets), 3 if interval else 1), np.nan)
            for place, at in enumerate(targets):
                if (part := self.parts_[key].get(self.channels_[at])) is None:
                    continue
                if not len(known := np.flatnonzero(~np.isnan(segment.values[:, at]))):
                    silent.append(called(key, names[at]))
                    continue
                gaps += [f"{called(key, names[at])} ({gap:,} steps)"] if (gap := end - 1 - known[-1]) else []
                block[:, place] = self._continue(part, segment, at, end, ahead, interval)
            blocks[key] = segment.times(self.step_, end + np.arange(ahead)), block.reshape(ahead, -1)
        if gaps:
            LOG.warning("The forecast bridges a gap at the end of %s.", some(gaps))
        if silent:
            LOG.warning("No answer for %s: there is no value to continue from.", some(silent))
        ends = ("", "_lower", "_upper")[: 3 if interval else 1]
        return labels.frame(blocks, [names[at] + end for at in targets for end in ends])

    def _fit(self, placed: GriddedTable, series: dict[str, Segment]) -> dict[str, dict[str, Any]]:
        names = placed.roles.values
        given = [self.covariates] if isinstance(self.covariates, str) else self.covariates
        self.covariate_columns_ = [
            names.index(find_name(str(one), names, placed.table.path)) for one in given
        ]
        if not (targets := [name for at, name in enumerate(names) if at not in self.covariate_columns_]):
            raise InputError(
                f"{placed.table.path}: every channel is a covariate, so none is left to forecast."
            )
        self.horizon_ = (
            self.horizon or max(len(one.values) - self._end(one) for one in series.values()) or HORIZON
        )
        check_cells(1000 * self.horizon_, "`horizon`", "the backtest")
        usable = self._usable(placed, series, targets, lambda key, at: self._fault(series[key], at))
        borrowed = self._is_borrowed()
        forced = self._forced()
        channels = {(key, at): self._prepared(series[key], at) for key, at in usable}
        if wild := [called(key, names[at]) for (key, at), one in channels.items() if one.wild]:
            LOG.warning("Values far beyond all others were taken as missing in %s.", some(wild))
        encoded = (
            {}
            if borrowed
            else {pair: one for pair, one in channels.items() if self._wants_vectors(one.past.y)}
        )
        self._pretrain(
            [one.standardised[: first_cut(len(one.past.y), one.settings)] for one in encoded.values()]
        )
        combinations = {}
        for pair, one in channels.items():
            tried = [name for name in self.METHODS if name != PLUS or pair in encoded]
            tried = list(dict.fromkeys([forced, "linear", *NAIVE])) if forced else tried
            past = self._with_vectors(one.past, one.scaling) if pair in encoded else one.past
            combinations[pair] = backtest(
                past, one.observed, tried, one.settings, forced, 1 if borrowed else FOLDS
            )
        # Having been compared, the chosen methods learn from all the rows.
        chosen = {
            pair: dict.fromkeys(name for one in found for name in one.weights)
            for pair, found in combinations.items()
        }
        encoded = {pair: one for pair, one in encoded.items() if (forced or PLUS) in chosen[pair]}
        self._pretrain([one.standardised for one in encoded.values()])
        parts: dict[str, dict[str, Any]] = {}
        for (key, at), one in channels.items():
            past = self._with_vectors(one.past, one.scaling) if (key, at) in encoded else one.past
            parts.setdefault(key, {})[names[at]] = ChannelForecast(
                Members.fit(past, chosen[key, at], one.settings),
                combinations[key, at],
                one.seasons,
                one.rows,
                one.signed,
                one.scaling,
            )
        return parts

    def _end(self, segment: Segment) -> int:
        """Where the forecast begins: after the last row, or at the last rows that hold only covariates."""
        known, covariates = ~np.isnan(segment.values), self.covariate_columns_
        end = int(np.flatnonzero(np.delete(known, covariates, axis=1).any(axis=1)).max(initial=-1)) + 1
        return end if known[end:, covariates].any() else len(known)

    def _fault(self, segment: Segment, at: int) -> str:
        known = ~np.isnan(segment.values[: self._end(segment)])
        if known[:, at].sum() < FEWEST_VALUES:
            return f"the series is too short, with fewer than {FEWEST_VALUES} values"
        if not known[:, self.covariate_columns_].any(axis=0).all():
            return "a covariate has no value beside it"
        recent = np.delete(known, self.covariate_columns_, axis=1)[-max(len(known) // 5, self.horizon_ + 1) :]
        retired = recent.any() and not known[-len(recent) :, at].any()
        return "it has no value in the last fifth, where other channels go on" if retired else ""

    def _prepared(self, segment: Segment, at: int) -> "_Channel":
        calendar, horizon = calendar_periods(self.step_), self.horizon_
        y, first = _recent(segment.values[:, at], MOST_ROWS)
        periods = find_periods(y, calendar)
        rows = min(max(FEWEST_ROWS, 20 * horizon, int(12 * max(periods, default=0))), MOST_ROWS)
        y, first = _recent(segment.values[:, at], rows)
        seasons = fit_seasons(y, segment.start + first, periods, recent=True)
        past = self._past(segment, y, first, seasons)
        log = bool(
            not self.covariate_columns_ and past.y.min() > 0 and log_gain(past.y, past.start, periods) > 0.98
        )
        usual = round(
            next((period for period in calendar if period in (4, 5, 7, 12, 24)), min(calendar, default=1))
        )
        settings = Settings(periods, usual if 2 * usual < len(y) else 1, log, horizon, self._recipe())
        wild = np.count_nonzero(~np.isnan(segment.values[first:, at])) > np.count_nonzero(~np.isnan(y))
        return _Channel(
            past,
            ~np.isnan(y),
            settings,
            seasons,
            rows,
            bool(np.nanmin(y) < 0),
            (np.nanmean(y), spread(y)),
            bool(wild),
        )

    def _past(self, segment: Segment, y: np.ndarray, first: int, seasons: Seasons) -> Past:
        usual = seasons(segment.start + first + np.arange(len(y)))
        x = segment.values[first:, self.covariate_columns_]
        for column in x.T:  # up to the origin they have no gaps; after it they end with their last value
            stop = max(np.flatnonzero(~np.isnan(column)).max(initial=0) + 1, len(y))
            column[:stop] = bridged(drop_outliers(column[:stop]))
        filled = np.where(np.isnan(y), (bridged(y - usual) + usual).clip(np.nanmin(y), np.nanmax(y)), y)
        return Past(filled, segment.start + first, x, lambda rows: segment.times(self.step_, first + rows))

    def _with_vectors(self, past: Past, scaling: tuple[float, float]) -> Past:
        assert self.vectors_ is not None
        return replace(past, vectors=self.vectors_.causal((past.y - scaling[0]) / scaling[1]))

    def _continue(
        self, part: ChannelForecast, segment: Segment, at: int, end: int, ahead: int, interval: float | None
    ) -> np.ndarray:
        """(ahead, 1), or with the interval's ends (ahead, 3)."""
        y, first = _recent(segment.values[:, at], part.rows)
        past = self._past(segment, y, first, part.seasons)
        if any(isinstance(model, Corrected) for model in part.members.models.values()):
            past = self._with_vectors(past, part.scaling)
        steps = end - first - len(y) + ahead
        paths = {
            name: path[0]
            for name, path in part.members.paths(past, np.array([len(y) - 1]), steps, True).items()
        }
        answers = []
        for combination in part.combinations:
            forecast = combination.forecast(paths)
            margin = combination.margin(forecast, interval) if interval else 0
            answers.append(
                np.column_stack([forecast, forecast - margin, forecast + margin])[:, : 3 if interval else 1]
            )
        future_known = np.arange(steps) < (~np.isnan(past.x[len(y) :])).all(axis=1).sum()
        answer = np.where(future_known[:, None], answers[-1], answers[0])[-ahead:]
        answer = answer.round(DIGITS - int(np.log10(np.abs(past.y).max() or 1)))  # 51, not 50.99999999999999
        return answer if part.signed or np.nanmin(y) < 0 else answer.clip(0)

    def _remembered(self, key: str, segment: Segment) -> int:
        known, parts = ~np.isnan(segment.values), self.parts_[key].items()
        return max(part.rows + known[::-1, self.channels_.index(name)].argmax() for name, part in parts)

    def _headline(self) -> str:
        return f"Mean absolute error in backtests, 1 to {self.horizon_:,} steps ahead:"


@dataclass(frozen=True)
class _Channel:
    past: Past
    observed: np.ndarray
    settings: Settings
    seasons: Seasons
    rows: int
    signed: bool
    scaling: tuple[float, float]
    wild: bool

    @property
    def standardised(self) -> np.ndarray:
        return (self.past.y - self.scaling[0]) / self.scaling[1]


def check_interval(interval: float | None) -> None:
    if interval is not None and not (isinstance(interval, Real) and 0 < interval < 1):
        raise InputError(f"`interval` is a share between 0 and 1, such as 0.9, not {interval!r}.")


def _recent(values: np.ndarray, rows: int) -> tuple[np.ndarray, int]:
    """At most so many rows up to the last value, from a value on, without wild ones; and where they begin."""
    known = np.flatnonzero(~np.isnan(values))
    first = max(known[-1] + 1 - rows, 0)
    y = drop_outliers(values[first : known[-1] + 1])
    known = np.flatnonzero(~np.isnan(y))
    return y[known[0] : known[-1] + 1], first + int(known[0])
