"""The grey pictures that the network sees of a shape.

Files do not agree on which way is up, so the cameras stand in the shape's own frame and take each
of its axes as up in turn. A moved, rescaled or mirrored copy gives the same pictures.
"""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.deep.model import PATCH
from meshdex_shapes.descriptors.posed_mesh import PosedMesh
from meshdex_shapes.rendering import raster
from meshdex_shapes.rendering.shading import shade
from meshdex_shapes.rendering.views import Grid
from meshdex_shapes.signature.frames import frames

SIDE = 9  # in patches
SIZE = SIDE * PATCH

_MARGIN = 0.04

# From the centroid to the eye, in radii of the shape.
_DISTANCE = 3.5
_GREY = np.full((1, 1, 3), 178, np.uint8)

# A face with a smaller share of the surface is a line, and its area is rounding error.
_NO_AREA = 1e-12


def _camera(axis: int, sign: int, azimuth: float, elevation: float) -> NDArray[np.float64]:
    """(3, 3) rightward, downward and towards the eye, with one end of an axis as up."""
    up, (wider, narrower) = sign * np.eye(3)[axis], np.delete(np.eye(3), axis, axis=0)
    turn, tilt = np.radians([azimuth, elevation])
    level = narrower * np.cos(turn) + wider * np.sin(turn)
    return np.array(
        [
            wider * np.cos(turn) - narrower * np.sin(turn),
            level * np.sin(tilt) - up * np.cos(tilt),
            level * np.cos(tilt) + up * np.sin(tilt),
        ]
    )


CAMERAS = np.array(
    [
        _camera(1, 1, 0, 0),
        _camera(2, 1, 0, 0),
        _camera(1, 1, 40, 25),
        _camera(1, -1, 220, 25),
        _camera(2, 1, 130, 30),
        _camera(2, -1, -50, 30),
        _camera(0, 1, 35, 20),
        _camera(0, -1, 145, 20),
    ]
)


def pictures(posed: PosedMesh) -> NDArray[np.float32]:
    """(views, size, size) from 0 to 1, on white."""
    # Stray vertices, and faces with no area, must not decide the framing.
    faces = posed.faces[posed.face_areas > _NO_AREA * posed.face_areas.sum()]
    used = np.zeros(len(posed.vertices), np.bool_)
    used[faces] = True
    points = np.ascontiguousarray(np.where(used[:, None], posed.vertices, 0).T)
    cameras = (CAMERAS @ _frame(posed)).astype(np.float32)
    return np.array([_picture(camera @ points, faces, posed.pose.radius) for camera in cameras])


def patches(images: NDArray[np.float32]) -> NDArray[np.float32]:
    """(views, side², 14²) of (views, size, size), in reading order."""
    cut = images.reshape(-1, SIDE, PATCH, SIDE, PATCH).transpose(0, 1, 3, 2, 4)
    return cut.reshape(len(images), SIDE**2, PATCH**2)


def _frame(posed: PosedMesh) -> NDArray[np.float32]:
    """(3, 3) axes as rows, widest first, each pointing to where the surface reaches further."""
    axes = frames(posed)[1]
    along = axes @ posed.samples.points
    signs = np.where((along * np.abs(along)).sum(axis=1, keepdims=True) < 0, -1, 1)
    return (axes * signs)[np.argsort(-along.var(axis=1))]


def _picture(
    seen: NDArray[np.float32], faces: NDArray[np.int32], radius: float
) -> NDArray[np.float32]:
    """(size, size) of (3, n) vertices in a camera's axes, filling the picture."""
    seen /= 1 - seen[2] / np.float32(_DISTANCE * radius)
    low, high = seen.min(axis=1, keepdims=True), seen.max(axis=1, keepdims=True)
    samples = 2 * SIZE
    seen -= (low + high) / 2
    seen *= samples * (1 - 2 * _MARGIN) / max((high - low)[:2].max(), 1e-6)
    corner = np.array([SIZE, SIZE, samples], float)
    depths = raster.render(seen.T, faces, Grid(-corner, corner, (samples, samples, 1))).far[2]
    image = np.asarray(shade(depths, _GREY))
    grey, cover = (image[..., channel] / np.float32(255) for channel in (0, 3))
    return 1 - cover * (1 - grey)
