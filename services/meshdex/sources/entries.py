"""Files and folders, seen in one way wherever they are kept."""

import os
import secrets
import stat
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO

from meshdex.sources.blobs import Blob, check_size
from meshdex.sources.file_status import is_link, revision_of
from meshdex.sources.locations import location_of, real_path, verbatim
from meshdex.sources.names import printable
from meshdex.sources.roots import Roots
from meshdex_shapes.errors import MeshError

# Some file systems keep times in steps of two seconds, so a second write may not show.
SETTLING_NANOSECONDS = 2_000_000_000


class Entry(ABC):
    """A file or a folder. Methods raise `OSError`, or a `MeshdexError` for a refusal."""

    name: str
    location: str
    is_folder: bool
    is_link: bool = False

    @abstractmethod
    def stamp(self) -> str: ...

    @abstractmethod
    def blob(self) -> Blob: ...

    @abstractmethod
    def content(self) -> bytes:
        """The whole file as it is now, within the limit on size."""

    @abstractmethod
    def children(self) -> dict[str, object]:
        """The names in a folder, each with whatever `child` needs to know about it."""

    @abstractmethod
    def child(self, name: str, detail: object) -> Entry: ...

    @abstractmethod
    def beside(self, path: str) -> Entry:
        """What a path leads to from this file's folder, if it exists."""

    @abstractmethod
    def folder_location(self) -> str:
        """The location of the folder that `beside` starts from."""


class LocalEntry(Entry):
    """An entry on this machine. `path` is where it was found, and `target` where that leads."""

    def __init__(self, path: str, target: str, roots: Roots) -> None:
        self._path, self._target, self._roots = path, target, roots
        self.name = os.path.basename(os.path.normpath(path))  # noqa: PTH119
        self.location = location_of(target)
        self.is_link = path != target
        self.is_folder = stat.S_ISDIR(self._status.st_mode)

    @classmethod
    def at(cls, path: str, roots: Roots) -> LocalEntry:
        return cls(str(Path(path).absolute()), roots.resolve(path), roots)

    @cached_property
    def _status(self) -> os.stat_result:
        return os.stat(verbatim(self._target))  # noqa: PTH116

    def stamp(self) -> str:
        status = self._status
        _check_regular(status)
        check_size(status.st_size)
        revision = revision_of(verbatim(self._target), status)
        # A file that is still settling gets a stamp like no other.
        is_settled = abs(time.time_ns() - revision.modified) >= SETTLING_NANOSECONDS
        last = revision.changed if is_settled else f"?{secrets.token_hex(4)}"
        return f"{revision.size}:{revision.modified}:{revision.inode}:{last}"

    def blob(self) -> Blob:
        def window(start: int, count: int) -> bytes:
            with self._open() as file:
                file.seek(start)
                return file.read(count)

        _check_regular(self._status)
        return Blob(self._status.st_size, window)

    def content(self) -> bytes:
        with self._open() as file:
            size = os.fstat(file.fileno()).st_size
            check_size(size)
            content = file.read(size)
            if file.read(1):
                raise MeshError("still being written: add it again when it is complete")
            return content

    def children(self) -> dict[str, object]:
        with os.scandir(verbatim(self._target)) as listing:
            return {item.name: is_link(item) for item in listing}

    def child(self, name: str, detail: object) -> LocalEntry:
        path = os.path.join(self._target, name)  # noqa: PTH118
        return LocalEntry(path, self._roots.resolve(path) if detail else path, self._roots)

    def beside(self, path: str) -> LocalEntry:
        local = os.fsdecode(path.encode())
        return LocalEntry.at(str(Path(self._path).parent / local), self._roots)

    def folder_location(self) -> str:
        return location_of(real_path(str(Path(self._path).parent)))

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        _check_regular(self._status)
        if self._roots.confined:
            self._roots.resolve(self._target)  # A link may have taken its place since the scan.
        # Opening a named pipe would otherwise wait for a writer.
        with open(verbatim(self._target), "rb", opener=_open_without_waiting) as file:
            _check_regular(os.fstat(file.fileno()))
            yield file


def _open_without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def _check_regular(status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode):
        raise MeshError("not a regular file, but a folder, a pipe, a socket or a device")


def is_within(location: str, folder: str) -> bool:
    return f"{location}/".startswith(folder.rstrip("/") + "/")


def explain(error: Exception) -> str:
    """The cause of a failure, without the path that the system's own message would show."""
    if isinstance(error, FileNotFoundError):
        return "no such file or folder"
    if isinstance(error, OSError):
        return printable(f"cannot be read: {error.strerror or error}")
    return printable(str(error))
