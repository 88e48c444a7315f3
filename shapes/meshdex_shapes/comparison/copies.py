"""The short cut for a mesh that was only moved, scaled or reflected, so that its faces pair up.

It needs no pose, tree or fitted surfaces, and specks pair up like any other faces.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.comparison.tuning import TUNING
from meshdex_shapes.geometry.rounding import rounding_error
from meshdex_shapes.kernels.blocks import kernel_input
from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import Floats, Vector, affine, dot, minus, transform_point, vector
from meshdex_shapes.mesh import Mesh

Integers = NDArray[np.int32]
_CELL = 16  # in limits, so that a point's fellow is nearly always in its own cell


class Copy(NamedTuple):
    """A (4, 4) transform, and the mean and largest distance between paired corners under it."""

    transform: Floats
    mean_gap: float
    max_gap: float


def as_copy(first: Mesh, second: Mesh) -> Copy | None:
    """None unless each triangle of the second lands on one of the first's."""
    if len(first.faces) != len(second.faces):
        return None
    rows = np.arange(0, len(first.faces), 1 + len(first.faces) // TUNING.probes)
    size, other_size = (_least_size(mesh.vertices[mesh.faces[rows]]) for mesh in (first, second))
    if not min(size, other_size):
        return None
    limit = TUNING.resolution * size + rounding_error(first.vertices, size / 2, False)
    limits = limit, rounding_error(second.vertices, other_size / 2, False)
    copy = _fit_in_order(first, second, rows, *limits)
    if not copy and (fellows := _fellow_faces(first, second, *limits)) is not None:
        reordered = Mesh(first.vertices, first.faces.take(fellows, axis=0))
        copy = _fit_in_order(reordered, second, rows, *limits)
    return copy


def _least_size(corners: Floats) -> float:
    """From some (k, 3, 3) faces, a length within the shape's size that no speck adds to."""
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas = np.linalg.norm(normals, axis=1)
    reaches = np.linalg.norm(corners[:, 1] - corners[areas.argmax(), 0], axis=1)
    order = reaches.argsort()
    totals = areas[order].cumsum()
    return float(reaches[order[totals.searchsorted(0.9 * totals[-1])]]) * bool(totals[-1])


def _centres(vertices: Floats, faces: Integers) -> tuple[Floats, Floats]:
    """The mean of the faces' centres, and the (m, 3) centres as seen from there."""
    a, b, c = (vertices.take(corners, axis=0) for corners in faces.T)
    centres = (a + b + c) / 3
    middle = np.ones(len(centres)) @ centres / len(centres)
    return middle, centres - middle


def _scale_between(ours: Floats, theirs: Floats) -> float:
    """The factor that takes (n, 3) points about their mean to others, or 1 if either is a dot."""
    scale = float((np.linalg.norm(ours) + 1e-150) / (np.linalg.norm(theirs) + 1e-150))
    return scale if TUNING.least_rescaling < abs(math.log(scale)) < 100 else 1.0


def _fit_in_order(
    first: Mesh, second: Mesh, rows: NDArray[np.intp], limit: float, rounding: float
) -> Copy | None:
    """Fit the faces in `rows` (Kabsch) and check all. The second's `rounding` adds to the limit."""
    middle, ours = _centres(first.vertices, first.faces[rows])
    other_middle, theirs = _centres(second.vertices, second.faces[rows])
    scale = _scale_between(ours, theirs)
    left, _, right = np.linalg.svd(ours.T @ theirs)
    # A flat mesh fits with and without a reflection: try without first.
    proper = np.sign(np.linalg.det(left @ right))
    for sign in (proper, -proper):
        linear = scale * (left * (1, 1, sign)) @ right
        transform = affine(linear, middle - linear @ other_middle)
        gaps = _gaps(*_arrays(first), *_arrays(second), transform, limit + rounding * scale)
        if gaps[1] >= 0:
            return Copy(transform, *gaps)
    return None


def _arrays(mesh: Mesh) -> tuple[Floats, Integers]:
    return kernel_input(mesh.vertices, np.float64), kernel_input(mesh.faces, np.int32)


@bare_kernel
def _gaps(
    ours: Floats, faces: Integers, theirs: Floats, fellows: Integers, motion: Floats, limit: float
) -> tuple[float, float]:
    """The mean and largest gap between fellow faces, or -1 as soon as one is over `limit`."""
    total = largest = 0.0
    for face in range(len(faces)):
        a = transform_point(motion, vector(theirs, fellows[face, 0]))
        b = transform_point(motion, vector(theirs, fellows[face, 1]))
        c = transform_point(motion, vector(theirs, fellows[face, 2]))
        for order in range(6):  # of the corners
            x = minus(a, vector(ours, faces[face, 0]))
            y = minus(b, vector(ours, faces[face, 1]))
            z = minus(c, vector(ours, faces[face, 2]))
            square = max(max(dot(x, x), dot(y, y)), dot(z, z))
            if square <= limit * limit:
                break
            a, b, c = (b, a, c) if order & 1 else (a, c, b)
        else:
            return -1.0, -1.0
        total, largest = total + math.sqrt(square), max(largest, math.sqrt(square))
    return total / len(faces), largest


def _fellow_faces(first: Mesh, second: Mesh, limit: float, rounding: float) -> Integers | None:
    """(m,) for each face of the second, the first's face on whose centre its own can be put."""
    ours, theirs = (_centres(mesh.vertices, mesh.faces)[1] for mesh in (first, second))
    scale, count = _scale_between(ours, theirs), len(ours)
    limit += rounding * scale
    turns = affine(_outermost_turns(ours, theirs, scale, limit))
    heads = np.full(2 << count.bit_length(), -1, np.int32)
    links, fellows = np.full((count, 2), -1, np.int32), np.empty(count, np.int32)
    is_matched = len(turns) and _match(ours, theirs, turns, 2 * limit, heads, links, fellows)
    return fellows if is_matched else None


def _outermost_turns(ours: Floats, theirs: Floats, scale: float, limit: float) -> Floats:
    """(k, 3, 3) scaled turns that take two of `theirs` to within `limit` of two outlying `ours`.

    Both are (n, 3) points about their mean. The turns without a reflection come first.
    """
    squares, other_squares = (np.einsum("ij,ij->i", each, each) for each in (ours, theirs))
    tip = ours[squares.argmax()]
    side = ours[(squares * squares.max() - (ours @ tip) ** 2).argmax()]
    if np.linalg.norm(np.cross(tip, side)) <= limit * np.linalg.norm(tip):
        return np.zeros((0, 3, 3))
    radii = np.sqrt(other_squares) * scale
    tips = theirs[_least(np.abs(radii - np.linalg.norm(tip)), limit, TUNING.probes // 2)]
    sides = theirs[_least(np.abs(radii - np.linalg.norm(side)), limit, TUNING.samples)]
    errors = np.abs(np.linalg.norm(tips[:, None] - sides, axis=2) * scale - math.dist(tip, side))
    rows, columns = np.unravel_index(_least(errors.ravel(), 2 * limit, TUNING.probes), errors.shape)
    frame, others = _frames(tip, side), _frames(tips[rows], sides[columns])
    return scale * np.vstack([(frame.T * (1, 1, hand)) @ others for hand in (1, -1)])


def _least(errors: Floats, limit: float, count: int) -> NDArray[np.intp]:
    """The places of up to `count` of the least errors under the limit, the least first."""
    places = np.flatnonzero(errors < limit)
    return places[errors[places].argsort()[:count]]


def _frames(along: Floats, beside: Floats) -> Floats:
    """(..., 3, 3) unit axes, of which the first two span the plane of two (..., 3) directions."""
    normal = np.cross(along, beside)
    axes = np.stack([along, np.cross(normal, along), normal], axis=-2)
    return axes / np.linalg.norm(axes, axis=-1, keepdims=True)


@bare_kernel
def _slot(point: Vector, corner: int, limit: float, size: int) -> int:
    """The hash of the cell that holds a point (`corner` 8), or a corner of the cube around it."""
    code = 0
    for axis in range(3):
        shift = 0.0 if corner == 8 else limit if corner >> axis & 1 else -limit
        code = (code + math.floor((point[axis] + shift) / (_CELL * limit))) * 0x2545F4914F6CDD1D
    return code >> 36 & size - 1


@bare_kernel
def _match(
    ours: Floats,
    theirs: Floats,
    turns: Floats,
    limit: float,
    heads: Integers,
    links: Integers,
    fellows: Integers,
) -> bool:
    """Fill `fellows` under the first of (k, 4, 4) turns that gives each of `theirs` one of `ours`.

    `heads` and `links` chain the rows of `ours` by cell, and note under which turn each was taken.
    """
    count = len(ours)
    for row in range(count):
        slot = _slot(vector(ours, row), 8, limit, len(heads))
        links[row, 0], heads[slot] = heads[slot], row
    budget = 16 * count + 100_000  # a symmetric bulk may fit under many turns
    for number in range(len(turns)):
        turn, matched = turns[number], 0
        while matched < count and budget > 0:
            point = transform_point(turn, vector(theirs, matched))
            best, least = -1, limit * limit
            for corner in range(8, -1, -1):
                other = heads[_slot(point, corner, limit, len(heads))]
                while other >= 0:
                    step = minus(vector(ours, other), point)
                    if dot(step, step) < least and links[other, 1] != number:
                        best, least = other, dot(step, step)
                    other, budget = links[other, 0], budget - 1
                if least < (limit / 4) ** 2:
                    break
            if best < 0:
                break
            fellows[matched], links[best, 1] = best, number
            matched += 1
        if matched == count:
            return True
    return False
