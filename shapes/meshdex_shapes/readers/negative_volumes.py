"""Cuts a slicer's negative volumes out of an object's parts, as the slicer does when it slices."""

from dataclasses import replace

import numpy as np
from manifold3d import Manifold, ManifoldError, Mesh64, OpType

from meshdex_shapes.readers.scene import Surface, merge_surfaces, surface_of

_NOT_SUBTRACTED = "a negative volume is not subtracted, since it or its part is no closed solid"


def subtract(parts: list[Surface], negatives: list[Surface]) -> Surface:
    """The parts less the negative volumes, with a warning where one could not be taken away."""
    cutters = [solid for solid in map(_solid, negatives) if solid is not None]
    is_complete = len(cutters) == len(negatives)
    cutter = Manifold.batch_boolean(cutters, OpType.Add)
    results = []
    for part in parts:
        if (solid := _solid(part)) is None:
            is_complete = False
            results.append(part)
        else:
            rest = (solid - cutter).to_mesh64()
            results.append(surface_of(np.array(rest.vert_properties), np.array(rest.tri_verts)))
    return replace(merge_surfaces(results), warnings=() if is_complete else (_NOT_SUBTRACTED,))


def _solid(surface: Surface) -> Manifold | None:
    """The solid within a surface, or None if that is open even with equal vertices merged."""
    is_inside_out = np.linalg.det(surface.vertices[surface.faces] - surface.vertices[:1]).sum() < 0
    faces = surface.faces[:, ::-1] if is_inside_out else surface.faces
    try:
        mesh = Mesh64(surface.vertices, np.ascontiguousarray(faces, np.uint64))
        mesh.merge()
        return Manifold(mesh)
    except ManifoldError:
        return None
