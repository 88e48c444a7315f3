"""Marks for tests of what only some systems have."""

import os
import sys
import tempfile
from pathlib import Path

import pytest

WINDOWS = sys.platform == "win32"


def not_on_windows(lacking):
    return pytest.mark.skipif(WINDOWS, reason=f"Windows has no {lacking}")


def only_on_linux(needed):
    return pytest.mark.skipif(sys.platform != "linux", reason=f"needs Linux's {needed}")


def _can_link():
    with tempfile.TemporaryDirectory() as folder:
        try:
            Path(folder, "link").symlink_to(os.curdir)
        except OSError:
            return False
        return Path(folder, "link").is_symlink()


needs_links = pytest.mark.skipif(not _can_link(), reason="this user cannot make symbolic links")
