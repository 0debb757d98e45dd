"""A SIMD vector type for numba kernels, with 16 float32 lanes or 8 float64 lanes.

numba vectorises simple loops but does not keep a block of accumulators in registers, as BLAS
does for its speed. Explicit vectors allow that, and LLVM maps them to the vector registers of the
host. Offsets count elements of a C-contiguous array and are not bounds-checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba.core import cgutils, types
from numba.core.base import BaseContext as Context
from numba.core.datamodel import DataModelManager
from numba.core.typing import Signature
from numba.extending import models, overload, register_model

from solisom._kernels.compiling import intrinsic

_VECTOR_BITS = 512


class Vector(types.Type):
    """The numba type of a vector with ``n_lanes`` elements of type ``dtype``."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.n_lanes = _VECTOR_BITS // dtype.bitwidth
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, vector_type: Vector) -> None:
        element_type = manager.lookup(vector_type.dtype).get_value_type()
        super().__init__(manager, vector_type, ir.VectorType(element_type, vector_type.n_lanes))


def _emit_address(
    context: Context, builder: IRBuilder, signature: Signature, values: tuple, pointee: ir.Type
) -> Value:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.bitcast(builder.gep(array.data, [values[1]]), pointee.as_pointer())


def _emit_shuffle(builder: IRBuilder, vector: Value, lane_indices: list[int]) -> Value:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(lane_indices)), lane_indices)
    return builder.shuffle_vector(vector, vector, mask)


def _emit_broadcast(builder: IRBuilder, scalar: Value, n_lanes: int) -> Value:
    vector = ir.Constant(ir.VectorType(scalar.type, n_lanes), ir.Undefined)
    return _emit_shuffle(
        builder, builder.insert_element(vector, scalar, cgutils.int32_t(0)), [0] * n_lanes
    )


@intrinsic
def load_vector(typing_context: object, array: types.Array, offset: types.Integer) -> tuple:
    """Return the consecutive elements of ``array`` that start at ``offset``."""

    def codegen(context: Context, builder: IRBuilder, signature: Signature, values: tuple) -> Value:
        llvm_type = context.get_value_type(signature.return_type)
        return builder.load(_emit_address(context, builder, signature, values, llvm_type), align=4)

    return Vector(array.dtype)(array, types.intp), codegen


@intrinsic
def store_vector(
    typing_context: object, array: types.Array, offset: types.Integer, vector: Vector
) -> tuple:
    """Write ``vector`` into ``array``, starting at ``offset``."""

    def codegen(context: Context, builder: IRBuilder, signature: Signature, values: tuple) -> None:
        address = _emit_address(context, builder, signature, values, values[2].type)
        builder.store(values[2], address, align=4)

    return types.void(array, types.intp, Vector(array.dtype)), codegen


@intrinsic
def broadcast_element(typing_context: object, array: types.Array, offset: types.Integer) -> tuple:
    """Return a vector with the element of ``array`` at ``offset`` in every lane."""

    def codegen(context: Context, builder: IRBuilder, signature: Signature, values: tuple) -> Value:
        llvm_type = context.get_value_type(signature.return_type)
        scalar = builder.load(_emit_address(context, builder, signature, values, llvm_type.element))
        return _emit_broadcast(builder, scalar, llvm_type.count)

    return Vector(array.dtype)(array, types.intp), codegen


@intrinsic
def broadcast_scalar(typing_context: object, scalar: types.Float) -> tuple:
    """Return a vector with ``scalar`` in every lane."""
    vector_type = Vector(scalar)

    def codegen(context: Context, builder: IRBuilder, signature: Signature, values: tuple) -> Value:
        return _emit_broadcast(builder, values[0], vector_type.n_lanes)

    return vector_type(scalar), codegen


@intrinsic
def select_if_greater(
    typing_context: object, left: Vector, right: Vector, if_true: Vector, if_false: Vector
) -> tuple:
    """Return ``np.where(left > right, if_true, if_false)``."""

    def codegen(context: Context, builder: IRBuilder, signature: Signature, values: tuple) -> Value:
        return builder.select(builder.fcmp_ordered(">", *values[:2]), *values[2:])

    return left(left, left, left, left), codegen


@intrinsic
def compare_not_greater(typing_context: object, left: Vector, right: Vector) -> tuple:
    """Return a bit mask with one bit per lane, set unless ``left > right`` (so set for NaN)."""

    def codegen(context: Context, builder: IRBuilder, signature: Signature, values: tuple) -> Value:
        bits = builder.bitcast(builder.fcmp_unordered("<=", *values), ir.IntType(left.n_lanes))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(left, left), codegen


@intrinsic
def count_set_bits(typing_context: object, bits: types.Integer) -> tuple:
    """Return the number of set bits."""
    return bits(bits), lambda _, builder, __, values: builder.ctpop(values[0])


@intrinsic
def find_first_set_bit(typing_context: object, bits: types.Integer) -> tuple:
    """Return the index of the lowest set bit, or the width of ``bits`` if none is set."""
    return bits(bits), lambda _, builder, __, values: builder.cttz(values[0], cgutils.false_bit)


def _make_reduction(combine: Callable[[IRBuilder, Value, Value], Value]) -> Callable:
    """Return an intrinsic that reduces a vector to a scalar by repeatedly combining its halves."""

    @intrinsic
    def reduce_vector(typing_context: object, vector_type: Vector) -> tuple:
        def codegen(
            context: Context, builder: IRBuilder, signature: Signature, values: tuple
        ) -> Value:
            vector = values[0]
            while (half := vector.type.count // 2) > 0:
                low = _emit_shuffle(builder, vector, list(range(half)))
                high = _emit_shuffle(builder, vector, list(range(half, 2 * half)))
                vector = combine(builder, low, high)
            return builder.extract_element(vector, cgutils.int32_t(0))

        return vector_type.dtype(vector_type), codegen

    return reduce_vector


reduce_min = _make_reduction(
    lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), b, a)
)
reduce_sum = _make_reduction(lambda builder, a, b: builder.fadd(a, b))


def _overload_operator(operation: Callable, instruction: str) -> None:
    """Implement the binary ``operation`` on vectors by the LLVM ``instruction``."""

    @intrinsic
    def apply_instruction(typing_context: object, left: Vector, right: Vector) -> tuple:
        def codegen(
            context: Context, builder: IRBuilder, signature: Signature, values: tuple
        ) -> Value:
            return getattr(builder, instruction)(*values, flags=["contract"])

        return left(left, left), codegen

    # No annotations: numba requires the same signature as that of the returned lambda.
    @overload(operation)
    def get_implementation(left, right):  # type: ignore[no-untyped-def]
        if isinstance(left, Vector) and left == right:
            return lambda left, right: apply_instruction(left, right)


_overload_operator(operator.add, "fadd")
_overload_operator(operator.sub, "fsub")
_overload_operator(operator.mul, "fmul")
