"""What an operator does: keys, limits, and reading the record of writes."""

import contextlib

from meshdex.engine.core import Core
from meshdex.pages import page_size
from meshdex_index.admin_values import Key, Usage, Write
from meshdex_index.catalog import history, keys, limits
from meshdex_index.chunking import chunks


class OperationCalls(Core):
    def add_key(self, key: Key) -> Key:
        return keys.add(self.catalog, key)

    def list_keys(self) -> list[Key]:
        return keys.every(self.catalog)

    def remove_key(self, name: str) -> None:
        keys.remove(self.catalog, name)

    def list_writes(
        self, collection: str, who: str, id: str, before: int, limit: int
    ) -> list[Write]:
        return history.page(self.catalog, collection, who, id, before, page_size(limit))

    def get_usage(self, collection: str) -> Usage:
        key = self.collection(collection).key
        for hashes in chunks(limits.unmeasured(self.catalog, key)):
            limits.note_sizes(self.catalog, {each: self._size_of(each) for each in hashes})
        return limits.usage(self.catalog, key)

    def set_limits(self, collection: str, max_shapes: int, max_bytes: int) -> Usage:
        limits.set_limits(self.catalog, self.collection(collection), max_shapes, max_bytes)
        return self.get_usage(collection)

    def _size_of(self, sha256: str) -> int:
        with contextlib.suppress(FileNotFoundError):
            return sum(map(len, self.database.store.pieces(sha256)))
        return 0
