"""Serves the page from a background thread."""

import asyncio
import contextlib
import ipaddress
import socket
import threading
from pathlib import Path

import uvicorn

from meshdex.addresses import with_port
from meshdex.engine import Engine
from meshdex.server.gate import Gate
from meshdex.server.web.app import create_app
from meshdex_shapes.errors import UnavailableError


class _Uvicorn(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Closing TLS waits for the client's answer, which an idle client never sends. So each
        connection that is done stops listening. What it has yet to write still goes out."""
        transports = [connection.transport for connection in self.server_state.connections]
        wires = {transport: transport.get_extra_info("socket") for transport in transports}
        draining = asyncio.create_task(super().shutdown(sockets))
        while not draining.done():
            await asyncio.wait([draining], timeout=0.05)
            for transport, wire in wires.items():
                if wire and transport.is_closing():
                    with contextlib.suppress(OSError):
                        wire.shutdown(socket.SHUT_RD)
        draining.result()


class WebServer:
    def __init__(
        self, engine: Engine, gate: Gate, host: str, port: int, tls: tuple[Path, Path] | None
    ) -> None:
        """`tls` is the certificate chain and its private key. A port of 0 takes any free one."""
        certificate, key = tls or (None, None)
        config = uvicorn.Config(
            create_app(engine, gate),
            ssl_certfile=certificate,
            ssl_keyfile=key,
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
        )
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            config.load()
            listener = socket.create_server((host, port), family=family)
        except OSError as error:
            raise UnavailableError(
                f"cannot serve the page on {with_port(host, port)}: {error}"
            ) from None
        # Connections inherit this. Without it, each small answer waits for a delayed ACK.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = with_port(_reachable(host), listener.getsockname()[1])
        self.url = f"{'https' if tls else 'http'}://{address}/"
        self._server = _Uvicorn(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def stop(self, grace_seconds: float) -> None:
        """Take no new calls, and cancel those that outlast the grace."""
        self._server.config.timeout_graceful_shutdown = grace_seconds  # type: ignore[assignment]
        self._server.should_exit = True
        self._thread.join()


def _reachable(host: str) -> str:
    """Browsers refuse to open the address that stands for all of a machine's."""
    with contextlib.suppress(ValueError):
        if ipaddress.ip_address(host).is_unspecified:
            return "localhost"
    return host
