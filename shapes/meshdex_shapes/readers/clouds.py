"""Point clouds, which can be queries but cannot be stored. Parsers are imported on first use."""

import importlib.util
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from meshdex_shapes import limits
from meshdex_shapes.errors import MeshError, needs_extra
from meshdex_shapes.readers import refusals_naming
from meshdex_shapes.readers.formats import Format, suffix_of
from meshdex_shapes.units import millimetres_per

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MAX_POINTS = 50_000_000
KEPT_POINTS = 1_000_000  # of a format that packs them tightly; a search uses far fewer
_LARGEST_COORDINATE = 1e30  # scanners write the largest float32 for "no reading"

# Each module has `read_points(content)`, which gives (n, 3) points and their unit's millimetres.
_TEXT = Format("meshdex_shapes.readers.xyz")
_LAS = Format("meshdex_shapes.readers.las", extra="scans")
TABLE_SUFFIXES = ".csv", ".tsv", ".txt"  # most such files hold something else
CLOUD_FORMATS = {
    **dict.fromkeys(TABLE_SUFFIXES, _TEXT),
    ".xyz": _TEXT,
    ".pts": _TEXT,
    ".asc": _TEXT,
    ".pcd": Format("meshdex_shapes.readers.pcd"),
    ".las": _LAS,
    ".laz": _LAS,
    ".e57": Format("meshdex_shapes.readers.e57", extra="scans"),
}
_NO_E57_WHEEL = (
    "reading it needs pye57, which has no wheel for Linux on ARM: build it, or export the scan as "
    "LAS or PLY"
)
_PLY_HEADER_BYTES = 1_000_000
_PLY_HEADER = re.compile(rb"ply\b.*?end_header", re.I | re.S)
_PLY_FACES = re.compile(rb"[\r\n]\s*element\s+(?:face|tristrips)\s+0*[1-9]", re.I)


@dataclass(frozen=True, eq=False)
class Cloud:
    """(n, 3) finite points. `units` is "mm" where the file or the caller declared a unit."""

    points: NDArray[np.float64]
    units: str | None = None
    warnings: tuple[str, ...] = ()


def is_cloud(name: str, content: bytes) -> bool:
    """Whether a file is of a cloud's format, or is a PLY file without faces."""
    if suffix_of(name) != ".ply":
        return suffix_of(name) in CLOUD_FORMATS
    # Without zero bytes, a header in UTF-16 reads like any other.
    start = content[:_PLY_HEADER_BYTES].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    header = _PLY_HEADER.match(start)
    return header is not None and not _PLY_FACES.search(header[0])


def read_cloud(name: str, content: bytes, units: str | None = None) -> Cloud:
    """`units` applies where the format declares none. Raises MeshError, naming file and cause."""
    assumed = millimetres_per(units)
    with refusals_naming(name):
        limits.check_count(len(content), limits.MAX_FILE_BYTES, "bytes")
        if not content:
            raise MeshError("is empty")
        points, declared = _points(suffix_of(name), bytes(content))
        return validate_cloud(points, declared or assumed)


def validate_cloud(points: NDArray[np.float64], millimetres: float | None = None) -> Cloud:
    """The points that are finite: a scanner marks a ray that met nothing with one that is not."""
    limits.check_count(len(points), MAX_POINTS, "points")
    if not len(points):
        raise MeshError("is empty: it holds no points")
    if not -_LARGEST_COORDINATE < points.min() <= points.max() < _LARGEST_COORDINATE:
        points = points[(abs(points) < _LARGEST_COORDINATE).all(axis=1)]
        if not len(points):
            raise MeshError("has no valid point: each has a coordinate that is NaN or not finite")
    return Cloud(points) if millimetres is None else Cloud(points * millimetres, "mm")


def sample_runs(runs: Iterable[NDArray[np.float64]], total: int) -> NDArray[np.float64]:
    """Join (n, 3) runs of `total` points, or about `KEPT_POINTS` of them drawn at random."""
    import numpy as np

    limits.check_count(total, MAX_POINTS, "points")
    random = np.random.default_rng(0)
    kept = [run[random.random(len(run)) * total < KEPT_POINTS] for run in runs]
    return np.vstack([np.empty((0, 3)), *kept])


def _points(suffix: str, content: bytes) -> tuple[NDArray[np.float64], float | None]:
    if suffix == ".ply":
        from meshdex_shapes.readers import ply

        [(surface, _)] = ply.read(content).placements
        return surface.vertices, None
    cloud_format = CLOUD_FORMATS[suffix]
    try:
        return importlib.import_module(cloud_format.module).read_points(content)
    except ModuleNotFoundError as error:
        if cloud_format.extra is None:
            raise
        if error.name == "pye57" and importlib.util.find_spec("laspy"):
            raise MeshError(_NO_E57_WHEEL) from error
        raise MeshError(needs_extra("reading it", cloud_format.extra)) from error
