"""`meshdex worker`: Celery consumers that run the same batches as the local pool."""

import functools
import logging
import threading
import time
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from celery import signals

from meshdex_index.database import Database, open_database, open_when_up
from meshdex_index.settings import Settings
from meshdex_shapes.errors import InputError, MeshdexError
from meshdex_workers import sandbox
from meshdex_workers.batches import QUEUES, run_batch
from meshdex_workers.broker import WORK_TASK, Broker

log = logging.getLogger("meshdex.worker")

SLICE_SECONDS = 3.0  # a task goes from batch to batch for this long, then lets other queues in
SWEEP_SECONDS = 1.0
TIDY_SECONDS = 60.0


def run_worker(settings: Settings, queues: Sequence[str]) -> int:
    """Consume `queues` until stopped, with `settings.workers` processes. Returns the exit code."""
    if unknown := set(queues) - set(QUEUES):
        raise InputError(f"unknown queue {min(unknown)!r}: choose from {', '.join(QUEUES)}")
    queues = queues or [queue for queue in QUEUES if queue != "deep" or find_spec("onnxruntime")]
    database = open_when_up(settings)
    broker = Broker(database)
    database.catalog.disconnect()

    @functools.cache
    def own_database() -> Database:
        # Kernels load before any lease is taken: dying meanwhile counts against no file.
        from meshdex_workers.describing import check_renderer

        sandbox.run("warming up", check_renderer, "builtin", None)
        return open_database(settings)

    @broker.app.task(name=WORK_TASK, shared=False, lazy=False)
    def work(job_id: str, queue: str) -> None:
        """Sent for `job_id`, but a more urgent job of the same queue goes first."""
        try:
            _work_a_while(own_database(), QUEUES[queue])
        except MeshdexError as error:
            log.warning("job %s waits: %s", job_id, error)
            time.sleep(SWEEP_SECONDS)

    def start_sweeping(**_: Any) -> None:
        arguments = (Broker(database), database, tuple(queues))
        threading.Thread(target=_sweep, args=arguments, daemon=True).start()
        log.info("worker ready", extra={"queues": list(queues), "processes": settings.workers})

    signals.worker_ready.connect(start_sweeping, weak=False)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # keeps our own handlers
    worker = broker.app.Worker(
        queues=list(queues),
        concurrency=settings.workers,
        pool="prefork",
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    return int(worker.exitcode or 0)


def _work_a_while(database: Database, kinds: Sequence[str]) -> None:
    until, cores = time.monotonic() + SLICE_SECONDS, threading.Semaphore()
    while claim := run_batch(database, kinds, cores):
        log.debug("batch done", extra={"job": claim.job.id, "items": len(claim.items)})
        if time.monotonic() > until:
            return


def _sweep(broker: Broker, database: Database, queues: tuple[str, ...]) -> None:
    """Requeue from the catalog whatever Redis has lost or a dead worker has left."""
    next_tidy = 0.0
    while True:
        try:
            broker.top_up(queues)
            if time.monotonic() > next_tidy:
                next_tidy = time.monotonic() + TIDY_SECONDS
                database.tidy()
        except MeshdexError as error:
            log.warning("waiting: %s", error)
        except Exception:
            log.exception("the sweep failed")
        time.sleep(SWEEP_SECONDS)
