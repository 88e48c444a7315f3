"""Runs functions in reusable child processes, so that a parser's crash or hang costs one file.

The children are plain subprocesses. Unlike `multiprocessing`, that needs no `__main__` guard and
works inside notebooks and Celery workers.
"""

import atexit
import contextlib
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

from meshdex_shapes import limits, notices
from meshdex_shapes.errors import MeshError
from meshdex_workers import cancellation

Result = TypeVar("Result")

TRIES = 3
_GRACE_SECONDS = 1.0  # a cancelled call may finish in this time, which is cheaper than a restart
_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")}


class _Child:
    def __init__(self, *preload: str) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "meshdex_workers.sandbox_child", *preload],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={
                **os.environ,
                **_ONE_THREAD,
                "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
            },
        )

    def exchange(self, request: object) -> tuple[Any, Exception | None]:
        assert self.process.stdin and self.process.stdout
        reaper = threading.Timer(_GRACE_SECONDS, self.process.kill)
        try:
            with cancellation.current().reacting(reaper.start):
                pickle.dump(request, self.process.stdin, pickle.HIGHEST_PROTOCOL)
                self.process.stdin.flush()
                while isinstance(reply := pickle.load(self.process.stdout), str):
                    notices.tell_once(reply)
                return cast(tuple[Any, Exception | None], reply)
        finally:
            reaper.cancel()

    def stop(self) -> None:
        self.process.kill()
        with contextlib.suppress(OSError), self.process:
            pass


_idle: list[_Child] = []


def start_early(module: str, count: int = 1) -> None:
    """Have children import `module` while this process is busy with its own start."""
    _idle.extend([_Child(module) for _ in range(count - len(_idle))])


def run(subject: str, function: Callable[..., Result], *arguments: Any) -> Result:
    """Return or raise what `function` does. A crash or a hang is a MeshError about `subject`."""
    seconds = limits.MAX_PARSE_SECONDS
    for _ in range(TRIES):  # the fault may not be the file's: any process can be killed
        cancellation.current().check()
        child, began = _living_child(), time.monotonic()
        try:
            result, error = child.exchange((function, arguments, seconds))
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            child.stop()
            if time.monotonic() - began >= seconds:
                raise MeshError(f"{subject}: not done within the limit of {seconds} s") from None
        except BaseException:
            child.stop()
            raise
        else:
            _idle.append(child)
            if error is not None:
                raise error
            return cast(Result, result)
    raise MeshError(
        f"{subject}: crashed the process that read it, or used up its memory, {TRIES} times"
    )


def _living_child() -> _Child:
    with contextlib.suppress(IndexError):
        while (child := _idle.pop()).process.poll() is not None:
            child.stop()
        return child
    return _Child()


@atexit.register
def stop_idle() -> None:
    while _idle:
        _idle.pop().stop()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
