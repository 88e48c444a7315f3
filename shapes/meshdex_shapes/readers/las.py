"""LAS and LAZ, the formats of laser surveys, through laspy."""

import io
import re
from collections.abc import Iterator

import laspy
import numpy as np
from laspy.vlrs.known import GeoKeyDirectoryVlr, WktCoordinateSystemVlr
from numpy.typing import NDArray

from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.clouds import sample_runs

_BYTES_AT_ONCE = 8 << 20

# A coordinate system in well-known text, version 1 or 2. Its axes' unit is the last that it names.
_WKT_UNIT = re.compile(r'\b(?:LENGTH)?UNIT\s*[\[(]\s*"[^"]*"\s*,\s*([-+.\deE]+)')
_WKT_VERTICAL = re.compile(r"\bVERT_?CR?S\s*[\[(]")
_WKT_FLAT = re.compile(r"\b(?:PROJCR?S|GEOCCS|LOCAL_CS|ENGCRS)\s*[\[(]|\bCS\s*[\[(]\s*Cartesian")
_WKT_ANGULAR = re.compile(r"\bGEO[GD]CR?S\s*[\[(]")

# The same as GeoTIFF keys, in files before LAS 1.4.
_MODEL_KEY, _ANGULAR_MODEL, _UNIT_KEY, _HEIGHT_UNIT_KEY = 1024, 2, 3076, 4099
_EPSG_METRES = {1025: 0.001, 1033: 0.01, 9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937, 9036: 1000.0}

_IN_DEGREES = "its x and y are longitude and latitude: project it to a system in metres or feet"


def read_points(content: bytes) -> tuple[NDArray[np.float64], float | None]:
    """The points that are not withheld, in the unit of the file's x and y."""
    with laspy.open(io.BytesIO(content), laz_backend=laspy.LazBackend.Lazrs) as file:
        across, upward = _metres_per_unit(file.header)
        points = sample_runs(_runs(file), file.header.point_count)
    if across and upward:
        points[:, 2] *= upward / across
    return points, across and 1000 * across


def _runs(file: laspy.LasReader) -> Iterator[NDArray[np.float64]]:
    total, count = file.header.point_count, 0
    for run in file.chunk_iterator(_BYTES_AT_ONCE // file.header.point_format.size):
        count += len(run)
        yield np.column_stack([run.x, run.y, run.z])[np.asarray(run.withheld) == 0]
    if count < total:
        raise MeshError(f"is cut short (truncated): it ends within its {total:,} points")


def _metres_per_unit(header: laspy.LasHeader) -> tuple[float | None, float | None]:
    """The unit of x and y, and that of z, where the file declares them."""
    keys = {}
    for record in [*header.vlrs, *(header.evlrs or [])]:
        if isinstance(record, WktCoordinateSystemVlr) and _WKT_UNIT.search(record.string):
            return _wkt_units(record.string)
        if isinstance(record, GeoKeyDirectoryVlr):
            keys = {key.id: key.value_offset for key in record.geo_keys}
    if keys.get(_MODEL_KEY) == _ANGULAR_MODEL:
        raise MeshError(_IN_DEGREES)
    return _EPSG_METRES.get(keys.get(_UNIT_KEY, 0)), _EPSG_METRES.get(keys.get(_HEIGHT_UNIT_KEY, 0))


def _wkt_units(text: str) -> tuple[float | None, float | None]:
    across, *upward = _WKT_VERTICAL.split(text.partition("TARGETCRS")[0])
    if _WKT_ANGULAR.search(across) and not _WKT_FLAT.search(across):
        raise MeshError(_IN_DEGREES)
    return _last_unit(across), _last_unit("".join(upward))


def _last_unit(text: str) -> float | None:
    lengths = _WKT_UNIT.findall(text)
    return float(lengths[-1]) if lengths else None
