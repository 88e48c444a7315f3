import pytest

from benchmarks import datasets


@pytest.fixture(scope="session")
def dataset():
    """Maps a public data set's name to its folder, or skips the test."""

    def folder(name):
        try:
            return datasets.dataset(name)
        except FileNotFoundError as error:
            pytest.skip(str(error))

    return folder
