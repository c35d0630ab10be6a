"""What is normal for one channel, and how far each reading is from it. A score above 1 is beyond the limit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from timesurl.apply.arrays import shifted, spread
from timesurl.apply.detection.limits import DEVIATIONS, Repeats, limit, resolution
from timesurl.apply.methods import Recipe
from timesurl.apply.regression import fit_ridge
from timesurl.apply.seasons import Seasons, fit_seasons
from timesurl.apply.storage import stored
from timesurl.apply.vectors import StepVectors

SEASONAL, LAST_VALUE, LINEAR = STANDARD = ("seasonal", "last-value", "linear")
WIDTHS = (1, 4, 16, 64)  # of the means whose level is watched
BLOCKS = 16  # into which the healthy span is cut, to see whether its level wanders
LAGS = 8
CLEAR_GAIN = 0.95  # a predictor replaces a simpler one at this share of its error
MOST_RIDGE_ROWS = 20_000


@dataclass(frozen=True)
class Readings:
    y: np.ndarray
    positions: np.ndarray
    phases: np.ndarray  # the positions by the local clock, which seasons follow


@stored
class Level:
    """The line about which a channel without its seasons stays, and how far its means stray from it."""

    centre: float
    slope: float
    middle: float  # the healthy span's middle position, and its length
    length: float
    wander: float  # the variance that each step adds, where the level is a random walk
    limits: list[float]  # for each of `WIDTHS` that the span is long enough to measure

    @classmethod
    def fit(cls, z: np.ndarray, positions: np.ndarray, floor: float, doubt: float) -> "Level":
        known = np.flatnonzero(~np.isnan(z))
        blocks = np.array_split(known, BLOCKS)
        means, places = (
            np.array([np.median(z[one]) for one in blocks]),
            np.array([positions[one].mean() for one in blocks]),
        )
        slopes = np.diff(means) / np.diff(places)
        line = np.polyfit(places, means, 1)
        straight = np.std(means - np.polyval(line, places)) < 0.15 * np.std(means)
        slope = line[0] if straight or abs(slopes.mean()) > slopes.std() else 0.0
        middle, length = positions[known].mean(), float(np.ptp(positions[known]) + 1)
        means, r = means - slope * (places - middle), z - slope * (positions - middle)
        near, far = (np.mean((means[lag:] - means[:-lag]) ** 2) for lag in (1, 4))
        wander = far / (4 * length / BLOCKS) if far > 1.5 * near else 0.0
        r -= (centre := np.nanmedian(r))
        one = max(limit(r), floor)
        # Neighbouring values are alike, so the span holds fewer independent ones than readings.
        memory = max(1, len(blocks[0]) * np.var(means) / (1.57 * (one / DEVIATIONS) ** 2))
        limits = [
            doubt
            * (1 + 9 * max(width, memory) / len(known))
            * max(limit(_means(r.clip(-one, one), width)), one / width**0.5, floor)
            for width in WIDTHS
            if width == 1 or 8 * width <= len(known)
        ]
        return cls(centre, slope, middle, length, wander, limits)

    def rest(self, z: np.ndarray, positions: np.ndarray) -> np.ndarray:
        return z - self.centre - self.slope * (positions - self.middle)

    def limit(self, which: int, positions: np.ndarray) -> np.ndarray:
        """It widens with the distance from the healthy span, as far as the level wanders or may change its pace."""
        away = (np.abs(positions - self.middle) - self.length / 2).clip(0)
        added = DEVIATIONS**2 * self.wander * (away + self.length / 6) + (self.slope * away / 2) ** 2
        return np.sqrt(self.limits[which] ** 2 + added)

    def slow_scores(self, r: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Of shifts and drifts too small to see in one reading. Each ends as soon as a shorter mean is back."""
        scores, shorter = np.zeros(len(r)), np.nan_to_num(r)
        for which in range(1, len(self.limits)):
            means, limits = _means(r, WIDTHS[which]), self.limit(which, positions)
            scores, shorter = (
                np.fmax(scores, np.minimum(np.abs(means), 2 * shorter * np.sign(means)) / limits),
                means,
            )
        return scores


@stored
class Jumps:
    """How much a healthy channel changes over each number of steps."""

    lags: np.ndarray
    limits: np.ndarray
    wanders: bool

    @classmethod
    def fit(cls, r: np.ndarray, floor: float, doubt: float, wanders: bool) -> "Jumps":
        lags = 2 ** np.arange(max(int(np.log2(len(r) / 4)), 0) + 1)
        known = r[~np.isnan(r)]
        first = doubt * (1 + 9 / len(known)) * max(limit(np.diff(known)), floor)
        changes = (np.abs(r[lag:] - r[:-lag]) for lag in lags)
        usual = np.array(
            [np.quantile(one[~np.isnan(one)], 0.75) if (one >= 0).any() else 0 for one in changes]
        )
        # No faster than along a straight line.
        growth = np.minimum(
            usual / max(usual[0], np.quantile(np.abs(np.diff(known)), 0.75), 1e-300), lags
        ).clip(1)
        return cls(lags, first * np.maximum.accumulate(growth), wanders)

    def limit(self, steps: np.ndarray) -> np.ndarray:
        return np.interp(steps, self.lags, self.limits) * np.maximum(steps / self.lags[-1], 1) ** (
            0.5 * self.wanders
        )

    def scores(self, r: np.ndarray, faulty: np.ndarray, threshold: float) -> np.ndarray:
        """A jump is flagged until the channel is back, or could have drifted so far by itself.

        The jump back from a reading that is `faulty` is none.
        """
        steps = np.flatnonzero(~np.isnan(r))
        values, bad = r[steps], faulty[steps]
        own = np.append(0, np.abs(np.diff(values)) / self.limit(np.diff(steps)) * ~bad[:-1])[: len(steps)]
        if not self.wanders:
            own[1:] *= np.abs(values[1:]) > np.abs(values[:-1])
        resume = 0
        for first in np.flatnonzero(own > threshold):
            if first < resume:
                continue
            stop, reach, jump = first + 1, 16, values[first] - values[first - 1]
            while stop < len(steps):
                rows = slice(stop, stop + reach)
                away = (values[rows] - values[first - 1]) * np.sign(jump)
                # Once it has begun, a fault is held at two thirds of the limit, so that it does not flicker.
                held = 1.5 * away / self.limit(steps[rows] - steps[first - 1]) * (away > abs(jump) / 3)
                count = int(np.append(held <= threshold, True).argmax())
                own[stop : stop + count], stop, reach = held[:count], stop + count, 4 * reach
                if count < len(held):
                    back = abs(values[stop] - values[first - 1]) / self.limit(steps[stop] - steps[first - 1])
                    own[stop] = min(own[stop], back)
                    break
            resume = stop + (stop < len(steps) and own[stop] <= threshold)
        scores = np.zeros(len(r))
        scores[steps] = own
        return scores


