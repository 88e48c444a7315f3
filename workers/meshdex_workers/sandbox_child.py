"""The far end of `sandbox`: reads calls from its parent until the parent is gone."""

import contextlib
import faulthandler
import gc
import importlib
import logging
import os
import pickle
import signal
import sys
from typing import Any, BinaryIO

from meshdex_shapes import notices
from meshdex_shapes.errors import MeshdexError, MeshError


class _Relay(logging.StreamHandler):
    """Passes notices to the parent, which tells each once for all of its children."""

    def emit(self, record: logging.LogRecord) -> None:
        pickle.dump(record.getMessage(), self.stream)
        self.flush()


def _answer(requests: BinaryIO, nowhere: int) -> tuple[Any, Exception | None]:
    function, arguments, seconds = pickle.load(requests)
    # This watchdog is a native thread, so it fires even if a library holds the GIL.
    faulthandler.dump_traceback_later(seconds, file=nowhere, exit=True)
    try:
        return function(*arguments), None
    except MeshdexError as error:
        return None, error
    except MemoryError:
        return None, MeshError("too large for the memory that is available")
    except Exception as error:
        return None, MeshError(f"could not be processed ({type(error).__name__}: {error})")
    finally:
        faulthandler.cancel_dump_traceback_later()


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    replies = os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)  # native readers print
    notices.log.addHandler(_Relay(replies))
    notices.log.propagate = False
    for module in sys.argv[1:]:
        importlib.import_module(module)
    gc.freeze()
    with contextlib.suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            pickle.dump(_answer(sys.stdin.buffer, nowhere), replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
