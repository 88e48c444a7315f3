"""What every call from the network passes: its key, the limits on calls and memory, the metrics."""

import hmac
import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from meshdex.server.memory import MemoryBudget
from meshdex.server.metrics import CALL_SECONDS
from meshdex.statuses import OverloadedError, ReadOnlyError, status_of
from meshdex_shapes.errors import AccessError, InputError, MeshdexError

log = logging.getLogger("meshdex.server")

MIN_KEY_LENGTH = 16
UPLOAD_MEGABYTES = 256


class Admission:
    """What one call holds. A call that goes on without the need for it gives it back early."""

    def __init__(self, budget: MemoryBudget) -> None:
        self._budget = budget
        self._memory = ExitStack()
        self._place = ExitStack()

    def reserve_memory(self, size: int) -> None:
        self._memory.enter_context(self._budget.reserve(size))

    def take_place(self, places: threading.BoundedSemaphore) -> bool:
        if taken := places.acquire(blocking=False):
            self._place.callback(places.release)
        return taken

    def free_memory(self) -> None:
        self._memory.close()

    def leave(self) -> None:
        self.free_memory()
        self._place.close()


class Gate:
    def __init__(
        self,
        read_keys: Sequence[str],
        write_keys: Sequence[str],
        max_calls: int,
        upload_megabytes: int = UPLOAD_MEGABYTES,
    ) -> None:
        if any(len(key) < MIN_KEY_LENGTH for key in (*read_keys, *write_keys)):
            raise InputError(f"an API key needs at least {MIN_KEY_LENGTH} characters")
        self.has_keys = bool(read_keys or write_keys)
        self.max_calls = max_calls
        self.max_threads = 2 * max_calls  # as many again may wait for memory
        self.memory = MemoryBudget(upload_megabytes * 10**6, max_waiting=max_calls)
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
    def admit(self, call: str, size: int) -> Iterator[Admission]:
        """Run one call whose request, of `size` bytes, has arrived. Raises only MeshdexError.

        A large request waits for memory. A call is refused at once if too many are running.
        """
        began, code = time.perf_counter(), "OK"
        admission = Admission(self.memory)
        try:
            admission.reserve_memory(size)
            if not admission.take_place(self._places):
                raise OverloadedError(f"the server is busy with {self.max_calls} calls: try again")
            yield admission
        except MeshdexError as error:
            code = status_of(error).grpc
            raise
        except Exception as error:
            code = "INTERNAL"
            log.exception("a call failed", extra={"call": call})
            raise MeshdexError("the server failed: its log has the cause") from error
        finally:
            admission.leave()
            CALL_SECONDS.labels(call, code).observe(time.perf_counter() - began)
