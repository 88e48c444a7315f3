import os

import pytest

from benchmarks import datasets
from tests.browsers import chromium
from tests.models import write_library
from tests.servers import Postgres, Redis, postgres_location

LONGEST = ("test_faults.py", "test_deploy.py", "test_docs.py")


def pytest_collection_modifyitems(items):
    """The longest go first, or one worker would run them at the end while the others idle."""
    items.sort(key=lambda item: item.path.name not in LONGEST)


@pytest.fixture(scope="session")
def dataset():
    """Maps a public data set's name to its folder, or skips the test."""

    def folder(name):
        try:
            return datasets.dataset(name)
        except FileNotFoundError as error:
            pytest.skip(str(error))

    return folder


@pytest.fixture(scope="session", autouse=True)
def _no_settings_from_outside():
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("MESHDEX_"):
                patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    """The settings of a new database, on each kind of catalog."""
    if request.param == "sqlite":
        return {"db": str(tmp_path / "test.meshdex")}
    return postgres_location(request.getfixturevalue("postgres"), tmp_path)


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    """A folder of 64 generated shapes, four of each family. Tests must not change it."""
    return write_library(tmp_path_factory.mktemp("library") / "models", 64)


@pytest.fixture(scope="session")
def browser():
    with chromium() as browser:
        yield browser
