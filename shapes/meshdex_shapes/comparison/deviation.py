"""Where two compared shapes differ, as a mesh for a 3D view."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.comparison.hausdorff import farthest
from meshdex_shapes.comparison.prepared import Prepared, prepare
from meshdex_shapes.comparison.result import (
    DIFFERENT,
    NEAR_VARIANT,
    WITHIN_TOLERANCE,
    Box,
    Comparison,
)
from meshdex_shapes.comparison.tuning import TUNING
from meshdex_shapes.geometry.topology import weld
from meshdex_shapes.kernels.vec3 import Floats, transform_points
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.registration.bvh_queries import offsets
from meshdex_shapes.rendering.pictures import reduce_triangles
from meshdex_shapes.rendering.upright import Y_TO_Z, stand_up

MAX_TRIANGLES = 150_000
_FINEST_EDGE = 0.004  # of the size: about a pixel of the view
_TOP_OF_OVERLAP = 0.03  # of the size
_NOTICEABLE = 0.03  # of the colour scale; a smaller deviation may tint a whole triangle


def deviation(
    first: Mesh, second: Mesh, comparison: Comparison
) -> tuple[Mesh, NDArray[np.float32]]:
    """The first's surface in its own coordinates, and (n,) each vertex's distance from the second.

    Triangles are cut finer where the two differ, so that a small hole in the second shows.
    """
    shape, other = prepare(first), prepare(place_second(second, comparison))
    coarse = reduce_triangles(first, MAX_TRIANGLES * 2 // 3)
    corners, settled = coarse.vertices[coarse.faces], []
    noticeable = _NOTICEABLE * top_of_scale(shape, comparison)
    room = MAX_TRIANGLES - len(corners)
    while len(corners) and room > 0:
        sides = np.linalg.norm(corners[:, [1, 2, 0]] - corners, axis=2)
        longest = sides.max(axis=1)
        cut = longest > _FINEST_EDGE * shape.size
        triangles = corners[cut].reshape(-1, 9)
        cut[cut] = farthest(other.tree, triangles, other.to_frame, noticeable, each=True) > 0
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


def stand_up_first(first: Mesh, file_name: str, comparison: Comparison) -> tuple[Mesh, Comparison]:
    """The first mesh with its up along z, and the comparison in those coordinates."""
    if (upright := stand_up(first, file_name)) is first:
        return first, comparison

    def turned(box: Box) -> Box:
        low, high = np.sort(transform_points(Y_TO_Z, np.array([box.low, box.high])), axis=0)
        return Box(tuple(low.tolist()), tuple(high.tolist()))

    transform = tuple((Y_TO_Z @ np.reshape(comparison.transform, (4, 4))).ravel().tolist())
    changes = (replace(each, places=tuple(map(turned, each.places))) for each in comparison.changes)
    return upright, replace(comparison, transform=transform, changes=tuple(changes))


def ball_around(box: Box) -> tuple[Floats, float]:
    """The middle of a box, and the distance from there to its corners."""
    return np.add(box.low, box.high) / 2, math.dist(box.low, box.high) / 2


def top_of_scale(first: Prepared, comparison: Comparison) -> float:
    """The largest deviation, unless it is so small that colouring it would show only noise.

    Where one shape lies mostly on the other, it is low enough for what they share to stand out.
    """
    shared = max(comparison.first_share, comparison.second_share)
    if comparison.verdict == DIFFERENT and shared > 0.5:
        return min(_TOP_OF_OVERLAP * first.size, comparison.max_deviation)
    is_variant = comparison.verdict in (NEAR_VARIANT, WITHIN_TOLERANCE)
    return max(
        comparison.max_deviation,
        (2 * TUNING.resolution if is_variant else _FINEST_EDGE) * first.size,
    )


def _halve_triangles(corners: Floats, side: NDArray[np.intp]) -> Floats:
    """(2k, 3, 3) from (k, 3, 3) triangles, each cut at the middle of the side that is named."""
    a, b, c = (corners[np.arange(len(corners)), (side + turn) % 3] for turn in range(3))
    return np.stack([a, (a + b) / 2, c, (a + b) / 2, b, c], axis=1).reshape(-1, 3, 3)
