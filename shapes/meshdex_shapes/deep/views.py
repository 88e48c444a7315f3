"""The grey pictures that the network sees of a shape.

The network knows a thing far better when it stands upright, and most files have Y or Z as up. So
half the cameras stand in the file's axes. The others stand in the shape's own frame, and give the
same pictures of a moved, rescaled or mirrored copy. A few larger pictures are for photos alone.
"""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.deep.model import PATCH, TRAINED_SIDE
from meshdex_shapes.posed_mesh import PosedMesh
from meshdex_shapes.rendering import raster
from meshdex_shapes.rendering.shading import shade
from meshdex_shapes.rendering.views import Grid
from meshdex_shapes.signature.frames import frames

Floats = NDArray[np.float32]

MARGIN = 3  # pixels

# Blank patches cost nothing, so a slender shape gets a larger picture than a bulky one. Each is
# sized for about this many patches with ink, which grow as its side to this power.
_INKED_PATCHES, _LARGE_INKED_PATCHES, _GROWTH = 42, 100, 1.6
_TRIAL_SIDE, _LEAST_SIDE = 10, 7

# From the centroid to the eye, in radii of the shape.
_DISTANCE = 3.5
_GREY = np.full((1, 1, 3), 178, np.uint8)

# A face with a smaller share of the surface is a line, and its area is rounding error.
_NO_AREA = 1e-12


def camera(axis: int, sign: int, azimuth: float, elevation: float) -> NDArray[np.float64]:
    """(3, 3) rightward, downward and towards the eye, with one end of an axis as up."""
    up, (wider, narrower) = sign * np.eye(3)[axis], np.delete(np.eye(3), axis, axis=0)
    turn, tilt = np.radians([azimuth, elevation])
    level = narrower * np.cos(turn) + wider * np.sin(turn)
    down, eye = level * np.sin(tilt) - up * np.cos(tilt), level * np.cos(tilt) + up * np.sin(tilt)
    return np.array([np.cross(eye, down), down, eye])


OWN_CAMERAS = np.array(
    [camera(1, 1, 0, 0), camera(2, 1, 40, 25), camera(1, 1, 220, 25), camera(0, -1, -40, 22)]
)
# From the front and from behind with Y up, and then with Z up.
FILE_CAMERAS = np.array(
    [camera(1, 1, 40, 22), camera(1, 1, 220, 22), camera(2, 1, 140, 22), camera(2, 1, 320, 22)]
)
COUNT = len(OWN_CAMERAS) + len(FILE_CAMERAS)

# People look down on a thing, which stands as it was printed or else lies on its top.
LARGE_CAMERAS = np.array([camera(2, 1, 50, 45), camera(2, 1, 190, 50), camera(2, 1, 230, -40)])


def pictures(posed: PosedMesh) -> list[Floats]:
    """Square pictures from 0 to 1, on white: those of the own cameras, then the file's."""
    cameras = np.concatenate([OWN_CAMERAS @ _frame(posed), FILE_CAMERAS @ posed.pose.axes.T])
    return [picture(posed, each) for each in cameras]


def large_pictures(posed: PosedMesh) -> list[Floats]:
    """Pictures with about as much detail as the network sees of a photo."""
    cameras = LARGE_CAMERAS @ posed.pose.axes.T
    return [picture(posed, each, _LARGE_INKED_PATCHES) for each in cameras]


def picture(posed: PosedMesh, axes: NDArray[np.floating], patches: int = _INKED_PATCHES) -> Floats:
    """The shape as a camera with these (3, 3) axes in the principal frame sees it."""
    faces, points = posed.shared(_surface)
    seen, samples = (
        _in_perspective(axes.astype(np.float32) @ each, _DISTANCE * posed.pose.radius)
        for each in (points, posed.samples.points)
    )
    low, high = seen.min(axis=1, keepdims=True), seen.max(axis=1, keepdims=True)
    centre, span = (low + high) / 2, (high - low)[:2].max(initial=1e-6)
    size = PATCH * side_for((samples - centre)[:2] / span, patches)
    seen = (seen - centre) * (2 * (size - 2 * MARGIN) / span)
    corner = np.array([size, size, 2 * size], float)
    depths = raster.render(seen.T, faces, Grid(-corner, corner, (2 * size, 2 * size, 1))).far[2]
    image = np.asarray(shade(depths, _GREY))
    grey, cover = (image[..., channel] / np.float32(255) for channel in (0, 3))
    return 1 - cover * (1 - grey)


def side_for(ink: NDArray[np.floating], patches: int = _INKED_PATCHES) -> int:
    """The side in patches at which (2, n) points, from -1/2 to 1/2, ink so many `patches`."""
    size = _TRIAL_SIDE * PATCH
    columns, rows = ((ink * (size - 2 * MARGIN) + size / 2) // PATCH).clip(0, _TRIAL_SIDE - 1)
    inked = np.count_nonzero(np.bincount((rows * _TRIAL_SIDE + columns).astype(int)))
    side = int(_TRIAL_SIDE * (patches / inked) ** (1 / _GROWTH) + 0.3)
    return min(max(side, _LEAST_SIDE), TRAINED_SIDE)


def _in_perspective(seen: Floats, distance: float) -> Floats:
    """(3, n) points in a camera's axes, as an eye this far from the origin sees them."""
    return seen / (1 - seen[2] / np.float32(distance))


def _surface(posed: PosedMesh) -> tuple[NDArray[np.int32], Floats]:
    """Faces and (3, n) vertices. Stray vertices and faces with no area must not frame a picture."""
    faces = posed.faces[posed.face_areas > _NO_AREA * posed.face_areas.sum()]
    used = np.zeros(len(posed.vertices), np.bool_)
    used[faces] = True
    return faces, np.ascontiguousarray(np.where(used[:, None], posed.vertices, 0).T)


def _frame(posed: PosedMesh) -> Floats:
    """(3, 3) axes as rows, widest first, each pointing to where the surface reaches further."""
    axes = frames(posed)[1]
    along = axes @ posed.samples.points
    signs = np.where((along * np.abs(along)).sum(axis=1, keepdims=True) < 0, -1, 1)
    return (axes * signs)[np.argsort(-along.var(axis=1))]
