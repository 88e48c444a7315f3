"""What all archives have in common: members, and limits on how far they expand."""

import posixpath
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from meshdex.sources.names import ARCHIVES, Role, is_clutter, role_of
from meshdex_shapes import limits
from meshdex_shapes.errors import MeshError

MAX_DEPTH = 3
MAX_MEMBERS = 2_000_000
MAX_EXPANSION_RATIO = 200
# Up to these sizes the ratio does not matter: for a whole archive, and for one member.
FREE_EXPANSION_BYTES = 1_000_000_000
FREE_MEMBER_BYTES = 256_000_000

LINK_PROBLEM = "a link inside an archive is not followed: pack the file itself"


class ArchiveLimitError(MeshError):
    """The outermost archive as a whole is past a limit."""


class Budget:
    """What is left to an archive and to all the archives inside it."""

    def __init__(self, archive_bytes: int, reads_every_file: bool = False) -> None:
        self._reads_every_file = reads_every_file
        self._limit = max(FREE_EXPANSION_BYTES, MAX_EXPANSION_RATIO * archive_bytes)
        self._bytes = self._members = 0

    def is_read(self, member: Member) -> bool:
        is_needed = member.role in (Role.MODEL, Role.BUFFER, *ARCHIVES)
        return member.problem is None and (is_needed or self._reads_every_file)

    def spend(self, size: int = 0, members: int = 0) -> None:
        self._bytes += size
        self._members += members
        if self._members > MAX_MEMBERS:
            raise ArchiveLimitError(f"holds more than {MAX_MEMBERS:,} members: split it")
        if self._bytes > self._limit:
            raise ArchiveLimitError(
                f"expands past its limit of {self._limit:,} bytes: unpack it if you trust it"
            )


@dataclass(frozen=True)
class Member:
    """A file in an archive. It has `chunks` if its archive's `Budget` says that it is read."""

    path: str
    role: Role
    problem: str | None = None
    stamp: str = ""
    chunks: Callable[[], Iterator[bytes]] | None = None

    @classmethod
    def of_name(cls, name: str, size: int, packed: int, problem: str | None) -> Member:
        path = posixpath.normpath(name.replace("\\", "/").lstrip("/"))
        role = Role.OTHER if is_clutter(path) else role_of(path)
        limit = min(limits.MAX_FILE_BYTES, max(FREE_MEMBER_BYTES, MAX_EXPANSION_RATIO * packed))
        if path.partition("/")[0] == "..":
            problem = "its path leads out of the archive"
        elif role not in ARCHIVES and size > limit:
            problem = f"too large: {packed:,} bytes unpack to {size:,}, and the limit is {limit:,}"
        return cls(path, role, problem)
