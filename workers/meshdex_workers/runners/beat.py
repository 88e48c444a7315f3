"""`meshdex beat`: Celery beat, with its schedules read from the catalog as they change."""

import contextlib
import logging
import re
import time
from datetime import UTC, datetime
from typing import Any

import celery.beat
from cronsim import CronSim, CronSimError

from meshdex_index.catalog import evaluations
from meshdex_index.database import Database
from meshdex_shapes.errors import InputError, UnavailableError
from meshdex_workers.runners.broker import Broker

log = logging.getLogger("meshdex.beat")

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_RELOAD_SECONDS = 2.0


def next_run(when: str, last_run: float) -> float:
    """The time of the run that follows `last_run`, by an interval such as "6h" or a cron line."""
    if interval := re.fullmatch(r"([1-9]\d{0,5})\s*([smhd])", when.strip()):
        return last_run + int(interval[1]) * _SECONDS[interval[2]]
    with contextlib.suppress(CronSimError, StopIteration):  # the latter if the date never comes
        if len(when.split()) == 5:
            line = re.sub(r"(?i)-sun\b", "-7", when)  # as in sat-sun
            return next(CronSim(line, datetime.fromtimestamp(last_run, UTC))).timestamp()
    raise InputError(
        f"{when[:100]!r} is neither an interval such as 6h nor a cron line such as '0 3 * * *'"
    )


def run_beat(database: Database) -> None:
    broker = Broker(database)

    class CatalogScheduler(celery.beat.Scheduler):
        def tick(self, *_: Any, **__: Any) -> float:
            try:
                return _start_due(database, broker)
            except UnavailableError as error:
                log.warning("waiting: %s", error)
                return _RELOAD_SECONDS

    log.info("beat ready")
    celery.beat.Service(broker.app, scheduler_cls=CatalogScheduler).start()


def _start_due(database: Database, broker: Broker) -> float:
    """Start what is due, and return how long to sleep."""
    sleep = _RELOAD_SECONDS
    for row in evaluations.every_schedule(database.catalog):
        remaining = next_run(row.timing, row.last_run) - time.time()
        sleep = min(sleep, max(remaining, 0.1))
        if remaining <= 0 and (job_id := evaluations.start_scheduled(database.catalog, row)):
            log.info("evaluation started", extra={"schedule": row.name, "job": job_id})
            broker.announce(job_id, "evaluate")
    return sleep
