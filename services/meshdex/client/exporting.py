"""Gathers a collection's vectors, a page at a time."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from meshdex.client.arguments import Tally
from meshdex.pages import every_page
from meshdex.service import Service
from meshdex_index.values import Filter, Shape


def gather_vectors[Row](
    service: Service,
    collection: str,
    where: Filter | None,
    method: str,
    keep: Callable[[Shape], Row],
    progress: Tally | None,
) -> tuple[list[Row], NDArray[np.float32]]:
    """What `keep` takes from each of n shapes, and their (n, d) vectors."""
    rows: list[Row] = []
    runs = []
    for page in every_page(partial(service.list_vectors, collection, where, method)):
        rows += map(keep, page.shapes)
        runs.append(np.array(page.values, np.float32).reshape(-1, page.dimensions))
        if progress:
            progress(len(rows))
    return rows, np.concatenate(runs)
