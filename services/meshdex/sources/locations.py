r"""How this machine's paths are written down, and read back.

A location has `/` between its steps on every system: `/lib/a.stl`, `C:/lib/a.stl`, or
`\\nas\share/lib/a.stl`. On a shared server it starts with its machine's origin, `//host`.
"""

import os
import re
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

from meshdex.sources.names import printable

_LONG, _LONG_SHARE = "\\\\?\\", "\\\\?\\UNC\\"


def location_of(path: str) -> str:
    drive, rest = os.path.splitdrive(path)
    return printable(drive + rest.replace(os.sep, "/"))


def with_origin(origin: str, location: str) -> str:
    if not origin or "://" in location:
        return location
    return f"{origin}/{location.removeprefix('/')}"


def local_path(origin: str, location: str) -> Path | None:
    """The reverse of `with_origin`. None for a URL, or for another machine's path."""
    is_here = location.startswith(f"{origin}/") if origin else not location.startswith("//")
    if not is_here or "://" in location:
        return None
    path = location.removeprefix(origin)
    return Path(path[1:] if origin and os.path.splitdrive(path[1:])[0] else path)


def folders_above(location: str) -> list[str]:
    """The nearest first."""
    return [location[: slash.start()] for slash in re.finditer("/", location)][::-1]


def shared_folder(locations: Iterable[str]) -> str:
    """The one file, or the deepest folder, that holds them all. Empty if they share none."""
    levels = zip(*(location.split("/") for location in locations), strict=False)
    return "/".join(names[0] for names in takewhile(lambda names: len({*names}) == 1, levels))


def real_path(path: str) -> str:
    """The absolute path with its links followed, whether or not anything is there."""
    if os.sep == "/":
        return os.path.realpath(path)
    real = os.path.realpath(verbatim(os.path.abspath(path)))  # noqa: PTH100
    return real.replace(_LONG_SHARE, "\\\\", 1).removeprefix(_LONG)


def verbatim(path: str) -> str:
    """An absolute, normal path in the form for system calls.

    Windows otherwise stops at 260 characters, and takes a file named `aux.stl` for a device.
    """
    if os.sep == "/" or path.startswith((_LONG, "\\\\.\\")):
        return path
    return _LONG_SHARE + path[2:] if path.startswith("\\\\") else _LONG + path
