"""Walks a tree: for the nearest triangle, for all that are in reach, and along a ray.

Sixteen boxes or triangles are measured at once in single precision. That only chooses the
triangles, and the distances that are returned are computed in double precision.
"""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.geometry.topology import face_areas
from meshdex_shapes.kernels import simd
from meshdex_shapes.kernels.jit import bare_kernel, scan_kernel
from meshdex_shapes.kernels.simd import WIDTH, Lanes
from meshdex_shapes.kernels.vec3 import (
    Floats,
    Vector,
    add_scaled,
    affine,
    cross,
    dot,
    length,
    minus,
    times,
    transform_point,
    vector,
)
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.registration.bvh import NORMAL, Tree, build_tree

FAR = 1e150
_BLUR = 2e-7  # what single precision cannot tell, as a share of the tree's radius
_VISITED = 1e38
_IDENTITY = np.eye(4)


@scan_kernel
def offset_from(triangles: Floats, row: int, point: Vector) -> Vector:
    """The step from a triangle's nearest point to `point`."""
    a, b, c = vector(triangles, row, 0), vector(triangles, row, 3), vector(triangles, row, 6)
    normal = vector(triangles, row, NORMAL)
    best, least = times(normal, dot(minus(point, a), normal)), FAR
    for _ in range(3):
        reach, edge = minus(point, a), minus(b, a)
        if dot(cross(edge, reach), normal) <= 0:
            share = dot(reach, edge) / dot(edge, edge)
            offset = add_scaled(reach, edge, -min(max(share, 0.0), 1.0))
            if dot(offset, offset) < least:
                best, least = offset, dot(offset, offset)
        a, b, c = b, c, a
    return best


@scan_kernel
def _load_vectors(table: NDArray[np.float32], start: int, stride: int) -> tuple[Lanes, ...]:
    x, y = simd.load(table, start), simd.load(table, start + stride)
    return x, y, simd.load(table, start + 2 * stride)


@scan_kernel
def _measure(tree: Tree, link: int, point: Vector, level: int) -> None:
    """Fill a level of `gaps` from a node's boxes, or from the triangles that start at a leaf."""
    x, y, z = times(point, tree.per_unit)
    spot, zero = (simd.broadcast(x), simd.broadcast(y), simd.broadcast(z)), simd.broadcast(0)
    if link >= 0:
        least = zero
        for axis in range(3):
            below = simd.load(tree.boxes, 6 * link + axis * WIDTH) - spot[axis]
            above = spot[axis] - simd.load(tree.boxes, 6 * link + (axis + 3) * WIDTH)
            gap = simd.larger(simd.larger(below, above), zero)
            least += gap * gap
    else:
        lanes, stride = tree.lanes, tree.lanes.shape[1]
        a = minus(_load_vectors(lanes, ~link + 6 * stride, stride), spot)
        normal = _load_vectors(lanes, ~link + NORMAL * stride, stride)
        least = inside = simd.broadcast(_VISITED)
        for corner in range(3):
            b = minus(_load_vectors(lanes, ~link + 3 * corner * stride, stride), spot)
            edge = minus(a, b)
            share = dot(a, edge) / (dot(edge, edge) + simd.broadcast(1e-30))
            share = simd.smaller(simd.larger(share, zero), simd.broadcast(1))
            step = minus(a, times(edge, share))
            least = simd.smaller(least, dot(step, step))
            inside, a = simd.smaller(inside, dot(cross(edge, a), normal)), b
        least = simd.where_positive(inside, dot(a, normal) * dot(a, normal), least)
    simd.store(tree.gaps, level * WIDTH, least)


