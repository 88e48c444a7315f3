"""Keeps a collection in step with folders: surveys them, has ids follow their files, then adds."""

import contextlib
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter
from pathlib import Path

from meshdex import sources
from meshdex.messages import AddReport
from meshdex.service import Service
from meshdex.sources import Rejected, Source
from meshdex.sources.locations import local_path, location_of, with_origin
from meshdex.submission import Incoming
from meshdex_index import metadata, renames
from meshdex_index.chunking import chunks
from meshdex_index.values import FolderChanges, FoundFile, Shape, address
from meshdex_shapes.errors import ConflictError, InputError, MeshdexError, MeshError

MANY = 10  # fewer shapes than this may go without a question, unless they are all there was
_CHANGED_MEANWHILE = "changed while the sync ran: the next one takes it"


@dataclass(frozen=True)
class SyncReport:
    """Ids by what happened to them, or in a dry run would. `SyncPlan` explains each.

    Attributes:
        problem: Why a watch could not follow this change. It tries again.
    """

    new: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)
    removed: list[str] = field(default_factory=list)
    adding: AddReport | None = None
    moved: list[str] = field(default_factory=list)
    restored: list[str] = field(default_factory=list)
    ambiguous: list[str] = field(default_factory=list)
    problem: str = ""


@dataclass(frozen=True)
class Folders:
    """Some folders, and how to reach the collection that mirrors them.

    Attributes:
        origin: Goes before this machine's paths, on a shared server.
        scan: Finds the files in some paths, given the prefix of their ids.
    """

    paths: list[str]
    prefix: str
    origin: str
    service: Service
    collection: str
    scan: Callable[[Sequence[str], str], Iterator[Incoming]]
    add: Callable[[Iterable[Incoming]], AddReport]


def sync(folders: Folders, dry_run: bool, force: bool) -> SyncReport:
    survey, service = _Survey(folders), folders.service
    if dry_run or not force:
        plan = service.plan_sync(folders.collection, survey.changes)
        if not force:
            survey.check_plausible(plan.removed)
        if dry_run:
            return SyncReport(**vars(plan))
    plan = service.apply_sync(folders.collection, survey.changes)
    report = folders.add(map(survey.as_surveyed, folders.scan(folders.paths, folders.prefix)))
    # A renamed file met its own shape, but its id is new to the collection.
    renamed = min(len(plan.renamed.keys() - set(plan.changed)), report.unchanged)
    report = replace(report, added=report.added + renamed, unchanged=report.unchanged - renamed)
    return SyncReport(**vars(plan), adding=report)


