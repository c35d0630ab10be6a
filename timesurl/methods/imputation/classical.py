"""The methods `seasonal`, `gap-regression` and `gap-regression-plus`."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

from timesurl.methods.imputation.filler import REGRESSION, REGRESSION_PLUS, SEASONAL, fill_channels
from timesurl.methods.imputation.scaling import window_positions
from timesurl.methods.imputation.trials import RECENT_ROWS, describe_channels, try_methods
from timesurl.methods.registry import PLUS
from timesurl.methods.series.vectors import StepVectors
from timesurl.methods.spec import MethodSpec
from timesurl.tasks.clock import Clock
from timesurl.tasks.estimator import Estimator

HISTORY_ROWS = 500  # before a gap, that are worth showing to an imputer; or `HISTORY_CYCLES` of a season
HISTORY_CYCLES = 3


class RuleImputer(Estimator):
    """Draws a straight line across each gap, and corrects it by a rule for that kind of gap.

    Parameters
    ----------
    random_state : the seed of the gaps that are cut into the known values, to learn and score the rules.

    Attributes
    ----------
    fillers_ : what has been learnt of each channel.
    vectors_ : the encoder, if the rules use one.
    channel_scores_ : for each channel, every method's error and the methods that it uses.
    lookback_ : how many steps before a gap are of use.
    """

    METHOD: ClassVar[str | None] = None  # of every rule. None takes the best one for each kind of gap
    wants_own_units = True  # they show what a channel can be, such as never negative

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, X: np.ndarray, clock: Clock | None = None) -> Self:
        """Learn from one series, (1, time, channels)."""
        self._fit_rules(as_rows(X), clock or Clock.of(None), vectors=None)
        return self

    def impute(self, X: np.ndarray, clocks: Sequence[Clock] | None = None) -> np.ndarray:
        """The windows, (windows, time, channels), with every NaN filled."""
        return fill_channels(self.fillers_, np.asarray(X, float), window_positions(X, clocks), self.vectors_)

    def _fit_rules(self, values: np.ndarray, clock: Clock, vectors: StepVectors | None) -> None:
        trials = try_methods(values, clock, self.random_state, vectors)
        self.vectors_ = vectors
        self.fillers_ = [one.filler(self.METHOD) for one in trials]
        self.channel_scores_ = [one.scores(self.METHOD) for one in trials]
        self.lookback_ = lookback([period for one in self.fillers_ for period in one.scaling.seasons.periods])


class SeasonalImputer(RuleImputer):
    """Fills a gap with a straight line plus the channel's seasonal pattern."""

    METHOD = SEASONAL


class GapRegression(RuleImputer):
    """Adds a ridge regression on the gap's context, on neighbouring seasons and on correlated channels."""

    METHOD = REGRESSION


class GapRegressionPlus(RuleImputer):
    """`GapRegression`, which also reads the vectors of an encoder that is pretrained on single channels.

    Parameters
    ----------
    encoder : the name or import path of a method with `encode`.
    n_steps : its pretraining steps. By default they grow with the data.
    random_state : the seed of the encoder, and of the gaps that the regression learns from.
    device : where the encoder runs.
    """

    METHOD = REGRESSION_PLUS

    def __init__(
        self, encoder: str = PLUS, n_steps: int | None = None, random_state: int = 0, device: str = "auto"
    ) -> None:
        self.encoder, self.n_steps, self.random_state, self.device = encoder, n_steps, random_state, device

    def fit_shared(self, series: Sequence[np.ndarray], clocks: Sequence[Clock]) -> list[StepVectors]:
        """Pretrain one encoder on the channels of all the series, each (time, channels)."""
        channels = []
        for values, clock in zip(series, clocks, strict=True):
            _, adjusted = describe_channels(values, clock)
            channels += list(adjusted[:, 0, -RECENT_ROWS:])
        spec = MethodSpec(self.encoder, self.n_steps, self.random_state, self.device)
        return [StepVectors.fit(spec, channels, "imputation")] * len(series)

    def fit(self, X: np.ndarray, clock: Clock | None = None, shared: StepVectors | None = None) -> Self:
        """Learn from one series, (1, time, channels). `shared` is its entry of `fit_shared`."""
        values, clock = as_rows(X), clock or Clock.of(None)
        self._fit_rules(values, clock, shared or self.fit_shared([values], [clock])[0])
        return self


def as_rows(X: np.ndarray) -> np.ndarray:
    """(series, time, channels) -> (time, channels). Several series count as consecutive pieces of one."""
    return np.asarray(X, float).reshape(-1, X.shape[2])


def lookback(periods: Sequence[float]) -> int:
    """How many steps before a gap are of use to channels with these seasons."""
    return max(HISTORY_ROWS, int(HISTORY_CYCLES * max(periods, default=0)) + 1)
