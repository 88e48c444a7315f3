"""Writes a 7z or RAR archive as a tar archive. This runs in the sandbox."""

import contextlib
import ctypes
import faulthandler
import locale
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import zstandard

from meshdex.sources.archive_faults import SEVEN_ZIP, cause_of_failure
from meshdex.sources.archives import Budget
from meshdex_shapes.errors import MeshError

_BLOCK_BYTES = 1 << 18
_SIGNATURES = (SEVEN_ZIP, b"Rar!\x1a\x07", b"PK\x03\x04")
_UTF8_LOCALE = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"


def repack(packed: Path, repacked: Path, budget: Budget) -> None:
    """Write the tar archive, compressed by zstd. On any fault it breaks off, and this raises."""
    try:
        import libarchive
    except ImportError, OSError, AttributeError, TypeError:  # as each system reports it
        remedy = "set LIBARCHIVE to its DLL" if sys.platform == "win32" else "install it"
        raise MeshError(
            f"7z and RAR archives need the system's libarchive: {remedy}, or unpack this"
        ) from None
    faulthandler.cancel_dump_traceback_later()  # a large archive may outlast the limit on parsing
    fast = zstandard.ZstdCompressor(level=1)
    with packed.open("rb", 0) as file, zstandard.open(repacked, "wb", fast) as tar, _utf8_names():
        # libarchive knows many more formats, and some of them name files to be read.
        if not file.read(6).startswith(_SIGNATURES):
            raise MeshError("not a 7z or RAR archive")
        file.seek(0)
        try:
            with libarchive.fd_reader(file.fileno(), filter_name="none") as archive:
                for entry in archive:
                    header = _header(entry)
                    tar.write(header.tobuf(encoding="utf-8"))
                    budget.spend(header.size, members=1)
                    for block in _blocks(entry, header.size) if header.size else ():
                        tar.write(block)
                    tar.write(bytes(-header.size % tarfile.BLOCKSIZE))
        except libarchive.ArchiveError as error:
            raise MeshError(cause_of_failure(file, str(error.msg or ""))) from None
        tar.write(bytes(2 * tarfile.BLOCKSIZE))


@contextlib.contextmanager
def _utf8_names() -> Iterator[None]:
    """libarchive spells names in the locale's encoding."""
    before = locale.setlocale(locale.LC_CTYPE)
    with contextlib.suppress(locale.Error):
        locale.setlocale(locale.LC_CTYPE, _UTF8_LOCALE)
    try:
        yield
    finally:
        locale.setlocale(locale.LC_CTYPE, before)


def _header(entry: Any) -> tarfile.TarInfo:
    name = entry.pathname or ""
    header = tarfile.TarInfo(name if isinstance(name, str) else name.decode(errors="replace"))
    if entry.isdir:
        header.type = tarfile.DIRTYPE
    elif entry.issym or entry.islnk:
        header.type = tarfile.SYMTYPE
    else:
        header.size = entry.size or 0
    return header


def _blocks(entry: Any, size: int) -> Iterator[bytes]:
    """The last block is held back until the checksum has passed.

    `entry.get_blocks` would only log a wrong checksum, which libarchive counts as a warning.
    """
    from libarchive import ArchiveError, ffi

    buffer, held = ctypes.create_string_buffer(_BLOCK_BYTES), b""
    while (count := ffi.read_data(entry._archive_p, buffer, _BLOCK_BYTES)) > 0 and count <= size:
        yield held
        held, size = buffer.raw[:count], size - count
    if count < 0:
        raise ffi.archive_error(entry._archive_p, count)
    if count or size:
        raise ArchiveError("a member is not of its declared size")
    yield held
