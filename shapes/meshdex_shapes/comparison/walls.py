"""Finds the walls of a pit or a boss that is too shallow for distances to show.

A stray face is one that nothing near it on the other surface is parallel to. Faceting does leave
some: slivers, and ledges where two curves of one radius meet. But each run of those faces one way,
whereas the wall of a pit turns around it.
"""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.comparison.faceting import SAG, Slack
from meshdex_shapes.comparison.prepared import Prepared
from meshdex_shapes.geometry.topology import components
from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import (
    Floats,
    add_scaled,
    dot,
    length,
    times,
    transform_direction,
    transform_point,
    unit,
    vector,
)
from meshdex_shapes.registration.bvh import NORMAL, Tree
from meshdex_shapes.registration.bvh_queries import FAR, list_in_reach, nearest, offset_from

_PARALLEL = 0.5  # the cosine of 60°, about twice the greatest bend between two facets of a curve
_LEAST_TURN = 0.05  # a round wall has this share once it turns through 45°
_LEAST_SIDE = 10  # tolerances: rounding can turn the faces of a smaller patch any way

Rows = NDArray[np.intp]


def are_stray(
    source: Tree, target: Prepared, to_target: Floats, rows: Rows, reaches: Floats, tolerance: float
) -> NDArray[np.bool_]:
    """(k,) whether each of the source's `rows` is a stray face.

    Its centre is then over `tolerance` from the target, and no parallel triangle, give or take
    its sag, is within reach of that centre. `tolerance` and the (k,) `reaches` are in the target's
    units.
    """
    result = np.zeros(len(rows), np.bool_)
    _mark_strays(source, target.tree, target.slack, to_target, rows, reaches, tolerance, result)
    return result


def has_wall(shape: Prepared, rows: Rows, tolerance: float) -> bool:
    """Whether some of the stray `rows` of a shape's tree make a connected patch that turns.

    The eigenvalues of Σ area · n nᵀ over a patch's normals n are the areas that face along three
    axes. The second must be a fair share of the first, and large beside the `tolerance`, which is
    in the shape's units.
    """
    patches = _patches(shape, shape.tree.faces[rows])
    normals, moments = shape.tree.triangles[rows, NORMAL:], np.zeros((patches.max() + 1, 3, 3))
    areas = shape.areas[rows] * np.float64(shape.pose.scale) ** 2
    np.add.at(moments, patches, np.einsum("i,ij,ik->ijk", areas, normals, normals))
    _, second, first = np.linalg.eigvalsh(moments).T
    return bool((second > np.maximum(_LEAST_TURN * first, (_LEAST_SIDE * tolerance) ** 2)).any())


def _patches(shape: Prepared, faces: NDArray[np.int64]) -> NDArray[np.int32]:
    """(k,) labels that are equal for those of the faces that their shared edges join."""
    places = np.full(len(shape.mesh.faces) + 1, -1)  # the last is for an edge with nothing across
    places[faces] = np.arange(len(faces))
    neighbours = places[shape.surface.edges.across.reshape(-1, 3)[faces] // 3]
    is_joined = neighbours >= 0
    return components(len(faces), np.column_stack([is_joined.nonzero()[0], neighbours[is_joined]]))


@bare_kernel
def _mark_strays(
    source: Tree,
    target: Tree,
    slack: Slack,
    to_target: Floats,
    rows: Rows,
    reaches: Floats,
    tolerance: float,
    is_stray: NDArray[np.bool_],
) -> None:
    own, theirs, closest = source.triangles, target.triangles, 0
    for index in range(len(rows)):
        row, reach = rows[index], reaches[index]
        total = add_scaled(vector(own, row, 0), vector(own, row, 3), 1.0)
        centre = times(add_scaled(total, vector(own, row, 6), 1.0), 1 / 3)
        centre = transform_point(to_target, centre)
        normal = unit(transform_direction(to_target, vector(own, row, NORMAL)))
        closest, offset = nearest(target, centre, closest, tolerance, FAR)
        cosine = abs(dot(normal, vector(theirs, closest, NORMAL)))
        if length(offset) <= tolerance or cosine > _PARALLEL:
            continue
        count = list_in_reach(target, slack.reaches, slack.child_reaches, centre, reach, slack.rows)
        is_stray[index] = True
        for other in slack.rows[:count]:
            if abs(dot(normal, vector(theirs, other, NORMAL))) > _PARALLEL:
                gap = length(offset_from(theirs, other, centre))
                is_stray[index] &= gap > max(reach, slack.faces[other, SAG] + tolerance)
