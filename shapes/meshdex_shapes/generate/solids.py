"""The closed, outward-wound solids that the generated shapes are put together from."""

from collections.abc import Sequence
from typing import Any

import mapbox_earcut
import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.mesh import Mesh

Points = NDArray[np.float64]
Numbers = float | Sequence[Any] | NDArray[Any]


def circle(radius: Numbers, sides: int = 24, centre: Numbers = (0.0, 0.0)) -> Points:
    """(sides, 2) anticlockwise corners. `radius` is one number, or one for each corner."""
    angles = np.arange(sides) * (2 * np.pi / sides)
    return (np.array([np.cos(angles), np.sin(angles)]) * radius).T + centre


def loft(rings: Points, *, loop: bool = False) -> Mesh:
    """Skin (count, sides, 3) convex rings. The ends are capped, or joined if `loop`."""
    count, sides, _ = rings.shape
    grid = np.arange(count * sides, dtype=np.int32).reshape(count, sides)
    if loop:
        grid = np.vstack([grid, grid[:1]])
    beside = np.hstack([grid[:, 1:], grid[:, :1]])
    quads = np.dstack([grid[:-1], beside[:-1], beside[1:], grid[:-1], beside[1:], grid[1:]])
    faces = [quads.reshape(-1, 3)]
    if not loop:
        fan = np.array([(0, corner, corner + 1) for corner in range(1, sides - 1)])
        faces += [grid[0][fan[:, ::-1]], grid[-1][fan]]
    return Mesh(rings.reshape(-1, 3), np.vstack(faces))


def lathe(profile: Numbers, sides: int = 24, *, loop: bool = False) -> Mesh:
    """Turn (k, 2) points of radius and height about z, going up the outside."""
    points = np.asarray(profile, dtype=np.float64)
    rings = np.empty((len(points), sides, 3))
    rings[:, :, :2] = points[:, 0, None, None] * circle(1.0, sides)
    rings[:, :, 2] = points[:, 1, None]
    return loft(rings, loop=loop)


def box(size: Numbers, centre: Numbers = (0.0, 0.0, 0.0)) -> Mesh:
    return Mesh(_UNIT_BOX.vertices * size + centre, _UNIT_BOX.faces)


def ellipsoid(radii: Numbers, centre: Numbers = (0.0, 0.0, 0.0)) -> Mesh:
    return Mesh(_UNIT_BALL.vertices * radii + centre, _UNIT_BALL.faces)


def tube(path: Numbers, radii: Numbers, sides: int = 12) -> Mesh:
    """A round bar through (k, 3) points, with one radius or one at each point."""
    return loft(tube_rings(path, radii, sides))


def tube_rings(path: Numbers, radii: Numbers, sides: int) -> Points:
    """(k, sides, 3) circles across a path, which must keep close to one plane."""
    points = np.asarray(path, dtype=np.float64)
    padded = np.vstack([points[:1], points, points[-1:]])
    along = padded[2:] - padded[:-2]
    along /= np.linalg.norm(along, axis=1, keepdims=True)
    # The axis that the path follows least gives a frame that does not twist.
    axis = np.abs(along).max(axis=0).argmin()
    across = np.eye(3)[axis] - along * along[:, axis, None]
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    frames = np.stack([across, np.cross(along, across)], axis=1)
    return points[:, None] + circle(1.0, sides) @ frames * np.reshape(radii, (-1, 1, 1))


def extrude(outline: Numbers, height: float, holes: Sequence[Points] = ()) -> Mesh:
    """Raise an anticlockwise (k, 2) outline with anticlockwise holes from z = 0 to `height`."""
    rings = [np.asarray(outline, dtype=np.float64), *(hole[::-1] for hole in holes)]
    flat = np.vstack(rings)
    ends = np.cumsum([len(ring) for ring in rings], dtype=np.uint32)
    lid = mapbox_earcut.triangulate_float64(flat, ends).reshape(-1, 3).astype(np.int32)
    count = len(flat)
    here = np.arange(count, dtype=np.int32)
    beside = here + 1
    beside[ends - 1] = [0, *ends[:-1]]
    walls = np.column_stack([here, beside, beside + count, here, beside + count, here + count])
    vertices = np.column_stack([np.vstack([flat, flat]), np.repeat([0.0, height], count)])
    return Mesh(vertices, np.vstack([lid[:, ::-1], lid + count, walls.reshape(-1, 3)]))


def translate(mesh: Mesh, offset: Numbers) -> Mesh:
    return Mesh(mesh.vertices + offset, mesh.faces)


def rotate(mesh: Mesh, axis: str, degrees: float) -> Mesh:
    """The solid, turned anticlockwise about the axis "x", "y" or "z"."""
    first, second = {"x": (1, 2), "y": (2, 0), "z": (0, 1)}[axis]
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    matrix = np.eye(3)
    matrix[[first, first, second, second], [first, second, first, second]] = cos, sin, -sin, cos
    return Mesh(mesh.vertices @ matrix, mesh.faces)


def pair(mesh: Mesh) -> list[Mesh]:
    """The solid and its reflection in the plane y = 0."""
    return [mesh, Mesh(mesh.vertices * (1, -1, 1), mesh.faces[:, ::-1])]


_SQUARE = [(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)]
_UNIT_BOX = loft(np.array([[(x, y, z) for x, y in _SQUARE] for z in (-0.5, 0.5)]))
_LATITUDES = np.linspace(0.12, np.pi - 0.12, 11)
_UNIT_BALL = lathe(np.column_stack([np.sin(_LATITUDES), -np.cos(_LATITUDES)]), 18)
