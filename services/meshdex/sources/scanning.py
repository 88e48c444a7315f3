"""Walks the paths that a user names, and says of every file what it is."""

import os
import posixpath
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import PurePath
from typing import Any

from meshdex.sources import archives
from meshdex.sources.archives import ArchiveLimitError, Budget, Member
from meshdex.sources.blobs import Blob, Spool
from meshdex.sources.entries import Entry, LocalEntry, explain, is_within
from meshdex.sources.locations import location_of
from meshdex.sources.manifests import Listed, read_manifest
from meshdex.sources.names import (
    ARCHIVES,
    TIDY_RECORDS,
    Role,
    as_id,
    is_clutter,
    may_be_side_file,
    printable,
    role_of,
    why_unsupported,
)
from meshdex.sources.repacking import repacked_members
from meshdex.sources.roots import Roots, is_url, without_file_scheme
from meshdex.sources.side_files import find_beside, read_entry, read_member
from meshdex.sources.tars import tar_members
from meshdex.sources.values import Found, Rejected, Skipped, Source
from meshdex.sources.zips import zip_members
from meshdex_index.settings import CATALOG_FILE
from meshdex_index.values import FileEntry
from meshdex_shapes.errors import (
    InputError,
    MeshdexError,
    MeshError,
    NotFoundError,
    UnavailableError,
)
from meshdex_shapes.readers.clouds import CLOUD_FORMATS
from meshdex_shapes.readers.formats import suffix_of
from meshdex_shapes.readers.side_files import may_have_side_files
from meshdex_shapes.tabular.tables import plain_spaces

DATABASE_ENTRIES = {"files", "indexes", *(CATALOG_FILE + end for end in ("", "-wal", "-shm"))}

_FAILURES = (OSError, MeshdexError)


def scan(
    paths: Sequence[str], prefix: str = "", roots: Sequence[str] | None = None
) -> Iterator[Found]:
    """Streams what is in these files, folders, archives, manifests and URLs, in a fixed order.

    Args:
        prefix: put before every id, as it is.
        roots: if given, nothing outside these folders and URLs is read.

    Raises:
        NotFoundError, AccessError, UnavailableError: for one of `paths`, from this call itself.
    """
    scanner = _Scanner(Roots(roots))
    entries = [_entry_at(path, scanner.roots) for path in paths]
    return chain.from_iterable(scanner.scan(entry, prefix) for entry in entries)


def scan_archive(blob: Blob, file: FileEntry) -> Iterator[Found]:
    """As `scan`, for an archive that lies in no folder. `file` says what it is called."""
    label = _Label(file.id or file.name, file.metadata, file.units, file.explicit_id)
    role, scanner = role_of(file.name or file.id), _Scanner(Roots([]))
    try:
        yield from scanner.archive(blob, role, file.source, label, Budget(blob.size), 1)
    except _FAILURES as error:
        yield label.reject(file.source, explain(error))


def members_of(blob: Blob, role: Role, budget: Budget, spool: Spool) -> Iterator[Member]:
    """The files of an archive of any kind."""
    if role is Role.ZIP:
        return zip_members(blob, budget)
    return (tar_members if role is Role.TAR else repacked_members)(blob, budget, spool)


def load_file(path: str | os.PathLike[str], roots: Sequence[str] | None = None) -> bytes:
    """The self-contained bytes of one model, such as a query."""
    entry = _entry_at(os.fspath(path), Roots(roots))
    role = role_of(entry.name)
    if entry.is_folder or role in ARCHIVES:
        raise MeshError(f"{as_id(entry.name)}: name one model, not a folder or an archive")
    if role is not Role.MODEL and suffix_of(entry.name) not in CLOUD_FORMATS:
        raise MeshError(f"{as_id(entry.name)}: {why_unsupported(entry.name)}")
    return read_entry(entry)


def load_picture(path: str | os.PathLike[str]) -> bytes:
    """The bytes of a picture, from a path or a URL."""
    entry = _entry_at(os.fspath(path), Roots(None))
    if entry.is_folder:
        raise InputError(f"{as_id(entry.name)}: name one picture, not a folder")
    return read_entry(entry)


def locate(path: str) -> str:
    """The location under which a scan of `path` reports what it finds."""
    return _entry_at(path, Roots(None)).location.rstrip("/")


