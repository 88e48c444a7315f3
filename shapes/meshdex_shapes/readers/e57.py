"""E57, the exchange format of 3D scanners, through libE57Format. Its lengths are metres."""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
import pye57
from numpy.typing import NDArray
from pye57.utils import convert_spherical_to_cartesian

from meshdex_shapes.readers.clouds import sample_runs
from meshdex_shapes.readers.e57_xml import refuse_outside_references
from meshdex_shapes.readers.transforms import compose

_AT_ONCE = 250_000
_FIELDS = {
    "cartesian": ["cartesianX", "cartesianY", "cartesianZ"],
    "spherical": ["sphericalRange", "sphericalAzimuth", "sphericalElevation"],
}


def read_points(content: bytes) -> tuple[NDArray[np.float64], float]:
    """All of the file's scans, each in the pose that the file gives it."""
    refuse_outside_references(content)
    with tempfile.TemporaryDirectory() as folder:  # the library reads only files
        path = Path(folder, "scan.e57")
        path.write_bytes(content)
        with pye57.E57(str(path)) as file:
            scans = [file.get_header(number) for number in range(file.scan_count)]
            runs = (run for scan in scans if scan.point_count for run in _runs(file, scan))
            return sample_runs(runs, sum(scan.point_count for scan in scans)), 1000.0


def _runs(file: pye57.E57, scan: pye57.ScanHeader) -> Iterator[NDArray[np.float64]]:
    """The scan's valid points, some at a time."""
    system = "cartesian" if "cartesianX" in scan.point_fields else "spherical"
    flags = [field for field in scan.point_fields if field == f"{system}InvalidState"]
    columns, buffers = file.make_buffers(_FIELDS[system] + flags, _AT_ONCE)
    offset, quaternion = _pose(scan, "translation", "xyz"), _pose(scan, "rotation", "xyzw")
    [pose] = compose(offset, quaternion, (1, 1, 1))
    with closing(scan.points.reader(buffers)) as reader:
        while count := reader.read():
            points = np.column_stack([columns[field][:count] for field in _FIELDS[system]])
            if flags:
                points = points[columns[flags[0]][:count] == 0]
            if system == "spherical":
                points = convert_spherical_to_cartesian(points)
            yield points @ pose[:3, :3].T + pose[:3, 3]


def _pose(scan: pye57.ScanHeader, part: str, names: str) -> list[float]:
    """A part of the pose by its fields' names, as writers order them freely. Zeros do nothing."""
    paths = [f"pose/{part}/{name}" for name in names]
    return [scan[path].value() if scan.node.isDefined(path) else 0.0 for path in paths]
