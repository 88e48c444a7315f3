"""Finds each face's fellow in a copy whose faces are in another order, without building trees."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.comparison.starts import turns_onto_triangle
from meshdex_shapes.comparison.tuning import TUNING
from meshdex_shapes.kernels.blocks import kernel_input
from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import (
    Floats,
    Vector,
    add_scaled,
    cross,
    dot,
    length,
    minus,
    times,
    transform_direction,
    vector,
)
from meshdex_shapes.mesh import Mesh

Singles = NDArray[Any]  # float32, to halve the memory
Integers = NDArray[np.int32]

_CELL = 16  # in limits, so that a point's fellow is nearly always in its own cell


def fellow_faces(first: Mesh, second: Mesh, limit: float, rounding: float) -> Integers | None:
    """(m,) for each face of the second, the first's face on whose centre its own can be put.

    The second's `rounding`, in its own units, adds to the `limit`.
    """
    (ours, spread), (theirs, other_spread) = _centres(first), _centres(second)
    if not min(spread, other_spread):
        return None
    scale = spread / other_spread
    scale = 1.0 if abs(math.log(scale)) < TUNING.least_rescaling else scale
    limit += rounding * scale
    if abs(spread - other_spread * scale) > limit:
        return None
    turns = _outermost_turns(ours, theirs, scale, limit)
    if not len(turns):
        return None
    count = len(ours)
    heads = np.full(2 << count.bit_length(), -1, np.int32)
    links, fellows = np.full((count, 2), -1, np.int32), np.empty(count, np.int32)
    return fellows if _match(ours, theirs, turns, 2 * limit, heads, links, fellows) else None


def _outermost_turns(ours: Singles, theirs: Singles, scale: float, limit: float) -> Floats:
    """(k, 3, 3) scaled turns that take two of `theirs` to within `limit` of two outlying `ours`.

    Both are (n, 3) points about their centre. The turns without a reflection come first.
    """
    squares, other_squares = (np.einsum("ij,ij->i", each, each) for each in (ours, theirs))
    tip = ours[squares.argmax()]
    side = ours[(squares - (ours @ (tip / np.linalg.norm(tip))) ** 2).argmax()]
    ends = np.array([[np.zeros(3), tip, side]])
    radii = np.linalg.norm(ends[0, 1:], axis=1).tolist()
    if np.linalg.norm(np.cross(*ends[0, 1:])) <= limit * radii[0]:
        return np.zeros((0, 3, 3))
    other_radii = np.sqrt(other_squares, out=other_squares)
    tips, sides = (_closest(np.abs(other_radii - r / scale), limit / scale) for r in radii)
    tips = tips[: TUNING.probes // 2]
    errors = np.abs(other_radii[tips, None] * scale - radii[0])
    errors = errors + np.abs(other_radii[sides] * scale - radii[1])
    spans = np.linalg.norm(theirs[tips, None] - theirs[sides], axis=2) * scale
    errors += np.abs(spans - math.dist(tip, side))
    rows, columns = np.unravel_index(
        _closest(errors.ravel(), 2 * limit)[: TUNING.probes], errors.shape
    )
    others = np.stack(
        [np.zeros((len(rows), 3)), theirs[tips[rows]], theirs[sides[columns]]], axis=1
    )
    return scale * np.vstack([turns_onto_triangle(ends[0], others, hand) for hand in (1, -1)])


def _closest(errors: np.ndarray, limit: float) -> NDArray[np.intp]:
    """The places of the least errors under the limit, the least first."""
    places = np.flatnonzero(errors < limit)
    return places[errors[places].argsort()[: TUNING.samples]]


def _centres(mesh: Mesh) -> tuple[Singles, float]:
    """(m, 3) face centres about the centroid, and their root mean square distance from it."""
    arrays = kernel_input(mesh.vertices, np.float64), kernel_input(mesh.faces, np.int32)
    centres = np.empty(mesh.faces.shape, np.float32)
    return centres, _find_centres(*arrays, centres)


@bare_kernel
def _find_centres(vertices: Floats, faces: Integers, centres: Singles) -> float:
    origin, total, square, area = vector(vertices, 0), (0.0, 0.0, 0.0), 0.0, 1e-300
    for face in range(len(faces)):
        a = vector(vertices, faces[face, 0])
        ab = minus(vector(vertices, faces[face, 1]), a)
        ac = minus(vector(vertices, faces[face, 2]), a)
        centre = add_scaled(minus(a, origin), add_scaled(ab, ac, 1.0), 1 / 3)
        centres[face, 0], centres[face, 1], centres[face, 2] = centre
        weight = length(cross(ab, ac))
        total, area = add_scaled(total, centre, weight), area + weight
        square += weight * dot(centre, centre)
    mean = times(total, 1 / area)
    for face in range(len(faces)):
        for axis in range(3):
            centres[face, axis] -= mean[axis]
    return math.sqrt(max(square / area - dot(mean, mean), 0.0))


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
    ours: Singles,
    theirs: Singles,
    turns: Floats,
    limit: float,
    heads: Integers,
    links: Integers,
    fellows: Integers,
) -> bool:
    """Fill `fellows` under the first turn that fits, if one does.

    `heads` and `links` chain the rows of `ours` by cell, and note under which turn each was taken.
    """
    count = len(ours)
    for row in range(count):
        slot = _slot(add_scaled((0.0, 0.0, 0.0), vector(ours, row), 1.0), 8, limit, len(heads))
        links[row, 0], heads[slot] = heads[slot], row
    budget = 16 * count + 100_000  # a symmetric bulk may fit under many turns
    for number in range(len(turns)):
        turn, matched = turns[number], 0
        while matched < count and budget > 0:
            point = transform_direction(turn, vector(theirs, matched))
            best, least = -1, limit * limit
            for corner in range(8, -1, -1):
                other = heads[_slot(point, corner, limit, len(heads))]
                while other >= 0:
                    step = minus(vector(ours, other), point)
                    if dot(step, step) < least and links[other, 1] != number:
                        best, least = other, dot(step, step)
                    other, budget = links[other, 0], budget - 1
                if least < limit * limit / 16:
                    break
            if best < 0:
                break
            fellows[matched], links[best, 1] = best, number
            matched += 1
        if matched == count:
            return True
    return False
