"""What tells that a local file has changed, or is a link, where systems differ."""

import os
import stat
import sys
import zlib
from typing import NamedTuple


class Revision(NamedTuple):
    """The first three fields survive a rename. Times are in nanoseconds.

    The change time shows an overwrite that kept size and date, as `cp -p` or Explorer may.
    """

    size: int
    modified: int
    inode: int
    changed: int


def revision_of(path: str, status: os.stat_result) -> Revision:
    changed = _change_time(path) or status.st_ctime_ns
    return Revision(status.st_size, status.st_mtime_ns, inode_of(path, status), changed)


def inode_of(path: str, status: os.stat_result) -> int:
    """Some network and cloud drives give every file the number 0."""
    return status.st_ino or zlib.crc32(os.fsencode(path))


def is_link(item: os.DirEntry[str]) -> bool:
    """A symbolic link, or a Windows junction."""
    if sys.platform == "win32":
        tag = item.stat(follow_symlinks=False).st_reparse_tag
        return tag in (stat.IO_REPARSE_TAG_SYMLINK, stat.IO_REPARSE_TAG_MOUNT_POINT)
    return item.is_symlink()


if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _kernel = ctypes.WinDLL("kernel32")
    _kernel.CreateFileW.restype = wintypes.HANDLE
    _READ_ATTRIBUTES, _SHARE_ALL, _OPEN_EXISTING, _BASIC_INFO = 0x80, 0x7, 3, 0

    def _change_time(path: str) -> int | None:
        """Python's `st_ctime` is the time of creation here, so this asks Windows itself."""
        handle = wintypes.HANDLE(
            _kernel.CreateFileW(path, _READ_ATTRIBUTES, _SHARE_ALL, None, _OPEN_EXISTING, 0, None)
        )
        if handle.value == wintypes.HANDLE(-1).value:
            return None
        info = (ctypes.c_int64 * 5)()  # created, read, written, changed, and the attributes
        _kernel.GetFileInformationByHandleEx(handle, _BASIC_INFO, info, ctypes.sizeof(info))
        _kernel.CloseHandle(handle)
        return 100 * info[3]

else:

    def _change_time(path: str) -> int | None:
        return None
