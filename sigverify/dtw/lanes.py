"""A vector of 16 float32 lanes for use inside kernels.

These are LLVM's portable vectors: one AVX-512 register, two of AVX2, or four of NEON or SSE.
Loads and stores take a flat index into a contiguous float32 array, and check no bounds.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.extending import intrinsic, models, register_model
from numba.np.arrayobj import populate_array

from sigverify.core.arrays import Floats32
from sigverify.dtw.compiling import subroutine

LANES = 16
FIXED_POINT = "fixed_point"
"""The name of the Manhattan cost between frames whose every float32 carries two int16."""

_INT = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT_VECTOR = ir.VectorType(_INT, LANES)
_SHORT_VECTOR = ir.VectorType(ir.IntType(16), 2 * LANES)
_BITS_OF_ROOT_HALF = int(np.float32(math.sqrt(0.5)).view(np.int32))


class LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


register_model(LanesType)(_LanesModel)
_LANES = LanesType()
_ARRAY = object()  # Stands for "the caller's own array type" in a signature.


def _operation(result: Any, *parameters: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(builder, *values)`, which writes LLVM code, callable from kernels."""

    def define(emit: Callable[..., Any]) -> Any:
        def typed(*given: Any) -> Any:
            def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
                plain = [
                    context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
                    for kind, value in zip(signature.args, values, strict=True)
                ]
                return emit(builder, *plain) or context.get_dummy_value()

            wanted = [actual if kind is _ARRAY else kind for actual, kind in zip(given, parameters, strict=True)]
            return result(*wanted), generate

        # Numba reads the number of arguments from the Python signature.
        by_arity = {
            1: lambda typer, a: typed(a),
            2: lambda typer, a, b: typed(a, b),
            3: lambda typer, a, b, c: typed(a, b, c),
            4: lambda typer, a, b, c, d: typed(a, b, c, d),
        }
        return intrinsic(by_arity[len(parameters)])

    return define


def _pointer(builder: Any, data: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(data, [index]), _VECTOR.as_pointer())


def _broadcast(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), value, _INT(0))
    return builder.shuffle_vector(first, first, _INT_VECTOR([0] * LANES))


def _call(builder: Any, name: str, *values: Any) -> Any:
    vector = values[0].type
    kind = ir.FunctionType(vector, [value.type for value in values])
    suffix = f"v{vector.count}{vector.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{suffix}")
    return builder.call(function, values)


@_operation(_LANES, _ARRAY, types.intp)
def load(builder: Any, data: Any, index: Any) -> Any:
    return builder.load(_pointer(builder, data, index), align=4)


@_operation(types.void, _ARRAY, types.intp, _LANES)
def store(builder: Any, data: Any, index: Any, value: Any) -> None:
    builder.store(value, _pointer(builder, data, index), align=4)


@_operation(_LANES, types.float32)
def splat(builder: Any, value: Any) -> Any:
    return _broadcast(builder, value)


@_operation(_LANES, _LANES, _LANES)
def add(builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b)


@_operation(_LANES, _LANES, _LANES)
def subtract(builder: Any, a: Any, b: Any) -> Any:
    return builder.fsub(a, b)


@_operation(_LANES, _LANES, _LANES)
def divide(builder: Any, a: Any, b: Any) -> Any:
    return builder.fdiv(a, b)


@_operation(_LANES, _LANES, _LANES)
def multiply(builder: Any, a: Any, b: Any) -> Any:
    return builder.fmul(a, b)


@_operation(_LANES, _LANES, _LANES, _LANES)
def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _call(builder, "fmuladd", a, b, c)


@_operation(_LANES, _LANES, _LANES)
def gap(builder: Any, a: Any, b: Any) -> Any:
    """The absolute difference."""
    return _call(builder, "fabs", builder.fsub(a, b))


