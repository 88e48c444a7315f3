"""A mesh's flat facets, and how far each may lie from the curved surface that it stands for.

A chord of width w between bends of θ radians lies w·θ/8 from its arc: that is its sag. Flat faces,
and faces between sharp edges, stand for themselves and have none.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.geometry.adjacency import Adjacency
from meshdex_shapes.geometry.topology import components
from meshdex_shapes.kernels.blocks import kernel_input
from meshdex_shapes.kernels.jit import fast_kernel, scan_kernel
from meshdex_shapes.kernels.vec3 import Floats, Vector, add_scaled, cross, dot, length, minus, times
from meshdex_shapes.mesh import Mesh

# Twelve sides still make a cylinder; eight make a prism, and 45° is a chamfer.
FLAT, SHARP = math.radians(0.1), math.radians(31)
_EXACTLY_FLAT, _MOST_TILT = 1e-5, math.radians(2)
_AREA, _CENTRE, _TILT = 3, 4, 7  # columns of the faces' table
_WIDE = 4  # a facet this many times as wide as each of its neighbours is a plane
_Index = int | np.integer


class Facets(NamedTuple):
    """A facet is a run of coplanar faces. A hinge is an edge at which two of them bend gently.

    Attributes:
        labels: (m,) each face's facet.
        planes: (f, 4) each facet's unit normal, of either sign, and its area.
        is_bent: (f,) whether it has a hinge, and is no wide plane beside narrow fillets.
        sags: (f,) in the mesh's units; 0 for a facet that is no part of a curve.
        area_slack: about how much the area would change if each facet moved by its sag.
        lens_volume: between the facets and their curves, signed like the mesh's volume.
        hinges: (h, 2) corners, as in `Adjacency`.
        bends: (h,) in radians.
        is_warped: whether several edges are neither exactly flat nor sharp.
    """

    labels: NDArray[np.int32]
    planes: Floats
    is_bent: NDArray[np.bool_]
    sags: Floats
    area_slack: float
    lens_volume: float
    hinges: NDArray[np.int64]
    bends: Floats
    is_warped: bool


def find_facets(mesh: Mesh, edges: Adjacency, noise: float) -> Facets:
    """`noise` is how far rounding may have moved a vertex. Only `lens_volume` needs the winding."""
    vertices, faces = kernel_input(mesh.vertices, np.float64), kernel_input(mesh.faces, np.int32)
    table = _face_table(vertices, faces, noise)
    links, hinges, bends, warps = _classify_edges(table, faces.ravel(), edges.keys, edges.across)
    labels = components(len(faces), links)
    curves = _sags(vertices, faces, table, labels, hinges, bends)
    is_gentle = bends < SHARP
    return Facets(labels, *curves, hinges[is_gentle], bends[is_gentle], warps >= 4)


@scan_kernel
def _corner(vertices: Floats, faces: NDArray[np.int32], face: _Index, turn: _Index) -> Vector:
    # Unsigned, so that Numba emits no test for a negative index.
    vertex = np.uint32(faces[np.uint32(face), np.uint32(turn)])
    return vertices[vertex, 0], vertices[vertex, 1], vertices[vertex, 2]


@scan_kernel
def _row(table: Floats, row: _Index, column: int = 0) -> Vector:
    at = np.uint32(row)
    return table[at, column], table[at, column + 1], table[at, column + 2]


@fast_kernel
def _face_table(vertices: Floats, faces: NDArray[np.int32], noise: float) -> Floats:
    """(m, 8) each face's normal, area, centre, and the angle by which noise may have tilted it."""
    table = np.empty((len(faces), 8))
    for face in range(len(faces)):
        a, b = _corner(vertices, faces, face, 0), _corner(vertices, faces, face, 1)
        c = _corner(vertices, faces, face, 2)
        ab, ac = minus(b, a), minus(c, a)
        normal = cross(ab, ac)
        twice_area = max(length(normal), 1e-150)
        table[face, 0], table[face, 1], table[face, 2] = times(normal, 1 / twice_area)
        table[face, _AREA] = twice_area / 2
        table[face, 4], table[face, 5], table[face, 6] = add_scaled(
            a, add_scaled(ab, ac, 1.0), 1 / 3
        )
        table[face, _TILT] = noise * math.sqrt(max(dot(ab, ab), dot(ac, ac), 1e-150)) / twice_area
    return table


