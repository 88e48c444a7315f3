"""Fewer triangles for one surface, by collapsing edges in order of quadric error.

Collapses inside a flat face cost nothing, and unchecked they fold the face over its holes. So an
edge collapses onto one of its own ends, and only if no triangle turns over and no wall pinches.
"""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.geometry.topology import compact, edges, weld
from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.kernels.vec3 import Floats, Vector, cross, dot, length, minus, unit, vector
from meshdex_shapes.mesh import Mesh

Indices = NDArray[np.integer]
_MAX_PASSES = 100
_LEAST_COSINE = 0.5  # between a triangle's normals before and after a collapse


def simplify(mesh: Mesh, triangles: int, max_error: float = 1.0) -> Mesh:
    """The mesh, welded, with as few as `triangles` if that can be done.

    No vertex leaves the plane of an original face that it stands for by more than `max_error`
    times the bounding box's diagonal.
    """
    mesh = weld(mesh)
    size = np.linalg.norm(np.ptp(mesh.vertices, axis=0))
    if len(mesh.faces) <= triangles or size == 0:
        return mesh
    vertices, faces = (mesh.vertices - mesh.vertices[0]) / size, mesh.faces.copy()
    ends, edge_of_corner = edges(faces)
    is_border = np.bincount(edge_of_corner.ravel())[edge_of_corner] != 2
    quadrics = _quadrics(vertices, faces, is_border)
    reach = 1
    for _ in range(_MAX_PASSES):
        moves = np.vstack([ends, ends[:, ::-1]])
        errors, costs = _costs(vertices, quadrics, moves)
        allowed = np.flatnonzero(errors <= max_error**2)
        # A pass looks only at the cheapest moves, or it would make dear ones while cheap ones wait.
        surplus = len(faces) - triangles
        count = min(len(allowed), reach * min(surplus, len(faces) // 2))
        if count == 0:
            break
        cheapest = allowed[np.argpartition(costs[allowed], count - 1)[:count]]
        cheapest = cheapest[np.argsort(costs[cheapest], kind="stable")]
        alive = _collapse(vertices, faces, quadrics, moves[cheapest], surplus)
        removed, faces = len(faces) - alive.sum(), faces[alive]
        if len(faces) <= triangles or (removed == 0 and count == len(allowed)):
            break
        if removed < count / reach / 20:
            reach = min(2 * reach, len(moves))
        ends, _ = edges(faces)
    return compact(mesh.vertices, faces, mesh.units)


@fast_kernel
def _add_plane(quadrics: Floats, vertex: int, normal: Vector, point: Vector) -> None:
    x, y, z = unit(normal)
    plane = (x, y, z, -dot((x, y, z), point))
    for row in range(4):
        for column in range(4):
            quadrics[vertex, row, column] += plane[row] * plane[column]


@fast_kernel
def _quadrics(vertices: Floats, faces: Indices, is_border: NDArray[np.bool_]) -> Floats:
    """(n, 4, 4) of each vertex's faces, unweighted so that a thin wall counts, and its borders."""
    quadrics = np.zeros((len(vertices), 4, 4))
    for face in range(len(faces)):
        for corner in range(3):
            here, after = faces[face, corner], faces[face, (corner + 1) % 3]
            point = vector(vertices, here)
            edge = minus(vector(vertices, after), point)
            normal = cross(edge, minus(vector(vertices, faces[face, (corner + 2) % 3]), point))
            _add_plane(quadrics, here, normal, point)
            if is_border[face, corner]:
                _add_plane(quadrics, here, cross(edge, normal), point)
                _add_plane(quadrics, after, cross(edge, normal), point)
    return quadrics


@fast_kernel
def _costs(vertices: Floats, quadrics: Floats, moves: Indices) -> tuple[Floats, Floats]:
    """Squared errors of (k, 2) moves of one vertex onto another, and costs, less if short."""
    errors, costs = np.zeros(len(moves)), np.empty(len(moves))
    for move in range(len(moves)):
        x, y, z = vector(vertices, moves[move, 1])
        point = (x, y, z, 1.0)
        for row in range(4):
            for column in range(4):
                errors[move] += point[row] * quadrics[moves[move, 0], row, column] * point[column]
        step = minus((x, y, z), vector(vertices, moves[move, 0]))
        costs[move] = errors[move] + 1e-9 * dot(step, step)
    return errors, costs


@fast_kernel
def _fans(faces: Indices, vertex_count: int) -> tuple[Indices, Indices]:
    """The corners, as 3 × face + corner, at each vertex: `corners[starts[v] : starts[v + 1]]`."""
    starts, corners = np.zeros(vertex_count + 2, np.int64), np.empty(faces.size, np.int64)
    for vertex in faces.flat:
        starts[vertex + 2] += 1
    starts = np.cumsum(starts)
    for corner, vertex in enumerate(faces.flat):
        corners[starts[vertex + 1]] = corner
        starts[vertex + 1] += 1
    return starts, corners


@fast_kernel
def _collapse(
    vertices: Floats, faces: Indices, quadrics: Floats, moves: Indices, surplus: int
) -> NDArray[np.bool_]:
    """Make the moves that are safe, in place, one at most for a vertex. Returns (m,) survivors."""
    starts, corners = _fans(faces, len(vertices))
    alive, spent = np.ones(len(faces), np.bool_), np.zeros(len(vertices), np.bool_)
    marks = np.full(len(vertices), -1)
    for move in range(len(moves)):
        leaving, staying = moves[move, 0], moves[move, 1]
        if surplus <= 0 or spent[leaving] or spent[staying]:
            continue
        fan = corners[starts[leaving] : starts[leaving + 1]]
        if _turns_a_face(vertices, faces, alive, fan, staying):
            continue
        other_fan = corners[starts[staying] : starts[staying + 1]]
        if _pinches(faces, alive, fan, other_fan, staying, marks, move):
            continue
        for corner in fan:
            face = corner // 3
            if alive[face] and staying in (faces[face, 0], faces[face, 1], faces[face, 2]):
                alive[face] = False
                surplus -= 1
            faces[face, corner % 3] = staying
        quadrics[staying] += quadrics[leaving]
        spent[leaving] = spent[staying] = True
    return alive


@fast_kernel
def _turns_a_face(
    vertices: Floats, faces: Indices, alive: NDArray[np.bool_], fan: Indices, staying: int
) -> bool:
    """Also true if no face of the fan would be left, since the surface would lose a piece."""
    left = 0
    for corner in fan:
        face = corner // 3
        second, third = faces[face, (corner + 1) % 3], faces[face, (corner + 2) % 3]
        if alive[face] and second != staying and third != staying:
            base = vector(vertices, second)
            edge = minus(vector(vertices, third), base)
            before = cross(edge, minus(vector(vertices, faces[face, corner % 3]), base))
            after = cross(edge, minus(vector(vertices, staying), base))
            least = 1e-6 * dot(edge, edge)
            if length(before) > least:
                if length(after) <= least:
                    return True
                if dot(before, after) < _LEAST_COSINE * length(before) * length(after):
                    return True
            elif length(after) > least:
                return True
            left += 1
    return left == 0


@fast_kernel
def _pinches(
    faces: Indices,
    alive: NDArray[np.bool_],
    fan: Indices,
    other_fan: Indices,
    staying: int,
    marks: Indices,
    stamp: int,
) -> bool:
    """Whether the edge's ends share a neighbour besides the tips of the faces on that edge."""
    spare = 0
    for corner in fan:
        if alive[corner // 3]:
            for turn in (1, 2):
                neighbour = faces[corner // 3, (corner + turn) % 3]
                marks[neighbour] = stamp
                spare += neighbour == staying
    for corner in other_fan:
        if alive[corner // 3]:
            for turn in (1, 2):
                neighbour = faces[corner // 3, (corner + turn) % 3]
                spare -= marks[neighbour] == stamp
                marks[neighbour] = -1
    return spare < 0
