"""LogTrans: Li et al., "Enhancing the locality and breaking the memory bottleneck of Transformer", 2019.

A decoder-only transformer, trained on the Gaussian likelihood of each next value. It forecasts one step at
a time, feeding its means back. The sizes are those that the TS2Vec paper ran; there is no official code.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from baselines.forecaster import Convolution, NeuralForecaster, fill_forward
from baselines.layers import Linear, add_dropout
from timesurl.errors import InputError
from timesurl.model.kernels import has_kernels, has_products
from timesurl.model.trainer import Batches

# Forecasting step by step is dear, so validation reads at most this many evenly spread origins.
VALIDATION_ORIGINS = 256
MIN_DEVIATION = 1e-2
# Minute, hour and weekday. With a year or two of data, the slower channels only name the training dates.
CALENDAR_CHANNELS = 3

Step = Callable[[Tensor], Tensor]


class LogTrans(NeuralForecaster):
    """Every step of a window is a training target, so an epoch is `epoch_steps` batches, not all origins."""

    network_: "Network"
    _min_origins = 96  # a step of the forecast reads every weight, however few origins share it

    def __init__(
        self,
        lookback: int = 168,
        width: int = 256,
        n_heads: int = 8,
        n_layers: int = 3,
        kernel_size: int = 9,
        dropout: float = 0.1,
        learning_rate: float = 3e-4,
        batch_size: int = 8,
        epoch_steps: int = 100,
        max_epochs: int = 12,
        patience: int = 6,
        n_steps: int | None = None,
        precision: str = "auto",
        random_state: Any = 0,
        device: str = "auto",
    ) -> None:
        self.lookback = lookback
        self.width = width
        self.n_heads = n_heads
        self.n_layers = n_layers
        self.kernel_size = kernel_size
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.epoch_steps = epoch_steps
        self.max_epochs = max_epochs
        self.patience = patience
        self.n_steps = n_steps
        self.precision = precision
        self.random_state = random_state
        self.device = device

    def _lookback(self) -> int:
        return self.lookback

    def _network(self) -> nn.Module:
        if self.width % self.n_heads:
            raise InputError(f"LogTrans's width {self.width} is no multiple of its {self.n_heads} heads")
        return Network(self)

    def _rate(self, epoch: int) -> float:
        return 0.7**epoch  # the jitter of a constant rate is a bias that adds up over the horizon

    def _epoch(self, batches: Batches) -> int:
        return self.epoch_steps

    def _validation_origins(self, origins: Tensor) -> Tensor:
        return origins[torch.linspace(0, len(origins) - 1, min(len(origins), VALIDATION_ORIGINS)).long()]

    def _loss(self, past: Tensor, future: Tensor) -> Tensor:
        window = torch.cat([past, future], dim=1)
        values, calendar = fill_forward(window).tensor_split([self.n_targets_], dim=2)
        level = values[:, : self.lookback].mean(dim=1, keepdim=True)
        mean, deviation = self.network_.predict(values[:, :-1] - level, calendar[:, 1:])
        surprise = deviation.log() + ((values[:, 1:] - level - mean) / deviation).square() / 2
        return surprise[~window[:, 1:, : self.n_targets_].isnan()].mean()


def log_sparse_lags(length: int) -> list[int]:
    """A step attends to itself and to the steps 1, 2, 4, ... before it."""
    return [0, *(2**power for power in range((length - 1).bit_length()))]


def log_sparse_attention(queries: Tensor, keys: Tensor, values: Tensor, heads: int) -> Tensor:
    """On (batch, time, width), in O(L log L). The queries belong to the last of the keys' steps."""
    count, length = queries.shape[1], keys.shape[1]
    lags = log_sparse_lags(length)
    if has_kernels(queries, queries.shape[2] // heads):
        from baselines.kernels.log_sparse import LagAttention

        parts = (part if part.stride(2) == 1 else part.contiguous() for part in (queries, keys, values))
        return LagAttention.apply(*parts, heads, lags)
    queries, keys, values = (part.unflatten(2, (heads, -1)) for part in (queries, keys, values))
    # A lag pairs the last queries with a run of keys. Earlier queries would reach back before the start.
    runs = [(max(0, count + lag - length), slice(max(0, length - lag - count), length - lag)) for lag in lags]
    scores = [
        F.pad((queries[:, first:] * keys[:, run]).sum(dim=3), (0, 0, first, 0), value=-torch.inf)
        for first, run in runs
    ]
    weights = (torch.stack(scores) / math.sqrt(queries.shape[3])).softmax(dim=0)  # (lags, batch, time, heads)
    mixed = torch.zeros_like(queries)
    for weight, (first, run) in zip(weights.to(values.dtype), runs, strict=True):
        mixed = mixed + F.pad(weight[:, first:, :, None] * values[:, run], (0, 0, 0, 0, first, 0))
    return mixed.flatten(2)


class Memory:
    """What one layer keeps of earlier steps while it forecasts, so that none is computed twice."""

    def __init__(self, length: int) -> None:
        self.length, self.filled = length, 0
        self.recent: Tensor | None = None  # the inputs that the convolution still reaches

    def extend(self, new: Tensor) -> Tensor:
        """Append (2, batch, steps, width) of keys and values, and return all so far."""
        if not self.filled:  # a step's rows lie together, as they are read
            self.stored = new.new_empty(2, self.length, new.shape[1], new.shape[3]).transpose(1, 2)
        start, self.filled = self.filled, self.filled + new.shape[2]
        self.stored[:, :, start : self.filled] = new
        return self.stored[:, :, : self.filled]


class Layer(nn.Module):
    """Queries and keys come from a causal convolution, so they match local shapes, not single values."""

    def __init__(self, settings: LogTrans) -> None:
        super().__init__()
        width, self.n_heads, self.reach = settings.width, settings.n_heads, settings.kernel_size - 1
        self.query_key = Convolution(width, 2 * width, settings.kernel_size)
        self.value, self.output = Linear(width, width), Linear(width, width)
        self.feed_forward = nn.Sequential(Linear(width, 4 * width), nn.ReLU(), Linear(4 * width, width))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.rate = settings.dropout

    def forward(self, x: Tensor, memory: Memory | None = None) -> Tensor:
        if memory is None or memory.recent is None:
            padded = F.pad(x, (0, 0, self.reach, 0))
        else:
            padded = torch.cat([memory.recent, x], dim=1)
        (queries, keys), values = self.query_key(padded).chunk(2, dim=2), self.value(x)
        if memory is not None:
            memory.recent = padded[:, x.shape[1] :]
            keys, values = memory.extend(torch.stack([keys, values]))
        mixed, rate = log_sparse_attention(queries, keys, values, self.n_heads), self.rate * self.training
        x = self.norms[0](add_dropout(x, self.output(mixed), rate))
        return self.norms[1](add_dropout(x, self.feed_forward(x), rate))

    def steps(self, memory: Memory) -> Step:
        """This layer for the single steps that follow those in `memory`."""
        keys = memory.stored[0, :, 0]
        if self.training or torch.is_grad_enabled() or not has_products(keys, keys.shape[1] // self.n_heads):
            return partial(self, memory=memory)
        from baselines.kernels.decoding import LayerSteps

        return LayerSteps(self, memory, log_sparse_lags(memory.length))


class Network(nn.Module):
    def __init__(self, settings: LogTrans) -> None:
        super().__init__()
        self.n_targets, width = settings.n_targets_, settings.width
        self.embedding = nn.Linear(min(settings.n_channels_, self.n_targets + CALENDAR_CHANNELS), width)
        self.positions = nn.Parameter(0.02 * torch.randn(settings.lookback_ + settings.horizon_ - 1, width))
        self.layers = nn.ModuleList(Layer(settings) for _ in range(settings.n_layers))
        self.head = nn.Linear(width, 2 * self.n_targets)

    def predict(
        self, previous: Tensor, calendar: Tensor, layers: Sequence[Step] = (), start: int = 0
    ) -> tuple[Tensor, Tensor]:
        """The mean and deviation at each step, from its calendar and the values of the step before."""
        x = self.embedding(torch.cat([previous, calendar[:, :, :CALENDAR_CHANNELS]], dim=2))
        x = x + self.positions[start : start + x.shape[1]]
        for layer in layers or self.layers:
            x = layer(x)
        with torch.autocast(x.device.type, enabled=False):  # rounding here would add up over the horizon
            mean, spread = self.head(x.float()).chunk(2, dim=2)
        return mean, F.softplus(spread) + MIN_DEVIATION

    def forward(self, past: Tensor, calendar: Tensor) -> Tensor:
        values, known = past.tensor_split([self.n_targets], dim=2)
        level = values.mean(dim=1, keepdim=True)
        pairs: list[tuple[Any, Memory]] = [(layer, Memory(len(self.positions))) for layer in self.layers]
        shifted = torch.cat([known[:, 1:], calendar[:, :1]], dim=1)
        layers: list[Step] = [partial(layer, memory=memory) for layer, memory in pairs]
        means = [self.predict(values - level, shifted, layers)[0][:, -1:]]
        layers = [layer.steps(memory) for layer, memory in pairs]
        for start, step in enumerate(calendar.split(1, dim=1)[1:], past.shape[1]):
            means.append(self.predict(means[-1], step, layers, start)[0])
        return torch.cat(means, dim=1) + level