@stored
class Normal:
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
        y, phases = healthy.y, healthy.phases
        by_clock = np.full(np.ptp(phases) + 1, np.nan)
        by_clock[phases - phases.min()] = y
        seasons, floor = fit_seasons(by_clock, int(phases.min()), periods), resolution(y)
        # A profile fits the readings that it was made from better than it will fit others.
        share = min(seasons.freedom / np.count_nonzero(~np.isnan(y)), 0.6)
        z, doubt = y - seasons(phases), ((1 + share) / (1 - share)) ** 0.5
        level = Level.fit(z, healthy.positions, floor, doubt)
        jumps = Jumps.fit(level.rest(z, healthy.positions), floor, doubt, level.wander > 0)
        return cls(seasons, level, jumps, Repeats.fit(y), scores={})

    def rest(self, readings: Readings) -> np.ndarray:
        """The channel without its seasons and its line."""
        return self.level.rest(readings.y - self.seasons(readings.phases), readings.positions)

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
            **({vectors.pretrained.recipe.name: X.shape[1]} if vectors else {}),
        }.items():
            weights[name], predicted = fit_ridge(X[rows, :width], change[rows])
            errors[name] = change[rows] - predicted
        self.scores = {name: float(np.abs(one).mean()) for name, one in errors.items()}
        self.chosen = forced or SEASONAL
        for name in () if forced else self.scores:
            self.chosen = name if self.scores[name] < CLEAR_GAIN * self.scores[self.chosen] else self.chosen
        if self.chosen in weights:
            self.weights = weights[self.chosen]
            # The limit of a jump allows for all that is unsure. This one is narrower as far as its errors are.
            ratio = limit(errors[self.chosen]) / max(limit(change[rows]), 1e-300)
            self.error_limit = max(self.jumps.limits[0] * ratio, resolution(healthy.y))

    def __call__(
        self, readings: Readings, vectors: StepVectors | None = None, threshold: float = 1.0
    ) -> np.ndarray:
        """Each reading's score, from itself and earlier readings. A fault's own readings mislead no other check."""
        r = self.rest(readings)
        scores = np.fmax(np.abs(r) / self.level.limit(0, readings.positions), self.repeats.scores(readings.y))
        scores = np.maximum(
            scores, self.jumps.scores(r, self.repeats.scores(readings.y) > threshold, threshold)
        )
        sound = np.where(scores > threshold, np.nan, r)
        scores = np.maximum(scores, self.level.slow_scores(sound, readings.positions))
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


@stored
class BorrowedDetector:
    """A detector of the benchmark. It cannot be saved, so it is fitted again from `values` after loading."""

    recipe: Recipe
    values: np.ndarray
    chosen: str
    scores: dict[str, float]

    @cached_property
    def fitted(self) -> tuple[Any, int, float]:
        from timesurl.tasks.anomaly import DEVIATIONS
        from timesurl.tasks.stationarity import differences_needed

        detector, order = self.recipe.create("anomaly"), differences_needed(self.values)
        x = self._standardised(self.values, order)
        # No labels are given, so a detector that alarms at their rate gets the rate of a single reading.
        detector.fit(x.copy(), np.arange(len(x)) == 0)
        if (threshold := getattr(detector, "threshold_", None)) is None:
            threshold = np.mean(scores := detector.score(x)) + DEVIATIONS * np.std(scores)
        return detector, order, float(threshold)

    def __call__(self, readings: Readings, vectors: None = None, threshold: float = 1.0) -> np.ndarray:
        from timesurl.tasks.interfaces import checked

        (detector, order, own), known = self.fitted, ~np.isnan(readings.y)
        scores = np.full(len(known), np.nan)
        if known.any():
            found = checked(
                detector.score(self._standardised(readings.y[known], order)), (known.sum(),), "score"
            )
            scores[known] = 1 + (found - own) / (abs(own) or 1)
        return scores

    def _standardised(self, y: np.ndarray, order: int) -> np.ndarray:
        y, known = (np.pad(np.diff(one, order), (min(order, len(one)), 0)) for one in (y, self.values))
        return ((y - known.mean()) / spread(known)).astype(np.float32)


def _means(r: np.ndarray, width: int) -> np.ndarray:
    """Over the steps up to each one. A missing value counts as 0."""
    sums = np.cumsum(np.nan_to_num(r))
    return np.where(np.isnan(r), np.nan, (sums - np.nan_to_num(shifted(sums, width))) / width)
