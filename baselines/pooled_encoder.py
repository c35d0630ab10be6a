"""Training the dilated encoder on a loss that sees only maxima over time."""

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from baselines.convolution import Layer, convolve, pooled_sum, tile_size
from timesurl.model.encoder import DilatedEncoder

# A GPU keeps the activations of at most this many steps, about 2 GB. A larger batch goes in tiles, which
# the backward pass computes again.
GPU_TILE_STEPS = 2**16


def encode_spans(encoder: DilatedEncoder, x: Tensor, keep: Tensor | None, spans: Tensor) -> Tensor:
    """The maxima of `encoder(x, keep)` over `spans`, which are as in `pooled_sum`."""

    def layer(weight: Tensor, bias: Tensor, level: int) -> Layer:
        return Layer(weight, bias, (-(2**level), 0, 2**level), gelu=True)

    pairs = zip(encoder.weight.unbind(), encoder.bias.unbind(), strict=True)
    narrow = [layer(weight, bias, index // 2) for index, (weight, bias) in enumerate(pairs)]
    widen = layer(encoder.widen_weight, encoder.widen_bias, encoder.depth)
    out = layer(encoder.out_weight, encoder.out_bias, encoder.depth).within(x.shape[1])
    skip, rate = Layer(encoder.skip_weight[None], encoder.skip_bias), encoder.dropout * encoder.training
    size = tile_size(len(x), x.shape[1], x.device) if x.is_cpu else max(1, GPU_TILE_STEPS // x.shape[1])

    def encode_tile(x: Tensor, first: int) -> Tensor:
        tile = slice(first, first + size)
        steps = encoder.latents(x[tile].transpose(0, 1), None if keep is None else keep[tile].T).contiguous()
        for inner, outer in zip(narrow[::2], narrow[1::2], strict=True):
            steps = convolve(convolve(steps, inner), outer, steps)
        own = spans[spans[:, 0] // size == first // size] - torch.tensor([first, 0, 0])
        return pooled_sum((convolve(steps, widen), out), (steps, skip), own, rate)

    firsts = range(0, len(x), size)
    if x.is_cpu or len(firsts) == 1:
        return torch.cat([encode_tile(x, first) for first in firsts])
    # `x` is an argument so that the second pass finds its device's generator, and drops the same cells.
    return torch.cat([checkpoint(encode_tile, x, first, use_reentrant=False) for first in firsts])
