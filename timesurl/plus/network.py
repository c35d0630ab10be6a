"""TimesURL+'s network: TimesURL's encoder, with its first blocks pooled beside its output."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from timesurl.model.convolutions import neighbour_rows, residual_blocks
from timesurl.model.encoder import DilatedEncoder
from timesurl.plus.summary import WIDTHS, Projection, pool


class PooledEncoder(DilatedEncoder):
    change_scale: Tensor
    thresholds: Tensor
    spreads: Tensor

    def __init__(
        self, n_channels: int, differences: bool, inner_blocks: int, statistics: Sequence[str], squash: bool
    ) -> None:
        super().__init__(n_channels * (1 + differences))
        self.inner_blocks, self.statistics = inner_blocks, statistics
        n_features = len(self.out_bias) + inner_blocks * self.input.out_features
        self.register_buffer("change_scale", torch.ones(n_channels))
        self.register_buffer("thresholds", torch.zeros(n_features))
        self.register_buffer("spreads", torch.ones(n_features))
        n_pooled = n_features * sum(WIDTHS[name] for name in statistics)
        self.projection = Projection(n_pooled, len(self.out_bias) - 1, squash)

    def all_steps(self, x: Tensor) -> Tensor:
        """(series, time, features): the output, then what each of the first blocks adds."""
        n_series, length, _ = x.shape
        rows = F.pad(self.latents(x).flatten(0, 1), (0, 0, 0, 1))
        neighbours, added = neighbour_rows([(n_series, length)], self.depth, x.device), []
        for block, (weight, bias) in enumerate(zip(self.weight.split(2), self.bias.split(2), strict=True)):
            taps = slice(None) if block < len(neighbours) else slice(1, 2)
            before, rows = rows, residual_blocks(rows, weight[:, taps], bias, neighbours[block : block + 1])
            if block < self.inner_blocks:
                added.append((rows - before if block else rows)[:-1].view(n_series, length, -1))
        out = self.wide_block(rows[:-1].view(n_series, length, -1).transpose(0, 1).contiguous(), 0, length)
        return torch.cat([out.transpose(0, 1), *added], dim=2)

    def pool(self, x: Tensor) -> Tensor:
        return pool(self.all_steps(x), ~x.isnan().all(dim=2), self.thresholds, self.spreads, self.statistics)
