"""Serves a `Service` over gRPC, with standard health checks and reflection."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NoReturn

import grpc
from google.protobuf.message import Message
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from meshdex.addresses import with_port
from meshdex.codec import ERROR_KEY, MESSAGE_SIZE_OPTIONS, RPCS, SERVICE, Rpc
from meshdex.server.gate import Gate
from meshdex.service import Service
from meshdex.statuses import status_of
from meshdex_shapes.errors import AccessError, MeshdexError, UnavailableError
from meshdex_workers.cancellation import Cancellation

_SPARE_THREADS = 16  # for health checks and for refusing calls
_MAX_DETAIL_BYTES = 2000  # it travels percent-encoded in a header, and clients allow 8 KB


class GrpcServer:
    def __init__(
        self, service: Service, gate: Gate, host: str, port: int, tls: tuple[bytes, bytes] | None
    ) -> None:
        """`tls` is the private key and the certificate chain, as PEM."""
        self._server = grpc.server(
            ThreadPoolExecutor(gate.max_calls + _SPARE_THREADS),
            handlers=[_Router(service, gate)],
            options=[*MESSAGE_SIZE_OPTIONS, ("grpc.so_reuseport", 0)],
            maximum_concurrent_rpcs=gate.max_calls + _SPARE_THREADS,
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

    def set_ready(self, ready: bool) -> None:
        """The unnamed health service says that the process lives; ours, that it can answer."""
        answer = health_pb2.HealthCheckResponse
        self._health.set(SERVICE.full_name, answer.SERVING if ready else answer.NOT_SERVING)

    def stop(self, grace_seconds: float) -> None:
        self._health.enter_graceful_shutdown()
        self._server.stop(grace_seconds).wait()


class _Router(grpc.GenericRpcHandler):
    def __init__(self, service: Service, gate: Gate) -> None:
        self._gate = gate
        self._routes = {rpc.path: (rpc, _handler(service, gate, rpc)) for rpc in RPCS.values()}

    def service(self, details: Any) -> Any:
        if details.method not in self._routes:
            return None
        rpc, handler = self._routes[details.method]
        try:
            key = dict(details.invocation_metadata).get("authorization", "")
            self._gate.authorize(key, rpc.writes)
        except AccessError as error:
            refusal = error
            # A streaming handler, so that a stranger's upload is never read into memory.
            return grpc.stream_stream_rpc_method_handler(
                lambda _, context: _abort(context, refusal)
            )
        return handler


def _handler(service: Service, gate: Gate, rpc: Rpc) -> Any:
    method = getattr(service, rpc.name)

    @contextmanager
    def answering(context: grpc.ServicerContext) -> Iterator[None]:
        cancellation = Cancellation()
        if not context.add_callback(cancellation.cancel):
            cancellation.cancel()
        try:
            with gate.admit(rpc.title), cancellation.as_current():
                cancellation.check()
                yield
        except MeshdexError as error:
            _abort(context, error)

    def answer(request: Message, context: grpc.ServicerContext) -> Message:
        with answering(context):
            return rpc.response(method(**rpc.arguments(request)))

    def stream(request: Message, context: grpc.ServicerContext) -> Iterator[Message]:
        with answering(context):
            yield from map(rpc.response, method(**rpc.arguments(request)))

    coders = (rpc.request_type.FromString, rpc.response_type.SerializeToString)
    if rpc.streams:
        return grpc.unary_stream_rpc_method_handler(stream, *coders)
    return grpc.unary_unary_rpc_method_handler(answer, *coders)


def _abort(context: grpc.ServicerContext, error: MeshdexError) -> NoReturn:
    status = status_of(error)
    details = str(error).encode(errors="replace")[:_MAX_DETAIL_BYTES].decode(errors="ignore")
    context.set_trailing_metadata(((ERROR_KEY, status.error.__name__),))
    context.abort(grpc.StatusCode[status.grpc], details)
    raise error
