"""Encoding every step from its past alone, without encoding every window.

Step t's vector is the encoder's output at the end of the window t - context .. t. That one output reads
few positions of each layer. Those out of reach of the window's two edges hold the same values as in one
pass over the whole series, so only the others are computed per window. Positions are lags behind t.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from timesurl.model.convolutions import affine
from timesurl.model.encoder import DilatedEncoder

CHUNK = 1024


@dataclass
class _Layer:
    """A layer's values for a chunk of windows."""

    shared: Tensor | None  # (context + windows, features): one pass over the series, where it is needed
    own: dict[int, Tensor]  # lag -> (windows, features), for the lags that feel an edge or the mask
    context: int

    def at(self, lag: int) -> Tensor:
        if lag in self.own:
            return self.own[lag]
        assert self.shared is not None
        return self.shared[self.context - lag : len(self.shared) - lag]


@torch.no_grad()
def causal_chunks(
    encoder: DilatedEncoder, x: Tensor, context: int, mask_last: bool = False, lags: int = 1
) -> Iterator[Tensor]:
    """For a series (time, channels), yield (steps, lags, features): each window's last outputs, in order."""
    weights = [*encoder.weight, encoder.widen_weight, encoder.out_weight]
    biases = [*encoder.bias, encoder.widen_bias, encoder.out_bias]
    needed = [set(range(lags))]  # per layer; the first is the latents, the last the output
    for index in reversed(range(len(weights))):
        reach = {lag + tap * 2 ** (index // 2) for lag in needed[0] for tap in (-1, 0, 1)}
        needed.insert(0, {lag for lag in reach if 0 <= lag <= context})
    x = F.pad(x, (0, 0, context, 0), value=torch.nan)  # before the series starts, steps are missing
    chunk = max(CHUNK * (1 if x.is_cpu else 16), context)
    for start in range(0, len(x) - context, chunk):
        latents = encoder.latents(x[start : start + context + chunk])
        masked = {0: torch.zeros_like(latents[context:])} if mask_last else {}
        layer = block_input = _Layer(latents, masked, context)
        radius = 0
        for index, (weight, bias) in enumerate(zip(weights, biases, strict=True)):
            dilation = 2 ** (index // 2)
            radius += dilation
            own = {lag for lag in needed[index + 1] if not radius + mask_last <= lag <= context - radius}
            layer = _convolve(layer, weight, bias, dilation, own, shared=own != needed[index + 1])
            if index == len(weights) - 1:
                skips = [block_input.at(lag) for lag in range(lags)]
                outputs = [
                    affine(skip, encoder.skip_weight, encoder.skip_bias).add_(layer.at(lag))
                    for lag, skip in enumerate(skips)
                ]
                yield torch.stack(outputs[::-1], dim=1)
            elif index % 2:
                for lag, value in layer.own.items():
                    value += block_input.at(lag)
                if layer.shared is not None and block_input.shared is not None:
                    layer.shared += block_input.shared
                block_input = layer


def causal_vectors(
    encoder: DilatedEncoder, x: Tensor, context: int, mask_last: bool = False, lags: int = 1
) -> Tensor:
    """(time, channels) -> (time, lags, features)."""
    return torch.cat(list(causal_chunks(encoder, x, context, mask_last, lags)))


def _convolve(
    layer: _Layer, weight: Tensor, bias: Tensor, dilation: int, lags: set[int], shared: bool
) -> _Layer:
    """conv(gelu(layer)) at `lags` of every window, and with `shared` over the whole series too."""
    whole = None if layer.shared is None else F.gelu(layer.shared)
    active = _Layer(whole, {lag: F.gelu(value) for lag, value in layer.own.items()}, layer.context)
    result = _Layer(None, {}, layer.context)
    for lag in lags:
        taps = [tap for tap in range(3) if 0 <= lag + (1 - tap) * dilation <= layer.context]
        inputs = torch.cat([active.at(lag + (1 - tap) * dilation) for tap in taps], dim=1)
        result.own[lag] = affine(inputs, weight[taps[0] : taps[-1] + 1].flatten(0, 1), bias)
    if shared:
        assert whole is not None
        padded = F.pad(whole, (0, 0, dilation, dilation))
        inputs = torch.cat([padded[tap * dilation :][: len(whole)] for tap in range(3)], dim=1)
        result.shared = affine(inputs, weight.flatten(0, 1), bias)
    return result
