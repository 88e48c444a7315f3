"""The changes that have no simpler description: material added, removed or reshaped."""

from collections.abc import Iterator, Sequence

import numpy as np

from meshdex_shapes.comparison.changes.revision import Revision
from meshdex_shapes.comparison.changes.wording import Edit
from meshdex_shapes.comparison.faceting import Flags, Indices
from meshdex_shapes.comparison.prepared import Rows
from meshdex_shapes.comparison.tuning import TUNING
from meshdex_shapes.geometry.surface import Surface
from meshdex_shapes.geometry.topology import components
from meshdex_shapes.kernels.vec3 import Floats
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.surfaces.patches import FREE_FORM

Region = tuple[Revision, Rows]

_MOST_REGIONS = 2000  # each is held against every other, so more become one change


def material_edits(old: Revision, new: Revision) -> Iterator[Edit]:
    """One edit for each cluster of the triangles that no other edit explains, the largest first."""
    regions = [
        (own, rows)
        for own in (old, new)
        for rows in own.regions(np.flatnonzero(own.is_new | own.is_suspect))
        if own.is_new[rows].any()
    ]
    regions.sort(key=lambda region: -region[0].area(region[1]))
    least = TUNING.least_misfit * old.shape.size
    for cluster in _clusters(regions):
        points = np.vstack([own.explain(rows) for own, rows in cluster])
        added, removed = np.sum([added_and_removed(*region) for region in cluster], axis=0)
        kind = "material added" if added > removed else "material removed"
        if max(added, removed) <= TUNING.nearly_all * (added + removed):
            kind = "surface reshaped"
        depth = max(float(own.depths[rows].max()) for own, rows in cluster)
        # A single face has no thickness of its own: that is how far it lies from the other shape.
        length, width, height = extents(points)
        lengths = length, width, height if height > least else depth
        is_faint = depth < least
        yield Edit(kind, "", kind + ", {} × {} × {}{unit}", lengths, points, is_faint=is_faint)


def extents(corners: Floats) -> tuple[float, float, float]:
    """What calipers would give for the triangles with these (3k, 3) corners."""
    return Surface(Mesh(corners, np.arange(len(corners), dtype=np.int32).reshape(-1, 3))).extents


def _clusters(regions: Sequence[Region]) -> list[list[Region]]:
    """Joins a region with the other shape's in its place, and a letter with its neighbours."""
    if not 0 < len(regions) <= _MOST_REGIONS:
        return [list(regions)] * bool(regions)
    corners = [own.corners(rows) for own, rows in regions]
    lows, highs = (
        np.array([end(each, axis=(0, 1)) for each in corners]) for end in (np.min, np.max)
    )
    gaps = (lows[:, None] - highs).max(axis=2)  # between the regions' boxes
    gaps, placed = np.maximum(gaps, gaps.T), regions[0][0].placed
    sides = np.array([own.side for own, _ in regions])
    neighbourhoods = _numbers(gaps <= TUNING.crowd_gap * placed.first.size)
    labels = [np.unique(own.labels[rows]) for own, rows in regions]
    counts = [np.inf if FREE_FORM in each else len(each) for each in labels]
    is_crowded = np.bincount(neighbourhoods, counts)[neighbourhoods] > TUNING.simple_patches
    are_opposite = (gaps <= placed.tolerance) & (sides[:, None] != sides)
    numbers = _numbers(are_opposite | is_crowded & (neighbourhoods[:, None] == neighbourhoods))
    clusters: list[list[Region]] = [[] for _ in range(numbers.max() + 1)]
    for number, region in zip(numbers.tolist(), regions, strict=True):
        clusters[number].append(region)
    return clusters


def _numbers(are_joined: Flags) -> Indices:
    """(k,) numbers that are equal for the regions which a (k, k) matrix connects."""
    return components(len(are_joined), np.ascontiguousarray(np.argwhere(are_joined)))


def added_and_removed(own: Revision, rows: Rows) -> tuple[float, float]:
    """The area that lies where material was added, and where it was removed."""
    other, found = own.placed.ways[own.side].target, own.found[rows]
    outwards = other.surfaces.normals[other.tree.faces[found["nearest"]]] @ other.to_frame[:3, :3].T
    heights = np.einsum("ij,ij->i", found["offset"], outwards) * (1 if own.side else -1)
    tolerance = own.placed.tolerance
    return own.area(rows[heights > tolerance]), own.area(rows[heights < -tolerance])
