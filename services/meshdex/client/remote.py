"""A `Service` on the other side of a gRPC channel."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import grpc

from meshdex.codec import ERROR_KEY, MESSAGE_SIZE_OPTIONS, RPCS, Rpc
from meshdex.statuses import STATUSES
from meshdex_shapes.errors import InputError, MeshdexError, UnavailableError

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
        self._closed = False
        self._metadata = [("authorization", f"Bearer {api_key}")] if api_key else None
        if tls:
            authority = None if tls is True else Path(tls).read_bytes()
            credentials = grpc.ssl_channel_credentials(authority)
            self._channel = grpc.secure_channel(address, credentials, _OPTIONS)
        else:
            self._channel = grpc.insecure_channel(address, _OPTIONS)
        for rpc in RPCS.values():
            setattr(self, rpc.name, self._method(rpc))

    def close(self) -> None:
        self._closed = True
        self._channel.close()

    def _method(self, rpc: Rpc) -> Callable[..., Any]:
        kind = self._channel.unary_stream if rpc.streams else self._channel.unary_unary
        stub = kind(rpc.path, rpc.request_type.SerializeToString, rpc.response_type.FromString)

        def call(*arguments: Any) -> Any:
            if self._closed:
                raise UnavailableError("the connection has been closed")
            request = rpc.request(dict(zip(rpc.parameters, arguments, strict=True)))
            if rpc.streams:
                return self._stream(rpc, stub(request, metadata=self._metadata))
            try:
                return rpc.result(stub(request, timeout=self._timeout, metadata=self._metadata))
            except grpc.RpcError as error:
                raise self._translate_error(error) from None

        return call

    def _stream(self, rpc: Rpc, responses: Any) -> Iterator[Any]:
        try:
            yield from map(rpc.result, responses)
        except grpc.RpcError as error:
            raise self._translate_error(error) from None
        finally:
            responses.cancel()

    def _translate_error(self, error: Any) -> MeshdexError:
        named = dict(error.trailing_metadata() or ()).get(ERROR_KEY)
        for status in STATUSES:
            if status.error.__name__ == named:
                return status.error(error.details())
        code = error.code().name
        kind = next((status.error for status in STATUSES if status.grpc == code), UnavailableError)
        return kind(f"no answer from a meshdex server at {self._address}: {error.details()}")
