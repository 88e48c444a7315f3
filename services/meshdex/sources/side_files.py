"""Reads one model with the side files that it refers to, and nothing outside its own folder."""

import posixpath
from collections.abc import Callable, Mapping
from functools import partial

from meshdex.sources.archives import Member
from meshdex.sources.blobs import gather
from meshdex.sources.entries import Entry, explain, is_within
from meshdex.sources.names import as_id, spellings
from meshdex_shapes.errors import MeshdexError, MeshError
from meshdex_shapes.readers.side_files import self_contained


def read_entry(entry: Entry) -> bytes:
    def read_beside(path: str) -> bytes:
        beside = find_beside(entry, path)
        if not is_within(beside.location, entry.folder_location()):
            raise MeshError("a link leads out of the model's folder")
        return beside.content()

    return _read(entry.name, entry.content, read_beside)


def read_member(member: Member, side_files: Mapping[str, Member]) -> bytes:
    """`side_files` holds those of the same archive, by `as_id` of their paths."""
    folder, name = posixpath.split(member.path)

    def read_beside(path: str) -> bytes:
        beside = side_files.get(as_id(posixpath.join(folder, path)))
        if beside is None:
            raise MeshError("the archive has no such .bin file")
        return _unpack(beside)

    return _read(name, partial(_unpack, member), read_beside)


def find_beside(entry: Entry, path: str) -> Entry:
    """What a file means by a path, which may have been written on Windows or macOS."""
    *others, last = spellings(path)
    for spelling in others:
        try:
            return entry.beside(spelling)
        except FileNotFoundError:
            continue
    return entry.beside(last)


def _unpack(member: Member) -> bytes:
    if member.chunks is None:
        raise MeshError(member.problem)
    return gather(member.chunks())


def _read(name: str, content: Callable[[], bytes], read_beside: Callable[[str], bytes]) -> bytes:
    name = as_id(name)

    def read_side_file(path: str) -> bytes:
        try:
            return read_beside(path)
        except (OSError, ValueError, MeshdexError) as error:
            raise OSError(explain(error)) from None

    try:
        whole = content()
    except (OSError, MeshdexError) as error:
        raise MeshError(f"{name}: {explain(error)}") from None
    return self_contained(name, whole, read_side_file)
