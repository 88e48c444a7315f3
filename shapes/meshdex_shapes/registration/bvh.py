"""A bounding volume hierarchy over triangles: each node has 16 children, and a leaf 16 triangles.

The triangles are sorted along a Morton curve, and the tree follows the bits of their codes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.blocks import kernel_input
from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.simd import WIDTH
from meshdex_shapes.kernels.vec3 import Floats, cross, minus, transform_point, unit, vector
from meshdex_shapes.mesh import Mesh

NORMAL = 9
_NO_BOX = 1e18  # the low corner of a child that a node lacks, whose square still fits a float32
_MAX_DEPTH = 66  # each level settles at least one bit of the keys

# A key is five groups of a size bit and two bits of each axis, one more of each, and the face.
_FACE_BITS, _CELLS = 25, 2048
_LONG = 8  # cells, at the lowest size bit
_PLACES = [0, *(3 + 7 * (bit // 2) + 3 * (bit % 2) for bit in range(10))]
_SPREAD = (np.arange(_CELLS)[:, None] >> np.arange(11) & 1) @ (1 << np.array(_PLACES))


class Tree(NamedTuple):
    """A named tuple, so that kernels can take it whole. Only one thread may walk it at a time.

    Attributes:
        triangles: (m, 12) three corners and the unit normal, in the order of the leaves.
        faces: (m,) where each of them stood in the mesh.
        per_unit: takes lengths to those of `lanes` and `boxes`, which lie within 1 of the origin.
        lanes: (12, m + 16) `triangles` by column, with the last one repeated.
        boxes: (k, 6, 16) the low and the high corner of each node's children. The root is first.
        spans: (16 k, 2) the rows of `triangles` at which each child starts and stops.
        links: (16 k,) 16 times the node that a child is, or for a leaf ~ its first row.
        gaps, walk: room for a walk, with a level's 16 squared distances and its link.
    """

    triangles: Floats
    faces: NDArray[np.int64]
    per_unit: float
    lanes: NDArray[np.float32]
    boxes: NDArray[np.float32]
    spans: NDArray[np.int32]
    links: NDArray[np.int32]
    gaps: NDArray[np.float32]
    walk: NDArray[np.int32]

    def greatest_below(self, values: Floats) -> Floats:
        """(16 k,) for each child, the greatest of its triangles' (m,) values."""
        greatest, used = np.zeros(len(self.spans)), np.flatnonzero(self.spans[:, 1])
        used = used[self.spans[used, 0].argsort()]  # `reduceat` also scans from each to the next
        greatest[used] = np.maximum.reduceat(np.append(values, 0), self.spans[used].ravel())[::2]
        return greatest


