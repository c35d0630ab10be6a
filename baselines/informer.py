"""Informer: Zhou et al., "Beyond efficient transformer for long sequence time-series forecasting", AAAI 2021.

Sizes and training follow the authors' release; ProbSparse attention follows the paper's Algorithm 1.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from baselines.forecaster import Convolution, NeuralForecaster
from baselines.layers import Linear, add_dropout, attention, gelu_dropout, running_mean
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


class _Projections(nn.Module):
    def __init__(self, settings: Informer) -> None:
        super().__init__()
        self.n_heads, self.factor, self.rate = settings.n_heads, settings.factor, settings.dropout
        self.query, self.key, self.value, self.output = (
            Linear(settings.width, settings.width) for _ in range(4)
        )


class CrossAttention(_Projections):
    def forward(self, x: Tensor, memory: Tensor) -> Tensor:
        parts = self.query(x), self.key(memory), self.value(memory)
        return self.output(attention(*parts, heads=self.n_heads, rate=self.rate * self.training))


class ProbSparse(_Projections):
    """Self-attention for each head's least uniform queries, the active ones. The others attend uniformly.

    So few are active that carrying them through the projections is cheaper than projecting every step:
    `q . (W x)` is computed as `(W' q) . x`, and steps are mixed before they become values.
    """

    def forward(self, x: Tensor, causal: bool, skip: int = 0) -> Tensor:
        """The result leaves out the first `skip` steps."""
        n_series, length, width = x.shape
        active = self._active(x)
        series = torch.arange(n_series, device=x.device)[:, None, None]
        chosen = F.embedding(self._by_head(series * length + active)[:, :, 0], x.flatten(0, 1))
        queries = chosen @ self._heads(self.query.weight).mT
        queries = (queries + self._heads(self.query.bias)[:, None]) / math.sqrt(queries.shape[2])
        # The keys' bias would shift all of a query's logits alike.
        logits = self._by_series(queries @ self._heads(self.key.weight), n_series) @ x.mT
        if causal:
            later = torch.arange(length, device=x.device) > active
            logits, uniform = logits.masked_fill(later, -torch.inf), ~later / (active + 1)
            out = self.output(self.value(running_mean(x, skip).flatten(0, 1)))
        else:
            uniform = logits.new_full((), 1 / length)
            out = self.output(self.value(x.mean(dim=1))).repeat_interleave(length - skip, dim=0)
        # So far every step attends uniformly. The active ones add what their attention changes.
        changes = self._by_head((logits.softmax(dim=2) - uniform.to(logits.dtype)) @ x)
        changes = (changes @ self._heads(self.value.weight).mT) * self._by_head(active >= skip)
        rows = self._by_head(series * (length - skip) + (active - skip).clamp(min=0))[:, :, 0]
        for head_rows, change in zip(rows, changes @ self._heads(self.output.weight.T), strict=True):
            out.index_add_(0, head_rows, change)  # a head changes a row once, so a GPU's sums are repeatable
        return out.view(n_series, -1, width)

    @torch.no_grad()
    def _active(self, x: Tensor) -> Tensor:
        """Their steps, (series, heads * active, 1), as estimated from a sample of keys."""
        n_series, length, _ = x.shape
        count = min(length, self.factor * max(1, math.ceil(math.log(length))))
        # One fixed sample after training, so that a forecast depends on its window alone.
        generator = None if self.training else torch.Generator().manual_seed(0)
        sample = torch.randperm(length, generator=generator)[:count].to(x.device)
        keys = self.key(x[:, sample]).view(n_series * count, self.n_heads, -1).transpose(0, 1)
        keys = keys - keys.unflatten(1, (n_series, count)).mean(dim=2).repeat_interleave(count, dim=1)
        # With centred keys, the largest logit is the measure of sparsity: the maximum less the mean.
        offsets = self._by_series(keys @ self._heads(self.query.bias)[:, :, None], n_series)
        logits = self._by_series(keys @ self._heads(self.query.weight), n_series) @ x.mT + offsets
        sparsity = logits.unflatten(1, (self.n_heads, count)).amax(dim=2)
        return sparsity.topk(count, sorted=False).indices.view(n_series, -1, 1)

    def _heads(self, parameter: Tensor) -> Tensor:
        return parameter.unflatten(0, (self.n_heads, -1))

    def _by_head(self, x: Tensor) -> Tensor:
        """(series, heads * count, features) -> (heads, series * count, features)."""
        return x.unflatten(1, (self.n_heads, -1)).transpose(0, 1).flatten(1, 2)

    def _by_series(self, x: Tensor, n_series: int) -> Tensor:
        return x.unflatten(1, (n_series, -1)).transpose(0, 1).flatten(1, 2)


class Layer(nn.Module):
    """A post-norm transformer layer. In the decoder it is causal, and then attends to the encoder."""

    def __init__(self, settings: Informer, decoder: bool = False) -> None:
        super().__init__()
        self.attention = ProbSparse(settings)
        self.cross_attention = CrossAttention(settings) if decoder else None
        self.up = Linear(settings.width, settings.feed_forward)
        self.down = Linear(settings.feed_forward, settings.width)
        self.norms = nn.ModuleList(nn.LayerNorm(settings.width) for _ in range(2 + decoder))
        self.decoder, self.rate = decoder, settings.dropout

    def forward(self, x: Tensor, memory: Tensor | None = None, skip: int = 0) -> Tensor:
        """Steps meet only in self-attention, so the first `skip`, if unwanted, can be dropped after it."""
        rate = self.rate * self.training
        x = self.norms[0](add_dropout(x[:, skip:], self.attention(x, self.decoder, skip), rate))
        if self.cross_attention is not None:
            x = self.norms[1](add_dropout(x, self.cross_attention(x, memory), rate))
        return self.norms[-1](add_dropout(x, self.down(gelu_dropout(self.up(x), rate)), rate))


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
        self.rate = settings.dropout

    def forward(self, x: Tensor) -> Tensor:
        values, calendar = x.tensor_split([self.n_targets], dim=2)
        embedded = self.values(wrap(values))
        if self.calendar is not None:
            embedded = embedded + self.calendar(calendar[:, :, : self.n_calendar] * CALENDAR_DEVIATION)
        return add_dropout(None, embedded + self.positions.to(embedded.dtype), self.rate * self.training)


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
