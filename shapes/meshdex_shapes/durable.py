"""Writes local files so that a crash or a power cut leaves none half written."""

import contextlib
import os
import secrets
from collections.abc import Iterable
from pathlib import Path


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
                if hasattr(os, "posix_fadvise"):  # on Linux, this starts the writing
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            for handle, _, _ in written:
                os.fsync(handle)
        for _, partial, path in written:
            partial.replace(path)
    except BaseException:
        for _, partial, _ in written:
            partial.unlink(missing_ok=True)
        raise


def sync_folder(folder: Path) -> None:
    """Make the names of a folder's new files survive a power cut."""
    if os.name == "posix" and folder.exists():
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
