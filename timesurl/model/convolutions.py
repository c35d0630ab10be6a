"""The encoder's residual blocks of equal width, with a hand-written backward pass.

Sequences of any lengths are packed into one (rows, width) matrix, so a convolution is one gather and one
matrix product however many crops a step has. The last row is a spare that stands for the zero padding.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from timesurl.model.kernels import trains_in_kernels

TILE_ROWS = 4200  # a batch of inference is one tile, so only long series are cut

gelu_backward = torch.ops.aten.gelu_backward


def affine(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`x @ weight + bias`, for a weight of shape (in, out)."""
    float_on_cpu = x.is_cpu and x.dtype == torch.float32
    if float_on_cpu and not torch.is_grad_enabled() and torch.backends.mkldnn.is_available():
        # torch sends float32 products to MKL, which runs at half oneDNN's speed on AMD processors.
        # It has no public call for oneDNN's product of ordinary tensors.
        return torch.ops.mkldnn._linear_pointwise(x, weight.T.contiguous(), bias, "none", [], "")
    return F.linear(x, weight.T, bias)


def linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """`affine` for rows of any precision and float32 parameters, in a kernel while they are trained."""
    if not trains_in_kernels(x):
        return affine(x, weight.to(x.dtype), bias.to(x.dtype))
    from timesurl.model.kernels.convolution import convolve

    return convolve(x.unsqueeze(1), weight.unsqueeze(0), bias).squeeze(1)


def neighbour_rows(shapes: list[tuple[int, int]], depth: int, device: torch.device) -> Tensor:
    """For groups of (sequences, length), the rows that each row's three taps read: (blocks, rows * 3).

    Blocks whose dilation spans the longest sequence read only padding beside the centre, and are left out.
    """
    blocks = min(depth, (max(length for _, length in shapes) - 1).bit_length())
    return dilated_rows(shapes, 2 ** torch.arange(blocks, device=device, dtype=torch.int32))


def dilated_rows(shapes: list[tuple[int, int]], dilations: Tensor) -> Tensor:
    """The same for blocks of any dilations."""
    blocks, device = len(dilations), dilations.device
    taps = torch.arange(-1, 2, device=device, dtype=torch.int32)
    spare = sum(count * length for count, length in shapes)
    parts, first = [], 0
    for count, length in shapes:
        steps = torch.arange(length, device=device, dtype=torch.int32)
        read = (steps[:, None] + dilations[:, None, None] * taps).flatten(1)  # (blocks, length * 3)
        read.masked_fill_((read < 0) | (read >= length), spare)
        starts = torch.arange(first, first + count * length, length, device=device, dtype=torch.int32)
        parts.append((read[:, None] + starts[:, None]).flatten(1))
        first += count * length
    parts.append(taps.new_full((blocks, 3), spare))
    return torch.cat(parts, dim=1).clamp_(max=spare)


def in_tiles(compute: Callable[[int, int], Tensor], start: int, count: int, size: int) -> Tensor:
    """Join `compute(start, count)` from parts of `size` rows, whose intermediate values stay in the cache."""
    if count <= size:
        return compute(start, count)
    for first in range(0, count, size):
        part = compute(start + first, min(size, count - first))
        if first == 0:
            result = part.new_empty(count, *part.shape[1:])
        result[first : first + size] = part
    return result


def _taps(x: Tensor, neighbours: Tensor) -> Tensor:
    return x.index_select(0, neighbours).view(len(neighbours) // 3, -1)


def _convolve(x: Tensor, neighbours: Tensor, weight: Tensor, bias: Tensor, tiled: bool) -> Tensor:
    def rows(start: int, count: int) -> Tensor:
        return affine(_taps(x, neighbours[3 * start : 3 * (start + count)]), weight, bias)

    x[-1].zero_()
    return in_tiles(rows, 0, len(x), TILE_ROWS) if tiled else affine(_taps(x, neighbours), weight, bias)


def residual_blocks(x: Tensor, weight: Tensor, bias: Tensor, neighbours: Tensor) -> Tensor:
    """Run blocks `x + conv(gelu(conv(gelu(x))))` on packed rows.

    `weight` is (convolutions, taps, in, out) and `bias` (convolutions, out). With one tap the blocks
    are pointwise, and `neighbours` is empty.
    """
    if not len(weight):
        return x
    if torch.is_grad_enabled():
        return _ResidualBlocks.apply(x, weight, bias, neighbours)
    return _forward(x, weight, bias, neighbours, None)


def _forward(x: Tensor, weight: Tensor, bias: Tensor, neighbours: Tensor, saved: list | None) -> Tensor:
    weights, biases = weight.to(x.dtype).flatten(1, 2).unbind(), bias.to(x.dtype).unbind()
    reads = neighbours.unbind()
    for block in range(len(weights) // 2):
        inner = x
        for layer in (2 * block, 2 * block + 1):
            active = F.gelu(inner)
            if saved is not None:
                saved.append((inner, active))
            if reads:
                tiled = saved is None and x.is_cpu
                inner = _convolve(active, reads[block], weights[layer], biases[layer], tiled)
            else:
                inner = affine(active, weights[layer], biases[layer])
        x = inner.add_(x)
    return x


class _ResidualBlocks(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, neighbours: Tensor) -> Tensor:
        ctx.activations = []
        ctx.save_for_backward(weight, neighbours)
        return _forward(x, weight, bias, neighbours, ctx.activations)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        weight, neighbours = ctx.saved_tensors
        reads = neighbours.unbind()
        # The input's gradient is the same convolution with mirrored taps and in and out swapped. Its
        # gathered taps also give the weight's gradient, so the forward pass's need not be kept.
        mirrored = weight.to(grad.dtype).flip(1).transpose(2, 3).flatten(1, 2).unbind()
        weight_grads, bias_grads = [], []
        for block in reversed(range(len(mirrored) // 2)):
            inner = grad
            for layer in (2 * block + 1, 2 * block):
                before, active = ctx.activations.pop()
                bias_grads.append(inner.sum(0))
                if reads:
                    inner = _taps(inner, reads[block])
                weight_grads.append(active.T @ inner)
                inner = gelu_backward(affine(inner, mirrored[layer]), before)
            grad = inner.add_(grad)
        weight_grad = torch.stack(weight_grads[::-1]).unflatten(2, (weight.shape[1], -1))
        return grad, weight_grad.transpose(1, 2).flip(1), torch.stack(bias_grads[::-1]), None
