"""TST: Zerveas et al., "A Transformer-based Framework for Multivariate Time Series Representation
Learning", KDD 2021.

A transformer with batch normalisation learns to restore stretches that were hidden in single channels.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn

from baselines.layers import Linear, add_dropout, attention, gelu_dropout
from timesurl.model.base import NeuralEncoder
from timesurl.model.hardware import training_dtype
from timesurl.model.trainer import Batches, Curves, train


class TST(NeuralEncoder):
    """Series longer than `max_length` are subsampled. `n_steps` overrides `n_epochs`."""

    def __init__(
        self,
        n_steps: int | None = None,
        batch_size: int = 64,
        *,
        n_epochs: int = 400,
        learning_rate: float = 1e-3,
        depth: int = 3,
        heads: int = 8,
        hidden: int = 256,
        dropout: float = 0.1,
        mask_share: float = 0.15,
        mask_length: float = 3.0,
        max_length: int = 1000,
        precision: str = "auto",
        random_state: Any = 0,
        device: str = "auto",
    ) -> None:
        self.n_steps = n_steps
        self.n_epochs = n_epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.depth = depth
        self.heads = heads
        self.hidden = hidden
        self.dropout = dropout
        self.mask_share = mask_share
        self.mask_length = mask_length
        self.max_length = max_length
        self.precision = precision
        self.random_state = random_state
        self.device = device

    def _network(self) -> nn.Module:
        layers = [
            Layer(self._n_features_out, self.heads, self.hidden, self.dropout) for _ in range(self.depth)
        ]
        return Transformer(self.n_channels_, self._n_features_out, layers, self.dropout)

    def _train(self, x: Tensor) -> Curves:
        dtype = training_dtype(self, x.device)
        x = self._subsample(x)
        batches = Batches(len(x), self.batch_size)
        decoder = nn.Linear(self._n_features_out, self.n_channels_)
        model = nn.ModuleList([self.network_, decoder]).to(x.device)

        def losses(step: int) -> dict[str, Tensor]:
            batch = x[batches(step)]
            hidden = geometric_mask(batch, self.mask_share, self.mask_length) & ~batch.isnan()
            with torch.autocast(x.device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
                steps = self.network_(batch.masked_fill(hidden, 0))
            scored = hidden.any(dim=2)  # only these steps need decoding
            restored = decoder(gelu_dropout(steps[scored].float(), self.dropout))
            errors = (restored - batch[scored])[hidden[scored]]
            return {"loss": errors.square().sum() / max(len(errors), 1)}

        optimizer = torch.optim.Adam(model.parameters(), self.learning_rate, fused=True)
        n_steps = self.n_epochs * len(x) // batches.size if self.n_steps is None else self.n_steps
        return train(model, losses, optimizer, n_steps)

    def _embed(self, x: Tensor) -> Tensor:
        x = self._subsample(x)
        return self.network_(x).masked_fill(_missing_steps(x)[:, :, None], -torch.inf).amax(dim=1)

    def _subsample(self, x: Tensor) -> Tensor:
        return x[:, :: math.ceil(self.length_ / self.max_length)]


def geometric_mask(x: Tensor, share: float, mean_length: float) -> Tensor:
    """Hide `share` of each channel, in stretches of geometric length.

    The paper's two-state Markov chain equals one that now and then redraws its state from the stationary
    distribution and otherwise holds it. That form needs no loop over time.
    """
    redrawn = torch.rand_like(x) < 1 / (mean_length * (1 - share))
    last_draw = (redrawn * torch.arange(x.shape[1], device=x.device)[:, None]).cummax(dim=1).values
    return (torch.rand_like(x) < share).gather(1, last_draw)


def _missing_steps(x: Tensor) -> Tensor:
    """(series, time). A series that subsampling has emptied counts as a flat one."""
    missing = x.isnan().all(dim=2)
    return missing & ~missing.all(dim=1, keepdim=True)


class Transformer(nn.Module):
    def __init__(self, n_channels: int, width: int, layers: list["Layer"], rate: float) -> None:
        super().__init__()
        self.embedding = nn.Linear(n_channels, width)
        self.layers = nn.ModuleList(layers)
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        """(series, time, channels) -> (series, time, width). No step attends to a missing one."""
        missing, width = _missing_steps(x), self.embedding.out_features
        z = self.embedding(x.nan_to_num()) * math.sqrt(width)
        frequencies = 10_000 ** -(torch.arange(0, width, 2, device=x.device) / width)
        angles = torch.arange(x.shape[1], device=x.device)[:, None] * frequencies
        z = z + torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1).to(z.dtype)
        z = add_dropout(None, z, self.rate * self.training)
        visible = ~missing if missing.any() else None
        for layer in self.layers:
            z = layer(z, visible)
        return z


class Layer(nn.Module):
    """A post-norm transformer layer, normalised over all steps of the batch."""

    def __init__(self, width: int, heads: int, hidden: int, rate: float) -> None:
        super().__init__()
        self.heads, self.rate = heads, rate
        self.packed, self.joined = Linear(width, 3 * width), Linear(width, width)
        self.up, self.down = Linear(width, hidden), Linear(hidden, width)
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for _ in range(2))
        nn.init.xavier_uniform_(self.packed.weight)  # as nn.MultiheadAttention starts
        nn.init.zeros_(self.packed.bias)
        nn.init.zeros_(self.joined.bias)

    def forward(self, x: Tensor, visible: Tensor | None) -> Tensor:
        """Attention reads the `visible` (series, time), or else all steps."""
        rate = self.rate * self.training
        attended = attention(self.packed(x), heads=self.heads, rate=rate, visible=visible)
        rows = self.norms[0](add_dropout(x, self.joined(attended), rate).flatten(0, 1))
        return self.norms[1](add_dropout(rows, self.down(gelu_dropout(self.up(rows), rate)), rate)).view(
            x.shape
        )
