"""Confines a scan to the folders and URLs that a server's operator has opened to clients."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from meshdex.sources.locations import real_path
from meshdex_index.settings import FILE_SCHEME
from meshdex_shapes.errors import AccessError

_URL = re.compile(r"[a-z][a-z0-9+._-]+(://|::.*://)", re.IGNORECASE)


def is_url(path: str) -> bool:
    return _URL.match(path) is not None


def without_file_scheme(path: str) -> str:
    return unquote(FILE_SCHEME.sub("", path)) if FILE_SCHEME.match(path) else path


class Roots:
    """Where a scan may read: everywhere for `None`, nowhere for an empty list."""

    def __init__(self, roots: Sequence[str] | None) -> None:
        self.confined = roots is not None
        named = [without_file_scheme(root) for root in roots or () if root]
        self._urls = tuple(root.rstrip("/") + "/" for root in named if is_url(root))
        folders = [Path(root).absolute() for root in named if not is_url(root)]
        self._folders = [*folders, *(Path(real_path(str(folder))) for folder in folders)]

    def resolve(self, path: str) -> str:
        """The absolute path with its links followed, whether or not anything is there."""
        if not self.confined:
            return real_path(path)
        # The path is judged as written first, so that no link outside is ever looked at.
        written = os.path.normpath(Path(path).absolute())
        if self._holds(written) and self._holds(resolved := real_path(written)):
            return resolved
        raise _outside()

    def check_url(self, url: str) -> None:
        if not self.confined:
            return
        climbs = ".." in re.split(r"[/\\;?#]", unquote(url))
        root = next((root for root in self._urls if f"{url}/".startswith(root)), None)
        # In fsspec, `::` chains one file system to another.
        if root is None or climbs or "::" in url[len(root) :]:
            raise _outside()

    def _holds(self, path: str) -> bool:
        return any(Path(path).is_relative_to(folder) for folder in self._folders)


def _outside() -> AccessError:
    return AccessError("outside the folders and URLs that this server may read")
