"""All that a replica reads from the catalog, for one collection."""

from collections.abc import Iterator, Sequence

from meshdex_index.catalog import changes, collections, descriptors, fits, shapes
from meshdex_index.catalog.connection import Catalog
from meshdex_index.catalog.fits import Fit
from meshdex_index.values import Json
from meshdex_shapes.descriptors.descriptor import Descriptor

Rows = Sequence[Sequence]  # each starts with a slot, and they are in slot order


class Source:
    """`several.py` has another, which shows many collections as one."""

    def __init__(self, catalog: Catalog, collection: int) -> None:
        self.catalog, self._key = catalog, collection

    def head(self) -> int:
        return changes.head(self.catalog, self._key)

    def changes_since(self, position: int) -> list[tuple[int, int | None]]:
        return changes.since(self.catalog, self._key, position)

    def count_slots(self) -> int:
        return collections.by_key(self.catalog, self._key).next_slot

    def is_reindexed(self, descriptor: Descriptor) -> bool:
        done = collections.by_key(self.catalog, self._key).reindexed_to
        return descriptor.tag in done.split(",")

    def fits(self) -> list[Fit]:
        return fits.every(self.catalog, self._key)

    def scan(self, *columns: str) -> Iterator[Rows]:
        return shapes.scan(self.catalog, self._key, *columns)

    def columns_at(self, slots: Sequence[int], *columns: str) -> Rows:
        return shapes.columns_at(self.catalog, self._key, slots, *columns)

    def descriptors_at(self, descriptor: Descriptor, slots: Sequence[int]) -> Rows:
        wanted = descriptor.name, descriptor.version, slots
        return descriptors.at_slots(self.catalog, self._key, *wanted)

    def slots_of_file(self, sha256: str) -> list[int]:
        """Of the whole files that have this content."""
        alike = shapes.find(self.catalog, self._key, "sha256", [sha256])
        return [each.slot for each in alike if not each.body]

    def hit_fields(self, slots: Sequence[int], ids: Sequence[str]) -> dict[int, Json]:
        """What a `Hit` takes from its shape, for those of `slots` that still hold one."""
        stored = shapes.hit_fields(self.catalog, self._key, slots)
        pairs = zip(slots, ids, strict=True)
        return {slot: {"id": each, **stored[slot]} for slot, each in pairs if slot in stored}
