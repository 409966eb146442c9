"""Eight float64 values as one value inside a kernel. LLVM maps them to AVX2, AVX-512 or NEON.

Lanes take `+ - *` and comparisons, with each other or with a number. A comparison gives a mask,
which takes `&` and `|`. Each lane rounds exactly as scalar code would.
In memory, lanes are the rows of a C-contiguous float64 array with `WIDTH` columns.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from covey.compute.kernel import Array, driver

if TYPE_CHECKING:
    from numba.core.base import BaseContext
    from numba.core.typing import Signature

WIDTH = 8
# These two exist only inside kernels, so Python has no class for them.
type Lanes = Any
type Mask = Any
type Values = Sequence[ir.Value]
# An intrinsic takes the types of its arguments, and returns a signature and a code generator.
type Generator = Callable[["BaseContext", ir.IRBuilder, "Signature", Values], object]
type Intrinsic = tuple["Signature", Generator]

_ROW_BYTES = 8 * WIDTH
_I32, _I64 = ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_ROWS = types.Array(types.float64, 2, "C")


class _VectorType(types.Type):
    def __init__(self, name: str, element: ir.Type) -> None:
        super().__init__(name)
        self.vector = ir.VectorType(element, WIDTH)


class _LanesType(_VectorType):
    pass


class _MaskType(_VectorType):
    pass


@register_model(_LanesType)
@register_model(_MaskType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: object, numba_type: _VectorType) -> None:
        super().__init__(manager, numba_type, numba_type.vector)


_LANES, _MASK = _LanesType("Lanes", ir.DoubleType()), _MaskType("Mask", ir.IntType(1))


def _lanewise(emit: Callable[..., ir.Value]) -> Generator:
    """Code generator for `emit(builder, *vectors)`, which first spreads numbers over the lanes."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values
    ) -> ir.Value:
        vectors = []
        for value, kind in zip(values, signature.args, strict=True):
            if not isinstance(kind, _VectorType):
                number = context.cast(builder, value, kind, types.float64)
                first = builder.insert_element(_VECTOR(ir.Undefined), number, _I32(0))
                value = builder.shuffle_vector(first, first, ir.VectorType(_I32, WIDTH)(None))
            vectors.append(value)
        return emit(builder, *vectors)

    return generate


def _define(
    symbol: object, operand: _VectorType, result: _VectorType, emit: Callable[..., ir.Value]
) -> None:
    @type_callable(symbol)
    def infer(_: object) -> Callable[..., _VectorType | None]:
        return lambda left, right: result if operand in (left, right) else None

    for pair in (operand, operand), (operand, types.Number), (types.Number, operand):
        lower_builtin(symbol, *pair)(_lanewise(emit))


_define(operator.add, _LANES, _LANES, lambda b, x, y: b.fadd(x, y))
_define(operator.sub, _LANES, _LANES, lambda b, x, y: b.fsub(x, y))
_define(operator.mul, _LANES, _LANES, lambda b, x, y: b.fmul(x, y))
_define(operator.lt, _LANES, _MASK, lambda b, x, y: b.fcmp_ordered("<", x, y))
_define(operator.le, _LANES, _MASK, lambda b, x, y: b.fcmp_ordered("<=", x, y))
_define(operator.eq, _LANES, _MASK, lambda b, x, y: b.fcmp_ordered("==", x, y))
_define(operator.ne, _LANES, _MASK, lambda b, x, y: b.fcmp_unordered("!=", x, y))
_define(operator.and_, _MASK, _MASK, lambda b, x, y: b.and_(x, y))
_define(operator.or_, _MASK, _MASK, lambda b, x, y: b.or_(x, y))


@intrinsic
def splat(_: object, number: types.Type) -> Intrinsic:
    """The number in every lane."""
    return _LANES(number), _lanewise(lambda b, x: x)


