"""Reads a tar archive in one pass, spooling the members that may be needed later."""

import bz2
import gzip
import lzma
import tarfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any, Self, cast

import zstandard

from meshdex.sources.archives import LINK_PROBLEM, Budget, Member
from meshdex.sources.blobs import CHUNK_BYTES, Blob, Spool
from meshdex.sources.names import may_be_side_file
from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.side_files import may_have_side_files

MAX_HEADER_BYTES = 4 << 20

_DAMAGE = (
    tarfile.TarError,
    gzip.BadGzipFile,
    zlib.error,
    lzma.LZMAError,
    zstandard.ZstdError,
    EOFError,
    MemoryError,
    RecursionError,
    IndexError,
    ValueError,
)


class DamagedTarError(MeshError):
    """The stream is no tar archive, or breaks off."""


def tar_members(blob: Blob, budget: Budget, spool: Spool) -> Iterator[Member]:
    """The members in their stored order."""
    return streamed_members(_decompress(blob), blob.size, budget, spool)


def streamed_members(
    tar: IO[bytes], packed_bytes: int, budget: Budget, spool: Spool
) -> Iterator[Member]:
    """The members of an uncompressed stream, which came from an archive of `packed_bytes`."""
    # These wait for the end of the archive, so they must not hold on to the others' files.
    scene_spool = Spool()
    try:
        stream = _Metered(tar)
        with tarfile.open(
            fileobj=cast(IO[bytes], stream), mode="r|", tarinfo=_StrictHeader, encoding="utf-8"
        ) as archive:
            offset = 0
            while (info := archive.next()) is not None:
                cast(Any, archive).members.clear()
                budget.spend(max(archive.offset - offset, info.size), members=1)
                offset = archive.offset
                stream.ceiling = offset + MAX_HEADER_BYTES
                if info.isdir():
                    continue
                member = Member.of_name(info.name, info.size, packed_bytes, _problem(info))
                if budget.is_read(member):
                    waits = may_be_side_file(member.path) or may_have_side_files(member.path)
                    file = cast(IO[bytes], archive.extractfile(info))
                    member = _spool_member(member, file, scene_spool if waits else spool)
                yield member
        # A compressed stream's checksum comes after the padding.
        stream.read(MAX_HEADER_BYTES // 2)
    except MeshError:
        raise
    except _DAMAGE as error:
        raise DamagedTarError(f"not a tar archive, or damaged or cut short ({error})") from None


def _decompress(blob: Blob) -> Any:
    """`tarfile`'s own streams have no bound on memory, and stop after one gzip or bzip2 part."""
    stream = blob.stream()
    magic = stream.read(6)
    stream.seek(0)
    if magic.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=stream)
    if magic.startswith(b"BZh"):
        return bz2.BZ2File(stream)
    if magic.startswith(b"\xfd7zXZ"):
        return lzma.LZMAFile(stream)
    if magic.startswith(b"\x28\xb5\x2f\xfd"):
        return zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True)
    return stream


class _Metered:
    """Stops `tarfile` from loading an extended header of any size that it is told."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._position = 0
        self.ceiling = MAX_HEADER_BYTES

    def read(self, size: int) -> bytes:
        if self._position > self.ceiling:
            raise MeshError(f"a member's header is over the limit of {MAX_HEADER_BYTES:,} bytes")
        content = self._stream.read(size)
        self._position += len(content)
        return content


class _StrictHeader(tarfile.TarInfo):
    """`tarfile` takes a damaged or missing header for the end, and would lose the rest unseen."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            header = super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if isinstance(error, cast(Any, tarfile).EOFHeaderError):
                raise
            raise tarfile.ReadError(str(error)) from None
        if header.size < 0:
            raise tarfile.ReadError("negative size")
        return header


def _problem(info: tarfile.TarInfo) -> str | None:
    if info.issym() or info.islnk():
        return LINK_PROBLEM
    return None if info.isfile() else "not a regular file"


def _spool_member(member: Member, file: IO[bytes], spool: Spool) -> Member:
    checksum = 0

    def chunks() -> Iterator[bytes]:
        nonlocal checksum
        while chunk := file.read(CHUNK_BYTES):
            checksum = zlib.crc32(chunk, checksum)
            yield chunk

    blob = spool.keep(chunks())
    return replace(member, stamp=f"{blob.size}:{checksum:08x}", chunks=blob.chunks)
