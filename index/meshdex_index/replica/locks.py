"""FAISS may be searched by many threads at once, but not while it is being changed."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class ReadWriteLock:
    """Many readers or one writer; a waiting writer goes before later readers. Not re-entrant."""

    def __init__(self) -> None:
        self._gate = threading.Lock()
        self._emptied = threading.Condition(threading.Lock())
        self._readers = 0

    @contextmanager
    def read(self) -> Iterator[None]:
        with self._gate, self._emptied:
            self._readers += 1
        try:
            yield
        finally:
            with self._emptied:
                self._readers -= 1
                self._emptied.notify()

    @contextmanager
    def write(self) -> Iterator[None]:
        with self._gate:
            with self._emptied:
                self._emptied.wait_for(lambda: not self._readers)
            yield
