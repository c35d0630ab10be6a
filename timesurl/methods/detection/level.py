"""The check for readings, and means of readings, that are far from a channel's usual level."""

import numpy as np

from timesurl.methods.detection.limits import DEVIATIONS, limit
from timesurl.methods.series.arrays import shifted
from timesurl.tasks.state import stored

WIDTHS = (1, 4, 16, 64)  # of the means whose level is watched
BLOCKS = 16  # into which the healthy span is cut, to see whether its level wanders
MEDIAN_VARIANCE = 1.57  # of a sample's median, as a multiple of that of its mean


@stored
class Level:
    """The line about which a channel without its seasons stays, and how far its means stray from it."""

    centre: float
    slope: float
    middle: float  # the healthy span's middle position
    length: float  # and its length
    wander: float  # the variance that each step adds, where the level is a random walk
    pace: float  # by how much per step the level may leave the line, where it moves at all
    limits: list[float]  # for each of `WIDTHS` that the span is long enough to measure

    @classmethod
    def fit(cls, z: np.ndarray, positions: np.ndarray, floor: float, inflation: float) -> "Level":
        """`z` has no seasons. No limit is below `floor`, and each is widened by the factor `inflation`."""
        known = np.flatnonzero(~np.isnan(z))
        middle, length = positions[known].mean(), float(np.ptp(positions[known]) + 1)
        blocks = np.array_split(known, BLOCKS)
        block_size = len(blocks[0])
        medians = np.array([np.median(z[block]) for block in blocks])
        places = np.array([positions[block].mean() for block in blocks])

        slope = _steady_slope(places, medians)
        medians = medians - slope * (places - middle)
        residuals = z - slope * (positions - middle)
        centre = np.nanmedian(residuals)
        residuals -= centre

        # A level wanders if blocks differ more the further apart they are, and by more than their noise.
        near, far = (np.mean((medians[lag:] - medians[:-lag]) ** 2) for lag in (1, 4))
        noise = MEDIAN_VARIANCE * (limit(np.diff(z[known])) / DEVIATIONS) ** 2 / 2 / block_size
        if far > max(1.5 * near, 4 * noise):
            wander, pace = far / (4 * length / BLOCKS), 2 * abs(slope) + 3 * far**0.5 / (length / 4)
        else:
            wander, pace = 0.0, abs(slope) / 4

        one_reading = max(limit(residuals), floor)
        clipped = residuals.clip(-one_reading, one_reading)
        # Neighbouring values are alike, so the span holds fewer independent ones than readings.
        memory = max(1, block_size * np.var(medians) / (MEDIAN_VARIANCE * (one_reading / DEVIATIONS) ** 2))
        limits = []
        for width in WIDTHS:
            if width == 1 or 8 * width <= len(known):
                measured = max(limit(_trailing_means(clipped, width)), one_reading / width**0.5, floor)
                limits.append(inflation * (1 + 9 * max(width, memory) / len(known)) * measured)
        return cls(centre, slope, middle, length, wander, pace, limits)

    def residuals(self, z: np.ndarray, positions: np.ndarray) -> np.ndarray:
        return z - self.centre - self.slope * (positions - self.middle)

    def limit(self, which: int, positions: np.ndarray) -> np.ndarray:
        """On the mean over `WIDTHS[which]` readings.

        It widens with the distance from the healthy span, as far as the level is not steady.
        """
        away = (np.abs(positions - self.middle) - self.length / 2).clip(min=0)
        added = DEVIATIONS**2 * self.wander * (away + self.length / 6) + (self.pace * away) ** 2
        return np.sqrt(self.limits[which] ** 2 + added)

    def slow_scores(self, residuals: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Of shifts and drifts too small for one reading. Each ends as soon as a shorter mean is back."""
        scores = np.zeros(len(residuals))
        shorter = np.nan_to_num(residuals)
        for which in range(1, len(self.limits)):
            means = _trailing_means(residuals, WIDTHS[which])
            shift = np.minimum(np.abs(means), 2 * shorter * np.sign(means))
            scores = np.fmax(scores, shift / self.limit(which, positions))
            shorter = means
        return scores


def _steady_slope(places: np.ndarray, medians: np.ndarray) -> float:
    """That of the blocks' trend line, or 0 unless they keep to the line or all move its way."""
    line = np.polyfit(places, medians, 1)
    straight = np.std(medians - np.polyval(line, places)) < 0.15 * np.std(medians)
    slopes = np.diff(medians) / np.diff(places)
    return line[0] if straight or abs(slopes.mean()) > slopes.std() else 0.0


def _trailing_means(residuals: np.ndarray, width: int) -> np.ndarray:
    """Over the steps up to each one. A missing value counts as 0."""
    sums = np.cumsum(np.nan_to_num(residuals))
    means = (sums - np.nan_to_num(shifted(sums, width))) / width
    return np.where(np.isnan(residuals), np.nan, means)
