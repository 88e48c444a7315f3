"""Every test in this folder runs against `open` and `connect`, on SQLite and on PostgreSQL."""

import contextlib
import functools
import uuid

import pytest

import meshdex
from meshdex.server.lifecycle import ServeOptions, Server
from meshdex_index.settings import Settings
from tests.servers import postgres_location


@pytest.fixture(
    scope="package", params=["open-sqlite", "connect-sqlite", "open-postgres", "connect-postgres"]
)
def opener(request, tmp_path_factory):
    """Opens a collection, by name, of one shared database."""
    folder = tmp_path_factory.mktemp("api")
    settings = {"db": str(folder / "api.meshdex")}
    if request.param.endswith("postgres"):
        settings = postgres_location(request.getfixturevalue("postgres"), folder)
    with contextlib.ExitStack() as stack:
        if request.param.startswith("open"):
            yield functools.partial(meshdex.open, **settings)
        else:
            server = stack.enter_context(Server(Settings(**settings), ServeOptions(port=0)))
            yield functools.partial(meshdex.connect, server.address)


@pytest.fixture
def shapes(opener):
    """An empty collection."""
    with opener(collection=uuid.uuid4().hex) as collection:
        yield collection


@pytest.fixture(scope="package")
def stocked(opener, library):
    """The library, with metadata. Tests must not change its shapes."""
    with opener(collection="stocked") as collection:
        collection.add(library)
        for number, shape_id in enumerate(collection.ids()):
            metadata = {
                "family": shape_id.split("/")[1],
                "number": number,
                "tags": ["even" if number % 2 == 0 else "odd", "all"],
                "made": f"2026-01-{1 + number % 28:02}",
            }
            collection.update(shape_id, metadata)
        yield collection
