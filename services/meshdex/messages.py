"""Requests and results that exist only between the interfaces and the engine."""

from dataclasses import dataclass, field

from meshdex_index.families.values import FamiliesPlan, Family, Suggestion, SuggestionsPlan
from meshdex_index.values import (
    DuplicateGroup,
    DuplicatesPlan,
    Failure,
    FileWarning,
    Hit,
    Job,
    RemovedShape,
    SearchOptions,
    Shape,
)
from meshdex_workers.sandbox.model_inputs import ModelArrays, ModelFile


@dataclass(frozen=True)
class ShapeRef:
    """One of: a stored shape's id, a file, or arrays."""

    id: str = ""
    file: ModelFile | None = None
    mesh: ModelArrays | None = None


@dataclass(frozen=True)
class SearchRequest(ShapeRef, SearchOptions):
    """The query is a shape, a `file` that is a picture, or `text`."""

    collection: str = ""
    text: str = ""


@dataclass(frozen=True)
class SearchResult:
    """One query's answer in a batch. `error` says why there is none, if so."""

    hits: list[Hit]
    error: str = ""


@dataclass(frozen=True)
class Part:
    """One distinct body of an assembly.

    Attributes:
        body: Its number in the assembly, or 0 if that is all one body.
        known: Whether the same shape is stored, other than as a body of this assembly.
        hits: The same shapes, and then those that are mirrored, near variants or a little rescaled.
        id: Its own id, if the assembly is stored with its bodies.
        file: The body as a mesh file, if a `format` was asked for.
    """

    body: int
    name: str
    quantity: int
    known: bool
    hits: list[Hit]
    id: str = ""
    file: ModelFile | None = None


@dataclass(frozen=True)
class ShapePage:
    """Pass `next` as `after` for the following page; it is empty on the last."""

    shapes: list[Shape]
    next: str


@dataclass(frozen=True)
class RemovedPage:
    shapes: list[RemovedShape]
    next: str


@dataclass(frozen=True)
class VectorPage:
    """`values` has each shape's vector in turn."""

    shapes: list[Shape]
    dimensions: int
    values: list[float]
    next: str


@dataclass(frozen=True)
class DuplicatePage:
    job: Job
    plan: DuplicatesPlan
    duplicates: list[DuplicateGroup]
    total: int
    next: int


@dataclass(frozen=True)
class FamilyPage:
    job: Job
    plan: FamiliesPlan
    families: list[Family]
    total: int
    next: int


@dataclass(frozen=True)
class SuggestionPage:
    job: Job
    plan: SuggestionsPlan
    suggestions: list[Suggestion]
    total: int
    next: int


@dataclass(frozen=True)
class IdPage:
    ids: list[str]
    next: str


@dataclass(frozen=True)
class FailurePage:
    failures: list[Failure]
    next: int


@dataclass(frozen=True)
class WarningPage:
    warnings: list[FileWarning]
    next: int


@dataclass(frozen=True)
class AddReport:
    """What became of each file.

    Attributes:
        added: Files indexed, the `replaced` ones among them.
        skipped: Files that are not models, such as textures.
        pending: Files that still wait, if the call did not.
        unsupported: Models in formats that meshdex does not read.
        warnings: About files that were indexed, though their surface lacks something.
        learned: Files that got their descriptors for the method `deep`.
        state, cancelled: The job's. If it was cancelled or interrupted, some files were not added.
    """

    job: str
    added: int
    replaced: int
    unchanged: int
    skipped: int
    pending: int
    failed: list[Failure]
    unsupported: list[Failure]
    learned: int = 0
    state: str = "done"
    cancelled: int = 0
    warnings: list[FileWarning] = field(default_factory=list)
