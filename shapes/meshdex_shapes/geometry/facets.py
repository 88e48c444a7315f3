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
from meshdex_shapes.kernels.jit import bare_kernel, fast_kernel
from meshdex_shapes.kernels.vec3 import Floats, Vector, add_scaled, cross, dot, length, minus, times
from meshdex_shapes.mesh import Mesh

# Twelve sides still make a cylinder; eight make a prism, and 45° is a chamfer.
FLAT, SHARP = math.radians(0.1), math.radians(31)
_EXACTLY_FLAT, _MOST_TILT = 1e-5, math.radians(2)
_AREA = _TILT = 3  # the column after a normal
_COPLANAR, _HINGE, _CREASE, _UNSORTED = range(4)  # lists of edges: a crease is a sharp one
# A facet's row of sums fills one cache line. Its first three columns are its centre.
_PER_AREA, _SAGS, _SHARES, _LOWEST_NEIGHBOUR, _HIGHEST_NEIGHBOUR, _COLUMNS = range(3, 9)
_WIDE = 4  # a facet this many times as wide as each of its neighbours is a plane
_Index = int | np.integer
_Faces = NDArray[np.int32]


class Facets(NamedTuple):
    """A facet is a run of coplanar faces. A hinge is an edge at which two of them bend gently.

    Attributes:
        labels: (m,) each face's facet.
        planes: (f, 4) each facet's unit normal, of either sign, and its area.
        is_bent: (f,) whether it has a hinge, and is no wide plane beside narrow fillets.
        sags: (f,) in the mesh's units; 0 for a facet that is no part of a curve.
        area_error: about how much the area would change if each facet moved by its sag.
        lens_volume: between the facets and their curves, signed like the mesh's volume.
        hinges: (h, 2) corners, as in `Adjacency`.
        bends: (h,) in radians.
        is_warped: whether several edges are neither exactly flat nor sharp.
    """

    labels: NDArray[np.int32]
    planes: Floats
    is_bent: NDArray[np.bool_]
    sags: Floats
    area_error: float
    lens_volume: float
    hinges: NDArray[np.int64]
    bends: Floats
    is_warped: bool


