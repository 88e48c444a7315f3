import pytest

from meshdex_shapes.deep import DEFAULT_MODEL
from meshdex_shapes.deep.model import pinned


@pytest.fixture(scope="session")
def model():
    return pinned(DEFAULT_MODEL)
