"""CoST: Woo et al., "Contrastive Learning of Disentangled Seasonal-Trend Representations for Time Series
Forecasting", ICLR 2022.

Half of each vector is a trend, learnt by momentum contrast; the other half is a season, learnt by
contrasting amplitudes and phases.
"""

import copy
import math
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from baselines.blocks import paired_contrast
from timesurl.errors import InputError
from timesurl.model.base import STEPS_PER_BATCH, NeuralStepEncoder, default_steps
from timesurl.model.convolutions import affine
from timesurl.model.dropout import dropout
from timesurl.model.encoder import Crop, DilatedEncoder
from timesurl.model.hardware import training_dtype
from timesurl.model.trainer import Curves, train
from timesurl.model.windows import Windows


class CoST(NeuralStepEncoder):
    """The Fourier layer fixes the network's window at `max_length` steps, or the training series' length.

    `encode` cuts other lengths into such windows from the end, and counts the steps before the start as
    missing. The trend's kernels are 1, 2, 4, ..., `n_kernels` of them.
    """

    def __init__(
        self,
        n_steps: int | None = None,
        batch_size: int = 128,
        *,
        learning_rate: float = 1e-3,
        max_length: int = 201,
        n_kernels: int = 8,
        sigma: float = 0.5,
        seasonal_weight: float = 5e-4,
        queue_size: int = 256,
        momentum: float = 0.999,
        temperature: float = 0.07,
        precision: str = "auto",
        random_state: Any = 0,
        device: str = "auto",
    ) -> None:
        self.n_steps, self.batch_size, self.learning_rate = n_steps, batch_size, learning_rate
        self.max_length, self.n_kernels, self.sigma = max_length, n_kernels, sigma
        self.seasonal_weight, self.queue_size, self.momentum = seasonal_weight, queue_size, momentum
        self.temperature, self.precision = temperature, precision
        self.random_state, self.device = random_state, device

    def _network(self) -> nn.Module:
        return Network(self.n_channels_, min(self.max_length, self.length_), self.n_kernels)

    def _train(self, x: Tensor) -> Curves:
        network: Any = self.network_
        n_steps = default_steps(x) if self.n_steps is None else self.n_steps
        copies = math.ceil(self.batch_size / Windows(x, self.max_length, 1).per_epoch)  # to fill a batch
        windows = Windows(x.repeat(copies, 1, 1), self.max_length, self.batch_size)
        network.backbone.dtype = training_dtype(self, x.device)
        contrast = MomentumContrast(network, self.queue_size, self.momentum, self.temperature).to(x.device)

        def losses(step: int) -> dict[str, Tensor]:
            views = augment(windows(step).repeat(2, 1, 1), self.sigma)
            hidden = network.hidden(views)
            now, half = int(torch.randint(len(hidden), ())), len(views) // 2
            trend = contrast(hidden[: now + 1, :half], views[half:])
            seasonal = seasonal_loss(dropout(network.season(hidden), 0.1, training=True))
            return {"loss": trend + self.seasonal_weight * seasonal, "trend": trend, "seasonal": seasonal}

        def cosine(step: int) -> float:
            return (1 + math.cos(math.pi * step / n_steps)) / 2

        model = nn.ModuleList([network.season, contrast])
        weights = [weight for weight in model.parameters() if weight.requires_grad]
        optimizer = torch.optim.SGD(weights, self.learning_rate, momentum=0.9, weight_decay=1e-4, fused=True)
        curves = train(model, losses, optimizer, n_steps, rate=cosine)
        network.backbone.dtype = torch.float32
        return curves

    @torch.no_grad()
    def encode_causal(self, X: Any, context: int = 200, mask_last: bool = False) -> np.ndarray:
        """(series, time, features): the last vector of each window t - context .. t."""
        if context < 0:
            raise InputError(f"context cannot be negative, got {context!r}")
        X = self._prepare(X)
        network: Any = self.network_
        weight, bias = network.last_step_map()
        length, size = (
            network.length,
            max(1, STEPS_PER_BATCH * (2 if weight.is_cpu else 16) // network.length),
        )
        lags = torch.arange(length, device=weight.device).flip(0)[:, None]
        unseen = (lags > context) | (lags < int(mask_last))
        vectors = np.empty((*X.shape[:2], len(bias)), dtype=np.float32)
        for series, rows in zip(torch.from_numpy(X).to(weight.device), vectors, strict=True):
            windows = F.pad(series, (0, 0, length - 1, 0), value=torch.nan).unfold(0, length, 1).mT
            for start in range(0, len(rows), size):
                hidden = network.hidden(windows[start : start + size].masked_fill(unseen, torch.nan))
                last = affine(hidden.transpose(0, 1).flatten(1), weight, bias)
                rows[start : start + size] = last.cpu().numpy()
        return vectors


def augment(x: Tensor, sigma: float) -> Tensor:
    """Scale, shift and jitter, each applied to a series with probability one half."""
    scale, shift, jitter = sigma * torch.randint(2, (3, len(x), 1, 1), device=x.device)
    x = x * (1 + scale * torch.randn_like(x[:, :1])) + shift * torch.randn_like(x[:, :1])
    return x + jitter * torch.randn_like(x)


def seasonal_loss(season: Tensor) -> Tensor:
    """Contrast the series at every frequency. `season` is (time, 2 * series, features), view after view."""
    unit = season * season.square().sum(dim=2, keepdim=True).clamp(min=1e-24).rsqrt()
    spectrum = _fourier(len(season)).to(season) @ unit.flatten(1)
    real, imaginary = spectrum.view(-1, 2, *season.shape[1:]).float().unbind(dim=1)
    real = real + 1e-6  # neither amplitude nor phase has a slope at zero
    amplitude, phase = torch.hypot(real, imaginary + 1e-6), torch.atan2(imaginary, real)
    return (paired_contrast(amplitude) + paired_contrast(phase)) / 2


def _fourier(length: int) -> Tensor:
    """The real FFT as a matrix, (2 * frequencies, time), which unlike an FFT also runs in bfloat16."""
    return torch.view_as_real(torch.fft.rfft(torch.eye(length))).flatten(1).T.contiguous()


class Network(nn.Module):
    def __init__(self, n_channels: int, length: int, n_kernels: int, width: int = 320) -> None:
        super().__init__()
        self.length = length
        self.backbone = DilatedEncoder(n_channels, out=width, dropout=0.0)
        self.trend = Trend(width, width // 2, length, n_kernels)
        self.season = Season(width, width // 2, length)

    def hidden(self, windows: Tensor) -> Tensor:
        """(series, length, channels) -> (length, series, width)."""
        return self.backbone.encode_crops([Crop(windows, None, 0)], self.length)

    def forward(self, x: Tensor) -> Tensor:
        """(series, time, channels) -> (series, time, width), the trend first."""
        padding = -x.shape[1] % self.length
        hidden = self.hidden(
            F.pad(x, (0, 0, padding, 0), value=torch.nan).reshape(-1, self.length, x.shape[2])
        )
        steps = torch.cat([self.trend(hidden), self.season(hidden)], dim=2)
        return steps.transpose(0, 1).reshape(len(x), -1, steps.shape[2])[:, padding:]

    def last_step_map(self) -> tuple[Tensor, Tensor]:
        """Both parts are linear, so a window's last vector is one affine map of its flat hidden steps."""
        trend = self.trend.kernel()
        trend = F.pad(trend, (0, 0, 0, 0, self.length - len(trend), 0))
        response, offset = (
            torch.fft.irfft(torch.complex(*part.chunk(2, dim=-1)), self.length, dim=0)
            for part in (self.season.weight, self.season.bias)
        )
        weight = torch.cat([trend, response.flip(0)], dim=2).flatten(0, 1)
        # `affine` wants the transpose contiguous, and would otherwise copy it for every batch.
        return weight.T.contiguous().T, torch.cat([self.trend.bias.mean(dim=0), offset[-1, 0]])


def _uniform(*shape: int, fan_in: int) -> Tensor:
    return (2 * torch.rand(shape) - 1) / math.sqrt(fan_in)


class Trend(nn.Module):
    """The mean of causal convolutions of several sizes. Taps beyond `length` would read only padding."""

    def __init__(self, n_in: int, n_out: int, length: int, n_kernels: int) -> None:
        super().__init__()
        sizes = [2**power for power in range(n_kernels)]
        self.weights = nn.ParameterList(
            _uniform(min(size, length), n_in, n_out, fan_in=size * n_in) for size in sizes
        )
        self.bias = nn.Parameter(torch.stack([_uniform(n_out, fan_in=size * n_in) for size in sizes]))

    def kernel(self) -> Tensor:
        """The one convolution that equals their mean: (taps, in, out), the oldest step first."""
        total, *longer = self.weights
        for weight in longer:
            total = F.pad(total, (0, 0, 0, 0, len(weight) - len(total), 0)) + weight
        return total / len(self.weights)

    def forward(self, hidden: Tensor) -> Tensor:
        """(time, series, in) -> (time, series, out)."""
        kernel = self.kernel()
        padded = F.pad(hidden.permute(1, 2, 0), (len(kernel) - 1, 0))
        return F.conv1d(padded, kernel.permute(2, 1, 0), self.bias.mean(dim=0)).permute(2, 0, 1)

    def last(self, hidden: Tensor) -> Tensor:
        """The last step of `forward` alone."""
        kernel = self.kernel()[-len(hidden) :].to(hidden.dtype)
        return hidden[-len(kernel) :].transpose(0, 1).flatten(1) @ kernel.flatten(0, 1) + self.bias.mean(
            dim=0
        )


class Season(nn.Module):
    """A complex linear map per frequency. The last axis of a weight holds real parts, then imaginary ones."""

    analysis: Tensor
    synthesis: Tensor

    def __init__(self, n_in: int, n_out: int, length: int) -> None:
        super().__init__()
        n_frequencies = length // 2 + 1
        self.weight = nn.Parameter(_uniform(n_frequencies, n_in, 2 * n_out, fan_in=n_in * n_out))
        self.bias = nn.Parameter(_uniform(n_frequencies, 1, 2 * n_out, fan_in=n_in * n_out))
        synthesis = torch.fft.irfft(
            torch.view_as_complex(torch.eye(2 * n_frequencies).unflatten(1, (-1, 2))), length
        ).T
        self.register_buffer("analysis", _fourier(length), persistent=False)
        self.register_buffer("synthesis", synthesis.contiguous(), persistent=False)

    def forward(self, hidden: Tensor) -> Tensor:
        """(time, series, in) -> (time, series, out)."""
        (length, n_series, n_in), dtype = hidden.shape, hidden.dtype
        spectrum = (self.analysis.to(dtype) @ hidden.flatten(1)).view(-1, 2 * n_series, n_in)
        of_real, of_imaginary = (spectrum @ self.weight.to(dtype)).chunk(2, dim=1)
        (a, b), (c, d) = (of_real + self.bias.to(dtype)).chunk(2, dim=2), of_imaginary.chunk(2, dim=2)
        spectrum = torch.stack([a - d, b + c], dim=1)  # (frequencies, 2, series, out)
        return (self.synthesis.to(dtype) @ spectrum.flatten(2).flatten(0, 1)).view(length, n_series, -1)


class MomentumContrast(nn.Module):
    """MoCo on one step's trend: a slowly following copy encodes the other view; old keys are negatives."""

    queue: Tensor

    def __init__(self, network: Network, queue_size: int, momentum: float, temperature: float) -> None:
        super().__init__()
        self.momentum, self.temperature = momentum, temperature
        width = network.trend.bias.shape[1]
        head = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))
        self.query: Any = nn.ModuleDict({"backbone": network.backbone, "trend": network.trend, "head": head})
        self.key: Any = copy.deepcopy(self.query).requires_grad_(False)
        self.register_buffer("queue", F.normalize(torch.randn(queue_size, width)))

    def forward(self, hidden: Tensor, other_view: Tensor) -> Tensor:
        """`hidden`, (steps, series, width), ends at the step to contrast; `other_view` is whole windows."""
        query = F.normalize(self.query.head(self.query.trend.last(hidden)))
        with torch.no_grad():
            get_ema_multi_avg_fn(self.momentum)([*self.key.parameters()], [*self.query.parameters()], None)
            read = min(len(hidden), len(self.key.trend.weights[-1]))
            other = self.key.backbone.encode_crops([Crop(other_view, None, len(hidden) - read)], read)
            key = F.normalize(self.key.head(self.key.trend.last(other)))
        logits = torch.cat([(query * key).sum(dim=1, keepdim=True), query @ self.queue.T], dim=1)
        self.queue = torch.cat([key, self.queue])[: len(self.queue)]
        return -(logits / self.temperature).log_softmax(dim=1)[:, 0].mean()
