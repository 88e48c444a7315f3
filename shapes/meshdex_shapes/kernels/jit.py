"""The ways that kernels are compiled. All are serial, since parallel ones abort under threads.

The cache and `_nrt` reach into Numba's internals, which is why its version has an upper bound.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event
from numba.core.runtime import rtsys

from meshdex_shapes import notices

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile with IEEE arithmetic."""
    return _compiled(function)


def fast_kernel(function: Function) -> Function:
    """Compile with reordered sums, so that loops vectorise. Inputs must be finite."""
    return _compiled(function, fastmath=True)


def scan_kernel(function: Function) -> Function:
    """Like `kernel`, for code that allocates nothing.

    Numba counts a reference each time that an array is passed on, with an atomic operation. For
    a parser, which passes its text on for each number, that is half of the time.
    """
    return _compiled(function, forceinline=True, _nrt=False)


def _compiled(function: Function, **options: Any) -> Function:
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


class _Cache(caching.FunctionCache):
    """Numba's own sets up the whole compiler before it loads anything, which takes each new
    process longer than importing Numba does. Compiled code needs only the runtime."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


class _CompileNotice(event.Listener):
    """Numba raises this event only for what its cache lacks."""

    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].__module__.startswith("meshdex"):
            notices.tell_once("Compiling kernels that are used for the first time here.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
