"""Finding the lengths of a series' seasons."""

from collections.abc import Sequence

import numpy as np
from scipy.special import gammaincc

from timesurl.methods.series.arrays import bridged
from timesurl.methods.series.seasons import detrended, fit_seasons, harmonics

# The chance of seeing a season in noise. A period that was picked from the data must be far clearer.
CALENDAR_RISK, FOUND_RISK = 0.05, 1e-5
SEARCHED_STEPS = 20_000
FEWEST_SEARCHED = 12
MOST_MULTIPLES = 7


def find_periods(y: np.ndarray, calendar: Sequence[float], risk: float = CALENDAR_RISK) -> list[float]:
    """Those of the calendar's periods that the series keeps to, and one more if the rest still repeats."""
    periods: list[float] = []
    rest = y
    for period in calendar:
        if _p_value(rest, period) < risk:
            periods.append(period)
            rest = _without_seasons(y, periods)
    if periods and _roughness(rest, periods[0]) <= 1e-12 * np.nanvar(y):
        return periods
    found = _strongest_period(rest[-SEARCHED_STEPS:])
    if found is None or not _p_value(rest, found) < FOUND_RISK:
        return periods
    if not periods:
        return [found]
    # A known season that changes over time leaves peaks beside its own harmonics.
    is_harmonic = any(abs(one / found - max(round(one / found), 1)) < 0.05 for one in periods)
    together = sorted(periods if is_harmonic else [*periods, found])
    # And a cycle of its own, such as the tides', can pass for the calendar's in a short series.
    own = _strongest_period(y[-SEARCHED_STEPS:])
    if own is None:
        return together
    left_by_own, left_by_all = (_roughness(_without_seasons(y, some), own) for some in ([own], together))
    return [own] if left_by_own < 0.5 * left_by_all else together


def _without_seasons(y: np.ndarray, periods: Sequence[float]) -> np.ndarray:
    return y - fit_seasons(y, 0, periods)(np.arange(len(y)))


def _roughness(y: np.ndarray, period: float) -> float:
    """The mean square of what moves faster than this period."""
    return float(np.nanmean(detrended(y, period) ** 2))


def _p_value(y: np.ndarray, period: float) -> float:
    """Of so regular a course in a series with no such season: an F test of each harmonic, combined."""
    found = harmonics(y, 0, period)
    if found is None:
        return 1.0
    rounding = (1e-9 * period * np.nanmax(np.abs(y))) ** 2 + 1e-300  # which is no season
    degrees = found.n_cycles - 1
    ratios = np.abs(found.mean[1:]) ** 2 / (found.variance[1:] + rounding)
    surprises = degrees * np.log1p(ratios / degrees)  # the negative logarithm of each harmonic's p-value
    # Fisher's method, on the first harmonic, on the first six and on all.
    tests = [gammaincc(len(first), first.sum()) for first in (surprises[:1], surprises[:6], surprises)]
    return 2 * float(min(tests))


def _strongest_period(y: np.ndarray) -> float | None:
    """That of the spectrum's clearest peak, or the multiple of it which explains the series best."""
    from scipy.optimize import minimize_scalar  # only a fit needs it

    n_cycles = _spectral_peak(y)
    if n_cycles is None:
        return None
    peak, slack = len(y) / n_cycles, 0.1 / n_cycles  # the slack is the share by which the peak may be off

    def misfit(period: float) -> float:
        """What a profile leaves unexplained, with a penalty for the numbers that it takes."""
        seasons = fit_seasons(y, 0, [period])
        rest = _roughness(y - seasons(np.arange(len(y))), min(8 * peak, len(y) / 3))
        return rest / max(1 - seasons.freedom / len(y), 0.1) ** 2 + 1e-12 * np.nanvar(y)

    bounds = max(peak * (1 - slack), 2), max(peak * (1 + slack), 2)
    exact = minimize_scalar(misfit, bounds=bounds, options={"xatol": peak * slack / 300}).x
    best, least = None, np.inf
    for multiple in range(1, MOST_MULTIPLES + 1):
        if 2.9 * multiple * exact > len(y):
            break
        period = multiple * exact
        error = misfit(period)
        # A whole number is preferred where it does about as well.
        if abs(round(period) / period - 1) < 2 * slack:
            whole_error = misfit(round(period))
            if whole_error < error * (1 + 8 / len(y)):
                period, error = round(period), whole_error
        if error < 0.8 * least:
            best, least = float(period), error
    return best


def _spectral_peak(y: np.ndarray) -> float | None:
    """The frequency of the clearest peak, in cycles over the whole series, if one stands out."""
    from scipy.ndimage import median_filter  # only a fit needs it

    if np.count_nonzero(~np.isnan(y)) < FEWEST_SEARCHED:
        return None
    filled, time = bridged(y), np.arange(len(y))
    line = np.polyval(np.polyfit(time, filled, 1), time)
    tapered = (filled - line) * np.hanning(len(y) + 2)[1:-1] ** 0.5
    power = np.abs(np.fft.rfft(tapered)) ** 2
    background = median_filter(power, 21, mode="mirror") + 1e-12 * power.max() + 1e-300
    clear = np.flatnonzero(power > 10 * background)
    clear = clear[clear >= 3]  # a season comes round at least three times
    if not len(clear):
        return None
    # Of peaks that are alike, as a pulse's harmonics are, the slowest.
    slowest = clear[power[clear] >= power[clear].max() / 2][0]
    frequency = slowest + power[slowest : slowest + 2].argmax()
    for width in (1, 1 / 4):  # between the spectrum's whole frequencies, ever more finely
        nearby = frequency + np.linspace(-width, width, 9)
        heights = np.abs(np.exp(-2j * np.pi * np.outer(nearby / len(y), time)) @ tapered)
        frequency = nearby[heights.argmax()]
    return float(frequency)
