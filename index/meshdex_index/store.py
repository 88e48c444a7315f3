"""The original files, compressed and addressed by their SHA-256."""

import hashlib
import os
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import zstandard

from meshdex_shapes.errors import UnavailableError


def address(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@dataclass(frozen=True)
class FileStore:
    """A folder or any fsspec URL. It pickles, so that a parsing process fetches its own input."""

    location: str

    def put(self, key: str, content: bytes) -> None:
        """Store `content` under `key`; it is durable once `flush` has returned."""
        if not self.has(key):
            packer = zstandard.ZstdCompressor(level=1, write_checksum=True)
            self.put_packed(key, packer.compress(content))

    def get(self, key: str) -> bytes:
        try:
            return zstandard.decompress(self.get_packed(key))
        except zstandard.ZstdError as error:
            raise FileNotFoundError(f"the stored file {key} is damaged: {error}") from None

    def has(self, key: str) -> bool:
        if self._is_remote:
            return bool(self._remote.exists(self._path(key)))
        return Path(self._path(key)).exists()

    def get_packed(self, key: str) -> bytes:
        if self._is_remote:
            return bytes(self._remote.cat_file(self._path(key)))
        return Path(self._path(key)).read_bytes()

    def put_packed(self, key: str, packed: bytes) -> None:
        try:
            if self._is_remote:
                self._remote.pipe_file(self._path(key), packed)
            else:
                write_atomically(Path(self._path(key)), packed)
        except OSError as error:
            raise UnavailableError(f"the file store cannot be written: {error}") from error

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
        if not self._is_remote:
            Path(self._path(key)).unlink(missing_ok=True)
        elif self.has(key):
            self._remote.rm_file(self._path(key))

    @property
    def _is_remote(self) -> bool:
        return "://" in self.location

    @property
    def _remote(self) -> Any:
        import fsspec

        return fsspec.url_to_fs(self.location, use_listings_cache=False)[0]

    def _path(self, key: str) -> str:
        return f"{self.location.rstrip('/')}/{key[:2]}/{key}.zst"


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