@fast_kernel
def _classify_edges(
    table: Floats, corners: NDArray[np.int32], keys: NDArray[np.uint64], across: NDArray[np.int32]
) -> tuple[NDArray[np.int64], NDArray[np.int64], Floats, int]:
    """Pairs of coplanar faces, the other edges' corners and bends, and how many edges are neither
    exactly flat nor sharp."""
    room = len(across) // 2 + 1
    links, hinges = np.empty((room, 2), np.int64), np.empty((room, 2), np.int64)
    bends, paired = np.empty(room), 0
    # Which way an edge goes cannot be predicted, so each is written and then kept or not.
    for corner in range(len(across)):
        hinges[paired, 0], hinges[paired, 1] = corner, across[corner]
        paired += across[corner] > corner
    flat = bent = warps = 0
    for pair in range(paired):
        own, other = np.uint32(hinges[pair, 0]), np.uint32(hinges[pair, 1])
        face, beyond = own // np.uint32(3), other // np.uint32(3)
        is_flipped = keys[np.uint32(corners[own])] == keys[np.uint32(corners[other])]
        chord = length(add_scaled(_row(table, face), _row(table, beyond), 2.0 * is_flipped - 1))
        bend = chord + chord**3 / 24  # 2 asin(chord / 2), as far as it matters
        tilt = table[face, _TILT] + table[beyond, _TILT]
        is_flat = bend < FLAT + min(tilt, _MOST_TILT)
        warps += (bend > _EXACTLY_FLAT + tilt) & (bend < SHARP)
        links[flat, 0], links[flat, 1] = face, beyond
        hinges[bent, 0], hinges[bent, 1], bends[bent] = own, other, bend
        flat += is_flat & (tilt < SHARP)
        bent += (not is_flat) & (bend > tilt) & (tilt < SHARP)
    return links[:flat], hinges[:bent], bends[:bent], warps


@fast_kernel
def _sags(
    vertices: Floats,
    faces: NDArray[np.int32],
    table: Floats,
    labels: NDArray[np.int32],
    hinges: NDArray[np.int64],
    bends: Floats,
) -> tuple[Floats, NDArray[np.bool_], Floats, float, float]:
    """The fields of `Facets` from `planes` to `lens_volume`."""
    count = 0
    for face in range(len(faces)):
        count = max(count, labels[face] + 1)
    planes, centres = np.zeros((count, 4)), np.zeros((count, 3))
    for face in range(len(faces)):
        facet, area = np.uint32(labels[face]), table[face, _AREA]
        leads = area > planes[facet, _AREA]
        planes[facet, _AREA] += area
        for axis in range(3):
            planes[facet, axis] = table[face, axis] if leads else planes[facet, axis]
            centres[facet, axis] += area * table[face, _CENTRE + axis]

    face_sags, facet_sags, shares = np.zeros(len(faces)), np.zeros(count), np.zeros(count)
    sags, spans, lens_volume = np.zeros(count), np.empty(len(hinges)), 0.0
    # One bend alone is a ridge by design. A curve has a facet that bends towards two others.
    neighbour, bends_twice = np.full(count, -1, np.int32), np.zeros(count, np.bool_)
    is_bent = np.zeros(count, np.bool_)
    for hinge in range(len(hinges)):
        own = np.uint32(hinges[hinge, 0]) // np.uint32(3)
        far = np.uint32(hinges[hinge, 1]) // np.uint32(3)
        turn = hinges[hinge, 0] - 3 * np.int64(own)
        start = _corner(vertices, faces, own, turn)
        edge = minus(_corner(vertices, faces, own, 0 if turn == 2 else turn + 1), start)
        spans[hinge] = span = length(edge)
        if bends[hinge] >= SHARP:
            continue
        width = _width(planes, centres, labels[own], start, edge, table[own, _AREA]) / span
        beyond = _width(planes, centres, labels[far], start, edge, table[far, _AREA]) / span
        lens = span * min(width, beyond) ** 2 * bends[hinge] / 12
        is_convex = dot(minus(_row(table, far, _CENTRE), start), _row(table, own)) < 0
        lens_volume += lens if is_convex else -lens
        for _ in range(2):
            facet, other = np.uint32(labels[own]), labels[far]
            bends_twice[facet] |= (neighbour[facet] >= 0) & (neighbour[facet] != other)
            neighbour[facet] = other
            is_bent[facet] |= width < _WIDE * beyond
            sag = min(width, 2 * beyond) * bends[hinge] / 8
            # Curvatures add up over a face's hinges, or over a facet's where its faces part them.
            face_sags[own] += sag
            share = min(span * width / (2 * planes[facet, _AREA]), 1.0)
            facet_sags[facet] += sag * share
            shares[facet] += share
            sags[facet] = max(sags[facet], face_sags[own])
            own, far, width, beyond = far, own, beyond, width
    for row in range(count):
        sags[row] = max(sags[row], facet_sags[row] / max(shares[row] / 3, 1.0))
        sags[row] *= is_bent[row] & (bends_twice[row] | bends_twice[neighbour[row]])
    area_slack = 0.0
    for hinge in range(len(hinges)):
        ours = labels[np.uint32(hinges[hinge, 0]) // np.uint32(3)]
        theirs = labels[np.uint32(hinges[hinge, 1]) // np.uint32(3)]
        area_slack += spans[hinge] * min(bends[hinge], 1.0) * max(sags[ours], sags[theirs])
    return planes, is_bent, sags, area_slack, lens_volume


@scan_kernel
def _width(
    planes: Floats, centres: Floats, facet: _Index, start: Vector, edge: Vector, face_area: float
) -> float:
    """A facet's width across an edge, times the edge's length: at least that of the face there."""
    centre = times(_row(centres, facet), 1 / planes[np.uint32(facet), _AREA])
    return 2 * max(length(cross(edge, minus(centre, start))), face_area)
