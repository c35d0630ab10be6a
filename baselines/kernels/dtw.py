"""The compiled search behind `baselines.dtw`.

A query is warped onto `LANES` training series at once in float32, one series to a lane of a vector register.
Those that rounding could have put behind the nearest are then compared in float64, as aeon computes it.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from timesurl.model.kernels.compiling import compiled

LANES = 16
ROUNDING = 2.0**-24  # float32's largest relative error


class _Lanes(types.Type):
    """`LANES` floats, which LLVM maps to the processor's vector registers."""

    def __init__(self, dtype: Any) -> None:
        super().__init__(f"lanes of {dtype}")
        self.dtype = dtype


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), LANES))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = signature.args[0]
    data = context.make_array(kind)(context, builder, args[0]).data
    vector = context.get_value_type(_Lanes(kind.dtype))
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [args[1]])


@intrinsic
def _load(typing: Any, array: Any, index: Any) -> Any:
    """`array[index]`, of a contiguous array of shape (rows, LANES)."""
    return _Lanes(array.dtype)(array, types.intp), lambda *call: call[1].load(_address(*call), align=4)


@intrinsic
def _store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return types.void(array, types.intp, _Lanes(array.dtype)), emit


@intrinsic
def _spread(typing: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        empty = context.get_value_type(signature.return_type)(ir.Undefined)
        first = builder.insert_element(empty, args[0], cgutils.int32_t(0))
        return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))

    return _Lanes(value)(value), emit


@intrinsic
def _plus_squared_gap(typing: Any, total: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        gap = builder.fsub(args[1], args[2])
        return builder.fadd(args[0], builder.fmul(gap, gap, flags=["contract"]), flags=["contract"])

    return total(total, total, total), emit


@intrinsic
def _plus(typing: Any, cost: Any, total: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fadd(builder.fpext(args[0], args[1].type), args[1])

    return total(cost, total), emit


@intrinsic
def _least(typing: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *args), *args)

    return a(a, a), emit


@intrinsic
def _all_above(typing: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", *args), ir.IntType(LANES))
        return builder.icmp_unsigned("==", bits, bits.type(-1))

    return types.boolean(a, a), emit


@compiled()
def _warp_block(query: np.ndarray, block: np.ndarray, row: np.ndarray, cutoff: float) -> bool:
    """Leave the cost matrices' last row in `row`, or return False once every lane is beyond `cutoff`.

    `block` is (steps x channels, LANES). Four rows advance together, in registers. Only the columns from
    `first` to `last` hold a cost within the cutoff; the others keep some larger number, and are skipped.
    """
    length, channels = query.shape
    width = len(block) // channels
    total, zero = row.dtype.type, _spread(np.float32(0))
    far, limit = _spread(total(np.inf)), _spread(total(cutoff))
    for j in range(width):
        _store(row, j, far)
    first, last = 0, -1
    for i in range(0, length, 4):
        left = length - i
        i1, i2, i3 = min(i + 1, length - 1), min(i + 2, length - 1), min(i + 3, length - 1)
        corner = far if i else _spread(total(0))
        a = b = c = d = far
        end = width - 1
        for j in range(first, width):
            cost_a = cost_b = cost_c = cost_d = zero
            for channel in range(channels):
                values = _load(block, j * channels + channel)
                cost_a = _plus_squared_gap(cost_a, values, _spread(query[i, channel]))
                cost_b = _plus_squared_gap(cost_b, values, _spread(query[i1, channel]))
                cost_c = _plus_squared_gap(cost_c, values, _spread(query[i2, channel]))
                cost_d = _plus_squared_gap(cost_d, values, _spread(query[i3, channel]))
            above = _load(row, j)
            next_a = _plus(cost_a, _least(_least(corner, above), a))
            next_b = _plus(cost_b, _least(_least(a, b), next_a))
            next_c = _plus(cost_c, _least(_least(b, c), next_b))
            d = _plus(cost_d, _least(_least(c, d), next_c))
            corner, a, b, c = above, next_a, next_b, next_c
            _store(row, j, d if left > 3 else c if left == 3 else b if left == 2 else a)
            if j > last and _all_above(_least(_least(a, b), _least(c, d)), limit):
                end = j
                break
        last = end
        while first <= last and _all_above(_load(row, first), limit):
            first += 1
        if first > last:
            return False
        while _all_above(_load(row, last), limit):
            last -= 1
    return True


@compiled()
def screen(
    queries: np.ndarray,
    edges: np.ndarray,
    blocks: np.ndarray,
    lengths: np.ndarray,
    slack: np.ndarray,
    row: np.ndarray,
) -> np.ndarray:
    """(queries, training series in the blocks' order): whether the series may be the query's nearest.

    Query k is `queries[edges[k] : edges[k + 1]]`. The training series' `lengths` rise. `slack` bounds how
    far a step of each query and a training step, together, were moved by rounding to float32. `row` is
    scratch space of (longest length, LANES), in the type that a path's costs are added in.
    """
    count, channels = len(edges) - 1, queries.shape[1]
    distances = np.full((count, len(lengths)), np.inf, row.dtype)
    cutoffs, start = np.full(count, np.inf), 0
    for base in range(0, len(lengths), LANES):  # outermost, so that a block is read from memory once
        spans = lengths[base : base + LANES]
        block = blocks[start : start + spans[-1] * channels]
        start += len(block)
        for k in range(count):
            query = queries[edges[k] : edges[k + 1]]
            if _warp_block(query, block, row, cutoffs[k]):
                least = np.inf
                for lane, span in enumerate(spans):
                    distances[k, base + lane] = row[span - 1, lane]
                    least = min(least, row[span - 1, lane])
                # A path's root cost errs by its steps' slack, and by one rounding for each addition.
                steps = len(query) + lengths[-1]
                growth = np.exp(steps * np.finfo(row.dtype).eps / 2 + (channels + 8) * ROUNDING)
                cutoff = ((np.sqrt(least) * growth + 2 * np.sqrt(steps) * slack[k]) * growth) ** 2
                cutoffs[k] = min(cutoffs[k], row.dtype.type(cutoff))
    return ~(distances > cutoffs.reshape(-1, 1))


@compiled(fastmath={"contract"})
def distance(x: np.ndarray, y: np.ndarray) -> float:
    """The least sum of squared differences along a warping path between two (steps, channels) series."""
    row = np.full(len(y), np.inf)
    for i in range(len(x)):
        corner, cell = np.inf if i else 0.0, np.inf
        for j in range(len(y)):
            before, corner = min(corner, row[j], cell), row[j]
            if x.shape[1] == 1:  # one fused operation, which decides ties as aeon's does
                gap = x[i, 0] - y[j, 0]
                cell = gap * gap + before
            else:
                cost = 0.0
                for channel in range(x.shape[1]):
                    gap = x[i, channel] - y[j, channel]
                    cost += gap * gap
                cell = cost + before
            row[j] = cell
    return row[-1]
