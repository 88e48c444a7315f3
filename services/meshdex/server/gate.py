"""What every call from the network passes: its key, the limits on calls and memory, the metrics."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from meshdex.server.access import Access
from meshdex.server.memory import MemoryBudget
from meshdex.server.metrics import CALL_SECONDS
from meshdex.statuses import OverloadedError, status_of
from meshdex_index.callers import Caller
from meshdex_shapes.errors import MeshdexError

log = logging.getLogger("meshdex.server")

UPLOAD_MEGABYTES = 256
_SHARES = 4  # it takes so many limited keys to fill every place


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
        self, access: Access, max_calls: int, upload_megabytes: int = UPLOAD_MEGABYTES
    ) -> None:
        self.access = access
        self.max_calls = max_calls
        self.max_threads = 2 * max_calls  # as many again may wait for memory
        self.memory = MemoryBudget(upload_megabytes * 10**6, max_waiting=max_calls)
        self._places = threading.BoundedSemaphore(max_calls)
        self._shares: dict[str, threading.BoundedSemaphore] = {}  # by limited key

    @contextmanager
    def admit(self, call: str, size: int, caller: Caller) -> Iterator[Admission]:
        """Run one call whose request, of `size` bytes, has arrived. Raises only MeshdexError.

        A large request waits for memory. A call is refused at once if too many are running.
        """
        began, code = time.perf_counter(), "OK"
        admission = Admission(self.memory)
        try:
            if caller.is_limited:
                self._take_share(admission, caller)
            admission.reserve_memory(size)
            if not admission.take_place(self._places):
                raise OverloadedError(f"the server is busy with {self.max_calls} calls: try again")
            with caller.as_current():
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

    def _take_share(self, admission: Admission, caller: Caller) -> None:
        """A key for some collections must leave room for the others."""
        most = max(1, self.max_calls // _SHARES)
        share = self._shares.setdefault(caller.name, threading.BoundedSemaphore(most))
        if not admission.take_place(share):
            raise OverloadedError(f"this API key has {most} calls under way: try again")
