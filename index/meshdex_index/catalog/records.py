"""The catalog's rows as values. `schema.py` says what each column holds."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple


@dataclass(frozen=True)
class FileRecord:
    """What a shape inherits from the work item that made it. `metadata` is JSON text."""

    id: str
    name: str
    source: str
    stamp: str
    sha256: str
    given_units: str
    parts: bool
    metadata: str
    explicit_id: bool
    other_sources: str
    first_seen: float
    last_seen: float
    bytes: int

    def file_columns(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(FileRecord)}

    def has_geometry_of(self, other: FileRecord) -> bool:
        same_reading = (self.given_units, self.parts) == (other.given_units, other.parts)
        return self.sha256 == other.sha256 and same_reading


NO_FILE = FileRecord("", "", "", "", "", "", False, "{}", False, "[]", 0.0, 0.0, 0)


@dataclass(frozen=True)
class ShapeRecord(FileRecord):
    collection: int
    slot: int
    item: int
    version: str
    file: str
    body: int
    units: str | None
    size: float
    area: float
    extents: str
    triangles: int
    body_name: str
    quantity: int
    warnings: str
    volume: float | None
    closed: bool | None
    holes: int | None
    hole_diameters: str
    shaft_diameters: str
    lineage: int
    accepted: str


class Body(NamedTuple):
    """A file or one of its bodies, as far as is needed to know it again in another version.

    Attributes:
        identity: The descriptor of that name, or as many of its first numbers as are known.
        own: The JSON patch that makes its metadata from its file's.
    """

    name: str
    identity: Sequence[float]
    own: str = "{}"


@dataclass(frozen=True)
class RemovedRecord(FileRecord):
    collection: int
    key: str
    bodies: str
    since: float
    kind: str
    lineage: int

    def kept_bodies(self) -> list[Body]:
        """The whole file, and then its bodies."""
        return [Body(*each) for each in json.loads(self.bodies)]


@dataclass(frozen=True)
class ItemRecord(FileRecord):
    key: int
    job: str
    collection: int
    slot: int | None
    state: str
    attempts: int


@dataclass(frozen=True)
class JobRecord:
    id: str
    collection: int
    kind: str
    state: str
    options: str
    follow_up: str
    created: float
    touched: float
    added: int
    replaced: int
    unchanged: int
    failed: int
    unsupported: int
    skipped: int
    percent: int
    pending: int
    cancelled: int
    unsent: int
    cut_short: bool
    author: str
    is_private: bool
    warnings: int
