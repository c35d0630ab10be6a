"""TS2Vec's dilated convolutional encoder, which TimesURL adopts."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from timesurl.model.convolutions import TILE_ROWS, affine, in_tiles, neighbour_rows, residual_blocks
from timesurl.model.dropout import dropout
from timesurl.model.kernels import trains_in_kernels


class Crop(NamedTuple):
    values: Tensor  # (series, time, channels), NaN for missing
    keep: Tensor | None  # (series, time): the latent steps that are not masked
    start: int  # the first step whose vector is wanted


def _uniform(*shape: int, fan_in: int) -> nn.Parameter:
    """torch's default initialisation of linear and convolutional layers."""
    return nn.Parameter(torch.empty(shape).uniform_(-(fan_in**-0.5), fan_in**-0.5))


def _side_by_side(parts: list[Tensor]) -> Tensor:
    return torch.cat(parts, dim=1) if len(parts) > 1 else parts[0]


class DilatedEncoder(nn.Module):
    """`depth` residual blocks of one width, then a wide one. Block i has kernel 3 and dilation 2^i.

    Convolution weights are (taps, in, out), and the equal blocks' are stacked in one tensor.
    """

    def __init__(
        self, n_channels: int, width: int = 64, depth: int = 10, out: int = 320, dropout: float = 0.1
    ) -> None:
        super().__init__()
        self.depth, self.dropout = depth, dropout
        self.dtype = torch.float32  # of the activations; the weights stay float32
        self.input = nn.Linear(n_channels, width)
        self.weight = _uniform(2 * depth, 3, width, width, fan_in=3 * width)
        self.bias = _uniform(2 * depth, width, fan_in=3 * width)
        self.widen_weight = _uniform(3, width, out, fan_in=3 * width)
        self.widen_bias = _uniform(out, fan_in=3 * width)
        self.out_weight = _uniform(3, out, out, fan_in=3 * out)
        self.out_bias = _uniform(out, fan_in=3 * out)
        self.skip_weight = _uniform(width, out, fan_in=width)
        self.skip_bias = _uniform(out, fan_in=width)

    def forward(self, x: Tensor, keep: Tensor | None = None) -> Tensor:
        """(series, time, channels) -> (series, time, out)."""
        return self.encode_crops([Crop(x, keep, 0)], x.shape[1]).transpose(0, 1).to(x.dtype)

    def latents(self, x: Tensor, keep: Tensor | None = None) -> Tensor:
        """A missing cell counts as the mean, 0. A masked step, or one with no cell, gets a zero vector."""
        present = ~x.isnan().all(dim=-1)
        present = present if keep is None else present & keep
        return self.input(x.nan_to_num(0.0)).to(self.dtype) * present[..., None].to(self.dtype)

    def encode_crops(self, crops: Sequence[Crop], n_steps: int) -> Tensor:
        """Encode the crops in one pass; return `n_steps` vectors of each: (n_steps, all series, out)."""
        latents = [self.latents(crop.values, crop.keep) for crop in crops]
        encode = self._in_kernels if trains_in_kernels(latents[0]) else self._packed
        return self._drop(encode(latents, [crop.start for crop in crops], n_steps))

    def _packed(self, latents: list[Tensor], starts: list[int], n_steps: int) -> Tensor:
        """In plain torch, with all crops as the rows of one matrix."""
        shapes = [(one.shape[0], one.shape[1]) for one in latents]
        rows = [one.flatten(0, 1) for one in latents]
        x = torch.cat([*rows, torch.zeros_like(rows[0][:1])])
        neighbours = neighbour_rows(shapes, self.depth, x.device)
        n_dilated = 2 * len(neighbours)
        weights, biases = self.weight.tensor_split([n_dilated]), self.bias.tensor_split([n_dilated])
        x = residual_blocks(x, weights[0], biases[0], neighbours)
        pieces = x.split([*map(len, rows), 1])
        sequences = [piece.unflatten(0, shape).transpose(0, 1) for piece, shape in zip(pieces, shapes)]  # noqa: B905
        pairs = list(zip(sequences, starts, strict=True))
        if max(length for _, length in shapes) > 2**self.depth:
            wide = [self.wide_block(one.contiguous(), start, n_steps) for one, start in pairs]
            return _side_by_side(wide)
        # From here on no step reads another, so only the wanted ones are computed.
        x = torch.cat([one[start : start + n_steps] for one, start in pairs], dim=1)
        x = residual_blocks(x.flatten(0, 1), weights[1][:, 1:2], biases[1], neighbours[:0]).view_as(x)
        return self.wide_block(x, 0, n_steps)

    def _in_kernels(self, latents: list[Tensor], starts: list[int], n_steps: int) -> Tensor:
        """The same, with each convolution fused with its GELU and its residual sum."""
        from timesurl.model.kernels import blocks
        from timesurl.model.kernels.convolution import convolve

        def wide_block(x: Tensor, start: int) -> Tensor:
            shifts = (-(2**self.depth), 0, 2**self.depth)
            inner = convolve(x, self.widen_weight, self.widen_bias, shifts, gelu=True)
            skip = convolve(x, self.skip_weight[None], self.skip_bias, (start,), n_steps=n_steps)
            shifted = [start + shift for shift in shifts]
            return convolve(
                inner, self.out_weight, self.out_bias, shifted, gelu=True, residual=skip, n_steps=n_steps
            )

        dilations = [2**block for block in range(self.depth)]
        longest = max(one.shape[1] for one in latents)
        n_dilated = sum(dilation < longest for dilation in dilations)
        sizes = [2 * n_dilated, 2 * (self.depth - n_dilated)]
        dilated, pointwise = zip(self.weight.split(sizes), self.bias.split(sizes), strict=True)
        sequences = [
            blocks.residual_blocks(x.transpose(0, 1), *dilated, dilations[:n_dilated]) for x in latents
        ]
        pairs = zip(sequences, starts, strict=True)
        if longest > 2**self.depth:
            return _side_by_side([wide_block(one, start) for one, start in pairs])
        x = _side_by_side([one[start : start + n_steps] for one, start in pairs])
        return wide_block(blocks.residual_blocks(x, *pointwise, dilations[n_dilated:]), 0)

    def wide_block(self, x: Tensor, start: int, n_steps: int) -> Tensor:
        """(time, series, width) -> (n_steps, series, out)."""
        size = max(1, TILE_ROWS // x.shape[1]) if x.is_cpu and not torch.is_grad_enabled() else len(x)
        active = F.gelu(x)

        def widen(first: int, count: int) -> Tensor:
            return F.gelu(self._convolve(active, self.widen_weight, self.widen_bias, first, count))

        def finish(first: int, count: int) -> Tensor:
            out = self._convolve(inner, self.out_weight, self.out_bias + self.skip_bias, first, count)
            return out + affine(x[first : first + count], self.skip_weight.to(x.dtype))

        inner = in_tiles(widen, 0, len(x), size)
        return in_tiles(finish, start, n_steps, size)

    def _convolve(self, x: Tensor, weight: Tensor, bias: Tensor, start: int, n_steps: int) -> Tensor:
        """The wide block's convolution. Its outer taps run only where they read more than padding."""
        stop, dilation = start + n_steps, 2**self.depth
        out = affine(x[start:stop], weight[1].to(x.dtype), bias.to(x.dtype))
        for tap, shift in ((0, -dilation), (2, dilation)):
            first, last = max(start, -shift), min(stop, len(x) - shift)
            if first < last:
                side = affine(x[first + shift : last + shift], weight[tap].to(x.dtype))
                out[first - start : last - start] += side
        return out

    def _drop(self, x: Tensor) -> Tensor:
        return dropout(x, self.dropout, self.training)
