"""TimesURL+: the same encoder, given each channel's changes too, and read out more fully."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from timesurl.errors import InputError, unknown
from timesurl.model.base import STEPS_PER_BATCH
from timesurl.model.contrastive import ContrastiveEncoder
from timesurl.model.hardware import seeded
from timesurl.model.objective import Recipe
from timesurl.model.trainer import Curves
from timesurl.model.windows import Windows
from timesurl.plus.network import PooledEncoder
from timesurl.plus.summary import WIDTHS

PROJECTION_SERIES = 1000
THRESHOLD_SERIES = 32


class TimesURLPlus(ContrastiveEncoder):
    """TimesURL's interface, with a recipe that scores higher at the same training cost.

    Parameters
    ----------
    differences : whether each channel's first difference is an extra input.
    inner_blocks : how many of the first blocks are pooled beside the output.
    statistics : the ways in which each feature is pooled over a series.
    segment_weight : the weight of each quarter's statistics, beside 1 for the whole series'.
    squash : whether standardised statistics pass through asinh, which tames their outliers.
    whitening : 0 keeps the principal components' variances, 1 makes them equal.
    offset : the constant last dimension. It widens an RBF kernel whose scale is "scale".
    residual_readout : the forecasting and imputation read-outs predict the simple control's error, and a
        point's anomaly score is the error of that forecast. False leaves the paper's probes.
    seasons : that forecasting read-out also sees the time of day and of year.

    The others mean what TimesURL's do.
    """

    readout_params = ("residual_readout", "seasons")  # training does not depend on these

    def __init__(
        self,
        n_steps: int | None = None,
        batch_size: int = 8,
        *,
        learning_rate: float = 1e-3,
        max_length: int = 3000,
        differences: bool = True,
        inner_blocks: int = 6,
        statistics: Sequence[str] = tuple(WIDTHS),
        segment_weight: float = 0.3,
        squash: bool = True,
        whitening: float = 0.5,
        offset: float = 5.0,
        residual_readout: bool = True,
        seasons: bool = True,
        crop_sizes: int | None = 16,
        precision: str = "auto",
        random_state: Any = 0,
        device: str = "auto",
    ) -> None:
        self.n_steps, self.batch_size, self.learning_rate = n_steps, batch_size, learning_rate
        self.max_length, self.differences, self.inner_blocks = max_length, differences, inner_blocks
        self.segment_weight, self.whitening, self.offset = segment_weight, whitening, offset
        self.statistics, self.squash = statistics, squash
        self.residual_readout, self.seasons = residual_readout, seasons
        self.crop_sizes, self.precision = crop_sizes, precision
        self.random_state, self.device = random_state, device

    def encode_causal(self, X: Any, context: int = 200, mask_last: bool = False) -> np.ndarray:
        """(series, time, features), where step t sees only steps t - context .. t."""
        if self.differences and context == 0:
            raise InputError("context must be at least 1: a difference reads the step before")
        return super().encode_causal(X, context - self.differences, mask_last)

    # Each read-out is imported by its hook, so that editing one reruns only its own task.
    def forecasting_readout(self) -> Any:
        from timesurl.plus.forecasting import ResidualRidge

        return ResidualRidge(self.seasons) if self._reads_residuals() else None

    def imputation_readout(self) -> Any:
        from timesurl.plus.imputation import ResidualMLP

        return ResidualMLP() if self._reads_residuals() else None

    def anomaly_readout(self) -> Any:
        from timesurl.plus.anomaly import ForecastError

        return ForecastError(self) if self._reads_residuals() else None

    def _reads_residuals(self) -> bool:
        self._check_switches()  # the read-outs' may have been set since `fit`
        return self.residual_readout

    def _recipe(self) -> Recipe:
        return Recipe(self.crop_sizes)

    def _network(self) -> nn.Module:
        if self.inner_blocks not in range(11):
            raise InputError(f"inner_blocks must be 0 to 10, got {self.inner_blocks!r}")
        if isinstance(self.statistics, str) or not self.statistics:
            raise InputError(f"statistics must be a list of names, got {self.statistics!r}")
        for name in set(self.statistics) - set(WIDTHS):
            raise InputError(unknown("statistic", name, WIDTHS))
        return PooledEncoder(
            self.n_channels_, self.differences, self.inner_blocks, self.statistics, self.squash
        )

    def _inputs(self, x: Tensor) -> Tensor:
        if not self.differences:
            return x
        network: Any = self.network_
        return torch.cat([x, _changes(x) / network.change_scale.to(x.device)], dim=2)

    def _prepare(self, X: Any) -> np.ndarray:
        return self._inputs(torch.from_numpy(super()._prepare(X))).numpy()

    def _train(self, x: Tensor) -> Curves:
        network: Any = self.network_
        scale = _changes(x).square().flatten(0, 1).nanmean(dim=0).sqrt()
        network.change_scale = torch.where(scale > 1e-6, scale, 1.0)
        x = self._inputs(x)
        curves = super()._train(x)
        with seeded(self.random_state, x.device):  # so that a trained model and its untrained twin draw alike
            self._fit_summary(x)
        return curves

    @torch.no_grad()
    def _fit_summary(self, x: Tensor) -> None:
        network: Any = self.network_
        sample = Windows(x, self.max_length, PROJECTION_SERIES)(0)
        sample = sample[~sample.isnan().flatten(1).all(dim=1)]
        first = sample[:THRESHOLD_SERIES]
        steps = network.all_steps(first)[~first.isnan().all(dim=2)]
        network.thresholds, network.spreads = steps.mean(dim=0), steps.std(dim=0, correction=0) + 1e-6
        pooled = torch.cat(
            [network.pool(part) for part in sample.split(max(1, STEPS_PER_BATCH // sample.shape[1]))]
        )
        weights = {"quarters": self.segment_weight}
        importance = x.new_tensor(
            [weights.get(name, 1) for name in self.statistics for _ in range(WIDTHS[name])]
        )
        network.projection.fit(pooled, importance, self.whitening)

    def _embed(self, x: Tensor) -> Tensor:
        network: Any = self.network_
        return F.pad(network.projection(network.pool(x)), (0, 1), value=self.offset)


def _changes(x: Tensor) -> Tensor:
    """Each step minus the one before. It is missing where either is, and so at the first step."""
    return torch.diff(x, dim=1, prepend=torch.full_like(x[:, :1], torch.nan))
