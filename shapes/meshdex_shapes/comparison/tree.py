"""A tree of boxes over triangles, for the nearest point of a surface and for rays through it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.kernels.vec3 import (
    Floats,
    Vector,
    add_scaled,
    cross,
    dot,
    length,
    minus,
    times,
    unit,
    vector,
)

FAR = 1e150
NORMAL = 9
_LEAF_SIZE = 4
# Past this depth a node is split by count and not by position, which bounds the depth.
_SPATIAL_DEPTH, _MAX_DEPTH = 40, 80


class Tree(NamedTuple):
    """A named tuple, so that kernels can take it whole.

    Attributes:
        triangles: (m, 12) three corners and the unit normal, in the order of the leaves.
        faces: (m,) where each of them stood in the input.
        boxes: (k, 6) each node's low and high corner. The root comes first.
        nodes: (k, 2) a leaf's first triangle and their count, or the first of two children and 0.
    """

    triangles: Floats
    faces: NDArray[np.int32]
    boxes: Floats
    nodes: NDArray[np.int32]


def build_tree(corners: Floats) -> Tree:
    """From (m, 3, 3) triangles."""
    return Tree(*_build(corners.reshape(-1, 9)))


@fast_kernel
def _build(corners: Floats) -> tuple:
    count = len(corners)
    centres = corners[:, 0:3] + corners[:, 3:6] + corners[:, 6:9]
    faces = np.arange(count).astype(np.int32)
    nodes, depths = np.empty((2 * count, 2), np.int32), np.zeros(2 * count, np.int32)
    nodes[0, 0], nodes[0, 1] = 0, count
    node, used = 0, 1
    while node < used:
        start, size = nodes[node, 0], nodes[node, 1]
        if size > _LEAF_SIZE:
            lower = _partition(centres, faces, start, start + size) - start
            if lower == 0 or lower == size or depths[node] > _SPATIAL_DEPTH:
                lower = size // 2
            nodes[used, 0], nodes[used, 1] = start, lower
            nodes[used + 1, 0], nodes[used + 1, 1] = start + lower, size - lower
            depths[used] = depths[used + 1] = depths[node] + 1
            nodes[node, 0], nodes[node, 1] = used, 0
            used += 2
        node += 1
    triangles = np.empty((count, 12))
    for row in range(count):
        for column in range(9):
            triangles[row, column] = corners[faces[row], column]
        a, b, c = vector(triangles, row), vector(triangles, row, 3), vector(triangles, row, 6)
        normal = unit(cross(minus(b, a), minus(c, a)))
        triangles[row, 9], triangles[row, 10], triangles[row, 11] = normal
    return triangles, faces, _boxes(triangles, nodes[:used]), nodes[:used].copy()


@fast_kernel
def _partition(centres: Floats, faces: NDArray[np.int32], start: int, stop: int) -> int:
    """Sort faces to the two sides of their centres' widest span. Returns where they part."""
    axis, widest, middle = 0, -1.0, 0.0
    for candidate in range(3):
        low, high = FAR, -FAR
        for row in range(start, stop):
            low = min(low, centres[faces[row], candidate])
            high = max(high, centres[faces[row], candidate])
        if high - low > widest:
            axis, widest, middle = candidate, high - low, (low + high) / 2
    split = start
    for row in range(start, stop):
        face = faces[row]
        faces[row], faces[split] = faces[split], face
        split += centres[face, axis] < middle
    return split


@fast_kernel
def _boxes(triangles: Floats, nodes: NDArray[np.int32]) -> Floats:
    boxes = np.empty((len(nodes), 6))
    for node in range(len(nodes) - 1, -1, -1):
        start, size = nodes[node, 0], nodes[node, 1]
        for axis in range(3):
            low, high = FAR, -FAR
            if size == 0:
                low = min(boxes[start, axis], boxes[start + 1, axis])
                high = max(boxes[start, axis + 3], boxes[start + 1, axis + 3])
            for row in range(start, start + size):
                for column in range(axis, 9, 3):
                    low, high = min(low, triangles[row, column]), max(high, triangles[row, column])
            boxes[node, axis], boxes[node, axis + 3] = low, high
    return boxes


@fast_kernel
def new_stack() -> NDArray[np.int32]:
    """Room for one walk of a tree at a time."""
    return np.empty(_MAX_DEPTH, np.int32)


