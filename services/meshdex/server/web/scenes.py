"""A cloud with its hits in place, as the page's 3D view takes it. This runs in the sandbox."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from meshdex.server.web.surfaces import Surface, ball_of, packed
from meshdex_shapes.errors import InputError
from meshdex_shapes.geometry.topology import merge_meshes
from meshdex_shapes.kernels.vec3 import Floats, transform_points
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.partial.clouds import cloud_mesh
from meshdex_shapes.readers import refusals_naming
from meshdex_shapes.readers.clouds import Cloud
from meshdex_shapes.rendering.pictures import reduce_triangles
from meshdex_shapes.scans.scan import describe_scan, load_cloud, upright
from meshdex_workers.sandbox.model_inputs import Model

_TRIANGLES = 20_000  # of each hit
_SURROUNDINGS = 1.3  # how much of the cloud is shown, in radii of the hits


def scene_of(query: Model, placed: Sequence[tuple[Model, Sequence[float]]]) -> Surface:
    """Each stored model comes with its hit's transform, and gets the tint of its place, from 1."""
    cloud = load_cloud(query)
    with refusals_naming(query.name):
        turn = upright(describe_scan(cloud.points, is_scene=True))
    hits = []
    for model, transform in placed:
        mesh = reduce_triangles(model.load(), _TRIANGLES)
        vertices = transform_points(_inverse(transform), mesh.vertices)
        hits.append(Mesh(vertices @ turn, mesh.faces, cloud.units))
    shapes, points = merge_meshes(hits), cloud.points @ turn
    centre, radius = ball_of(shapes.vertices)
    radius *= _SURROUNDINGS
    near = points[np.linalg.norm(points - centre, axis=1) < radius]
    with refusals_naming(query.name):
        meshes = [cloud_mesh(Cloud(near, cloud.units)), *hits]
    tints = np.repeat(np.arange(len(meshes)), [len(each.vertices) for each in meshes])
    surface = packed(merge_meshes(meshes), shapes, centre, radius)
    return replace(surface, tints=tints.astype("<f4").tobytes())


def _inverse(transform: Sequence[float]) -> Floats:
    try:
        return np.linalg.inv(np.asarray_chkfinite(transform, float).reshape(4, 4)).astype(float)
    except ValueError as error:
        raise InputError("a transform is the 16 numbers of a hit's") from error
