"""What is normal for one channel, and how far each reading is from it. The limit has a score of 1."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from timesurl.apply.detection.jumps import Jumps
from timesurl.apply.detection.level import Level
from timesurl.apply.detection.limits import Repeats, limit, resolution
from timesurl.methods.series.adjustment import log_gain, softened_log
from timesurl.methods.series.arrays import shifted, spread
from timesurl.methods.series.regression import fit_ridge
from timesurl.methods.series.seasons import Seasons, fit_seasons
from timesurl.methods.series.vectors import StepVectors
from timesurl.tasks.state import stored

SEASONAL, LAST_VALUE, LINEAR = STANDARD = ("seasonal", "last-value", "linear")
LAGS = 8
CLEAR_GAIN = 0.95  # a predictor replaces a simpler one at this share of its error
MOST_RIDGE_ROWS = 20_000


@dataclass(frozen=True)
class Readings:
    y: np.ndarray
    positions: np.ndarray
    phases: np.ndarray  # the positions by the local clock, which seasons follow


@stored
class Normal:
    floor: float  # of the logarithm, which is taken where swings clearly grow with the level; or 0
    seasons: Seasons
    level: Level
    jumps: Jumps
    repeats: Repeats
    chosen: str = LAST_VALUE
    scores: Any = None  # each predictor's mean absolute error in validation
    weights: np.ndarray | None = None  # of the ridge that predicts each change, if that does best
    error_limit: float = np.inf
    scale: float = 1.0  # of the changes

    @classmethod
    def fit(cls, healthy: Readings, periods: Sequence[float]) -> "Normal":
        known = healthy.y[~np.isnan(healthy.y)]
        positive = known.min() > (0 if (known % 1).any() else 10)  # a small count may yet be 0
        grows = positive and known.max() > 1.3 * known.min() and log_gain(healthy.y, 0, periods) > 1.05
        log_floor = known.min() / 2 if grows else 0.0
        y, phases = softened_log(healthy.y, log_floor), healthy.phases
        by_clock = np.full(np.ptp(phases) + 1, np.nan)
        by_clock[phases - phases.min()] = y
        seasons, floor = fit_seasons(by_clock, int(phases.min()), periods), resolution(y)
        # A profile fits the readings that it was made from better than it will fit others.
        share = min(seasons.freedom / np.count_nonzero(~np.isnan(y)), 0.6)
        z, doubt = y - seasons(phases), ((1 + share) / (1 - share)) ** 0.5
        level = Level.fit(z, healthy.positions, floor, doubt)
        jumps = Jumps.fit(level.rest(z, healthy.positions), floor, doubt, level.wander > 0)
        return cls(log_floor, seasons, level, jumps, Repeats.fit(healthy.y), scores={})

    def rest(self, readings: Readings) -> np.ndarray:
        """The channel without its seasons and its line."""
        return self.level.rest(
            softened_log(readings.y, self.floor) - self.seasons(readings.phases), readings.positions
        )

    def changes(self, healthy: Readings) -> np.ndarray:
        """Standardised, as an encoder is given them."""
        changes = np.diff(self.rest(healthy), prepend=np.nan)
        return changes / spread(changes)

    def choose_predictor(self, healthy: Readings, vectors: StepVectors | None, forced: str | None) -> None:
        """The best one-step prediction shows the smallest spikes."""
        r = self.rest(healthy)[-MOST_RIDGE_ROWS:]
        self.scale = spread(change := np.diff(r, prepend=np.nan))
        X = self._features(r, vectors)
        rows = ~np.isnan(X).any(axis=1) & ~np.isnan(change)
        if rows.sum() < 2 * LAGS:
            return
        errors, weights = {SEASONAL: r[rows], LAST_VALUE: change[rows]}, {}
        for name, width in {
            LINEAR: LAGS,
            **({vectors.pretrained.spec.name: X.shape[1]} if vectors else {}),
        }.items():
            weights[name], predicted = fit_ridge(X[rows, :width], change[rows])
            errors[name] = change[rows] - predicted
        units = healthy.y[-MOST_RIDGE_ROWS:][rows] if self.floor else 1
        self.scores = {name: float(np.abs(one * units).mean()) for name, one in errors.items()}
        self.chosen = forced or SEASONAL
        for name in () if forced else self.scores:
            self.chosen = name if self.scores[name] < CLEAR_GAIN * self.scores[self.chosen] else self.chosen
        if self.chosen in weights:
            self.weights = weights[self.chosen]
            # The limit of a jump allows for all that is unsure. This one is as much narrower as its errors.
            ratio = limit(errors[self.chosen]) / max(limit(change[rows]), 1e-100)
            self.error_limit = max(
                self.jumps.limits[0] * ratio, resolution(softened_log(healthy.y, self.floor))
            )

    def __call__(
        self, readings: Readings, vectors: StepVectors | None = None, threshold: float = 1.0
    ) -> np.ndarray:
        """Each reading's score, from itself and earlier ones. A fault's readings mislead no other check."""
        r, stuck = self.rest(readings), self.repeats.scores(readings.y)
        scores = np.fmax(np.abs(r) / self.level.limit(0, readings.positions), stuck)
        scores = np.maximum(scores, self.jumps.scores(r, stuck > threshold, threshold))
        sound = np.where(scores > threshold, np.nan, r)
        scores = np.max(
            [
                scores,
                self.level.slow_scores(sound, readings.positions),
                self.jumps.ramp_scores(sound, self.level.pace, threshold),
            ],
            axis=0,
        )
        if self.weights is not None:
            predicted = self._features(sound, vectors if len(self.weights) > LAGS else None) @ self.weights
            errors = np.nan_to_num(np.abs(np.diff(sound, prepend=np.nan) - predicted)) / self.error_limit
            echo = np.any([shifted(errors, lag) > threshold for lag in (1, 2, 3)], axis=0)
            scores = np.maximum(scores, errors * ~echo)
        return np.where(np.isnan(r), np.nan, scores)

    def _features(self, r: np.ndarray, vectors: StepVectors | None) -> np.ndarray:
        """Of the steps before each one. They are NaN shortly after a gap."""
        past = np.column_stack([shifted(r, lag) for lag in range(1, LAGS + 1)])
        past[:, 1:] -= past[:, :1]
        past[:, 0] *= not self.jumps.wanders  # a level that wanders is not pulled back
        if vectors is None:
            return past
        known = vectors.causal(np.diff(r, prepend=np.nan) / self.scale)
        return np.hstack([past, self.scale * np.roll(known, 1, axis=0)])
