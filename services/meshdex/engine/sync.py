"""Following renames and deletions, and what is kept of removed and replaced shapes."""

from collections.abc import Iterator
from functools import partial

from meshdex.engine.shapes import ShapeCalls
from meshdex.messages import RemovedPage, ShapePage
from meshdex.pages import PAGE_SIZE, fetch_page
from meshdex_index.catalog import earlier_versions, removed, shapes, sync
from meshdex_index.chunking import chunks
from meshdex_index.metadata import storable
from meshdex_index.values import FolderChanges, Job, RemovedShape, SyncPlan
from meshdex_shapes.errors import InputError


class SyncCalls(ShapeCalls):
    def stream_folders(self, collection: str, folders: list[str]) -> Iterator[ShapePage]:
        key = self.collection(collection).key
        for slots in chunks(shapes.slots_in_folders(self.catalog, key, folders), PAGE_SIZE):
            rows = shapes.find(self.catalog, key, "slot", slots)
            yield ShapePage([shapes.as_shape(row) for row in rows], "")

    def list_sources(self, collection: str, contents: list[str]) -> list[str]:
        key, contents = self.collection(collection).key, [*map(storable, contents)]
        return sorted({row.source for row in shapes.find(self.catalog, key, "sha256", contents)})

    def plan_sync(self, collection: str, changes: FolderChanges) -> SyncPlan:
        return sync.plan(self.catalog, self.collection(collection).key, changes)

    def apply_sync(self, collection: str, changes: FolderChanges) -> SyncPlan:
        return sync.apply(self.catalog, self.collection(collection).key, changes)

    def list_removed(self, collection: str, after: str, limit: int) -> RemovedPage:
        key = self.collection(collection).key
        found, last = fetch_page(partial(removed.page, self.catalog, key, after), limit)
        return RemovedPage(found, last.key if last else "")

    def list_versions(self, collection: str, id: str) -> list[RemovedShape]:
        return earlier_versions.of_shape(self.catalog, self.collection(collection).key, id)

    def revert_shape(self, collection: str, id: str, key: str) -> Job:
        self.runner.check()
        job = earlier_versions.revert(self.catalog, self.collection(collection).key, id, key)
        return self._announce(job)

    def purge_shapes(self, collection: str, ids: list[str], everything: bool) -> int:
        if bool(ids) == everything:
            raise InputError("name either what to purge, or everything")
        key, delay = self.collection(collection).key, self.database.settings.keep_unused_seconds
        purged = earlier_versions.purge(self.catalog, key, ids, everything, delay)
        self._tidy()
        return purged
