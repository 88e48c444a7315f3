import pytest

from meshdex_shapes.deep import DEFAULT_MODEL
from meshdex_shapes.deep.model import pin_model


@pytest.fixture(scope="session")
def model():
    return pin_model(DEFAULT_MODEL)
