"""A stack of residual blocks as one node of torch's graph, on (time, series, width).

On short series, a node for each convolution would cost more than its arithmetic.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from timesurl.model.kernels.convolution import backward_pass, forward_pass
from timesurl.model.kernels.simd import as_array, as_rows

OPTIONS = True, False, False  # a GELU before each convolution, no leaky ReLU, and weights not flipped


def residual_blocks(x: Tensor, weight: Tensor, bias: Tensor, dilations: Sequence[int]) -> Tensor:
    """Run `x + conv(gelu(conv(gelu(x))))` with kernel 3 for each of the `dilations`.

    `weight` is (convolutions, taps, in, out) and `bias` (convolutions, out).
    """
    return _ResidualBlocks.apply(x.contiguous(), weight, bias, dilations) if dilations else x


class _ResidualBlocks(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, dilations: Sequence[int]) -> Tensor:
        ctx.shifts = np.outer(np.repeat(dilations, 2), [-1, 0, 1]) * x.shape[1]
        out, inner = torch.empty_like(x), x.new_empty(len(weight) - 1, *x.shape).flatten(1, 2)
        ctx.save_for_backward(x, inner, weight)
        values, weights, biases = (
            [*as_rows(x), *as_array(inner), *as_rows(out)],
            as_array(weight),
            as_array(bias),
        )
        for layer, shifts in enumerate(ctx.shifts):
            added = values[layer - 1] if layer % 2 else values[0][:0]
            forward_pass(
                values[layer],
                weights[layer],
                biases[layer : layer + 1],
                added,
                values[layer + 1],
                shifts,
                *OPTIONS,
            )
        return out

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        x, inner, weight = ctx.saved_tensors
        values, weights = [*as_rows(x), *as_array(inner)], as_array(weight)
        d_weight, d_bias = np.empty_like(weights), np.empty((len(weights), x.shape[2]), np.float32)
        room = x.new_empty(3, *x.shape)  # blocks write to its first two parts in turn
        *d_inputs, d_inner = as_array(room.flatten(1, 2))
        nothing = d_inner[:0]

        def step_back(layer: int, grad: np.ndarray, d_x: np.ndarray, added: np.ndarray) -> None:
            arrays = values[layer], d_x, grad, nothing, added, weights[layer]
            d_weight[layer], d_bias[layer] = backward_pass(*arrays, True, True, ctx.shifts[layer], *OPTIONS)

        (grad,) = as_rows(grads[0].contiguous())
        for block in reversed(range(len(weights) // 2)):
            step_back(2 * block + 1, grad, d_inner, nothing)
            step_back(2 * block, d_inner, d_inputs[block % 2], grad)
            grad = d_inputs[block % 2]
        return room[0], torch.from_numpy(d_weight), torch.from_numpy(d_bias), None
