"""A running server: its listeners, and the upkeep that goes on behind them."""

import contextlib
import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import prometheus_client

from meshdex.addresses import DEFAULT_PORT, is_loopback, with_port
from meshdex.engine import Engine
from meshdex.messages import SearchRequest
from meshdex.server.access import Access
from meshdex.server.gate import UPLOAD_MEGABYTES, Gate
from meshdex.server.metrics import CatalogMetrics, guarded
from meshdex.server.rpc import GrpcServer
from meshdex.server.warm_up import compile_for_server
from meshdex_index.catalog import collections
from meshdex_index.catalog.changes import DroppedError
from meshdex_index.database import open_when_up
from meshdex_index.replica import upkeep
from meshdex_index.settings import Settings
from meshdex_index.values import AddOptions
from meshdex_index.versions import release
from meshdex_shapes.errors import InputError, MeshdexError, UnavailableError
from meshdex_workers import sandbox
from meshdex_workers.runners import chores

log = logging.getLogger("meshdex.server")

_UPKEEP_SECONDS = 1.0
_GRACE_SECONDS = 20.0


@dataclass(frozen=True)
class ServeOptions:
    """A port of 0 takes any free one. `roots` are where clients may have the server read.

    Without `compiles_first` it is ready sooner, and each call compiles the kernels that it needs.
    """

    host: str = "127.0.0.1"
    port: int = DEFAULT_PORT
    web_port: int | None = None
    metrics_port: int | None = None
    read_keys: Sequence[str] = field(default=(), repr=False)
    write_keys: Sequence[str] = field(default=(), repr=False)
    tls_certificate: Path | None = None
    tls_key: Path | None = None
    roots: Sequence[str] = ()
    max_calls: int = 64
    upload_megabytes: int = UPLOAD_MEGABYTES
    compiles_first: bool = True


class Server:
    def __init__(self, settings: Settings, options: ServeOptions) -> None:
        self.options = options
        if bool(options.tls_certificate) != bool(options.tls_key):
            raise InputError("TLS needs both a certificate and its key")
        self.web_url: str | None = None
        self._stopping = threading.Event()
        self._stops: list[Callable[[float], None]] = []
        with contextlib.ExitStack() as stack:
            self._start(settings, stack)
            self._stack = stack.pop_all()

    def _start(self, settings: Settings, stack: contextlib.ExitStack) -> None:
        options = self.options
        _keep_a_child_ready()
        self.engine = Engine(open_when_up(settings), serving=True, roots=options.roots)
        stack.callback(self.engine.close)
        access = Access(self.engine.catalog, options.read_keys, options.write_keys)
        if not is_loopback(options.host) and not access.requires_key():
            raise InputError(
                f"listening on {options.host} needs an API key: run `meshdex keys add NAME`, or "
                "set MESHDEX_WRITE_KEYS or MESHDEX_READ_KEYS"
            )
        self.gate = Gate(access, options.max_calls, options.upload_megabytes)
        tls = None
        if options.tls_certificate and options.tls_key:
            tls = options.tls_key.read_bytes(), options.tls_certificate.read_bytes()
        self._grpc = GrpcServer(self.engine, self.gate, options.host, options.port, tls)
        self.address = with_port(options.host, self._grpc.port)
        self._grpc.start()
        self._stops.append(self._grpc.stop)
        stack.callback(self._stop_listeners)
        if options.web_port is not None:
            self._serve_web(options.web_port)
        if options.metrics_port is not None:
            self._serve_metrics(options.metrics_port, stack)
        if options.compiles_first:
            compile_for_server(settings.workers)
        self._warm_up()
        self._grpc.set_ready(True)
        for chore in (self._follow, self._maintain):
            chores.repeat(chore, _UPKEEP_SECONDS, self._stopping, log)
        for chore in (self.engine.database.tidy, _keep_a_child_ready):
            chores.repeat(chore, chores.TIDY_SECONDS, self._stopping, log)
        stack.callback(self._stopping.set)

    def close(self) -> None:
        """Take no new calls, let those under way finish, and close the database."""
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _stop_listeners(self) -> None:
        """Together, or one would take calls and pass health checks while the other drains."""
        with ThreadPoolExecutor() as threads:
            list(threads.map(lambda stop: stop(_GRACE_SECONDS), self._stops))

    def _serve_web(self, port: int) -> None:
        from meshdex.server.web.server import WebServer

        options = self.options
        certificate, key = options.tls_certificate, options.tls_key
        tls = (certificate, key) if certificate and key else None
        web = WebServer(self.engine, self.gate, options.host, port, tls)
        self.web_url = web.url
        self._stops.append(web.stop)

    def _serve_metrics(self, port: int, stack: contextlib.ExitStack) -> None:
        collector = CatalogMetrics(self.engine.database)
        prometheus_client.REGISTRY.register(collector)
        stack.callback(prometheus_client.REGISTRY.unregister, collector)
        try:
            server, _ = prometheus_client.start_http_server(port, self.options.host)
        except OSError as error:
            raise UnavailableError(f"cannot serve metrics on port {port}: {error}") from None
        server.set_app(guarded(server.get_app(), self.gate.access))
        self.metrics_port = server.server_port
        stack.callback(server.server_close)
        stack.callback(server.shutdown)

    def _warm_up(self) -> None:
        """Redo what an upgrade outdated, and load what the first search would wait for."""
        for record in collections.every(self.engine.catalog):
            with contextlib.suppress(MeshdexError):
                if record.reindexed_to == release():
                    continue
                if self.engine.get_status(record.name).stale:
                    job = self.engine.reindex(record.name, AddOptions())
                    log.warning("reindexing", extra={"collection": record.name, "job": job.id})
                else:  # looking reads every descriptor's row, so the next start shall not
                    collections.update(self.engine.catalog, record.key, reindexed_to=release())
        with contextlib.suppress(MeshdexError):
            for shape in self.engine.list_shapes(collections.DEFAULT, "", 1).shapes:
                self.engine.search(SearchRequest(id=shape.id))

    def _follow(self) -> None:
        """Keep up with the log between searches, and tell health checks if that is possible."""
        database = self.engine.database
        try:
            self.gate.access.requires_key()
            self.engine.collection(collections.DEFAULT)
            for replica in database.replicas():
                try:
                    replica.follow()
                except DroppedError:
                    database.forget_replica(replica.collection)
        except UnavailableError:
            self._grpc.set_ready(False)
            raise
        self._grpc.set_ready(True)

    def _maintain(self) -> None:
        for replica in self.engine.database.replicas():
            upkeep.maintain(replica)
            replica.warm()


def _keep_a_child_ready() -> None:
    """Idle children end, and the next search should not have to wait for a new one's kernels."""
    sandbox.start_early("meshdex_workers.sandbox.warm_up")
