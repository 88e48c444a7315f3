"""Runs functions in reusable child processes, so that a parser's crash or hang costs one file.

The children are plain subprocesses. Unlike `multiprocessing`, that needs no `__main__` guard and
works inside notebooks and Celery workers. Only a thread with a turn on a core takes one, so there
are never more children than cores.
"""

import atexit
import contextlib
import itertools
import math
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, cast

from meshdex_shapes import limits, notices
from meshdex_shapes.errors import MeshdexError, MeshError
from meshdex_workers import cancellation, cores
from meshdex_workers.sandbox import environment, folders

TRIES = 3
# Where other systems report a broken pipe, Windows says EINVAL.
CLOSED_PIPE_ERRORS = (EOFError, OSError, pickle.UnpicklingError)
_PIPE_BYTES = 1 << 18  # a usual upload in one write
_GRACE_SECONDS = 1.0  # a cancelled call may finish in this time, which is cheaper than a restart
# An idle child ends after the first of these. The only one stays longer: a start takes a second.
_IDLE_SECONDS, _ALONE_SECONDS = 30.0, 300.0


class _Child:
    def __init__(self, *preload: str) -> None:
        self.last_heard = math.inf  # until its first work, it holds little memory and may stay
        self.folder = folders.new_folder()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "meshdex_workers.sandbox.child_main", *preload],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pipesize=_PIPE_BYTES,
            cwd=self.folder / folders.WORKING_FOLDER,
            env=environment.starting_variables(next(_numbers), self.folder),
        )
        self.stopped = threading.Event()

    def exchange(self, request: object, outcomes: list[Any]) -> None:
        """Append each call's result or error to `outcomes` as it comes."""
        assert self.process.stdin and self.process.stdout
        reaper = threading.Timer(_GRACE_SECONDS, self.process.kill)
        try:
            with cancellation.current().on_cancel(reaper.start):
                self.last_heard = math.inf
                pickle.dump(request, self.process.stdin, pickle.HIGHEST_PROTOCOL)
                self.process.stdin.flush()
                self.last_heard = time.perf_counter()
                while (reply := pickle.load(self.process.stdout)) is not None:
                    if isinstance(reply, str):
                        notices.tell_once(reply)
                    else:
                        outcomes.extend(reply)
                        self.last_heard = time.perf_counter()
        finally:
            reaper.cancel()

    def interrupt(self) -> None:
        """Ask it to begin no more of the calls that it has been sent."""
        with contextlib.suppress(OSError):
            (self.folder / folders.INTERRUPTION).touch()

    def silent_seconds(self) -> float:
        return time.perf_counter() - self.last_heard

    def stop(self) -> None:
        self.stopped.set()
        self.process.kill()
        with contextlib.suppress(OSError), self.process:
            pass
        folders.remove_folder(self.folder)


class _Children:
    """The children of this process."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._living: set[_Child] = set()
        self._idle: list[_Child] = []  # the last is used first, so that spare ones can end

    def start_if_none(self, module: str) -> None:
        with self._lock:
            if not self._living:
                self._idle.append(self._start(module))

    def take(self) -> _Child:
        with self._lock:
            while self._idle:
                if (child := self._idle.pop()).process.poll() is None:
                    return child
                self.stop(child)
            return self._start()

    def give_back(self, child: _Child) -> None:
        with self._lock:
            self._idle.append(child)
            while self._idle and len(self._living) > cores.count():  # it has been lowered
                self.stop(self._idle.pop(0))

    def stop(self, child: _Child) -> None:
        with self._lock:
            child.stop()
            self._living.remove(child)

    def stop_idle(self) -> None:
        with self._lock:
            while self._idle:
                self.stop(self._idle.pop())

    def _start(self, *preload: str) -> _Child:
        self._living.add(child := _Child(*preload))
        threading.Thread(target=self._stop_when_unused, args=(child,), daemon=True).start()
        return child

    def _stop_when_unused(self, child: _Child) -> None:
        while not child.stopped.wait(_IDLE_SECONDS / 10):
            with self._lock:
                patience = _IDLE_SECONDS if len(self._living) > 1 else _ALONE_SECONDS
                if child in self._idle and child.silent_seconds() > patience:
                    self._idle.remove(child)
                    self.stop(child)


_numbers, _children = itertools.count(), _Children()


def start_early(module: str) -> None:
    """Start a child that imports `module` before any call needs it, unless there is a child."""
    _children.start_if_none(module)


def run[Result](name: str, function: Callable[..., Result], *arguments: Any) -> Result:
    """Return or raise what `function` does. A crash or a hang is a MeshError about `name`."""
    outcomes = run_each(function, [(name, arguments)], 0)
    if isinstance(outcomes[0], MeshdexError):
        raise cast(MeshdexError, outcomes.pop())  # held here, it would keep an upload in a cycle
    return outcomes[0]


def run_each[Result](
    function: Callable[..., Result], calls: Sequence[tuple[str, tuple]], enough_seconds: float
) -> list[Result | MeshdexError]:
    """Call `function` for each of `calls`, a file's name and the arguments, one after another.

    Returns each call's result or error. The list is shorter than `calls` if `enough_seconds` of
    work were done before the rest began. More urgent work gets its turn between two calls.
    """
    outcomes: list[Result | MeshdexError] = []
    while True:
        with cores.turn():
            began = time.perf_counter()
            outcomes += _run_some(function, calls[len(outcomes) :], enough_seconds)
            enough_seconds -= time.perf_counter() - began
        if len(outcomes) == len(calls) or enough_seconds <= 0:
            return outcomes


def _run_some(
    function: Callable[..., Any], calls: Sequence[tuple[str, tuple]], enough_seconds: float
) -> list[Any]:
    """The outcome of the first call, and of the others until the child crashes or is interrupted.

    The child is sent them all, and so is not put to sleep and moved to another core after each.
    """
    seconds, outcomes = limits.MAX_PARSE_SECONDS, list[Any]()
    each = [arguments for _, arguments in calls]
    request = (environment.credentials(), function, each, seconds, enough_seconds)
    for _ in range(TRIES):  # the fault may not be the file's: any process can be killed
        cancellation.current().check()
        child = _children.take()
        try:
            with cores.interruptible(child.interrupt):
                child.exchange(request, outcomes)
        except CLOSED_PIPE_ERRORS:
            _children.stop(child)
            cancellation.current().check()
            if len(outcomes) < len(calls) and child.silent_seconds() >= seconds:
                name = calls[len(outcomes)][0]
                outcomes.append(MeshError(f"{name}: not done within the limit of {seconds} s"))
        except BaseException:
            _children.stop(child)
            raise
        else:
            _children.give_back(child)
        if outcomes:
            return outcomes
    cause = f"crashed the process that read it, or used up its memory, {TRIES} times"
    return [MeshError(f"{calls[0][0]}: {cause}")]


@atexit.register
def stop_idle() -> None:
    _children.stop_idle()


def _leave_children_to_the_parent() -> None:
    global _children
    _children = _Children()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_children_to_the_parent)
