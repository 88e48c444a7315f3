"""Lets long work notice that its caller has gone."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any

from meshdex_shapes.errors import UnavailableError


class CancelledError(UnavailableError):
    """The caller cancelled, its deadline passed, or the process is stopping."""


class Cancellation:
    def __init__(self) -> None:
        self._cancelled = False
        self._lock = threading.Lock()
        self._reactions: list[Callable[[], None]] = []

    def cancel(self) -> None:
        with self._lock:
            for react in [] if self._cancelled else self._reactions:
                react()
            self._cancelled = True

    def check(self) -> None:
        if self._cancelled:
            raise CancelledError("the call was cancelled")

    @contextmanager
    def on_cancel(self, react: Callable[[], None]) -> Iterator[None]:
        """Call `react` if cancelled inside this block."""
        with self._lock:
            self.check()
            self._reactions.append(react)
        try:
            yield
        finally:
            with self._lock:
                self._reactions.remove(react)

    @contextmanager
    def as_current(self) -> Iterator[None]:
        """Make this the `current` cancellation of what runs inside the block."""
        token = _CURRENT.set(self)
        try:
            yield
        finally:
            _CURRENT.reset(token)


_NEVER = Cancellation()
_CURRENT: ContextVar[Cancellation] = ContextVar("cancellation")


def current() -> Cancellation:
    return _CURRENT.get(_NEVER)


@contextmanager
def nested() -> Iterator[Cancellation]:
    """A cancellation for this block alone. Cancelling the current one cancels it too."""
    inner = Cancellation()
    with current().on_cancel(inner.cancel), inner.as_current():
        yield inner


@contextmanager
def in_threads(threads: int) -> Iterator[Callable[..., Future[Any]]]:
    """Yields a function that starts a call. Leaving the block, as on Ctrl-C, cancels the calls."""

    def call(function: Callable[..., Any], *arguments: Any) -> Any:
        current().check()
        return function(*arguments)

    with nested() as calls, ThreadPoolExecutor(threads) as pool:
        try:
            yield lambda *asked: pool.submit(copy_context().run, call, *asked)
        finally:
            calls.cancel()
