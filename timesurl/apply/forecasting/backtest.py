"""Forecasting a channel's own past, to weigh the methods and to size the intervals."""

from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
from scipy.special import stdtrit

from timesurl.apply.forecasting.members import NAIVE, Members, Past, Settings, spaced
from timesurl.methods.registry import PLUS
from timesurl.tasks.state import stored

FOLDS, ORIGINS_PER_FOLD = 3, 64
CLEAR_GAIN = 0.98
LEAST_WEIGHT = 0.25  # beside the best method's 1
# Forecast errors have heavier tails than the normal distribution. This is Student's, with its mean size.
DEGREES, MEAN_SIZE = 5, 0.949


@stored
class Combination:
    """The methods' weights, and the mean size of their combined error h steps ahead: size * h ** growth."""

    scores: dict[str, float]
    weights: dict[str, float]
    horizon: int
    size: float = 0.0
    growth: float = 0.5
    power: float = 0.0  # of the forecast, with which the size rises too: 0.5 for counts, and 1 for shares
    offset: float = 1.0  # added to the forecast first, so that one of 0 is still uncertain

    def forecast(self, paths: dict[str, np.ndarray]) -> np.ndarray:
        return np.sum([weight * paths[name] for name, weight in self.weights.items()], axis=0)

    def level(self, forecast: np.ndarray) -> np.ndarray:
        return (np.abs(forecast) + self.offset) ** self.power

    def margin(self, forecast: np.ndarray, share: float) -> np.ndarray:
        """Half the width of the interval that should hold this share of the values."""
        ahead = np.arange(1, len(forecast) + 1)
        # Further than it was tested, the error is taken to grow at least as a random walk's.
        untested = np.maximum(ahead / self.horizon, 1) ** max(0.5 - self.growth, 0)
        size = self.size * ahead**self.growth * untested * self.level(forecast)
        return size * stdtrit(DEGREES, 0.5 + share / 2) / MEAN_SIZE


def first_cut(length: int, settings: Settings) -> int:
    """A backtest covers a fifth, four horizons or two seasons, but leaves half and two seasons before it."""
    shortest = round(min(settings.periods, default=1))
    span = max(4 * settings.horizon, 2 * shortest, 2 * settings.calendar_period, length // 5)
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
        found.append([members.paths(past, origins[-1], horizon, future_known) for future_known in cases])
    values = np.pad(np.where(observed, past.y, np.nan), (0, horizon), constant_values=np.nan)
    truth = values[np.concatenate(origins)[:, None] + 1 + np.arange(horizon)]
    floor, usable = 0 if past.y.min() >= 0 else -np.inf, ~np.isnan(truth).all(axis=1)
    if not usable.any():  # only a gap follows each origin
        size = np.abs(np.diff(past.y[observed])).mean()
        return [Combination({}, {forced or "ets": 1.0}, horizon, size)] * len(cases)
    paths = [
        {name: np.vstack([fold[at][name] for fold in found])[usable].clip(floor) for name in names}
        for at in cases
    ]
    # The more horizons the backtest spans, the more its ranking can be trusted.
    power = float(np.clip(((end - cuts[0]) / horizon) ** 2 / 8, 2, 12))
    z = members.adjustment.remove(past.y, past.start)
    lags = np.unique(np.geomspace(1, max(min(horizon, end // 4), 2), 4).astype(int))
    wander = _growth(lags, np.array([np.std(z[lag:] - z[:-lag]) for lag in lags]), np.ones(len(lags)))
    return [
        _sized(_weighed(one, truth[usable], forced, power), one, truth[usable], settings.log, wander)
        for one in paths
    ]


def _weighed(
    paths: dict[str, np.ndarray], truth: np.ndarray, forced: str | None, power: float
) -> Combination:
    exact = 1e-12 * np.nanmax(np.abs(truth)) + 1e-100  # errors below this are rounding

    def score(path: np.ndarray) -> float:
        """The geometric mean over three spans, so that one with large swings does not decide alone."""
        spans = np.array_split(np.abs(path - truth), min(3, len(truth)))
        return float(np.exp(np.mean([np.log(max(np.nanmean(errors), exact)) for errors in spans])))

    scores = {name: score(path) for name, path in paths.items()}
    # TimesURL+ corrects `linear`, and so takes its place if it does clearly better.
    worse = PLUS if scores.get(PLUS, np.inf) > CLEAR_GAIN * scores["linear"] else "linear"
    best, *others = sorted((name for name in scores if name != worse), key=scores.__getitem__)
    # A naive method would only blur the others, unless it beats them.
    weights = {
        name: (scores[best] / scores[name]) ** power
        for name in (best, *others)
        if name == best or name not in NAIVE
    }
    weights = {forced: 1.0} if forced else {name: one for name, one in weights.items() if one >= LEAST_WEIGHT}
    weights = {name: one / sum(weights.values()) for name, one in weights.items()}
    combination = Combination(
        scores, weights, truth.shape[1], offset=0.01 * np.nanmean(np.abs(truth)) + exact
    )
    if len(weights) > 1:
        scores["combined"] = score(combination.forecast(paths))
    return combination


def _sized(
    combination: Combination, paths: dict[str, np.ndarray], truth: np.ndarray, log: bool, wander: float
) -> Combination:
    """`wander` is the growth of the series' own changes, towards which that of few errors is drawn."""
    forecast, known = combination.forecast(paths), ~np.isnan(truth)
    errors = np.abs(forecast - truth) + 1e-10 * combination.offset

    def misfit(one: Combination) -> float:
        """The errors' negative log-likelihood. The power that suits the fit is left only for a clear gain."""
        level = one.level(forecast)[known]
        return np.log(np.mean(errors[known] / level)) + np.log(level).mean() + 0.1 * (one.power != log)

    if np.nanmin(truth) >= 0:
        shapes = product((0.0, 0.5, 1.0), combination.offset * np.array([1, 3, 10, 30]))
        combination = min(
            (replace(combination, power=power, offset=offset) for power, offset in shapes), key=misfit
        )
    errors /= combination.level(forecast)
    counts, ahead, growth = known.sum(axis=0), np.arange(1, truth.shape[1] + 1), wander
    if (seen := counts > 0).sum() > 1:
        growth = 0.6 * _growth(ahead[seen], np.nanmean(errors[:, seen], axis=0), counts[seen]) + 0.4 * wander
    independent = len(errors) / (1 + growth * len(ahead))
    return replace(
        combination, size=np.nanmean(errors / ahead**growth) * (1 + 0.5 / independent), growth=growth
    )


def _growth(steps: np.ndarray, sizes: np.ndarray, counts: np.ndarray) -> float:
    """The power of the steps with which the sizes rise: 0 for noise, 0.5 for a random walk, at most 1."""
    return float(np.polyfit(np.log(steps), np.log(sizes + 1e-100), 1, w=counts**0.5)[0].clip(0, 1))
