"""What the catalog and searches hand out. Nothing heavy is imported, so clients start fast."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]
Filter = Json | str | Sequence[Json | str]

FILE_JOBS = ("add", "reindex", "deep")  # the kinds of job whose items are files


def address(content: bytes) -> str:
    """A file's `sha256`, under which the store keeps it."""
    return hashlib.sha256(content).hexdigest()


@dataclass(frozen=True)
class Shape:
    """A stored shape. Lengths are millimetres, or the file's own numbers if `units` is None.

    Attributes:
        name: A body's own name, if its file gives it one; otherwise the file's name.
        quantity: How many copies of a body its file holds; 1 for a whole file.
        warnings: What is known to be missing from its surface, each in a sentence.
        holes: How many its hole table lists. None while it waits for `reindex` after an upgrade.
        hole_diameters, shaft_diameters: The distinct ones of its round holes and shafts.
    """

    id: str
    name: str
    metadata: Json
    source: str
    stamp: str
    sha256: str
    size: float
    area: float
    extents: tuple[float, ...]
    triangles: int
    file: str
    body: int
    parts: bool
    given_units: str
    units: str | None = None
    quantity: int = 1
    warnings: tuple[str, ...] = ()
    other_sources: tuple[str, ...] = ()
    format: str = ""
    volume: float | None = None  # of a closed surface
    closed: bool | None = None  # None only while it waits for `reindex` after an upgrade
    holes: int | None = None
    hole_diameters: tuple[float, ...] = ()
    shaft_diameters: tuple[float, ...] = ()
    bytes: int = 0  # of its file


@dataclass(frozen=True)
class RemovedShape:
    """What is kept for 30 days of a shape that was removed or replaced at the time `removed`.

    Attributes:
        name: The name that its file had, or a body's own.
        key: Names this one entry, for `revert` and `purge`.
    """

    id: str
    source: str
    sha256: str
    metadata: Json
    removed: str
    name: str = ""
    key: str = ""


@dataclass(frozen=True)
class SearchOptions:
    """How to search. `Collection.search` explains each option."""

    k: int = 10
    method: str = "best"
    rerank: bool = False
    exact: bool = False
    where: Filter | None = None
    size_within: float | None = None
    min_similarity: float = 0.0
    good: tuple[str, ...] = ()
    bad: tuple[str, ...] = ()
    match: str = ""
    verify: bool = False
    distinct: bool = False
    holes: tuple[int, ...] = ()
    collections: tuple[str, ...] = ()
    box: tuple[float, ...] = ()


@dataclass(frozen=True)
class MatchedHole:
    """A hole of the query and its partner in a hit, by their places in the two hole tables."""

    query_hole: int
    hole: int
    diameter: float  # of the hit's hole


@dataclass(frozen=True)
class Hit:
    """One search result. For words and pictures, what compares two shapes is None.

    Attributes:
        score: Orders one list of hits, higher first; it means nothing outside that list.
        similarity: 0 to 1. It depends on the two shapes alone, whatever their size or hand.
        size_ratio: The hit's size over the query's.
        mirrored: The hit matches the query's mirror image better than the query.
        weak: Of a search by words: the hit does not fit them well. If all are weak, nothing does.
        waiting: Of a search by words or a picture: how many shapes it left out, since the network
            has not seen them yet. All hits have the same number.
        file: The id of the file that holds the hit: its own id, unless it is a body.
        body: Its number within that file, or 0 for a whole file.
        name, extents, units, source: As in its `Shape`.
        verdict, max_deviation, scale: With `verify`: those of `compare`, with the query as the
            first shape. `mirrored` is then that of `compare` too.
        coverage: Of a partial match: the share of the inner shape's surface that lies on the
            outer. `similarity` is then the same, and `size_ratio` is the factor by which
            `transform` enlarges the query.
        transform: Of any match but "whole": takes the query onto the hit, 4 × 4 row by row.
        holes: Of a match by holes: those that matched. `similarity` is then their share of the
            most that could have.
        found: Of any match but "whole": whether the hit is sure enough to act on.
        plain: Of a partial match: it fits, but what fits is so plain that it would on many shapes.
            Such a hit is not `found`.
        relation: Of the match "any": what the query is to a hit that fits. It is a "copy" of it, a
            "part" of it, a "holder" of it, or has a part in common with it: "overlap".
        collection: In a search of several `collections`: the one that holds it.
    """

    id: str
    score: float
    similarity: float | None = None
    size_ratio: float | None = None
    mirrored: bool | None = None
    metadata: Json = field(default_factory=dict)
    file: str = ""
    body: int = 0
    coverage: float | None = None
    transform: tuple[float, ...] = ()
    name: str = ""
    extents: tuple[float, ...] = ()
    units: str | None = None
    verdict: str = ""
    max_deviation: float | None = None
    weak: bool = False
    found: bool | None = None
    holes: tuple[MatchedHole, ...] = ()
    collection: str = ""
    scale: float | None = None
    waiting: int = 0
    plain: bool = False
    relation: str = ""
    source: str = ""

    @property
    def label(self) -> str:
        """Its id, after its collection if the search had several."""
        return f"{self.collection}: {self.id}" if self.collection else self.id


@dataclass(frozen=True)
class DuplicatesPlan:
    """What to group.

    Attributes:
        include: Verdicts besides identical files and same shapes.
        where: Only the shapes of this collection that pass the filter.
        against: Another collection, in which to look for the copies of this one's shapes.
        tolerance: Also group shapes whose surfaces lie within so many millimetres of each other.
    """

    include: tuple[str, ...] = ()
    where: Filter | None = None
    against: str = ""
    tolerance: float = 0.0


