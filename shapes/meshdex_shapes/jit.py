"""The one way that kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile with IEEE arithmetic. Serial, since parallel kernels abort under threads."""
    return cast(Function, numba.njit(nogil=True, cache=True, error_model="numpy")(function))


def fast_kernel(function: Function) -> Function:
    """Compile with reordered sums, so that loops vectorise. Inputs must be finite."""
    compiler = numba.njit(nogil=True, cache=True, error_model="numpy", fastmath=True)
    return cast(Function, compiler(function))
