"""Takes a model off the slab that it stands on."""

import numpy as np

from meshdex_shapes.geometry.surface import Surface
from meshdex_shapes.geometry.topology import compact, face_areas
from meshdex_shapes.mesh import Mesh

_SAMPLES = 512  # faces, drawn by area, among which the planes are looked for
_PARALLEL = 0.995  # the cosine between the normals of one plane
_LEVEL = 0.004  # of the mean radius: how far a plane's faces may lie from it
_LEAST_BOTTOM, _LEAST_TOP, _LEAST_MODEL = 0.1, 0.01, 0.03  # shares of the area


def without_base(surface: Surface) -> Mesh | None:
    """What rises above the first plateau over the largest face that the mesh can stand on.

    There is none if it has no such face or plateau. The model is left open where it met the base.
    """
    mesh, margin = surface.mesh, _LEVEL * surface.pose.scale
    areas = face_areas(mesh)
    steps = (np.arange(_SAMPLES) + 1 / 2) / _SAMPLES * areas.sum()
    corners = mesh.vertices[mesh.faces[np.searchsorted(areas.cumsum(), steps)]]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    # Each row takes one face as the bottom, with its normal turned towards the others.
    heights = normals @ corners.mean(axis=1).T
    heights -= heights.diagonal()[:, None].copy()
    sides = np.sign(heights.sum(axis=1, keepdims=True))
    heights *= sides
    is_parallel = np.abs(normals @ normals.T) > _PARALLEL
    shares = (is_parallel & (heights < margin)).mean(axis=1) * (heights.min(axis=1) > -margin)
    bottom = shares.argmax()
    plateaus = np.sort(heights[bottom, is_parallel[bottom] & (heights[bottom] > 4 * margin)])
    if shares[bottom] < _LEAST_BOTTOM or len(plateaus) <= _LEAST_TOP * _SAMPLES:
        return None
    rises = (mesh.vertices - corners[bottom, 0]) @ normals[bottom] * sides[bottom]
    is_above = rises[mesh.faces].max(axis=1) > plateaus[int(_LEAST_TOP * _SAMPLES)] + margin
    if areas[is_above].sum() < _LEAST_MODEL * areas.sum():
        return None
    return compact(mesh.vertices, mesh.faces[is_above], mesh.units)
