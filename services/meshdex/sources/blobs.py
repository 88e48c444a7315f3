"""Bytes that can be read at any offset, at any time and from any thread."""

import io
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

from meshdex_shapes import limits

CHUNK_BYTES = 1 << 20
SEGMENT_BYTES = 64 << 20


@dataclass(frozen=True)
class Blob:
    """`window(start, count)` returns up to `count` bytes, and leaves nothing open."""

    size: int
    window: Callable[[int, int], bytes]

    def chunks(self) -> Iterator[bytes]:
        for start in range(0, self.size, CHUNK_BYTES):
            yield self.window(start, min(CHUNK_BYTES, self.size - start))

    def stream(self) -> IO[bytes]:
        return io.BufferedReader(BlobFile(self), max(1, min(8 * CHUNK_BYTES, self.size)))


class BlobFile(io.RawIOBase):
    """A blob as a seekable file."""

    def __init__(self, blob: Blob) -> None:
        self._blob = blob
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._blob.size)[whence]
        if position < 0:
            raise OSError("an offset lies before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        count = min(len(buffer), self._blob.size - self._position)
        content = self._blob.window(self._position, count) if count > 0 else b""
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)


class Spool:
    """Keeps what streams past in temporary files, each deleted when its last blob is dropped."""

    def __init__(self) -> None:
        self._segment: _Segment | None = None

    def keep(self, chunks: Iterable[bytes]) -> Blob:
        if self._segment is None or self._segment.size >= SEGMENT_BYTES:
            self._segment = _Segment()
        segment, offset = self._segment, self._segment.size
        for chunk in chunks:
            segment.append(chunk)
        return Blob(segment.size - offset, partial(segment.read, offset))


class _Segment:
    def __init__(self) -> None:
        self.size = 0
        self._lock = threading.Lock()
        self._file = tempfile.TemporaryFile(prefix="meshdex-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def append(self, chunk: bytes) -> None:
        with self._lock:
            self._file.seek(self.size)
            self.size += self._file.write(chunk)

    def read(self, offset: int, start: int, count: int) -> bytes:
        with self._lock:
            self._file.seek(offset + start)
            return self._file.read(count)


def check_size(size: int) -> None:
    limits.check_count(size, limits.MAX_FILE_BYTES, "bytes")


def gather(chunks: Iterable[bytes]) -> bytes:
    """Joins the chunks of one file, within the limit and without a second copy."""
    content = io.BytesIO()
    for chunk in chunks:
        check_size(content.tell() + len(chunk))
        content.write(chunk)
    return content.getvalue()
