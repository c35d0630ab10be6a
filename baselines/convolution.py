"""Convolutions over (time, series, width). They run as kernels where those apply, or as plain torch."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from baselines.blocks import max_over_time
from timesurl.model.dropout import dropout
from timesurl.model.kernels import has_products

# A CPU takes whole series, about this many steps at a time, so that a layer's values stay in the cache.
TILE_STEPS = 6144
# With fewer steps than this for each span, most steps win somewhere, and dense products are the cheaper way.
SPARSE_FROM = 5


class Layer(NamedTuple):
    """Step t gets `bias + sum(x[t + shift] @ tap)`, where x is 0 beyond its ends."""

    weight: Tensor  # (taps, in, out), float32
    bias: Tensor
    shifts: Sequence[int] = (0,)  # rising or falling, and one of them 0
    gelu: bool = False  # before the convolution
    leaky: bool = False  # a leaky ReLU after it

    def within(self, length: int) -> "Layer":
        """Without the taps that read only padding."""
        taps = [tap for tap, shift in enumerate(self.shifts) if abs(shift) < length]
        if len(taps) == len(self.shifts):
            return self
        kept = slice(taps[0], taps[-1] + 1)
        return self._replace(weight=self.weight[kept], shifts=self.shifts[kept])


def convolve(x: Tensor, layer: Layer, residual: Tensor | None = None) -> Tensor:
    """The layer's output plus `residual`, in the type of `x`."""
    if has_products(x):
        from timesurl.model.kernels.convolution import Convolution

        if layer.leaky and residual is not None:  # the kernel finds the slope from the sign of its output
            return convolve(x, layer) + residual
        added = None if residual is None else residual.contiguous()
        return Convolution.apply(x.contiguous(), *layer[:2], added, *layer[2:], len(x))
    weight, bias, shifts, gelu, leaky = layer.within(len(x))
    length, reach, x = len(x), max(map(abs, shifts)), F.gelu(x) if gelu else x
    if reach:
        padded = F.pad(x, (0, 0, 0, 0, reach, reach))
        x = torch.cat([padded[reach + shift : reach + shift + length] for shift in shifts], dim=2)
    out = F.linear(x, weight.flatten(0, 1).T.to(x.dtype), bias.to(x.dtype))
    out = F.leaky_relu(out) if leaky else out
    return out if residual is None else out + residual


def pooled_sum(
    main: tuple[Tensor, Layer], skip: tuple[Tensor, Layer], spans: Tensor, rate: float = 0
) -> Tensor:
    """The maxima of `dropout(convolve(*main) + convolve(*skip))` over spans of time: (spans, out).

    `spans` has rows (series, start, length), sorted by series, and is on the CPU. Each span has its own
    dropout, even where two cover the same steps.
    """
    if has_products(main[0]) and main[0].shape[:2].numel() >= SPARSE_FROM * len(spans):
        from baselines.kernels.pooling import PooledSum

        terms = [(x.contiguous(), *layer.within(len(x))) for x, layer in (main, skip)]
        return PooledSum.apply(spans, rate, [term[3:] for term in terms], *terms[0][:3], *terms[1][:3])
    out = convolve(*main, convolve(*skip))
    longest = int(spans[:, 2].max())
    series, starts, lengths = spans.to(out.device).T[:, :, None]
    steps = torch.arange(longest, device=out.device)
    cells = F.embedding((starts + steps.minimum(lengths - 1)) * out.shape[1] + series, out.flatten(0, 1))
    cells = dropout(cells, rate, training=True).masked_fill((steps >= lengths)[:, :, None], -torch.inf)
    return max_over_time(cells).to(main[1].weight.dtype)


def whole_spans(series: Tensor, lengths: Tensor | int) -> Tensor:
    zeros = torch.zeros_like(series)
    return torch.stack([series, zeros, zeros + lengths], dim=1)


def tile_size(n_series: int, length: int, device: torch.device) -> int:
    """How many series to take at a time, in tiles of about equal size."""
    n_tiles = -(-n_series * length // TILE_STEPS) if device.type == "cpu" else 1
    return -(-n_series // n_tiles)
