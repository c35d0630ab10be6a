"""What a channel can be, and keeping its estimates to that."""

from typing import Self

import numpy as np

from timesurl.methods.imputation.gaps import Gaps, nearest_known
from timesurl.tasks.state import stored

FEWEST_VALUES = 11  # from which a channel is taken for a meter or a switch
MARGIN = 0.1  # of the range of its values, by which an estimate may leave that range
SATURATED = 0.02  # a channel that spends this share of its time at its maximum goes no higher


@stored
class ValueLimits:
    """The range of a channel's values, and whether it is a meter or a switch."""

    low: float
    high: float
    monotone: bool  # whether each gap's values lie between its ends
    direction: int  # 1 if it is known to rise and never to fall, -1 for the reverse, and else 0
    levels: np.ndarray  # the only values that it takes, if those are one or two

    @classmethod
    def fit(cls, y: np.ndarray) -> Self:
        known = y[~np.isnan(y)]
        if not len(known):
            return cls(-np.inf, np.inf, False, 0, known)
        least, most = known.min(), known.max()
        low, high = least - MARGIN * (most - least), most + MARGIN * (most - least)
        if least >= 0:
            low = max(low, 0)
        if np.mean(known == most) > SATURATED:
            high = most
        if len(known) < FEWEST_VALUES:
            return cls(low, high, False, 0, known[:0])
        changes, levels = np.diff(known), np.unique(known)
        monotone = bool((changes >= 0).all() or (changes <= 0).all())
        direction = int(np.sign(known[-1] - known[0])) if monotone else 0
        return cls(low, high, monotone, direction, levels if len(levels) <= 2 else known[:0])

    def in_range(self, filled: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Estimates of the windows `y`, clipped to the channel's range, which a window's own values widen."""
        low = np.fmin(self.low, np.fmin.reduce(y, axis=1, keepdims=True))
        high = np.fmax(self.high, np.fmax.reduce(y, axis=1, keepdims=True))
        return filled.clip(low, high)

    def apply(self, filled: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The windows `y`, with the estimates of `filled` in their gaps, as far as those are possible.

        A gap at a window's start or end may follow a trend out of the channel's range, but not below 0 if
        nothing has been negative.
        """
        missing, gaps = np.isnan(y), Gaps.of(y)
        inner = self.in_range(filled, y).take(gaps.cells)
        if self.monotone:
            inner = inner.clip(*np.sort([y.take(gaps.before), y.take(gaps.after)], axis=0))
        signed = (self.low < 0) | (y < 0).any(axis=1, keepdims=True)
        filled = np.where(missing, np.where(signed, filled, filled.clip(0)), y)
        filled.put(gaps.cells, inner)
        if self.direction:
            filled = self._never_turning(filled, y, gaps)
        if len(self.levels):
            keeps_to_levels = (missing | np.isin(y, self.levels)).all(axis=1, keepdims=True)
            nearest = self.levels[np.abs(filled[..., None] - self.levels).argmin(axis=2)]
            filled = np.where(keeps_to_levels, nearest, filled)
        return filled

    def _never_turning(self, filled: np.ndarray, y: np.ndarray, gaps: Gaps) -> np.ndarray:
        """Each gap's values in order from one end to the other, and the edges in the meter's direction."""
        inner = filled.take(gaps.cells)
        slopes = np.sign(y.take(gaps.after) - y.take(gaps.before))
        filled.put(gaps.cells, inner[np.lexsort([slopes * inner, gaps.before])])

        steps, (before, after) = np.arange(y.shape[1]), nearest_known(y)
        rising = self.direction * filled
        from_last_known = steps >= before[:, -1:]
        highest_yet = np.maximum.accumulate(np.where(from_last_known, rising, -np.inf), axis=1)
        rising = np.where(from_last_known, highest_yet, rising)
        to_first_known = steps <= after[:, :1]
        lowest_ahead = np.minimum.accumulate(np.where(to_first_known, rising, np.inf)[:, ::-1], axis=1)
        return self.direction * np.where(to_first_known, lowest_ahead[:, ::-1], rising)
