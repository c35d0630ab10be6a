"""What is known around each missing value, as features that correct the straight line across its gap.

Every feature falls to nothing at both ends of a gap, so a weighted sum of them meets the known values.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from timesurl.methods.imputation.gaps import Gaps, bridged_windows
from timesurl.methods.series.vectors import MARGIN, WINDOW, StepVectors

REACHES = (2, 4, 8, 24, 96)  # over how many steps beside a gap a mean is taken
CYCLES = 3  # to each side, in which the same time of the season is looked up


@dataclass(frozen=True)
class Context:
    """Windows of a channel, with what else helps to fill them."""

    y: np.ndarray  # (windows, time), with NaN
    positions: np.ndarray  # (windows, time), on the series' clock
    helpers: np.ndarray  # (helpers, windows, time): channels that move like it, scaled and without seasons
    vectors: StepVectors | None

    def helped(self, gaps: Gaps) -> np.ndarray:
        """For each missing cell, whether any helper is known at its step."""
        return (~np.isnan(self.helpers)).any(axis=0).take(gaps.cells)


def own_features(z: np.ndarray, gaps: Gaps, periods: Sequence[float], persistence: float) -> np.ndarray:
    """(cells, features) from the channel itself, `z`, which has no seasons left."""
    filled = bridged_windows(z)
    columns = _levels_beside(filled, gaps, persistence)
    for period in periods:
        for cycles in range(1, CYCLES + 1):
            lag = round(cycles * period)
            columns.append((_bend_at(filled, gaps, -lag) + _bend_at(filled, gaps, lag)) / 2)
    return np.column_stack(columns)


def helper_features(helpers: np.ndarray, gaps: Gaps) -> np.ndarray:
    """(cells, helpers): how far each helper is from its own straight line across the channel's gap."""
    features = np.empty((len(gaps), len(helpers)))
    for column, helper in enumerate(helpers):
        features[:, column] = gaps.bend(bridged_windows(helper))
    return features


def vector_features(vectors: StepVectors, z: np.ndarray, gaps: Gaps) -> np.ndarray:
    """(cells, components) from an encoder that reads the channel around each gap."""
    # The windows are laid end to end, so far apart that the encoder never sees two, and all in the same
    # place among the pieces that it reads.
    length, core = z.shape[1], WINDOW - 2 * MARGIN
    spacing = (length + WINDOW + core) // core * core
    joined = np.pad(z, ((0, 0), (0, spacing - length)), constant_values=np.nan).ravel()
    windows, steps = np.divmod(gaps.cells, length)
    centrality = gaps.progress * (1 - gaps.progress)
    return vectors.around(joined, windows * spacing + steps) * centrality[:, None]


def _levels_beside(filled: np.ndarray, gaps: Gaps, persistence: float) -> list[np.ndarray]:
    """How far the mean of the steps beside a gap is from the gap's ends, for each of `REACHES`.

    `persistence` is the correlation of neighbouring values. The higher it is, the more slowly an estimate
    may leave the gap's ends.
    """
    length, progress = filled.shape[1], gaps.progress
    window_start = gaps.cells // length * length
    sums = np.append(0, np.cumsum(filled))
    left_weight = (1 - progress) * (1 - persistence ** (gaps.cells - gaps.before))
    right_weight = progress * (1 - persistence ** (gaps.after - gaps.cells))
    left_stop, columns = gaps.before + 1, []
    for reach in REACHES:
        left_start = np.maximum(left_stop - reach, window_start)
        right_stop = np.minimum(gaps.after + reach, window_start + length)
        left = (sums[left_stop] - sums[left_start]) / (left_stop - left_start) - filled.take(gaps.before)
        right = (sums[right_stop] - sums[gaps.after]) / (right_stop - gaps.after) - filled.take(gaps.after)
        columns.append(left * left_weight + right * right_weight)
        columns.append((left + right) * progress * (1 - progress))
    return columns


def _bend_at(filled: np.ndarray, gaps: Gaps, offset: int) -> np.ndarray:
    """The bend that the channel has so many steps later, or 0 where that is outside the window."""
    length = filled.shape[1]
    inside = (gaps.before % length + offset >= 0) & (gaps.after % length + offset < length)
    moved = Gaps(gaps.cells + offset, gaps.before + offset, gaps.after + offset)
    bends = np.zeros(len(gaps))
    bends[inside] = moved[inside].bend(filled)
    return bends
