"""How far healthy values stray, measured so that a few faults among them do not hide later ones."""

import numpy as np

from timesurl.methods.series.arrays import runs
from timesurl.tasks.state import stored

DEVIATIONS = 5  # the limit, for errors with a normal distribution


def limit(errors: np.ndarray) -> float:
    """The size that healthy errors should pass less than once in a hundred thousand.

    The tail between their 90th and 99th percentiles is carried on, so a heavier tail gives a wider limit.
    """
    if not len(sizes := np.abs(errors[~np.isnan(errors)])):
        return np.inf
    half, most = np.quantile(sizes, [0.5, 0.9])
    far = sizes > most + 6 * (most - half)
    if len(runs(far)[0]) <= 3 + len(sizes) / 200:  # more would be the channel's own habit
        sizes = sizes[~far]
    half, most, nearly_all = np.quantile(sizes, [0.5, 0.9, 0.99])
    return float(max(nearly_all + 2.6 * (nearly_all - most), DEVIATIONS * half / 0.6745))


def resolution(y: np.ndarray) -> float:
    """A change no larger than the sensor's own steps is no fault. On a constant channel, any change is."""
    known = y[~np.isnan(y)]
    values, counts = np.unique(known, return_counts=True)
    apart = np.diff(values)
    finest = apart.min() if len(apart) > 1 or (len(apart) and counts.min() > 3) else 0
    return float(
        max(1.5 * finest, 0.01 * np.median(np.abs(np.diff(known))), 1e-9 * np.median(np.abs(known)), 1e-100)
    )


@stored
class Repeats:
    """For how many readings a healthy channel keeps exactly one value."""

    resting: float  # the value that it most often keeps, such as 0 at night
    at_rest: float
    elsewhere: float

    @classmethod
    def fit(cls, y: np.ndarray) -> "Repeats":
        values, lengths = _runs_of_equals(y[~np.isnan(y)])
        kept, counts = np.unique(values[lengths > 1], return_counts=True)
        resting = kept[counts.argmax()] if counts.max(initial=0) >= 3 else np.nan
        if len(values) < 8:  # a setting that is seldom changed
            return cls(resting, np.inf, np.inf)
        return cls(resting, _longest(lengths[values == resting]), _longest(lengths[values != resting]))

    def scores(self, y: np.ndarray) -> np.ndarray:
        known = ~np.isnan(y)
        values, lengths = _runs_of_equals(y[known])
        so_far = np.arange(known.sum()) - (lengths.cumsum() - lengths).repeat(lengths)
        scores = np.zeros(len(y))
        scores[known] = so_far / np.where(values == self.resting, self.at_rest, self.elsewhere).repeat(
            lengths
        )
        return scores


def _runs_of_equals(known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    starts = np.flatnonzero(np.diff(known, prepend=np.nan) != 0)
    return known[starts], np.diff(starts, append=len(known))


def _longest(lengths: np.ndarray) -> float:
    """The two longest runs may themselves be faults."""
    if len(lengths) < 3:
        return np.inf
    usual = np.sort(lengths)[-3]
    chance = 1 - len(lengths) / (np.minimum(lengths, usual).sum() + 1)  # that a reading repeats the last
    return float(max(2.5 * usual, np.log(1e-6) / np.log(chance), 5))
