"""Sixteen float32 as one value inside a kernel, with +, -, * and /; or sixteen int32.

Numba vectorises only an innermost loop, so it cannot keep several vectors of sums in registers
while another loop runs. This type can. LLVM splits it on processors with narrower registers.
Offsets count elements from the start of a C-contiguous array, and are not checked. Kernels call
the functions below without their first parameter, which Numba supplies.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import NDArray

from meshdex_shapes.kernels.cache import compilation_target
from meshdex_shapes.kernels.jit import kernel

WIDTH = 16
Lanes = Any

# AVX-512 has 32 registers of sixteen lanes. AVX2 and NEON have room for eight such values.
HAS_WIDE_REGISTERS = "+avx512bw" in compilation_target()

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_FAST = ("fast",)

# Callers pass no typing context, which Numba's own annotations do not say.
_intrinsic: Callable[..., Callable[..., Any]] = intrinsic


class _LanesType(types.Type):
    pass


_LANES, _WHOLE = _LanesType("lanes"), _LanesType("whole lanes")
_VECTORS = {_LANES: _VECTOR, _WHOLE: ir.VectorType(ir.IntType(32), WIDTH)}
register_model(_LanesType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTORS[kind])
)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    vector = _VECTORS[_lanes_of(signature.args[0])]
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())


def _lanes_of(array: Any) -> _LanesType:
    return {types.float32: _LANES, types.int32: _WHOLE}[array.dtype]


def _shuffle(builder: Any, vector: Any, places: Iterable[int]) -> Any:
    return builder.shuffle_vector(vector, vector, _VECTORS[_WHOLE](list(places)))


def _spread(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    blank = _VECTORS[signature.return_type](None)
    first = builder.insert_element(blank, arguments[0], ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * WIDTH)


@_intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _lanes_of(array)(array, types.intp), generate


@_intrinsic
def store(typing: Any, array: Any, offset: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, _lanes_of(array)), generate


@_intrinsic
def broadcast(typing: Any, number: Any) -> Any:
    return _LANES(types.float32), _spread


@_intrinsic
def broadcast_int(typing: Any, number: Any) -> Any:
    return _WHOLE(types.int32), _spread


@_intrinsic
def as_real(typing: Any, whole: Any) -> Any:
    return _LANES(_WHOLE), lambda _, builder, __, arguments: builder.sitofp(arguments[0], _VECTOR)


@_intrinsic
def add_pairs(typing: Any, sums: Any, first: Any, second: Any) -> Any:
    """Takes each lane of `first` and `second` as two int16, and adds both products to `sums`.

    LLVM knows this pattern as one instruction, which does twice the work of one on floats.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        short, wide = (ir.VectorType(ir.IntType(bits), 2 * WIDTH) for bits in (16, 32))
        factors = (builder.sext(builder.bitcast(each, short), wide) for each in arguments[1:])
        products = builder.mul(*factors)
        halves = (_shuffle(builder, products, range(start, 2 * WIDTH, 2)) for start in (0, 1))
        return builder.add(builder.add(*halves), arguments[0])

    return _WHOLE(_WHOLE, _WHOLE, _WHOLE), generate


@_intrinsic
def where_positive(typing: Any, test: Any, then: Any, otherwise: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", arguments[0], _VECTOR(0)), *arguments[1:])

    return _LANES(_LANES, _LANES, _LANES), generate


@_intrinsic
def ceil(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function = builder.module.declare_intrinsic(
            f"llvm.ceil.v{WIDTH}f32", (), ir.FunctionType(_VECTOR, [_VECTOR])
        )
        return builder.call(function, arguments)

    return _LANES(_LANES), generate


@_intrinsic
def total(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        single = ir.FloatType()
        function = builder.module.declare_intrinsic(
            f"llvm.vector.reduce.fadd.v{WIDTH}f32", (), ir.FunctionType(single, [single, _VECTOR])
        )
        return builder.call(function, [single(0), arguments[0]], fastmath=_FAST)

    return types.float32(_LANES), generate


@_intrinsic
def least_lane(typing: Any, value: Any) -> Any:
    """Which lane is least, to six digits. None may be negative, so that their bits sort alike."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole, word = _VECTORS[_WHOLE], ir.IntType(32)
        function = builder.module.declare_intrinsic(
            f"llvm.vector.reduce.umin.v{WIDTH}i32", (), ir.FunctionType(word, [whole])
        )
        bits = builder.and_(builder.bitcast(arguments[0], whole), whole([-WIDTH] * WIDTH))
        least = builder.call(function, [builder.or_(bits, whole(list(range(WIDTH))))])
        return builder.and_(least, word(WIDTH - 1))

    return types.uint32(_LANES), generate


def _binary(emit: Callable[[Any, Any, Any], Any]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, pair: Any) -> Any:
        return emit(builder, *pair)

    return intrinsic(lambda typing, a, b: (_LANES(_LANES, _LANES), generate))


def _define(instruction: str, *symbols: Callable[..., Any]) -> None:
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FAST))
    for symbol in symbols:
        overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _LANES else None)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub)
_define("fmul", operator.mul)
_define("fdiv", operator.truediv)
larger = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
smaller = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


@kernel
def aligned_empty(length: int) -> NDArray[np.float32]:
    """An empty array that starts a cache line. Otherwise each load of lanes would touch two."""
    spare = np.empty(length + WIDTH, np.float32)
    start = -np.int64(spare.ctypes.data // 4) % WIDTH
    return spare[start : start + length]
