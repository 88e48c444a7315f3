"""What every call from the network passes: its key, the limit on calls at once, and the metrics."""

import hmac
import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from meshdex.server.metrics import CALL_SECONDS
from meshdex.statuses import OverloadedError, ReadOnlyError, status_of
from meshdex_shapes.errors import AccessError, InputError, MeshdexError

log = logging.getLogger("meshdex.server")

MIN_KEY_LENGTH = 16


class Gate:
    def __init__(self, read_keys: Sequence[str], write_keys: Sequence[str], max_calls: int) -> None:
        if any(len(key) < MIN_KEY_LENGTH for key in (*read_keys, *write_keys)):
            raise InputError(f"an API key needs at least {MIN_KEY_LENGTH} characters")
        self.has_keys = bool(read_keys or write_keys)
        self.max_calls = max_calls
        self._read_keys = [f"Bearer {key}".encode() for key in read_keys]
        self._write_keys = [f"Bearer {key}".encode() for key in write_keys]
        self._places = threading.BoundedSemaphore(max_calls)

    def authorize(self, authorization: str, writes: bool) -> None:
        if not self.has_keys:
            return
        shown = authorization.encode(errors="replace")
        if any(hmac.compare_digest(shown, key) for key in self._write_keys):
            return
        if not any(hmac.compare_digest(shown, key) for key in self._read_keys):
            raise AccessError("this server needs a valid API key")
        if writes:
            raise ReadOnlyError("this API key may only read")

    @contextmanager
    def admit(self, call: str) -> Iterator[None]:
        """Run one call, or refuse it at once if too many are running. Raises only MeshdexError."""
        began, code = time.perf_counter(), "OK"
        admitted = self._places.acquire(blocking=False)
        try:
            if not admitted:
                raise OverloadedError(f"the server is busy with {self.max_calls} calls: try again")
            yield
        except MeshdexError as error:
            code = status_of(error).grpc
            raise
        except Exception as error:
            code = "INTERNAL"
            log.exception("a call failed", extra={"call": call})
            raise MeshdexError("the server failed: its log has the cause") from error
        finally:
            if admitted:
                self._places.release()
            CALL_SECONDS.labels(call, code).observe(time.perf_counter() - began)
