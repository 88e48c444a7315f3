"""Two plates that differ by one hole, and a second page on a running server's engine."""

from contextlib import contextmanager

import meshdex
from meshdex.server.access import Access
from meshdex.server.gate import Gate
from meshdex.server.web.server import WebServer
from meshdex_shapes.generate.solids import circle, extrude
from meshdex_shapes.geometry.writing import stl_bytes

READ_KEY, WRITE_KEY = "reader-0123456789", "writer-0123456789"
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 700}
_OUTLINE = [(0, 0), (60, 0), (60, 20), (25, 20), (25, 45), (0, 45)]
PLATE = extrude(_OUTLINE, 8)
HOLED_PLATE = extrude(_OUTLINE, 8, [circle(3, centre=(45, 10))])


def model(name, mesh):
    return meshdex.ModelFile(name, stl_bytes(mesh))


@contextmanager
def another_page(server, keys=False, max_calls=64, tls=None, grace_seconds=0):
    gate = Gate(Access(server.engine.catalog, [READ_KEY] * keys, [WRITE_KEY] * keys), max_calls)
    web = WebServer(server.engine, gate, "127.0.0.1", 0, tls)
    try:
        yield web.url
    finally:
        web.stop(grace_seconds)
