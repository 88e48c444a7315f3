"""The original files, compressed and addressed by their SHA-256."""

import contextlib
import errno
import hashlib
import shutil
import threading
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import zstandard

from meshdex_index.chunking import chunks
from meshdex_shapes.durable import once_closed, sync_folders, write_atomically
from meshdex_shapes.errors import ConflictError, UnavailableError

MARKER = "meshdex-store.txt"

PIECE_BYTES = 1 << 20

_BUCKETS = ("s3", "s3a", "gs", "gcs", "az", "abfs", "abfss")
_THREADS = 8  # with a remote store, they mostly wait
_FILES_AT_ONCE = 32
_RESERVED_BYTES = 256 << 20  # of a disk, which derived data leaves to the originals
_WRITING = threading.BoundedSemaphore(4)  # batches: macOS lets a process open 256 files


class _DeniedError(UnavailableError):
    """The store refused for lack of permission."""


@dataclass(frozen=True)
class FileStore:
    """A folder or any fsspec URL. It pickles, so that a parsing process fetches its own input."""

    location: str
    owner: str  # the identity of its database

    def claim(self) -> None:
        """Mark the store as its database's. Two that shared one would delete each other's files."""
        try:
            marker = self._marker()
        except _DeniedError:
            if not self._is_bucket:
                raise
            # It may be absent. If it is there and may not be read, this write is refused.
            self._write(self._marker_path, self.owner.encode(), mode="create")
            return self.check()
        if marker not in (None, self.owner) and self._holds_files():
            raise self._foreign()
        return self._write(self._marker_path, self.owner.encode())

    def check(self) -> None:
        """Make sure that this is the database's store, and not, say, an empty mount point."""
        if (marker := self._marker()) is None:
            raise UnavailableError(
                f"the file store has no {MARKER}: is it mounted, and the right one?"
            )
        if marker != self.owner:
            raise self._foreign()

    def put(self, contents: Mapping[str, bytes], anew: bool = False) -> None:
        """Store each content durably under its key. A sound copy there stays, unless `anew`."""
        with ThreadPoolExecutor(_THREADS) as threads:
            for keys in chunks(contents, _FILES_AT_ONCE):
                pack = partial(self._packed, anew=anew)
                packed = threads.map(pack, keys, [contents[key] for key in keys])
                needed = ((key, data) for key, data in zip(keys, packed, strict=True) if data)
                if self._is_remote:
                    list(threads.map(lambda pair: self.put_packed(*pair), needed))
                else:
                    with _WRITING, _store_errors(may_be_absent=False):
                        write_atomically((Path(self._path(key)), data) for key, data in needed)
        self.flush(contents)

    def _packed(self, key: str, content: bytes, anew: bool) -> bytes | None:
        with contextlib.suppress(FileNotFoundError):
            if not anew and self.get(key) == content:
                return None
        return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(content)

    def get(self, key: str) -> bytes:
        """Raises FileNotFoundError for a lost or damaged file."""
        with _damage_errors(key):
            return zstandard.decompress(self.get_packed(key))

    def pieces(self, key: str) -> Iterator[bytes]:
        """As `get`, without holding the file in memory. Damage may show only at its end."""
        path, digest = self._path(key), hashlib.sha256()
        with _damage_errors(key), self._absent_if_denied(), _store_errors():
            with self._open(path) as file:
                reader = zstandard.ZstdDecompressor().stream_reader(file)
                while piece := reader.read(PIECE_BYTES):
                    digest.update(piece)
                    yield piece
            if digest.hexdigest() != key:
                raise zstandard.ZstdError("it is cut short")

    def get_packed(self, key: str) -> bytes:
        with self._absent_if_denied():
            return self._read(self._path(key))

    @contextlib.contextmanager
    def _absent_if_denied(self) -> Iterator[None]:
        """To a role that may not list the bucket, S3 answers 403 for a key that is not there."""
        try:
            yield
        except _DeniedError as error:
            if not self._is_bucket:
                raise
            self.check()  # the role may read, if it can read the marker
            raise FileNotFoundError(str(error)) from None

    def put_packed(self, key: str, packed: bytes) -> None:
        self._write(self._path(key), packed)

    def flush(self, keys: Iterable[str]) -> None:
        """Make the names of new files survive a power cut."""
        if not self._is_remote:
            with _store_errors(may_be_absent=False):
                sync_folders({Path(self._path(key)).parent for key in keys} | {Path(self.location)})

    def open_derived(self, key: str) -> BinaryIO:
        return self._open(self._path(key, "derived"))

    def put_derived(self, key: str, content: bytes) -> None:
        """Keep what was computed from a stored file beside it, for as long as that file is kept."""
        path = self._path(key, "derived")
        with _store_errors(may_be_absent=False):
            if not (self._is_remote or has_room_to_spare(Path(self.location), len(content))):
                return
        self._write(path, content)
        try:
            with self._absent_if_denied(), _store_errors():
                self._open(self._path(key)).close()
        except FileNotFoundError:  # it was deleted meanwhile
            self._delete(path)

    def delete(self, key: str) -> None:
        self._delete(self._path(key))
        self._delete(self._path(key, "derived"))  # last: `put_derived` relies on that

    def _delete(self, path: str) -> None:
        with contextlib.suppress(FileNotFoundError), _store_errors():
            if self._is_remote:
                self._remote.rm_file(path)
            else:
                once_closed(Path(path).unlink)

    def _open(self, path: str) -> BinaryIO:
        return self._remote.open(path) if self._is_remote else Path(path).open("rb")

    def _read(self, path: str) -> bytes:
        with _store_errors():
            return (
                bytes(self._remote.cat_file(path)) if self._is_remote else Path(path).read_bytes()
            )

    def _write(self, path: str, content: bytes, **options: str) -> None:
        with _store_errors(may_be_absent=False):
            if self._is_remote:
                if not self._is_bucket:  # there it would make a mistyped bucket
                    self._remote.makedirs(path.rpartition("/")[0], exist_ok=True)
                self._remote.pipe_file(path, content, **options)
            else:
                write_atomically([(Path(path), content)])

    def _marker(self) -> str | None:
        try:
            return self._read(self._marker_path).decode(errors="replace")
        except FileNotFoundError:
            return None

    def _holds_files(self) -> bool:
        with contextlib.suppress(_DeniedError), _store_errors():
            names = self._remote.ls(self._root) if self._is_remote else Path(self._root).iterdir()
            return len(list(names)) > 1
        return True

    def _foreign(self) -> ConflictError:
        return ConflictError(
            "the file store belongs to another database: give each its own --store"
        )

    @property
    def _root(self) -> str:
        return self.location.rstrip("/")

    @property
    def _is_remote(self) -> bool:
        return "://" in self.location

    @property
    def _is_bucket(self) -> bool:
        """Whether it is an object store, which has no folders."""
        return self._is_remote and self.location.partition("://")[0] in _BUCKETS

    @property
    def _marker_path(self) -> str:
        return f"{self._root}/{MARKER}"

    @property
    def _remote(self) -> Any:
        import fsspec

        return fsspec.url_to_fs(self.location, use_listings_cache=False)[0]

    def _path(self, key: str, suffix: str = "zst") -> str:
        return f"{self._root}/{key[:2]}/{key}.{suffix}"


def has_room_to_spare(folder: Path, size: int) -> bool:
    """Whether a folder's disk can take `size` bytes of data that could be computed again."""
    return shutil.disk_usage(folder).free > size + _RESERVED_BYTES


@contextlib.contextmanager
def _store_errors(may_be_absent: bool = True) -> Iterator[None]:
    try:
        yield
    except MemoryError, zstandard.ZstdError:
        raise
    except Exception as error:  # each fsspec backend has errors of its own
        if may_be_absent and isinstance(error, FileNotFoundError):
            raise
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            raise UnavailableError("the file store's disk is full") from error
        kind = _DeniedError if isinstance(error, PermissionError) else UnavailableError
        raise kind(f"the file store is unavailable: {error}") from error


@contextlib.contextmanager
def _damage_errors(key: str) -> Iterator[None]:
    try:
        yield
    except zstandard.ZstdError as error:
        raise FileNotFoundError(f"the stored file {key} is damaged: {error}") from None
