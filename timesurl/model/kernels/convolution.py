"""A convolution fused with its activation, on (time, series, width) seen as rows.

A tap then reads the rows at a fixed distance, so nothing is gathered, and where it would read only padding
it is skipped.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from timesurl.model.kernels.pointwise import normal
from timesurl.model.kernels.simd import (
    LANES,
    ROWS,
    aligned_zeros,
    as_array,
    as_rows,
    inlined,
    kernel,
    load,
    load_part,
    multiply,
    prefetch,
    round_up,
    store,
    store_pair,
    store_part,
    vector,
    where_less,
    words,
)

CHUNK = 64  # rows of one product
LEAK = 0.01
Array = np.ndarray


class Convolution(torch.autograd.Function):
    """Step t of `n_steps` gets `bias + sum(x[t + shift] @ tap) + residual`, where x is 0 beyond its ends.

    The options are `shifts`, `gelu` before the convolution, a `leaky` ReLU after it, and `n_steps`, up to
    x's length. The backward pass recomputes the GELU rather than keep it.

    A `flipped` weight lies in memory as (taps, out, in), as torch's layers keep theirs. So does its gradient.
    """

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, residual: Tensor | None, *options: Any
    ) -> Tensor:
        shifts, gelu, leaky, n_steps = options
        out, flipped = x.new_empty(n_steps, x.shape[1], len(bias)), weight.stride(2) != 1
        ctx.options = np.array(shifts) * x.shape[1], gelu, leaky, flipped
        weight = (weight.mT if flipped else weight).contiguous()
        ctx.save_for_backward(x, weight, out if leaky else None)
        rows, out_rows = as_rows(x, out)
        added = out_rows[:0] if residual is None else as_rows(residual)[0]
        forward_pass(rows, as_array(weight), as_array(bias)[None], added, out_rows, *ctx.options)
        return out

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight, out), grad = ctx.saved_tensors, grads[0].contiguous()
        wanted, d_x = ctx.needs_input_grad[:4], torch.empty_like(x)
        rows = as_rows(x, d_x, grad, *([] if out is None else [out]))
        arrays = *rows[:3], rows[-1], rows[0][:0], as_array(weight)
        d_weight, d_bias = backward_pass(*arrays, *wanted[:2], *ctx.options)
        d_weight = d_weight.swapaxes(1, 2) if ctx.options[-1] else d_weight
        results = d_x, torch.from_numpy(d_weight), torch.from_numpy(d_bias), grad
        return *(one if need else None for one, need in zip(results, wanted, strict=True)), *[None] * 4


def convolve(
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    shifts: Sequence[int] = (0,),
    *,
    gelu: bool = False,
    residual: Tensor | None = None,
    n_steps: int | None = None,
) -> Tensor:
    """See `Convolution`. `weight` is (taps, in, out), and by default every step is computed."""
    return Convolution.apply(x.contiguous(), weight, bias, residual, shifts, gelu, False, n_steps or len(x))


@inlined
def activate(x: Any, gelu: bool) -> tuple[Any, Any]:
    """GELU or the identity, and its slope."""
    if not gelu:
        return x, vector(1.0)
    share, density = normal(x)
    return x * share, share + x * density


@kernel
def _pair_rows(target: Array, top: int, source: Array, first: int, count: int) -> None:
    """Store `count` rows from `first` as words at the row `top`, for a product that sums over rows."""
    for column in range(0, source.shape[1], LANES):
        for row in range(0, count, 2):
            odd = load_part(source, first + row + 1, column) if row + 1 < count else vector(0.0)
            store_pair(target, top + row, column, load_part(source, first + row, column), odd)


@kernel
def _pack(weight: Array, flipped: bool, live: Array, like: Array) -> Array:
    """The `live` taps as the right sides of products with rows of `like`'s type: (taps, words, out)."""
    n_in, n_out = (weight.shape[2], weight.shape[1]) if flipped else weight.shape[1:]
    rows, per_word = aligned_zeros(LANES, n_in, like.dtype), 4 // like.itemsize
    row_words, height = words(rows), round_up(n_in, LANES) // per_word
    packed = aligned_zeros(len(live) * height, n_out, row_words.dtype)
    for index, tap in enumerate(live):
        matrix = weight[tap]
        if not flipped:
            _pair_rows(packed, index * height * per_word, matrix, 0, n_in)
        for left in range(0, n_out if flipped else 0, LANES):
            for row in range(min(LANES, n_out - left)):
                for column in range(0, n_in, LANES):
                    store(rows, row, column, load_part(matrix, left + row, column))
            for word in range(height):
                for lane in range(LANES):
                    packed[np.uint64(index * height + word), np.uint64(left + lane)] = row_words[lane, word]
    return packed[: len(live) * height].reshape(len(live), height, -1)


@kernel
def _staging(n_rows: int, width: int, like: Array) -> Array:
    """Room for rows of whole vectors, between two margins of CHUNK rows of zeros."""
    staged = np.empty((n_rows + 2 * CHUNK, round_up(width, LANES)), like.dtype)
    staged[:CHUNK], staged[-CHUNK:] = 0, 0
    return staged


