"""Comparing imputers of any kind, on gaps cut into a series' last rows, which none has learnt from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from timesurl.methods.imputation.filler import INTERPOLATION, REGRESSION, SEASONAL, fill_channels
from timesurl.methods.imputation.gaps import LENGTHS, gap_kinds, gap_lengths, kind_shares, random_gaps
from timesurl.methods.imputation.scaling import window_positions
from timesurl.methods.imputation.trials import ChannelTrials
from timesurl.model.arrays import interpolate
from timesurl.tasks.clock import Clock

# An eighth of the rows is held out, or up to a quarter where that would be fewer than `ENOUGH_ROWS`.
ENOUGH_ROWS, MOST_ROWS = 384, 3000
CONTEXT_ROWS = 200  # before the held-out ones, which the imputers may read
SCATTERED_SHARES = (0.25, 0.5)  # of the cells, hidden at random
N_KINDS = 2 * len(LENGTHS)

Impute = Callable[[np.ndarray, Sequence[Clock]], np.ndarray]


def held_out_from(values: np.ndarray) -> int:
    """The first row of (time, channels) that is held out. Rows without any value do not count."""
    rows = np.flatnonzero(~np.isnan(values).all(axis=1))
    count = min(max(len(rows) // 8, ENOUGH_ROWS), len(rows) // 4, MOST_ROWS)
    return int(rows[-count]) if count else len(values)


def kinds_of_cells(X: np.ndarray) -> np.ndarray:
    """The `gap_kinds` of the windows' cells, (windows, time, channels). They mean nothing for known cells."""
    helped = (~np.isnan(X)).any(axis=2, keepdims=True)
    return gap_kinds(gap_lengths(X), helped)


@dataclass(frozen=True)
class Holdout:
    """Copies of the end of a series, each with other gaps cut into its held-out rows."""

    truth: np.ndarray  # (time, channels)
    holed: np.ndarray  # (copies, time, channels)
    clock: Clock
    kinds: np.ndarray  # like `holed`; -1 where no known value was hidden

    @classmethod
    def cut(cls, values: np.ndarray, clock: Clock, seed: int, n_rounds: int = 1) -> Self:
        """A round hides scattered cells, and gaps of each range of lengths in single channels and in all."""
        split, generator = held_out_from(values), np.random.default_rng(seed)
        stop = np.flatnonzero(~np.isnan(values).all(axis=1))[-1] + 1
        start = max(split - CONTEXT_ROWS, 0)
        truth = values[start:stop]
        # The last row stays, so that every gap has two ends.
        shape = (max(stop - split - 1, 0), values.shape[1])
        masks = np.stack([mask for _ in range(n_rounds) for mask in _masks(shape, generator)])
        hidden = np.zeros((len(masks), *truth.shape), bool)
        hidden[:, split - start : split - start + shape[0]] = masks
        holed = np.where(hidden, np.nan, truth)
        kinds = np.where(hidden & ~np.isnan(truth), kinds_of_cells(holed), -1)
        return cls(truth, holed, clock[start:stop], kinds)

    def cells(self, channel: int, kind: int) -> tuple[np.ndarray, np.ndarray, int]:
        """An index into `holed` of one channel's hidden cells of one kind, in the order of time."""
        steps, copies = np.nonzero(np.equal(self.kinds[:, :, channel], kind).T)
        return copies, steps, channel

    def errors(self, impute: Impute) -> np.ndarray:
        """Each estimate less the truth, shaped like `holed`."""
        return impute(self.holed, [self.clock] * len(self.holed)) - self.truth

    def classical_errors(self, trials: Sequence[ChannelTrials]) -> dict[str, np.ndarray]:
        """Of the methods that any other is compared with. `trials` are of the rows that were not held out."""
        return {
            INTERPOLATION: interpolate(self.holed) - self.truth,
            SEASONAL: self.errors(by_rules(trials, SEASONAL)),
            REGRESSION: self.errors(by_rules(trials, REGRESSION)),
        }

    def scores(self, errors: dict[str, np.ndarray], values: np.ndarray) -> list[dict[str, float]]:
        """For each channel, each method's mean absolute error on gaps like those that `values` has."""
        own_kinds = kinds_of_cells(values[None])[0]
        scores: list[dict[str, float]] = []
        for channel, y in enumerate(values.T):
            cut = self.kinds[..., channel] >= 0
            kinds = self.kinds[..., channel][cut]
            if not len(kinds):
                scores.append({})
                continue
            weights = _weights_like(kinds, own_kinds[np.isnan(y), channel])
            scores.append(
                {name: float(weights @ np.abs(one[..., channel][cut])) for name, one in errors.items()}
            )
        return scores


def by_rules(trials: Sequence[ChannelTrials], method: str | None) -> Impute:
    """The classical method of this name; or, for None, the best one for each channel and kind of gap."""
    fillers = [one.filler(method) for one in trials]
    return lambda X, clocks: fill_channels(fillers, X, window_positions(X, clocks))


def _masks(shape: tuple[int, int], generator: np.random.Generator) -> list[np.ndarray]:
    """Flags for the cells to hide, each (time, channels)."""
    n_steps, n_channels = shape
    masks = [generator.random(shape) < share for share in SCATTERED_SHARES]
    for shortest, longest in LENGTHS:
        if n_steps < 12 * shortest:
            break
        longest = max(shortest, min(longest, n_steps // 8))
        apart = [random_gaps(n_steps, shortest, longest, generator) for _ in range(n_channels)]
        together = [random_gaps(n_steps, shortest, longest, generator)] * n_channels
        masks += [np.column_stack(apart), np.column_stack(together)]
    return masks


def _weights_like(kinds: np.ndarray, own_kinds: np.ndarray) -> np.ndarray:
    """A weight for each cut cell, such that each kind counts as much as among the channel's own gaps.

    A kind that was not cut passes its share to the nearest one that was.
    """
    cut, which, counts = np.unique(kinds, return_inverse=True, return_counts=True)
    nearest = np.abs(np.arange(N_KINDS)[:, None] - cut).argmin(axis=1)
    return (kind_shares(nearest[own_kinds], len(cut)) / counts)[which]
