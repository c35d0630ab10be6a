"""A series' usual course over each of its seasons."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from timesurl.methods.series.arrays import bridged, running_mean
from timesurl.tasks.state import stored


@stored
class Seasons:
    """A profile is one period's usual departures from the trend, at equal distances from position 0 on."""

    periods: list[float]
    profiles: list[np.ndarray]
    freedom: float = 0.0  # how many numbers the profiles in effect took from the data

    def __call__(self, positions: np.ndarray) -> np.ndarray:
        """The sum of the profiles at these positions."""
        total = np.zeros(positions.shape)
        for period, profile in zip(self.periods, self.profiles, strict=True):
            places = positions * (len(profile) / period) % len(profile)
            closed = np.append(profile, profile[0])
            total += np.interp(places, np.arange(len(closed)), closed)
        return total

    @property
    def main(self) -> int:
        """The period with the largest swings, in whole steps, or 1."""
        if not self.periods:
            return 1
        swings = [profile.std() for profile in self.profiles]
        return round(self.periods[np.argmax(swings)])


class Harmonics(NamedTuple):
    """The Fourier coefficients of a season's mean cycle."""

    mean: np.ndarray
    variance: np.ndarray  # of each mean, from its scatter between the cycles
    n_cycles: float


def fit_seasons(y: np.ndarray, start: int, periods: Sequence[float], recent: bool = False) -> Seasons:
    """`y` begins at position `start`. With `recent`, later cycles count more."""
    seasons, positions = Seasons([], []), start + np.arange(len(y))
    for period in periods:
        memory = max(5, len(y) / period / 4) if recent else np.inf
        found = harmonics(y - seasons(positions), start, period, memory)
        if found is None:
            continue
        # Each harmonic is kept as far as it stands out from its own scatter between the cycles.
        power = np.maximum(np.abs(found.mean) ** 2, 1e-300)
        kept = (1 - running_mean(found.variance, 3) / power).clip(min=0)
        kept[0] = 0  # the level is no part of a season
        seasons.periods.append(period)
        seasons.profiles.append(np.fft.irfft(found.mean * kept, round(period)))
        seasons.freedom += 2 * kept.sum()
    return seasons


def harmonics(y: np.ndarray, start: int, period: float, memory: float = np.inf) -> Harmonics | None:
    """None with too few cycles. A cycle's weight falls by a factor of e over `memory` cycles."""
    if np.count_nonzero(~np.isnan(y)) < max(1.95 * period, 6):
        return None
    cycles = _cycles(detrended(y, period), start, period)
    size = cycles.shape[1]
    ages = np.arange(len(cycles))[::-1, None]
    weights = ~np.isnan(cycles) * np.exp(-ages / memory)
    seen = weights.any(axis=0)  # the places in the cycle that have a value
    n_cycles = np.count_nonzero(weights) / max(seen.sum(), 1)
    if n_cycles < 1.5:
        return None
    totals = weights.sum(axis=0)[seen]
    means = np.nansum(weights * cycles, axis=0)[seen] / totals
    usual = np.interp(np.arange(size), np.flatnonzero(seen), means, period=size)
    departures = np.fft.rfft(np.nan_to_num(cycles - usual))
    scatter = (np.abs(departures) ** 2).sum(axis=0) / (n_cycles - 1)
    share_in_mean = np.mean((weights**2).sum(axis=0)[seen] / totals**2)
    return Harmonics(np.fft.rfft(usual), scatter * share_in_mean, n_cycles)


def detrended(y: np.ndarray, period: float) -> np.ndarray:
    """Less its mean over the period around each step, and NaN beside a long gap, where that is unknown."""
    width = max(round(period), 2)
    if len(y) <= width:
        return y - bridged(y).mean()
    departures = y - _trend(bridged(y), width)
    missing = np.isnan(y)
    if not missing.any():
        return departures
    long_gap = max(width // 4, 3) | 1  # odd, as a running mean needs
    in_long_gap = running_mean(missing.astype(float), long_gap) > 0.999
    unsure = running_mean(in_long_gap.astype(float), width | 1) > 1e-9
    enough_left = (~unsure & ~missing).sum() >= 2 * width
    return np.where(unsure, np.nan, departures) if enough_left else departures


def _cycles(y: np.ndarray, start: int, period: float) -> np.ndarray:
    """(cycles, round(period)): the series resampled to a cycle a row, with NaN outside it."""
    size = round(period)
    first, last = start // period, (start + len(y)) // period
    places = np.arange(first * size, last * size + size) * (period / size)
    return np.interp(places, start + np.arange(len(y)), y, left=np.nan, right=np.nan).reshape(-1, size)


def _trend(filled: np.ndarray, width: int) -> np.ndarray:
    """The centred mean over `width` steps. In the first and last half of that, it continues its line."""
    sums = np.cumsum(np.append(0, filled - filled[0]))
    means = filled[0] + (sums[width:] - sums[:-width]) / width
    middles = np.arange(len(means)) + (width - 1) / 2
    reach = min(width, len(means) - 1)
    backwards, forwards = (means[0] - means[reach]) / reach, (means[-1] - means[-1 - reach]) / reach
    places = np.concatenate([[middles[0] - width], middles, [middles[-1] + width]])
    values = np.concatenate([[means[0] + width * backwards], means, [means[-1] + width * forwards]])
    return np.interp(np.arange(len(filled)), places, values)
