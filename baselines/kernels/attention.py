"""Attention with dropout, in blocks that stay in the cache. The backward pass recomputes the weights.

A block of logits is (keys, queries), so each lane belongs to one query and the softmax never crosses lanes.
"""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import Tensor

from timesurl.model.kernels.pointwise import Draw, draw
from timesurl.model.kernels.simd import (
    LANES,
    PANEL,
    ROWS,
    aligned_zeros,
    as_array,
    exp2,
    inlined,
    keep,
    kernel,
    lane_sum,
    load,
    load_part,
    maximum,
    multiply,
    prefetch,
    round_up,
    store,
    store_pair,
    store_part,
    vector,
    words,
)

QUERIES, KEYS = PANEL, 64  # of a block
LOG2_E = math.log2(math.e)
Array = np.ndarray


class Attention(torch.autograd.Function):
    """See `baselines.layers.attention`."""

    @staticmethod
    def forward(ctx: Any, heads: int, rate: float, visible: Tensor, *parts: Tensor) -> Tensor:
        queries, keys, values = _by_head(_three(parts), heads)
        out = parts[0].new_empty(*queries.shape[:2], heads * queries.shape[3])
        log_sums = torch.empty(len(out), heads, out.shape[1])
        ctx.heads, ctx.draw = heads, draw(rate)
        ctx.save_for_backward(visible, out, log_sums, *parts)
        arrays = queries, keys, values, *_by_head([out], heads), log_sums.numpy(), visible.numpy()
        _over_series(_forward, arrays, ctx.draw)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        visible, out, log_sums, *parts = ctx.saved_tensors
        grads = [part.new_empty(part.shape) for part in parts]
        arrays = _by_head([*_three(parts), *_three(grads), out, grad.contiguous()], ctx.heads)
        _over_series(_backward, [*arrays, log_sums.numpy(), visible.numpy()], ctx.draw)
        return None, None, None, *grads


def _three(parts: Sequence[Tensor]) -> Sequence[Tensor]:
    return parts[0].chunk(3, dim=2) if len(parts) == 1 else parts


def _by_head(parts: Sequence[Tensor], heads: int) -> list[Array]:
    """Views of shape (series, time, heads, features)."""
    return [as_array(part.unflatten(2, (heads, -1))) for part in parts]


def _over_series(function: Callable[..., None], arrays: Sequence[Array], drawn: Draw) -> None:
    def run(series: Array) -> None:
        function(series, *arrays, drawn)

    shares = np.array_split(np.arange(len(arrays[0])), torch.get_num_threads())
    if len(shares) == 1:
        run(shares[0])
    else:
        with ThreadPoolExecutor(len(shares)) as pool:
            list(pool.map(run, shares))


@kernel
def _operand(n_rows: int, like: Array) -> tuple[Array, Array]:
    """Room for one head's rows in both forms that products need: as they are, and as words along time."""
    rows = aligned_zeros(n_rows, like.shape[3], like.dtype)
    return rows, aligned_zeros(n_rows, like.shape[3], words(rows).dtype)


