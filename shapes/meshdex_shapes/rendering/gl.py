"""The pyrender renderer, for hosts with GL. It draws through EGL, or else a hidden window."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.errors import InputError, needs_extra
from meshdex_shapes.rendering.views import EMPTY, IMAGE_AXES, Grid, Views

# The scene is squeezed into the cube [-1, 1]³, which the camera sees from this far away.
_DISTANCE, _Z_NEAR, _Z_FAR = 3.0, 1.5, 4.5


def render(vertices: NDArray[np.float32], faces: NDArray[np.int32], grid: Grid) -> Views:
    """Near and far images of (n, 3) vertices and (m, 3) faces, on all three axes of a grid."""
    if sys.platform == "darwin":  # only the main thread, which the sandbox uses, may have windows
        return _render(vertices, faces, grid)
    return _gl_thread(os.getpid()).submit(_render, vertices, faces, grid).result()


@cache
def _gl_thread(process: int) -> ThreadPoolExecutor:
    """A GL context belongs to one thread, and a thread does not survive a fork."""
    return ThreadPoolExecutor(1, f"meshdex-gl-{process}")


@cache
def _context(process: int) -> tuple[ModuleType, Any]:
    has_egl = sys.platform == "linux"
    if has_egl:
        os.environ.setdefault("PYOPENGL_PLATFORM", "egl")
    try:
        import pyrender

        return pyrender, pyrender.OffscreenRenderer(1, 1)
    except ModuleNotFoundError as error:
        raise InputError(needs_extra("the pyrender renderer", "gl")) from error
    except Exception as error:  # PyOpenGL, EGL and pyrender share no base class of errors.
        remedy = "install the system's EGL and Mesa libraries" if has_egl else "run it on a desktop"
        raise InputError(
            f"the pyrender renderer could not start {'EGL' if has_egl else 'OpenGL'} ({error}): "
            f"{remedy}, or use the builtin renderer"
        ) from error


def _render(vertices: NDArray[np.float32], faces: NDArray[np.int32], grid: Grid) -> Views:
    pyrender, target = _context(os.getpid())
    # Pixels become squares, since the camera derives its width from the viewport's shape.
    centre, pitch = (grid.low + grid.high) / 2, grid.pitch
    in_pixels = (vertices - centre) / pitch
    reach = float(np.abs(in_pixels).max())
    scene = pyrender.Scene()
    # A depth-only pass culls back faces whatever the material says, so draw both windings.
    surface = pyrender.Primitive(in_pixels / reach, indices=np.concatenate([faces, faces[:, ::-1]]))
    # Only a segmentation pass turns off multisampling, which would read depth off centre.
    flags = pyrender.RenderFlags.DEPTH_ONLY | pyrender.RenderFlags.SEG
    segments = {scene.add(pyrender.Mesh([surface])): (255, 255, 255)}
    camera = pyrender.OrthographicCamera(1, 1, znear=_Z_NEAR, zfar=_Z_FAR)
    node = scene.add(camera)
    images: dict[int, list[NDArray[np.float32]]] = {-1: [], 1: []}
    for axis, (row, column) in enumerate(IMAGE_AXES):
        target.viewport_height = grid.resolution[row]
        target.viewport_width = grid.resolution[column]
        camera.ymag = grid.resolution[row] / 2 / reach
        for side, seen in images.items():
            pose = _camera_pose(axis, side)
            scene.set_pose(node, pose)
            reported = target.render(scene, flags, segments)
            reported = reported[::-1, :: int(pose[column, 0])]
            coordinate = side * (_DISTANCE - _true_depth(reported)) * reach * pitch[axis]
            image = np.where(reported > 0, coordinate + centre[axis], -side * EMPTY)
            seen.append(np.ascontiguousarray(image, np.float32))
    # Rounding can leave a single sheet's near side behind its far side, or on one side alone.
    pairs = list(zip(images[-1], images[1], strict=True))
    covered = [(near < EMPTY) & (far > -EMPTY) for near, far in pairs]
    return Views(
        grid,
        tuple(np.where(c, np.minimum(*p), EMPTY) for c, p in zip(covered, pairs, strict=True)),
        tuple(np.where(c, np.maximum(*p), -EMPTY) for c, p in zip(covered, pairs, strict=True)),
    )


def _camera_pose(axis: int, side: int) -> NDArray[np.float64]:
    """(4, 4) for a camera on one side of an axis, with the image's rows rising upwards."""
    up, back = np.eye(3)[IMAGE_AXES[axis][0]], side * np.eye(3)[axis]
    pose = np.eye(4)
    pose[:3] = np.column_stack([np.cross(up, back), up, back, _DISTANCE * back])
    return pose


def _true_depth(reported: NDArray[np.float32]) -> NDArray[np.float64]:
    """Undo the perspective formula with which pyrender decodes even an orthographic buffer."""
    perspective = np.maximum(reported.astype(np.float64), _Z_NEAR)
    return _Z_FAR + _Z_NEAR - _Z_NEAR * _Z_FAR / perspective
