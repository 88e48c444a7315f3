"""The one way that kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from meshdex_shapes import notices

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile with IEEE arithmetic. Serial, since parallel kernels abort under threads."""
    return cast(Function, numba.njit(nogil=True, cache=True, error_model="numpy")(function))


def fast_kernel(function: Function) -> Function:
    """Compile with reordered sums, so that loops vectorise. Inputs must be finite."""
    compiler = numba.njit(nogil=True, cache=True, error_model="numpy", fastmath=True)
    return cast(Function, compiler(function))


class _CompileNotice(event.Listener):
    """Numba raises this event only for what its cache lacks."""

    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].__module__.startswith("meshdex"):
            notices.tell_once("Compiling kernels for this machine. They are kept for next time.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
