"""A vector of `LANES` floats as a numba type, since LLVM does not vectorise short loops reliably.

Kernels call an instruction without its first argument, `ir`. Numbers stand for vectors of equal lanes.
Matrices hold float32, or bfloat16 as uint16, and their rows are contiguous. No bounds are checked.
A word is 32 bits of a product's operand: one float32, or as uint32 two bfloat16 that follow each other
along the summed axis.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from llvmlite import ir as llvm
from numba import njit, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, overload, register_model
from torch import Tensor

from timesurl.model.kernels.compiling import compiled

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
DTYPES = (torch.float32, torch.bfloat16) if "+avx512bf16" in _FEATURES else (torch.float32,)
# The types in which `multiply` runs at the processor's full rate for vectors.
FAST_PRODUCTS = DTYPES if "+avx2" in _FEATURES else ()
HAS_MATRIX_UNIT = "+amx-bf16" in _FEATURES
# A product's tile of ROWS by 3 vectors fills three quarters of the registers.
LANES, ROWS = (16, 8) if "+avx512f" in _FEATURES else (8, 4)
PANEL = 3 * LANES

kernel: Any = compiled(nogil=True, error_model="numpy")
inlined: Any = njit(forceinline=True, error_model="numpy")


def as_array(x: Tensor) -> np.ndarray:
    """The same memory, as kernels take it."""
    return (x.view(torch.uint16) if x.dtype == torch.bfloat16 else x).detach().numpy()


def as_rows(*tensors: Tensor) -> list[np.ndarray]:
    """Contiguous tensors as matrices."""
    return [as_array(x.view(-1, x.shape[-1])) for x in tensors]


class _BFloat(llvm.Type):
    def _to_string(self) -> str:
        return "bfloat"


_I32, _I64 = llvm.IntType(32), llvm.IntType(64)
_FLOATS, _INTS, _SHORTS = (llvm.VectorType(one, LANES) for one in (llvm.FloatType(), _I32, llvm.IntType(16)))
_HALVES, _PAIRS = (llvm.VectorType(_BFloat(), count) for count in (LANES, 2 * LANES))


class _Vector(types.Type):
    pass


VECTOR = _Vector("Vector")
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _call(ir: Any, name: str, result: Any, *args: Any, **options: Any) -> Any:
    kind = llvm.FunctionType(result, [arg.type for arg in args])
    return ir.call(cgutils.get_or_insert_function(ir.module, kind, f"llvm.{name}"), args, **options)


def _splat(ir: Any, value: Any) -> Any:
    empty = llvm.VectorType(value.type, LANES)(None)
    return ir.shuffle_vector(ir.insert_element(empty, value, _I32(0)), empty, _INTS(None))


class _Matrix:
    def __init__(self, context: Any, ir: Any, kind: Any, value: Any) -> None:
        array = context.make_array(kind)(context, ir, value)
        self.ir, self.data, self.is_float = ir, array.data, kind.dtype == types.float32
        self.shape, self.strides = (cgutils.unpack_tuple(ir, part) for part in (array.shape, array.strides))
        self.vector, self.suffix = (_FLOATS, "f32") if self.is_float else (_SHORTS, "i16")

    def at(self, row: Any, column: Any, kind: Any, strided: bool = False) -> Any:
        offset = self.ir.mul(row, self.strides[0])
        if strided:
            offset, column = self.ir.add(offset, self.ir.mul(column, self.strides[1])), _I64(0)
        start = self.ir.gep(self.ir.bitcast(self.data, llvm.IntType(8).as_pointer()), [offset])
        return self.ir.bitcast(
            self.ir.gep(self.ir.bitcast(start, self.data.type), [column]), kind.as_pointer()
        )

    def inside(self, column: Any) -> Any:
        left = self.ir.trunc(self.ir.sub(self.shape[1], column), _I32)
        return self.ir.icmp_signed("<", _INTS(list(range(LANES))), _splat(self.ir, left))

    def widen(self, value: Any) -> Any:
        ir = self.ir
        return value if self.is_float else ir.bitcast(ir.shl(ir.zext(value, _INTS), _INTS(16)), _FLOATS)

    def narrow(self, value: Any) -> Any:
        if self.is_float:
            return value
        return self.ir.bitcast(_call(self.ir, "x86.avx512bf16.cvtneps2bf16.512", _HALVES, value), _SHORTS)


def _instruction(result: Any, overloads: Any = None) -> Callable[[Callable[..., Any]], Any]:
    """Let kernels call a function that emits LLVM code, or use it as an operator on vectors."""

    def register(emit: Callable[..., Any]) -> Any:
        class Typing(AbstractTemplate):
            key = overloads or emit

            def generic(self, args: Any, keywords: Any) -> Any:
                return None if overloads and VECTOR not in args else result(*args)

        def lower(context: Any, ir: Any, signature: Any, args: Any) -> Any:
            def convert(kind: Any, value: Any) -> Any:
                if isinstance(kind, types.Array):
                    return _Matrix(context, ir, kind, value)
                if isinstance(kind, types.Float):
                    return _splat(ir, context.cast(ir, value, kind, types.float32))
                return value

            value = emit(ir, *map(convert, signature.args, args))
            return context.get_dummy_value() if value is None else value

        infer_global(Typing.key, types.Function(Typing))
        operands = [(VECTOR, VECTOR), (VECTOR, types.Float), (types.Float, VECTOR)]
        for kinds in operands if overloads else [(types.VarArg(types.Any),)]:
            lower_builtin(overloads or emit, *kinds)(lower)
        return emit

    return register


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda ir, a, b: getattr(ir, name)(a, b, flags=["contract"])


for _name, _code in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in ("", "i"):
        _instruction(VECTOR, getattr(operator, _prefix + _name))(_arithmetic(_code))


@_instruction(VECTOR)
def vector(ir: Any, number: Any) -> Any:
    return number


@_instruction(VECTOR)
def where_less(ir: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return ir.select(ir.fcmp_ordered("<", a, b), then, otherwise)


@_instruction(VECTOR)
def maximum(ir: Any, a: Any, b: Any) -> Any:
    """`b` where either is NaN."""
    return where_less(ir, b, a, a, b)


@_instruction(types.float32)
def lane_sum(ir: Any, x: Any) -> Any:
    zero = llvm.FloatType()(-0.0)
    return _call(ir, f"vector.reduce.fadd.v{LANES}f32", zero.type, zero, x, fastmath=["reassoc"])


@_instruction(VECTOR)
def load(ir: Any, matrix: _Matrix, row: Any, column: Any) -> Any:
    return matrix.widen(ir.load(matrix.at(row, column, matrix.vector), align=1))


@_instruction(types.none)
def store(ir: Any, matrix: _Matrix, row: Any, column: Any, x: Any) -> None:
    ir.store(matrix.narrow(x), matrix.at(row, column, matrix.vector), align=1)


@_instruction(VECTOR)
def load_part(ir: Any, matrix: _Matrix, row: Any, column: Any) -> Any:
    """Lanes past the row's end are 0."""
    kind, name = matrix.vector, f"masked.load.v{LANES}{matrix.suffix}.p0"
    place = matrix.at(row, column, kind)
    return matrix.widen(_call(ir, name, kind, place, _I32(1), matrix.inside(column), kind(None)))


