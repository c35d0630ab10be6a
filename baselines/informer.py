"""Informer: Zhou et al., "Beyond efficient transformer for long sequence time-series forecasting", AAAI 2021.

Sizes and training follow the authors' release; ProbSparse attention follows the paper's Algorithm 1.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from baselines.forecaster import Convolution, Dropout, NeuralForecaster
from timesurl.errors import InputError

# Horizon -> (input length, start-token length), as released for univariate ETTh1.
ETTH1_LENGTHS = {48: (720, 168), 720: (720, 336)}

# The release embeds the calendar's first five channels (minute to day of year), each spanning -0.5..0.5.
CALENDAR_CHANNELS = 5
CALENDAR_DEVIATION = 12**-0.5


class Informer(NeuralForecaster):
    """`lengths` maps horizons to (input length, start-token length), and is ETTh1's by default.

    A horizon takes the entry of the next listed horizon at or above it, or else that of the largest.
    """

    def __init__(
        self,
        lengths: Mapping[Any, Sequence[int]] | None = None,
        width: int = 512,
        n_heads: int = 8,
        encoder_layers: int = 2,
        decoder_layers: int = 1,
        feed_forward: int = 2048,
        factor: int = 5,
        dropout: float = 0.05,
        learning_rate: float = 1e-4,
        batch_size: int = 32,
        max_epochs: int = 6,
        patience: int = 3,
        n_steps: int | None = None,
        precision: str = "auto",
        random_state: Any = 0,
        device: str = "auto",
    ) -> None:
        self.lengths = lengths
        self.width = width
        self.n_heads = n_heads
        self.encoder_layers = encoder_layers
        self.decoder_layers = decoder_layers
        self.feed_forward = feed_forward
        self.factor = factor
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.patience = patience
        self.n_steps = n_steps
        self.precision = precision
        self.random_state = random_state
        self.device = device

    def _lengths(self) -> Sequence[int]:
        # A mapping that went through JSON has text keys.
        table = {int(horizon): pair for horizon, pair in (self.lengths or ETTH1_LENGTHS).items()}
        pair = table[min((horizon for horizon in table if horizon >= self.horizon_), default=max(table))]
        if len(pair) != 2 or not 0 <= pair[1] <= pair[0] or pair[0] < 2:
            raise InputError(f"Informer's lengths are (input, start) with start <= input, got {pair}")
        return pair

    def _lookback(self) -> int:
        return self._lengths()[0]

    def _rate(self, epoch: int) -> float:
        return 0.5**epoch

    def _network(self) -> nn.Module:
        if self.width % self.n_heads:
            raise InputError(f"Informer's width {self.width} is no multiple of its {self.n_heads} heads")
        return Network(self, start=self._lengths()[1])


def prob_sparse_attention(
    queries: Tensor, keys: Tensor, values: Tensor, sample: Tensor, n_active: int, causal: bool
) -> Tensor:
    """Self-attention on (batch, heads, time, features) for the `n_active` least uniform queries.

    The keys at the steps in `sample` estimate which those are. The others attend uniformly.
    """
    length = queries.shape[2]
    steps = torch.arange(length, device=queries.device)
    with torch.no_grad():
        sampled = keys[:, :, sample] @ queries.mT  # (batch, heads, sample, time)
        sparsity = sampled.amax(dim=2).float() - sampled.mean(dim=2)
        active = sparsity.topk(n_active, sorted=False).indices[..., None]  # (batch, heads, active, 1)
    rows = active.expand(-1, -1, -1, values.shape[3])
    scores = (queries.gather(2, rows) / math.sqrt(queries.shape[3])) @ keys.mT
    if causal:
        scores = scores.masked_fill(steps > active, -torch.inf)
        uniform = (values.float().cumsum(dim=2) / (steps[:, None] + 1)).to(values.dtype)
    else:
        uniform = values.mean(dim=2, keepdim=True).expand_as(values)
    return uniform.scatter(2, rows, scores.softmax(dim=3) @ values)


class Attention(nn.Module):
    """ProbSparse self-attention, or full attention over `memory` where that is given."""

    def __init__(self, settings: Informer, causal: bool = False) -> None:
        super().__init__()
        self.n_heads, self.factor, self.causal = settings.n_heads, settings.factor, causal
        self.query, self.key, self.value, self.output = (
            nn.Linear(settings.width, settings.width) for _ in range(4)
        )
        self.dropout = Dropout(settings.dropout)

    def forward(self, x: Tensor, memory: Tensor | None = None) -> Tensor:
        source = x if memory is None else memory
        queries, keys, values = (
            part.unflatten(2, (self.n_heads, -1)).transpose(1, 2).contiguous()
            for part in (self.query(x), self.key(source), self.value(source))
        )
        if memory is None:
            length = x.shape[1]
            count = min(length, self.factor * max(1, math.ceil(math.log(length))))
            # One fixed sample after training, so that a forecast depends on its window alone.
            generator = None if self.training else torch.Generator().manual_seed(0)
            sample = torch.randperm(length, generator=generator)[:count].to(x.device)
            mixed = prob_sparse_attention(queries, keys, values, sample, count, self.causal)
        else:
            scores = (queries / math.sqrt(queries.shape[3])) @ keys.mT
            mixed = self.dropout(scores.softmax(dim=3)) @ values
        return self.output(mixed.transpose(1, 2).flatten(2))


class Layer(nn.Module):
    """A post-norm transformer layer. In the decoder it is causal, and then attends to the encoder."""

    def __init__(self, settings: Informer, decoder: bool = False) -> None:
        super().__init__()
        self.attention = Attention(settings, causal=decoder)
        self.cross_attention = Attention(settings) if decoder else None
        self.feed_forward = nn.Sequential(
            nn.Linear(settings.width, settings.feed_forward),
            nn.GELU(),
            Dropout(settings.dropout),
            nn.Linear(settings.feed_forward, settings.width),
        )
        self.norms = nn.ModuleList(nn.LayerNorm(settings.width) for _ in range(2 + decoder))
        self.dropout = Dropout(settings.dropout)

    def forward(self, x: Tensor, memory: Tensor | None = None, skip: int = 0) -> Tensor:
        """Steps meet only in self-attention, so the first `skip`, if unwanted, can be dropped after it."""
        x = self.norms[0](x[:, skip:] + self.dropout(self.attention(x)[:, skip:]))
        if self.cross_attention is not None:
            x = self.norms[1](x + self.dropout(self.cross_attention(x, memory)))
        return self.norms[-1](x + self.dropout(self.feed_forward(x)))


def wrap(x: Tensor) -> Tensor:
    """Circular padding in time, for a kernel of 3."""
    return torch.cat([x[:, -1:], x, x[:, :1]], dim=1)


class Distilling(nn.Module):
    """Halves the length between two encoder layers."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.convolution, self.norm = Convolution(width, width, 3), nn.BatchNorm2d(width)

    def forward(self, x: Tensor) -> Tensor:
        image = self.norm(self.convolution(wrap(x))[:, None].permute(0, 3, 1, 2))
        # ELU rises monotonically, so it may follow the pooling, on half the values.
        return F.elu(F.max_pool2d(image, (1, 3), (1, 2), (0, 1))).permute(0, 2, 3, 1).squeeze(1)


