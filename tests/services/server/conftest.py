import contextlib

import pytest

import meshdex
from meshdex.server.lifecycle import ServeOptions, Server
from meshdex_index.settings import Settings
from tests.models import generated


@pytest.fixture
def serve(tmp_path):
    """Starts a server with the shapes "a" and "b"."""
    with contextlib.ExitStack() as stack:

        def start(**options):
            options = ServeOptions(port=0, web_port=0, **options)
            server = stack.enter_context(Server(Settings(db=str(tmp_path / "db")), options))
            with meshdex.connect(server.address) as shapes:
                for name, shape in zip("ab", generated(2), strict=True):
                    shapes.add(shape.mesh, id=name)
            return server

        yield start
