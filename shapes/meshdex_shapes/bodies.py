"""The separate bodies of a scene, an assembly or a build plate."""

import bisect
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from meshdex_shapes.comparison.compare import Prepared, judge, prepare
from meshdex_shapes.comparison.result import SAME_SHAPE
from meshdex_shapes.geometry.topology import face_areas, merge_meshes, vertex_components, weld
from meshdex_shapes.kernels.vec3 import Floats, transform_points
from meshdex_shapes.limits import check_count
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.registration.bvh_queries import crossings

MAX_PIECES = 20_000
MAX_DISTINCT_BODIES = 2_000
# A speck is this much shorter than its object's longest piece. So is a scrap of three triangles
# or fewer that has this share of the largest piece's area.
_SPECK_LENGTH, _SCRAP_AREA = 1e-3, 0.05
# Towards the corners of a tetrahedron, askew, so as to run along no face or edge of a CAD part.
_RAYS = ((0.53, 0.61, 0.59), (0.57, -0.67, -0.47), (-0.43, 0.71, -0.55), (-0.63, -0.41, 0.65))


def distinct_bodies(meshes: Sequence[Mesh]) -> list[Mesh]:
    """Each body once, where it first appears and in that order.

    A body is a connected piece of one mesh, with the shells of its cavities. Moved copies count
    once, with their quantities added up and the first name that any has; rescaled and mirrored
    ones are bodies of their own. Raises MeshError past `MAX_PIECES` or `MAX_DISTINCT_BODIES`.
    """
    bodies: list[Mesh] = []
    for mesh in meshes:
        bodies += [
            replace(body, name=mesh.name, quantity=mesh.quantity, warnings=mesh.warnings)
            for body in _with_cavities(_pieces(weld(mesh)))
        ]
        check_count(len(bodies), MAX_PIECES, "separate pieces")
    distinct: dict[int, Mesh] = {}  # by the id of its prepared form
    by_spread: list[Prepared] = []
    for body in bodies:
        shape = prepare(body)
        twins = (t for t in _alike(by_spread, shape) if judge(t, shape, [SAME_SHAPE]))
        if (twin := next(twins, None)) is None:
            distinct[id(shape)] = body
            check_count(len(distinct), MAX_DISTINCT_BODIES, "or more distinct bodies")
            bisect.insort(by_spread, shape, key=_spread)
        else:
            first = distinct[id(twin)]
            name, quantity = first.name or body.name, first.quantity + body.quantity
            distinct[id(twin)] = replace(first, name=name, quantity=quantity)
    return list(distinct.values())


def _spread(shape: Prepared) -> float:
    return shape.spread


def _alike(by_spread: list[Prepared], shape: Prepared) -> list[Prepared]:
    """The few of nearly the same spread that are closest in their moments, closest first."""
    low, high = (bisect.bisect(by_spread, shape.spread * by, key=_spread) for by in (0.97, 1.03))
    if low == high:
        return []
    moments = np.array([(*other.spreads, other.pose.area**0.5) for other in by_spread[low:high]])
    gaps = np.abs(moments - (*shape.spreads, shape.pose.area**0.5)).sum(axis=1)
    return [by_spread[low + index] for index in np.argsort(gaps, kind="stable")[:8]]


def _pieces(mesh: Mesh) -> list[Mesh]:
    """The connected pieces of a welded mesh, less the specks."""
    labels = vertex_components(mesh)
    face_labels = labels[mesh.faces[:, 0]]
    vertex_order, face_order = (np.argsort(each, kind="stable") for each in (labels, face_labels))
    vertex_starts, face_starts = (
        np.concatenate([[0], np.bincount(each).cumsum()]) for each in (labels, face_labels)
    )
    vertices = mesh.vertices[vertex_order]
    faces = np.argsort(vertex_order).astype(np.int32)[mesh.faces[face_order]]

    firsts = vertex_starts[:-1]
    spans = np.maximum.reduceat(vertices, firsts) - np.minimum.reduceat(vertices, firsts)
    lengths, areas = np.linalg.norm(spans, axis=1), np.bincount(face_labels, face_areas(mesh))
    has_area = areas > 1e-9 * lengths**2
    is_speck = lengths < _SPECK_LENGTH * lengths[has_area].max(initial=0)
    is_scrap = (np.diff(face_starts) < 4) & (areas < _SCRAP_AREA * areas.max())
    kept = np.flatnonzero(has_area & ~is_speck & ~is_scrap)
    check_count(len(kept), MAX_PIECES, "separate pieces")
    return [
        Mesh(
            vertices[vertex_starts[piece] : vertex_starts[piece + 1]],
            faces[face_starts[piece] : face_starts[piece + 1]] - np.int32(vertex_starts[piece]),
            mesh.units,
        )
        for piece in kept
    ]


def _with_cavities(pieces: list[Mesh]) -> list[Mesh]:
    """Join each shell to the solid that it lies in. What is loose in a cavity is a body again."""
    shells: dict[int, list[Mesh]] = {}
    for inner, outer in _enclosures(pieces):
        if outer in shells:
            shells[outer].append(pieces[inner])
        else:
            shells[inner] = [pieces[inner]]
    return [merge_meshes(shells[piece]) for piece in sorted(shells)]


def _enclosures(pieces: list[Mesh]) -> Iterator[tuple[int, int | None]]:
    """Each piece with the smallest piece that encloses it, if any, the largest pieces first."""
    if not pieces:
        return
    boxes = np.array([(piece.vertices.min(axis=0), piece.vertices.max(axis=0)) for piece in pieces])
    order = np.argsort((boxes[:, 0] - boxes[:, 1]).sum(axis=1), kind="stable").tolist()
    lows, highs = boxes[order].transpose(1, 2, 0).copy()
    shapes: dict[int, Prepared] = {}

    def encloses(outer: int, inner: int) -> bool:
        if outer not in shapes:
            shapes[outer] = prepare(pieces[outer])
        return _is_inside(shapes[outer], pieces[inner].vertices)

    for rank, inner in enumerate(order):
        around = (lows[:, :rank] < lows[:, rank, None]) & (highs[:, :rank] > highs[:, rank, None])
        candidates = (order[larger] for larger in np.flatnonzero(around.all(axis=0))[::-1])
        yield inner, next((outer for outer in candidates if encloses(outer, inner)), None)


def _is_inside(shape: Prepared, points: Floats) -> bool:
    """Whether (n, 3) points lie inside a closed surface, going by their extremes."""
    reach = points @ np.array(_RAYS).T
    extremes = points[[*reach.argmax(axis=0), *points.argmin(axis=0), *points.argmax(axis=0)]]
    starts = transform_points(shape.to_frame, extremes)
    return all(crossings(shape.tree, tuple(start), ray) % 2 for start in starts for ray in _RAYS)
