"""Clients and proxies that misbehave as those on a real network do."""

import contextlib
import select
import socket
import threading
from http.client import HTTPConnection
from urllib.parse import urlsplit

import grpc

from meshdex.codec import RPCS, SIZE_KEY


@contextlib.contextmanager
def stalled_posts(url, count):
    """Uploads to the page that stop after a part of their body."""
    with contextlib.ExitStack() as stack:
        connections = [HTTPConnection(urlsplit(url).netloc, timeout=60) for _ in range(count)]
        for connection in connections:
            stack.callback(connection.close)
            connection.request("POST", "/api/search", b"{", {"content-length": "95000000"})
        yield connections


@contextlib.contextmanager
def stalled_rpcs(address, count, states_size):
    """Searches whose request never comes, or if `states_size`, stops after its first piece."""
    ended = threading.Event()

    def pieces():
        yield from [b"x"] * states_size
        ended.wait()

    with grpc.insecure_channel(address) as channel:
        search = channel.stream_unary(RPCS["search"].path)
        metadata = [(SIZE_KEY, "95000000")] * states_size
        calls = [search.future(pieces(), metadata=metadata) for _ in range(count)]
        try:
            yield calls
        finally:
            ended.set()


class Proxy:
    """Relays TCP to a loopback address. It cuts a connection that has been silent for
    `idle_seconds`, and passes on no more than `max_upload` bytes from each client."""

    def __init__(self, target, idle_seconds=None, max_upload=float("inf")):
        self._port = int(target.rpartition(":")[2])
        self._idle_seconds, self._max_upload = idle_seconds, max_upload
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._clients = []
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    @property
    def connections(self):
        return len(self._clients)

    def cut(self):
        for client in list(self._clients):
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                self._clients.append(client := self._listener.accept()[0])
                threading.Thread(target=self._relay, args=(client,), daemon=True).start()

    def _relay(self, client):
        with (
            contextlib.suppress(OSError),
            client,
            socket.create_connection(("127.0.0.1", self._port)) as server,
        ):
            uploaded = 0
            while ready := select.select([client, server], [], [], self._idle_seconds)[0]:
                if not (data := ready[0].recv(1 << 16)):
                    return
                if ready[0] is server:
                    client.sendall(data)
                elif (uploaded := uploaded + len(data)) <= self._max_upload:
                    server.sendall(data)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(OSError):  # only Linux needs this to end `accept`, or allows it
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()
