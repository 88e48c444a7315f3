"""Background work that keeps a growing collection fast: fitting, rebuilding and snapshots."""

import math

import numpy as np

from meshdex_index.catalog import fits
from meshdex_index.database import SNAPSHOT_FROM
from meshdex_index.replica.replica import Replica, blank_index, latest_fit
from meshdex_index.replica.vectors import fit_centroids, save_snapshot
from meshdex_index.search.methods import METHODS, Method

FIT_FROM = 40_000  # below this, a flat scan of the shortlist vectors costs less than the rerank
REFIT_GROWTH = 3
_SAMPLES_PER_LIST = 40
_CACHED_AT_ONCE = 1000


def prepare(replica: Replica) -> None:
    """Load the default method's index, and maintain it."""
    with replica.current(METHODS["best"]):
        pass
    maintain(replica)


def maintain(replica: Replica) -> None:
    """Bring each loaded index into its best form. Searches go on meanwhile."""
    replica.follow()
    for method in list(replica.indexes):
        if method.metric == "bytes":
            _refit(replica, method)
        _shed_removed(replica, method)
        if method.metric == "bytes":
            _cache_records(replica, method)
        _snapshot(replica, method)


def _refit(replica: Replica, method: Method) -> None:
    catalog, descriptor = replica.database.catalog, method.descriptor
    with replica.current(method):
        slots = np.flatnonzero(replica.selection(method, {}, None).mask)
    active = latest_fit(replica.fits, method, active=True)
    due = len(slots) >= (REFIT_GROWTH * active.shapes if active else FIT_FROM)
    if due and latest_fit(replica.fits, method, active=False) is None:
        lists = int(4 * math.sqrt(len(slots)))
        sample = np.random.default_rng(0).permutation(slots)[: lists * _SAMPLES_PER_LIST]
        vectors = np.concatenate([run for _, run in replica.fetch(descriptor, np.sort(sample))])
        centroids = fit_centroids(vectors, min(lists, len(vectors))).tobytes()
        with catalog.write() as writer:
            fits.announce(
                writer,
                replica.collection,
                descriptor.name,
                descriptor.version,
                len(slots),
                centroids,
            )
        replica.follow()
    # Every server sees the announcement and builds too, so all are about ready when one is.
    if announced := latest_fit(replica.fits, method, active=False):
        replica.prepare(method, announced)
        with catalog.write() as writer:
            fits.activate(writer, replica.collection, announced)
        replica.follow()


def _shed_removed(replica: Replica, method: Method) -> None:
    if len(replica.indexes[method]) > 2 * len(replica.table) + SNAPSHOT_FROM:
        fit = latest_fit(replica.fits, method, active=True)
        replica.swap(method, fit, replica.build(method, fit, blank_index(method, fit)))
        for descriptor in method.query_descriptors if method.metric == "bytes" else ():
            replica.cache(descriptor).discard()


def _cache_records(replica: Replica, method: Method) -> None:
    """Map each new shape's rerank data before a search has to wait for the catalog."""
    with replica.lock.reading():
        index = replica.indexes[method]
        start, index.cached = index.cached, replica.table.next_slot
        slots = start + np.flatnonzero(replica.selection(method, {}, None).mask[start:])
    for first in range(0, len(slots), _CACHED_AT_ONCE):
        for descriptor in method.query_descriptors:
            replica.records(descriptor, slots[first : first + _CACHED_AT_ONCE])


def _snapshot(replica: Replica, method: Method) -> None:
    with replica.lock.reading():
        index = replica.indexes[method]
        if len(index) - index.saved < max(SNAPSHOT_FROM, len(index) // 10):
            return
        path = replica.snapshot_path(method, latest_fit(replica.fits, method, active=True))
        snapshot = index.snapshot(replica.table)
    save_snapshot(path, snapshot)
    for older in set(path.parent.glob(f"{method.name}.*.npz")) - {path}:
        older.unlink(missing_ok=True)
