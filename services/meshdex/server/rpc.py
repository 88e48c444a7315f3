"""Serves a `Service` over gRPC, with standard health checks and reflection."""

import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from contextvars import copy_context
from itertools import chain, islice
from typing import Any, NoReturn

import grpc
from google.protobuf.message import DecodeError, Message
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from meshdex.addresses import with_port
from meshdex.codec import ERROR_KEY, MESSAGE_SIZE_OPTIONS, RPCS, SERVICE, SIZE_KEY, Rpc
from meshdex.server.access import Rule
from meshdex.server.calls import perform
from meshdex.server.gate import Admission, Gate
from meshdex.server.memory import Spool
from meshdex.server.transfers import MAX_TRANSFERS, Transfers
from meshdex.service import Service
from meshdex.statuses import status_of
from meshdex_index.callers import Caller
from meshdex_shapes.errors import InputError, MeshdexError, UnavailableError
from meshdex_workers.cancellation import Cancellation
from meshdex_workers.runners import chores

log = logging.getLogger("meshdex.server")

HEARTBEAT_SECONDS = 5.0
_RULES = {name: Rule.of_service(rpc.method) for name, rpc in RPCS.items()}
_PATROL_SECONDS = 0.1
_SPARE_THREADS = 256  # for health checks and refusals: calls and transfers can never take these
_MAX_DETAIL_BYTES = 2000  # it travels percent-encoded in a header, and clients allow 8 KB
_OPTIONS = [
    *MESSAGE_SIZE_OPTIONS,
    ("grpc.so_reuseport", 0),
    # What gRPC takes in of a request that we do not read yet. Left to itself, it grows with speed.
    ("grpc.http2.bdp_probe", 0),
    ("grpc.http2.lookahead_bytes", 2 << 20),
    # Pings keep a long call's connection from looking idle, and end those of a vanished client.
    ("grpc.keepalive_timeout_ms", 120_000),
    ("grpc.http2.ping_timeout_ms", 120_000),
    ("grpc.http2.max_pings_without_data", 0),
]


