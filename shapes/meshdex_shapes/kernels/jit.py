"""The ways that kernels are compiled. All are serial, since parallel ones abort under threads."""

from collections.abc import Callable
from typing import Any, cast

import numba

from meshdex_shapes.kernels.cache import KernelCache


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile with IEEE arithmetic."""
    return _compile(function)


def fast_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile with reordered sums, so that loops vectorise. Inputs must be finite."""
    return _compile(function, fastmath=True)


def bare_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `fast_kernel`, for code that allocates nothing. It counts no references to arrays."""
    return _compile(function, fastmath=True, _nrt=False)


def inline_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `bare_kernel`, and copied into each caller, whose loops then hoist what is constant."""
    return _compile(function, fastmath=True, forceinline=True, _nrt=False)


def scan_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `kernel`, for code that allocates nothing.

    Numba counts a reference each time that an array is passed on, with an atomic operation. For
    a parser, which passes its text on for each number, that is half of the time.
    """
    return _compile(function, forceinline=True, _nrt=False)


def _compile[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    options.update(nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    dispatcher: Any = numba.njit(**options)(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)
