"""Where two compared shapes differ, as a mesh for a 3D view."""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.comparison.hausdorff import reach_beyond
from meshdex_shapes.comparison.prepared import Prepared, prepare
from meshdex_shapes.comparison.result import DIFFERENT, NEAR_VARIANT, Comparison
from meshdex_shapes.comparison.tolerances import RESOLUTION
from meshdex_shapes.geometry.topology import weld
from meshdex_shapes.kernels.vec3 import Floats, transform_points
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.registration.bvh_queries import offsets
from meshdex_shapes.rendering.pictures import reduce_triangles

MAX_TRIANGLES = 150_000
_TOP_OF_OVERLAP = 0.03  # of the size
_FINEST_EDGE, _LEAST_TOP = 0.004, 0.004  # of the size


def deviation(
    first: Mesh, second: Mesh, comparison: Comparison
) -> tuple[Mesh, NDArray[np.float32]]:
    """The first's surface in its own coordinates, and (n,) each vertex's distance from the second.

    Triangles are cut finer where the two differ, so that a small hole in the second shows.
    """
    shape, other = prepare(first), prepare(place_second(second, comparison))
    coarse = reduce_triangles(first, MAX_TRIANGLES * 2 // 3)
    corners, settled = coarse.vertices[coarse.faces], []
    noticeable = top_of_scale(shape, comparison) / 10
    room = MAX_TRIANGLES - len(corners)
    while len(corners) and room > 0:
        sides = np.linalg.norm(corners[:, [1, 2, 0]] - corners, axis=2)
        longest = sides.max(axis=1)
        cut = longest > _FINEST_EDGE * shape.size
        cut[cut] = reach_beyond(other.tree, corners[cut].reshape(-1, 9), other.to_frame, noticeable)
        # The longest go first, so that running out of room leaves the surface evenly fine.
        due = cut & (longest >= longest.max(initial=0, where=cut) / 2)
        due &= np.cumsum(due) <= room
        room -= int(due.sum())
        settled.append(corners[~cut])
        corners = np.vstack(
            [corners[cut & ~due], _halve_triangles(corners[due], sides[due].argmax(axis=1))]
        )
    points = np.vstack([*settled, corners]).reshape(-1, 3)
    faces = np.arange(len(points), dtype=np.int32).reshape(-1, 3)
    surface = weld(Mesh(points, faces, first.units))
    # A reduced mesh strays from the first, which is no deviation: measure from the first itself.
    own = transform_points(shape.to_frame, surface.vertices)
    on_first = transform_points(shape.from_frame, own - offsets(shape.tree, own))
    return surface, other.distances_from(on_first).astype(np.float32)


def place_second(second: Mesh, comparison: Comparison) -> Mesh:
    return Mesh(
        transform_points(np.reshape(comparison.transform, (4, 4)), second.vertices), second.faces
    )


def top_of_scale(first: Prepared, comparison: Comparison) -> float:
    """The largest deviation, unless it is so small that colouring it would show only noise.

    Where one shape lies mostly on the other, it is low enough for what they share to stand out.
    """
    shared = max(comparison.first_share, comparison.second_share)
    if comparison.verdict == DIFFERENT and shared > 0.5:
        return _TOP_OF_OVERLAP * first.size
    is_variant = comparison.verdict == NEAR_VARIANT
    return max(comparison.max_deviation, (RESOLUTION if is_variant else _LEAST_TOP) * first.size)


def _halve_triangles(corners: Floats, side: NDArray[np.intp]) -> Floats:
    """(2k, 3, 3) from (k, 3, 3) triangles, each cut at the middle of the side that is named."""
    a, b, c = (corners[np.arange(len(corners)), (side + turn) % 3] for turn in range(3))
    return np.stack([a, (a + b) / 2, c, (a + b) / 2, b, c], axis=1).reshape(-1, 3, 3)
