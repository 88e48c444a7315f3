"""One of two aligned shapes, and which of its triangles lie on surfaces that the other lacks."""

from functools import cached_property

import numpy as np

from meshdex_shapes.comparison.faceting import (
    Flags,
    Indices,
    Records,
    greatest_at,
    moved_patches,
    offsets_from,
    vertex_numbers,
)
from meshdex_shapes.comparison.pairing import Direction, Placed
from meshdex_shapes.comparison.prepared import Rows
from meshdex_shapes.comparison.tuning import TUNING
from meshdex_shapes.geometry.topology import components
from meshdex_shapes.kernels.vec3 import Floats, transform_points
from meshdex_shapes.surfaces.patches import FREE_FORM, PLANE


class Revision:
    """The first shape (`side` 0) or the second. Positions are in the first's coordinates.

    Arrays have a row for each triangle of the shape's tree.

    Attributes:
        labels: (m,) each triangle's patch.
        faults: the centres and corners that are off the other shape.
        is_fault: (m,) whether the triangle has any of those.
        depths: (m,) how far it lies from the other shape.
        is_new: (m,) whether its surface is one that the other shape lacks. A face that only grew
            or shrank is at fault but not new. It is cleared once an edit explains the triangle.
        is_suspect: (m,) whether it lies further off than most facets do, on no shared surface.
            That is no change by itself, but counts as part of one that it touches.
    """

    def __init__(self, placed: Placed, side: int) -> None:
        self.placed, self.side = placed, side
        self.shape = placed.ways[side].source
        self.to_first = placed.first.from_frame @ (placed.placement if side else np.eye(4))
        self.labels = self.shape.faceting.triangles["patch"]
        self.patches = moved_patches(self.shape.faceting.patches, self.to_first)
        self.found = placed.ways[side].checked
        self.faults = self.shape.check_points.take(self.found["is_fault"])
        self.is_fault = np.bincount(self.faults.rows, minlength=len(self.labels)) > 0
        self.is_new = self.is_fault.copy()
        distances = np.linalg.norm(self.found["offset"], axis=1)
        self.depths = greatest_at(self.shape.check_points.rows, distances, len(self.labels))
        self.is_suspect = distances[: len(self.labels)] > placed.usual_gap

    def corners(self, rows: Rows | Flags) -> Floats:
        """(k, 3, 3) of some of the triangles."""
        corners = self.shape.tree.triangles[rows, :9].reshape(-1, 3)
        return transform_points(self.to_first, corners).reshape(-1, 3, 3)

    def area(self, rows: Rows | Flags) -> float:
        return float(self.shape.areas[rows].sum())

    def centroid(self, rows: Rows | Flags) -> Floats:
        return self.shape.areas[rows] @ self.corners(rows).mean(axis=1) / self.area(rows)

    def explain(self, rows: Rows | Flags) -> Floats:
        """Note that an edit accounts for these triangles, and return their (3k, 3) corners."""
        self.is_new[rows] = self.is_suspect[rows] = False
        return self.corners(rows).reshape(-1, 3)

    def regions(self, rows: Rows) -> list[Rows]:
        """The rows, in groups that touch."""
        if not len(rows):
            return []
        vertices = np.unique(self._vertices[rows], return_inverse=True)[1].reshape(-1, 3)
        links = vertices[:, [0, 1, 0, 2]].reshape(-1, 2)
        labels = components(int(vertices.max()) + 1, links)[vertices[:, 0]]
        return np.split(rows[labels.argsort(kind="stable")], np.bincount(labels).cumsum()[:-1])

    def new_regions(self) -> list[Rows]:
        return self.regions(np.flatnonzero(self.is_new))

    @cached_property
    def _vertices(self) -> Indices:
        return vertex_numbers(self.shape.surfaces)[self.shape.tree.faces]


def on_shared_surfaces(way: Direction, rows: Rows, found: Records) -> Flags:
    """(k,) which of the source's rows lie on the very surface of their fellows.

    `found` is the agreement at their centres. A cylinder that has moved crosses its old self, so
    the true normals must agree too. A free-form triangle need only be without fault.
    """
    source, target = way.source.faceting, way.target.faceting
    triangles, fellows = source.triangles[rows], target.triangles[found["fellow"]]
    ours, theirs = source.patches[triangles["patch"]], target.patches[fellows["patch"]]
    centres = way.source.centres.points[rows]
    depths, normals = offsets_from(ours, centres)
    true_points = transform_points(way.to_target, centres - depths[:, None] * normals)
    gaps, other_normals = offsets_from(theirs, true_points)
    sines = np.linalg.norm(np.cross(normals @ way.to_target[:3, :3].T, other_normals), axis=1)
    tolerances = way.tolerance + triangles["noise"] + triangles["inset"] + fellows["inset"]
    is_parallel = sines * np.sqrt(ours["area"]) * (ours["kind"] > PLANE) <= 2 * tolerances
    is_same = (ours["kind"] == theirs["kind"]) & (np.abs(gaps) <= tolerances) & is_parallel
    return ~found["is_fault"] & (found["fellow"] >= 0) & (is_same | (ours["kind"] == FREE_FORM))


def revisions(placed: Placed) -> tuple[Revision, Revision]:
    """Both shapes, with the patches that they share taken out of `is_new`."""
    both = Revision(placed, 0), Revision(placed, 1)
    shared: list[list[Rows]] = [[], []]
    for own, other, way in zip(both, both[::-1], placed.ways, strict=True):
        found = own.found[: len(own.labels)]
        is_shared = on_shared_surfaces(way, own.shape.centres.rows, found) & (own.labels > 0)
        shared[own.side].append(own.labels[is_shared])
        shared[other.side].append(other.labels[found["fellow"][is_shared]])
    for own in both:
        is_off = own.found["is_fault"][: len(own.labels)]  # at its centre
        faulty_areas = np.bincount(own.labels, own.shape.areas * is_off, len(own.patches))
        has_changed = faulty_areas > TUNING.changed_share * own.patches["area"]
        is_shared = np.isin(own.labels, np.concatenate(shared[own.side]))
        is_new = (is_off | has_changed[own.labels]) & ~is_shared
        own.is_new = np.where(own.labels == FREE_FORM, is_off, is_new)
        own.is_suspect &= ~is_shared | (own.labels == FREE_FORM)
    return both
