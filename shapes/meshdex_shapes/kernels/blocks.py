"""How the kernels take their arrays: in one type each, and triangles a block at a time.

Looking up a face's vertices stops a loop from vectorising. So a kernel first copies a block of
corners into rows that stay in the cache, and then does its arithmetic along those rows.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import DTypeLike, NDArray

from meshdex_shapes.kernels.jit import fast_kernel

BLOCK = 256

# Radon's seven points integrate a triangle exactly up to degree five: (u, v, weight).
QUADRATURE = np.array(
    [(1 / 3, 1 / 3, 9 / 40)]
    + [
        (u, v, (155 + root) / 1200)
        for root in (-(15**0.5), 15**0.5)
        for side in [(6 + root) / 21]
        for u, v in ((side, side), (side, 1 - 2 * side), (1 - 2 * side, side))
    ],
    np.float32,
)

# A float32 or a float64: Numba compiles the functions below for whichever it is given.
Real = Any
Point = tuple[Real, Real, Real]


def kernel_input(array: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """A contiguous read-only view. Numba would compile again for each other kind of array."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def _float_intrinsic(name: str) -> Any:
    def generate(context: Any, builder: Any, signature: Any, pair: Any) -> Any:
        single = ir.FloatType()
        function = builder.module.declare_intrinsic(
            name, [single], ir.FunctionType(single, [single] * 2)
        )
        return builder.call(function, pair, fastmath=("fast",))

    return intrinsic(lambda typing, a, b: (types.float32(types.float32, types.float32), generate))


# The min and max of two float32, for a running extreme: a loop over the built-in ones stays scalar.
lesser = _float_intrinsic("llvm.minnum")
greater = _float_intrinsic("llvm.maxnum")


@fast_kernel
def gather(vertices: np.ndarray, faces: NDArray[np.int32], start: int, corners: np.ndarray) -> int:
    """Fill (3 corners, 3 axes, BLOCK) from the faces at `start`. Returns how many there were."""
    count = min(BLOCK, len(faces) - start)
    for i in range(count):
        for corner in range(3):
            # Unsigned, so that Numba emits no test for a negative index.
            vertex = np.uint32(faces[np.uint64(start + i), corner])
            for axis in range(3):
                corners[corner, axis, i] = vertices[vertex, axis]
    return count


@fast_kernel
def triangle(corners: np.ndarray, i: int) -> tuple[Point, Point, Point]:
    """The i-th triangle of a block."""
    return (
        (corners[0, 0, i], corners[0, 1, i], corners[0, 2, i]),
        (corners[1, 0, i], corners[1, 1, i], corners[1, 2, i]),
        (corners[2, 0, i], corners[2, 1, i], corners[2, 2, i]),
    )


@fast_kernel
def between(a: Point, b: Point, c: Point, u: Real, v: Real) -> Point:
    """a + u (b - a) + v (c - a)."""
    return (
        a[0] + u * (b[0] - a[0]) + v * (c[0] - a[0]),
        a[1] + u * (b[1] - a[1]) + v * (c[1] - a[1]),
        a[2] + u * (b[2] - a[2]) + v * (c[2] - a[2]),
    )
