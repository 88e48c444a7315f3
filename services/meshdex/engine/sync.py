"""Following renames and deletions, and what is kept of the shapes that went."""

from functools import partial

from meshdex.engine.core import Core, fetch_page
from meshdex.messages import RemovedPage
from meshdex_index.catalog import removed, sync
from meshdex_index.values import FolderChanges, SyncPlan


class SyncCalls(Core):
    def plan_sync(self, collection: str, changes: FolderChanges) -> SyncPlan:
        return sync.plan(self.catalog, self.collection(collection).key, changes)

    def apply_sync(self, collection: str, changes: FolderChanges) -> SyncPlan:
        return sync.apply(self.catalog, self.collection(collection).key, changes)

    def list_removed(self, collection: str, after: str, limit: int) -> RemovedPage:
        key = self.collection(collection).key
        found, last = fetch_page(partial(removed.page, self.catalog, key, after), limit)
        return RemovedPage([shape for _, shape in found], last[0] if last else "")
