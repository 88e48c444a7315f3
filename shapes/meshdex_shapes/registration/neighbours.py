"""The nearest of a set of points, by SciPy's k-d tree."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.vec3 import Floats


class Neighbours(NamedTuple):
    """For each of m places, its k nearest points, the nearest first. Both arrays are (m, k)."""

    distances: Floats
    indices: NDArray[np.intp]


def nearest_points(points: Floats, places: Floats, count: int = 1) -> Neighbours:
    """The `count` of (n, 3) points that lie nearest to each of (m, 3) places."""
    from scipy.spatial import KDTree  # slow to import, and most commands never get here

    tree = KDTree(points, balanced_tree=False, compact_nodes=False)
    return Neighbours(*tree.query(places, range(1, count + 1)))
