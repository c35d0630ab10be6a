"""What is normal for one channel, and how far each reading is from it. The limit has a score of 1."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from timesurl.methods.detection.jumps import Jumps
from timesurl.methods.detection.level import Level
from timesurl.methods.detection.limits import resolution
from timesurl.methods.detection.repeats import Repeats
from timesurl.methods.series.adjustment import log_gain, softened_log
from timesurl.methods.series.seasons import Seasons, fit_seasons
from timesurl.tasks.clock import Clock
from timesurl.tasks.state import stored


@dataclass(frozen=True)
class Readings:
    y: np.ndarray  # NaN where one is missing
    positions: np.ndarray
    phases: np.ndarray  # the positions by the local clock, which seasons follow

    @classmethod
    def of(cls, y: np.ndarray, clock: Clock) -> "Readings":
        return cls(np.asarray(y, dtype=float), clock.positions(len(y)), clock.local_positions(len(y)))

    def until(self, stop: int) -> "Readings":
        return Readings(self.y[:stop], self.positions[:stop], self.phases[:stop])

    def without(self, flagged: np.ndarray) -> "Readings":
        return replace(self, y=np.where(flagged, np.nan, self.y))


@stored
class Normal:
    floor: float  # of the logarithm, which is taken where swings clearly grow with the level; or 0
    seasons: Seasons
    level: Level
    jumps: Jumps
    repeats: Repeats

    @classmethod
    def fit(cls, healthy: Readings, periods: Sequence[float]) -> "Normal":
        log_floor = np.nanmin(healthy.y) / 2 if _suits_logarithms(healthy.y, periods) else 0.0
        y, phases = softened_log(healthy.y, log_floor), healthy.phases
        by_local_clock = np.full(np.ptp(phases) + 1, np.nan)
        by_local_clock[phases - phases.min()] = y
        seasons = fit_seasons(by_local_clock, int(phases.min()), periods)
        # A profile fits the readings that it was made from better than it will fit others.
        fitted_share = min(seasons.freedom / np.count_nonzero(~np.isnan(y)), 0.6)
        inflation = ((1 + fitted_share) / (1 - fitted_share)) ** 0.5
        z, least_limit = y - seasons(phases), resolution(y)
        level = Level.fit(z, healthy.positions, least_limit, inflation)
        jumps = Jumps.fit(level.residuals(z, healthy.positions), least_limit, inflation, level.wander > 0)
        return cls(log_floor, seasons, level, jumps, Repeats.fit(healthy.y))

    def residuals(self, readings: Readings) -> np.ndarray:
        """The channel without its seasons and its trend line."""
        z = softened_log(readings.y, self.floor) - self.seasons(readings.phases)
        return self.level.residuals(z, readings.positions)

    def judge(self, readings: Readings, threshold: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
        """Each reading's score, from itself and earlier ones; and the residuals of the sound readings.

        Those that a sudden fault has spoilt are NaN there, so that they mislead no slower check.
        """
        residuals = self.residuals(readings)
        stuck = self.repeats.scores(readings.y)
        far = np.abs(residuals) / self.level.limit(0, readings.positions)
        jumps = self.jumps.scores(residuals, stuck > threshold, threshold)
        sudden = np.maximum(np.fmax(far, stuck), jumps)

        sound = np.where(sudden > threshold, np.nan, residuals)
        shifts = self.level.slow_scores(sound, readings.positions)
        ramps = self.jumps.ramp_scores(sound, self.level.pace, threshold)
        scores = np.max([sudden, shifts, ramps], axis=0)
        return np.where(np.isnan(residuals), np.nan, scores), sound


def _suits_logarithms(y: np.ndarray, periods: Sequence[float]) -> bool:
    known = y[~np.isnan(y)]
    is_count = not (known % 1).any()
    positive = known.min() > (10 if is_count else 0)  # a small count may yet be 0
    return bool(positive and known.max() > 1.3 * known.min() and log_gain(y, 0, periods) > 1.05)