@_operation(_LANES, _LANES)
def logarithm(builder: Any, vector: Any) -> Any:
    """The natural logarithm of positive values, to float32's precision. LLVM's own takes one lane at a time."""

    def constant(value: float) -> Any:
        return _VECTOR([value] * LANES)

    # Each value is split into a power of 2 and a factor within the root of 2 of 1.
    bits, mantissa_bits = builder.bitcast(vector, _INT_VECTOR), _INT_VECTOR([23] * LANES)
    power = builder.ashr(builder.sub(bits, _INT_VECTOR([_BITS_OF_ROOT_HALF] * LANES)), mantissa_bits)
    factor = builder.bitcast(builder.sub(bits, builder.shl(power, mantissa_bits)), _VECTOR)
    # The factor's logarithm is 2 atanh(ratio), whose series needs only four terms.
    ratio = builder.fdiv(builder.fsub(factor, constant(1)), builder.fadd(factor, constant(1)))
    square, series = builder.fmul(ratio, ratio), constant(2 / 7)
    for term in (2 / 5, 2 / 3, 2):
        series = _call(builder, "fmuladd", series, square, constant(term))
    nan_unless_finite = builder.fsub(vector, vector)
    of_power = _call(builder, "fmuladd", builder.sitofp(power, _VECTOR), constant(math.log(2)), nan_unless_finite)
    return _call(builder, "fmuladd", series, ratio, of_power)


@_operation(_LANES, _LANES, _LANES)
def least(builder: Any, a: Any, b: Any) -> Any:
    """The minimum of non-negative values. They sort like their bit patterns, and integers compare faster."""
    a, b = builder.bitcast(a, _INT_VECTOR), builder.bitcast(b, _INT_VECTOR)
    return builder.bitcast(builder.select(builder.icmp_signed("<", a, b), a, b), _VECTOR)


