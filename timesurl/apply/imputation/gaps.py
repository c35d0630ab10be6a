"""What is known around each missing value of a channel, as corrections to a straight line across its gap."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from timesurl.methods.series.arrays import bridged, runs, shifted

REACHES = (2, 4, 8, 24, 96)  # over how many steps beside a gap a mean is taken
CYCLES = 3  # to each side, in which the same time of the season is looked up


@dataclass(frozen=True)
class Gaps:
    """The missing steps between two values, each with the known steps before and after its gap."""

    steps: np.ndarray
    before: np.ndarray
    after: np.ndarray

    @classmethod
    def of(cls, y: np.ndarray) -> "Gaps":
        starts, stops = runs(np.isnan(y))
        inner = (starts > 0) & (stops < len(y))
        lengths = (stops - starts)[inner]
        before, after = (starts[inner] - 1).repeat(lengths), stops[inner].repeat(lengths)
        return cls(
            before + 1 + np.arange(len(before)) - (lengths.cumsum() - lengths).repeat(lengths), before, after
        )

    def __getitem__(self, which: np.ndarray) -> "Gaps":
        return Gaps(self.steps[which], self.before[which], self.after[which])

    @property
    def lengths(self) -> np.ndarray:
        return self.after - self.before - 1

    def line(self, y: np.ndarray) -> np.ndarray:
        """The straight line between the gap's ends."""
        return y[self.before] + (y[self.after] - y[self.before]) * (self.steps - self.before) / (
            self.after - self.before
        )

    def bend(self, y: np.ndarray) -> np.ndarray:
        """How far a complete series is from that line. It falls to nothing at both ends."""
        return y[self.steps] - self.line(y)


def own_features(z: np.ndarray, gaps: Gaps, periods: Sequence[float], persistence: float) -> np.ndarray:
    """From the channel itself, which has no seasons left: its level beside the gap, and its other cycles.

    `persistence` is the correlation of neighbouring values. The higher it is, the more slowly an estimate
    may leave the gap's ends.
    """
    filled, columns = bridged(z), []
    sums = np.append(0, np.cumsum(filled))
    share = (gaps.steps - gaps.before) / (gaps.after - gaps.before)
    nearness = (
        (1 - share) * (1 - persistence ** (gaps.steps - gaps.before)),
        share * (1 - persistence ** (gaps.after - gaps.steps)),
    )
    for reach in REACHES:
        first, last = (gaps.before + 1 - reach).clip(0), (gaps.after + reach).clip(max=len(z))
        left = (sums[gaps.before + 1] - sums[first]) / (gaps.before + 1 - first) - z[gaps.before]
        right = (sums[last] - sums[gaps.after]) / (last - gaps.after) - z[gaps.after]
        columns += [left * nearness[0] + right * nearness[1], (left + right) * share * (1 - share)]
    for period in periods:
        sides = [
            [shifted(filled, sign * round(count * period)) for sign in (1, -1)]
            for count in range(1, CYCLES + 1)
        ]
        columns += [np.nansum([gaps.bend(side) for side in pair], axis=0) / 2 for pair in sides]
    return np.column_stack(columns)


def hidden(y: np.ndarray, shortest: int, longest: int, generator: np.random.Generator) -> np.ndarray:
    """With further gaps of these lengths, over about a sixth of the steps, or a quarter if they are long."""
    count = len(y) // shortest
    lengths = generator.integers(shortest, longest + 1, count)
    apart = generator.integers(2, 10 * lengths) if longest < 10 else generator.integers(lengths, 5 * lengths)
    flags = np.tile([False, True], count).repeat(np.column_stack([apart, lengths]).ravel())[: len(y)]
    return np.where(flags, np.nan, y)
