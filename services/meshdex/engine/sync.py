"""Following renames and deletions, and what is kept of the shapes that went."""

from collections.abc import Iterator
from functools import partial

from meshdex.engine.core import MAX_PAGE, Core, fetch_page
from meshdex.messages import RemovedPage, ShapePage
from meshdex_index.catalog import removed, shapes, sync
from meshdex_index.chunking import chunks
from meshdex_index.metadata import storable
from meshdex_index.values import FolderChanges, SyncPlan


class SyncCalls(Core):
    def stream_folders(self, collection: str, folders: list[str]) -> Iterator[ShapePage]:
        key = self.collection(collection).key
        for slots in chunks(shapes.slots_in_folders(self.catalog, key, folders), MAX_PAGE):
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
        return RemovedPage([shape for _, shape in found], last[0] if last else "")