@_instruction(types.none)
def store_part(ir: Any, matrix: _Matrix, row: Any, column: Any, x: Any) -> None:
    """Lanes past the row's end are left out."""
    name, place = f"masked.store.v{LANES}{matrix.suffix}.p0", matrix.at(row, column, matrix.vector)
    _call(ir, name, llvm.VoidType(), matrix.narrow(x), place, _I32(1), matrix.inside(column))


@_instruction(types.none)
def prefetch(ir: Any, matrix: _Matrix, row: Any, column: Any) -> None:
    place = matrix.at(row, column, llvm.IntType(8))
    _call(ir, "prefetch.p0", llvm.VoidType(), place, _I32(0), _I32(2), _I32(1))


@_instruction(types.none)
def store_pair(ir: Any, matrix: _Matrix, row: Any, column: Any, first: Any, second: Any) -> None:
    """Store an even row and the next in a matrix of words, for a product that sums over rows."""
    if matrix.is_float:
        store(ir, matrix, row, column, first)
        store(ir, matrix, ir.add(row, _I64(1)), column, second)
    else:
        both = _call(ir, "x86.avx512bf16.cvtne2ps2bf16.512", _PAIRS, second, first)
        order = llvm.VectorType(_I32, 2 * LANES)([lane // 2 + lane % 2 * LANES for lane in range(2 * LANES)])
        place = matrix.at(ir.lshr(row, _I64(1)), column, _PAIRS)
        ir.store(ir.shuffle_vector(both, both, order), place, align=1)


def words(matrix: np.ndarray) -> np.ndarray:
    """A contiguous matrix as words, for a product that sums over its columns."""
    return matrix.view(np.uint32) if matrix.dtype == np.uint16 else matrix


@overload(words, strict=False)
def _words(matrix: Any) -> Any:
    return (lambda matrix: matrix.view(np.uint32)) if matrix.dtype == types.uint16 else lambda matrix: matrix


@_instruction(VECTOR)
def exp2(ir: Any, x: Any) -> Any:
    """2^x for x below 128. It stops at 2^-60, so that no slow subnormal numbers follow from it."""
    x = maximum(ir, _FLOATS(-60.0), x)
    shift = _FLOATS(1.5 * 2**23 + 127)  # adding it leaves the rounded exponent in the lowest bits
    shifted = ir.fadd(x, shift)
    rest, power = ir.fsub(x, ir.fsub(shifted, shift)), _FLOATS(_POWER_SERIES[-1])
    for coefficient in _POWER_SERIES[-2::-1]:
        power = _call(ir, f"fmuladd.v{LANES}f32", _FLOATS, power, rest, _FLOATS(coefficient))
    return ir.fmul(power, ir.bitcast(ir.shl(ir.bitcast(shifted, _INTS), _INTS(23)), _FLOATS))


_POWER_SERIES = (
    np.polynomial.Chebyshev.interpolate(np.exp2, 5, (-0.5, 0.5)).convert(kind=np.polynomial.Polynomial).coef
).tolist()


@_instruction(VECTOR)
def keep(ir: Any, x: Any, seed: Any, counter: Any, threshold: Any) -> Any:
    """Set each lane to 0 with probability threshold / 2^32. The same seed and counter repeat the draw.

    SplitMix64's mixing makes one key, and a short hash of it for each lane the rest.
    """
    key = ir.add(seed, ir.mul(counter, _I64(0x9E3779B97F4A7C15)))
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        key = ir.mul(ir.xor(key, ir.lshr(key, _I64(shift))), _I64(factor))
    odd = _INTS([pow(0x2C9277B5, lane + 1, 2**32) for lane in range(LANES)])
    bits = ir.mul(_splat(ir, ir.trunc(ir.lshr(key, _I64(32)), _I32)), odd)
    bits = ir.mul(ir.xor(bits, ir.lshr(bits, _INTS(16))), _INTS(0x7FEB352D))
    return ir.select(ir.icmp_unsigned(">=", bits, _splat(ir, ir.trunc(threshold, _I32))), x, _FLOATS(0.0))


def _tile(n_vectors: int) -> Any:
    @_instruction(types.none)
    def tile(ir: Any, out: _Matrix, a: _Matrix, b: _Matrix, c: Any, top: Any, left: Any) -> None:
        rows = [ir.add(top, _I64(row)) for row in range(ROWS)]
        columns = [ir.add(left, _I64(index * LANES)) for index in range(n_vectors)]
        sums = {(i, j): cgutils.alloca_once_value(ir, _FLOATS(0.0)) for i in rows for j in columns}
        for cell in sums if isinstance(c, _Matrix) else ():
            prefetch(ir, out, *cell)
        with cgutils.for_range(ir, b.shape[0]) as loop:
            right = [ir.load(b.at(loop.index, j, _FLOATS), align=1) for j in columns]
            for i in rows:
                word = _splat(ir, ir.load(a.at(i, loop.index, llvm.FloatType(), strided=True)))
                for j, other in zip(columns, right, strict=True):
                    total = ir.load(sums[i, j])
                    if a.is_float:
                        total = _call(ir, f"fmuladd.v{LANES}f32", _FLOATS, word, other, total)
                    else:
                        pairs = ir.bitcast(word, _PAIRS), ir.bitcast(other, _PAIRS)
                        total = _call(ir, "x86.avx512bf16.dpbf16ps.512", _FLOATS, total, *pairs)
                    ir.store(total, sums[i, j])
        for cell, total in sums.items():
            value = ir.load(total)
            store(ir, out, *cell, ir.fadd(value, load(ir, c, *cell)) if isinstance(c, _Matrix) else value)

    return tile


_tile1, _tile2, _tile3 = map(_tile, (1, 2, 3))


@kernel
def multiply(out: np.ndarray, a: np.ndarray, b: np.ndarray, c: np.ndarray | None) -> None:
    """Set `out` to `a @ b + c`. Its shape is a multiple of (ROWS, LANES); `a` and `b` are words.

    The operands may be larger than what is read of them, but for `b`'s rows. `a` may have any strides.
    """
    left = 0
    while left < out.shape[1]:
        remaining = (out.shape[1] - left) // LANES
        n_vectors = 2 if remaining == 4 else min(remaining, 3)
        for top in range(0, len(out), ROWS):
            if n_vectors == 3:
                _tile3(out, a, b, c, top, left)
            elif n_vectors == 2:
                _tile2(out, a, b, c, top, left)
            else:
                _tile1(out, a, b, c, top, left)
        left += n_vectors * LANES


@inlined
def round_up(count: int, unit: int) -> int:
    return (count + unit - 1) // unit * unit


@kernel
def aligned_zeros(n_rows: int, n_columns: int, dtype: Any) -> np.ndarray:
    """Zeros, padded to whole vectors and aligned to the cache's lines."""
    shape = round_up(n_rows, LANES), round_up(n_columns, LANES)
    memory = np.zeros(shape[0] * shape[1] + 64, dtype)
    start = -np.int64(memory.ctypes.data) % 64 // memory.itemsize
    return memory[start : start + shape[0] * shape[1]].reshape(shape)