def _entry_at(path: str, roots: Roots) -> Entry:
    path = shown = without_file_scheme(path)
    try:
        if is_url(path):
            # fsspec is slow to import, and most scans never need it.
            from meshdex.sources.remote import RemoteEntry, without_secrets

            shown = without_secrets(path)
            return RemoteEntry.at(path, roots)
        if not path or "\0" in path:
            raise FileNotFoundError
        return LocalEntry.at(path, roots)
    except FileNotFoundError, NotADirectoryError, UnicodeError:
        raise NotFoundError(
            f"{printable(shown) or 'an empty path'}: no such file or folder"
        ) from None
    except OSError as error:
        kind = UnavailableError if is_url(path) else InputError
        raise kind(f"{printable(shown)}: {explain(error)}") from None
    except MeshdexError as error:
        raise type(error)(f"{printable(shown)}: {error}") from None


@dataclass(frozen=True)
class _Label:
    """The id of a file or a folder, and what a manifest says about everything in it."""

    id: str
    metadata: dict[str, Any] | None = None
    units: str | None = None
    explicit: bool = False

    def inside(self, path: str) -> _Label:
        return replace(self, id=f"{self.id}/{path}" if self.id else path)

    def source(self, name: str, location: str, stamp: str, read: Callable[[], bytes]) -> Source:
        if may_have_side_files(name):
            stamp = ""  # They may change without it.
        metadata = dict(self.metadata) if self.metadata else None
        return Source(
            as_id(self.id), as_id(name), location, stamp, metadata, self.units, self.explicit, read
        )

    def reject(self, location: str, reason: str, unsupported: bool = False) -> Rejected:
        return Rejected(as_id(self.id), location, reason, unsupported)


class _Scanner:
    def __init__(self, roots: Roots) -> None:
        self.roots = roots
        self._spool = Spool()

    def scan(self, entry: Entry, prefix: str) -> Iterator[Found]:
        if not entry.is_folder and role_of(entry.name) is Role.MANIFEST:
            return self._manifest(entry, prefix)
        return self._scan_chosen(entry, _Label(prefix + entry.name))

    def _scan_chosen(self, entry: Entry, label: _Label) -> Iterator[Found]:
        """What the user named is never passed over in silence."""
        if entry.is_folder:
            yield from self._tree(entry, label)
        elif role_of(entry.name) in (Role.MODEL, *ARCHIVES):
            yield from self._file(entry, label)
        else:
            yield label.reject(entry.location, why_unsupported(entry.name), unsupported=True)

    def _tree(self, top: Entry, label: _Label) -> Iterator[Found]:
        # A stack, since a tree may be deeper than Python's limit on recursion.
        stack = [self._folder(top, label, is_top=True)]
        walked = {top.location}
        while stack:
            item = next(stack[-1], None)
            if item is None:
                stack.pop()
            elif not isinstance(item, tuple):
                yield item
            elif _is_covered(entry := item[0], top, walked):
                yield Skipped(entry.location)
            elif entry.is_folder:
                if entry.is_link:
                    walked.add(entry.location)
                stack.append(self._folder(*item))
            else:
                yield from self._file(*item)

    def _folder(
        self, folder: Entry, label: _Label, is_top: bool = False
    ) -> Iterator[Found | tuple[Entry, _Label]]:
        try:
            children = folder.children()
        except _FAILURES as error:
            yield label.reject(folder.location, explain(error))
            return
        if TIDY_RECORDS in children and not is_top:
            yield Skipped(folder.location)
            return
        own = DATABASE_ENTRIES if CATALOG_FILE in children else set()
        if own and own >= children.keys():
            reason = "a meshdex database, not a folder of models"
            yield label.reject(folder.location, reason) if is_top else Skipped(folder.location)
            return
        for name in sorted(children.keys() - own):
            location = f"{folder.location.rstrip('/')}/{printable(name)}"
            if is_clutter(name):
                yield Skipped(location)
                continue
            try:
                child = folder.child(name, children[name])
            except _FAILURES as error:
                # With no suffix it may be a link to a folder on a drive that is not mounted.
                if suffix_of(name) and role_of(name) in (Role.OTHER, Role.BUFFER, Role.MANIFEST):
                    yield Skipped(location)
                else:
                    yield label.inside(name).reject(location, explain(error))
            else:
                yield child, label.inside(name)

    def _file(self, entry: Entry, label: _Label) -> Iterator[Found]:
        role = role_of(entry.name)
        try:
            if role is Role.MODEL:
                read = partial(read_entry, entry)
                yield label.source(entry.name, entry.location, entry.stamp(), read)
            elif role in ARCHIVES:
                blob = entry.blob()
                yield from self.archive(blob, role, entry.location, label, Budget(blob.size), 1)
            else:
                yield _pass_over(entry.name, role, entry.location, label)
        except _FAILURES as error:
            yield label.reject(entry.location, explain(error))

    def archive(
        self, blob: Blob, role: Role, location: str, label: _Label, budget: Budget, depth: int
    ) -> Iterator[Found]:
        side_files: dict[str, Member] = {}
        for member in _scenes_last(members_of(blob, role, budget, self._spool), side_files):
            place, inner = f"{location}/{printable(member.path)}", label.inside(member.path)
            if member.role not in (Role.MODEL, *ARCHIVES):
                yield _pass_over(member.path, member.role, place, inner)
            elif member.chunks is None:
                yield inner.reject(place, str(member.problem))
            elif member.role is Role.MODEL:
                read = partial(read_member, member, side_files)
                yield inner.source(posixpath.basename(member.path), place, member.stamp, read)
            elif depth == archives.MAX_DEPTH:
                yield inner.reject(place, f"archives nest more than {depth} deep: unpack them")
            else:
                try:
                    nested = self._spool.keep(member.chunks())
                    yield from self.archive(nested, member.role, place, inner, budget, depth + 1)
                except ArchiveLimitError:
                    raise
                except _FAILURES as error:
                    yield inner.reject(place, explain(error))

    def _manifest(self, manifest: Entry, prefix: str) -> Iterator[Found]:
        label = _Label(prefix + manifest.name)
        try:
            for row in read_manifest(manifest.name, manifest.blob().stream()):
                if row.problem:
                    at_line = _Label(f"{label.id}:{row.line}")
                    yield at_line.reject(manifest.location, printable(row.problem))
                else:
                    yield from self._row(manifest, row, prefix)
        except _FAILURES as error:
            yield label.reject(manifest.location, explain(error))

    def _row(self, manifest: Entry, row: Listed, prefix: str) -> Iterator[Found]:
        path = without_file_scheme(row.path)
        try:
            if is_url(path) and isinstance(manifest, LocalEntry):
                entry = _entry_at(path, self.roots)
            elif is_url(path) and path.partition("://")[0] == manifest.location.partition("://")[0]:
                entry = _entry_at(_in_same_bucket(path, manifest), self.roots)
            else:
                entry = find_beside(manifest, path)
        except (*_FAILURES, ValueError) as error:
            if row.is_totals:
                return
            if plain_spaces(row.path) != row.path:
                yield from self._row(manifest, replace(row, path=plain_spaces(row.path)), prefix)
                return
            own = f"{manifest.name}:{row.line}" if is_url(path) else _id_of_path(path, manifest)
            cause = explain(error) if is_url(path) else f"{path}: {explain(error)}"
            reason = printable(f"line {row.line} of {manifest.name}: {cause}")
            yield _Label(prefix + (row.id or own)).reject(manifest.location, reason)
            return
        own = _id_of_path(entry.location if is_url(path) else path, manifest) or entry.name
        label = _Label(prefix + (row.id or own), row.metadata, row.units, row.id is not None)
        yield from self._scan_chosen(entry, label)


