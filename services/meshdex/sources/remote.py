"""Files and folders behind an fsspec URL. Only a scan of a URL imports this module."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast
from urllib.parse import quote, unquote, urljoin

import fsspec

from meshdex.sources.blobs import CHUNK_BYTES, Blob, Spool, check_size, gather
from meshdex.sources.entries import Entry
from meshdex.sources.names import printable
from meshdex.sources.roots import Roots, is_url
from meshdex_shapes.errors import InputError, MeshdexError

_WEB = ("http://", "https://")
_SILENCE_SECONDS = 120
_VERSION_FIELDS = ("ETag", "etag", "md5Hash", "Content-MD5", "generation")


class RemoteEntry(Entry):
    def __init__(self, url: str, files: Any, path: str, info: dict[str, Any], roots: Roots) -> None:
        self._url, self._files, self._path, self._info, self._roots = url, files, path, info, roots
        self._on_web = url.startswith(_WEB)
        self.location = printable(without_secrets(url))
        name = self.location.rpartition("/")[2]
        self.name = unquote(name) if self._on_web else name
        self.is_folder = info["type"] == "directory"

    @classmethod
    def at(cls, url: str, roots: Roots) -> RemoteEntry:
        roots.check_url(url)
        with _as_os_errors(url):
            try:
                files, path = fsspec.core.url_to_fs(url, **_web_options(url, roots))
            except (ImportError, ValueError) as error:
                raise InputError(f"this kind of URL cannot be read: {error}") from None
            files.invalidate_cache()
            return cls(url.rstrip("/"), files, path, files.info(path), roots)

    def stamp(self) -> str:
        size = self._info.get("size")
        check_size(size or 0)
        version = next(filter(None, map(self._info.get, _VERSION_FIELDS)), None)
        return f"{size}:{version}" if version else ""

    def blob(self) -> Blob:
        if self._on_web:  # Not every web server sends parts of a file.
            return Spool().keep(self._chunks())
        return Blob(self._info["size"], self._window)

    def content(self) -> bytes:
        check_size(self._info.get("size") or 0)
        return gather(self._chunks())

    def _window(self, start: int, count: int) -> bytes:
        with _as_os_errors(self._url):
            return self._files.cat_file(self._path, start=start, end=start + count)

    def _chunks(self) -> Iterator[bytes]:
        options = {"block_size": 0} if self._on_web else {}
        with _as_os_errors(self._url), self._files.open(self._path, **options) as file:
            yield from iter(lambda: file.read(16 * CHUNK_BYTES), b"")

    def children(self) -> dict[str, object]:
        with _as_os_errors(self._url):
            listing = self._files.ls(self._path, detail=True)
            self._files.invalidate_cache()
        start = self._path.rstrip("/") + "/"
        named = ((item["name"].removeprefix(start).rstrip("/"), item) for item in listing)
        # A bucket may list a folder's own marker, and keys that no path can name.
        return {name: item for name, item in named if name.strip(".") and "/" not in name}

    def child(self, name: str, detail: object) -> RemoteEntry:
        info = cast(dict[str, Any], detail)
        if info.get("islink") or info["type"] == "link":
            raise OSError("links are not followed at URLs")
        return RemoteEntry(f"{self._url}/{name}", self._files, info["name"], info, self._roots)

    def beside(self, path: str) -> RemoteEntry:
        if is_url(path) or path.startswith("/") or "::" in path:
            raise InputError("a manifest at a URL can only name paths relative to itself")
        if self._on_web:
            return RemoteEntry.at(urljoin(self._url, quote(path)), self._roots)
        scheme, _, rest = self._url.partition("://")
        joined = posixpath.normpath(posixpath.join(posixpath.dirname(rest), path))
        if joined.partition("/")[0] != rest.partition("/")[0]:
            raise InputError("leads out of the bucket or server that the manifest is in")
        return RemoteEntry.at(f"{scheme}://{joined}", self._roots)

    def folder_location(self) -> str:
        return self.location.rpartition("/")[0]


def _web_options(url: str, roots: Roots) -> dict[str, Any]:
    """By default aiohttp ends any download after five minutes, and ignores HTTPS_PROXY."""
    last = _links(url)[-1]
    if not last.startswith(_WEB):
        return {}
    from aiohttp import ClientTimeout

    timeout = ClientTimeout(total=None, sock_connect=30, sock_read=_SILENCE_SECONDS)
    options: dict[str, Any] = {"client_kwargs": {"timeout": timeout, "trust_env": True}}
    if roots.confined:  # a redirection could lead out of the roots: the first one raises
        options["max_redirects"] = 1
    return {last.partition(":")[0]: options}


def _links(url: str) -> list[str]:
    return re.split(r"::(?=[\w+.-]+://)", url)


def without_secrets(url: str) -> str:
    """Each link of a chain without its password; on the web, without a token or query too."""
    return "::".join(map(_link_without_secrets, _links(url)))


def _link_without_secrets(url: str) -> str:
    if url.lower().startswith(_WEB):
        return re.split(r"[?#]", re.sub(r"^(\w+://)[^/]*@", r"\1", url))[0]
    return re.sub(r"://[^/]*:[^/]*@", "://", url)


@contextmanager
def _as_os_errors(url: str) -> Iterator[None]:
    """Each file system has its own exceptions, and they may quote the URL's secrets."""
    try:
        yield
    except MeshdexError:
        raise
    except Exception as error:
        # fsspec reports any failure on the web as a missing file, with the truth as its cause.
        cause = error.__cause__ if url.startswith(_WEB) and error.__cause__ else error
        status = getattr(cause, "status", None)
        if isinstance(cause, FileNotFoundError) or status == 404:
            raise FileNotFoundError from None
        if type(cause).__name__ == "TooManyRedirects":
            raise OSError("the server redirects to another address: name that one") from None
        if status is not None:
            raise OSError(f"the server answered with status {status}") from None
        message = str(cause).replace(url, without_secrets(url))
        raise OSError(message or type(cause).__name__) from None
