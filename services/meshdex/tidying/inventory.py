"""All that lies in the folders from which a collection was added, whether or not it is a model.

Everything is known by its location, as in a shape's `source`. Files are read only on demand.
"""

import contextlib
import hashlib
import os
import stat
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from operator import attrgetter
from pathlib import Path

from meshdex.pages import every_page
from meshdex.service import Reads
from meshdex.sources import archives
from meshdex.sources.blobs import Blob, Spool, gather
from meshdex.sources.entries import LocalEntry, explain
from meshdex.sources.file_status import is_link
from meshdex.sources.locations import folders_above, local_path, location_of, real_path, verbatim
from meshdex.sources.names import ARCHIVES, TIDY_RECORDS, is_clutter, printable, role_of
from meshdex.sources.roots import Roots
from meshdex.sources.scanning import members_of
from meshdex.tidying.contents import may_name_files, named_files
from meshdex_index.metadata import fold
from meshdex_index.settings import CATALOG_FILE
from meshdex_index.values import Shape
from meshdex_shapes.errors import AccessError, MeshdexError, MeshError
from meshdex_workers import cancellation

# What Finder and Explorer write by themselves. It is nobody's file, so it needs no copy.
_CACHES = {".DS_Store", "__MACOSX", "Thumbs.db", "desktop.ini"}
_REVISION = attrgetter("st_size", "st_mtime_ns", "st_ino")
_ASIDE = "holds what was moved aside"


@dataclass(eq=False)
class File:
    """A file on disk or in an archive, or one that only the collection tells of.

    Attributes:
        holder: The location of the outermost archive around it, or else its own.
        path, status: Of a file that lies on disk by itself.
        named: The locations of the files that it names, such as its textures.
    """

    location: str
    holder: str
    size: int
    known_sha256: str = ""
    path: str = ""
    status: os.stat_result | None = None
    named: list[str] = field(default_factory=list)

    @property
    def is_member(self) -> bool:
        return self.holder != self.location

    @property
    def room(self) -> int:
        """The bytes that deleting it would free: none, if it has another hard link."""
        return 0 if self.status and self.status.st_nlink > 1 else self.size

    @property
    def sha256(self) -> str:
        if not self.known_sha256:
            self.known_sha256 = _digest(self.blob().chunks())
        return self.known_sha256

    def is_as_listed(self) -> bool:
        try:
            now = os.lstat(verbatim(self.path))
        except OSError:
            return False
        return self.status is not None and _REVISION(now) == _REVISION(self.status)

    def blob(self) -> Blob:
        return LocalEntry.at(self.path, Roots(None)).blob()


