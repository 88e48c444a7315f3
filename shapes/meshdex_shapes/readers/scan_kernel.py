"""How the readers' inner loops are compiled."""

from typing import Any, cast

import numba

from meshdex_shapes.jit import Function


def scan_kernel(function: Function) -> Function:
    """Like `kernel`, for code that allocates nothing.

    Numba counts a reference each time that an array is passed on, with an atomic operation. For
    a parser, which passes its text on for each number, that is half of the time.
    """
    options: dict[str, Any] = {"forceinline": True, "_nrt": False}
    compiler = numba.njit(nogil=True, cache=True, error_model="numpy", **options)
    return cast(Function, compiler(function))
