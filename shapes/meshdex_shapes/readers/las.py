"""LAS and LAZ, the formats of laser surveys, through laspy."""

import io

import laspy
import numpy as np
from numpy.typing import NDArray

from meshdex_shapes import limits
from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.clouds import MAX_POINTS

_AT_ONCE = 1_000_000


def read_points(content: bytes) -> tuple[NDArray[np.float64], None]:
    with laspy.open(io.BytesIO(content), laz_backend=laspy.LazBackend.Lazrs) as file:
        total = file.header.point_count
        limits.check_count(total, MAX_POINTS, "points")
        runs = [np.column_stack([run.x, run.y, run.z]) for run in file.chunk_iterator(_AT_ONCE)]
    points = np.vstack([np.empty((0, 3)), *runs])
    if len(points) < total:
        raise MeshError(f"is cut short (truncated): it ends within its {total:,} points")
    return points, None
