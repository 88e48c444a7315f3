"""Writes local files so that a crash or a power cut leaves none half written."""

import contextlib
import errno
import os
import secrets
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

_BUSY_PAUSES = [0.001 * 2**n for n in range(11)]  # two seconds in all


def write_atomically(files: Iterable[tuple[Path, bytes]]) -> None:
    """Readers find the whole of each content at its path, or what was there before.

    All are written before any is synced, which lets the disk take them together. They are open
    at once, so give a few dozen at most.
    """
    mark = secrets.token_hex(8)
    written: list[tuple[int, Path, Path]] = []
    try:
        with contextlib.ExitStack() as opened:
            for path, content in files:
                partial = path.with_name(f".{mark}-{len(written)}.partial")
                path.parent.mkdir(parents=True, exist_ok=True)
                file = opened.enter_context(partial.open("wb"))
                written.append((file.fileno(), partial, path))
                file.write(content)
                file.flush()
                if sys.platform == "linux":  # this starts the writing
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            _sync([handle for handle, _, _ in written])
        for _, partial, path in written:
            once_closed(partial.replace, path)
    except BaseException:
        for _, partial, _ in written:
            partial.unlink(missing_ok=True)
        raise


def sync_folders(folders: Iterable[Path]) -> None:
    """Make the names of new files survive a power cut. The folders must be on one disk."""
    if sys.platform == "win32":  # it cannot open a folder, and NTFS keeps a journal of names
        return
    existing = [folder for folder in folders if folder.exists()]
    for folder in existing:
        handle = os.open(folder, os.O_RDONLY)
        try:
            _sync([handle], through_cache=folder is existing[-1])
        finally:
            os.close(handle)


def once_closed(change: Callable[..., object], *arguments: object) -> None:
    """Call what replaces, renames or deletes a file.

    Windows refuses while any process has the file open, as a reader or a virus scanner may for a
    moment. So there it is tried again for two seconds.
    """
    for pause in _BUSY_PAUSES if sys.platform == "win32" else ():
        with contextlib.suppress(PermissionError):
            change(*arguments)
            return
        time.sleep(pause)
    change(*arguments)


def _sync(handles: list[int], through_cache: bool = True) -> None:
    """On macOS `fsync` stops at the disk's own cache. Emptying that is slow, so it is done once."""
    for handle in handles:
        os.fsync(handle)
    if sys.platform == "darwin" and through_cache and handles:
        import fcntl

        try:
            fcntl.fcntl(handles[-1], fcntl.F_FULLFSYNC)
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):  # as on a share
                raise
