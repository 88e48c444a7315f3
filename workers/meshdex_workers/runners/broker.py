"""Wakes Celery workers through Redis.

A message is a job's id and stands for one batch. Which files make up the batch is settled in the
catalog when a worker claims it, so a lost, late or repeated message does no harm.
"""

import logging
import math
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import celery
import kombu.exceptions
import redis.exceptions
from celery.loaders.app import AppLoader

from meshdex_index.catalog import jobs, leases
from meshdex_index.database import Database
from meshdex_shapes.errors import UnavailableError
from meshdex_workers.runners.batches import QUEUES
from meshdex_workers.runners.broker_url import parse_broker_url

log = logging.getLogger("meshdex.worker")

WORK_TASK = "meshdex.work"
MAX_QUEUED = 64
_POLL_SECONDS = 0.02
# A worker only listens, so without probes it would wait for ever on a host that has vanished.
# The second name is macOS's for the first.
_PROBES = {"TCP_KEEPIDLE": 30, "TCP_KEEPALIVE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}


class _Loader(AppLoader):
    def read_configuration(self, *_: Any) -> dict[str, Any]:
        return {}


class _App(celery.Celery):
    """Deaf to CELERY_* variables. They are some other program's, and would outrank any setting."""

    backend_cls = "disabled"

    def __init__(self, url: str) -> None:
        super().__init__("meshdex", loader=_Loader, set_as_current=False, fixups=[])
        self._url = url

    def connection_for_write(self, url: str | None = None, **options: Any) -> Any:
        return super().connection_for_write(self._url, **options)

    connection_for_read = connection_for_write


def _celery_app(database: Database) -> celery.Celery:
    broker = parse_broker_url(database.settings.broker)
    app = _App(broker.url)
    app.conf.update(
        broker_url=broker.url,
        broker_use_ssl=broker.tls,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={
            "global_keyprefix": f"meshdex:{database.identity}:",  # databases may share one Redis
            **broker.sentinel,
            # Acknowledgements stay in the worker. With Redis away, kombu would lose a prefetch
            # slot at each, for good, and the catalog's leases do their job anyway.
            "ack_emulation": False,
            "socket_connect_timeout": 5,
            "socket_timeout": 30,
            "socket_keepalive": True,
            "socket_keepalive_options": {
                getattr(socket, name): n for name, n in _PROBES.items() if hasattr(socket, name)
            },
        },
        task_serializer="json",
        accept_content=["json"],
        task_ignore_result=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        timezone="UTC",
    )
    return app


class Broker:
    """Takes the local pool's place when there is a broker."""

    def __init__(self, database: Database) -> None:
        self.progress = 0  # only the catalog knows
        self._database = database
        self.app = _celery_app(database)

    def check(self) -> None:
        with self._connection():
            pass

    def announce(self, job_id: str, kind: str) -> None:
        """The work is safe in the catalog, and workers look there if no message comes."""
        try:
            self.top_up()
        except UnavailableError as error:
            log.warning("job %s (%s) waits: %s", job_id, kind, error)

    def top_up(self, queues: tuple[str, ...] = tuple(QUEUES)) -> None:
        """Queue one message for each batch that waits, up to MAX_QUEUED a queue."""
        with self._database.catalog.read() as reader:
            waiting = jobs.with_work(reader)
        for queue in queues:
            batches = [
                job.id
                for job in waiting
                if job.kind in QUEUES[queue]
                for _ in range(min(MAX_QUEUED, math.ceil(job.pending / leases.batch_size(job))))
            ]
            if batches:
                with self._connection() as connection:
                    queued = connection.default_channel.queue_declare(queue).message_count
                    for job_id in batches[queued:MAX_QUEUED]:
                        self.app.send_task(
                            WORK_TASK, (job_id, queue), queue=queue, connection=connection
                        )

    def wait(self, seen: int) -> int:
        time.sleep(_POLL_SECONDS)
        return seen

    def forget(self, job_id: str) -> None:
        """Workers take every job."""

    def close(self) -> None:
        self.app.close()

    @contextmanager
    def _connection(self) -> Iterator[Any]:
        try:
            with self.app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
                yield connection
        except (kombu.exceptions.OperationalError, redis.exceptions.RedisError) as error:
            raise UnavailableError(f"the broker cannot be reached: {error}") from None