@fast_kernel
def squared_gap(boxes: Floats, node: int, point: Vector) -> float:
    """From a point to a node's box."""
    x = max(boxes[node, 0] - point[0], point[0] - boxes[node, 3], 0.0)
    y = max(boxes[node, 1] - point[1], point[1] - boxes[node, 4], 0.0)
    z = max(boxes[node, 2] - point[2], point[2] - boxes[node, 5], 0.0)
    return x * x + y * y + z * z


@fast_kernel
def _offset_from_edge(reach: Vector, edge: Vector) -> Vector:
    share = dot(reach, edge) / max(dot(edge, edge), 1 / FAR)
    return add_scaled(reach, edge, -min(max(share, 0.0), 1.0))


@fast_kernel
def offset_from(triangles: Floats, row: int, point: Vector) -> Vector:
    """The step from a triangle's nearest point to `point`."""
    a, b, c = vector(triangles, row), vector(triangles, row, 3), vector(triangles, row, 6)
    normal = vector(triangles, row, NORMAL)
    best, least, inside = times(normal, dot(minus(point, a), normal)), FAR, True
    for _ in range(3):
        reach, edge = minus(point, a), minus(b, a)
        # A triangle of no area has no normal, so every point is outside all of its edges.
        if dot(cross(edge, reach), normal) <= 0:
            offset = _offset_from_edge(reach, edge)
            if inside or dot(offset, offset) < least:
                best, least, inside = offset, dot(offset, offset), False
        a, b, c = b, c, a
    return best


@fast_kernel
def nearest(
    tree: Tree, point: Vector, guess: int, enough: float, stack: NDArray[np.int32]
) -> tuple[int, Vector]:
    """The nearest triangle, or the first found within `enough`, and the step from it to `point`."""
    triangles, boxes, nodes = tree.triangles, tree.boxes, tree.nodes
    found, best = guess, offset_from(triangles, guess, point)
    least = dot(best, best)
    stack[0], height = 0, 1
    while height and least > enough * enough:
        height -= 1
        node = stack[height]
        if squared_gap(boxes, node, point) >= least:
            continue
        start, size = nodes[node, 0], nodes[node, 1]
        if size == 0:
            nearer = squared_gap(boxes, start + 1, point) < squared_gap(boxes, start, point)
            stack[height], stack[height + 1] = start + 1 - nearer, start + nearer
            height += 2
        for row in range(start, start + size):
            above = dot(minus(point, vector(triangles, row)), vector(triangles, row, NORMAL))
            if above * above < least:
                offset = offset_from(triangles, row, point)
                if dot(offset, offset) < least:
                    found, best, least = row, offset, dot(offset, offset)
    return found, best


@fast_kernel
def offsets(tree: Tree, points: Floats) -> Floats:
    """(n, 3) steps from the surface to (n, 3) points. Quickest if neighbours follow each other."""
    steps, stack, row = np.empty((len(points), 3)), new_stack(), 0
    enough = 1e-7 * length(minus(vector(tree.boxes, 0, 3), vector(tree.boxes, 0)))
    for index in range(len(points)):
        row, step = nearest(tree, vector(points, index), row, enough, stack)
        steps[index, 0], steps[index, 1], steps[index, 2] = step
    return steps


def distances(tree: Tree, points: Floats) -> Floats:
    """(n,) from (n, 3) points to the surface."""
    return np.linalg.norm(offsets(tree, points), axis=1)


@fast_kernel
def crossings(tree: Tree, start: Vector, direction: Vector) -> int:
    """How many triangles a ray passes through. No component of `direction` may be zero."""
    triangles, boxes, nodes = tree.triangles, tree.boxes, tree.nodes
    stack, height, count = new_stack(), 1, 0
    stack[0] = 0
    while height:
        height -= 1
        node = stack[height]
        enters, leaves = 0.0, FAR
        for axis in range(3):
            low = (boxes[node, axis] - start[axis]) / direction[axis]
            high = (boxes[node, axis + 3] - start[axis]) / direction[axis]
            enters, leaves = max(enters, min(low, high)), min(leaves, max(low, high))
        if enters > leaves:
            continue
        first, size = nodes[node, 0], nodes[node, 1]
        if size == 0:
            stack[height], stack[height + 1] = first, first + 1
            height += 2
        for row in range(first, first + size):
            a = minus(vector(triangles, row), start)
            b = minus(vector(triangles, row, 3), start)
            c = minus(vector(triangles, row, 6), start)
            side = dot(cross(a, b), c)
            count += (
                dot(cross(a, b), direction) * side > 0
                and dot(cross(b, c), direction) * side > 0
                and dot(cross(c, a), direction) * side > 0
            )
    return count