@_operation(_LANES, _LANES, _LANES)
def least_float(builder: Any, a: Any, b: Any) -> Any:
    """The same minimum by another instruction. LLVM cannot reorder a mix of the two into a longer chain."""
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_operation(_LANES, _LANES, _LANES)
def greatest(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _reduced(builder: Any, name: str, integers: Any) -> Any:
    kind = ir.FunctionType(_INT, [_INT_VECTOR])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.{name}.v{LANES}i32")
    return builder.call(function, [integers])


@_operation(types.float32, _LANES)
def greatest_lane(builder: Any, vector: Any) -> Any:
    """The largest of non-negative values."""
    return builder.bitcast(_reduced(builder, "umax", builder.bitcast(vector, _INT_VECTOR)), ir.FloatType())


@_operation(types.int32, _LANES)
def place_of_least(builder: Any, vector: Any) -> Any:
    """Which lane holds the least of non-negative values. Its number takes the place of their last four bits."""
    leading = builder.and_(builder.bitcast(vector, _INT_VECTOR), _INT_VECTOR([-LANES] * LANES))
    numbered = builder.or_(leading, _INT_VECTOR(list(range(LANES))))
    return builder.and_(_reduced(builder, "umin", numbered), _INT(LANES - 1))


@_operation(_LANES, _LANES, types.float32)
def shift_in(builder: Any, vector: Any, first: Any) -> Any:
    """Move every lane up by one, and put `first` in lane 0."""
    order = _INT_VECTOR([LANES, *range(LANES - 1)])
    return builder.shuffle_vector(vector, _broadcast(builder, first), order)


@_operation(_LANES, _LANES, _LANES, _LANES, _LANES)
def infinite_outside(builder: Any, value: Any, position: Any, low: Any, high: Any) -> Any:
    inside = builder.and_(builder.fcmp_ordered(">=", position, low), builder.fcmp_ordered("<=", position, high))
    return builder.select(inside, value, _VECTOR([float("inf")] * LANES))


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def load_frames(typer: Any, data: Any, index: Any, stride: Any, width: Any) -> Any:
    """16 frames as one vector per channel. `width` is a constant, so they stay in registers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = context.make_array(data)(context, builder, values[0]).data
        offsets = [builder.mul(values[2], values[2].type(c)) for c in range(width.literal_value)]
        pointers = [_pointer(builder, start, builder.add(values[1], offset)) for offset in offsets]
        return cgutils.pack_array(builder, [builder.load(pointer, align=4) for pointer in pointers])

    return types.UniTuple(_LANES, width.literal_value)(data, types.intp, types.intp, width), generate


def _float_costs(builder: Any, channels: list[tuple[Any, Any]], cost: str) -> Any:
    squared = cost != "manhattan"
    sums: list[Any] = []  # Two running sums halve the chain of dependent additions.
    for c, (a, b) in enumerate(channels):
        step = builder.fsub(a, b)
        if c < 2:
            sums.append(builder.fmul(step, step) if squared else _call(builder, "fabs", step))
        elif squared:
            sums[c % 2] = _call(builder, "fmuladd", step, step, sums[c % 2])
        else:
            sums[c % 2] = builder.fadd(_call(builder, "fabs", step), sums[c % 2])
    total = functools.reduce(builder.fadd, sums)
    return _call(builder, "sqrt", total) if cost == "euclidean" else total


def _fixed_point_costs(builder: Any, channels: list[tuple[Any, Any]]) -> Any:
    total = _SHORT_VECTOR(None)
    for a, b in channels:
        step = builder.sub(builder.bitcast(a, _SHORT_VECTOR), builder.bitcast(b, _SHORT_VECTOR))
        total = builder.add(total, _call(builder, "abs", step, cgutils.false_bit))
    halves = builder.bitcast(total, _INT_VECTOR)
    low, high = builder.and_(halves, _INT_VECTOR([0xFFFF] * LANES)), builder.lshr(halves, _INT_VECTOR([16] * LANES))
    return builder.sitofp(builder.add(low, high), _VECTOR)


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def frame_costs(typer: Any, data: Any, index: Any, frames: Any, cost: Any) -> Any:
    """The costs between `frames` and the 16 frames stored at `index`. `cost` is a constant name."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = builder.gep(context.make_array(data)(context, builder, values[0]).data, [values[1]])
        stored = [builder.load(_pointer(builder, start, _INT(c * LANES)), align=4) for c in range(frames.count)]
        channels = list(zip(cgutils.unpack_tuple(builder, values[2]), stored, strict=True))
        if cost.literal_value == FIXED_POINT:
            return _fixed_point_costs(builder, channels)
        return _float_costs(builder, channels, cost.literal_value)

    return _LANES(data, types.intp, frames, cost), generate


@intrinsic  # type: ignore[untyped-decorator]
def flat(typer: Any, rows: Any) -> Any:
    """A contiguous array seen as one row. Unlike `ravel`, it takes no time to compile or to run."""
    kind = rows.copy(ndim=1)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given, view = context.make_array(rows)(context, builder, values[0]), context.make_array(kind)(context, builder)
        populate_array(view, given.data, [given.nitems], [given.itemsize], given.itemsize, given.meminfo)
        return impl_ret_borrowed(context, builder, kind, view._getvalue())

    return kind(rows), generate


@subroutine
def aligned_empty(size: int) -> Floats32:
    """A buffer that starts on a cache line, so that no vector in it straddles two. Its last may overhang."""
    buffer = np.empty(size + 2 * LANES, np.float32)
    start = (-np.int64(buffer.ctypes.data) % (4 * LANES)) // 4
    return buffer[start : start + size]


@subroutine
def aligned_full(size: int, value: float) -> Floats32:
    buffer = aligned_empty(size)
    for i in range(size):
        buffer[i] = value
    return buffer


@subroutine
def take_logarithms(values: Floats32) -> None:
    """In place. `values` must come from `aligned_empty`."""
    for start in range(0, len(values), LANES):
        store(values, start, logarithm(load(values, start)))
