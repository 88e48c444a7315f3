"""Meshes as the page's 3D view takes them. This runs in the sandbox, and imports kernels there."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.comparison.result import Comparison
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.rendering.upright import stand_up
from meshdex_workers.sandbox.model_inputs import Model, ModelArrays

_MAX_TRIANGLES, _COARSE_TRIANGLES = 100_000, 2000
_CREASE_COSINE = 0.8
_VISIBLE_SHARE = 0.25  # of the colour scale


@dataclass(frozen=True)
class Surface:
    """Little-endian arrays, with the points inside the unit ball.

    Attributes:
        vertices: (n, 3) float32.
        faces: (m, 3) uint32.
        creases: (k, 2, 3) float32 ends of the sharp edges.
        radius: of that ball, in the model's `units`.
        deviations: (n,) float32 from 0 to 1, or empty.
        tints: (n,) float32: 0 on a cloud, and the number of each shape that is placed in it.
        coarse: a small copy, which the page hands back to have hits turned like it.
        turn, centre: a point `p` of the model's file is at `(p @ turn - centre) / radius`.
    """

    vertices: bytes
    faces: bytes
    creases: bytes
    radius: float
    units: str | None
    deviations: bytes = b""
    tints: bytes = b""
    is_cloud: bool = False
    coarse: ModelArrays | None = None
    turn: list[list[float]] | None = None
    centre: list[float] | None = None


@dataclass(frozen=True)
class Deviation:
    """Two aligned surfaces in one frame. A deviation of 1 is `top`, in `units`.

    `spot` is where they are farthest apart, or None if that is too little to see. `places` has, for
    each change, the x, y, z and radius of a ball around each of its places.
    """

    first: Surface
    second: Surface
    top: float
    units: str | None
    spot: list[float] | None
    places: list[list[list[float]]]


def surface_of(model: Model) -> Surface:
    from meshdex_shapes.partial.clouds import as_mesh
    from meshdex_shapes.rendering.pictures import reduce_triangles

    given = model.load_surface()
    mesh = reduce_triangles(stand_up(as_mesh(given), model.name), _MAX_TRIANGLES)
    centre, radius = ball_of(mesh.vertices)
    coarse = reduce_triangles(mesh, _COARSE_TRIANGLES)
    points = ((coarse.vertices - centre) / radius).round(5)
    arrays = ModelArrays(points.ravel().tolist(), coarse.faces.ravel().tolist())
    turn = stand_up(replace(mesh, vertices=np.eye(3)), model.name).vertices.tolist()
    plain = packed(mesh, mesh, centre, radius)
    is_cloud = not isinstance(given, Mesh)
    return replace(plain, is_cloud=is_cloud, coarse=arrays, turn=turn, centre=centre.tolist())


def turned_thumbnail(model: Model, like: Model, size: int) -> bytes | None:
    """A thumbnail of `model` facing the way that `like` does. None if its usual one does so."""
    from meshdex_shapes.comparison.turning import turn_like
    from meshdex_shapes.rendering.pictures import thumbnail

    turned = turn_like(stand_up(model.load(), model.name), stand_up(like.load(), like.name))
    return thumbnail(turned, size) if turned else None


def deviation_of(first: Model, second: Model, comparison: Comparison) -> Deviation:
    from meshdex_shapes.comparison.deviation import (
        ball_around,
        deviation,
        place_second,
        stand_up_first,
        top_of_scale,
    )
    from meshdex_shapes.comparison.prepared import prepare
    from meshdex_shapes.partial.clouds import as_mesh
    from meshdex_shapes.rendering.pictures import reduce_triangles

    fixed, comparison = stand_up_first(as_mesh(first.load_surface()), first.name, comparison)
    moving = as_mesh(second.load_surface())
    moved = place_second(moving, comparison)
    in_place = replace(comparison, transform=tuple(np.eye(4).ravel()))
    centre, radius = ball_of(np.vstack([fixed.vertices, moved.vertices]))
    top = top_of_scale(prepare(fixed), comparison)

    def colour_by_distance(mesh: Mesh, other: Mesh) -> Surface:
        fine, distances = deviation(mesh, other, in_place)
        plain = packed(fine, reduce_triangles(mesh, _MAX_TRIANGLES), centre, radius)
        return replace(plain, deviations=(distances / top).astype("<f4").tobytes())

    sides = colour_by_distance(fixed, moved), colour_by_distance(moved, fixed)
    # A file that names no units has those of a shape that it fits without rescaling.
    units = fixed.units or (moving.units if comparison.scale == 1 else None)
    places = [
        [[*((middle - centre) / radius).tolist(), reach / radius] for middle, reach in balls]
        for balls in (map(ball_around, change.places) for change in comparison.changes)
    ]
    return Deviation(*sides, top, units, _farthest_point(sides), places)


def _farthest_point(surfaces: tuple[Surface, Surface]) -> list[float] | None:
    points = np.frombuffer(b"".join(each.vertices for each in surfaces), "<f4").reshape(-1, 3)
    shares = np.frombuffer(b"".join(each.deviations for each in surfaces), "<f4")
    return points[shares.argmax()].tolist() if shares.max() > _VISIBLE_SHARE else None


def ball_of(points: NDArray[np.float64]) -> tuple[NDArray[np.float64], float]:
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    return centre, float(np.linalg.norm(points - centre, axis=1).max())


def packed(mesh: Mesh, outlined: Mesh, centre: NDArray[np.float64], radius: float) -> Surface:
    def pack(points: NDArray[np.float64]) -> bytes:
        return ((points - centre) / radius).astype("<f4").tobytes()

    faces = mesh.faces.astype("<u4").tobytes()
    return Surface(
        pack(mesh.vertices), faces, pack(outlined.vertices[_creases(outlined)]), radius, mesh.units
    )


def _creases(mesh: Mesh) -> NDArray[np.int64]:
    """(k, 2) the edges of a welded mesh at which faces meet at an angle, however they are wound."""
    from meshdex_shapes.geometry.topology import edges

    ends, sides = edges(mesh.faces)
    a, b, c = mesh.vertices[mesh.faces].swapaxes(0, 1)
    normals = np.cross(b - a, c - a)[:, None]
    beside = np.empty((len(ends), 3))
    beside[sides] = normals  # of one of each edge's faces
    lengths = np.linalg.norm(normals, axis=2) * np.linalg.norm(beside, axis=1)[sides]
    is_sharp = np.abs((normals * beside[sides]).sum(axis=2)) < _CREASE_COSINE * lengths
    return ends[np.unique(sides[is_sharp])]