def _lesser(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


def _greater(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


@intrinsic
def minimum(_: object, left: types.Type, right: types.Type) -> Intrinsic:
    return _LANES(left, right), _lanewise(_lesser)


@intrinsic
def maximum(_: object, left: types.Type, right: types.Type) -> Intrinsic:
    return _LANES(left, right), _lanewise(_greater)


def _llvm_function(name: str) -> Generator:
    def emit(builder: ir.IRBuilder, *vectors: ir.Value) -> ir.Value:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(vectors))
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64")
        return builder.call(function, vectors)

    return _lanewise(emit)


@intrinsic
def sqrt(_: object, lanes: types.Type) -> Intrinsic:
    return _LANES(lanes), _llvm_function("sqrt")


@intrinsic
def absolute(_: object, lanes: types.Type) -> Intrinsic:
    return _LANES(lanes), _llvm_function("fabs")


@intrinsic
def arcsin(_: object, lanes: types.Type) -> Intrinsic:
    return _LANES(lanes), _llvm_function("asin")


@intrinsic
def power(_: object, lanes: types.Type, exponent: types.Type) -> Intrinsic:
    return _LANES(lanes, exponent), _llvm_function("pow")


@intrinsic
def where(_: object, mask: types.Type, chosen: types.Type, other: types.Type) -> Intrinsic:
    """`chosen` in the lanes where the mask holds, `other` elsewhere."""
    return _LANES(mask, chosen, other), _lanewise(lambda b, m, x, y: b.select(m, x, y))


def _bits(builder: ir.IRBuilder, mask: ir.Value) -> ir.Value:
    return builder.zext(builder.bitcast(mask, ir.IntType(WIDTH)), _I64)


@intrinsic
def any_lane(_: object, mask: types.Type) -> Intrinsic:
    return types.boolean(mask), _lanewise(lambda b, m: b.icmp_unsigned("!=", _bits(b, m), _I64(0)))


@intrinsic
def lane_bits(_: object, mask: types.Type) -> Intrinsic:
    """The mask as an integer, with lane 0 in the lowest bit."""
    return types.int64(mask), _lanewise(_bits)


@intrinsic
def first_lane(_: object, mask: types.Type) -> Intrinsic:
    """Index of the first true lane. There must be one."""
    return types.int64(mask), _lanewise(lambda b, m: b.cttz(_bits(b, m), cgutils.true_bit))


@intrinsic
def get_lane(_: object, lanes: types.Type, lane: types.Type) -> Intrinsic:
    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values
    ) -> ir.Value:
        return builder.extract_element(*values)

    return types.float64(_LANES, types.int64), generate


@intrinsic
def least(_: object, lanes: types.Type) -> Intrinsic:
    """The smallest of the lanes, as a number."""

    def emit(builder: ir.IRBuilder, vector: ir.Value) -> ir.Value:
        step = WIDTH
        while step := step // 2:
            swap = ir.VectorType(_I32, WIDTH)([lane ^ step for lane in range(WIDTH)])
            other = builder.shuffle_vector(vector, vector, swap)
            vector = _lesser(builder, vector, other)
        return builder.extract_element(vector, _I32(0))

    return types.float64(lanes), _lanewise(emit)


def _row_address(
    context: BaseContext, builder: ir.IRBuilder, rows: ir.Value, row: ir.Value
) -> ir.Value:
    array = context.make_array(_ROWS)(context, builder, rows)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, row, builder.extract_value(array.shape, 0))
    return builder.gep(builder.bitcast(array.data, _VECTOR.as_pointer()), [row])


@intrinsic
def load(_: object, rows: types.Type, row: types.Type) -> Intrinsic:
    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values
    ) -> ir.Value:
        return builder.load(_row_address(context, builder, *values), align=8, typ=_VECTOR)

    return _LANES(_ROWS, types.int64), generate


class _VolatileStore(ir.StoreInstr):
    """A store that LLVM cannot turn into a masked store, which is very slow on AMD."""

    def descr(self, lines: list[str]) -> None:
        value, address = (f"{part.type} {part.get_reference()}" for part in self.operands)
        lines.append(f"store volatile {value}, {address}, align 8\n")


@intrinsic
def store(_: object, rows: types.Type, row: types.Type, lanes: types.Type) -> Intrinsic:
    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values
    ) -> None:
        address = _row_address(context, builder, *values[:2])
        builder._insert(_VolatileStore(builder.block, values[2], address))

    return types.none(_ROWS, types.int64, _LANES), generate


@driver
def scratch_rows(count: int) -> Array:
    """Working memory from which a kernel can `carve` this many rows."""
    return np.empty((count + 1) * WIDTH)


@intrinsic
def carve(_: object, scratch: types.Type, first: types.Type, count: types.Type) -> Intrinsic:
    """Rows `first` to `first + count` of `scratch_rows` memory, each in one cache line."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values
    ) -> ir.Value:
        array = context.make_array(scratch)(context, builder, values[0])
        if context.enable_boundscheck:
            end = builder.mul(builder.add(values[1], values[2]), _I64(WIDTH))
            cgutils.do_boundscheck(context, builder, end, array.nitems)
        address = builder.add(builder.ptrtoint(array.data, _I64), _I64(_ROW_BYTES - 1))
        address = builder.and_(address, _I64(-_ROW_BYTES))
        address = builder.add(address, builder.mul(values[1], _I64(_ROW_BYTES)))
        rows = context.make_array(_ROWS)(context, builder)
        context.populate_array(
            rows,
            data=builder.inttoptr(address, rows.data.type),
            shape=[values[2], _I64(WIDTH)],
            strides=[_I64(_ROW_BYTES), _I64(8)],
            itemsize=_I64(8),
            meminfo=None,
        )
        return rows._getvalue()

    return _ROWS(scratch, types.int64, types.int64), generate
