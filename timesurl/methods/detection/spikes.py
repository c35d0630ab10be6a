"""The check for small spikes: a ridge regression predicts each change from the readings before it."""

from dataclasses import dataclass

import numpy as np

from timesurl.methods.detection.limits import limit, resolution
from timesurl.methods.detection.normal import Normal, Readings
from timesurl.methods.series.adjustment import softened_log
from timesurl.methods.series.arrays import shifted, spread
from timesurl.methods.series.regression import fit_ridge
from timesurl.methods.series.vectors import StepVectors
from timesurl.tasks.state import stored

# The charts' names, from the simplest on. They differ only in this check, which the first one lacks.
CHART, CHART_RIDGE, CHART_PLUS = "chart", "chart-ridge", "chart-plus"
LAGS = 8
CLEAR_GAIN = 0.95  # a predictor replaces a simpler one at this share of its error
MOST_ROWS = 20_000  # that a predictor learns from


@stored
class SpikeCheck:
    weights: np.ndarray
    limit: float  # on the prediction's error
    scale: float  # of the healthy changes, by which an encoder's input is standardised
    vectors: StepVectors | None

    def scores(self, sound: np.ndarray, wanders: bool, threshold: float) -> np.ndarray:
        """Of residuals that no other check has flagged."""
        predicted = _features(sound, wanders, self.scale, self.vectors) @ self.weights
        scores = np.nan_to_num(np.abs(changes_of(sound) - predicted)) / self.limit
        # A spike also spoils the next few predictions.
        is_echo = np.any([shifted(scores, lag) > threshold for lag in (1, 2, 3)], axis=0)
        return np.where(is_echo, 0, scores)


@dataclass(frozen=True)
class Candidate:
    error: float  # the mean absolute one, one step ahead and in the channel's units
    check: SpikeCheck | None


def changes_of(residuals: np.ndarray) -> np.ndarray:
    return np.diff(residuals, prepend=np.nan)


def candidates(normal: Normal, healthy: Readings, vectors: StepVectors | None) -> dict[str, Candidate]:
    """Each chart's check and its error in validation. There is none if too few readings are consecutive."""
    residuals = normal.residuals(healthy)[-MOST_ROWS:]
    changes = changes_of(residuals)
    scale = spread(changes)
    features = _features(residuals, normal.jumps.wanders, scale, vectors)
    rows = ~np.isnan(features).any(axis=1) & ~np.isnan(changes)
    if rows.sum() < 2 * LAGS:
        return {}
    features, residuals, changes = features[rows], residuals[rows], changes[rows]
    units = healthy.y[-MOST_ROWS:][rows] if normal.floor else 1  # an error in logarithms is a share
    least_limit = resolution(softened_log(healthy.y, normal.floor))

    def mean_size(errors: np.ndarray) -> float:
        return float(np.abs(errors * units).mean())

    def ridge(columns: np.ndarray, used: StepVectors | None) -> Candidate:
        weights, predicted = fit_ridge(columns, changes)
        errors = changes - predicted
        # The limit of a jump allows for all that is unsure. This one is as much narrower as its errors.
        narrowing = limit(errors) / max(limit(changes), 1e-100)
        error_limit = max(normal.jumps.limits[0] * narrowing, least_limit)
        return Candidate(mean_size(errors), SpikeCheck(weights, error_limit, scale, used))

    found = {
        CHART: Candidate(plain_error(mean_size(residuals), mean_size(changes)), None),
        CHART_RIDGE: ridge(features[:, :LAGS], None),
    }
    if vectors is not None:
        found[CHART_PLUS] = ridge(features, vectors)
    return found


def plain_error(from_usual_level: float, from_last_reading: float) -> float:
    """The plain chart compares a reading with both, so it has the error of the clearly better one."""
    return from_last_reading if from_last_reading < CLEAR_GAIN * from_usual_level else from_usual_level


def best(found: dict[str, Candidate]) -> str:
    """The best one-step prediction shows the smallest spikes."""
    chosen = CHART
    for name, candidate in found.items():
        if candidate.error < CLEAR_GAIN * found[chosen].error:
            chosen = name
    return chosen


def _features(residuals: np.ndarray, wanders: bool, scale: float, vectors: StepVectors | None) -> np.ndarray:
    """Of the steps before each one. They are NaN shortly after a gap."""
    past = np.column_stack([shifted(residuals, lag) for lag in range(1, LAGS + 1)])
    past[:, 1:] -= past[:, :1]
    if wanders:  # nothing pulls such a level back
        past[:, 0] *= 0
    if vectors is None:
        return past
    encoded = vectors.causal(changes_of(residuals) / scale)
    return np.hstack([past, scale * np.roll(encoded, 1, axis=0)])
