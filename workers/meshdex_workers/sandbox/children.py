"""Runs functions in reusable child processes, so that a parser's crash or hang costs one file.

The children are plain subprocesses. Unlike `multiprocessing`, that needs no `__main__` guard and
works inside notebooks and Celery workers.
"""

import atexit
import contextlib
import itertools
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from meshdex_shapes import limits, notices
from meshdex_shapes.errors import MeshdexError, MeshError
from meshdex_workers import cancellation
from meshdex_workers.sandbox import environment, folders

Result = TypeVar("Result")

TRIES = 3
# Where other systems report a broken pipe, Windows says EINVAL.
CLOSED_PIPE_ERRORS = (EOFError, OSError, pickle.UnpicklingError)
_PIPE_BYTES = 1 << 18  # a usual upload in one write
_GRACE_SECONDS = 1.0  # a cancelled call may finish in this time, which is cheaper than a restart


class _Child:
    def __init__(self, *preload: str) -> None:
        self.last_heard = time.perf_counter()
        self.is_bulk = False
        self.folder = folders.new_folder()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "meshdex_workers.sandbox.child_main", *preload],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pipesize=_PIPE_BYTES,
            cwd=self.folder / folders.WORKING_FOLDER,
            env=environment.starting_variables(next(_numbers), self.folder),
        )

    def exchange(self, request: object, outcomes: list[Any]) -> None:
        """Append each call's result or error to `outcomes` as it comes."""
        assert self.process.stdin and self.process.stdout
        reaper = threading.Timer(_GRACE_SECONDS, self.process.kill)
        try:
            with cancellation.current().on_cancel(reaper.start):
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

    def stop(self) -> None:
        self.process.kill()
        with contextlib.suppress(OSError), self.process:
            pass
        folders.remove_folder(self.folder)


_numbers = itertools.count()
_idle: list[_Child] = []
_idle_bulk: list[_Child] = []  # these cannot raise their priority again


def start_early(module: str) -> None:
    """Start a child that imports `module` while this process starts too, unless one is idle."""
    if not _idle:
        _idle.append(_Child(module))


def run(name: str, function: Callable[..., Result], *arguments: Any) -> Result:
    """Return or raise what `function` does. A crash or a hang is a MeshError about `name`."""
    outcomes = run_each(function, [(name, arguments)], 0)
    if isinstance(outcomes[0], MeshdexError):
        raise cast(MeshdexError, outcomes.pop())  # held here, it would keep an upload in a cycle
    return outcomes[0]


def run_each(
    function: Callable[..., Result], calls: Sequence[tuple[str, tuple]], enough_seconds: float
) -> list[Result | MeshdexError]:
    """Call `function` for each of `calls`, a file's name and the arguments, one after another.

    Returns each call's result or error. The list is shorter than `calls` if a child crashed, or if
    `enough_seconds` had passed before the rest began. One child takes them all, and so is not put
    to sleep and moved to another core after each. With time to spend, it lowers its priority.
    """
    seconds, outcomes = limits.MAX_PARSE_SECONDS, list[Any]()
    each = [arguments for _, arguments in calls]
    request = (environment.credentials(), function, each, seconds, enough_seconds)
    for _ in range(TRIES):  # the fault may not be the file's: any process can be killed
        cancellation.current().check()
        child = _take_child(for_bulk=enough_seconds > 0)
        child.is_bulk |= enough_seconds > 0
        try:
            child.exchange(request, outcomes)
        except CLOSED_PIPE_ERRORS:
            child.stop()
            cancellation.current().check()
            if len(outcomes) < len(calls) and time.perf_counter() - child.last_heard >= seconds:
                name = calls[len(outcomes)][0]
                outcomes.append(MeshError(f"{name}: not done within the limit of {seconds} s"))
        except BaseException:
            child.stop()
            raise
        else:
            (_idle_bulk if child.is_bulk else _idle).append(child)
        if outcomes:
            return outcomes
    cause = f"crashed the process that read it, or used up its memory, {TRIES} times"
    return [MeshError(f"{calls[0][0]}: {cause}")]


def _take_child(for_bulk: bool) -> _Child:
    """An idle child that has done this kind of work, or else any idle one, or else a new one."""
    for idle in (_idle_bulk, _idle) if for_bulk else (_idle, _idle_bulk):
        with contextlib.suppress(IndexError):
            while (child := idle.pop()).process.poll() is not None:
                child.stop()
            return child
    return _Child()


@atexit.register
def stop_idle() -> None:
    for idle in (_idle, _idle_bulk):
        while idle:
            idle.pop().stop()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
    os.register_at_fork(after_in_child=_idle_bulk.clear)
