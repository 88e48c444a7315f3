"""E57, the exchange format of 3D scanners, through libE57Format. Its lengths are metres."""

import tempfile
from pathlib import Path

import numpy as np
import pye57
from numpy.typing import NDArray

from meshdex_shapes import limits
from meshdex_shapes.readers.clouds import MAX_POINTS


def read_points(content: bytes) -> tuple[NDArray[np.float64], float]:
    """All of the file's scans, each in the pose that the file gives it."""
    with tempfile.TemporaryDirectory() as folder:  # the library reads only files
        path = Path(folder, "scan.e57")
        path.write_bytes(content)
        with pye57.E57(str(path)) as file:
            numbers = range(file.scan_count)
            total = sum(file.get_header(number).point_count for number in numbers)
            limits.check_count(total, MAX_POINTS, "points")
            scans = [file.read_scan(number, ignore_missing_fields=True) for number in numbers]
    runs = [np.column_stack([scan[f"cartesian{axis}"] for axis in "XYZ"]) for scan in scans]
    return np.vstack([np.empty((0, 3)), *runs]), 1000.0