@kernel
def _fetch(matrix: Array, start: int) -> None:
    """Ask for a chunk of rows, which then arrive while a product runs."""
    for column in range(0, min(CHUNK, len(matrix) - start) * matrix.shape[1], 64 // matrix.itemsize):
        prefetch(matrix, start, column)


@kernel
def _live_taps(shifts: Array, n_read: int, n_written: int) -> Array:
    """Those that read more than padding."""
    return np.flatnonzero((-n_written < shifts) & (shifts < n_read))


@kernel
def _add_taps(sums: Array, staged: Array, taps: Array, depth: int, shifts: Array, start: int) -> None:
    for tap in range(len(taps)):
        first = CHUNK + start + shifts[tap]
        if CHUNK - len(sums) < first < len(staged) - CHUNK:
            multiply(sums, staged[first:], taps[tap, :depth], sums)


@kernel
def forward_pass(
    x: Array,
    weight: Array,
    bias: Array,
    added: Array,
    out: Array,
    shifts: Array,
    gelu: bool,
    leaky: bool,
    flipped: bool,
) -> None:
    """Fill `out`, plus `added` if that has rows. `shifts` count rows."""
    (n, n_in), (m, n_out) = x.shape, out.shape
    staged, sums = _staging(n, n_in, x), aligned_zeros(CHUNK, n_out, np.float32)
    live = _live_taps(shifts, n, m)
    taps, shifts = _pack(weight, flipped, live, x), shifts[live]
    operand, depth, ready, reach = words(staged), -(-n_in * x.itemsize // 4), 0, shifts.max()
    for start in range(0, m, CHUNK):
        count = min(CHUNK, m - start)
        while ready < min(n, start + CHUNK + reach):
            for column in range(0, n_in, LANES):
                for row in range(ready, min(n, ready + CHUNK)):
                    store(staged, CHUNK + row, column, activate(load_part(x, row, column), gelu)[0])
            ready += CHUNK
        _fetch(x, ready)
        _fetch(added, start)
        _fetch(out, start)
        _add_taps(sums[: round_up(count, ROWS)], operand, taps, depth, shifts, start)
        for column in range(0, n_out, LANES):
            offset = load_part(bias, 0, column)
            for row in range(count):
                value = load(sums, row, column) + offset
                value = where_less(value, 0.0, LEAK * value, value) if leaky else value
                value = value + load_part(added, start + row, column) if len(added) else value
                store_part(out, start + row, column, value)
                store(sums, row, column, vector(0.0))


@kernel
def backward_pass(
    x: Array,
    d_x: Array,
    grad: Array,
    out: Array,
    added: Array,
    weight: Array,
    for_x: bool,
    for_weight: bool,
    shifts: Array,
    gelu: bool,
    leaky: bool,
    flipped: bool,
) -> tuple[Array, Array]:
    """Fill `d_x`, plus `added` if that has rows, and return the gradients of the weight and the bias."""
    (n, n_in), (m, n_out), per_word = x.shape, grad.shape, 4 // x.itemsize
    staged, sums = _staging(m, n_out, x), aligned_zeros(CHUNK, n_in, np.float32)
    live = _live_taps(shifts, n, m)
    taps, back, active = (
        _pack(weight, not flipped, live, x),
        -shifts[live],
        aligned_zeros(CHUNK, n_in, np.float32),
    )
    operand, depth, ready, reach = words(staged), -(-n_out // per_word), 0, back.max()
    inputs, grads = aligned_zeros(CHUNK, n_in, operand.dtype), aligned_zeros(CHUNK, n_out, operand.dtype)
    (left, right), height = (grads, inputs) if flipped else (inputs, grads), round_up(weight.shape[1], ROWS)
    d_weight, d_bias = (
        aligned_zeros(len(weight) * height, weight.shape[2], np.float32),
        aligned_zeros(1, n_out, np.float32),
    )
    for start in range(0, n, CHUNK):
        count = min(CHUNK, n - start)
        while ready < min(m, start + CHUNK + reach):
            for column in range(0, n_out, LANES):
                total = load(d_bias, 0, column)
                for row in range(ready, min(m, ready + CHUNK)):
                    value = load_part(grad, row, column)
                    if leaky:
                        value = where_less(0.0, load_part(out, row, column), value, LEAK * value)
                    store(staged, CHUNK + row, column, value)
                    total += value
                store(d_bias, 0, column, total)
            ready += CHUNK
        _fetch(x, start)
        _fetch(d_x, start)
        _fetch(added, start)
        if for_x:
            _add_taps(sums[: round_up(count, ROWS)], operand, taps, depth, back, start)
        for column in range(0, n_in, LANES):
            for row in range(count):
                value, slope = activate(load_part(x, start + row, column), gelu)
                store(active, row, column, value)
                passed = slope * load(sums, row, column)
                passed = passed + load_part(added, start + row, column) if len(added) else passed
                store_part(d_x, start + row, column, passed)
                store(sums, row, column, vector(0.0))
        _fetch(grad, ready)
        _fetch(out, ready)
        if not for_weight:
            continue
        _pair_rows(inputs, 0, active, 0, count)
        for index, tap in enumerate(live):
            if -count < start + back[index] < m:
                _pair_rows(grads, 0, staged, CHUNK + start + back[index], count)
                part = d_weight[tap * height : (tap + 1) * height]
                multiply(part, left.T, right[: -(-count // per_word)], part)
    by_tap = d_weight[: len(weight) * height].reshape(len(weight), height, -1)
    return by_tap[:, : weight.shape[1], : weight.shape[2]], d_bias[0, :n_out]
