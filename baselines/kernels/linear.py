"""A linear layer whose products convert their operands, add the bias and sum its gradient on the way.

The right operand of a product is cut into panels of columns, (panels, words, PANEL), that fit the cache.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from timesurl.model.kernels.simd import (
    LANES,
    PANEL,
    ROWS,
    as_array,
    as_rows,
    inlined,
    kernel,
    load,
    multiply,
    prefetch,
    store,
    store_pair,
    vector,
)

Array = np.ndarray
BLOCK_BYTES = 2**17  # of the rows that meet every panel in turn
SUMMED_ROWS = 128  # that enter the weight's gradient at a time


class Linear(torch.autograd.Function):
    """For float32 parameters. Both widths are multiples of `LANES`, and `x` has at least `ROWS` rows."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _product(x, transposed_panels(weight, x.dtype), bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        (x, weight), grad = ctx.saved_tensors, grad.contiguous()
        panels = _room(len(weight), weight.shape[1], x.dtype)
        _pack(panels, as_array(weight), np.zeros((1, weight.shape[1]), np.float32))
        weight_grad, bias_grad = torch.zeros_like(weight), weight.new_zeros(len(weight))
        rooms = (_room(SUMMED_ROWS, width, x.dtype) for width in weight.shape)
        _parameter_grads(*as_rows(weight_grad, bias_grad, grad, x), *rooms)
        return _product(grad, panels, weight.new_zeros(weight.shape[1])), weight_grad, bias_grad


def _room(n_rows: int, n_columns: int, dtype: torch.dtype) -> Array:
    word = torch.float32 if dtype == torch.float32 else torch.uint32
    return torch.empty(-(-n_columns // PANEL), n_rows * dtype.itemsize // 4, PANEL, dtype=word).numpy()


def as_words(x: Tensor) -> Array:
    return as_rows(x if x.dtype == torch.float32 else x.view(torch.uint32))[0]


def transposed_panels(weight: Tensor, dtype: torch.dtype) -> Array:
    panels = _room(weight.shape[1], len(weight), dtype)
    _pack_transposed(panels, as_words(weight.detach().to(dtype)))
    return panels


def _product(x: Tensor, panels: Array, bias: Tensor) -> Tensor:
    out = x.new_empty(*x.shape[:-1], len(bias))
    fill_product(*as_rows(out, bias), as_words(x.detach()), panels)
    return out


@kernel
def _pack_transposed(panels: Array, source: Array) -> None:
    for first in range(0, len(source), LANES):
        panel, left = divmod(first, PANEL)
        target, rows = panels[panel, :, left:], source[first:]
        for word in range(source.shape[1]):
            for lane in range(LANES):
                target[word, lane] = rows[lane, word]


@kernel
def _pack(panels: Array, source: Array, sums: Array) -> None:
    """Also add each column's sum to `sums`."""
    for row in range(0, len(source), 2):
        for index in range(len(panels)):
            panel, left = panels[index], index * PANEL
            for column in range(left, min(left + PANEL, source.shape[1]), LANES):
                first = load(source, row, column)
                second = load(source, row + 1, column) if row + 1 < len(source) else vector(0.0)
                store_pair(panel, row, column - left, first, second)
                store(sums, 0, column, load(sums, 0, column) + (first + second))


@kernel
def fill_product(out: Array, bias: Array, x: Array, panels: Array) -> None:
    size = max(BLOCK_BYTES // x.strides[0], 128) // ROWS * ROWS
    biases = np.broadcast_to(bias, out.shape)
    for start in range(0, len(x), size):
        count = min(size, -(-(len(x) - start) // ROWS) * ROWS)
        # A tile that would pass the end is moved back, and computes some rows again.
        whole = min(count, len(x) // ROWS * ROWS - start)
        for index in range(len(panels)):
            columns = slice(index * PANEL, (index + 1) * PANEL)
            multiply(out[start : start + whole, columns], x[start:], panels[index], biases[:, columns])
            if whole < count:
                multiply(out[-ROWS:, columns], x[-ROWS:], panels[index], biases[:, columns])


@inlined
def _fetch(matrix: Array, row: int) -> None:
    for column in range(0, matrix.shape[1], 64 // matrix.itemsize):
        prefetch(matrix, row, column)


@kernel
def _parameter_grads(weight: Array, bias: Array, grad: Array, x: Array, grads: Array, xs: Array) -> None:
    unused = np.zeros((1, x.shape[1]), np.float32)
    for start in range(0, len(x), SUMMED_ROWS):
        _pack(grads, grad[start : start + SUMMED_ROWS], bias)
        _pack(xs, x[start : start + SUMMED_ROWS], unused)
        n_words = -(-min(SUMMED_ROWS, len(x) - start) * x.itemsize // 4)
        for i in range(len(grads)):
            for j in range(len(xs)):
                # The next rows arrive during the products, a few before each.
                following = start + SUMMED_ROWS + i * len(xs) + j
                for row in range(following, min(start + 2 * SUMMED_ROWS, len(x)), len(grads) * len(xs)):
                    _fetch(x, row)
                    _fetch(grad, row)
                block = weight[i * PANEL : (i + 1) * PANEL, j * PANEL : (j + 1) * PANEL]
                multiply(block, grads[i].T, xs[j, :n_words], block)