class _Survey:
    """How the folders differ from the collection. Files are read only where a stamp differs."""

    def __init__(self, folders: Folders) -> None:
        self._folders, self._local = folders, partial(local_path, folders.origin)
        self._roots = tuple(
            with_origin(folders.origin, sources.locate(path)) + "/" for path in folders.paths
        )
        self._own: dict[str, list[Shape]] = defaultdict(list)  # by the path that they would have
        inside = self._stored_in(self._roots)
        for shape in inside:
            if not shape.body:
                self._own[shape.source].append(shape)
        self._hashes: dict[str, str] = {}  # of each file that was seen; empty where it is unknown
        new, edited, unreadable = self._walk(folders.scan(folders.paths, folders.prefix))
        foreign = self._foreign() if self._may_have_moved_here(inside, new) else []
        moved_in = self._from_former_roots(foreign, new)
        # The first release wrote Windows paths with backslashes.
        for shape in self._stored_in([root[:-1].replace("/", "\\") for root in self._roots]):
            at = location_of(shape.source)
            if at != shape.source and at.startswith(self._roots) and not shape.body:
                moved_in[at].append(shape)
        # What could not be looked into has not been seen to be gone.
        gone = [
            at for at in self._own if at not in self._hashes and not f"{at}/".startswith(unreadable)
        ]
        left = {
            s.id: at for at in (*gone, *(each.source for each in edited)) for s in self._own[at]
        }
        left |= {
            s.id: at
            for at, each in moved_in.items()
            for s in each
            if not f"{at}/".startswith(unreadable)
        }
        if left or folders.service.list_removed(folders.collection, "", 1).shapes:
            self._read_all(new)
        found = [*edited, *(self._as_found_file(source) for source in new)]
        found += filter(None, (self._other_copy(shape) for at in gone for shape in self._own[at]))
        for at, each in moved_in.items():
            self._own[at] += each
        for shape, in_its_place in self._moved_over(edited):
            left[shape.id] = shape.source
            found += in_its_place
        self.changes = FolderChanges(list(self._roots), found, left)

    def _stored_in(self, roots: Sequence[str]) -> list[Shape]:
        pages = self._folders.service.stream_folders(self._folders.collection, list(roots))
        return sorted((shape for page in pages for shape in page.shapes), key=attrgetter("id"))

    def _foreign(self) -> list[Shape]:
        files = (shape for shape in self._stored_in([""]) if shape.source and not shape.body)
        return [shape for shape in files if not shape.source.startswith(self._roots)]

    def _may_have_moved_here(self, inside: list[Shape], new: list[Source]) -> bool:
        """Whether some of these files were in a folder that is gone.

        Otherwise the rest of the collection, which may be large, has no bearing on this sync.
        """
        service, collection = self._folders.service, self._folders.collection
        if service.count_shapes(collection, "", None) == len(inside):
            return False
        self._read_all(new)
        contents = {*self._hashes.values(), *(shape.sha256 for shape in inside)}
        known = [at for run in chunks(contents) for at in service.list_sources(collection, run)]
        known += [at for shape in inside for at in shape.other_sources]
        paths = (self._local(at) for at in known if not at.startswith(self._roots))
        return any(path and not path.parent.exists() for path in paths)

    def _walk(
        self, scan: Iterable[Incoming]
    ) -> tuple[list[Source], list[FoundFile], tuple[str, ...]]:
        new, edited, unreadable = [], [], []
        for found in scan:
            if isinstance(found, Rejected):
                unreadable.append(found.location + "/")
            elif isinstance(found, Source) and found.location not in self._hashes:
                self._hashes[found.location] = ""
                if found.location not in self._own:
                    new.append(found)
                    continue
                shape = self._own[found.location][0]
                is_untouched = found.stamp and found.stamp == shape.stamp
                self._hashes[found.location] = shape.sha256 if is_untouched else _sha256(found)
                now = self._as_found_file(found)
                # An identical file may have taken its place, and brought its own metadata.
                is_other = renames.identity(now.stamp) != renames.identity(shape.stamp)
                if now.sha256 and (now.sha256 != shape.sha256 or is_other):
                    edited.append(now)
        return new, edited, (*unreadable,)

    def _read_all(self, files: list[Source]) -> None:
        for file in files:
            self._hashes[file.location] = self._hashes[file.location] or _sha256(file)

    def _as_found_file(self, source: Source) -> FoundFile:
        sha256 = self._hashes[source.location]
        return FoundFile(
            source.id, source.name, metadata.storable(source.location), source.stamp, sha256
        )

    def _from_former_roots(self, foreign: list[Shape], new: list[Source]) -> dict[str, list[Shape]]:
        """The shapes of a library that was moved here, by the paths that they would have now.

        A former root no longer exists, shares a path or its name with a root, and had content of
        which at least half is here.
        """
        adopted: dict[str, list[Shape]] = defaultdict(list)
        own = [shape for each in self._own.values() for shape in each]
        for root in self._roots if foreign else ():
            inside = {at.removeprefix(root) for at in self._hashes if at.startswith(root)}
            known = (
                at for shape in (*foreign, *own) for at in (shape.source, *shape.other_sources)
            )
            for former in _possible_roots(known, inside, posixpath.basename(root[:-1])):
                local = self._local(former)
                if local is None or local.exists() or former.startswith(self._roots):
                    continue
                self._read_all(new)
                behind = [shape for shape in foreign if shape.source.startswith(former)]
                followed = sum(any(at.startswith(former) for at in s.other_sources) for s in own)
                contents = set(self._hashes.values())
                here = followed + sum(shape.sha256 in contents for shape in behind)
                if 2 * here >= followed + len(behind):
                    foreign = [shape for shape in foreign if not shape.source.startswith(former)]
                    for shape in behind:
                        adopted[root + shape.source.removeprefix(former)].append(shape)
        return adopted

    def _other_copy(self, shape: Shape) -> FoundFile | None:
        """The file in another copy of its library, from which the shape was added before."""
        for at in shape.other_sources:
            if at not in self._hashes and (local := self._local(at)):
                found = _file_at(local, at, shape.id)
                if found and found.sha256 == shape.sha256:
                    return found
        return None

    def _moved_over(self, edited: list[FoundFile]) -> Iterator[tuple[Shape, list[FoundFile]]]:
        """The shapes of other folders whose files have left for these, and only seem to be edits.

        Each comes with the file that has taken its own place, which is followed in the same way.
        """
        service, collection = self._folders.service, self._folders.collection
        contents, seen = {file.sha256 for file in edited}, set[str]()
        while contents:
            known = {at for run in chunks(contents) for at in service.list_sources(collection, run)}
            outside = {at for at in known - seen if at and not at.startswith(self._roots)}
            seen |= outside
            contents = set()
            for shape in self._stored_in(sorted(outside)) if outside else ():
                path = self._local(shape.source)
                if shape.body or shape.source not in outside or not (path and path.parent.is_dir()):
                    continue
                now = _file_at(path, shape.source, shape.id)
                if not path.exists() or (now and now.sha256 != shape.sha256):
                    yield shape, [now] if now else []
                    contents |= {now.sha256} if now else set()

    def as_surveyed(self, found: Incoming) -> Incoming:
        """A file that changed after the survey may be part of a rename, so it must wait."""
        if not isinstance(found, Source):
            return found
        if found.location not in self._hashes:
            return Rejected(found.id, found.location, _CHANGED_MEANWHILE)
        sha256 = self._hashes[found.location]
        return replace(found, read=partial(_read_unchanged, found, sha256)) if sha256 else found

    def check_plausible(self, removed: list[str]) -> None:
        """An unmounted drive leaves an empty folder behind, or takes most of the files."""
        contents = {shape.id: shape.sha256 for each in self._own.values() for shape in each}
        arrived = {file.sha256 for file in self.changes.found}
        removed = [each for each in removed if contents.get(each) not in arrived]
        folders: Counter[Path] = Counter()
        for path in filter(None, (self._local(self.changes.left[each]) for each in removed)):
            folders[next(folder for folder in (path, *path.parents) if folder.exists())] += 1
        roots, stored = set(map(self._local, self._roots)), len(self._own)
        emptied = [
            folder
            for folder, count in folders.items()
            if (count >= MANY or folder in roots) and folder.is_dir() and not any(folder.iterdir())
        ]
        if emptied or len(removed) >= stored > 0 or len(removed) >= max(MANY, stored / 2):
            where = f"{emptied[0]} is empty" if emptied else "most of the files are gone"
            raise ConflictError(
                f"{where}, which would remove {len(removed):,} of {stored:,} shapes. Is a drive "
                "unmounted? Nothing was changed; if this is meant, pass force"
            )


def _possible_roots(paths: Iterable[str], inside: set[str], name: str) -> list[str]:
    """The folders called `name`, or below which one of `paths` goes on as one of `inside` does."""
    roots = set()
    for path in paths:
        for slash in re.finditer("/", path):
            head, tail = path[: slash.end()], path[slash.end() :]
            if tail in inside or head.endswith(f"/{name}/"):
                roots.add(head)
    return sorted(roots)


def _file_at(path: Path, source: str, shape_id: str) -> FoundFile | None:
    """The model at a path outside the folders, if one can be read there."""
    with contextlib.suppress(MeshdexError):
        for found in sources.scan([str(path)]):
            if isinstance(found, Source) and (sha256 := _sha256(found)):
                return FoundFile(shape_id, found.name, source, found.stamp, sha256)
    return None


def _sha256(source: Source) -> str:
    try:
        return address(source.read())
    except InputError:
        return ""


def _read_unchanged(source: Source, sha256: str) -> bytes:
    if address(content := source.read()) != sha256:
        raise MeshError(f"{source.name}: {_CHANGED_MEANWHILE}")
    return content
