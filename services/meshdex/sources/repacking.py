"""Reads 7z and RAR archives, which a child process turns into a tar stream with libarchive.

Native code may crash on a damaged archive, and so stays out of the caller's process.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

from meshdex.sources.archives import Budget, Member
from meshdex.sources.blobs import Blob, Spool
from meshdex.sources.tars import DamagedTarError, streamed_members
from meshdex_shapes.errors import MeshError

_CHILD = Path(__file__).with_name("repacking_child.py")
# libarchive spells names in the locale's encoding.
_UTF8_LOCALE = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"


def repacked_members(blob: Blob, budget: Budget, spool: Spool) -> Iterator[Member]:
    """The members in their stored order, under the limits of a tar archive."""
    with tempfile.TemporaryFile() as packed, tempfile.TemporaryFile() as complaints:
        shutil.copyfileobj(blob.stream(), packed)
        packed.seek(0)
        with subprocess.Popen(
            [sys.executable, "-P", _CHILD],
            stdin=packed,
            stdout=subprocess.PIPE,
            stderr=complaints,
            env=os.environ | {"LC_ALL": _UTF8_LOCALE},
        ) as child:
            try:
                yield from streamed_members(cast(IO[bytes], child.stdout), blob.size, budget, spool)
            except DamagedTarError:
                complaints.seek(0)
                lines = complaints.read().decode(errors="replace").splitlines()
                raise MeshError(lines[-1] if lines else "damaged: libarchive crashed") from None
            finally:
                child.kill()
