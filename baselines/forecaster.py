"""What the end-to-end forecasters share: windows, early stopping, batched forecasting and two layers."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
import torch
import torch.nn.functional as F
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn

from baselines.early_stopping import EarlyStopping
from baselines.layers import Linear
from baselines.network_state import NetworkState
from timesurl.errors import InputError, Unsupported
from timesurl.model import trainer
from timesurl.model.dropout import dropout
from timesurl.model.hardware import resolve_device, seeded, training_dtype

# Inference takes as many origins at a time as make about this many steps.
STEPS_PER_BATCH = 16_384


class NeuralForecaster(NetworkState, BaseEstimator, ABC):
    """A subclass stores its parameters, those below among them, and builds a network.

    The network maps `past` (batch, lookback, channels) and `calendar` (batch, horizon, calendar), both
    without gaps, to (batch, horizon, n_targets). `n_steps`, if set, replaces `max_epochs`.
    """

    learning_rate: float
    batch_size: int
    max_epochs: int
    patience: int
    n_steps: int | None
    precision: str
    random_state: Any
    device: str
    network_: nn.Module
    _min_origins = 16  # of a batch in inference

    @abstractmethod
    def _lookback(self) -> int:
        """The steps of past that the network reads at `horizon_`."""

    @abstractmethod
    def _network(self) -> nn.Module:
        """Build it from the parameters, `lookback_`, `horizon_`, `n_targets_` and `n_channels_`."""

    def _loss(self, past: Tensor, future: Tensor) -> Tensor:
        """The training loss of a batch of windows. They hold NaN for missing values."""
        return self._errors(past, future).square().mean()

    def _rate(self, epoch: int) -> float:
        """The factor on the learning rate."""
        return 1.0

    def _epoch(self, batches: trainer.Batches) -> int:
        """The steps from one validation to the next."""
        return batches.per_epoch

    def _validation_origins(self, origins: Tensor) -> Tensor:
        return origins

    def fit(self, train: np.ndarray, valid: np.ndarray, *, horizon: int, n_targets: int) -> Self:
        """Learn from `train`, and keep the weights of the epoch with the lowest MSE on `valid`."""
        self.horizon_, self.n_targets_, self.n_channels_ = horizon, n_targets, train.shape[1]
        self.lookback_ = self._lookback()
        device = resolve_device(self.device)
        series = torch.tensor(np.concatenate([train, valid]), dtype=torch.float32, device=device)
        self._dtype = training_dtype(self, series.device)
        windows = _Windows(series, self.lookback_, horizon, n_targets)
        # A short span gives up at most half its origins for want of a full past; the rest are padded.
        first = max(1, min(self.lookback_, (len(train) - horizon) // 2))
        origins = windows.origins(first, len(train))
        if not len(origins):
            raise Unsupported(
                f"the training span of {len(train)} steps has no observed window for a horizon of {horizon}"
            )
        held_out = self._validation_origins(windows.origins(len(train), len(series)))
        with seeded(self.random_state, device), torch.enable_grad():
            self.network_ = self._network().to(device)
            self._train(windows, origins, held_out)
        return self

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state)
        self._dtype = training_dtype(self, resolve_device(self.device))

    def _train(self, windows: "_Windows", origins: Tensor, held_out: Tensor) -> None:
        batches = trainer.Batches(len(origins), self.batch_size)
        epoch = self._epoch(batches)
        n_steps = self.max_epochs * epoch if self.n_steps is None else self.n_steps
        stopping = EarlyStopping(self.network_, self.patience)

        def losses(step: int) -> dict[str, Tensor]:
            with self._autocast():
                return {"loss": self._loss(*windows[origins[batches(step)]])}

        def validation_loss() -> float:
            with self._autocast():
                errors = [self._errors(*windows[part]) for part in held_out.split(self._origins_per_batch())]
            return float(torch.cat(errors).square().mean())

        def after_step(step: int) -> bool:
            due = (step + 1) % epoch == 0 or step + 1 == n_steps
            # A run of one epoch has no other weights to choose.
            return due and n_steps > epoch and len(held_out) > 0 and stopping.check(validation_loss)

        optimizer = torch.optim.Adam(self.network_.parameters(), self.learning_rate, fused=True)
        self.curves_ = trainer.train(
            stopping,
            losses,
            optimizer,
            n_steps,
            rate=lambda step: self._rate(step // epoch),
            after_step=after_step,
        )
        self.validation_loss_ = stopping.restore()

    @torch.no_grad()
    def forecast(self, past: np.ndarray, calendar: np.ndarray) -> np.ndarray:
        """(origins, lookback, channels), (origins, horizon, calendar) -> (origins, horizon, n_targets)."""
        check_is_fitted(self, "validation_loss_")
        n_calendar = self.n_channels_ - self.n_targets_
        expected = (len(past), self.lookback_, self.n_channels_), (len(past), self.horizon_, n_calendar)
        if (past.shape, calendar.shape) != expected:
            raise InputError(
                f"expected past and calendar of shapes {expected}, got {past.shape, calendar.shape}"
            )
        device = next(self.network_.parameters()).device
        forecasts = np.empty((len(past), self.horizon_, self.n_targets_), dtype=np.float32)
        size = self._origins_per_batch()
        with self._autocast():
            for start in range(0, len(past), size):
                # Rounding varies with a batch's size, so the last one is filled up with repeats.
                rows = np.arange(start, start + size).clip(max=len(past) - 1)
                inputs = (torch.tensor(x[rows], dtype=torch.float32, device=device) for x in (past, calendar))
                batch = self.network_(*map(fill_forward, inputs))[: len(past) - start]
                forecasts[start : start + size] = batch.float().cpu().numpy()
        return forecasts

    def _errors(self, past: Tensor, future: Tensor) -> Tensor:
        """The forecast's errors on the observed targets, flattened."""
        targets, calendar = future.tensor_split([self.n_targets_], dim=2)
        observed = ~targets.isnan()
        return self.network_(fill_forward(past), fill_forward(calendar))[observed].float() - targets[observed]

    def _origins_per_batch(self) -> int:
        on_gpu = next(self.network_.parameters()).is_cuda
        size = max(self._min_origins, STEPS_PER_BATCH // (self.lookback_ + self.horizon_))
        return size * (8 if on_gpu else 1)

    def _autocast(self) -> torch.autocast:
        device = next(self.network_.parameters()).device
        return torch.autocast(device.type, torch.bfloat16, enabled=self._dtype == torch.bfloat16)


class _Windows:
    """A series cut at origins, each named by the index of the first step to forecast."""

    def __init__(self, series: Tensor, lookback: int, horizon: int, n_targets: int) -> None:
        self.padded = F.pad(series, (0, 0, lookback, 0), value=torch.nan)
        self.lengths = [lookback, horizon]
        observed = ~series[:, :n_targets].isnan().all(dim=1)
        self.observed_before = F.pad(observed.cumsum(dim=0), (1, 0))

    def origins(self, start: int, end: int) -> Tensor:
        """Those whose horizon lies within start..end and has an observed target."""
        horizon = self.lengths[1]
        origins = torch.arange(start, max(start, end - horizon + 1), device=self.padded.device)
        return origins[self.observed_before[origins + horizon] > self.observed_before[origins]]

    def __getitem__(self, origins: Tensor) -> tuple[Tensor, ...]:
        """The past and the future, each (origins, steps, channels)."""
        steps = origins[:, None] + torch.arange(sum(self.lengths), device=origins.device)
        return self.padded[steps].split(self.lengths, dim=1)


def fill_forward(x: Tensor) -> Tensor:
    """In (batch, time, channels), a gap holds the value before it, or else the training mean of 0."""
    missing = x.isnan()
    if not missing.any():
        return x
    steps = torch.arange(x.shape[1], device=x.device)[:, None]
    return x.gather(1, torch.where(missing, 0, steps).cummax(dim=1).values).nan_to_num()


class Convolution(Linear):
    """An unpadded convolution along the time axis of (batch, time, channels).

    Channels stay last, in the weights too, which is the fast layout and spares every transposition.
    """

    def __init__(self, n_in: int, n_out: int, kernel_size: int, stride: int = 1) -> None:
        super().__init__(kernel_size * n_in, n_out)
        self.kernel_size, self.stride = kernel_size, stride

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[1] == self.kernel_size:
            return super().forward(x.flatten(1)[:, None])
        kernel = self.weight.view(self.out_features, 1, self.kernel_size, -1).permute(0, 3, 1, 2)
        image = x[:, None].permute(0, 3, 1, 2)  # (batch, channels, 1, time)
        return F.conv2d(image, kernel, self.bias, (1, self.stride)).permute(0, 2, 3, 1).squeeze(1)


class Dropout(nn.Dropout):
    def forward(self, x: Tensor) -> Tensor:
        return dropout(x, self.p, self.training)
