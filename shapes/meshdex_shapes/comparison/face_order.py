"""Finds each face's fellow in a copy whose faces are in another order, without building trees."""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.comparison.prepared import Prepared
from meshdex_shapes.comparison.starts import triangle_frames
from meshdex_shapes.kernels.jit import fast_kernel, scan_kernel
from meshdex_shapes.kernels.vec3 import Floats, Vector, dot, minus, transform_direction, vector

_MAX_LANDMARKS, _MAX_TURNS = 400, 200
_CELL = 16  # in limits, so that a point's fellow is nearly always in its own cell


def fellow_faces(
    first: Prepared, second: Prepared, scale: float, limit: float
) -> NDArray[np.int32] | None:
    """(m,) for each face of the second, the first's face on whose centre its own can be put."""
    ours = _centres(first.vertices, first.mesh.faces)
    theirs = _centres(second.vertices, second.mesh.faces) * scale
    turns = _turns(ours, theirs, limit)
    fellows = _match(ours, theirs, turns, 2 * limit) if len(turns) else np.zeros(0, np.int32)
    return fellows if len(fellows) else None


def _turns(ours: Floats, theirs: Floats, limit: float) -> Floats:
    """(k, 3, 3) rotations, then reflections, that take two of `theirs` to two outlying `ours`."""
    radii, other_radii = (np.sqrt(np.einsum("ij,ij->i", each, each)) for each in (ours, theirs))
    tip = radii.argmax()
    side = (radii**2 - (ours @ ours[tip] / max(radii[tip], limit)) ** 2).argmax()
    tips, sides = (
        theirs[np.flatnonzero(np.abs(other_radii - radii[row]) < limit)[:_MAX_LANDMARKS]]
        for row in (tip, side)
    )
    errors = np.linalg.norm(tips[:, None] - sides, axis=2) - np.linalg.norm(ours[tip] - ours[side])
    rows, columns = (index[:_MAX_TURNS] for index in np.nonzero(np.abs(errors) < limit))
    if not len(rows) or np.linalg.norm(np.cross(ours[tip], ours[side])) < limit * radii[tip]:
        return np.zeros((0, 3, 3))
    ends = np.vstack([[ours[[tip, side]]], np.stack([tips[rows], sides[columns]], axis=1)])
    frames = triangle_frames(np.concatenate([np.zeros((len(ends), 1, 3)), ends], axis=1))
    return np.vstack([(frames[0].T * (1, 1, hand)) @ frames[1:] for hand in (1, -1)])


@fast_kernel
def _centres(vertices: Floats, faces: NDArray[np.int32]) -> Floats:
    centres = np.zeros((len(faces), 3))
    for face in range(len(faces)):
        for corner in range(3):
            for axis in range(3):
                centres[face, axis] += vertices[faces[face, corner], axis] / 3
    return centres


@scan_kernel
def _slot(point: Vector, corner: int, limit: float, bits: int) -> int:
    """The hash of the cell that holds a point (`corner` 8), or a corner of the cube around it."""
    code = 0
    for axis in range(3):
        shift = 0.0 if corner == 8 else limit if corner >> axis & 1 else -limit
        code = (code + int(np.floor((point[axis] + shift) / (_CELL * limit)))) * 0x2545F4914F6CDD1D
    return code >> (64 - bits) & (1 << bits) - 1


@fast_kernel
def _match(ours: Floats, theirs: Floats, turns: Floats, limit: float) -> NDArray[np.int32]:
    """The row of `ours` for each of `theirs`, under the first turn that fits. Else empty."""
    count, bits = len(ours), 1
    while 1 << bits < count:
        bits += 1
    heads, chain = np.full(1 << bits, -1, np.int32), np.empty(count, np.int32)
    for row in range(count):
        slot = _slot(vector(ours, row), 8, limit, bits)
        chain[row], heads[slot] = heads[slot], row
    fellows, taken_in = np.empty(count, np.int32), np.full(count, -1, np.int32)
    budget = 16 * count + 100_000  # a symmetric bulk may fit under many turns
    for number in range(len(turns)):
        turn, matched = turns[number], 0
        while matched < count and budget > 0:
            point = transform_direction(turn, vector(theirs, matched))
            best, least = -1, limit * limit
            for corner in range(8, -1, -1):
                other = heads[_slot(point, corner, limit, bits)]
                while other >= 0:
                    step = minus(vector(ours, other), point)
                    if dot(step, step) < least and taken_in[other] != number:
                        best, least = other, dot(step, step)
                    other, budget = chain[other], budget - 1
                if least < limit * limit / 16:
                    break
            if best < 0:
                break
            fellows[matched], taken_in[best] = best, number
            matched += 1
        if matched == count:
            return fellows
    return np.zeros(0, np.int32)
