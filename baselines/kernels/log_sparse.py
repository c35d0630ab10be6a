"""Attention to the steps at a few fixed lags, on (series, time, width). A head's size is whole vectors."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from timesurl.model.kernels.simd import LANES, as_array, inlined, kernel, lane_sum, load, store, vector

Array = np.ndarray


class LagAttention(torch.autograd.Function):
    """See `baselines.logtrans.log_sparse_attention`. The lags rise from 0."""

    @staticmethod
    def forward(
        ctx: Any, queries: Tensor, keys: Tensor, values: Tensor, heads: int, lags: list[int]
    ) -> Tensor:
        out, weights = queries.new_empty(queries.shape), torch.empty(*queries.shape[:2], heads, len(lags))
        ctx.lags = np.array(lags)
        ctx.save_for_backward(queries, keys, values, weights)
        attend(*map(as_array, (queries, keys, values, weights, out)), ctx.lags)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        grads = [torch.zeros(part.shape) for part in ctx.saved_tensors[:3]]
        _backward(*map(as_array, (*ctx.saved_tensors, grad.contiguous(), *grads)), ctx.lags)
        return *grads, None, None


@inlined
def _dot(a: Array, i: int, b: Array, j: int, left: int, size: int) -> float:
    total = vector(0.0)
    for column in range(left, left + size, LANES):
        total += load(a, i, column) * load(b, j, column)
    return lane_sum(total)


@inlined
def _add(a: Array, i: int, factor: float, b: Array, j: int, left: int, size: int) -> None:
    for column in range(left, left + size, LANES):
        store(a, i, column, load(a, i, column) + factor * load(b, j, column))


@kernel
def attend(queries: Array, keys: Array, values: Array, weights: Array, out: Array, lags: Array) -> None:
    heads, size = weights.shape[2], out.shape[2] // weights.shape[2]
    scale = np.float32(size**-0.5)
    for series in range(len(out)):
        q, k, v, w, mixed = queries[series], keys[series], values[series], weights[series], out[series]
        for row in range(len(q)):
            step = row + len(k) - len(q)
            count = np.searchsorted(lags, step + 1)
            for lag in range(count):
                for head in range(heads):
                    w[row, head, lag] = _dot(q, row, k, step - lags[lag], head * size, size) * scale
            for head in range(heads):
                top, total = w[row, head, 0], np.float32(0)
                for lag in range(count):
                    top = max(top, w[row, head, lag])
                for lag in range(count):
                    w[row, head, lag] = math.exp(w[row, head, lag] - top)
                    total += w[row, head, lag]
                for lag in range(count):
                    w[row, head, lag] /= total
            for head in range(heads):
                for column in range(head * size, (head + 1) * size, LANES):
                    mix = vector(0.0)
                    for lag in range(count):
                        mix += w[row, head, lag] * load(v, step - lags[lag], column)
                    store(mixed, row, column, mix)


@kernel
def _backward(
    queries: Array,
    keys: Array,
    values: Array,
    weights: Array,
    grad: Array,
    query_grads: Array,
    key_grads: Array,
    value_grads: Array,
    lags: Array,
) -> None:
    heads, size = weights.shape[2], grad.shape[2] // weights.shape[2]
    scale, slopes = np.float32(size**-0.5), np.empty(len(lags), np.float32)
    for series in range(len(grad)):
        q, k, v, w, g = queries[series], keys[series], values[series], weights[series], grad[series]
        q_grad, k_grad, v_grad = query_grads[series], key_grads[series], value_grads[series]
        for row in range(len(q)):
            step = row + len(k) - len(q)
            count = np.searchsorted(lags, step + 1)
            for head in range(heads):
                left, mean = head * size, np.float32(0)
                for lag in range(count):
                    slopes[lag] = _dot(g, row, v, step - lags[lag], left, size)
                    mean += w[row, head, lag] * slopes[lag]
                for lag in range(count):
                    source, weight = step - lags[lag], w[row, head, lag]
                    slope = weight * (slopes[lag] - mean) * scale
                    _add(v_grad, source, weight, g, row, left, size)
                    _add(k_grad, source, slope, q, row, left, size)
                    _add(q_grad, row, slope, k, source, left, size)
