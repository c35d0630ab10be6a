"""A residual block's last convolution, then dropout and maxima over spans of time.

Only the step that holds a maximum gets its gradient, so the backward pass is a few row operations for each
span and feature in place of two products over all steps.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from timesurl.model.kernels.convolution import LEAK, Convolution, activate
from timesurl.model.kernels.pointwise import Draw, draw
from timesurl.model.kernels.simd import (
    LANES,
    aligned_zeros,
    as_array,
    as_rows,
    keep,
    kernel,
    load,
    load_part,
    maximum,
    store,
    store_part,
    vector,
    where_less,
)

Array = np.ndarray


class PooledSum(torch.autograd.Function):
    """See `baselines.convolution.pooled_sum`. The tensors are each term's input, weight and bias."""

    @staticmethod
    def forward(ctx: Any, spans: Tensor, rate: float, options: list[Any], *tensors: Tensor) -> Tensor:
        terms = [
            Convolution.apply(*tensors[3 * i : 3 * i + 3], None, *one, len(tensors[0]))
            for i, one in enumerate(options)
        ]
        ctx.spans, ctx.options = spans.contiguous().numpy(), options
        best, steps = (torch.empty(len(spans), terms[0].shape[2]) for _ in range(2))
        _maxima(*as_rows(*terms), terms[0].shape[1], ctx.spans, draw(rate), *as_rows(best, steps))
        steps, features = steps.long(), torch.arange(best.shape[1])
        slope = (best != 0) / (1 - rate) if rate else torch.ones(())  # a maximum of 0 is a dropped cell
        ctx.steps, ctx.slopes = steps.numpy(), []
        for term, (_, _, leaky) in zip(terms, options, strict=True):
            ctx.slopes.append(
                slope * torch.where(term[steps, spans[:, :1], features] > 0, 1, LEAK) if leaky else slope
            )
        ctx.save_for_backward(*tensors)
        return best

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        results: list[Tensor | None] = [None] * 3
        for term, (shifts, gelu, _) in enumerate(ctx.options):
            x, weight, _ = ctx.saved_tensors[3 * term : 3 * term + 3]
            grad, for_weight = (grads[0] * ctx.slopes[term]).contiguous(), ctx.needs_input_grad[3 * term + 4]
            d_x, by_feature = torch.zeros_like(x), as_array(weight.mT.contiguous().flatten(0, 1))
            winners = ctx.spans, ctx.steps, as_array(grad)
            d_weight = _backward(
                *as_rows(x, d_x), len(x), by_feature, *winners, np.array(shifts), gelu, for_weight
            )
            results += d_x, torch.from_numpy(d_weight).mT if for_weight else None, grad.sum(0)
        return tuple(results)


@kernel
def _maxima(a: Array, b: Array, n_series: int, spans: Array, drawn: Draw, best: Array, steps: Array) -> None:
    (seed, threshold, gain), width, counter = drawn, a.shape[1], 0
    state = aligned_zeros(2, width, np.float32)
    for span in range(len(spans)):
        series, start, length = spans[span]
        state[0], state[1] = -np.inf, start
        for step in range(start, start + length):
            row = step * n_series + series
            for column in range(0, width, LANES):
                value, top = load_part(a, row, column) + load_part(b, row, column), load(state, 0, column)
                value = keep(value, seed, counter, threshold) if threshold else value
                store(state, 1, column, where_less(top, value, np.float32(step), load(state, 1, column)))
                store(state, 0, column, maximum(value, top) + 0.0 * value)  # a NaN stays, and shows
                counter += 1
        for column in range(0, width, LANES):
            store_part(best, span, column, gain * load(state, 0, column))
            store_part(steps, span, column, load(state, 1, column))


@kernel
def _backward(
    x: Array,
    d_x: Array,
    length: int,
    weight: Array,
    spans: Array,
    steps: Array,
    grad: Array,
    shifts: Array,
    gelu: bool,
    for_weight: bool,
) -> Array:
    """Fill the rows of `d_x` that a winner reads. `weight` is (taps * out, in); return its gradient."""
    n_series, n_in, n_out = len(x) // length, x.shape[1], grad.shape[1]
    d_weight = aligned_zeros(len(weight), n_in, np.float32)
    # A series' steps get their slots in the order of first use, which keeps the few that matter together.
    capacity = min(length, len(spans) * len(weight))
    active, slopes = aligned_zeros(capacity, n_in, x.dtype), aligned_zeros(capacity, n_in, x.dtype)
    sums, slots, rows = (
        aligned_zeros(capacity, n_in, np.float32),
        np.empty(length, np.int64),
        np.empty(length, np.int64),
    )
    bounds = np.searchsorted(spans[:, 0], np.arange(n_series + 1))
    for series in range(n_series):
        slots[:], used = -1, 0
        for line in range(len(weight)):
            feature, shift = line % n_out, shifts[line // n_out]
            for span in range(bounds[series], bounds[series + 1]):
                step, factor = steps[span, feature] + shift, grad[span, feature]
                if factor == 0 or not 0 <= step < length:
                    continue
                if slots[step] < 0:
                    slots[step], rows[used] = used, step * n_series + series
                    for column in range(0, n_in, LANES):
                        value, slope = activate(load_part(x, rows[used], column), gelu)
                        store(active, used, column, value)
                        store(slopes, used, column, slope)
                        store(sums, used, column, vector(0.0))
                    used += 1
                slot = slots[step]
                for column in range(0, n_in, LANES):
                    store(
                        sums,
                        slot,
                        column,
                        load(sums, slot, column) + factor * load_part(weight, line, column),
                    )
                    if for_weight:
                        change = factor * load(active, slot, column)
                        store(d_weight, line, column, load(d_weight, line, column) + change)
        for slot in range(used):
            for column in range(0, n_in, LANES):
                store_part(d_x, rows[slot], column, load(sums, slot, column) * load(slopes, slot, column))
    return d_weight[: len(weight)].reshape(len(shifts), n_out, -1)[:, :, :n_in]