def build_tree(mesh: Mesh, faces: NDArray[np.int64], to_frame: Floats, radius: float) -> Tree:
    """Of the given faces, under a 4 × 4 matrix that puts them within `radius` of the origin."""
    arrays = kernel_input(mesh.vertices, np.float64), kernel_input(mesh.faces, np.int32)
    count, keys = len(faces), faces.copy()
    _add_codes(*arrays, to_frame * (_CELLS / 2 / radius), keys)
    keys.sort()
    faces = keys & (1 << _FACE_BITS) - 1
    triangles, lanes = np.empty((count, 12)), np.empty((12, count + WIDTH), np.float32)
    _copy_triangles(*arrays, faces, to_frame, 1 / radius, triangles, lanes)
    lanes[:, count:] = lanes[:, count - 1 : count]
    room = WIDTH * (count // 8 + _MAX_DEPTH)
    spans, links = np.zeros((room, 2), np.int32), np.zeros(room, np.int32)
    used = _split_nodes(keys, spans, links)
    boxes = np.empty((used // WIDTH, 6, WIDTH), np.float32)
    _fit_boxes(lanes, spans, links, boxes)
    scratch = np.empty(WIDTH * _MAX_DEPTH, np.float32), np.empty(WIDTH * _MAX_DEPTH, np.int32)
    return Tree(triangles, faces, 1 / radius, lanes, boxes, spans[:used], links[:used], *scratch)


@bare_kernel
def _add_codes(
    vertices: Floats, faces: NDArray[np.int32], to_cells: Floats, keys: NDArray[np.int64]
) -> None:
    """Put each face's Morton code above its number."""
    for row in range(len(keys)):
        face, code, extent = keys[row], 0, 0.0
        a = transform_point(to_cells, vector(vertices, faces[face, 0]))
        b = transform_point(to_cells, vector(vertices, faces[face, 1]))
        c = transform_point(to_cells, vector(vertices, faces[face, 2]))
        for axis in range(3):
            low, high = min(min(a[axis], b[axis]), c[axis]), max(max(a[axis], b[axis]), c[axis])
            code |= _SPREAD[int((low + high + _CELLS) * 0.4999) & _CELLS - 1] << axis
            extent = max(extent, high - low)
        # A long triangle would stretch the boxes of its short neighbours: they get a branch each.
        for group in range(5):
            code |= (extent > (_LONG << 2 * group)) << 9 + 7 * group
        keys[row] = code << _FACE_BITS | face


@bare_kernel
def _copy_triangles(
    vertices: Floats,
    faces: NDArray[np.int32],
    order: NDArray[np.int64],
    to_frame: Floats,
    per_unit: float,
    triangles: Floats,
    lanes: NDArray[np.float32],
) -> None:
    for row in range(len(order)):
        a = transform_point(to_frame, vector(vertices, faces[order[row], 0]))
        b = transform_point(to_frame, vector(vertices, faces[order[row], 1]))
        c = transform_point(to_frame, vector(vertices, faces[order[row], 2]))
        values = a + b + c + unit(cross(minus(b, a), minus(c, a)))
        for column in range(12):
            triangles[row, column] = values[column]
            lanes[column, row] = values[column] * (per_unit if column < NORMAL else 1.0)


@bare_kernel
def _split_nodes(
    keys: NDArray[np.int64], spans: NDArray[np.int32], links: NDArray[np.int32]
) -> int:
    """Each node halves its longest span at its keys' highest bit. Returns the slots used."""
    spans[0, 1], first, used = len(keys), 0, WIDTH
    while first < used:
        for free in range(first + 1, first + WIDTH):
            longest, size = first, 0
            for slot in range(first, free):
                if spans[slot, 1] - spans[slot, 0] > size:
                    longest, size = slot, spans[slot, 1] - spans[slot, 0]
            if size <= WIDTH:
                break
            low, high = spans[longest, 0] + 0, spans[longest, 1] - 1
            ends = keys[low], keys[high]
            while high - low > 1:
                middle = (low + high) >> 1
                if keys[middle] ^ ends[0] < keys[middle] ^ ends[1]:
                    low = middle
                else:
                    high = middle
            spans[free, 0], spans[free, 1], spans[longest, 1] = high, spans[longest, 1], high
        for slot in range(first, first + WIDTH):
            links[slot] = ~spans[slot, 0]
            if spans[slot, 1] - spans[slot, 0] > WIDTH:
                links[slot], spans[used, 0], spans[used, 1] = used, spans[slot, 0], spans[slot, 1]
                used += WIDTH
        first += WIDTH
    return used


@bare_kernel
def _fit_boxes(
    lanes: NDArray[np.float32],
    spans: NDArray[np.int32],
    links: NDArray[np.int32],
    boxes: NDArray[np.float32],
) -> None:
    for slot in range(WIDTH * len(boxes) - 1, -1, -1):
        for axis in range(3):
            low, high = _NO_BOX, -_NO_BOX
            if links[slot] >= 0:
                for lane in range(WIDTH):
                    low = min(low, boxes[links[slot] // WIDTH, axis, lane])
                    high = max(high, boxes[links[slot] // WIDTH, axis + 3, lane])
            else:
                for row in range(spans[slot, 0], spans[slot, 1]):
                    a, b, c = lanes[axis, row], lanes[axis + 3, row], lanes[axis + 6, row]
                    low, high = min(low, min(min(a, b), c)), max(high, max(max(a, b), c))
            boxes[slot // WIDTH, axis, slot % WIDTH] = low
            boxes[slot // WIDTH, axis + 3, slot % WIDTH] = high
