"""A server's peak memory under twelve searches at once with a 95 MB file, by kind of client."""

import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import psutil
import requests

import meshdex
from meshdex.codec import RPCS
from meshdex_shapes.geometry.writing import stl_bytes
from tests.models import generated
from tests.servers import free_port, meshdex_process

SEARCHES, FILE_BYTES = 12, 95_000_000


def peak_bytes(server: psutil.Process, search: Callable[[], object]) -> int:
    """Of the server's own process. Each of its `--workers` children holds one file besides."""
    peak = 0
    with ThreadPoolExecutor(SEARCHES) as threads:
        answers = [threads.submit(search) for _ in range(SEARCHES)]
        while not all(answer.done() for answer in answers):
            peak = max(peak, server.memory_info().rss)
            time.sleep(0.005)
    assert all(answer.result() for answer in answers)
    return peak


def measure(client: str, folder: Path) -> tuple[int, int]:
    """The resident bytes at rest, and at the peak."""
    mesh, port, web_port = generated(1)[0].mesh, free_port(), free_port()
    content = stl_bytes(mesh)
    content += os.urandom(FILE_BYTES - len(content))  # only the size matters to the server
    request = RPCS["search"].request_type(file={"name": "a.stl", "content": content})
    flags = ["--db", folder / "db", "--port", port, "--web", "--web-port", web_port, "--workers", 1]
    with (
        meshdex_process(folder, "serve", *flags).wait_for("Serving") as process,
        meshdex.connect(f"127.0.0.1:{port}") as shapes,
        grpc.insecure_channel(f"127.0.0.1:{port}") as channel,
    ):
        shapes.add(mesh, id="a")
        shapes.search(mesh)
        search, sent = channel.unary_unary(RPCS["search"].path), request.SerializeToString()
        searches = {
            "meshdex": lambda: shapes.search(meshdex.ModelFile("a.stl", content)),
            "generated": lambda: search(sent),
            "page": lambda: (
                requests.post(
                    f"http://127.0.0.1:{web_port}/api/search", files={"file": ("a.stl", content)}
                ).ok
            ),
        }
        server = psutil.Process(process.popen.pid)
        return server.memory_info().rss, peak_bytes(server, searches[client])


def main() -> None:
    for client in ("meshdex", "generated", "page"):
        with tempfile.TemporaryDirectory() as folder:
            rest, peak = measure(client, Path(folder))
        print(f"{client} client: {rest / 1e9:.2f} GB at rest, {peak / 1e9:.2f} GB at the peak")


if __name__ == "__main__":
    main()
