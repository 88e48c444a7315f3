"""The original files, compressed and addressed by their SHA-256."""

import contextlib
import os
import secrets
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import zstandard

from meshdex_shapes.errors import ConflictError, UnavailableError

MARKER = "meshdex-store.txt"


@dataclass(frozen=True)
class FileStore:
    """A folder or any fsspec URL. It pickles, so that a parsing process fetches its own input."""

    location: str
    owner: str  # the identity of its database

    def claim(self) -> None:
        """Mark the store as its database's. Two that shared one would delete each other's files."""
        marker = self._marker()
        if marker not in (None, self.owner) and self._holds_files():
            raise self._foreign()
        self._write(f"{self._root}/{MARKER}", self.owner.encode())

    def check(self) -> None:
        """Make sure that this is the database's store, and not, say, an empty mount point."""
        if (marker := self._marker()) is None:
            raise UnavailableError(
                f"the file store has no {MARKER}: is it mounted, and the right one?"
            )
        if marker != self.owner:
            raise self._foreign()

    def put(self, key: str, content: bytes) -> None:
        """Store `content`, unless a sound copy is there. It is durable after `flush`."""
        with contextlib.suppress(FileNotFoundError):
            if self.get(key) == content:
                return
        packer = zstandard.ZstdCompressor(level=1, write_checksum=True)
        self.put_packed(key, packer.compress(content))

    def get(self, key: str) -> bytes:
        """Raises FileNotFoundError for a lost or damaged file."""
        try:
            return zstandard.decompress(self.get_packed(key))
        except zstandard.ZstdError as error:
            raise FileNotFoundError(f"the stored file {key} is damaged: {error}") from None

    def get_packed(self, key: str) -> bytes:
        return self._read(self._path(key))

    def put_packed(self, key: str, packed: bytes) -> None:
        self._write(self._path(key), packed)

    def flush(self, keys: Iterable[str]) -> None:
        """Make the names of new files survive a power cut."""
        if not self._is_remote and os.name == "posix":
            for folder in {Path(self._path(key)).parent for key in keys} | {Path(self.location)}:
                if folder.exists():
                    handle = os.open(folder, os.O_RDONLY)
                    try:
                        os.fsync(handle)
                    finally:
                        os.close(handle)

    def delete(self, key: str) -> None:
        with contextlib.suppress(FileNotFoundError), _reaching():
            if self._is_remote:
                self._remote.rm_file(self._path(key))
            else:
                Path(self._path(key)).unlink()

    def _read(self, path: str) -> bytes:
        with _reaching():
            return (
                bytes(self._remote.cat_file(path)) if self._is_remote else Path(path).read_bytes()
            )

    def _write(self, path: str, content: bytes) -> None:
        with _reaching(may_be_absent=False):
            if self._is_remote:
                self._remote.pipe_file(path, content)
            else:
                write_atomically(Path(path), content)

    def _marker(self) -> str | None:
        try:
            return self._read(f"{self._root}/{MARKER}").decode(errors="replace")
        except FileNotFoundError:
            return None

    def _holds_files(self) -> bool:
        with _reaching():
            names = self._remote.ls(self._root) if self._is_remote else Path(self._root).iterdir()
            return len(list(names)) > 1

    def _foreign(self) -> ConflictError:
        return ConflictError("the file store belongs to another database: give each its own")

    @property
    def _root(self) -> str:
        return self.location.rstrip("/")

    @property
    def _is_remote(self) -> bool:
        return "://" in self.location

    @property
    def _remote(self) -> Any:
        import fsspec

        return fsspec.url_to_fs(self.location, use_listings_cache=False)[0]

    def _path(self, key: str) -> str:
        return f"{self._root}/{key[:2]}/{key}.zst"


@contextlib.contextmanager
def _reaching(may_be_absent: bool = True) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each fsspec backend has errors of its own
        if isinstance(error, MemoryError) or (
            may_be_absent and isinstance(error, FileNotFoundError)
        ):
            raise
        raise UnavailableError(f"the file store is unavailable: {error}") from error


def write_atomically(path: Path, content: bytes | memoryview) -> None:
    """Readers find the whole of `content` at `path`, or what was there before."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError:
        partial.unlink(missing_ok=True)
        raise
