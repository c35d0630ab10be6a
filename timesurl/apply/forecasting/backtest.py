"""Forecasting a channel's own past, to weigh the methods and to size the intervals."""

from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.special import stdtrit

from timesurl.apply.forecasting.members import NAIVE, Members, Past, Settings, spaced
from timesurl.apply.methods import PLUS
from timesurl.apply.storage import stored

FOLDS, ORIGINS_PER_FOLD = 3, 64
CLEAR_GAIN = 0.98
WORST_KEPT = 2  # times the best method's error
# Forecast errors have heavier tails than the normal distribution. This is Student's, with its mean size.
DEGREES, MEAN_SIZE = 5, 0.949


@stored
class Combination:
    """The methods' weights, and the mean size of their combined error h steps ahead: size * h ** growth."""

    scores: dict[str, float]
    weights: dict[str, float]
    size: float
    growth: float
    power: float  # of the forecast, with which the size rises too: 0.5 for counts, and 1 for shares
    offset: float  # added to the forecast first, so that one of 0 is still uncertain

    def forecast(self, paths: dict[str, np.ndarray]) -> np.ndarray:
        return np.sum([weight * paths[name] for name, weight in self.weights.items()], axis=0)

    def level(self, forecast: np.ndarray) -> np.ndarray:
        return (np.abs(forecast) + self.offset) ** self.power

    def margin(self, forecast: np.ndarray, share: float) -> np.ndarray:
        """Half the width of the interval that should hold this share of the values."""
        size = self.size * np.arange(1, len(forecast) + 1) ** self.growth * self.level(forecast)
        return size * stdtrit(DEGREES, 0.5 + share / 2) / MEAN_SIZE


def first_cut(length: int, settings: Settings) -> int:
    """The backtest covers four horizons or two seasons, but leaves half the series, and two seasons, to learn from."""
    shortest = round(min(settings.periods, default=1))
    span = max(4 * settings.horizon, 2 * shortest, 2 * settings.calendar_period, length // 10)
    return min(max(length - span, 2 * shortest + 1, length // 2, 4), length - 2)


def backtest(
    past: Past,
    observed: np.ndarray,
    names: Collection[str],
    settings: Settings,
    forced: str | None,
    folds: int = FOLDS,
) -> list[Combination]:
    """For unknown future covariates and, if there are covariates, for known ones.

    Each fold fits the methods to the rows before it, and forecasts from its own rows.
    """
    end, horizon, cases = len(past.y), settings.horizon, [False, True][: 1 + bool(past.x.shape[1])]
    last_known = np.maximum.accumulate(np.arange(end) * observed)
    cuts = last_known[np.linspace(first_cut(end, settings), end, folds + 1).astype(int) - 1] + 1
    origins, found = [], list[list[dict[str, np.ndarray]]]()
    for start, stop in pairwise(np.unique(cuts.clip(3))):
        rows = np.arange(start - 1, stop - 1)
        origins.append(spaced(rows[observed[rows] | (rows == rows[0])], ORIGINS_PER_FOLD))
        members = Members.fit(past.until(start), names, settings)
        found.append([members.paths(past, origins[-1], horizon, foreseen) for foreseen in cases])
    values = np.pad(np.where(observed, past.y, np.nan), (0, horizon), constant_values=np.nan)
    truth = values[np.concatenate(origins)[:, None] + 1 + np.arange(horizon)]
    floor, usable = 0 if past.y.min() >= 0 else -np.inf, ~np.isnan(truth).all(axis=1)
    if not usable.any():  # only a gap follows each origin
        size = np.abs(np.diff(past.y[observed])).mean()
        return [Combination({}, {forced or "ets": 1.0}, size, 0.5, 0.0, 1.0)] * len(cases)
    paths = [
        {name: np.vstack([fold[at][name] for fold in found])[usable].clip(floor) for name in names}
        for at in cases
    ]
    return [_combined(one, truth[usable], forced, settings.log) for one in paths]


def _combined(paths: dict[str, np.ndarray], truth: np.ndarray, forced: str | None, log: bool) -> Combination:
    exact = 1e-12 * np.nanmax(np.abs(truth)) + 1e-300  # errors below this are rounding

    def score(path: np.ndarray) -> float:
        """The geometric mean over three spans, so that one with large swings does not decide alone."""
        spans = np.array_split(np.abs(path - truth), min(3, len(truth)))
        return float(np.exp(np.mean([np.log(max(np.nanmean(errors), exact)) for errors in spans])))

    scores = {name: score(path) for name, path in paths.items()}
    # An encoder corrects `linear`, and so takes its place if it does clearly better.
    worse = PLUS if scores.get(PLUS, np.inf) > CLEAR_GAIN * scores["linear"] else "linear"
    best = min(scores.keys() - {worse}, key=lambda name: (scores[name], name))
    # A naive method would only blur the others, unless it beats them.
    kept = [
        name
        for name in scores
        if name != worse and scores[name] <= WORST_KEPT * scores[best] and (name not in NAIVE or name == best)
    ]
    weights = {forced: 1.0} if forced else {name: (scores[best] / scores[name]) ** 2 for name in kept}
    weights = {
        name: weights[name] / sum(weights.values()) for name in sorted(weights, key=scores.__getitem__)
    }
    combination = Combination(scores, weights, 0.0, 0.0, 0.0, 0.01 * np.nanmean(np.abs(truth)) + exact)
    forecast = combination.forecast(paths)
    if len(weights) > 1:
        scores["combined"] = score(forecast)
    errors = np.abs(forecast - truth) + exact

    def misfit(power: float) -> float:
        """The errors' negative log-likelihood. The power that suits the fit is left only for a clear gain."""
        level = replace(combination, power=power).level(forecast)[~np.isnan(errors)]
        return (
            np.log(np.mean(errors[~np.isnan(errors)] / level)) + np.log(level).mean() + 0.1 * (power != log)
        )

    combination.power = min((0.0, 0.5, 1.0), key=misfit) if np.nanmin(truth) >= 0 else 0.0
    errors /= combination.level(forecast)
    counts, ahead = (~np.isnan(errors)).sum(axis=0), np.arange(1, truth.shape[1] + 1)
    seen, growth = counts > 0, 0.35
    if seen.sum() > 1:  # few origins measure the growth poorly, so it is drawn towards a usual one
        sizes = np.log(np.nanmean(errors[:, seen], axis=0))
        growth = (
            0.6 * np.polyfit(np.log(ahead[seen]), sizes, 1, w=counts[seen] ** 0.5)[0].clip(0, 1)
            + 0.4 * growth
        )
    independent = len(errors) / (1 + growth * len(ahead))
    combination.size, combination.growth = (
        np.nanmean(errors / ahead**growth) * (1 + 0.5 / independent),
        growth,
    )
    return combination
