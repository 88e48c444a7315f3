"""The shortlist's vectors, as programs outside take them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.catalog.records import ShapeRecord
from meshdex_index.replica.replica import Replica
from meshdex_index.search.graph_method import GraphMethod
from meshdex_index.search.methods import method_named
from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.errors import ConflictError, InputError


def graph_method(name: str, collection: CollectionRecord) -> GraphMethod:
    """The papers' methods have no vectors whose cosine means anything, and no neighbourhoods."""
    method = method_named(name)
    if not isinstance(method, GraphMethod):
        raise InputError(f"the method {method.name} only searches: choose best or deep")
    method.check_offered(collection)
    return method


def vector_descriptor(method: GraphMethod) -> Descriptor:
    assert method.index
    return method.index.descriptor


def stored_vectors(
    replica: Replica, method: GraphMethod, rows: Sequence[ShapeRecord]
) -> NDArray[np.float32]:
    """(n, d) for n shapes, read from the catalog so that no index need be loaded."""
    descriptor, slots = vector_descriptor(method), np.array([row.slot for row in rows], np.int64)
    runs = replica.fetch(descriptor, slots)
    found = {
        slot: vector
        for run, stored in runs
        for slot, vector in zip(run.tolist(), stored, strict=True)
    }
    for row in rows:
        if row.slot not in found:
            raise lacks_descriptor(row.id, method)
    return unit_rows(np.reshape([found[row.slot] for row in rows], (-1, descriptor.length)))


def unit_rows(stored: np.ndarray) -> NDArray[np.float32]:
    vectors = stored.astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def lacks_descriptor(shape_id: str, method: GraphMethod) -> ConflictError:
    return ConflictError(
        f"{shape_id} has no current descriptor for {method.name}: let its job finish, or run "
        "`meshdex reindex`"
    )
