"""Cuts a slicer's negative volumes out of an object's parts, as the slicer does when it slices."""

from dataclasses import replace

import numpy as np
from manifold3d import Manifold, ManifoldError, Mesh64

from meshdex_shapes.readers.scene import Surface, merge_surfaces, surface_of

_NOT_SUBTRACTED = "a negative volume is not subtracted, since it or its part is no closed solid"


def subtract(volumes: list[tuple[Surface, bool]]) -> Surface:
    """The parts, each less the negative volumes that are listed after it.

    Each of `volumes` is a surface, and whether it is negative. The result has a warning where one
    could not be taken away.
    """
    results, cutter, is_complete = [], None, True
    for surface, is_negative in reversed(volumes):
        if not is_negative and cutter is None:
            results.append(surface)
        elif (solid := _solid(surface)) is None:
            is_complete = False
            results += [] if is_negative else [surface]
        elif is_negative:
            cutter = solid if cutter is None else cutter + solid
        else:
            rest = (solid - cutter).to_mesh64()
            results.append(surface_of(np.array(rest.vert_properties), np.array(rest.tri_verts)))
    return replace(
        merge_surfaces(results[::-1]), warnings=() if is_complete else (_NOT_SUBTRACTED,)
    )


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
