"""Following renames and deletions, and what is kept of the shapes that went."""

from meshdex.engine.core import Core, page_size
from meshdex.messages import RemovedPage
from meshdex_index.catalog import removed, sync
from meshdex_index.values import FolderChanges, SyncPlan


class SyncCalls(Core):
    def plan_sync(self, collection: str, changes: FolderChanges) -> SyncPlan:
        return sync.plan(self.catalog, self.collection(collection).key, changes)

    def apply_sync(self, collection: str, changes: FolderChanges) -> SyncPlan:
        return sync.apply(self.catalog, self.collection(collection).key, changes)

    def list_removed(self, collection: str, after: str, limit: int) -> RemovedPage:
        size = page_size(limit)
        found = removed.page(self.catalog, self.collection(collection).key, after, size + 1)
        next_page = found[size - 1][0] if found[size:] else ""
        return RemovedPage([shape for _, shape in found[:size]], next_page)
