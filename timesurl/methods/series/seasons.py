"""Finding a series' periods, and its usual course over each."""

from collections.abc import Sequence

import numpy as np
from scipy.special import gammaincc

from timesurl.methods.series.arrays import bridged, running_mean
from timesurl.tasks.state import stored

# The chance of seeing a season in noise. A period that was picked from the data must be far clearer.
CALENDAR_RISK, FOUND_RISK = 0.05, 1e-5
SEARCHED_STEPS = 20_000


@stored
class Seasons:
    """A profile is one period's usual departures from the trend, at equal distances from position 0 on."""

    periods: list[float]
    profiles: list[np.ndarray]
    freedom: float = 0.0  # how many numbers the profiles in effect took from the data

    def __call__(self, positions: np.ndarray) -> np.ndarray:
        total = np.zeros(positions.shape)
        for period, profile in zip(self.periods, self.profiles, strict=True):
            places = positions * (len(profile) / period) % len(profile)
            total += np.interp(places, np.arange(len(profile) + 1), np.append(profile, profile[0]))
        return total

    @property
    def main(self) -> int:
        """The period with the largest swings, in whole steps, or 1."""
        return round(self.periods[np.argmax([one.std() for one in self.profiles])]) if self.periods else 1


def fit_seasons(y: np.ndarray, start: int, periods: Sequence[float], recent: bool = False) -> Seasons:
    """`y` begins at position `start`. With `recent`, later cycles count more."""
    seasons, positions = Seasons([], []), start + np.arange(len(y))
    for period in periods:
        memory = max(5, len(y) / period / 4) if recent else np.inf  # cycles over which a weight falls by e
        if (found := _harmonics(y - seasons(positions), start, period, memory)) is None:
            continue
        mean, noise, _ = found
        # Each harmonic is kept as far as it stands out from its own scatter between the cycles.
        power = np.abs(mean) ** 2
        kept = (1 - running_mean(noise, 3) / np.maximum(power, 1e-300)).clip(0) * (np.arange(len(mean)) > 0)
        seasons.periods.append(period)
        seasons.profiles.append(np.fft.irfft(mean * kept, round(period)))
        seasons.freedom += 2 * kept.sum()
    return seasons


def find_periods(y: np.ndarray, calendar: Sequence[float], risk: float = CALENDAR_RISK) -> list[float]:
    """Those of the calendar's periods that the series keeps to, and one more if the rest still repeats."""
    periods: list[float] = []
    rest = y
    for period in calendar:
        if _chance(rest, period) < risk:
            periods.append(period)
            rest = _without(y, periods)
    if periods and _roughness(rest, periods[0]) <= 1e-12 * np.nanvar(y):
        return periods
    found = _found_period(rest[-SEARCHED_STEPS:])
    if not (found and _chance(rest, found) < FOUND_RISK):
        return periods
    # A known season that changes over time leaves peaks beside its own harmonics.
    known = any(abs(one / found - max(round(one / found), 1)) < 0.05 for one in periods)
    both = sorted(periods + [found] * (not known))
    # And a cycle of its own, such as the tides', can pass for the calendar's in a short series.
    own = periods and _found_period(y[-SEARCHED_STEPS:])
    alone = own and _roughness(_without(y, [own]), own) < 0.5 * _roughness(_without(y, both), own)
    return [own] if own and alone else both


def _without(y: np.ndarray, periods: Sequence[float]) -> np.ndarray:
    return y - fit_seasons(y, 0, periods)(np.arange(len(y)))


def _roughness(y: np.ndarray, period: float) -> float:
    return float(np.nanmean(_detrended(y, period) ** 2))


