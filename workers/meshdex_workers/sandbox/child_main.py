"""The program of a child process: it runs its parent's calls until the parent is gone."""

import contextlib
import faulthandler
import functools
import gc
import importlib
import logging
import os
import pickle

# First, since OpenCASCADE and Mesa load the system's Expat, which may be too old for this Python.
import pyexpat  # noqa: F401
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

from meshdex_shapes import notices
from meshdex_shapes.errors import MeshdexError, MeshError
from meshdex_workers.sandbox.children import CLOSED_PIPE_ERRORS
from meshdex_workers.sandbox.folders import INTERRUPTION, remove_folder

_BULK_NICENESS = 7


class _Relay(logging.StreamHandler):
    """Passes notices to the parent, which tells each once for all of its children."""

    def emit(self, record: logging.LogRecord) -> None:
        pickle.dump(record.getMessage(), self.stream)
        self.flush()


def _serve(requests: BinaryIO, replies: BinaryIO, nowhere: int, interruption: Path) -> None:
    """Answer one request: each call's result or error in a list of its own, and then None."""
    credentials, function, calls, seconds, enough_seconds = pickle.load(requests)
    os.environ.update(credentials)
    if enough_seconds:
        _lower_priority()
    until = time.monotonic() + enough_seconds
    for number, arguments in enumerate(calls, 1):
        # This watchdog does not need the GIL, which a stuck library may hold.
        faulthandler.dump_traceback_later(seconds, file=nowhere, exit=True)
        pickle.dump([_outcome(function, arguments)], replies, pickle.HIGHEST_PROTOCOL)
        if number == len(calls) or time.monotonic() > until or interruption.exists():
            break
        replies.flush()
    with contextlib.suppress(OSError):
        interruption.unlink()
    pickle.dump(None, replies)
    replies.flush()
    faulthandler.cancel_dump_traceback_later()


@functools.cache
def _lower_priority() -> None:
    """A child that does bulk work lets its parent go first, to answer searches and to feed it."""
    if sys.platform == "win32":
        import psutil

        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(_BULK_NICENESS)


def _outcome(function: Callable[..., Any], arguments: tuple) -> Any:
    try:
        return function(*arguments)
    except MeshdexError as error:
        return error
    except MemoryError:
        return MeshError("too large for the memory that is available")
    except Exception as error:
        return MeshError(f"could not be processed ({type(error).__name__}: {error})")


def _choose_how_to_end() -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.SetErrorMode(msvcrt.SEM_NOGPFAULTERRORBOX)  # a crash must not wait in a dialog
        # A parent that reads from this process notices Ctrl-C only once the pipe has closed.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    else:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means


def main() -> None:
    _choose_how_to_end()
    folder = Path(os.environ["TMPDIR"])
    replies = os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)  # native readers print
    notices.log.addHandler(_Relay(replies))
    notices.log.propagate = False
    gc.set_threshold(50_000)  # most objects are those of libraries, and live to the end
    with contextlib.suppress(*CLOSED_PIPE_ERRORS):
        for module in sys.argv[1:]:
            importlib.import_module(module)
        while True:
            _serve(sys.stdin.buffer, replies, nowhere, folder / INTERRUPTION)
    os.chdir(folder.parent)  # Windows does not remove a working folder
    remove_folder(folder)
    os._exit(0)


if __name__ == "__main__":
    main()
