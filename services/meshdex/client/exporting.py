"""Gathers a collection's vectors, a page at a time."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from meshdex.messages import VectorPage
from meshdex.service import Service
from meshdex_index.values import Filter, Shape

Row = TypeVar("Row")


def gather_vectors(
    service: Service,
    collection: str,
    where: Filter | None,
    method: str,
    keep: Callable[[Shape], Row],
) -> tuple[list[Row], NDArray[np.float32]]:
    """What `keep` takes from each of n shapes, and their (n, d) vectors."""
    rows: list[Row] = []
    runs = []
    page: VectorPage | None = None
    while page is None or page.next:
        page = service.list_vectors(collection, where, method, page.next if page else "", 1000)
        rows += map(keep, page.shapes)
        runs.append(np.array(page.values, np.float32).reshape(-1, page.dimensions))
    return rows, np.concatenate(runs)
