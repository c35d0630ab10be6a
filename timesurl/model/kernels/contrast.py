"""The contrastive loss of `timesurl.model.losses` and its gradient, one group of items at a time.

A group's similarities are symmetric, and so are the slopes that reach its vectors. That leaves one and a
half matrix products, where tiles that are computed apart need three. The items are ordered so that a
Universum's two parts are neighbours, and an anchor's row then needs no gathering.
"""

import math

import numpy as np
import torch
from torch import Tensor

from timesurl.model.kernels.simd import (
    LANES,
    aligned_zeros,
    as_rows,
    exp2,
    inlined,
    kernel,
    lane_sum,
    load,
    maximum,
    multiply,
    round_up,
    store,
    store_pair,
    vector,
    where_less,
    words,
)

Array = np.ndarray
BLOCK = 96  # the side of one product's square of similarities
LOG2_E = 1 / math.log(2)


def contrast(
    z: Tensor, grad: Tensor, weight: Tensor, universum: tuple[Tensor, Tensor] | None, temporal: bool
) -> tuple[Tensor, Tensor]:
    """The loss of z, (time, 2 views, series, features), and the share of positives that rank first.

    The instance loss sets `grad`, and the temporal loss adds to it. `weight` and the Universum's share are
    one number, or one for each group.
    """
    rows = np.arange(z.shape[:3].numel()).reshape(z.shape[:3])
    rows = np.ascontiguousarray(rows.T) if temporal else rows  # (groups, views, items)
    n_groups, size = len(rows), rows[0].size
    weights, shares = np.zeros((2, n_groups), np.float32)
    weights[:], partner = weight.numpy().ravel(), np.empty(0, np.int64)
    if universum is not None:
        shares[:], partner = universum[0].numpy().ravel(), universum[1].contiguous().numpy()
    # Rows are an odd number of cache lines apart, so that a column does not crowd into a few of its sets.
    padded = -(-size // 16) * 16
    matrix = torch.empty(padded, (padded + 16) | 16).numpy()
    loss, hits = _contrast(*as_rows(z, grad), rows, weights, shares, partner, matrix, temporal)
    return torch.tensor(loss), torch.tensor(hits / rows.size)


@kernel
def _contrast(
    z: Array,
    grad: Array,
    rows: Array,
    weights: Array,
    shares: Array,
    partner: Array,
    matrix: Array,
    add: bool,
) -> tuple[float, int]:
    (n_groups, _, n_items), width = rows.shape, z.shape[1]
    size, side = 2 * n_items, min(BLOCK, round_up(2 * n_items, LANES))
    order, seams = _along_cycles(partner, n_items)
    keys = aligned_zeros(size, width, z.dtype)
    key_words, members = words(keys), np.empty(size, np.int64)
    pairs = aligned_zeros(size * z.itemsize // 4, width, key_words.dtype)
    columns = aligned_zeros(key_words.shape[1], side, key_words.dtype)[: key_words.shape[1]]
    mixes = aligned_zeros(2, size + LANES, np.float32)
    mirrored, slopes = aligned_zeros(side, side, np.float32), aligned_zeros(side, side, z.dtype)
    sums = aligned_zeros(side, width, np.float32)
    loss, hits = 0.0, 0
    for group in range(n_groups):
        for item in range(n_items):
            members[item], members[n_items + item] = rows[group, 0, order[item]], rows[group, 1, order[item]]
        for key in range(0, size, 2):
            for column in range(0, width, LANES):
                even, odd = load(z, members[key], column), load(z, members[key + 1], column)
                store(keys, key, column, even)
                store(keys, key + 1, column, odd)
                store_pair(pairs, key, column, even, odd)
        _similarities(matrix, key_words, columns)
        part, found = _slopes(matrix, size, weights[group], shares[group], seams, mixes)
        loss, hits = loss + part, hits + found
        for top in range(0, size, side):
            _key_grads(sums, matrix, top, size, pairs, mirrored, slopes)
            for key in range(min(side, size - top)):
                row = members[top + key]
                for column in range(0, width, LANES):
                    value = load(sums, key, column)
                    store(grad, row, column, value + load(grad, row, column) if add else value)
    return loss, hits


@kernel
def _along_cycles(partner: Array, n_items: int) -> tuple[Array, Array]:
    """An order in which each item's partner follows it, and the seams where it does not.

    A seam is the place of a cycle's last item and that of its first, counted through both views.
    """
    order, seen = np.arange(n_items), np.zeros(n_items, np.bool_)
    seams, n_seams, place = np.empty((2 * n_items, 2), np.int64), 0, 0
    for item in range(len(partner)):
        if seen[item]:
            continue
        first = place
        while not seen[item]:
            order[place], seen[item] = item, True
            item, place = partner[item], place + 1
        for view in range(2):
            seams[n_seams, 0], seams[n_seams, 1] = view * n_items + place - 1, view * n_items + first
            n_seams += 1
    return order, seams[:n_seams]


@inlined
def _transpose(target: Array, source: Array) -> None:
    """Fill the corner of `target` from `source`, whose sides are multiples of 8."""
    for row in range(source.shape[1]):
        for first in range(0, len(source), 8):
            for column in range(first, first + 8):
                target[np.uint64(row), np.uint64(column)] = source[np.uint64(column), np.uint64(row)]


@kernel
def _similarities(matrix: Array, keys: Array, columns: Array) -> None:
    """Set `matrix` to `keys @ keys.T`. The squares above the diagonal are copied from those below it."""
    n, side = len(keys), columns.shape[1]
    for left in range(0, n, side):
        right = min(left + side, n)
        _transpose(columns, keys[left:right])
        for top in range(left, n, side):
            square = matrix[top : min(top + side, n), left:right]
            multiply(square, keys[top:], columns, None)
            if top > left:
                _transpose(matrix[left:, top:], square)


@kernel
def _slopes(
    matrix: Array, size: int, weight: float, share: float, seams: Array, mixes: Array
) -> tuple[float, int]:
    """Replace each anchor's row of similarities by its loss's slopes. Return the loss and the hits.

    Without seams there are no Universums. `mixes` is room for their logits, which start at column LANES.
    """
    padded, mixed, other_share = round_up(size, LANES), len(seams) > 0, np.float32(1) - share
    loss, hits = 0.0, 0
    for anchor in range(size):
        if mixed:
            for key in range(0, padded, LANES):
                mix = share * load(matrix, anchor, key) + other_share * load(matrix, anchor, key + 1)
                store(mixes, 0, LANES + key, mix)
            for seam in range(len(seams)):
                last, first = seams[seam, 0], seams[seam, 1]
                mixes[0, LANES + last] = share * matrix[anchor, last] + other_share * matrix[anchor, first]
        positive = (anchor + size // 2) % size
        picked = matrix[anchor, positive]
        matrix[anchor, anchor] = matrix[anchor, positive] = -np.inf
        for key in range(size, padded):
            matrix[anchor, key] = mixes[0, LANES + key] = -np.inf

        tops = vector(picked)
        for key in range(0, padded, LANES):
            logits = load(matrix, anchor, key)
            tops = maximum(tops, maximum(logits, load(mixes, 0, LANES + key)) if mixed else logits)
        store(mixes, 1, 0, tops)
        top = picked
        for lane in range(LANES):
            top = max(top, mixes[1, lane])

        totals = vector(0.0)
        for key in range(0, padded, LANES):
            odds = exp2((load(matrix, anchor, key) - top) * LOG2_E)
            store(matrix, anchor, key, odds)
            if mixed:
                mix = exp2((load(mixes, 0, LANES + key) - top) * LOG2_E)
                store(mixes, 0, LANES + key, mix)
                odds += mix
            totals += odds
        negatives = lane_sum(totals)
        total = negatives + math.exp(np.float64(picked - top))
        loss += weight * (math.log(total) + (top - picked))
        hits += picked >= top

        # A Universum hands its slope to its two parts.
        scale = np.float32(weight / total)
        for key in range(0, padded, LANES):
            odds = load(matrix, anchor, key)
            if mixed:
                odds += share * load(mixes, 0, LANES + key) + other_share * load(mixes, 0, LANES + key - 1)
            store(matrix, anchor, key, scale * odds)
        for seam in range(len(seams)):
            last, first = LANES + seams[seam, 0], LANES + seams[seam, 1]
            matrix[anchor, first - LANES] += scale * other_share * (mixes[0, last] - mixes[0, first - 1])
        matrix[anchor, positive] -= scale * negatives
    return loss, hits


@kernel
def _key_grads(
    sums: Array, matrix: Array, top: int, size: int, pairs: Array, mirrored: Array, slopes: Array
) -> None:
    """Set `sums` to the rows from `top` of `(matrix + matrix.T) @ keys`. `pairs` holds the keys as words."""
    padded, side, per_word = round_up(size, LANES), len(sums), 4 // slopes.itemsize
    height = min(side, padded - top)
    for row in range(height):
        for column in range(0, sums.shape[1], LANES):
            store(sums, row, column, vector(0.0))
    for left in range(0, size, side):
        right = min(left + side, padded)
        _transpose(mirrored, matrix[left:right, top : top + height])
        for row in range(height):
            for key in range(0, right - left, LANES):
                store(slopes, row, key, load(matrix, top + row, left + key) + load(mirrored, row, key))
        multiply(sums[:height], words(slopes), pairs[left // per_word : min(right, size) // per_word], sums)


def unpool(fine: Tensor, fine_grad: Tensor, coarse_grad: Tensor) -> None:
    """Add the gradient of each pair of steps' maximum to the first of the larger ones."""
    _unpool(*as_rows(fine.flatten(1), fine_grad.flatten(1), coarse_grad.flatten(1)))


@kernel
def _unpool(fine: Array, fine_grad: Array, coarse_grad: Array) -> None:
    for step in range(len(coarse_grad)):
        first, second = 2 * step, 2 * step + 1
        for column in range(0, fine.shape[1], LANES):
            grad = load(coarse_grad, step, column)
            to_second = where_less(load(fine, first, column), load(fine, second, column), grad, 0.0)
            store(fine_grad, first, column, load(fine_grad, first, column) + (grad - to_second))
            store(fine_grad, second, column, load(fine_grad, second, column) + to_second)
