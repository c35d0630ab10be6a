"""Filling a gap with a straight line and a correction to it, by a rule for each kind of gap."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from timesurl.methods.imputation.edges import EdgeModels, forecast_edges
from timesurl.methods.imputation.features import Context, helper_features, own_features, vector_features
from timesurl.methods.imputation.gaps import Gaps, bridged_windows, gap_kinds
from timesurl.methods.imputation.limits import ValueLimits
from timesurl.methods.imputation.scaling import ChannelScaling
from timesurl.methods.series.arrays import bridged
from timesurl.methods.series.periods import find_periods
from timesurl.methods.series.vectors import StepVectors
from timesurl.tasks.clock import Clock
from timesurl.tasks.state import stored

# The registered methods that a rule can name, from the simplest on.
INTERPOLATION = "interpolation"
SEASONAL = "seasonal"
REGRESSION = "gap-regression"
REGRESSION_PLUS = "gap-regression-plus"

HIGHEST_PERSISTENCE = 0.9


@stored
class FillingRule:
    """A method, and the weights of its regression if it has one."""

    method: str
    weights: np.ndarray | None = None


@stored
class ChannelFiller:
    """All that has been learnt of one channel."""

    scaling: ChannelScaling
    limits: ValueLimits
    persistence: float  # the correlation of neighbouring values, once the seasons are removed
    extrapolates: bool  # whether a gap at an edge is forecast; if not, the nearest value is held
    edge_models: EdgeModels | None
    helpers: list[int]  # the channels that move like it
    rules: list[FillingRule]  # for each of the `gap_kinds` that the channel was long enough to try

    @classmethod
    def describing(cls, y: np.ndarray, clock: Clock) -> Self:
        """One that knows the channel, (time,), but has no helpers or rules yet."""
        periods = [] if np.isnan(y).all() else find_periods(y, clock.periods)
        scaling, limits = ChannelScaling.fit(y, clock.start, periods), ValueLimits.fit(y)
        adjusted = scaling.adjust(y, clock.positions(len(y)))
        z = bridged(adjusted)
        roughness = np.mean(np.diff(z, append=z[-1]) ** 2) / (2 * z.var() + 1e-300)
        persistence = float(np.clip(1 - roughness, 0, HIGHEST_PERSISTENCE))
        extrapolates = not len(limits.levels)
        edge_models = EdgeModels.fit(adjusted) if extrapolates else None
        return cls(scaling, limits, persistence, extrapolates, edge_models, helpers=[], rules=[])

    def fill(self, context: Context) -> np.ndarray:
        """The windows with every missing value filled. An empty window gets the channel's usual course."""
        y, scaling, known = context.y, self.scaling, ~np.isnan(context.y)
        usual = scaling.seasons(context.positions)
        filled, gaps = bridged_windows(y), Gaps.of(y)
        corrections = self._corrections(scaling.standardise(y) - usual, usual, gaps, context)
        filled.put(gaps.cells, filled.take(gaps.cells) + scaling.scale * corrections)
        empty = ~known.any(axis=1)
        filled[empty] = scaling.mean + scaling.scale * usual[empty]
        if self.extrapolates and not known[:, [0, -1]].all():
            z = scaling.standardise(self.limits.in_range(filled, y)) - usual
            edges = scaling.restore(forecast_edges(z, known, self.edge_models), context.positions)
            filled = np.where(np.isnan(edges), filled, edges)
        return self.limits.apply(filled, y)

    def features(self, z: np.ndarray, gaps: Gaps, context: Context, encoded: bool) -> list[np.ndarray]:
        """Those of the channel itself, those of its helpers and, if `encoded`, those of the encoder."""
        features = [
            own_features(z, gaps, self.scaling.seasons.periods, self.persistence),
            helper_features(context.helpers, gaps),
        ]
        if encoded and context.vectors is not None:
            features.append(vector_features(context.vectors, z, gaps))
        return features

    def _corrections(self, z: np.ndarray, usual: np.ndarray, gaps: Gaps, context: Context) -> np.ndarray:
        """What each cell's rule adds to the straight line, on the standardised scale."""
        corrections, helped = np.zeros(len(gaps)), context.helped(gaps)
        kinds = gap_kinds(gaps.lengths, helped, len(self.rules))
        for kind, rule in enumerate(self.rules):
            which = np.flatnonzero(kinds == kind)
            if rule.method == INTERPOLATION or not len(which):
                continue
            corrections[which] = gaps[which].bend(usual)
            if rule.weights is not None:
                features = self.features(z, gaps[which], context, encoded=rule.method == REGRESSION_PLUS)
                corrections[which] += design_matrix(features, helped[which[0]]) @ rule.weights
        return corrections


def design_matrix(features: Sequence[np.ndarray], helped: bool) -> np.ndarray:
    """The features side by side. The helpers' are left out for gaps in which no helper is known."""
    own, of_helpers, *of_encoder = features
    return np.hstack([own, of_helpers, *of_encoder] if helped else [own, *of_encoder])


def adjusted_channels(fillers: Sequence[ChannelFiller], X: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """(windows, time, channels) -> (channels, windows, time), standardised and without seasons."""
    return np.stack([one.scaling.adjust(X[:, :, channel], positions) for channel, one in enumerate(fillers)])


def fill_channels(
    fillers: Sequence[ChannelFiller], X: np.ndarray, positions: np.ndarray, vectors: StepVectors | None = None
) -> np.ndarray:
    """Fill the windows `X`, (windows, time, channels), each channel by its own filler."""
    filled, adjusted = X.copy(), adjusted_channels(fillers, X, positions)
    for channel, filler in enumerate(fillers):
        y = np.ascontiguousarray(X[:, :, channel])
        if np.isnan(y).any():
            filled[:, :, channel] = filler.fill(Context(y, positions, adjusted[filler.helpers], vectors))
    return filled
