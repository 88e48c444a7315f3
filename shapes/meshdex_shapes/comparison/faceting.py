"""How far each triangle may lie from the curved surface that it stands for.

A chord of width w between bends of θ radians lies w·θ/8 from its arc. Flat faces, and faces
between sharp edges, stand for themselves and get no slack.
"""

import math

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.comparison.tree import NORMAL, Tree, offset_from, squared_gap
from meshdex_shapes.geometry.topology import components, edges, first_equal_rows
from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.kernels.vec3 import Floats, Vector, cross, dot, length, minus, vector
from meshdex_shapes.mesh import Mesh

# Twelve sides still make a cylinder; eight make a prism, and 45° is a chamfer.
_FLAT, _SHARP = math.radians(0.1), math.radians(31)
_SAFETY = 1.5


def chord_errors(mesh: Mesh) -> Floats:
    """(m,) the slack of each face, in the mesh's units. Winding plays no part."""
    faces = first_equal_rows((mesh.vertices + 0.0).view(np.int64))[mesh.faces]
    ends, edge_of_corner = edges(faces)
    hinges, bends = _hinges(mesh.vertices, faces, edge_of_corner, len(ends))
    facets = components(len(faces), hinges[bends < _FLAT] // 3)
    gentle = (bends >= _FLAT) & (bends < _SHARP)
    return _SAFETY * _sags(mesh.vertices, faces, facets, hinges[gentle], bends[gentle])


@fast_kernel
def _hinges(
    vertices: Floats, faces: NDArray[np.int32], edge_of_corner: NDArray[np.int32], edge_count: int
) -> tuple[NDArray[np.int64], Floats]:
    """(h, 2) corners, as 3 × face + corner, that an edge leaves in two faces, and (h,) its bend."""
    waiting = np.full(edge_count, -1)
    hinges, bends = np.empty((faces.size // 2, 2), np.int64), np.empty(faces.size // 2)
    count = 0
    for corner in range(faces.size):
        face, turn = corner // 3, corner % 3
        other = waiting[edge_of_corner[face, turn]]
        waiting[edge_of_corner[face, turn]] = corner if other < 0 else -1
        if other >= 0:
            start = vector(vertices, faces[face, turn])
            edge = minus(vector(vertices, faces[face, (turn + 1) % 3]), start)
            near = cross(edge, minus(vector(vertices, faces[face, (turn + 2) % 3]), start))
            far = cross(minus(vector(vertices, faces[other // 3, (other + 2) % 3]), start), edge)
            if dot(near, near) > 0 and dot(far, far) > 0:
                hinges[count, 0], hinges[count, 1] = corner, other
                bends[count] = math.atan2(length(cross(near, far)), dot(near, far))
                count += 1
    return hinges[:count], bends[:count]


@fast_kernel
def _facet_centres(vertices: Floats, faces: NDArray[np.int32], facets: NDArray[np.int32]) -> Floats:
    sums, areas = np.zeros((facets.max() + 1, 3)), np.full((facets.max() + 1, 1), 1e-300)
    for face in range(len(faces)):
        a, b = vector(vertices, faces[face, 0]), vector(vertices, faces[face, 1])
        c = vector(vertices, faces[face, 2])
        area = length(cross(minus(b, a), minus(c, a)))
        areas[facets[face], 0] += area
        for axis in range(3):
            sums[facets[face], axis] += area * (a[axis] + b[axis] + c[axis]) / 3
    return sums / areas


@fast_kernel
def _sags(
    vertices: Floats,
    faces: NDArray[np.int32],
    facets: NDArray[np.int32],
    hinges: NDArray[np.int64],
    bends: Floats,
) -> Floats:
    """(m,) from the gently bent hinges. A facet is a run of coplanar faces, which share one sag."""
    centres = _facet_centres(vertices, faces, facets)
    # One bend alone is a ridge by design. A curve has a facet that bends towards two others.
    neighbour, curved = np.full(len(centres), -1), np.zeros(len(centres), np.bool_)
    for hinge in range(len(hinges)):
        for side in range(2):
            own, other = facets[hinges[hinge, side] // 3], facets[hinges[hinge, 1 - side] // 3]
            curved[own] |= neighbour[own] >= 0 and neighbour[own] != other
            neighbour[own] = other
    face_sags, facet_sags = np.zeros(len(faces)), np.zeros(len(centres))
    for hinge in range(len(hinges)):
        for side in range(2):
            face, turn = hinges[hinge, side] // 3, hinges[hinge, side] % 3
            own, other = facets[face], facets[hinges[hinge, 1 - side] // 3]
            if curved[own] or curved[other]:
                start = vector(vertices, faces[face, turn])
                edge = minus(vector(vertices, faces[face, (turn + 1) % 3]), start)
                width = 2 * length(cross(edge, minus(vector(centres, own), start)))
                beyond = 2 * length(cross(edge, minus(vector(centres, other), start)))
                # A wide plane beside a narrow fillet is still a plane.
                face_sags[face] += min(width, 2 * beyond) / length(edge) * bends[hinge] / 8
                facet_sags[own] = max(facet_sags[own], face_sags[face])
    return facet_sags[facets]


@fast_kernel
def slack_facet(
    tree: Tree,
    slack: Floats,
    point: Vector,
    offset: Vector,
    tolerance: float,
    reach: float,
    stack: NDArray[np.int32],
) -> tuple[int, bool]:
    """A triangle by `point` with the slack for a deviation, or -1, and whether it faces its way.

    The direction matters: the rim of a hole in a thin, coarse tube is near, but to one side.
    No triangle's slack plus `tolerance` exceeds `reach`.
    """
    triangles, boxes, nodes = tree.triangles, tree.boxes, tree.nodes
    distance, found, least = length(offset), -1, reach
    stack[0], height = 0, 1
    while height:
        height -= 1
        node = stack[height]
        if squared_gap(boxes, node, point) > reach * reach:
            continue
        start, size = nodes[node, 0], nodes[node, 1]
        if size == 0:
            stack[height], stack[height + 1] = start, start + 1
            height += 2
        for row in range(start, start + size):
            if slack[row] + tolerance < distance:
                continue
            gap = length(offset_from(triangles, row, point))
            if gap <= slack[row] + tolerance:
                if length(cross(offset, vector(triangles, row, NORMAL))) < tolerance + distance / 2:
                    return row, True
                if gap < least:
                    found, least = row, gap
    return found, False
