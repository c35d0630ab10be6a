"""The method `auto` in forecasting."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from tqdm import tqdm

from timesurl.errors import Unsupported

# A saved model holds these modules' classes, which must be known before it is loaded.
from timesurl.methods.forecasting import autoregressive, smoothing  # noqa: F401
from timesurl.methods.forecasting.backtest import backtest
from timesurl.methods.forecasting.candidates import Candidate, new_candidate
from timesurl.methods.forecasting.channel import ChannelForecast
from timesurl.methods.forecasting.combination import combine
from timesurl.methods.forecasting.names import AUTOREGRESSION, CLASSICAL, NAIVE
from timesurl.methods.forecasting.past import ForecastWindow
from timesurl.methods.forecasting.training import TrainingChannel
from timesurl.methods.forecasting.traits import FEWEST_ROWS
from timesurl.methods.registry import PLUS
from timesurl.methods.spec import MethodSpec
from timesurl.model.progress import SHOWN
from timesurl.tasks.clock import Clock
from timesurl.tasks.estimator import Estimator

FEWEST_VALUES = 6
# TimesURL+ is tried on a channel with so many values and horizons, unless its ridge would need gigabytes.
PLUS_FEWEST_VALUES, PLUS_FEWEST_HORIZONS = 4000, 8
PLUS_MOST_TARGETS = 100_000_000  # rows times horizon


class AutoForecaster(Estimator):
    """Forecasts each channel with a weighted mean of the methods that forecast its own past best.

    Parameters
    ----------
    method : the name or import path of a method to use alone. It is still backtested, for its intervals.
    n_steps : the training steps of a neural network. By default they grow with the data.
    """

    wants_own_units = True
    trains_on_both_spans = True
    any_horizon = True

    def __init__(
        self,
        method: str | None = None,
        n_steps: int | None = None,
        random_state: int = 0,
        device: str = "auto",
    ) -> None:
        self.method = method
        self.n_steps = n_steps
        self.random_state = random_state
        self.device = device

    def fit(
        self,
        train: np.ndarray,
        valid: np.ndarray,
        *,
        horizon: int,
        n_targets: int,
        clock: Clock | None = None,
        covariates: np.ndarray | None = None,
    ) -> Self:
        """Learn from both spans as one series, as on a user's file."""
        targets = np.concatenate([train, valid], dtype=float)[:, :n_targets]
        if np.count_nonzero(~np.isnan(targets), axis=0).min() < FEWEST_VALUES:
            raise Unsupported(f"a target has fewer than {FEWEST_VALUES} values to learn from")
        clock = clock or Clock(0, [])
        covariates = np.empty((len(targets), 0)) if covariates is None else covariates
        channels = [TrainingChannel.of(y, covariates, clock, horizon) for y in targets.T]
        self.channels_ = self.fit_channels(channels)
        return self

    def forecast_from(
        self,
        values: np.ndarray,
        origins: np.ndarray,
        horizon: int,
        *,
        clock: Clock | None = None,
        covariates: np.ndarray | None = None,
        future_covariates: np.ndarray | None = None,
    ) -> np.ndarray:
        """(origins, horizon, targets), each from the rows of `values` up to its origin."""
        clock = clock or Clock(0, [])
        if covariates is None or future_covariates is None:
            covariates = np.empty((len(values), 0))
            future_covariates = np.empty((len(origins), horizon, 0))
        forecasts = [
            channel.forecast(y, origins, horizon, clock, covariates, future_covariates)
            for y, channel in zip(values.T.astype(float), self.channels_, strict=False)
        ]
        return np.concatenate(forecasts, axis=2)

    def fit_channels(self, channels: Sequence[TrainingChannel]) -> list[ChannelForecast]:
        """Fit channels that need not share their times, such as those of many ids. They share an encoder."""
        tried = [self._tried(channel) for channel in channels]
        candidates = {}
        for name in dict.fromkeys(name for names in tried for name in names):
            spec = MethodSpec(name, self.n_steps, self.random_state, self.device)
            its_channels = [one for one, names in zip(channels, tried, strict=True) if name in names]
            candidates[name] = new_candidate(spec, its_channels)
        hidden = None if SHOWN.get() else True  # None hides it only where there is no terminal
        with tqdm(total=sum(map(len, tried)), desc="backtesting", leave=False, disable=hidden) as progress:
            return [
                self._fit_channel(channel, {name: candidates[name] for name in names}, progress)
                for channel, names in zip(channels, tried, strict=True)
            ]

    def _tried(self, channel: TrainingChannel) -> list[str]:
        """The names of the methods that are backtested on this channel."""
        if self.method is not None:  # the others are for comparison
            return list(dict.fromkeys([self.method, AUTOREGRESSION, *NAIVE]))
        return [*CLASSICAL, *NAIVE, PLUS] if _repays_plus(channel) else [*CLASSICAL, *NAIVE]

    def _fit_channel(
        self, channel: TrainingChannel, candidates: dict[str, Candidate], progress: tqdm
    ) -> ChannelForecast:
        """Backtest the candidates, weigh them, and keep a last fit of those that are chosen."""
        folds = {}
        for name, candidate in candidates.items():
            folds[name] = candidate.backtested(channel)
            progress.update()
        cases = [False, True] if channel.past.covariates.shape[1] else [False]
        combinations = [
            combine(channel, backtest(channel, folds, future_known), self.method) for future_known in cases
        ]
        chosen = dict.fromkeys(name for combination in combinations for name in combination.weights)
        members = {name: candidates[name].final(channel, folds[name]) for name in chosen}

        rows = max(FEWEST_ROWS, *(member.lookback for member in members.values()))
        anchor = channel.past.clock.start + len(channel) - rows
        window = ForecastWindow(rows, FEWEST_ROWS, anchor, channel.seasons)
        return ChannelForecast(members, combinations, window, signed=bool(channel.past.y.min() < 0))


def _repays_plus(channel: TrainingChannel) -> bool:
    """Whether the channel is long enough for TimesURL+ to be worth its training."""
    y = channel.past.y
    enough = channel.observed.sum() >= max(PLUS_FEWEST_VALUES, PLUS_FEWEST_HORIZONS * channel.horizon)
    fits_in_memory = len(y) * channel.horizon <= PLUS_MOST_TARGETS
    return bool(enough and fits_in_memory and y.min() < y.max())
