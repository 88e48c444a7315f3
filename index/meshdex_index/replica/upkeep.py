"""Background work that keeps a growing collection fast: fitting, rebuilding and snapshots."""

import contextlib
import math

import numpy as np

from meshdex_index.catalog import fits
from meshdex_index.replica import SNAPSHOT_FROM
from meshdex_index.replica.index_spec import IndexSpec, Metric
from meshdex_index.replica.replica import Replica, blank_index, latest_fit
from meshdex_index.replica.vectors import VectorIndex, fit_centroids, save_snapshot

FIT_FROM = 40_000  # below this, a flat scan of the shortlist vectors costs less than the rerank
REFIT_GROWTH = 3
_SAMPLES_PER_LIST = 40
_CACHED_AT_ONCE = 1000


def prepare(replica: Replica, spec: IndexSpec) -> None:
    """Load an index, and maintain it."""
    with replica.view(spec):
        pass
    maintain(replica)


def maintain(replica: Replica) -> None:
    """Bring each loaded index into its best form. Searches go on meanwhile."""
    replica.follow()
    for spec in list(replica.indexes):
        if spec.metric is Metric.L2_OF_BYTES:
            _refit(replica, spec)
        _shed_removed(replica, spec)
        if spec.metric is not Metric.SHARED_HOLES:
            _cache_records(replica, spec)
            _snapshot(replica, spec)


def _refit(replica: Replica, spec: IndexSpec) -> None:
    catalog, descriptor = replica.catalog, spec.descriptor
    with replica.view(spec) as view:
        slots = view.selection.slots
    active = latest_fit(replica.fits, spec, active=True)
    due = len(slots) >= (REFIT_GROWTH * active.shapes if active else FIT_FROM)
    if due and latest_fit(replica.fits, spec, active=False) is None:
        lists = int(4 * math.sqrt(len(slots)))
        sample = np.random.default_rng(0).permutation(slots)[: lists * _SAMPLES_PER_LIST]
        stored = np.concatenate([run for _, run in replica.fetch(descriptor, np.sort(sample))])
        vectors = spec.vectors(stored).reshape(-1, spec.layout[1])
        centroids = fit_centroids(vectors, min(lists, len(vectors))).tobytes()
        fitted = descriptor.name, descriptor.version, len(slots), centroids
        fits.announce(catalog, replica.collection, *fitted)
        replica.follow()
    # Every server sees the announcement and builds too, so all are about ready when one is.
    if announced := latest_fit(replica.fits, spec, active=False):
        replica.prepare(spec, announced)
        fits.activate(catalog, replica.collection, announced)
        replica.follow()


def _shed_removed(replica: Replica, spec: IndexSpec) -> None:
    if len(replica.indexes[spec]) > 2 * len(replica.table) + SNAPSHOT_FROM:
        fit = latest_fit(replica.fits, spec, active=True)
        replica.swap(spec, fit, replica.build(spec, fit, blank_index(spec, fit)))
        for descriptor in spec.mapped:
            replica.cache(descriptor).discard()


def _cache_records(replica: Replica, spec: IndexSpec) -> None:
    """Map each new shape's rerank data before a search has to wait for the catalog."""
    with replica.view(spec, follow=False) as view:
        index = replica.indexes[spec]
        assert isinstance(index, VectorIndex)
        start, index.cached = index.cached, replica.table.next_slot
        slots = start + np.flatnonzero(view.selection.mask[start:])
    for first in range(0, len(slots), _CACHED_AT_ONCE):
        for descriptor in spec.mapped:
            replica.records(descriptor, slots[first : first + _CACHED_AT_ONCE])


def _snapshot(replica: Replica, spec: IndexSpec) -> None:
    with replica.lock.read():
        index = replica.indexes[spec]
        assert isinstance(index, VectorIndex)
        if len(index) - index.saved < max(SNAPSHOT_FROM, len(index) // 10):
            return
        path = replica.snapshot_path(spec, latest_fit(replica.fits, spec, active=True))
        snapshot = index.snapshot(replica.table)
    save_snapshot(path, snapshot)
    for older in set(path.parent.glob(f"{spec.name}.*.npz")) - {path}:
        with contextlib.suppress(OSError):  # gone already, or on Windows still being read
            older.unlink()