@kernel
def _fetch(series: Array) -> None:
    """Bring a series into the cache in order, which is several times as fast as head by head."""
    rows = series[:, 0]
    for row in range(len(rows)):
        for column in range(0, series[0].size, 64 // series.itemsize):
            prefetch(rows, row, column)


@kernel
def _pack(operand: tuple[Array, Array], source: Array, steps: Array) -> None:
    rows, pairs = operand
    for row in range(0, round_up(len(steps), LANES), 2):
        for column in range(0, source.shape[1], LANES):
            first = load_part(source, steps[row], column) if row < len(steps) else vector(0.0)
            second = load_part(source, steps[row + 1], column) if row + 1 < len(steps) else vector(0.0)
            store(rows, row, column, first)
            store(rows, row + 1, column, second)
            store_pair(pairs, row, column, first, second)


@kernel
def _unpack(target: Array, steps: Array, rows: Array, factors: Array) -> None:
    """Move sums to their steps, and leave zeros for the next."""
    for row in range(len(steps)):
        for column in range(0, target.shape[1], LANES):
            store_part(target, steps[row], column, load(rows, row, column) * factors[row])
    rows[: round_up(len(steps), LANES)] = 0


@kernel
def _transpose(target: Array, source: Array) -> None:
    for row in range(len(target)):
        for column in range(QUERIES):
            target[row, column] = source[column, row]


@inlined
def _logits(out: Array, keys: Array, queries: Array, n_keys: int, width: int) -> None:
    """Keys that only pad the block get no weight."""
    multiply(out[: round_up(n_keys, ROWS), :width], keys, queries, None)
    for row in range(n_keys, round_up(n_keys, ROWS)):
        for lane in range(0, width, LANES):
            store(out, row, lane, vector(-np.inf))


@kernel
def _forward(
    batch: Array, q: Array, k: Array, v: Array, out: Array, log_sums: Array, visible: Array, drawn: Draw
) -> None:
    _, length, heads, size = q.shape
    n_keys, per_word, scale = k.shape[1], 4 // q.itemsize, LOG2_E / math.sqrt(size)
    seed, threshold, gain = drawn
    queries, keys, values = _operand(QUERIES, q), _operand(n_keys, k), _operand(n_keys, v)
    word, steps = queries[1].dtype, np.arange(length)
    query_columns = aligned_zeros(size, QUERIES, word)[: -(-size // per_word)]
    logits, weights = aligned_zeros(n_keys, QUERIES, np.float32), aligned_zeros(n_keys, QUERIES, word)
    mixed, sums = aligned_zeros(QUERIES, size, np.float32), aligned_zeros(3, QUERIES, np.float32)
    for series in batch:
        seen = np.flatnonzero(visible[series])
        padded = round_up(len(seen), ROWS)
        _fetch(q[series])
        _fetch(k[series])
        _fetch(v[series])
        _fetch(out[series])
        for head in range(heads):
            _pack(keys, k[series, :, head], seen)
            _pack(values, v[series, :, head], seen)
            for start in range(0, length, QUERIES):
                block = steps[start : start + QUERIES]
                width = round_up(len(block), LANES)
                _pack(queries, q[series, :, head], block)
                _transpose(query_columns, words(queries[0]))
                _logits(logits, words(keys[0]), query_columns, len(seen), width)
                for lane in range(0, width, LANES):
                    top, total = vector(-np.inf), vector(0.0)
                    for row in range(0, padded, 2):
                        top = maximum(top, maximum(load(logits, row, lane), load(logits, row + 1, lane)))
                    top *= scale
                    counter = ((series * heads + head) * length + start + lane) * n_keys
                    for row in range(0, padded, 2):
                        first = exp2(load(logits, row, lane) * scale - top)
                        second = exp2(load(logits, row + 1, lane) * scale - top)
                        total += first + second
                        if threshold:
                            first = keep(first, seed, counter + row, threshold)
                            second = keep(second, seed, counter + row + 1, threshold)
                        store_pair(weights, row, lane, first, second)
                    store(sums, 0, lane, top)
                    store(sums, 1, lane, total)
                    store(sums, 2, lane, gain / total)
                multiply(mixed[:width], weights.T, values[1][: padded // per_word], None)
                _unpack(out[series, :, head], block, mixed, sums[2])
                for row in range(len(block)):
                    log_sums[series, head, start + row] = sums[0, row] + math.log2(sums[1, row])


@kernel
def _backward(
    batch: Array,
    q: Array,
    k: Array,
    v: Array,
    q_grad: Array,
    k_grad: Array,
    v_grad: Array,
    out: Array,
    grad: Array,
    log_sums: Array,
    visible: Array,
    drawn: Draw,
) -> None:
    """With weights P, of which K are kept, the logits' gradient is `K * dP - P * sum(out * grad)`."""
    _, length, heads, size = q.shape
    n_keys, per_word, scale = k.shape[1], 4 // q.itemsize, LOG2_E / math.sqrt(size)
    seed, threshold, gain = drawn
    queries, grads = _operand(QUERIES, q), _operand(QUERIES, grad)
    keys, values = _operand(n_keys, k), _operand(n_keys, v)
    word, steps = queries[1].dtype, np.arange(length)
    query_columns = aligned_zeros(size, QUERIES, word)[: -(-size // per_word)]
    grad_columns = aligned_zeros(size, QUERIES, word)[: len(query_columns)]
    logits, weight_grads = aligned_zeros(KEYS, QUERIES, np.float32), aligned_zeros(KEYS, QUERIES, np.float32)
    kept, slopes = aligned_zeros(KEYS, QUERIES, q.dtype), aligned_zeros(KEYS, QUERIES, q.dtype)
    slope_pairs, sums = aligned_zeros(KEYS, QUERIES, word), aligned_zeros(2, QUERIES, np.float32)
    q_sum = aligned_zeros(QUERIES, size, np.float32)
    k_sum, v_sum = aligned_zeros(n_keys, size, np.float32), aligned_zeros(n_keys, size, np.float32)
    gains = np.full(max(length, n_keys), gain, np.float32)
    scales = gains / np.float32(math.sqrt(size))
    key_words, value_words, kept_words, slope_words = (
        words(keys[0]),
        words(values[0]),
        words(kept),
        words(slopes),
    )
    for series in batch:
        seen = np.flatnonzero(visible[series])
        _fetch(q[series])
        _fetch(k[series])
        _fetch(v[series])
        _fetch(out[series])
        _fetch(grad[series])
        _fetch(q_grad[series])
        _fetch(k_grad[series])
        _fetch(v_grad[series])
        for head in range(heads):
            _pack(keys, k[series, :, head], seen)
            _pack(values, v[series, :, head], seen)
            outputs = out[series, :, head]
            for start in range(0, length, QUERIES):
                block = steps[start : start + QUERIES]
                width = round_up(len(block), LANES)
                _pack(queries, q[series, :, head], block)
                _pack(grads, grad[series, :, head], block)
                _transpose(query_columns, words(queries[0]))
                _transpose(grad_columns, words(grads[0]))
                query_pairs, grad_pairs = queries[1][: width // per_word], grads[1][: width // per_word]
                for row in range(QUERIES):
                    sums[0, row], total = np.inf, vector(0.0)
                    if row < len(block):
                        sums[0, row] = log_sums[series, head, start + row]
                        for column in range(0, size, LANES):
                            total += load_part(outputs, start + row, column) * load(grads[0], row, column)
                    sums[1, row] = lane_sum(total) / gain
                for first in range(0, len(seen), KEYS):
                    count = min(KEYS, len(seen) - first)
                    padded = round_up(count, ROWS)
                    _logits(logits, key_words[first:], query_columns, count, width)
                    multiply(weight_grads[:padded, :width], value_words[first:], grad_columns, None)
                    for lane in range(0, width, LANES):
                        log_sum, mean, previous = load(sums, 0, lane), load(sums, 1, lane), vector(0.0)
                        counter = ((series * heads + head) * length + start + lane) * n_keys + first
                        for row in range(padded):
                            weight = exp2(load(logits, row, lane) * scale - log_sum)
                            left = keep(weight, seed, counter + row, threshold)
                            slope = left * load(weight_grads, row, lane) - weight * mean
                            store(kept, row, lane, left)
                            store(slopes, row, lane, slope)
                            if row % 2:
                                store_pair(slope_pairs, row - 1, lane, previous, slope)
                            previous = slope
                    multiply(v_sum[first : first + padded], kept_words, grad_pairs, v_sum[first:])
                    multiply(k_sum[first : first + padded], slope_words, query_pairs, k_sum[first:])
                    key_pairs = keys[1][first // per_word : (first + padded) // per_word]
                    multiply(q_sum[:width], slope_pairs.T, key_pairs, q_sum)
                _unpack(q_grad[series, :, head], block, q_sum, scales)
            _unpack(k_grad[series, :, head], seen, k_sum, scales)
            _unpack(v_grad[series, :, head], seen, v_sum, gains)
        for step in np.flatnonzero(~visible[series]):
            k_grad[series, step] = v_grad[series, step] = 0
