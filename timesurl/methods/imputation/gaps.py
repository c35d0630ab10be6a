"""The gaps of one channel. Its windows are (windows, time), with NaN, and no window ever reads another."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from timesurl.methods.series.arrays import bridged

LENGTHS = ((1, 1), (2, 4), (5, 16), (17, 64), (65, 256))  # the ranges of lengths that are told apart


@dataclass(frozen=True)
class Gaps:
    """The missing cells that lie between two known values. Each is an index into the flattened windows."""

    cells: np.ndarray
    before: np.ndarray  # for each, the known cell before its gap
    after: np.ndarray

    @classmethod
    def of(cls, y: np.ndarray) -> Self:
        length = y.shape[1]
        before, after = nearest_known(y)
        windows, steps = np.nonzero(np.isnan(y) & (before >= 0) & (after < length))
        first = windows * length
        return cls(first + steps, first + before[windows, steps], first + after[windows, steps])

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, which: np.ndarray) -> "Gaps":
        return Gaps(self.cells[which], self.before[which], self.after[which])

    @property
    def lengths(self) -> np.ndarray:
        """Of each cell's gap."""
        return self.after - self.before - 1

    @property
    def progress(self) -> np.ndarray:
        """How far across its gap each cell is, from 0 to 1."""
        return (self.cells - self.before) / (self.after - self.before)

    def line(self, y: np.ndarray) -> np.ndarray:
        """The straight line between the gap's ends."""
        first, last = y.take(self.before), y.take(self.after)
        return first + (last - first) * (self.cells - self.before) / (self.after - self.before)

    def bend(self, y: np.ndarray) -> np.ndarray:
        """How far complete windows are from that line. It falls to nothing at both ends of a gap."""
        return y.take(self.cells) - self.line(y)


def nearest_known(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each cell, the last known step up to it or -1, and the first one from it on or the window's length.

    Time is the second axis, and `y` may have a third for channels.
    """
    length, missing = y.shape[1], np.isnan(y)
    steps = np.arange(length).reshape(length, *[1] * (y.ndim - 2))
    before = np.maximum.accumulate(np.where(missing, -1, steps), axis=1)
    after = np.minimum.accumulate(np.where(missing, length, steps)[:, ::-1], axis=1)[:, ::-1]
    return before, after


def gap_lengths(y: np.ndarray) -> np.ndarray:
    """For each missing cell, how long its gap is. A gap at the start or end of a window counts too."""
    before, after = nearest_known(y)
    return after - before - 1


def bridged_windows(y: np.ndarray) -> np.ndarray:
    """With straight lines across the gaps. The ends hold the nearest value, and an empty window gives 0."""
    known, windows = ~np.isnan(y), np.arange(len(y))
    closed = y.copy()  # with both its ends known, no line runs from one window into the next
    closed[:, 0] = np.nan_to_num(y[windows, known.argmax(axis=1)])
    closed[:, -1] = np.nan_to_num(y[windows, -1 - known[:, ::-1].argmax(axis=1)])
    return bridged(closed.ravel()).reshape(y.shape)


def gap_kinds(lengths: np.ndarray, helped: np.ndarray, n_kinds: int = 2 * len(LENGTHS)) -> np.ndarray:
    """Each missing cell's kind of gap: twice its range of lengths, plus 1 if another channel is known there.

    A gap that is too long for the first `n_kinds` kinds counts among the longest of those.
    """
    ranges = np.searchsorted([longest for _, longest in LENGTHS], lengths)
    return 2 * np.minimum(ranges, n_kinds // 2 - 1) + helped


def kind_shares(kinds: np.ndarray, n_kinds: int) -> np.ndarray:
    """The share of each kind among a channel's missing cells. If it has none, all kinds count alike."""
    if not len(kinds):
        return np.full(n_kinds, 1 / n_kinds)
    return np.bincount(kinds, minlength=n_kinds) / len(kinds)


def random_gaps(n_steps: int, shortest: int, longest: int, generator: np.random.Generator) -> np.ndarray:
    """Flags for gaps of these lengths, over about a sixth of the steps, or a quarter if they are long."""
    count = n_steps // shortest
    lengths = generator.integers(shortest, longest + 1, count)
    if longest < 10:
        distances = generator.integers(2, 10 * lengths)
    else:
        distances = generator.integers(lengths, 5 * lengths)
    in_turn = np.column_stack([distances, lengths]).ravel()
    return np.tile([False, True], count).repeat(in_turn)[:n_steps]
