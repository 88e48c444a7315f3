"""Thumbnails of stored shapes, kept on this machine's disk once they are drawn.

Each file ends in a checksum, so none needs a lock or a sync: a torn or damaged one is drawn again.
The files are spread evenly over 256 folders, and each folder keeps to its share of the room.
"""

import contextlib
import hashlib
import os
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from meshdex_index.chunking import chunks
from meshdex_index.store import has_room_to_spare

_FOLDERS = 256
_SWEEP_SECONDS = 600


@dataclass(frozen=True)
class Thumbnails:
    folder: Path
    most_bytes: int = 1 << 30

    def get(self, sha256: str, recipe: str, draw: Callable[[], bytes]) -> bytes:
        """The kept picture of a stored file, or else a new one. `recipe` says how it is drawn."""
        digest = hashlib.sha256(f"{sha256} {recipe}".encode()).hexdigest()
        path = self.folder / digest[:2] / f"{sha256}.{digest[2:18]}"
        try:
            kept = path.read_bytes()
        except OSError:
            kept = b""
        if kept[:-4] and _checksum(kept[:-4]) == kept[-4:]:
            with contextlib.suppress(OSError):
                os.utime(path)  # those that were used longest ago go first
            return kept[:-4]
        picture = draw()
        with contextlib.suppress(OSError):  # on a full or read-only disk, it is drawn each time
            self._keep(path, picture + _checksum(picture))
        return picture

    def is_sweep_due(self) -> bool:
        """Whether it is time to look for pictures of files that another machine has deleted."""
        try:
            return abs(time.time() - self.folder.stat().st_mtime) > _SWEEP_SECONDS
        except OSError:
            return False

    def sweep(self, in_use: Callable[[list[str]], set[str]]) -> None:
        """Delete the pictures of all files but those whose hashes `in_use` returns."""
        with contextlib.suppress(OSError):
            os.utime(self.folder)
            for paths in chunks(self.folder.glob("*/*")):
                used = in_use([path.stem for path in paths])
                for path in paths:
                    if path.stem not in used:
                        path.unlink(missing_ok=True)

    def _keep(self, path: Path, content: bytes) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not has_room_to_spare(path.parent, len(content)):
            return
        path.write_bytes(content)
        files = [(each.stat(), each) for each in path.parent.iterdir()]
        room = self.most_bytes // _FOLDERS
        for status, each in sorted(files, key=lambda file: -file[0].st_mtime_ns):
            room -= status.st_size
            if room < 0:
                each.unlink(missing_ok=True)


def _checksum(picture: bytes) -> bytes:
    return zlib.crc32(picture).to_bytes(4)