def _scenes_last(members: Iterator[Member], side_files: dict[str, Member]) -> Iterator[Member]:
    """Fills `side_files`. A model that may need some waits until the archive ends or breaks off."""
    scenes = []
    try:
        for member in members:
            if may_be_side_file(member.path):
                side_files[as_id(member.path)] = member
            if member.chunks and may_have_side_files(member.path):
                scenes.append(member)
            else:
                yield member
    except _FAILURES:
        yield from scenes
        raise
    yield from scenes


def _is_covered(entry: Entry, top: Entry, walked: set[str]) -> bool:
    """Whether a link leads to what the walk reaches anyway, or round in a loop."""
    if not entry.is_link:
        return entry.is_folder and entry.location in walked
    if entry.is_folder and is_within(top.location, entry.location):
        return True
    if not entry.is_folder and suffix_of(entry.location) != suffix_of(entry.name):
        return False
    target = PurePath(entry.location)
    for step in (target, *target.parents):
        if location_of(str(step)) in walked:
            return True
        if is_clutter(step.name):
            break
    return False


def _pass_over(name: str, role: Role, location: str, label: _Label) -> Rejected | Skipped:
    if role is Role.UNSUPPORTED:
        return label.reject(location, why_unsupported(name), unsupported=True)
    return Skipped(location)


def _in_same_bucket(url: str, manifest: Entry) -> str:
    """Whoever wrote a remote manifest must not steer the reader to other servers."""
    if url.split("/")[:3] != manifest.location.split("/")[:3] or "::" in url:
        raise InputError("leads out of the bucket or server that the manifest is in")
    return url


def _id_of_path(path: str, manifest: Entry) -> str:
    """The path from the manifest's folder, without the steps that lead up out of it."""
    folder = manifest.folder_location().replace("\\", "/")
    path = path.replace("\\", "/").removeprefix(f"{folder}/")
    parts = posixpath.normpath(path.rpartition("://")[2]).split("/")
    return "/".join(part for part in parts if part not in ("", ".", ".."))
