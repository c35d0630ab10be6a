"""The check for readings, and means of readings, that are far from a channel's usual level."""

import numpy as np

from timesurl.apply.detection.limits import DEVIATIONS, limit
from timesurl.methods.series.arrays import shifted
from timesurl.tasks.state import stored

WIDTHS = (1, 4, 16, 64)  # of the means whose level is watched
BLOCKS = 16  # into which the healthy span is cut, to see whether its level wanders


@stored
class Level:
    """The line about which a channel without its seasons stays, and how far its means stray from it."""

    centre: float
    slope: float
    middle: float  # the healthy span's middle position, and its length
    length: float
    wander: float  # the variance that each step adds, where the level is a random walk
    pace: float  # by how much per step the level may leave the line, where it moves at all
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
        noise = (
            1.57 * (limit(np.diff(z[known])) / DEVIATIONS) ** 2 / 2 / len(blocks[0])
        )  # in a block's median
        wander = far / (4 * length / BLOCKS) if far > max(1.5 * near, 4 * noise) else 0.0
        pace = 2 * abs(slope) + 3 * far**0.5 / (length / 4) if wander else abs(slope) / 4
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
        return cls(centre, slope, middle, length, wander, pace, limits)

    def rest(self, z: np.ndarray, positions: np.ndarray) -> np.ndarray:
        return z - self.centre - self.slope * (positions - self.middle)

    def limit(self, which: int, positions: np.ndarray) -> np.ndarray:
        """It widens with the distance from the healthy span, as far as the level is not steady."""
        away = (np.abs(positions - self.middle) - self.length / 2).clip(0)
        added = DEVIATIONS**2 * self.wander * (away + self.length / 6) + (self.pace * away) ** 2
        return np.sqrt(self.limits[which] ** 2 + added)

    def slow_scores(self, r: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Of shifts and drifts too small for one reading. Each ends as soon as a shorter mean is back."""
        scores, shorter = np.zeros(len(r)), np.nan_to_num(r)
        for which in range(1, len(self.limits)):
            means, limits = _means(r, WIDTHS[which]), self.limit(which, positions)
            scores, shorter = (
                np.fmax(scores, np.minimum(np.abs(means), 2 * shorter * np.sign(means)) / limits),
                means,
            )
        return scores


def _means(r: np.ndarray, width: int) -> np.ndarray:
    """Over the steps up to each one. A missing value counts as 0."""
    sums = np.cumsum(np.nan_to_num(r))
    return np.where(np.isnan(r), np.nan, (sums - np.nan_to_num(shifted(sums, width))) / width)