@bare_kernel
def nearest(
    tree: Tree, point: Vector, guess: int, enough: float, reach: float
) -> tuple[int, Vector]:
    """The nearest triangle, or the first found within `enough`, and the step from it to `point`.

    The search begins with the row `guess`, and then with its neighbours in the tree. Any
    triangle may be returned if none is within `reach`.
    """
    gaps, walk = tree.gaps, tree.walk
    found, best, least, limit = guess, point, FAR, 0.0
    row, level, stage = guess, -1, 0
    while True:
        if row >= 0:
            offset = offset_from(tree.triangles, row, point)
            if dot(offset, offset) < least:
                found, best, least = row, offset, dot(offset, offset)
                if least <= enough * enough:
                    return found, best
                limit = min(length(offset) * tree.per_unit - _BLUR, reach * tree.per_unit + _BLUR)
                limit = min(max(limit, 0.0), 1e15) ** 2
        row, lane = -1, 0
        while level >= 0:
            lane = simd.least_lane(simd.load(gaps, level * WIDTH))
            if gaps[level * WIDTH + lane] < limit:
                gaps[level * WIDTH + lane] = _VISITED
                break
            level -= 1
        if level < 0:
            if stage == 2:
                return found, best
            link, stage = 0 if stage else ~max(guess - WIDTH // 2, 0), stage + 1
        elif walk[level] >= 0:
            link = tree.links[walk[level] + lane]
        else:
            row = min(~walk[level] + lane, len(tree.triangles) - 1)
            continue
        level += 1
        walk[level] = link
        _measure(tree, link, point, level)


@bare_kernel
def _find_offsets(
    tree: Tree, points: Floats, to_tree: Floats, enough: float, reach: float, steps: Floats
) -> bool:
    """False as soon as a point is out of reach. Those beyond the room in `steps` are not kept."""
    row = 0
    for index in range(len(points)):
        point = transform_point(to_tree, vector(points, index, 0))
        row, step = nearest(tree, point, row, enough, reach)
        if dot(step, step) > reach * reach:
            return False
        if index < len(steps):
            steps[index, 0], steps[index, 1], steps[index, 2] = step
    return True


def offsets(tree: Tree, points: Floats, to_tree: Floats = _IDENTITY) -> Floats:
    """(n, 3) steps from the surface to (n, 3) points under a 4 × 4 matrix.

    It is quickest if neighbours follow each other.
    """
    steps = np.empty((len(points), 3))
    _find_offsets(tree, np.ascontiguousarray(points), to_tree, _BLUR / tree.per_unit, FAR, steps)
    return steps


def distances(tree: Tree, points: Floats, to_tree: Floats) -> Floats:
    """(n,) the lengths of the `offsets`."""
    steps = offsets(tree, points, to_tree)
    return np.sqrt(np.einsum("ij,ij->i", steps, steps))


def distances_to_mesh(mesh: Mesh, points: Floats) -> Floats:
    """(n,) from (n, 3) points to a mesh. To ask about one mesh often, keep its tree instead."""
    centre, areas = mesh.vertices.mean(axis=0), face_areas(mesh)
    radius = float(np.linalg.norm(mesh.vertices - centre, axis=1).max())
    to_tree = affine(np.eye(3), -centre)
    tree = build_tree(mesh, np.flatnonzero(areas > 1e-13 * radius**2), to_tree, radius)
    return distances(tree, points, to_tree)


def are_within(tree: Tree, points: Floats, to_tree: Floats, reach: float) -> bool:
    """Whether none of the `distances` exceeds `reach`. This is quicker than measuring them."""
    points = np.ascontiguousarray(points)
    return _find_offsets(tree, points, to_tree, reach, reach, np.empty((0, 3)))


@bare_kernel
def list_in_reach(
    tree: Tree,
    reaches: Floats,
    child_reaches: Floats,
    point: Vector,
    near: float,
    rows: NDArray[np.int32],
) -> int:
    """Put in `rows` the triangles within their own reach plus `near` of a point, and count them.

    `reaches` is (m,), and `child_reaches` is what `Tree.greatest_below` makes of it.
    """
    gaps, walk, scale = tree.gaps, tree.walk, tree.per_unit
    walk[0], height, count, near = -1, 1, 0, near + _BLUR / scale
    while height:
        height -= 1
        slot = walk[height]
        link = tree.links[slot] if slot >= 0 else 0
        _measure(tree, link, point, 0)
        if link >= 0:
            for lane in range(WIDTH):
                walk[height] = link + lane
                height += gaps[lane] <= ((child_reaches[link + lane] + near) * scale) ** 2
        else:
            for row in range(~link, tree.spans[slot, 1]):
                rows[count] = row
                count += gaps[row - ~link] <= ((reaches[row] + near) * scale) ** 2
    return count


@bare_kernel
def crossings(tree: Tree, start: Vector, direction: Vector) -> int:
    """How many triangles a ray passes through. No component of `direction` may be zero."""
    triangles, walk, spot = tree.triangles, tree.walk, times(start, tree.per_unit)
    walk[0], height, count = 0, 1, 0
    while height:
        height -= 1
        node = walk[height] // WIDTH
        for lane in range(WIDTH):
            enters, leaves, slot = 0.0, FAR, node * WIDTH + lane
            for axis in range(3):
                low = (tree.boxes[node, axis, lane] - _BLUR - spot[axis]) / direction[axis]
                high = (tree.boxes[node, axis + 3, lane] + _BLUR - spot[axis]) / direction[axis]
                enters, leaves = max(enters, min(low, high)), min(leaves, max(low, high))
            if enters <= leaves and tree.links[slot] >= 0:
                walk[height] = tree.links[slot]
                height += 1
            elif enters <= leaves:
                for row in range(tree.spans[slot, 0], tree.spans[slot, 1]):
                    a = minus(vector(triangles, row, 0), start)
                    b = minus(vector(triangles, row, 3), start)
                    c = minus(vector(triangles, row, 6), start)
                    side = dot(cross(a, b), c)
                    count += (
                        dot(cross(a, b), direction) * side > 0
                        and dot(cross(b, c), direction) * side > 0
                        and dot(cross(c, a), direction) * side > 0
                    )
    return count
