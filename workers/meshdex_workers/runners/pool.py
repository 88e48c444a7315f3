"""Runs jobs on this machine when there is no broker: threads that feed sandbox processes."""

import logging
import threading
from collections.abc import Collection

from meshdex_index.catalog import jobs
from meshdex_index.database import Database
from meshdex_shapes.errors import MeshdexError
from meshdex_workers.cancellation import Cancellation, CancelledError
from meshdex_workers.runners.batches import QUEUES, run_batch

log = logging.getLogger("meshdex.worker")

_POLL_SECONDS = 0.5  # for work that nobody announces: lapsed leases, other processes' jobs


class LocalPool:
    """Threads that do jobs: all of them with `every_job`, or else only those announced here."""

    def __init__(self, database: Database, every_job: bool) -> None:
        self._database = database
        self._jobs: set[str] | None = None if every_job else set()
        self._changed = threading.Condition()
        self.progress = 0
        self._threads: dict[str, list[threading.Thread]] = {}
        self._trouble: Exception | None = None
        self._stopping = Cancellation()
        if every_job:
            for queue in QUEUES:
                self._start(queue)

    def check(self) -> None:
        """Raises nothing: unlike a broker, a pool cannot be out of reach."""

    def announce(self, job_id: str, kind: str) -> None:
        """Tell the threads that a job has new items, and start those of its queue if need be."""
        with self._changed:
            if self._jobs is not None:
                self._trouble = None  # if it persists, the next batch reports it again
                self._jobs.add(job_id)
            self._start(next(queue for queue, kinds in QUEUES.items() if kind in kinds))
            self.progress += 1
            self._changed.notify_all()

    def wait(self, seen: int) -> int:
        """Wait a while for `progress` to pass `seen`. Raises what has stopped the work, if any."""
        with self._changed:
            if self._trouble is None and self.progress == seen:
                self._changed.wait(_POLL_SECONDS)
            trouble, self._trouble = self._trouble, None
        self._stopping.check()
        if trouble is not None:
            raise trouble
        return self.progress

    def forget(self, job_id: str) -> None:
        with self._changed:
            if self._jobs is not None:
                self._jobs.discard(job_id)

    def close(self) -> None:
        """Stop at once. Unfinished items stay in the catalog."""
        self._stopping.cancel()
        with self._changed:
            self.progress += 1
            self._changed.notify_all()
        for threads in list(self._threads.values()):
            for thread in threads:
                thread.join()

    def _start(self, queue: str) -> None:
        if queue not in self._threads:
            # One thread more than cores, so that none idles while a batch is committed.
            count = 1 if queue == "evaluate" else self._database.settings.workers + 1
            self._threads[queue] = [
                threading.Thread(target=self._work, args=(QUEUES[queue],), daemon=True)
                for _ in range(count)
            ]
            for thread in self._threads[queue]:
                thread.start()

    def _work(self, kinds: Collection[str]) -> None:
        with self._stopping.as_current():
            while True:
                seen = self.progress
                try:
                    self._stopping.check()
                    worked = run_batch(self._database, kinds, self._jobs)
                    if worked and worked.collection.deep_model:
                        self._announce_follow_up(worked.job.id)
                except CancelledError:
                    return
                except Exception as error:
                    worked = None
                    self._report(error)
                    seen = self.progress
                with self._changed:
                    if worked:
                        self.progress += 1
                        self._changed.notify_all()
                    elif seen == self.progress:
                        self._changed.wait(None if self._jobs == set() else _POLL_SECONDS)

    def _announce_follow_up(self, job_id: str) -> None:
        if follow_up := jobs.get(self._database.catalog, job_id).follow_up:
            self.announce(follow_up, "deep")

    def _report(self, error: Exception) -> None:
        if self._jobs is None:  # a server tries again until the trouble is over
            log.error("a batch failed: %s", error, exc_info=not isinstance(error, MeshdexError))
            return
        with self._changed:
            self._trouble = error
            self._changed.notify_all()
