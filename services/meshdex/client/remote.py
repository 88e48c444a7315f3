"""A `Service` on the other side of a gRPC channel."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import grpc

from meshdex import submission
from meshdex.codec import ERROR_KEY, MESSAGE_SIZE_OPTIONS, RPCS, SIZE_KEY, Rpc
from meshdex.messages import AddReport
from meshdex.service import Service
from meshdex.statuses import STATUSES
from meshdex_index.values import Job
from meshdex_shapes.errors import InputError, MeshdexError, UnavailableError
from meshdex_workers.sandbox.model_inputs import ModelFile

OUTAGE_SECONDS = 60.0  # how long a broken watch tries to resume
_RETRY_SECONDS = 0.25
_UPLOAD_PIECE_BYTES = 1 << 19
_OPTIONS = [
    *MESSAGE_SIZE_OPTIONS,
    ("grpc.max_reconnect_backoff_ms", 1000),  # by default, up to two minutes after an outage
    # Ends a call to a host that has vanished. Servers and proxies allow a ping in five minutes.
    ("grpc.keepalive_time_ms", 330_000),
    ("grpc.keepalive_timeout_ms", 120_000),  # also how long a stalled upload may take
    ("grpc.http2.max_pings_without_data", 0),
]


class Client:
    """Has a method for each RPC, with the signature of its namesake in `Service`."""

    def __init__(self, address: str, api_key: str, tls: bool | str, timeout: float | None) -> None:
        if not (api_key.isascii() and api_key.isprintable()):
            raise InputError("an API key has only printable ASCII characters")
        self._address = address
        self._timeout = timeout
        self._closed = self._has_answered = False
        self._metadata = [("authorization", f"Bearer {api_key}")] if api_key else []
        if tls:
            authority = None if tls is True else Path(tls).read_bytes()
            credentials = grpc.ssl_channel_credentials(authority)
            self._channel = grpc.secure_channel(address, credentials, _OPTIONS)
        else:
            self._channel = grpc.insecure_channel(address, _OPTIONS)
        self._calls = {name: self._method(rpc) for name, rpc in RPCS.items()}
        for name, call in self._calls.items():
            if not hasattr(self, name):
                setattr(self, name, call)

    def add(self, *arguments: Any) -> AddReport:
        """Unlike the RPC `Add`, this is never silent for long, and outlasts a cut connection."""
        *given, detach = arguments
        *_, stored = self._calls["stream_add"](*given, True)
        return stored if detach else submission.wait(cast(Service, self), stored.job)

    def get_file(self, collection: str, id: str) -> ModelFile:
        pieces = list(self._calls["stream_file"](collection, id))
        return replace(pieces[0], content=b"".join(piece.content for piece in pieces))

    def watch_job(self, job: str) -> Iterator[Job]:
        """The job goes on whatever happens to the stream, so a broken one is opened again."""
        shown, heard = None, time.monotonic()
        while True:
            try:
                for latest in self._calls["watch_job"](job):
                    if latest != shown:
                        yield (shown := latest)
                    heard = time.monotonic()
                return
            except UnavailableError as error:
                if self._closed or not self._has_answered:
                    raise
                if time.monotonic() - heard > OUTAGE_SECONDS:
                    raise type(error)(f"{error}. Job {job} goes on: watch it again") from None
                time.sleep(_RETRY_SECONDS)

    def close(self) -> None:
        self._closed = True
        self._channel.close()

    def _method(self, rpc: Rpc) -> Callable[..., Any]:
        channel, decode = self._channel, rpc.response_type.FromString
        whole = (channel.unary_stream if rpc.streams else channel.unary_unary)(
            rpc.path, response_deserializer=decode
        )
        in_pieces = (channel.stream_stream if rpc.streams else channel.stream_unary)(
            rpc.path, response_deserializer=decode
        )
        timeout = None if rpc.name == "watch_job" else self._timeout

        def send(request: bytes) -> Any:
            metadata = [*self._metadata, (SIZE_KEY, str(len(request)))]
            if len(request) <= _UPLOAD_PIECE_BYTES:
                return whole(request, timeout=timeout, metadata=metadata)
            return in_pieces(_pieces(request), timeout=timeout, metadata=metadata)

        def call(*arguments: Any) -> Any:
            if self._closed:
                raise UnavailableError("the connection has been closed")
            values = dict(zip(rpc.parameters, arguments, strict=True))
            try:
                answer = send(rpc.request(values).SerializeToString())
            except grpc.RpcError as error:
                raise self._translate_error(error) from None
            return self._stream(rpc, answer) if rpc.streams else self._result(rpc, answer)

        return call

    def _result(self, rpc: Rpc, response: Any) -> Any:
        self._has_answered = True
        return rpc.result(response)

    def _stream(self, rpc: Rpc, responses: Any) -> Iterator[Any]:
        try:
            yield from (self._result(rpc, response) for response in responses)
        except grpc.RpcError as error:
            raise self._translate_error(error) from None
        finally:
            responses.cancel()

    def _translate_error(self, error: Any) -> MeshdexError:
        named = dict(error.trailing_metadata() or ()).get(ERROR_KEY)
        for status in STATUSES:
            if status.error.__name__ == named:
                return status.error(error.details())
        # Not the server's own error. A proxy that resets a stream shows as INTERNAL.
        code = error.code().name.replace("INTERNAL", "UNAVAILABLE")
        kind = next((status.error for status in STATUSES if status.grpc == code), UnavailableError)
        return kind(f"no answer from a meshdex server at {self._address}: {error.details()}")


def _pieces(request: bytes) -> Iterator[bytes]:
    """Small enough that the server sees progress on a slow link."""
    for start in range(0, len(request), _UPLOAD_PIECE_BYTES):
        yield request[start : start + _UPLOAD_PIECE_BYTES]
