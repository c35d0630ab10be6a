"""Weighing the methods by their backtest."""

from collections.abc import Mapping

import numpy as np

from timesurl.methods.forecasting.backtest import Backtest
from timesurl.methods.forecasting.intervals import (
    ErrorSize,
    fit_error_size,
    rounding_error,
    untested_error_size,
)
from timesurl.methods.forecasting.names import AUTOREGRESSION, ETS, NAIVE, SEASONAL_NAIVE
from timesurl.methods.forecasting.training import TrainingChannel
from timesurl.methods.registry import PLUS
from timesurl.tasks.state import stored

LEAST_WEIGHT = 0.25  # as a share of the largest one
SHORT_SERIES = 120  # rows
CLEAR_GAIN = 0.9


@stored
class Combination:
    """A weighted mean of forecasts."""

    scores: dict[str, float]  # each method's mean absolute error in the backtest, and the combined one
    weights: dict[str, float]
    errors: ErrorSize


def combine(channel: TrainingChannel, backtest: Backtest, forced: str | None) -> Combination:
    """A method that is `forced` gets all the weight, and the others are only scored."""
    truth = backtest.truth
    if not len(truth):  # only a gap follows each origin
        return Combination({}, {forced or ETS: 1.0}, untested_error_size(channel))
    scores = {name: _score(paths, truth) for name, paths in backtest.paths.items()}
    weights = {forced: 1.0} if forced else _weights(scores, channel)
    forecast = weighted_mean(weights, backtest.paths)
    if len(weights) > 1:
        scores["combined"] = _score(forecast, truth)
    return Combination(scores, weights, fit_error_size(channel, forecast, truth))


def weighted_mean(weights: Mapping[str, float], paths: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.sum([weight * paths[name] for name, weight in weights.items()], axis=0)


def _score(forecast: np.ndarray, truth: np.ndarray) -> float:
    """The geometric mean over three spans, so that one with large swings does not decide alone."""
    spans = np.array_split(np.abs(forecast - truth), min(3, len(truth)))
    errors = np.maximum([np.nanmean(span) for span in spans], rounding_error(truth))
    return float(np.exp(np.log(errors).mean()))


def _weights(scores: Mapping[str, float], channel: TrainingChannel) -> dict[str, float]:
    """The better methods get more. They add up to 1, and the largest is first."""
    if PLUS in scores:  # it has learnt from the whole history, so a rival must clearly beat it
        limit = CLEAR_GAIN * scores[PLUS]
        scores = {name: score for name, score in scores.items() if name == PLUS or score < limit}
    # The more horizons the backtest spans, the more its ranking can be trusted.
    n_horizons = (len(channel) - channel.cuts[0]) / channel.horizon
    power = float(np.clip(n_horizons**2 / 8, 2, 12))
    best = min(scores, key=scores.__getitem__)
    weights = {
        name: (scores[best] / score) ** power * _trust(name, name == best, channel)
        for name, score in scores.items()
    }
    least = LEAST_WEIGHT * max(weights.values())
    kept = [name for name in sorted(weights, key=weights.__getitem__, reverse=True) if weights[name] >= least]
    total = sum(weights[name] for name in kept)
    return {name: weights[name] / total for name in kept}


def _trust(name: str, is_best: bool, channel: TrainingChannel) -> float:
    """A factor on the method's weight, from 0 to 1, for what is known of it beside its score."""
    is_short = len(channel) < SHORT_SERIES
    if name == SEASONAL_NAIVE and is_short and channel.periods:  # the others' seasons are uncertain too
        return 1.0
    if name in NAIVE:  # it would only blur the others, unless it beats them
        return float(is_best)
    # The autoregression has the most numbers to learn. But it alone reads covariates.
    if name == AUTOREGRESSION and is_short and not channel.past.covariates.shape[1]:
        return (len(channel) / SHORT_SERIES) ** 2
    return 1.0
