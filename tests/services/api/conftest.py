"""Each test in this folder runs in this process on SQLite, and through a server on PostgreSQL."""

import contextlib
import functools
import uuid

import pytest

import meshdex
from meshdex.client import watch
from meshdex.server.lifecycle import ServeOptions, Server
from meshdex_index.settings import Settings
from tests.servers import postgres_location


@pytest.fixture(scope="session")
def embedded(tmp_path_factory):
    return functools.partial(meshdex.open, tmp_path_factory.mktemp("api") / "api.meshdex")


@pytest.fixture(scope="session")
def served(postgres, tmp_path_factory):
    settings = Settings(**postgres_location(postgres, tmp_path_factory.mktemp("api")))
    with Server(settings, ServeOptions(port=0)) as server:
        yield functools.partial(meshdex.connect, server.address)


@pytest.fixture(params=["embedded", "served"])
def opener(request):
    """Opens a collection, by name, of one shared database."""
    return request.getfixturevalue(request.param)


@pytest.fixture(autouse=True)
def _brisk_watching(monkeypatch):
    monkeypatch.setattr(watch, "_LEAST_PAUSE_SECONDS", 0.02)


@pytest.fixture
def shapes(opener):
    """An empty collection."""
    with opener(collection=uuid.uuid4().hex) as collection:
        yield collection


@pytest.fixture
def stocked(opener, _stock):
    """The library, with metadata. Tests must not change its shapes."""
    return _stock(opener)


@pytest.fixture(scope="session")
def _stock(library):
    """Fills the collection "stocked" of each database, once."""

    @functools.cache
    def stock(opener):
        collection = opened.enter_context(opener(collection="stocked"))
        collection.add(library)
        for number, shape_id in enumerate(collection.ids()):
            metadata = {
                "family": shape_id.split("/")[1],
                "number": number,
                "tags": ["even" if number % 2 == 0 else "odd", "all"],
                "made": f"2026-01-{1 + number % 28:02}",
            }
            collection.update(shape_id, metadata)
        return collection

    with contextlib.ExitStack() as opened:
        yield stock
