"""Tells, of the facets that no curved patch has taken, the planes from the free-form ones."""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import add_scaled, times
from meshdex_shapes.surfaces.faceted import (
    NONE,
    FacetedMesh,
    Ints,
    bend_cosine,
    facet_at,
    is_triangle,
    item,
    point_at,
    row,
)
from meshdex_shapes.surfaces.fitting import place
from meshdex_shapes.surfaces.patches import PATCH, PLANE, origin_of
from meshdex_shapes.surfaces.region import Found
from meshdex_shapes.surfaces.tuning import GENTLE_COSINE, TUNING


def add_planes(mesh: FacetedMesh, found: Found) -> tuple[Ints, NDArray[np.void]]:
    """Each triangle's patch, and all the patches that have triangles."""
    curved = found.patches[: found.filled[0]]
    count = _number_planes(mesh, found.labels, np.zeros(len(mesh.areas), np.bool_), len(curved))
    labels, patches = np.empty_like(found.labels), np.zeros(count, PATCH)
    count = _collect(mesh, found.labels, curved, np.zeros(count, np.int32), labels, patches)
    return labels, patches[:count]


@bare_kernel
def _number_planes(mesh: FacetedMesh, labels: Ints, is_curve: NDArray[np.bool_], count: int) -> int:
    """Label each plane, from `count` on. Returns the new count.

    A free facet is part of a curve if it bends gently into two others of like size: one bend alone
    is a ridge. The facets at the edge of a curve are free-form too, unless they are much larger.
    """
    for facet in mesh.largest_first:
        area, met, side = mesh.facet_areas[facet], NONE, item(mesh.first_side, facet)
        while side != NONE and not labels[facet] and not is_curve[facet]:
            if bend_cosine(mesh, side) > GENTLE_COSINE:
                other = facet_at(mesh, item(mesh.across, side))
                ratio = mesh.facet_areas[other] / area
                if not labels[other] and 1 / TUNING.like_width < ratio < TUNING.like_width:
                    is_curve[facet], met = met not in (NONE, other), other
            side = item(mesh.next_side, side)
    for facet in mesh.largest_first:
        is_plane, side = not labels[facet] and not is_curve[facet], item(mesh.first_side, facet)
        while side != NONE and is_plane:
            if bend_cosine(mesh, side) > GENTLE_COSINE:
                other = facet_at(mesh, item(mesh.across, side))
                is_small = mesh.facet_areas[facet] < TUNING.like_width * mesh.facet_areas[other]
                is_plane = not (is_small and (is_curve[other] or is_triangle(mesh, facet)))
            side = item(mesh.next_side, side)
        if is_plane and mesh.facet_areas[facet] > mesh.tolerance**2:  # or it has no normal
            labels[facet] = count
            count += 1
    return count


@bare_kernel
def _collect(
    mesh: FacetedMesh,
    facet_labels: Ints,
    curved: NDArray[np.void],
    numbers: Ints,
    labels: Ints,
    patches: NDArray[np.void],
) -> int:
    """Number the patches that have triangles, fill `labels` and `patches`, and return the count."""
    count = 1
    for triangle in range(len(labels)):
        old = item(facet_labels, item(mesh.facet_of, triangle))
        if old and not item(numbers, old):
            numbers[old] = count
            if old < len(curved):
                patches[count] = curved[old]
                patches[count].area = 0.0
            else:
                patches[count].kind = PLANE
            count += 1
        labels[triangle] = item(numbers, old)
        patch, area = patches[np.uint32(labels[triangle])], mesh.areas[triangle]
        patch.area += area
        if patch.kind == PLANE:
            centroid = times(origin_of(patch), 1 - area / patch.area)
            for corner in range(3 * triangle, 3 * triangle + 3):
                centroid = add_scaled(centroid, point_at(mesh, corner), area / patch.area / 3)
            place(patch, centroid, row(mesh.normals, triangle))
    return count