def find_facets(mesh: Mesh, edges: Adjacency, noise: float) -> Facets:
    """`noise` is how far rounding may have moved a vertex. Only `lens_volume` needs the winding."""
    vertices, faces = kernel_input(mesh.vertices, np.float64), kernel_input(mesh.faces, np.int32)
    normals, areas = np.empty((len(faces), 4), np.float32), np.empty(len(faces))
    _measure_faces(vertices, faces, noise, normals, areas)

    room = len(edges.across) // 2 + 1
    pairs, angles = np.empty((4, room, 2), np.int64), np.empty((4, room))
    counts = np.zeros(4, np.int64)
    warps = _classify_edges(normals, faces.ravel(), edges.keys, edges.across, pairs, angles, counts)
    hinges, bends = pairs[_HINGE, : counts[_HINGE]], angles[_HINGE, : counts[_HINGE]]
    creases = pairs[_CREASE, : counts[_CREASE]], angles[_CREASE, : counts[_CREASE]]
    labels = components(len(faces), pairs[_COPLANAR, : counts[_COPLANAR]] // 3)

    count = int(labels.max()) + 1
    planes, table = np.zeros((count, 4)), np.zeros((count, _COLUMNS))
    _sum_facets(vertices, faces, normals, areas, labels, planes, table)
    is_bent, sags = np.zeros(count, np.bool_), np.zeros(count)
    geometry = vertices, faces, labels
    lens_volume = _find_sags(*geometry, normals, areas, hinges, bends, table, is_bent, sags)
    error = _area_error(*geometry, hinges, bends, sags) + _area_error(*geometry, *creases, sags)
    return Facets(
        labels, planes, is_bent, sags, error, lens_volume, hinges.copy(), bends.copy(), warps >= 4
    )


@bare_kernel
def _vertex(vertices: Floats, faces: _Faces, face: _Index, turn: _Index) -> Vector:
    # Unsigned, so that Numba emits no test for a negative index.
    return _row(vertices, faces[np.uint32(face), np.uint32(turn)])


@bare_kernel
def _row(table: NDArray[np.floating], row: _Index) -> Vector:
    at = np.uint32(row)
    return np.float64(table[at, 0]), np.float64(table[at, 1]), np.float64(table[at, 2])


@bare_kernel
def _edge(vertices: Floats, faces: _Faces, corner: _Index) -> tuple[np.uint32, Vector, Vector]:
    """A corner's face, its point, and the step from there to the next corner."""
    face = np.uint32(np.uint32(corner) // np.uint32(3))
    turn = corner - 3 * np.int64(face)
    start = _vertex(vertices, faces, face, turn)
    return face, start, minus(_vertex(vertices, faces, face, (turn + 1) * (turn < 2)), start)


@bare_kernel
def _measure_faces(
    vertices: Floats, faces: _Faces, noise: float, normals: NDArray[np.float32], areas: Floats
) -> None:
    """Fill (m, 4) with each normal and the angle by which noise may have tilted it, and (m,)."""
    for face in range(len(faces)):
        a = _vertex(vertices, faces, face, 0)
        ab = minus(_vertex(vertices, faces, face, 1), a)
        ac = minus(_vertex(vertices, faces, face, 2), a)
        normal = cross(ab, ac)
        twice_area = max(length(normal), 1e-150)
        longest = math.sqrt(max(dot(ab, ab), dot(ac, ac), 1e-150))
        normals[face, 0], normals[face, 1], normals[face, 2] = times(normal, 1 / twice_area)
        normals[face, _TILT] = min(noise * longest * (1 / twice_area), math.pi)
        areas[face] = twice_area / 2


@bare_kernel
def _classify_edges(
    normals: NDArray[np.float32],
    corners: NDArray[np.int32],
    keys: NDArray[np.uint64],
    across: NDArray[np.int32],
    pairs: NDArray[np.int64],
    bends: Floats,
    counts: NDArray[np.int64],
) -> int:
    """List each edge's two corners and its bend under its kind, and count each kind.

    Returns how many edges are neither exactly flat nor sharp. Which way an edge goes cannot be
    predicted, so nothing here branches on it.
    """
    listed, paired, warps = pairs[_UNSORTED], 0, 0
    for corner in range(len(across)):
        listed[np.uint64(paired), 0] = corner
        paired += across[corner] > corner
    coplanar = hinges = creases = 0
    for pair in range(paired):
        own = np.uint32(listed[pair, 0])
        other = np.uint32(across[own])
        face, beyond = own // np.uint32(3), other // np.uint32(3)
        is_flipped = keys[np.uint32(corners[own])] == keys[np.uint32(corners[other])]
        chord = length(add_scaled(_row(normals, face), _row(normals, beyond), 2.0 * is_flipped - 1))
        bend = chord + chord**3 / 24  # 2 asin(chord / 2), as far as it matters
        tilt = normals[face, _TILT] + normals[beyond, _TILT]
        is_flat = bend < FLAT + min(tilt, _MOST_TILT)
        is_bent = (not is_flat) & (bend > tilt) & (tilt < SHARP)
        warps += (bend > _EXACTLY_FLAT + tilt) & (bend < SHARP)
        for kind, place in ((_COPLANAR, coplanar), (_HINGE, hinges), (_CREASE, creases)):
            row = np.uint64(place)
            pairs[kind, row, 0], pairs[kind, row, 1], bends[kind, row] = own, other, bend
        coplanar += is_flat & (tilt < SHARP)
        hinges += is_bent & (bend < SHARP)
        creases += is_bent & (bend >= SHARP)
    counts[_COPLANAR], counts[_HINGE], counts[_CREASE] = coplanar, hinges, creases
    return warps


@bare_kernel
def _sum_facets(
    vertices: Floats,
    faces: _Faces,
    normals: NDArray[np.float32],
    areas: Floats,
    labels: NDArray[np.int32],
    planes: Floats,
    table: Floats,
) -> None:
    """Fill the facets' `planes`, and what their table holds before any hinge is counted."""
    for face in range(len(faces)):
        facet, area = np.uint32(labels[face]), areas[face]
        leads = 1.0 * (area > planes[facet, _AREA])
        planes[facet, _AREA] += area
        corners = add_scaled(
            _vertex(vertices, faces, face, 0), _vertex(vertices, faces, face, 1), 1.0
        )
        corners = add_scaled(corners, _vertex(vertices, faces, face, 2), 1.0)
        for axis in range(3):
            planes[facet, axis] += leads * (normals[face, axis] - planes[facet, axis])
            table[facet, axis] += area * corners[axis]
    for row in range(len(planes)):
        table[row, _LOWEST_NEIGHBOUR] = len(planes)
        table[row, _PER_AREA] = per_area = 1 / planes[row, _AREA]
        normal = _row(planes, row)
        # One step of Newton's method brings a float32 normal to unit length.
        stretch = 1.5 - dot(normal, normal) / 2
        for axis in range(3):
            planes[row, axis] *= stretch
            table[row, axis] *= per_area / 3


@fast_kernel
def _find_sags(
    vertices: Floats,
    faces: _Faces,
    labels: NDArray[np.int32],
    normals: NDArray[np.float32],
    areas: Floats,
    hinges: NDArray[np.int64],
    bends: Floats,
    table: Floats,
    is_bent: NDArray[np.bool_],
    sags: Floats,
) -> float:
    """Fill the facets' `is_bent` and `sags`. Returns the lens volume."""
    face_sags, lens_volume = np.zeros(len(faces)), 0.0
    for hinge in range(len(hinges)):
        own, start, edge = _edge(vertices, faces, hinges[hinge, 0])
        far = np.uint32(np.uint32(hinges[hinge, 1]) // np.uint32(3))
        facet, other, bend = np.uint32(labels[own]), np.uint32(labels[far]), bends[hinge]
        # A facet is about twice as wide as its centre is far from the edge, and no narrower than
        # its face there.
        span = length(edge)
        width = max(length(cross(edge, minus(_row(table, facet), start))), areas[own]) * (2 / span)
        beyond = max(length(cross(edge, minus(_row(table, other), start))), areas[far]) * (2 / span)
        tip = _vertex(vertices, faces, far, (hinges[hinge, 1] + 2) % 3)
        rise = dot(minus(tip, start), _row(normals, own))
        lens_volume -= math.copysign(span * min(width, beyond) ** 2 * bend / 12, rise)
        for _ in range(2):
            table[facet, _LOWEST_NEIGHBOUR] = min(table[facet, _LOWEST_NEIGHBOUR], other)
            table[facet, _HIGHEST_NEIGHBOUR] = max(table[facet, _HIGHEST_NEIGHBOUR], other)
            is_bent[facet] |= width < _WIDE * beyond
            sag = min(width, 2 * beyond) * bend / 8
            # Curvatures add up over a face's hinges, or over a facet's where its faces part them.
            face_sags[own] += sag
            share = min(span * width * table[facet, _PER_AREA] / 2, 1.0)
            table[facet, _SAGS] += sag * share
            table[facet, _SHARES] += share
            sags[facet] = max(sags[facet], face_sags[own])
            own, far, facet, other, width, beyond = far, own, other, facet, beyond, width
    # One bend alone is a ridge by design. A curve has a facet that bends towards two others.
    for row in range(len(sags)):
        neighbour = int(table[row, _HIGHEST_NEIGHBOUR])
        is_curved = is_bent[row] & (_bends_twice(table, row) | _bends_twice(table, neighbour))
        mean = table[row, _SAGS] / max(table[row, _SHARES] / 3, 1.0)
        sags[row] = max(sags[row], mean) * is_curved
    return lens_volume


@bare_kernel
def _bends_twice(table: Floats, facet: int) -> bool:
    return table[facet, _LOWEST_NEIGHBOUR] < table[facet, _HIGHEST_NEIGHBOUR]


@bare_kernel
def _area_error(
    vertices: Floats,
    faces: _Faces,
    labels: NDArray[np.int32],
    pairs: NDArray[np.int64],
    bends: Floats,
    sags: Floats,
) -> float:
    """How much area the edges with these (k, 2) corners gain if their facets move by their sags."""
    error = 0.0
    for pair in range(len(pairs)):
        own, _, edge = _edge(vertices, faces, pairs[pair, 0])
        far = np.uint32(pairs[pair, 1]) // np.uint32(3)
        sag = max(sags[np.uint32(labels[own])], sags[np.uint32(labels[far])])
        error += length(edge) * min(bends[pair], 1.0) * sag
    return error