def _found_period(y: np.ndarray) -> float | None:
    """The spectrum's clearest peak, or that multiple of it which explains the series best."""
    from scipy.ndimage import median_filter  # only a fit needs these
    from scipy.optimize import minimize_scalar

    if np.count_nonzero(~np.isnan(y)) < 12:
        return None
    filled, time = bridged(y), np.arange(len(y))
    filled = (filled - np.polyval(np.polyfit(time, filled, 1), time)) * np.hanning(len(y) + 2)[1:-1] ** 0.5
    power = np.abs(np.fft.rfft(filled)) ** 2
    around = median_filter(power, 21, mode="mirror") + 1e-12 * power.max() + 1e-300
    clear = np.flatnonzero((power > 10 * around) & (np.arange(len(power)) >= 3))
    if not len(clear):
        return None
    # Of peaks that are alike, as a pulse's harmonics are, the slowest.
    first = clear[(power[clear] >= power[clear].max() / 2).argmax()]
    cycles = first + power[first : first + 2].argmax() + np.linspace(-1, 1, 9)
    for width in (1 / 4, 1 / 16):
        heights = np.abs(np.exp(-2j * np.pi * np.outer(cycles / len(y), time)) @ filled)
        cycles = cycles[heights.argmax()] + np.linspace(-width, width, 9)
    peak = len(y) / cycles[4]

    def misfit(period: float) -> float:
        seasons = fit_seasons(y, 0, [period])
        rest = _roughness(y - seasons(time), min(8 * peak, len(y) / 3))
        return rest / max(1 - seasons.freedom / len(y), 0.1) ** 2 + 1e-12 * np.nanvar(y)

    slack = 0.1 / cycles[4]  # the share by which the peak may be off
    exact = minimize_scalar(
        misfit,
        bounds=(max(peak * (1 - slack), 2), max(peak * (1 + slack), 2)),
        options={"xatol": peak * slack / 300},
    ).x
    best, least = None, np.inf
    for period in (multiple * exact for multiple in range(1, 8) if 2.9 * multiple * exact <= len(y)):
        error = misfit(period)
        # A whole number is preferred where it does about as well.
        if abs(round(period) / period - 1) < 2 * slack and (whole := misfit(round(period))) < error * (
            1 + 8 / len(y)
        ):
            period, error = round(period), whole
        if error < 0.8 * least:
            best, least = float(period), error
    return best


def _chance(y: np.ndarray, period: float) -> float:
    """Of so regular a course in a series with no such season: an F test of each harmonic, combined."""
    if (found := _harmonics(y, 0, period, np.inf)) is None:
        return 1.0
    mean, noise, cycles = found
    floor = (1e-9 * period * np.nanmax(np.abs(y))) ** 2 + 1e-300  # rounding errors are no season
    surprise = (cycles - 1) * np.log1p(np.abs(mean[1:]) ** 2 / (noise[1:] + floor) / (cycles - 1))
    tests = [gammaincc(len(first), first.sum()) for first in (surprise[:1], surprise[:6], surprise)]
    return 2 * float(min(tests))


def _harmonics(
    y: np.ndarray, start: int, period: float, memory: float
) -> tuple[np.ndarray, np.ndarray, float] | None:
    """Each harmonic's mean over the cycles, that mean's variance, and the number of cycles."""
    if np.count_nonzero(~np.isnan(y)) < max(1.95 * period, 6):
        return None
    size, departures = round(period), _detrended(y, period)
    places = np.arange(start // period * size, (start + len(y)) // period * size + size) * (period / size)
    cycles = np.interp(places, start + np.arange(len(y)), departures, np.nan, np.nan).reshape(-1, size)
    weights = ~np.isnan(cycles) * np.exp(-np.arange(len(cycles))[::-1, None] / memory)
    seen = weights.any(axis=0)
    if (count := np.count_nonzero(weights) / max(seen.sum(), 1)) < 1.5:
        return None
    total = weights.sum(axis=0)[seen]
    usual = np.interp(
        np.arange(size), np.flatnonzero(seen), np.nansum(weights * cycles, axis=0)[seen] / total, period=size
    )
    scatter = (np.abs(np.fft.rfft(np.nan_to_num(cycles - usual))) ** 2).sum(axis=0) / (count - 1)
    return np.fft.rfft(usual), scatter * np.mean((weights**2).sum(axis=0)[seen] / total**2), count


def _detrended(y: np.ndarray, period: float) -> np.ndarray:
    """Less its mean over the period around each step, and NaN beside a long gap, where that is unknown."""
    width, filled = max(round(period), 2), bridged(y)
    sums = np.cumsum(np.append(0, filled - filled[0]))
    trend = filled[0] + (sums[width:] - sums[:-width]) / width
    if len(trend) < 2:
        return y - filled.mean()
    # The first and last half periods continue the trend's line.
    reach, middles = min(width, len(trend) - 1), np.arange(len(trend)) + (width - 1) / 2
    before, after = (trend[0] - trend[reach]) / reach, (trend[-1] - trend[-1 - reach]) / reach
    trend = np.interp(
        np.arange(len(y)),
        np.concatenate([[middles[0] - width], middles, [middles[-1] + width]]),
        np.concatenate([[trend[0] + width * before], trend, [trend[-1] + width * after]]),
    )
    if not (missing := np.isnan(y)).any():
        return y - trend
    in_long_gap = running_mean(missing.astype(float), max(width // 4, 3) | 1) > 0.999
    unsure = running_mean(in_long_gap.astype(float), width | 1) > 1e-9
    return np.where(unsure, np.nan, y - trend) if (~unsure & ~missing).sum() >= 2 * width else y - trend
