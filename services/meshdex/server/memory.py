"""Bounds the bytes that calls hold in memory. What has to wait does so on disk."""

import tempfile
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from meshdex.codec import MAX_MESSAGE_BYTES
from meshdex.statuses import OverloadedError
from meshdex_index.store import PIECE_BYTES
from meshdex_shapes.errors import InputError, UnavailableError
from meshdex_workers import cancellation

STALL_SECONDS = 60.0  # a transfer that makes no progress for this long is cut off
POLL_SECONDS = 0.05  # how soon a waiting call notices that its caller has gone


def check_size(size: int) -> None:
    if size > MAX_MESSAGE_BYTES:
        raise InputError(f"too large: a request may have {MAX_MESSAGE_BYTES:,} bytes")


class Spool:
    """Collects a message: in memory while it is small, and then in a temporary file."""

    def __init__(self) -> None:
        self.size = 0
        self._file = tempfile.SpooledTemporaryFile(PIECE_BYTES)  # noqa: SIM115

    def write(self, piece: bytes) -> None:
        self.size += len(piece)
        check_size(self.size)
        try:
            if self.size > PIECE_BYTES:
                self._file.rollover()  # first, or a large piece would be copied in memory
            self._file.write(piece)
            self._file.flush()
        except OSError as error:
            raise UnavailableError(
                f"the server cannot write to its temporary folder: {error.strerror}"
            ) from None

    def read(self) -> bytes:
        self._file.seek(0)
        return self._file.read()

    def pieces(self) -> Iterator[bytes]:
        self._file.seek(0)
        return iter(lambda: self._file.read(PIECE_BYTES), b"")

    def close(self) -> None:
        self._file.close()


class MemoryBudget:
    """Large messages take turns. One that is larger than the whole budget goes alone."""

    def __init__(self, limit: int, max_waiting: int) -> None:
        self.limit = limit
        self._max_waiting = max_waiting
        self._held = 0
        self._waiting: deque[object] = deque()
        self._changed = threading.Condition()

    @contextmanager
    def reserve(self, size: int) -> Iterator[None]:
        """Wait for room. Small messages never do: the limit on calls bounds them."""
        if size <= PIECE_BYTES:
            yield
            return
        self._take(size)
        try:
            yield
        finally:
            with self._changed:
                self._held -= size
                self._changed.notify_all()

    def _take(self, size: int) -> None:
        with self._changed:
            if len(self._waiting) >= self._max_waiting:
                raise OverloadedError("the server is busy with large files: try again")
            self._waiting.append(ticket := object())
            try:
                while self._waiting[0] is not ticket or (
                    self._held and self._held + size > self.limit
                ):
                    cancellation.current().check()
                    self._changed.wait(POLL_SECONDS)
                self._held += size
            finally:
                self._waiting.remove(ticket)