@dataclass(frozen=True)
class DuplicateGroup:
    """Copies of one shape. `verdicts[i]` relates `ids[i]` to `ids[0]`, and is empty for that.

    Where `against` names a collection, all ids but the first are of that one.
    """

    ids: list[str]
    verdicts: list[str]
    against: str = ""


@dataclass(frozen=True)
class FileEntry:
    """A file on its way into a collection, or offered without `content` to ask if it is needed.

    Attributes:
        source: Where the file lives. A source that is indexed already keeps its id.
        stamp: Changes whenever the content may have, so that an unchanged file is not read.
        explicit_id: The caller chose `id`, so the source does not override it.
    """

    id: str = ""
    name: str = ""
    content: bytes = field(default=b"", repr=False)
    metadata: Json | None = None
    units: str | None = None
    source: str = ""
    stamp: str = ""
    explicit_id: bool = False


@dataclass(frozen=True)
class FoundFile:
    """A file at a path that is new, or whose content is. `id` is the one that its path gives."""

    id: str
    name: str
    source: str
    stamp: str
    sha256: str


@dataclass(frozen=True)
class FolderChanges:
    """How some folders differ from a collection.

    Attributes:
        left: By id, the path of each shape whose file is gone from there or has other content.
    """

    folders: list[str] = field(default_factory=list)
    found: list[FoundFile] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class SyncPlan:
    """Ids by what becomes of them.

    Attributes:
        renamed: From old id to new.
        moved: They keep their ids, and follow their files to other paths.
        restored: An earlier sync removed them, and their files are back.
        ambiguous: A sentence for each case that could have been taken in another way.
    """

    new: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)
    removed: list[str] = field(default_factory=list)
    moved: list[str] = field(default_factory=list)
    restored: list[str] = field(default_factory=list)
    ambiguous: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class AddOptions:
    """How a job treats its files. `renderer` and `deep_model` stay with the collection.

    `expected` is how many files will be sent, if the sender knows.
    """

    replace: bool = False
    parts: bool = False
    renderer: str = ""
    deep_model: str = ""
    expected: int = 0


@dataclass(frozen=True)
class Failure:
    """A file that was not indexed. `unsupported` marks a format that meshdex does not read."""

    id: str
    reason: str
    unsupported: bool = False


@dataclass(frozen=True)
class FileWarning:
    """A file that was indexed, though its surface is known to lack something."""

    id: str
    reason: str


@dataclass(frozen=True)
class Job:
    """Progress of background work.

    Attributes:
        kind: "add", "reindex", "deep", "evaluate", or a survey such as "families".
        state: "receiving" or "running", and then one of: "done"; "failed", if nothing in it
            could be done; "cancelled"; or "interrupted", if its sender left before the end.
        added: Files indexed, the `replaced` ones among them.
        pending: Files accepted and not finished.
        skipped: Files that are not models, such as textures.
        warnings: How many there are about the files that were indexed.
        cancelled: Files that waited when the job was cancelled, or their shapes were removed.
        unsent: Files that were announced or offered, and have not arrived.
        percent: How far a survey has come.
        follow_up: The id of the "deep" job that computes its files' slow descriptors, if any.
    """

    id: str
    collection: str
    kind: str
    state: str
    created: str
    added: int
    replaced: int
    unchanged: int
    failed: int
    unsupported: int
    skipped: int
    pending: int
    cancelled: int = 0
    unsent: int = 0
    follow_up: str = ""
    warnings: int = 0
    percent: int = 0

    @property
    def finished(self) -> int:
        return self.added + self.unchanged + self.failed + self.unsupported

    @property
    def active(self) -> bool:
        return self.state in ("receiving", "running")


@dataclass(frozen=True)
class Status:
    """A collection in figures. `stale` shapes wait for `reindex`, `pending` files for a worker."""

    collection: str
    shapes: int
    stale: int
    pending: int
    renderer: str
    deep_model: str


@dataclass(frozen=True)
class LabelledQuery:
    """Words, or a picture's name and bytes, and the class or shape that they should find."""

    label: str
    text: str = ""
    picture: str = ""
    content: bytes = field(default=b"", repr=False)


@dataclass(frozen=True)
class EvaluationPlan:
    """What to measure.

    Attributes:
        labels: Class by id or file stem. Or else `label_key`: "folders", or a metadata key.
            With neither, the run measures robustness.
        methods: All that the collection offers when empty.
        sample: The most queries to run; 0 for the default.
        screen: Results on the first screen, for precision, recall, F, E, Borko and gain.
        b: The E measure's weight of recall against precision.
        threshold: A fall by more than this since the last like run is flagged.
        costs: Also time each descriptor.
        queries: Words and pictures to search with, in place of the labelled shapes.
        class_names: Search with the name of each class too.
    """

    labels: dict[str, str] = field(default_factory=dict)
    label_key: str = ""
    methods: tuple[str, ...] = ()
    rerank: bool = False
    sample: int = 0
    seed: int = 0
    screen: int = 32
    b: float = 1.0
    threshold: float = 0.02
    costs: bool = False
    queries: tuple[LabelledQuery, ...] = ()
    class_names: bool = False


@dataclass(frozen=True)
class Schedule:
    """A repeating evaluation. `when` is a cron line in UTC, or an interval such as "6h"."""

    name: str
    when: str
    plan: EvaluationPlan