class Embedding(nn.Module):
    """The sum of embedded values, positions and calendar."""

    positions: Tensor

    def __init__(self, settings: Informer, length: int) -> None:
        super().__init__()
        self.n_targets, width = settings.n_targets_, settings.width
        self.values = Convolution(self.n_targets, width, 3)
        nn.init.kaiming_normal_(self.values.weight)
        self.n_calendar = min(CALENDAR_CHANNELS, settings.n_channels_ - self.n_targets)
        self.calendar = nn.Linear(self.n_calendar, width) if self.n_calendar else None
        angles = torch.arange(length)[:, None] / 10_000 ** (torch.arange(0, width, 2) / width)
        positions = torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)[:, :width]
        self.register_buffer("positions", positions, persistent=False)
        self.dropout = Dropout(settings.dropout)

    def forward(self, x: Tensor) -> Tensor:
        values, calendar = x.tensor_split([self.n_targets], dim=2)
        embedded = self.values(wrap(values))
        if self.calendar is not None:
            embedded = embedded + self.calendar(calendar[:, :, : self.n_calendar] * CALENDAR_DEVIATION)
        return self.dropout(embedded + self.positions.to(embedded.dtype))


class Network(nn.Module):
    def __init__(self, settings: Informer, start: int) -> None:
        super().__init__()
        self.start, width = start, settings.width
        self.encoder = nn.Sequential(Embedding(settings, settings.lookback_), Layer(settings))
        for _ in range(settings.encoder_layers - 1):
            self.encoder.extend([Distilling(width), Layer(settings)])
        self.encoder.append(nn.LayerNorm(width))
        self.embedding = Embedding(settings, start + settings.horizon_)
        self.decoder = nn.ModuleList(Layer(settings, decoder=True) for _ in range(settings.decoder_layers))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, settings.n_targets_))

    def forward(self, past: Tensor, calendar: Tensor) -> Tensor:
        memory = self.encoder(past)
        # One pass gives the whole horizon: known steps start the decoder, and zeros stand for the rest.
        placeholders = F.pad(calendar, (past.shape[2] - calendar.shape[2], 0))
        x = self.embedding(torch.cat([past[:, past.shape[1] - self.start :], placeholders], dim=1))
        for layer in self.decoder:
            x = layer(x, memory, skip=self.start if layer is self.decoder[-1] else 0)
        return self.head(x)
