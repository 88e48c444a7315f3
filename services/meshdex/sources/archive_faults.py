"""Says why libarchive failed on a 7z or RAR archive, where its own message does not."""

import os
import struct
from typing import BinaryIO

SEVEN_ZIP = b"7z\xbc\xaf\x27\x1c"
_SEVEN_ZIP_START = struct.Struct("<12xQQ4x")  # where the list of members is, and its size
_RAR5 = b"Rar!\x1a\x07\x01\x00"
_FILE_HEADER, _ENCRYPTION_HEADER, _END_HEADER = 2, 4, 5
_HAS_EXTRA, _HAS_DATA = 1, 2
_ENCRYPTION_RECORD = 1

_ENCRYPTED = "encrypted: unpack the archive with its password first"


def cause_of_failure(archive: BinaryIO, message: str) -> str:
    """`message` is libarchive's, and may be empty."""
    size = archive.seek(0, os.SEEK_END)
    archive.seek(0)
    start = archive.read(_SEVEN_ZIP_START.size).ljust(_SEVEN_ZIP_START.size, b"\0")
    if "encrypt" in message.lower() or (start.startswith(_RAR5) and _is_encrypted_rar5(archive)):
        return _ENCRYPTED
    declared = len(start) + sum(_SEVEN_ZIP_START.unpack(start))
    if start.startswith(SEVEN_ZIP) and declared > size:
        return f"cut short (truncated): it has {size:,} of {declared:,} bytes"
    detail = f" ({message})" if message else ""
    return f"damaged or cut short, or packed in a way that is not read{detail}"


def _is_encrypted_rar5(archive: BinaryIO) -> bool:
    """Older releases of libarchive try to unpack an encrypted member, and find it damaged."""
    size, at = archive.seek(0, os.SEEK_END), len(_RAR5)
    while at < size:
        archive.seek(at + 4)  # past the header's checksum
        end = _number(archive) + archive.tell()
        kind, flags = _number(archive), _number(archive)
        extra = _number(archive) if flags & _HAS_EXTRA else 0
        at = end + (_number(archive) if flags & _HAS_DATA else 0)
        if kind in (_ENCRYPTION_HEADER, _END_HEADER) or not extra <= end <= size:
            return kind == _ENCRYPTION_HEADER
        record = end - extra
        while kind == _FILE_HEADER and record < end:
            archive.seek(record)
            record = _number(archive) + archive.tell()
            if _number(archive) == _ENCRYPTION_RECORD:
                return True
    return False


def _number(archive: BinaryIO) -> int:
    """Seven bits a byte, the lowest first. A byte's top bit says that another follows."""
    number = 0
    for shift in range(0, 70, 7):
        byte = int.from_bytes(archive.read(1))
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return number
