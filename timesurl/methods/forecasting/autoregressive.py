"""The methods `autoregression` and `autoregression-plus`."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from timesurl.methods.forecasting.adjusted import (
    AdjustedChannel,
    AdjustedForecaster,
    held,
    rows_after,
    spaced,
)
from timesurl.methods.forecasting.traits import FEWEST_ROWS, MOST_ROWS
from timesurl.methods.registry import PLUS
from timesurl.methods.series.adjustment import Adjustment
from timesurl.methods.series.arrays import bridged, spread
from timesurl.methods.series.autoregression import Autoregression
from timesurl.methods.series.regression import fit_ridge
from timesurl.methods.series.vectors import StepVectors
from timesurl.methods.spec import MethodSpec
from timesurl.tasks.causal import CONTEXT
from timesurl.tasks.clock import Clock
from timesurl.tasks.state import stored

MOST_CORRECTED_ORIGINS = 2000


@stored
class CovariateModel:
    """How a covariate is adjusted, and how it is continued where its future is not given."""

    adjustment: Adjustment
    autoregression: Autoregression

    @classmethod
    def fit(cls, values: np.ndarray, start: int, periods: Sequence[float]) -> Self:
        adjustment = Adjustment.fit(values, start, periods)
        return cls(adjustment, Autoregression.fit(bridged(adjustment.remove(values, start)), periods))

    def future(self, x: np.ndarray, start: int, origins: np.ndarray, given: np.ndarray) -> np.ndarray:
        """Its adjusted (origins, horizon): as `given`, or where that is NaN, as expected from `x`."""
        horizon, adjustment = given.shape[1], self.adjustment
        usual = adjustment.seasons(start + rows_after(origins, horizon))
        adjusted = (given - adjustment.mean) / adjustment.scale - usual
        return np.where(np.isnan(given), self.autoregression.paths(x, origins, horizon), adjusted)


@stored
class AutoregressiveModel:
    """Of one target."""

    autoregression: Autoregression
    covariates: list[CovariateModel]

    @classmethod
    def fit(cls, channel: AdjustedChannel, periods: Sequence[float]) -> Self:
        covariates = [CovariateModel.fit(values, channel.start, periods) for values in channel.covariates.T]
        return cls(Autoregression.fit(channel.z, periods, _adjusted(covariates, channel)), covariates)

    @property
    def lookback(self) -> int:
        """Its lags, and enough rows to show the range that its forecasts are held to."""
        return max(int(self.autoregression.lags[-1]), FEWEST_ROWS)

    def paths(
        self, channel: AdjustedChannel, origins: np.ndarray, horizon: int, future_covariates: np.ndarray
    ) -> np.ndarray:
        """(origins, horizon)."""
        x = _adjusted(self.covariates, channel)
        future = np.empty((len(origins), horizon, len(self.covariates)))
        for column, covariate in enumerate(self.covariates):
            given = future_covariates[:, :, column]
            future[:, :, column] = covariate.future(x[:, column], channel.start, origins, given)
        return self.autoregression.paths(channel.z, origins, horizon, x, future)


@stored
class CorrectedModel:
    """An autoregression, and a ridge from the origin's vector to what it gets wrong at each step."""

    base: AutoregressiveModel
    vectors: StepVectors
    mean: float  # with which the channel is standardised for the encoder
    scale: float
    weights: np.ndarray  # (components, horizon). Later steps get the last one's correction

    @property
    def lookback(self) -> int:
        return self.base.lookback

    def paths(
        self, channel: AdjustedChannel, origins: np.ndarray, horizon: int, future_covariates: np.ndarray
    ) -> np.ndarray:
        """(origins, horizon)."""
        corrections = _vectors_at(self.vectors, (channel.y - self.mean) / self.scale, origins) @ self.weights
        steps = np.minimum(np.arange(horizon), self.weights.shape[1] - 1)
        return self.base.paths(channel, origins, horizon, future_covariates) + corrections[:, steps]


class AutoregressiveForecaster(AdjustedForecaster):
    """A ridge regression on recent and seasonal lags, and on covariates, applied step by step."""

    def _fit_model(
        self, channel: AdjustedChannel, adjustment: Adjustment, horizon: int
    ) -> AutoregressiveModel:
        return AutoregressiveModel.fit(channel, adjustment.seasons.periods)


class CorrectedForecaster(AdjustedForecaster):
    """`autoregression`, with a correction from the vectors of an encoder that reads one channel at a time.

    Parameters
    ----------
    encoder : the encoder's name or import path.
    n_steps : its pretraining steps. By default they grow with the data.

    `periods` and `log` mean what they do for `autoregression`.
    """

    def __init__(
        self,
        periods: Sequence[float] | None = None,
        log: bool | None = None,
        encoder: str = PLUS,
        n_steps: int | None = None,
        random_state: int = 0,
        device: str = "auto",
    ) -> None:
        super().__init__(periods, log)
        self.encoder = encoder
        self.n_steps = n_steps
        self.random_state = random_state
        self.device = device

    def fit_shared(self, channels: Sequence[np.ndarray]) -> StepVectors:
        """Pretrain one encoder for many channels, whose fits then get it as `shared`."""
        spec = MethodSpec(self.encoder, self.n_steps, self.random_state, self.device)
        return StepVectors.fit(spec, [(y - np.nanmean(y)) / spread(y) for y in channels], "forecasting")

    def fit(
        self,
        train: np.ndarray,
        valid: np.ndarray,
        *,
        horizon: int,
        n_targets: int,
        clock: Clock | None = None,
        covariates: np.ndarray | None = None,
        shared: StepVectors | None = None,
    ) -> Self:
        """Pretrain the encoder on the training span unless it is `shared`, and learn from both spans."""
        self.vectors_ = shared or self.fit_shared(list(train[-MOST_ROWS:, :n_targets].T))
        return super().fit(
            train, valid, horizon=horizon, n_targets=n_targets, clock=clock, covariates=covariates
        )

    def _fit_model(self, channel: AdjustedChannel, adjustment: Adjustment, horizon: int) -> CorrectedModel:
        base = AutoregressiveModel.fit(channel, adjustment.seasons.periods)
        length = len(channel.z)
        horizon = max(min(horizon, length // 4), 1)
        origins = np.arange(base.autoregression.lags[-1] - 1, length - horizon)
        origins = spaced(origins, MOST_CORRECTED_ORIGINS)
        unknown = np.full((len(origins), horizon, len(base.covariates)), np.nan)
        errors = channel.z[rows_after(origins, horizon)] - base.paths(channel, origins, horizon, unknown)
        mean, scale = np.nanmean(channel.y), spread(channel.y)
        weights, _ = fit_ridge(_vectors_at(self.vectors_, (channel.y - mean) / scale, origins), errors)
        return CorrectedModel(base, self.vectors_, mean, scale, weights)


def _adjusted(models: Sequence[CovariateModel], channel: AdjustedChannel) -> np.ndarray:
    """The channel's covariates, standardised and without their seasons: (rows, covariates)."""
    x = np.empty((len(channel.z), len(models)))
    for column, model in enumerate(models):
        x[:, column] = held(model.adjustment.remove(channel.covariates[:, column], channel.start))
    return x


def _vectors_at(vectors: StepVectors, standardised: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """(origins, components). Only the rows that they depend on are encoded."""
    first = max(origins[0] - CONTEXT, 0)
    return vectors.causal(standardised[first : origins[-1] + 1])[origins - first]
