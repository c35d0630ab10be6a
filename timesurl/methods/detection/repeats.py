"""The check for a stuck sensor, which repeats one value for far longer than it did when healthy."""

import numpy as np

from timesurl.tasks.state import stored

FEWEST_CHANGES = 8  # a channel with fewer is a setting that is seldom changed


@stored
class Repeats:
    """For how many readings a healthy channel keeps exactly one value."""

    resting: float  # the value that it most often keeps, such as 0 at night
    at_rest: float  # the limit for that value
    elsewhere: float  # and for any other

    @classmethod
    def fit(cls, y: np.ndarray) -> "Repeats":
        values, lengths = _runs_of_equals(y[~np.isnan(y)])
        repeated, counts = np.unique(values[lengths > 1], return_counts=True)
        resting = repeated[counts.argmax()] if counts.max(initial=0) >= 3 else np.nan
        if len(values) < FEWEST_CHANGES:
            return cls(resting, np.inf, np.inf)
        at_rest = values == resting
        return cls(resting, _longest_healthy(lengths[at_rest]), _longest_healthy(lengths[~at_rest]))

    def scores(self, y: np.ndarray) -> np.ndarray:
        """How often each reading's value has been repeated so far, as a share of the limit."""
        known = ~np.isnan(y)
        values, lengths = _runs_of_equals(y[known])
        run_starts = lengths.cumsum() - lengths
        repeats = np.arange(known.sum()) - run_starts.repeat(lengths)
        limits = np.where(values == self.resting, self.at_rest, self.elsewhere)
        scores = np.zeros(len(y))
        scores[known] = repeats / limits.repeat(lengths)
        return scores


def _runs_of_equals(known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each run's value, and its length."""
    starts = np.flatnonzero(np.diff(known, prepend=np.nan) != 0)
    return known[starts], np.diff(starts, append=len(known))


def _longest_healthy(lengths: np.ndarray) -> float:
    """The limit on a run's length. The two longest runs may themselves be faults."""
    if len(lengths) < 3:
        return np.inf
    usual = np.sort(lengths)[-3]
    chance_of_repeat = 1 - len(lengths) / (np.minimum(lengths, usual).sum() + 1)
    once_in_a_million = np.log(1e-6) / np.log(chance_of_repeat)
    return float(max(2.5 * usual, once_in_a_million, 5))
