"""A script: the 7z or RAR file on standard input, as a tar stream on standard output.

On any fault the stream breaks off, and the last line of standard error gives the cause.
"""

import ctypes
import os
import sys
import tarfile
from collections.abc import Iterator
from typing import Any

_BLOCK_BYTES = 1 << 18
_SIGNATURES = (b"7z\xbc\xaf\x27\x1c", b"Rar!\x1a\x07", b"PK\x03\x04")


def main() -> None:
    try:
        import libarchive
    except (ImportError, OSError, AttributeError, TypeError):  # as each system reports it
        remedy = "set LIBARCHIVE to its DLL" if sys.platform == "win32" else "install it"
        sys.exit(f"7z and RAR archives need the system's libarchive: {remedy}, or unpack this")
    # libarchive knows many more formats, and some of them name files to be read.
    if not os.read(sys.stdin.fileno(), 6).startswith(_SIGNATURES):
        sys.exit("not a 7z or RAR archive")
    os.lseek(sys.stdin.fileno(), 0, os.SEEK_SET)
    write = sys.stdout.buffer.write
    try:
        with libarchive.fd_reader(sys.stdin.fileno(), filter_name="none") as archive:
            for entry in archive:
                header = _header(entry)
                write(header.tobuf(encoding="utf-8"))
                for block in _blocks(entry, header.size) if header.size else ():
                    write(block)
                write(bytes(-header.size % tarfile.BLOCKSIZE))
    except libarchive.ArchiveError as error:
        if "encrypt" in str(error.msg).lower():
            sys.exit("encrypted: unpack the archive with its password first")
        sys.exit(f"damaged or cut short, or packed in a way that is not read ({error.msg})")
    write(bytes(2 * tarfile.BLOCKSIZE))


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


if __name__ == "__main__":
    main()
