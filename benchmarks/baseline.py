"""The peer for ingestion: trimesh loads a file, and pyrender draws six 256² depth views of it."""

import os
from pathlib import Path

os.environ.setdefault("PYOPENGL_PLATFORM", "egl")

import numpy as np
import pyrender
import trimesh

_SIDE = 256
_TURNS = [(0, "y"), (90, "y"), (180, "y"), (270, "y"), (90, "x"), (270, "x")]


class Baseline:
    """One GL context serves every mesh, as a careful user would arrange."""

    def __init__(self) -> None:
        self._renderer = pyrender.OffscreenRenderer(_SIDE, _SIDE)
        back = trimesh.transformations.translation_matrix((0, 0, 2))
        self._poses = [
            trimesh.transformations.rotation_matrix(np.radians(angle), np.eye(3)["xy".index(axis)])
            @ back
            for angle, axis in _TURNS
        ]

    def views(self, path: Path) -> list[np.ndarray]:
        mesh = trimesh.load_mesh(path)
        low, high = mesh.bounds
        points = (mesh.vertices - (low + high) / 2) * (2 / (high - low).max())
        scene = pyrender.Scene()
        scene.add(pyrender.Mesh([pyrender.Primitive(points, indices=mesh.faces)]))
        camera = scene.add(pyrender.OrthographicCamera(1, 1, znear=0.5, zfar=3.5))
        depths = []
        for pose in self._poses:
            scene.set_pose(camera, pose)
            depths.append(self._renderer.render(scene, pyrender.RenderFlags.DEPTH_ONLY))
        return depths
