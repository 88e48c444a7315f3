"""Sixteen float32 as one value inside a kernel, with +, - and *.

Numba vectorises only an innermost loop, so it cannot keep several vectors of sums in registers
while another loop runs. This type can. LLVM splits it on processors with narrower registers.
Offsets count elements from the start of a C-contiguous float32 array, and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 16
Lanes = Any

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_FAST = ("fast",)

# Callers pass no typing context, which Numba's own annotations do not say.
_intrinsic: Callable[..., Callable[..., Any]] = intrinsic


class _LanesType(types.Type):
    pass


_LANES = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


@_intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _LANES(array, types.intp), generate


@_intrinsic
def store(typing: Any, array: Any, offset: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, _LANES), generate


@_intrinsic
def filled(typing: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))

    return _LANES(types.float32), generate


@_intrinsic
def total(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        single = ir.FloatType()
        function = builder.module.declare_intrinsic(
            f"llvm.vector.reduce.fadd.v{WIDTH}f32", (), ir.FunctionType(single, [single, _VECTOR])
        )
        return builder.call(function, [single(0), arguments[0]], fastmath=_FAST)

    return types.float32(_LANES), generate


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
larger = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
