"""`meshdex worker`: Celery consumers that run the same batches as the local pool."""

import functools
import logging
import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import Any

import billiard
from celery import signals
from celery.exceptions import SecurityWarning

from meshdex_index.database import Database, open_database, open_when_up
from meshdex_index.settings import Settings
from meshdex_shapes.errors import InputError, MeshdexError
from meshdex_workers import cores, sandbox
from meshdex_workers.cancellation import Cancellation, CancelledError
from meshdex_workers.runners import chores
from meshdex_workers.runners.batches import QUEUES, run_batch
from meshdex_workers.runners.broker import WORK_TASK, Broker

log = logging.getLogger("meshdex.worker")

SLICE_SECONDS = 3.0  # a task goes from batch to batch for this long, then lets other queues in
SWEEP_SECONDS = 1.0


def run_worker(settings: Settings, queues: Sequence[str]) -> int:
    """Consume `queues` until stopped, `settings.workers` batches at once. Returns the exit code."""
    if unknown := set(queues) - set(QUEUES):
        raise InputError(f"unknown queue {min(unknown)!r}: choose from {', '.join(QUEUES)}")
    queues = queues or [queue for queue in QUEUES if queue != "deep" or find_spec("onnxruntime")]
    database = open_when_up(settings)
    if "://" in database.store.location:
        sandbox.share_store_credentials()
    broker = Broker(database)
    # Windows cannot fork and macOS cannot do so safely. Threads serve there, as in the local pool.
    forks = sys.platform == "linux" and billiard.get_start_method() == "fork"
    forks &= set(queues) != {"evaluate"}  # and they let one survey use all cores
    cores.set_count(1 if forks else settings.workers)
    stopping = Cancellation()  # of threads, which cannot be killed

    @functools.cache
    def own_database() -> Database:
        # Kernels load before any lease is taken: dying meanwhile counts against no file.
        from meshdex_workers.sandbox.describing import check_renderer

        sandbox.run("warming up", check_renderer, "builtin", None)
        return open_database(settings) if forks else database

    @broker.app.task(name=WORK_TASK, shared=False, lazy=False)
    def work(job_id: str, queue: str) -> None:
        """Sent for `job_id`, but a more urgent job of the same queue goes first."""
        try:
            with stopping.as_current():
                _work_a_while(own_database(), QUEUES[queue])
        except CancelledError:
            pass
        except MeshdexError as error:
            log.warning("job %s waits: %s", job_id, error)
            time.sleep(SWEEP_SECONDS)

    def when_ready(**_: Any) -> None:
        _start_chores(database, tuple(queues))
        log.info("worker ready", extra={"queues": list(queues), "processes": settings.workers})

    signals.worker_ready.connect(when_ready, weak=False)
    if not forks:
        signals.worker_shutting_down.connect(lambda **_: stopping.cancel(), weak=False)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # keeps our own handlers
    # Celery's advice for root names an option that only its own command has.
    warnings.simplefilter("ignore", SecurityWarning)
    worker = broker.app.Worker(
        queues=list(queues),
        concurrency=settings.workers,
        pool="prefork" if forks else "threads",
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    return int(worker.exitcode or 0)


def _work_a_while(database: Database, kinds: Sequence[str]) -> None:
    until = time.monotonic() + SLICE_SECONDS
    while claim := run_batch(database, kinds):
        done = {"job": claim.job.id, "kind": claim.job.kind, "items": len(claim.items)}
        log.info("batch done", extra=done)
        if time.monotonic() > until:
            return


def _start_chores(database: Database, queues: tuple[str, ...]) -> None:
    """Tidy, and requeue from the catalog whatever Redis has lost or a dead worker has left."""
    broker, turn, never = Broker(database), threading.Lock(), threading.Event()
    # Celery forks again to replace a dead child, and no connection in use may cross a fork.
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=turn.acquire, after_in_parent=turn.release, after_in_child=turn.release
        )

    def in_turn(chore: Callable[..., None], *arguments: Any) -> None:
        with turn:
            chore(*arguments)

    chores.repeat(lambda: in_turn(broker.top_up, queues), SWEEP_SECONDS, never, log)
    chores.repeat(lambda: in_turn(database.tidy), chores.TIDY_SECONDS, never, log)