class GrpcServer:
    def __init__(
        self, service: Service, gate: Gate, host: str, port: int, tls: tuple[bytes, bytes] | None
    ) -> None:
        """`tls` is the private key and the certificate chain, as PEM."""
        threads = gate.max_threads + MAX_TRANSFERS + _SPARE_THREADS  # each starts when needed
        self._transfers = Transfers(gate.memory.limit)
        self._stopped = threading.Event()
        self._server = grpc.server(
            ThreadPoolExecutor(threads),
            handlers=[_Router(service, gate, self._transfers)],
            options=[*_OPTIONS, ("grpc.keepalive_time_ms", int(1000 * HEARTBEAT_SECONDS))],
            maximum_concurrent_rpcs=threads,
        )
        self._health = health.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        names = [SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(names, self._server)
        address = with_port(host, port)
        try:
            if tls:
                self.port = self._server.add_secure_port(
                    address, grpc.ssl_server_credentials([tls])
                )
            else:
                self.port = self._server.add_insecure_port(address)
        except RuntimeError:
            cause = "is the port taken" + (", or the certificate wrong?" if tls else "?")
            raise UnavailableError(f"cannot listen on {address}: {cause}") from None
        self.set_ready(False)

    def start(self) -> None:
        self._server.start()
        chores.repeat(self._transfers.patrol, _PATROL_SECONDS, self._stopped, log)

    def set_ready(self, ready: bool) -> None:
        """The unnamed health service says that the process lives; ours, that it can answer."""
        answer = health_pb2.HealthCheckResponse
        self._health.set(SERVICE.full_name, answer.SERVING if ready else answer.NOT_SERVING)

    def stop(self, grace_seconds: float) -> None:
        self._health.enter_graceful_shutdown()
        self._server.stop(grace_seconds).wait()
        self._stopped.set()


class _Router(grpc.GenericRpcHandler):
    """Every request is read as a stream of bytes, so that we choose when, and for how long."""

    def __init__(self, service: Service, gate: Gate, transfers: Transfers) -> None:
        self._service, self._gate, self._transfers = service, gate, transfers
        self._rpcs = {rpc.path: rpc for rpc in RPCS.values()}

    def service(self, details: Any) -> Any:
        if (rpc := self._rpcs.get(details.method)) is None:
            return None
        metadata = dict(details.invocation_metadata)
        if rpc.streams:
            handler, answer = grpc.stream_stream_rpc_method_handler, self._stream
        else:
            handler, answer = grpc.stream_unary_rpc_method_handler, self._answer  # type: ignore[assignment]
        return handler(
            lambda pieces, context: answer(rpc, metadata, pieces, context),
            response_serializer=rpc.response_type.SerializeToString,
        )

    def _answer(self, rpc: Rpc, *call: Any) -> Message:
        with self._admit(rpc, *call) as (arguments, admission):
            result = perform(self._service, rpc.method, arguments, admission)
            if _RULES[rpc.name].waits:
                self._identify(rpc, call[0])
            return rpc.response(result)

    def _stream(self, rpc: Rpc, *call: Any) -> Iterator[Message]:
        with self._admit(rpc, *call) as (arguments, admission):

            def responses() -> Iterator[Message]:
                result = perform(self._service, rpc.method, arguments, admission)
                yield from map(rpc.response, result if rpc.yields else [result])

            if _RULES[rpc.name].waits:
                empty = None if rpc.yields else rpc.response_type()  # an empty Job would mislead
                for response in _with_heartbeats(responses(), empty):
                    self._identify(rpc, call[0])
                    yield response
            else:
                yield from self._send(responses(), admission, context=call[-1])

    def _send(
        self, responses: Iterator[Message], admission: Admission, context: grpc.ServicerContext
    ) -> Iterator[Message]:
        """After the first response the reader sets the pace, so the call gives up its place."""
        first = list(islice(responses, 1))
        admission.leave()
        with self._transfers.track(context) as transfer:
            for response in chain(first, responses):
                transfer.heard = time.monotonic()
                yield response

    @contextmanager
    def _admit(
        self,
        rpc: Rpc,
        metadata: dict[str, str],
        pieces: Iterator[bytes],
        context: grpc.ServicerContext,
    ) -> Iterator[tuple[dict[str, Any], Admission]]:
        cancellation = Cancellation()
        if not context.add_callback(cancellation.cancel):
            cancellation.cancel()
        try:
            caller = self._identify(rpc, metadata)
            with cancellation.as_current(), closing(Spool()) as spool:
                size = metadata.get(SIZE_KEY)
                self._transfers.receive(context, pieces, size, rpc.carries_models, spool)
                with self._gate.admit(rpc.title, spool.size, caller) as admission:
                    cancellation.check()
                    arguments = rpc.arguments(_parse(rpc, spool))
                    self._gate.access.check(_RULES[rpc.name], arguments)
                    yield arguments, admission
        except MeshdexError as error:
            _abort(context, error)

    def _identify(self, rpc: Rpc, metadata: dict[str, str]) -> Caller:
        return self._gate.access.identify(metadata.get("authorization", ""), _RULES[rpc.name])


def _parse(rpc: Rpc, spool: Spool) -> Message:
    try:
        with closing(spool):
            return rpc.request_type.FromString(spool.read())
    except DecodeError:
        raise InputError(f"the request is not a {rpc.request_type.__name__}") from None


def _with_heartbeats(responses: Iterator[Message], beat: Message | None) -> Iterator[Message]:
    """Proxies cut a stream that is idle. So in a pause, `beat` or the last response is repeated."""
    with ThreadPoolExecutor(1) as thread:
        while True:
            coming = thread.submit(copy_context().run, lambda: next(responses, None))
            while not wait([coming], HEARTBEAT_SECONDS).done:
                if beat is not None:
                    yield beat
            if (beat := coming.result()) is None:
                return
            yield beat


def _abort(context: grpc.ServicerContext, error: MeshdexError) -> NoReturn:
    status = status_of(error)
    details = str(error).encode(errors="replace")[:_MAX_DETAIL_BYTES].decode(errors="ignore")
    context.set_trailing_metadata(((ERROR_KEY, status.error.__name__),))
    context.abort(grpc.StatusCode[status.grpc], details)
    raise error
