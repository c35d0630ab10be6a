"""Forecasting a channel's own past, to weigh the methods and to size the intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from timesurl.methods.forecasting.adjusted import rows_after, spaced
from timesurl.methods.forecasting.member import ForecastMember
from timesurl.methods.forecasting.training import TrainingChannel

ORIGINS_PER_FOLD = 64


@dataclass(frozen=True)
class Backtest:
    """Forecasts beside what happened. Each origin has at least one observed value after it."""

    paths: dict[str, np.ndarray]  # each method's (origins, horizon)
    truth: np.ndarray  # (origins, horizon), NaN where nothing was observed


def backtest(
    channel: TrainingChannel, folds: Mapping[str, Sequence[ForecastMember]], future_known: bool
) -> Backtest:
    """`folds` holds each method's fit for each fold. With `future_known`, they get the later covariates."""
    past, horizon = channel.past, channel.horizon
    origins = [_origins(channel, start, stop) for start, stop in pairwise(channel.cuts)]
    observed = np.pad(np.where(channel.observed, past.y, np.nan), (0, horizon), constant_values=np.nan)
    truth = observed[rows_after(np.concatenate(origins), horizon)]
    usable = ~np.isnan(truth).all(axis=1)
    futures = [past.future_covariates(rows, horizon) for rows in origins]
    if not future_known:
        futures = [np.full_like(future, np.nan) for future in futures]
    floor = 0 if past.y.min() >= 0 else -np.inf
    paths = {}
    for name, members in folds.items():
        in_folds = zip(members, origins, futures, strict=True)
        forecasts = [member.paths(past, rows, horizon, future) for member, rows, future in in_folds]
        paths[name] = np.vstack(forecasts)[usable].clip(floor)
    return Backtest(paths, truth[usable])


def _origins(channel: TrainingChannel, start: int, stop: int) -> np.ndarray:
    """Of the forecasts that begin in a fold. One from inside a gap would know where the gap ends."""
    rows = np.arange(start - 1, stop - 1)
    return spaced(rows[channel.observed[rows] | (rows == rows[0])], ORIGINS_PER_FOLD)
