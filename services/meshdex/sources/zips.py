"""Lists a zip archive. Members are unpacked only when they are read."""

import io
import lzma
import stat
import struct
import threading
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from meshdex.sources import archives
from meshdex.sources.archives import LINK_PROBLEM, Budget, Member
from meshdex.sources.blobs import CHUNK_BYTES, Blob, BlobFile
from meshdex_shapes.errors import MeshError

MAX_DIRECTORY_BYTES = 512 << 20

_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_UNICODE_PATH_FIELD = 0x7075
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    struct.error,
    EOFError,
    NotImplementedError,
    MemoryError,
    OverflowError,
    ValueError,
)
# `zipfile` caps only what deflate gives for a read. LZMA is safe in small steps; bzip2 is not.
_STEP_BYTES = {
    zipfile.ZIP_STORED: CHUNK_BYTES,
    zipfile.ZIP_DEFLATED: CHUNK_BYTES,
    zipfile.ZIP_LZMA: 4096,
}


def zip_members(blob: Blob, budget: Budget) -> Iterator[Member]:
    """The members by name. Of two with one path the later is read, as in unpacking."""
    file = _DirectoryGuard(BlobFile(blob), 1 << 16)
    try:
        archive = zipfile.ZipFile(file)
    except MeshError:
        raise
    except _DAMAGE as error:
        raise MeshError(f"not a zip archive, or damaged or cut short ({error})") from None
    file.guarding = False
    budget.spend(members=len(archive.infolist()))
    files = [info for info in archive.infolist() if not _name(info).endswith(("/", "\\"))]
    last = {_path(info): info for info in files}
    # Sizes can be trusted, since `zipfile` never returns more than a member declares.
    budget.spend(sum(info.file_size for info in files if budget.is_read(_member(info, last))))
    lock = threading.Lock()
    for info in sorted(files, key=_name):
        member = _member(info, last)
        if budget.is_read(member):
            chunks = partial(_unpack, archive, info, lock)
            member = replace(member, stamp=f"{info.file_size}:{info.CRC:08x}", chunks=chunks)
        yield member


class _DirectoryGuard(io.BufferedReader):
    """`zipfile` loads the directory in one read, with no limit: this sees that read first."""

    guarding = True

    def read(self, size: int | None = -1) -> bytes:
        if self.guarding and size and size > MAX_DIRECTORY_BYTES:
            raise MeshError(f"its list of members is over {MAX_DIRECTORY_BYTES:,} bytes: split it")
        content = super().read(size)
        if self.guarding and (count := content.count(b"PK\x01\x02")) > archives.MAX_MEMBERS:
            Budget(0).spend(members=count)
        return content


def _member(info: zipfile.ZipInfo, last: dict[str, zipfile.ZipInfo]) -> Member:
    """`last` has the archive's last member of each path."""
    name, problem = _name(info), None
    if last[_path(info)] is not info:
        problem = "a later member has the same name, and is read in its place: rename one of them"
    elif info.flag_bits & _ENCRYPTED:
        problem = "encrypted: unpack the archive with its password first"
    elif stat.S_ISLNK(info.external_attr >> 16):
        problem = LINK_PROBLEM
    elif info.compress_type not in _STEP_BYTES:
        method = {9: "Deflate64", 12: "bzip2"}.get(info.compress_type, info.compress_type)
        problem = f"compression method {method} is not read: unpack the archive first"
    return Member.of_name(name, info.file_size, info.compress_size, problem)


def _path(info: zipfile.ZipInfo) -> str:
    return Member.of_name(_name(info), 0, 0, None).path


def _name(info: zipfile.ZipInfo) -> str:
    """The name as `unzip` shows it. macOS and Info-ZIP write UTF-8 without saying so."""
    if info.flag_bits & _UTF8_NAME or info.orig_filename.isascii():
        return info.orig_filename
    raw, extra = info.orig_filename.encode("cp437"), info.extra
    while len(extra) >= 4:
        field, length = struct.unpack_from("<HH", extra)
        if field == _UNICODE_PATH_FIELD and extra[5:9] == struct.pack("<I", zlib.crc32(raw)):
            return extra[9 : 4 + length].decode(errors="surrogateescape")
        extra = extra[4 + length :]
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return info.orig_filename


def _unpack(
    archive: zipfile.ZipFile, info: zipfile.ZipInfo, lock: threading.Lock
) -> Iterator[bytes]:
    try:
        # `zipfile` locks its reads, but not the count of its open members.
        with lock:
            file = archive.open(info)
        try:
            yield from iter(lambda: file.read(_STEP_BYTES[info.compress_type]), b"")
        finally:
            with lock:
                file.close()
    except _DAMAGE as error:
        raise MeshError(f"damaged in its archive, or changed since the scan ({error})") from None
