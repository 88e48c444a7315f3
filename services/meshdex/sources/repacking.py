"""Reads 7z and RAR archives, which a child process turns into a tar archive with libarchive.

Native code may crash on a damaged archive, and so stays out of the caller's process. The child
writes all of it before any is read, so that a slow reader does not keep a core from other work.
"""

import shutil
from collections.abc import Iterator

import zstandard

from meshdex.sources.archives import Budget, Member
from meshdex.sources.blobs import Blob, Spool
from meshdex.sources.repacking_child import repack
from meshdex.sources.tars import DamagedTarError, streamed_members
from meshdex_shapes.errors import MeshError
from meshdex_workers import sandbox
from meshdex_workers.sandbox import folders


def repacked_members(blob: Blob, budget: Budget, spool: Spool) -> Iterator[Member]:
    """The members in their stored order, under the limits of a tar archive."""
    folder, fault = folders.new_folder(), None
    packed, repacked = folder / "packed", folder / "repacked.tar.zst"
    try:
        with packed.open("wb") as file:
            shutil.copyfileobj(blob.stream(), file)
        repacked.touch()
        try:
            sandbox.run("the archive", repack, packed, repacked, budget)
        except MeshError as error:
            fault = error  # the members before it are sound
        with zstandard.open(repacked, "rb") as tar:
            yield from streamed_members(tar, blob.size, budget, spool)
    except DamagedTarError as error:
        raise fault or error from None
    finally:
        folders.remove_folder(folder)
