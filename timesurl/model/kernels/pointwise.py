"""Dropout fused with what surrounds it, on (rows, width). The backward pass draws the same mask again."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from timesurl.model.kernels.simd import (
    LANES,
    as_rows,
    exp2,
    inlined,
    keep,
    kernel,
    load,
    maximum,
    store,
    where_less,
)

Array = np.ndarray
Draw = tuple[int, int, float]  # the seed and threshold of `keep`, and the gain on what is kept


def draw(rate: float) -> Draw:
    if not rate:
        return 0, 0, 1.0
    return int(torch.randint(2**62, ())), int(rate * 2**32), 1 / (1 - rate)


@inlined
def _drop(x: Any, drawn: Draw, counter: int) -> Any:
    seed, threshold, gain = drawn
    return keep(x * gain, seed, counter, threshold) if threshold else x


@inlined
def normal(x: Any) -> tuple[Any, Any]:
    """The normal distribution and its density, to 1e-7 (Abramowitz and Stegun, 26.2.17)."""
    density = exp2(x * x * (-0.5 / math.log(2)) - 0.5 * math.log(2 * math.pi) / math.log(2))
    t = 1.0 / (1.0 + 0.2316419 * maximum(x, 0.0 - x))
    series = 0.319381530 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429)))
    tail = density * t * series
    return where_less(x, 0.0, tail, 1.0 - tail), density


@kernel
def _gelu(x: Array, out: Array, drawn: Draw) -> None:
    for row in range(len(x)):
        for column in range(0, x.shape[1], LANES):
            value = load(x, row, column)
            store(out, row, column, _drop(value * normal(value)[0], drawn, row * x.shape[1] + column))


@kernel
def _gelu_backward(x: Array, grad: Array, out: Array, drawn: Draw) -> None:
    for row in range(len(x)):
        for column in range(0, x.shape[1], LANES):
            value = load(x, row, column)
            share, density = normal(value)
            passed = _drop(load(grad, row, column), drawn, row * x.shape[1] + column)
            store(out, row, column, passed * (share + value * density))


class GeluDropout(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, rate: float) -> Tensor:
        ctx.draw, out = draw(rate), torch.empty_like(x)
        ctx.save_for_backward(x)
        _gelu(*as_rows(x, out), ctx.draw)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        out = grad.new_empty(grad.shape)
        _gelu_backward(*as_rows(*ctx.saved_tensors, grad.contiguous(), out), ctx.draw)
        return out, None


@kernel
def _add_dropout(x: Array, y: Array, out: Array, drawn: Draw, add: bool) -> None:
    for row in range(len(y)):
        for column in range(0, y.shape[1], LANES):
            value = _drop(load(y, row, column), drawn, row * y.shape[1] + column)
            store(out, row, column, value + load(x, row, column) if add else value)


class AddDropout(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor | None, y: Tensor, rate: float) -> Tensor:
        ctx.draw, ctx.dtype, out = draw(rate), y.dtype, torch.empty_like(y if x is None else x)
        _add_dropout(*as_rows(y if x is None else x, y, out), ctx.draw, x is not None)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor, None]:
        grad, out = grad.contiguous(), grad.new_empty(grad.shape, dtype=ctx.dtype)
        _add_dropout(*as_rows(grad, grad, out), ctx.draw, False)
        return grad if ctx.needs_input_grad[0] else None, out, None