class Inventory:
    """The folders as they were when it was made. With `roots`, it looks at nothing outside them.

    Attributes:
        shapes: The stored files by location, without their bodies. An upload's location is its id.
        files: The files that are in no archive.
        folders: Those that were looked through.
        tops: The folders that were added. A file that was added alone is its own top.
        barriers: What is not looked into and never moved, such as a link, with the reason.
        users: The locations that name a file or link to it, by its folded location.
        unseen: The locations of the stored files that are out of this process's reach.
        locations: Those of all the above, in order.
    """

    def __init__(self, shapes: Iterable[Shape], origin: str, roots: Sequence[str] | None) -> None:
        self.shapes: dict[str, list[Shape]] = defaultdict(list)
        self.files: dict[str, File] = {}
        self.folders: dict[str, File] = {}
        self.tops: set[str] = set()
        self.barriers: dict[str, str] = {}
        self.users: dict[str, list[str]] = defaultdict(list)
        self.unseen: set[str] = set()
        self._origin, self._roots, self._listed = origin, Roots(roots), set[str]()
        self._members: dict[str, dict[str, File]] = {}
        for shape in shapes:
            self._enter(shape)
        for top in sorted(self.tops):
            self._walk(top)
        self.locations = sorted({*self.files, *self.folders, *self.barriers, *self.shapes})
        self._folded = {fold(location): location for location in self.locations}

    def location(self, shape: Shape) -> str:
        path = local_path(self._origin, shape.source) if shape.source else None
        return location_of(str(path)) if path else shape.source or shape.file

    def lying_at(self, location: str) -> list[File]:
        """A file, or a folder followed by the folders and files in it."""
        found = (self.files.get(at) or self.folders.get(at) for at in self.below(location))
        return [each for each in found if each]

    def below(self, location: str) -> list[str]:
        """A location, and all those that are known within it."""
        start, end = (bisect_left(self.locations, location + mark) for mark in "/0")
        return [location, *self.locations[start:end]]

    def shapes_below(self, location: str) -> list[Shape]:
        return [shape for each in self.below(location) for shape in self.shapes.get(each, ())]

    def file_at(self, location: str) -> File | None:
        """Also within an archive. A name in another case will do, as it does on Windows."""
        for place in (location, self._folded.get(fold(location), "")):
            if place in self.files:
                return self.files[place]
        around = next((each for each in folders_above(location) if each in self.files), None)
        members = self._unpacked(self.files[around]) if around else {}
        return members.get(location) or next(
            (each for at, each in members.items() if fold(at) == fold(location)), None
        )

    def contents(self, file: File) -> list[File]:
        """An archive's members, at any depth. Any other file is its own content."""
        return list(self._unpacked(file).values())

    def _enter(self, shape: Shape) -> None:
        location = self.location(shape)
        self.shapes[location].append(shape)
        top = _top_of(location, shape.file)
        try:
            is_here = bool(shape.source and local_path(self._origin, shape.source))
            is_here = is_here and (top in self.tops or bool(self._roots.resolve(top)))
        except MeshdexError:
            is_here = False
        if is_here and Path(top).is_absolute():
            self.tops.add(top)
        else:
            self.unseen.add(location)
            holder = _outermost_archive(location)
            self.files[location] = File(location, holder, shape.bytes, shape.sha256)

    def _walk(self, top: str) -> None:
        """Of a file that was added alone, only the neighbours are listed."""
        path = os.path.normpath(top)
        if real_path(path) != path:
            self.barriers[top] = "is reached through a link: add it again"
        elif any(Path(folder, TIDY_RECORDS).exists() for folder in Path(path).parents):
            self.barriers[top] = _ASIDE
        elif not Path(verbatim(path)).is_dir():
            with contextlib.suppress(AccessError):
                if (folder := self._roots.resolve(str(Path(path).parent))) not in self._listed:
                    self._list(folder)
        else:
            waiting = [path]
            while waiting:
                if (at := location_of(folder := waiting.pop())) not in self.folders:
                    status = os.lstat(verbatim(folder))
                    self.folders[at] = File(at, at, 0, path=folder, status=status)
                    waiting += self._list(folder)

    def _list(self, folder: str) -> list[str]:
        """Take note of a folder's files, and return its folders."""
        self._listed.add(folder)
        cancellation.current().check()
        try:
            with os.scandir(verbatim(folder)) as listing:
                items = {item.name: is_link(item) for item in listing}
        except OSError as error:
            self.barriers[location_of(folder)] = explain(error)
            return []
        if TIDY_RECORDS in items:
            self.barriers[location_of(folder)] = _ASIDE
            return []
        paths = {str(Path(folder, name)): items[name] for name in items.keys() - _CACHES}
        return [path for path in sorted(paths) if self._note(path, paths[path])]

    def _note(self, path: str, is_linked: bool) -> bool:
        """Returns whether it is a folder to look into."""
        location, name = location_of(path), Path(path).name
        try:
            status = os.lstat(verbatim(path))
            if is_linked:
                self.barriers[location] = "is a link"
                self._used_by(location, [path])
            elif is_clutter(name) or name == CATALOG_FILE:
                self.barriers[location] = "belongs to another program"
            elif stat.S_ISDIR(status.st_mode):
                return True
            elif not stat.S_ISREG(status.st_mode):
                self.barriers[location] = "is not a regular file"
            elif location in self.files and self.files[location].path != path:
                self.barriers[location] = "is the way in which two files' names are written"
            else:
                file = File(location, location, status.st_size, path=path, status=status)
                if may_name_files(name):
                    file.named = named_files(location, gather(file.blob().chunks()))
                    self._used_by(location, file.named)
                self.files[location] = file
        except (OSError, MeshdexError) as error:
            self.barriers[location] = explain(error)
        return False

    def _used_by(self, user: str, paths: Sequence[str]) -> None:
        for path in paths:
            with contextlib.suppress(MeshdexError, OSError, ValueError):
                self.users[fold(location_of(self._roots.resolve(path)))].append(user)

    def _unpacked(self, file: File) -> dict[str, File]:
        if not file.path or role_of(file.location) not in ARCHIVES:
            return {file.location: file}
        if file.location not in self._members:
            budget = archives.Budget(file.size, reads_every_file=True)
            members = _unpack(file, file.blob(), budget, 1)
            self._members[file.location] = {each.location: each for each in members}
        return self._members[file.location]


def stored_shapes(service: Reads, collection: str) -> Iterator[Shape]:
    """Without bodies: only whole files can be moved."""
    pages = every_page(partial(service.list_shapes, collection))
    return (shape for page in pages for shape in page.shapes if not shape.body)


def _unpack(archive: File, blob: Blob, budget: archives.Budget, depth: int) -> list[File]:
    """One that cannot be read in full counts as a single file, which only its twin can replace."""
    files, spool = [], Spool()
    try:
        for member in members_of(blob, role_of(archive.location), budget, spool):
            cancellation.current().check()
            if _CACHES.intersection(member.path.split("/")):
                continue
            if member.chunks is None:
                raise MeshError(member.problem)
            content = spool.keep(member.chunks())
            location = f"{archive.location}/{printable(member.path)}"
            file = File(location, archive.holder, content.size, _digest(content.chunks()))
            if may_name_files(location):
                file.named = named_files(location, gather(content.chunks()))
            is_nested = role_of(location) in ARCHIVES and depth < archives.MAX_DEPTH
            files += _unpack(file, content, budget, depth + 1) if is_nested else [file]
    except MeshError:
        return [archive]
    # A tar may hold several versions of one path.
    return files if 0 < len(files) == len({file.location for file in files}) else [archive]


def _digest(chunks: Iterator[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


def _top_of(location: str, shape_id: str) -> str:
    """The folder or file that was added: an id is the path from its parent."""
    steps = location.split("/")
    pairs = zip(reversed(steps), reversed(shape_id.split("/")), strict=False)
    shared = sum(1 for _ in takewhile(lambda pair: fold(pair[0]) == fold(pair[1]), pairs))
    top = "/".join(steps[: max(2, len(steps) + 1 - max(1, shared))])
    return min(top, _outermost_archive(location), key=len)


def _outermost_archive(location: str) -> str:
    above = (each for each in folders_above(location)[::-1] if role_of(each) in ARCHIVES)
    return next(above, location)
