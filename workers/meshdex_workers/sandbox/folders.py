"""Each child's private folder, which takes its temporary files and holds its working folder.

The parent removes it when it stops the child, and the child does when its parent is gone. If both
are killed at once, the next process on this machine that starts a child removes it.
"""

import functools
import os
import platform
import shutil
import tempfile
from pathlib import Path

from meshdex_shapes.errors import UnavailableError

# It stays empty, so a library that tries a relative path from a user's file finds nothing.
WORKING_FOLDER = "empty"
INTERRUPTION = "interrupted"  # a file, since Windows cannot poll a pipe or catch a signal

_PREFIX = f"meshdex-child-{platform.node()}-"  # followed by the parent's process id


def new_folder() -> Path:
    try:
        _remove_abandoned()
        folder = Path(tempfile.mkdtemp(prefix=f"{_PREFIX}{os.getpid()}.")).absolute()
        (folder / WORKING_FOLDER).mkdir()
    except OSError as error:
        raise UnavailableError(
            f"cannot make a temporary folder ({error}): set TMPDIR to one that can be written"
        ) from None
    return folder


def remove_folder(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


@functools.cache
def _remove_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        import psutil

        parent = folder.name.removeprefix(_PREFIX).partition(".")[0]
        if parent.isdecimal() and not psutil.pid_exists(int(parent)):
            remove_folder(folder)
